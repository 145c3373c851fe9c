"""Gives spilled values their places: in the stack frame, or in output limbs that are not written yet."""

from collections import defaultdict
from collections.abc import Sequence

from limbsmith.generator.ir import Buffer, Cell, Instruction
from limbsmith.generator.register_pool import SPILLS

FRAME = Buffer("frame", 0)
Stay = tuple[int, int]


def _stays(code: Sequence[Instruction]) -> dict[Cell, Stay]:
    """The first and last instruction that touch each cell."""
    stays: dict[Cell, Stay] = {}
    for position, step in enumerate(code):
        if cell := step.cell():
            key = Cell(cell.buffer, cell.index)
            stays[key] = stays.get(key, (position, position))[0], position
    return stays


def _moved(code: Sequence[Instruction], places: dict[Cell, Cell]) -> list[Instruction]:
    return [step.with_cell(places[cell]) if (cell := step.cell()) in places and cell else step for step in code]


def spill_to_frame(code: Sequence[Instruction], first_index: int = 0) -> tuple[list[Instruction], int]:
    """The code with its spills in `FRAME`, and the frame's length. Short stays get the cheap, low places."""
    stays = _stays(code)
    spills = [(cell, stay) for cell, stay in stays.items() if cell.buffer is SPILLS]
    busy: dict[int, int] = defaultdict(int)

    def place(limbs: int, first: int, last: int) -> int:
        positions = (2 << last - first) - 1 << first
        start = index = first_index
        while index < start + limbs:
            index += 1
            if busy[index - 1] & positions:
                start = index
        for index in range(start, start + limbs):
            busy[index] |= positions
        return start

    places = {}
    for cell, (first, last) in sorted(spills, key=lambda item: ((item[1][1] - item[1][0]).bit_length(), item[1][0])):
        places[cell] = Cell(FRAME, place(1, first, last))
    for buffer, stay in _scratch_stays(code).items():
        start = place(buffer.limbs, *stay)
        places |= {Cell(buffer, index): Cell(FRAME, start + index) for index in range(buffer.limbs)}
    return _moved(code, places), max(busy, default=first_index - 1) + 1


def _scratch_stays(code: Sequence[Instruction]) -> dict[Buffer, Stay]:
    """The same, for whole arrays that live in the frame."""
    stays: dict[Buffer, Stay] = {}
    for position, step in enumerate(code):
        for place in (*step.spans(), step.cell()):
            if place and place.buffer.argument is None and place.buffer is not SPILLS:
                stays[place.buffer] = stays.get(place.buffer, (position, position))[0], position
    return stays


def spill_to_output(code: Sequence[Instruction]) -> list[Instruction] | None:
    """The code with all its spills in the output, or None if they do not fit."""
    if any(step.spans() for step in code):
        return None
    stays = _stays(code)
    windows = {
        cell: [max((stays.get(alias, (-1, -1))[1] for alias in cell.aliases()[1:]), default=-1), first]
        for cell, (first, _) in stays.items()
        if cell.buffer.is_output
    }
    places = {}
    for cell, (first, last) in stays.items():
        if cell.buffer is SPILLS:
            roomy = [place for place, (opens, closes) in windows.items() if opens < first and last < closes]
            if not roomy:
                return None
            places[cell] = place = min(roomy, key=lambda each: windows[each][1])
            windows[place][0] = last
    return _moved(code, places)
