"""Decides which of X, Y and Z reaches each memory cell.

Y and Z see a window of 64 bytes, and X only its own byte, stepping as it goes. Moving a pointer costs cycles, so a beam
search picks the cheapest sequence of moves.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from limbsmith.generator.frame import FRAME
from limbsmith.generator.ir import ARGUMENT, CALL, Address, Buffer, Cell, Immediate, Instruction, Register, instruction
from limbsmith.generator.isa.avr.registers import NUMBER, ZERO, X, Y, argument, high

REACH = 63
_BEAM = 6
_LOOKAHEAD = 200
NOWHERE = Buffer("nowhere", 0)


class Aim(NamedTuple):
    """Where a pointer stands."""

    buffer: Buffer
    at: int


@dataclass(frozen=True)
class _Path:
    cycles: int
    earlier: "_Path | None"
    pointer: Register = Y
    before: Aim | None = None
    moved_to: Aim | None = None


def add_to_pointer(pointer: Register, amount: int) -> list[Instruction]:
    if amount == 0 or (abs(amount) <= REACH and NUMBER[pointer] >= 24):
        return [instruction("adiw" if amount > 0 else "sbiw", pointer, Immediate(abs(amount)))] if amount else []
    low, upper = (-amount & 0xFFFF).to_bytes(2, "little")
    return [instruction("subi", pointer, Immediate(low)), instruction("sbci", high(pointer), Immediate(upper))]


def frame_address(index: int) -> Address:
    """Y is the stack pointer, which rests one byte below the frame."""
    return Address(Y, index + 1)


def assign_pointers(
    code: Sequence[Instruction], start: Mapping[Register, Buffer], saved_at: Mapping[Buffer, int] | None
) -> list[Instruction]:
    """Replace cells with addresses. The pointers begin at the `start` of those buffers.

    With `saved_at`, Y holds the frame and a pointer can change buffers by reading that frame cell. Without it, each
    pointer keeps to its buffer.
    """
    # A call leaves X and Z pointing nowhere, so each stretch between calls is planned alone.
    result: list[Instruction] = []
    stretch: list[Instruction] = []
    for step in code:
        if step.mnemonic not in (ARGUMENT, CALL):
            stretch.append(step)
            continue
        result += _assign_stretch(stretch, start, saved_at)
        result += [step] if step.mnemonic == CALL else _set_argument(step, saved_at or {})
        stretch, start = [], dict.fromkeys(start, NOWHERE)
    return result + _assign_stretch(stretch, start, saved_at)


def _set_argument(step: Instruction, saved_at: Mapping[Buffer, int]) -> list[Instruction]:
    position, cell = step.operands
    assert isinstance(position, Immediate) and isinstance(cell, Cell)
    pair = argument(position.value)
    return [*_point_at(pair, cell.buffer, saved_at), *add_to_pointer(pair, cell.index - _origin(cell.buffer).at)]


def _point_at(pointer: Register, buffer: Buffer, saved_at: Mapping[Buffer, int]) -> list[Instruction]:
    if buffer is FRAME:
        return [instruction("movw", pointer, Y)]
    halves = enumerate((pointer, high(pointer)), saved_at[buffer])
    return [instruction("ld", half, frame_address(index)) for index, half in halves]


def _assign_stretch(
    code: Sequence[Instruction], start: Mapping[Register, Buffer], saved_at: Mapping[Buffer, int] | None
) -> list[Instruction]:
    carry_live = _carry_liveness(code)
    accesses = [(position, cell) for position, step in enumerate(code) if (cell := step.cell()) and not _is_near(cell)]
    pointers = list(start)
    paths = {tuple(Aim(buffer, 0) for buffer in start.values()): _Path(0, None)}
    for order, (position, cell) in enumerate(accesses):
        successors: dict[tuple[Aim, ...], _Path] = {}
        window: int | None = None
        for aims, path in paths.items():
            for which, (pointer, aim) in enumerate(zip(pointers, aims, strict=True)):
                cycles, moved = path.cycles, aim
                if aim.buffer is not cell.buffer:
                    if saved_at is None:
                        continue
                    moved = _origin(cell.buffer)
                    cycles += 1 if cell.buffer is FRAME else 4
                if not _reaches(pointer, moved, cell):
                    window = _best_window(accesses, order) if window is None else window
                    moved = Aim(cell.buffer, cell.index if pointer is X else window)
                    cycles += 4 if carry_live[position] else 2
                state = (*aims[:which], _after(pointer, moved, cell), *aims[which + 1 :])
                if state not in successors or cycles < successors[state].cycles:
                    successors[state] = _Path(cycles, path, pointer, aim, moved)
        paths = dict(sorted(successors.items(), key=lambda item: item[1].cycles)[:_BEAM])

    choices: dict[int, _Path] = {}
    choice: _Path | None = next(iter(paths.values()))
    for position, _ in reversed(accesses):
        assert choice is not None
        choices[position], choice = choice, choice.earlier
    result: list[Instruction] = []
    for position, step in enumerate(code):
        if position in choices:
            result += _reach_and_access(step, choices[position], carry_live[position], saved_at or {})
        else:
            result.append(step.with_cell(frame_address(near.index)) if (near := step.cell()) else step)
    return result


def _is_near(cell: Cell) -> bool:
    return cell.buffer is FRAME and cell.index < REACH


def _origin(buffer: Buffer) -> Aim:
    return Aim(buffer, -1 if buffer is FRAME else 0)


def _reaches(pointer: Register, aim: Aim, cell: Cell) -> bool:
    return cell.index - aim.at in ((-1, 0) if pointer is X else range(REACH + 1))


def _after(pointer: Register, aim: Aim, cell: Cell) -> Aim:
    return Aim(cell.buffer, cell.index + (cell.index == aim.at)) if pointer is X else aim


def _best_window(accesses: Sequence[tuple[int, Cell]], order: int) -> int:
    """The window that serves the longest run of coming accesses to this buffer."""
    first = accesses[order][1]
    lowest = highest = first.index
    for _, cell in accesses[order : order + _LOOKAHEAD]:
        if cell.buffer is first.buffer:
            if max(highest, cell.index) - min(lowest, cell.index) > REACH:
                break
            lowest, highest = min(lowest, cell.index), max(highest, cell.index)
    return lowest


def _carry_liveness(code: Sequence[Instruction]) -> list[bool]:
    live, before = False, []
    for step in reversed(code):
        live = bool(step.carries_in) or (live and not step.carries_out)
        before.append(live)
    return before[::-1]


def _reach_and_access(
    step: Instruction, choice: _Path, carry_live: bool, saved_at: Mapping[Buffer, int]
) -> list[Instruction]:
    pointer, aim, moved, cell = choice.pointer, choice.before, choice.moved_to, step.cell()
    assert aim and moved and cell
    code = []
    if aim.buffer is not moved.buffer:
        aim = _origin(moved.buffer)
        code = _point_at(pointer, moved.buffer, saved_at)
    slide = add_to_pointer(pointer, moved.at - aim.at)
    # The zero register holds the carry meanwhile.
    code += [instruction("rol", ZERO), *slide, instruction("lsr", ZERO)] if slide and carry_live else slide
    offset = cell.index - moved.at
    return [*code, step.with_cell(Address(X, step=offset or 1) if pointer is X else Address(pointer, offset))]
