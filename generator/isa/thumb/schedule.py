"""Brings loads together: on Cortex-M3 and M4 a load takes two cycles, but only one straight after another."""

from collections.abc import Sequence

from limbsmith.generator.ir import ARGUMENT, CALL, COMMENT, Cell, Instruction, Register

_REACH = 24


def cluster_loads(code: Sequence[Instruction]) -> list[Instruction]:
    result: list[Instruction] = []
    for step in code:
        if step.mnemonic == "ldr":
            _place_load(result, step)
        else:
            result.append(step)
    return result


def _place_load(code: list[Instruction], load: Instruction) -> None:
    """Append the load, or meet the last run of loads somewhere between it and here."""
    end = len(code)
    while end > max(len(code) - _REACH, 0) and code[end - 1].mnemonic != "ldr":
        end -= 1
    start = end
    while start > 0 and code[start - 1].mnemonic == "ldr":
        start -= 1
    highest = len(code)
    while highest > end and _independent(load, code[highest - 1]):
        highest -= 1
    run, between = code[start:end], code[end:highest]
    if run and all(_independent(earlier, step) for earlier in run for step in between):
        code[start:highest] = [*between, *run, load]
    else:
        code.append(load)


def _independent(load: Instruction, other: Instruction) -> bool:
    if other.mnemonic in (COMMENT, ARGUMENT, CALL):
        return other.mnemonic == COMMENT
    target, cell = load.operands
    assert isinstance(cell, Cell)
    stored = other.cell()
    if stored and Cell(cell.buffer, cell.index) in stored.aliases():
        return False
    named = [operand for operand in other.operands if isinstance(operand, Register)]
    return target not in named and cell.base not in named and not (stored and stored.base is target)
