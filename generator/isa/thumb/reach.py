"""Rewrites what no one instruction can hold: far offsets and, on Thumb-1, long constants.

This runs after allocation, often inside a carry chain, so it keeps the carry and borrows the registers that it needs.
"""

import dataclasses
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from limbsmith.generator.ir import (
    ARGUMENT,
    CALL,
    Address,
    Immediate,
    Instruction,
    Register,
    RegisterList,
    Symbol,
    instruction,
)
from limbsmith.generator.isa.thumb import constants
from limbsmith.generator.isa.thumb.constants import CONSTANT
from limbsmith.generator.isa.thumb.registers import ARGUMENTS, SP, R

_SIZES = {"ldr": 4, "str": 4, "ldrh": 2, "strh": 2}
# These only write their first operand. Of any other instruction, every register is taken to be read.
_OVERWRITING = {CONSTANT, "ldr", "ldrh", "mov", "movs", "movw", "mvn", "uxth", "lsls", "lsrs"}
_OVERWRITING_WITH_THREE = {"adds", "subs", "adcs", "sbcs", "and", "orr", "eor"}
_WIDE_REACH = 4096
_STACK_REACH = 1020
_SHORT_STACK_STEP = 508


class Room(NamedTuple):
    """What may be overwritten just before an instruction."""

    registers: frozenset[Register]
    carry: bool


def _rooms(code: Sequence[Instruction], usable: Collection[Register]) -> Iterator[Room]:
    """Last instruction first."""
    free, carry_free = frozenset(usable) - {R[0]}, True
    for step in reversed(code):
        operands = list(step.operands)
        if step.mnemonic == CALL:
            free = free - {*ARGUMENTS} | frozenset(ARGUMENTS[len(operands) - 1 :])
        elif step.mnemonic in _OVERWRITING or (step.mnemonic in _OVERWRITING_WITH_THREE and len(operands) > 2):
            free |= frozenset(usable) & {operands.pop(0)}
        for operand in operands:
            if isinstance(operand, RegisterList):
                free -= {*operand.registers}
            else:
                free -= {operand.base if isinstance(operand, Address) else operand}
        carry_free = not step.carries_in and (carry_free or step.clobbers_flags or bool(step.carries_out))
        yield Room(free, carry_free)


class Reach:
    """`usable` are the registers that the function may overwrite."""

    def __init__(self, thumb2: bool, usable: Collection[Register]) -> None:
        self._thumb2 = thumb2
        self._usable = usable

    def rewrite(self, code: Sequence[Instruction]) -> list[Instruction]:
        rooms = reversed(list(_rooms(code, self._usable)))
        return [each for step, room in zip(code, rooms, strict=True) for each in self._rewritten(step, room)]

    def move_stack(self, mnemonic: str, size: int) -> list[Instruction]:
        stride = _WIDE_REACH if self._thumb2 else _SHORT_STACK_STEP
        return [instruction(mnemonic, SP, Immediate(min(stride, size - done))) for done in range(0, size, stride)]

    def _rewritten(self, step: Instruction, room: Room) -> list[Instruction]:
        match step.operands:
            case Immediate(position), Address() as address if step.mnemonic == ARGUMENT:
                return self._pointer(ARGUMENTS[position], address)
            case Register() as target, Immediate(value) if step.mnemonic == CONSTANT:
                return self._constant(target, value, room)
            case Register() as data, Address() as address if step.mnemonic in _SIZES and not self._reaches(
                step, address
            ):
                if step.mnemonic.startswith("ldr") and data is not address.base:
                    return self._far(step, address, data, room)

                def through(spare: Register, pushed: int) -> list[Instruction]:
                    offset = address.offset + pushed * (address.base is SP)
                    return self._far(step, dataclasses.replace(address, offset=offset), spare, room)

                return self._borrowing(room, (data, address.base), through)
        return [step]

    def _borrowing(
        self, room: Room, busy: Collection[Register], use: Callable[[Register, int], list[Instruction]]
    ) -> list[Instruction]:
        """`use` takes a spare register, and how many bytes were pushed to free it."""
        candidates = [each for each in (R if self._thumb2 else R[:8]) if each not in busy]
        if spare := next((each for each in candidates if each in room.registers), None):
            return use(spare, 0)
        spare = candidates[0]
        if high := next((each for each in R[8:] if each in room.registers), None):
            return [instruction("mov", high, spare), *use(spare, 0), instruction("mov", spare, high)]
        listed = RegisterList((spare,))
        return [instruction("push", listed), *use(spare, 4), instruction("pop", listed)]

    def _constant(self, target: Register, value: int, room: Room) -> list[Instruction]:
        if room.carry:
            return constants.by_shifts(target, value)
        if any(each.to_bytes(4, "little").count(0) >= 3 for each in (value, value ^ 0xFFFFFFFF)):
            return constants.keeping_carry(target, value, target)
        return self._borrowing(room, (target,), lambda spare, _: constants.keeping_carry(target, value, spare))

    def _reaches(self, step: Instruction, address: Address) -> bool:
        if self._thumb2:
            return address.offset < _WIDE_REACH
        if address.base is SP:
            return _SIZES[step.mnemonic] == 4 and address.offset <= _STACK_REACH
        return address.offset < 32 * _SIZES[step.mnemonic]

    def _far(self, step: Instruction, address: Address, spare: Register, room: Room) -> list[Instruction]:
        """Point the spare register to somewhere just below the address."""
        base, offset = address.base, address.offset
        window = _WIDE_REACH if self._thumb2 else 32 * _SIZES[step.mnemonic]
        near = offset - offset % window
        if self._thumb2 or (base is SP and (near := min(offset & ~3, _STACK_REACH)) > offset - window):
            code = [instruction("add", spare, base, Immediate(near))]
        elif base is not SP and offset < 256:
            indexed = step.with_operands(step.operands[0], Symbol(f"[{base.name}, {spare.name}]"))
            return [instruction("movs", spare, Immediate(offset)), indexed]
        else:
            near, code = _near_offset(spare, offset, window, room.carry)
            code.append(instruction("add", spare, base))
        return [*code, step.with_operands(step.operands[0], Address(spare, offset - near))]

    def _pointer(self, target: Register, address: Address) -> list[Instruction]:
        """For an argument of a call, which overwrites the carry anyway."""
        base, offset = address.base, address.offset
        if self._thumb2:
            page, rest = offset - offset % _WIDE_REACH, offset % _WIDE_REACH
            first = [instruction("add", target, base, Immediate(page))] if page else []
            return [*first, instruction("add", target, target if page else base, Immediate(rest))]
        if base is SP and offset <= _STACK_REACH and offset % 4 == 0:
            return [instruction("add", target, base, Immediate(offset))]
        if not offset:
            return [instruction("mov", target, base)]
        return [*constants.by_shifts(target, offset), instruction("add", target, base)]


def _near_offset(target: Register, offset: int, window: int, carry_is_free: bool) -> tuple[int, list[Instruction]]:
    """A multiple of four that is less than `window` below the offset, and the code that makes it."""
    if carry_is_free:
        near = offset - offset % window
        return near, constants.by_shifts(target, near)
    if offset % 256 < window:
        near = offset & ~0xFF
        return near, constants.keeping_carry(target, near, target)
    # ADD between any two registers leaves the flags alone.
    doublings = max(offset.bit_length() - 8, 2)
    near = offset >> doublings << doublings
    assert offset - near < window, "a frame is shorter than 256 windows"
    return near, [instruction("movs", target, Immediate(near >> doublings))] + [
        instruction("add", target, target)
    ] * doublings
