"""A timing model of the Cortex-M4 with no wait states. docs/performance.md lists the rules."""

import re

from limbsmith.verify.lifter import Decoded

_MULTIPLE = ("push", "pop", "ldm", "stm", "vpush", "vpop", "vldm", "vstm")


def _address_registers(step: Decoded) -> list[str]:
    address = next((operand for operand in step.operands if operand.startswith("[")), "")
    return re.findall(r"[\[ ]([a-z]\w+)(?=[,\]])", address)


def _is_single_load(step: Decoded) -> bool:
    return step.mnemonic.startswith("ldr") and not step.mnemonic.startswith("ldrd")


def _words(register: str) -> int:
    return 2 if re.fullmatch(r"d\d+", register) else 1


def instruction_cycles(step: Decoded, previous: Decoded | None) -> int:
    name = step.mnemonic
    if name.startswith(_MULTIPLE):
        return 1 + sum(map(_words, step.operands[-1].strip("{}").split(", ")))
    addressing = _address_registers(step)
    if name.startswith(("ldrd", "strd")):
        cycles = 3
    elif _is_single_load(step):
        follows_load = previous and _is_single_load(previous) and previous.operands[-1].endswith("]")
        cycles = 1 if previous and follows_load and previous.operands[0] not in addressing else 2
    elif name.startswith("str"):
        cycles = max(len(addressing), 1)
    elif name.startswith(("vldr", "vstr")):
        cycles = 1 + _words(step.operands[0])
    elif name.startswith(("udiv", "sdiv")):
        cycles = 8
    else:
        cycles = 2 if name.startswith(("tbb", "tbh")) or (name.startswith("vmov") and len(step.operands) > 2) else 1
    computed = previous.operands[:1] if previous and not previous.mnemonic.startswith(("ld", "st", "cm")) else ()
    return cycles + (addressing[:1] != ["sp"] and any(register in addressing for register in computed))


def branch_cycles(branch: Decoded | None, landing: Decoded | None) -> int:
    """What refilling the pipeline adds to a taken branch."""
    from_memory = branch is not None and branch.mnemonic.startswith(("pop", "ld"))
    straddles = landing is not None and landing.size == 4 and landing.address % 4 == 2
    return 2 + from_memory + straddles
