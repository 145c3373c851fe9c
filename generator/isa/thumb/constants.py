"""Builds constants from Thumb-1 instructions, which hold one byte each, so that no data lies among the code."""

from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Immediate, Instruction, Register, Slot, Value, Word, instruction
from limbsmith.generator.isa.thumb.registers import R

# Takes a register and an immediate of any size.
CONSTANT = "<constant>"
_LOAD_CYCLES = 2
_ONES = 0xFFFFFFFF
# What carries the lowest byte to each place without touching the carry.
_BYTE_MOVES = ((), ("rev16",), ("rev16", "rev"), ("rev",))


class KeepsConstants(Builder):
    """Builds a constant only once if that takes longer than a load. From then on it is a value like any other."""

    def __init__(self) -> None:
        super().__init__()
        self._kept: dict[int, Value] = {}

    def value(self, word: Word) -> Value:
        if isinstance(word, Value) or len(by_shifts(R[0], word)) <= _LOAD_CYCLES:
            return super().value(word)
        if word not in self._kept:
            self._kept[word] = Value(word)
            self.emit(CONSTANT, Slot(writes=self._kept[word]), Immediate(word))
        return self._kept[word]


def by_shifts(target: Register, value: int) -> list[Instruction]:
    """The short way, which overwrites the carry."""
    inverted = [*_shifted_bytes(target, value ^ _ONES), instruction("mvns", target, target)]
    return min(_shifted_bytes(target, value), inverted, key=len)


def _shifted_bytes(target: Register, value: int) -> list[Instruction]:
    if value < 256:
        return [instruction("movs", target, Immediate(value))]
    if value & 0xFF and (value & 1 or value.bit_length() - (value & -value).bit_length() >= 8):
        return [*_shifted_bytes(target, value & ~0xFF), instruction("adds", target, Immediate(value & 0xFF))]
    zeros = (value & -value).bit_length() - 1
    return [*_shifted_bytes(target, value >> zeros), instruction("lsls", target, target, Immediate(zeros))]


def keeping_carry(target: Register, value: int, spare: Register) -> list[Instruction]:
    """Overwrites `spare`, unless the value or its inverse has only one byte that is not zero."""
    inverted = [*_placed_bytes(target, value ^ _ONES, spare), instruction("mvns", target, target)]
    return min(_placed_bytes(target, value, spare), inverted, key=len)


def _placed_bytes(target: Register, value: int, spare: Register) -> list[Instruction]:
    code: list[Instruction] = []
    for byte, moves in zip(value.to_bytes(4, "little"), _BYTE_MOVES, strict=True):
        if byte:
            joins = bool(code)
            register = spare if joins else target
            code += [
                instruction("movs", register, Immediate(byte)),
                *(instruction(m, register, register) for m in moves),
            ]
            if joins:
                code.append(instruction("orrs", target, spare))
    return code or [instruction("movs", target, Immediate(0))]
