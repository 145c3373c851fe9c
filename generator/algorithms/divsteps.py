"""A batch of divsteps on the lowest words of f and g, and the matrix that it amounts to.

Step i reads only bit 0 of g, which depends on the low i + 1 bits of f and g, so words as wide as the batch is long
are enough. A step treats the rows (u, v) and (q, r) as it does f and g, so short numbers can share a word and be
stepped as one. The more of them do, the fewer steps make a round. Each round's matrix is negated.
"""

from collections.abc import Sequence
from typing import NamedTuple

from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Word

Number = list[Word]
Matrix = Sequence[Sequence[Word]]


class Column(NamedTuple):
    """Two numbers that a step treats as it does f and g."""

    upper: Number
    lower: Number


def divsteps(m: Builder, z: Number, f: Number, g: Number, steps: int, rounds: int) -> Number:
    """The words of u, v, q, r and z."""
    if rounds == 1:
        minus_one, zero = m.words(-1, len(f)), m.words(0, len(f))
        z, _, ((u, q), (v, r)) = _round(m, z, Column(f, g), [Column(minus_one, zero), Column(zero, minus_one)], steps)
        return [*u, *v, *q, *r, *z]
    z, matrix = (_with_packed_rows if rounds == 2 else _all_packed)(m, z, f, g, steps // rounds)
    return [*matrix[0], *matrix[1], *z]


class _Decision:
    """What one step does: it adds to `lower` if g is odd, but subtracts and exchanges if delta > 0 as well."""

    def __init__(self, m: Builder, z: Number, g: Number) -> None:
        self._m = m
        self._odd = m.odd_mask(g[0])
        self._exchange = m.logic("and", self._odd, m.sign_mask(z[-1]))
        self._multiplies = m.steps_by_multiplying and len(g) == 1
        if self._multiplies:
            # 0 if g is even, 1 for an exchange, and otherwise -1.
            self._factor = m.subtract([self._odd], [m.shift(self._exchange, "lsl", 1)])[0][0]

    def counted(self, z: Number) -> Number:
        return self._m.subtract(self._flipped(z), [1])[0]

    def applied(self, column: Column) -> Column:
        """After an exchange the new lower number is lower - upper, so adding it turns upper into the old one."""
        m, (upper, lower) = self._m, column
        if self._multiplies:
            total = m.subtract_product(lower[0], self._factor, upper[0])
            return Column([m.subtract_product(upper[0], self._exchange, total)], [total])
        addend = m.subtract(self._flipped(list(m.masked(upper, self._odd))), [self._exchange] * len(upper))[0]
        lower = m.add(lower, addend)[0]
        return Column(m.add(upper, m.masked(lower, self._exchange))[0], lower)

    def _flipped(self, number: Number) -> Number:
        return [self._exchange if word == 0 else self._m.logic("xor", word, self._exchange) for word in number]


def _round(
    m: Builder, z: Number, values: Column, columns: list[Column], steps: int
) -> tuple[Number, Column, list[Column]]:
    """Instead of halving the lower row of the matrix, each step doubles the upper one."""
    for step in range(steps):
        m.comment(f"Divstep {step + 1} of {steps}")
        decision = _Decision(m, z, values.lower)
        z = decision.counted(z)
        f, g = decision.applied(values)
        values = Column(f, m.halved(g))
        columns = [Column(m.add(upper, upper)[0], lower) for upper, lower in map(decision.applied, columns)]
    return z, values, columns


def _with_packed_rows(m: Builder, z: Number, f: Number, g: Number, steps: int) -> tuple[Number, Matrix]:
    """Two rounds, in which a row is the one word u + 2^half * v."""
    values, half, matrices = Column(f, g), m.limb_bits // 2, []
    for _ in range(2):
        z, values, (rows,) = _round(m, z, values, [Column(m.words(-1, 1), m.words(-1 << half, 1))], steps)
        lows = [_signed_field(m, row, 0, half) for (row,) in rows]
        highs = [m.shift(m.subtract(row, [low])[0][0], "asr", half) for row, low in zip(rows, lows, strict=True)]
        matrices.append(list(zip(lows, highs, strict=True)))
    return z, _product(m, matrices[1], matrices[0])


def _all_packed(m: Builder, z: Number, f: Number, g: Number, steps: int) -> tuple[Number, Matrix]:
    """Three rounds, each of which ends at the words f + 2^steps * u + 2^(2 * steps + 1) * v and the like for g.

    The entries start 2^steps times too large, so that halving is exact. f and g start as `steps` signed bits, and no
    step makes them longer. Between rounds the true f and g go through the matrix, and are left undivided.
    """
    (count,), values, v_start = z, [[f[0]], [g[0]]], 2 * steps + 1
    matrix: Matrix = []
    for done in range(0, 3 * steps, steps):
        upper, lower = (
            m.add_small(_signed_field(m, word, done, steps), -1 << start + steps & m.ones)
            for (word,), start in zip(values, (steps, v_start), strict=True)
        )
        for step in range(steps):
            m.comment(f"Divstep {step + 1} of {steps}")
            count, upper, lower = _selected_step(m, count, upper, lower)
        # Each bias makes what lies below a field positive, so that it borrows nothing.
        rounded = [m.add_small(word, 1 << steps - 1) for word in (upper, lower)]
        rows = [
            (_signed_field(m, word, steps, steps + 1), m.shift(m.add_small(word, 1 << 2 * steps), "asr", v_start))
            for word in rounded
        ]
        values = _product(m, rows, values)
        matrix = _product(m, rows, matrix) if matrix else rows
    return [count], matrix


def _selected_step(m: Builder, z: Word, f: Word, g: Word) -> tuple[Word, Word, Word]:
    """Every outcome is made first, so that only two choices and the halving wait for g's lowest bit."""
    is_positive = m.shift(z, "lsr", m.limb_bits - 1)
    difference, total = m.subtract([g], [f])[0][0], m.add_small(g, f)
    reflected, counted = (m.subtract([x], [y])[0][0] for x, y in ((m.ones - 1, z), (z, 1)))
    (total,) = m.chosen(g, 1, [total], [g], overwrites_set=True)
    total, f, z = m.chosen(g, is_positive, [difference, g, reflected], [total, f, counted])
    return z, f, m.shift(total, "asr", 1)


def _signed_field(m: Builder, word: Word, start: int, bits: int) -> Word:
    return m.shift(m.shift(word, "lsl", m.limb_bits - start - bits), "asr", m.limb_bits - bits)


def _product(m: Builder, left: Matrix, right: Matrix) -> list[list[Word]]:
    m.comment("Multiply by the round's matrix")
    columns = list(zip(*right, strict=True))
    return [
        [m.add_small(m.multiply_low(x, above), m.multiply_low(y, below)) for above, below in columns] for x, y in left
    ]
