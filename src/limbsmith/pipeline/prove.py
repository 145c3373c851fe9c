"""`limbsmith prove`: someone else's function, held to a kernel's contract."""

import dataclasses
import tempfile
from pathlib import Path

from limbsmith.targets.contract import Contract
from limbsmith.targets.errors import BadInputError
from limbsmith.targets.request import requested_contract
from limbsmith.targets.target import Target, load_target
from limbsmith.verify.elf_files import parsing, read_elf
from limbsmith.verify.families import Family, family_for
from limbsmith.verify.foreign.contract import called_as
from limbsmith.verify.foreign.linking import linked_copy
from limbsmith.verify.foreign.subject import ENTRY, find_subject
from limbsmith.verify.foreign.verdict import ForeignVerdict


def prove_function(
    file: str | Path,
    target: str | Path | Target,
    symbol: str,
    operation: str,
    *,
    bits: int | None = None,
    modulus: int | str | None = None,
    r_bits: int | None = None,
    arguments: str | None = None,
    limb_bits: int | None = None,
    overlap: bool = True,
    result_bits: int | None = None,
    public_data: bool = False,
) -> ForeignVerdict:
    """Judge a function in assembly source, an object or a linked ELF file. Only bad input raises an error.

    `arguments` is as for --arguments. `result_bits` is 0 to ignore what is returned, 8 for a byte, or None for an int.
    """
    chip, path = load_target(target), Path(file)
    family = family_for(chip)
    if not isinstance(family, Family):
        raise BadInputError(f"prove reads machine code, and {chip.name} has none; name an AVR, Cortex-M or x86 target.")
    wanted = requested_contract(operation, chip, bits, modulus, ENTRY, limb_bits)
    wanted = dataclasses.replace(wanted, r_bits=_scaling(wanted, r_bits), public_data=public_data)
    word_bits = max(chip.int_bits, *chip.core.limb_sizes)
    contract = called_as(wanted, arguments, word_bits, overlap, _result_bits(wanted, chip, result_bits))
    family.toolchain.require()

    from limbsmith.verify.foreign.judge import Judge  # the emulators are slow to import

    with tempfile.TemporaryDirectory(prefix="limbsmith-") as folder:
        linked = linked_copy(path, chip, family.toolchain, Path(folder))
        with parsing(path):
            subject = find_subject(read_elf(linked, chip), linked, path, symbol)
        return Judge(subject, chip, family).judge(contract)


def _scaling(contract: Contract, r_bits: int | None) -> int:
    """By default that of `limbsmith kernel`: Montgomery's for an odd modulus, and none for an even one."""
    if r_bits and not contract.kind.scaled:
        raise BadInputError(f"--r-bits does not apply to '{contract.operation}'.")
    is_odd = contract.runtime_modulus or contract.modulus % 2 == 1
    return contract.limbs * contract.limb_bits * (is_odd and contract.kind.scaled) if r_bits is None else r_bits


def _result_bits(contract: Contract, target: Target, result_bits: int | None) -> int:
    if result_bits not in (None, 0, 8):
        raise BadInputError("result_bits must be 0, 8 or None.")
    if result_bits == 0 and contract.operation == "compare":
        raise BadInputError("'compare' gives nothing but its result, so that cannot be ignored.")
    if contract.kind.returns == "void":
        return 0
    return target.int_bits if result_bits is None else result_bits
