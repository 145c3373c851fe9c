"""A batch of divsteps on the lowest words of f and g, and the matrix that it amounts to.

Step i reads only bit 0 of g, which depends on the low i + 1 bits of f and g, so words as wide as the batch is long
are enough. Instead of halving the lower row of the matrix, each step doubles the upper one.
"""

from collections.abc import Sequence
from typing import NamedTuple

from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Value, Word

Number = list[Word]


class Column(NamedTuple):
    """Two numbers that a step treats as it does f and g."""

    upper: Number
    lower: Number


class _Decision:
    """What one step does: it adds to `lower` if g is odd, but subtracts and exchanges if delta > 0 as well."""

    def __init__(self, m: Builder, z: Number, g: Number) -> None:
        self._m = m
        self._positive = m.sign_mask(z[-1])
        self._odd = m.odd_mask(g[0])
        self._exchange = m.logic("and", self._odd, self._positive)
        self._multiplies = m.steps_by_multiplying and len(g) == 1
        if self._multiplies:
            # 0 if g is even, 1 for an exchange, and otherwise -1.
            self._factor = m.subtract([self._odd], [m.shift(self._exchange, "lsl", 1)])[0][0]

    def counted(self, z: Number) -> Number:
        return self._m.subtract(self._xor(z, [self._exchange] * len(z)), [1])[0]

    def applied(self, column: Column, is_urgent: bool = False) -> Column:
        """An urgent column takes one more instruction, so that the next step need not wait as long for it."""
        m, (upper, lower) = self._m, column
        if self._multiplies:
            total = m.subtract_product(lower[0], self._factor, upper[0])
            return Column([m.subtract_product(upper[0], self._exchange, total)], [total])
        if m.overlaps_instructions:
            addend = self._masked(self._negated_if(upper, self._positive), self._odd)
        else:
            addend = self._negated_if(self._masked(upper, self._odd), self._exchange)
        if is_urgent and m.overlaps_instructions:
            difference = self._masked(self._xor(upper, lower), self._exchange)
            return Column(self._xor(upper, difference), m.add(lower, addend)[0])
        lower = m.add(lower, addend)[0]
        return Column(m.add(upper, m.masked(lower, self._exchange))[0], lower)

    def _masked(self, number: Number, mask: Value) -> Number:
        return list(self._m.masked(number, mask))

    def _xor(self, xs: Number, ys: Sequence[Word]) -> Number:
        return [y if x == 0 else self._m.logic("xor", x, y) for x, y in zip(xs, ys, strict=True)]

    def _negated_if(self, number: Number, mask: Value) -> Number:
        masks = [mask] * len(number)
        return self._m.subtract(self._xor(number, masks), masks)[0]


def divsteps(m: Builder, z: Number, f: Number, g: Number, steps: int, rounds: int) -> Number:
    """The words of u, v, q, r and z. The matrix of each round is negated."""
    values, limbs = Column(f, g), len(f)
    if rounds == 1:
        minus_one, zero = m.words(-1, limbs), m.words(0, limbs)
        z, _, ((u, q), (v, r)) = _round(m, z, values, [Column(minus_one, zero), Column(zero, minus_one)], steps)
        return [*u, *v, *q, *r, *z]
    # While its entries fit half a word, a row is stepped as the one number u + 2^half * v.
    half, matrices = m.limb_bits // 2, []
    for _ in range(rounds):
        z, values, (rows,) = _round(m, z, values, [Column(m.words(-1, 1), m.words(-1 << half, 1))], steps // rounds)
        matrices.append([_unpacked(m, row[0], half) for row in rows])
    m.comment("Multiply the matrices of the two rounds")
    first, second = matrices
    products = (
        m.add([m.multiply_low(x, above)], [m.multiply_low(y, below)])[0][0]
        for x, y in second
        for above, below in zip(*first, strict=True)
    )
    return [*products, *z]


def _round(
    m: Builder, z: Number, values: Column, columns: list[Column], steps: int
) -> tuple[Number, Column, list[Column]]:
    for step in range(steps):
        m.comment(f"Divstep {step + 1} of {steps}")
        decision = _Decision(m, z, values.lower)
        z = decision.counted(z)
        f, g = decision.applied(values, is_urgent=True)
        values = Column(f, m.halved(g))
        columns = [Column(m.add(upper, upper)[0], lower) for upper, lower in map(decision.applied, columns)]
    return z, values, columns


def _unpacked(m: Builder, row: Word, half: int) -> tuple[Word, Word]:
    low = m.shift(m.shift(row, "lsl", half), "asr", half)
    return low, m.shift(m.subtract([row], [low])[0][0], "asr", half)
