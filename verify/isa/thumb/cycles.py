"""Timing models of Cortex-M cores with no wait states. docs/performance.md lists the rules."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from limbsmith.verify.lifter import Decoded

_MULTIPLE = ("push", "pop", "ldm", "stm", "vpush", "vpop", "vldm", "vstm")


def _address_registers(step: Decoded) -> list[str]:
    address = next((operand for operand in step.operands if operand.startswith("[")), "")
    return re.findall(r"[\[ ]([a-z]\w+)(?=[,\]])", address)


def _is_single_load(step: Decoded) -> bool:
    return step.mnemonic.startswith("ldr") and not step.mnemonic.startswith("ldrd")


def _words(register: str) -> int:
    return 2 if re.fullmatch(r"d\d+", register) else 1


def _listed_words(step: Decoded) -> int:
    return sum(map(_words, step.operands[-1].strip("{}").split(", ")))


class CycleModel(Protocol):
    def instruction(self, step: Decoded, previous: Decoded | None) -> int: ...

    def refill(self, branch: Decoded | None, landing: Decoded | None) -> int:
        """What a taken branch adds. Both are None for the return to the caller."""


@dataclass(frozen=True)
class Armv6m:
    """With the single-cycle multiplier."""

    pipeline_stages: int

    def instruction(self, step: Decoded, previous: Decoded | None) -> int:
        if step.mnemonic.startswith(_MULTIPLE):
            return 1 + _listed_words(step)
        return 2 if step.mnemonic.startswith(("ldr", "str")) or step.mnemonic == "bl" else 1

    def refill(self, branch: Decoded | None, landing: Decoded | None) -> int:
        return 2 if branch is None or branch.mnemonic == "pop" else self.pipeline_stages - 1


@dataclass(frozen=True)
class Armv7m:
    """`multiplies` holds those that take more than a cycle, each at its worst case."""

    multiplies: Mapping[str, int]

    def instruction(self, step: Decoded, previous: Decoded | None) -> int:
        return self.multiplies.get(step.mnemonic) or _pipelined_cycles(step, previous)

    def refill(self, branch: Decoded | None, landing: Decoded | None) -> int:
        from_memory = branch is not None and branch.mnemonic.startswith(("pop", "ld"))
        straddles = landing is not None and landing.size == 4 and landing.address % 4 == 2
        return 2 + from_memory + straddles


def _pipelined_cycles(step: Decoded, previous: Decoded | None) -> int:
    name = step.mnemonic
    if name.startswith(_MULTIPLE):
        return 1 + _listed_words(step)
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


# The Cortex-M7 and M33 have other pipelines, which nothing here models.
MODELS: dict[str, CycleModel] = {
    "cortex-m0": Armv6m(pipeline_stages=3),
    "cortex-m0plus": Armv6m(pipeline_stages=2),
    "cortex-m3": Armv7m({"mla": 2, "mls": 2, "umull": 5, "smull": 5, "umlal": 7, "smlal": 7}),
    "cortex-m4": Armv7m({}),
}
