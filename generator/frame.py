"""Gives spilled values their places: in the stack frame, or in output limbs that are not written yet."""

from collections import defaultdict
from collections.abc import Sequence

from limbsmith.generator.allocation import SPILLS
from limbsmith.generator.ir import Buffer, Cell, Instruction

FRAME = Buffer("frame", 0)
Span = tuple[int, int]


def _spans(code: Sequence[Instruction]) -> dict[Cell, Span]:
    """The first and last instruction that touch each cell."""
    spans: dict[Cell, Span] = {}
    for position, step in enumerate(code):
        if cell := step.cell():
            key = Cell(cell.buffer, cell.index)
            spans[key] = spans.get(key, (position, position))[0], position
    return spans


def _moved(code: Sequence[Instruction], places: dict[Cell, Cell]) -> list[Instruction]:
    return [step.with_cell(places[cell]) if (cell := step.cell()) in places and cell else step for step in code]


def spill_to_frame(code: Sequence[Instruction], first_index: int = 0) -> tuple[list[Instruction], int]:
    """The code with its spills in `FRAME`, and the frame's length. Short stays get the cheap, low places."""
    spills = [(cell, span) for cell, span in _spans(code).items() if cell.buffer is SPILLS]
    busy: dict[int, int] = defaultdict(int)
    places = {}
    for cell, (first, last) in sorted(spills, key=lambda item: ((item[1][1] - item[1][0]).bit_length(), item[1][0])):
        stay = (2 << last - first) - 1 << first
        index = first_index
        while busy[index] & stay:
            index += 1
        busy[index] |= stay
        places[cell] = Cell(FRAME, index)
    return _moved(code, places), max(busy, default=first_index - 1) + 1


def spill_to_output(code: Sequence[Instruction]) -> list[Instruction] | None:
    """The code with all its spills in the output, or None if they do not fit."""
    spans = _spans(code)
    windows = {
        cell: [max((spans.get(alias, (-1, -1))[1] for alias in cell.aliases()[1:]), default=-1), first]
        for cell, (first, _) in spans.items()
        if cell.buffer.is_output
    }
    places = {}
    for cell, (first, last) in spans.items():
        if cell.buffer is SPILLS:
            roomy = [place for place, (opens, closes) in windows.items() if opens < first and last < closes]
            if not roomy:
                return None
            places[cell] = place = min(roomy, key=lambda each: windows[each][1])
            windows[place][0] = last
    return _moved(code, places)
