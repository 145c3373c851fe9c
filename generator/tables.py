"""Multiples of the base point: odd ones for sliding windows, and Lim and Lee's comb with signed entries."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

from limbsmith.targets.curve import Curve
from limbsmith.targets.points import Point, add, negate

# The runtime leaves room for this many signs past the order's length.
MOST_TEETH = 8


@dataclass(frozen=True)
class Comb:
    """A scalar's signs lie in `teeth` rows, and each block of `span` columns has a table."""

    bits: int
    teeth: int
    span: int

    @property
    def columns(self) -> int:
        return -(-self.bits // self.teeth)

    @property
    def blocks(self) -> int:
        return -(-self.columns // self.span)

    @property
    def entries(self) -> int:
        """In each table."""
        return 1 << self.teeth - 1

    def visits(self) -> Iterator[tuple[int, int]]:
        """Each column as ls_curve_comb.c takes it, with the number of doublings that are still to come."""
        for offset in reversed(range(self.span)):
            yield from ((column, offset) for column in reversed(range(offset, self.columns, self.span)))


def is_safe(comb: Comb, order: int) -> bool:
    """Whether, for any signs, every entry is a point and no addition but the last meets equal or opposite points.

    A sum plus or minus an entry is a sum of +-2^i over the positions seen so far, less the doublings to come. That is
    never zero, so it is enough that it is no other multiple of the order.
    """
    teeth = sum(1 << row * comb.columns for row in range(comb.teeth))
    seen, masks = 0, [teeth]
    for column, doublings in comb.visits():
        seen |= teeth << column
        masks.append(seen >> doublings)
    return not any(_spells_multiple(mask, order) for mask in masks[:-1])


def _spells_multiple(mask: int, order: int) -> bool:
    """Signs on the bits of `mask` add up to v just when (v + mask) / 2 is a subset of those bits."""
    return any((multiple + mask) & ~(2 * mask) == 0 for multiple in range(order, mask + 1, order))


@functools.cache
def safe_combs(order: int) -> list[Comb]:
    """Those of two teeth or more, each with the shortest span for its number of tables."""
    bits = order.bit_length()
    shapes = (
        Comb(bits, teeth, -(-columns // blocks))
        for teeth in range(2, MOST_TEETH + 1)
        for columns in [-(-bits // teeth)]
        for blocks in range(1, columns + 1)
    )
    return [comb for comb in dict.fromkeys(shapes) if is_safe(comb, order)]


@functools.cache
def comb_entries(curve: Curve, comb: Comb) -> list[Point]:
    """Table after table. Bit i of an index is the sign of row i, and the top row's is +."""
    powers: list[Point] = [curve.generator]
    while len(powers) <= comb.teeth * comb.columns:
        powers.append(add(curve, powers[-1], powers[-1]))
    entries = []
    for first in range(0, comb.columns, comb.span):
        *rows, top = range(first, comb.teeth * comb.columns, comb.columns)
        table = [powers[top]]
        for row in rows:
            table = [add(curve, entry, term) for term in (negate(curve, powers[row]), powers[row]) for entry in table]
        entries += table
    return entries


def odd_multiples(curve: Curve, count: int) -> list[Point]:
    multiples: list[Point] = [curve.generator]
    twice = add(curve, curve.generator, curve.generator)
    while len(multiples) < count:
        multiples.append(add(curve, multiples[-1], twice))
    return multiples
