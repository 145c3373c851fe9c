"""Sums of products of wires."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence

from limbsmith.verify.graph import Wire

Number = int | Wire
# Each product of wires, with its coefficient.
Sum = dict[tuple[Wire, ...], int]
Row = dict[Wire, int]


def plain(number: Number) -> Sum:
    return {(number,): 1} if isinstance(number, Wire) else {(): number} if number else {}


def combined(*scaled: tuple[int, Sum]) -> Sum:
    total: Sum = {}
    for factor, part in scaled:
        for wires, coefficient in part.items():
            total[wires] = total.get(wires, 0) + factor * coefficient
    return {wires: coefficient for wires, coefficient in total.items() if coefficient}


def product(x: Sum, y: Sum) -> Sum:
    return combined(*((c * d, {tuple(sorted(p + q, key=id)): 1}) for p, c in x.items() for q, d in y.items()))


def wires_of(*totals: Sum) -> list[Wire]:
    return list(dict.fromkeys(wire for total in totals for wires in total for wire in wires))


def rows(wires: Sequence[Wire]) -> Iterable[Row]:
    return (dict(zip(wires, values, strict=True)) for values in itertools.product((0, 1), repeat=len(wires)))


def evaluated(total: Sum, row: Row) -> int:
    return sum(coefficient for wires, coefficient in total.items() if all(row[wire] for wire in wires))


def extent(total: Sum, most: Callable[[Wire], int]) -> tuple[int, int]:
    ends = [coefficient * math.prod(map(most, wires)) for wires, coefficient in total.items() if wires]
    constant = total.get((), 0)
    return constant + sum(end for end in ends if end < 0), constant + sum(end for end in ends if end > 0)
