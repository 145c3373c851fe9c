"""Draws a tuning's candidates as text: cost against flash."""

import math
from collections.abc import Callable, Iterator, Sequence

from limbsmith.api import Tuning

_ROWS, _COLUMNS = 14, 60


def _scale(values: Sequence[float], steps: int) -> Callable[[float], int]:
    """Logarithmic, since the candidates differ severalfold."""
    least, most = math.log(min(values)), math.log(max(values))
    return lambda value: round((steps - 1) * (math.log(value) - least) / ((most - least) or 1))


def plot_lines(tuning: Tuning) -> Iterator[str]:
    layers = ((".", tuning.candidates), ("o", tuning.frontier), ("*", [tuning.winner]))
    points = [(mark, each.flash, each.cost) for mark, layer in layers for each in layer if each.cost]
    sizes, costs = [flash for _, flash, _ in points], [cost for *_, cost in points]
    column, row = _scale(sizes, _COLUMNS), _scale(costs, _ROWS)
    grid = [[" "] * _COLUMNS for _ in range(_ROWS)]
    for mark, flash, cost in points:
        grid[row(cost)][column(flash)] = mark
    labels = {0: f"{min(costs):,.6g}", _ROWS // 2: tuning.unit, _ROWS - 1: f"{max(costs):,.6g}"}
    for index in reversed(range(_ROWS)):
        yield f"{labels.get(index, ''):>10} |{''.join(grid[index])}".rstrip()
    yield f"{'':10} +{'-' * _COLUMNS}"
    yield f"{'':12}{min(sizes):<10,}{'bytes of flash':^{_COLUMNS - 20}}{max(sizes):>10,}"
    yield f"{'':12}* winner   o frontier   . other   (logarithmic axes)"
