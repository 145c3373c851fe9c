"""Modular addition and subtraction, and the masked correction that ends every modular kernel."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from limbsmith.generator.builder import Builder, limit
from limbsmith.generator.ir import Carry, Value, Word

# Short enough for all of a row's words to be loaded back to back.
_ROW = 4


@runtime_checkable
class MovesOnBorrow(Protocol):
    """A builder with a conditional move. Only the proof of fused kernels follows one."""

    def on_borrow(self, borrow: Carry, if_set: Sequence[Word], if_clear: Sequence[Word]) -> list[Word]: ...


def chain_in_runs(
    m: Builder, xs: Sequence[Word], ys: Sequence[Word], subtract: bool = False
) -> tuple[list[Word], Carry | None]:
    """A chain over operands in memory. Where loads are quicker back to back, it fetches a run of words at a time."""
    run = m.schedule.choose("load-run", 4, 0, 2, 3, 5) if m.cheap_multiply else 0
    if not run:
        return m.chain(xs, ys, None, subtract)
    result: list[Word] = []
    carry = None
    for start in range(0, len(xs), run):
        part = slice(start, start + run)
        m.hold(word for word in (*xs[part], *ys[part]) if isinstance(word, Value) and word.home)
        words, carry = m.chain(xs[part], ys[part], carry, subtract)
        result += words
    return result, carry


def add_back(m: Builder, value: Sequence[Word], negative: Word, modulus: Sequence[Word]) -> list[Word]:
    """Bring a value in [-N, N) into [0, N). `negative` is its sign, as a mask."""
    m.comment("Add N back if that went below zero")
    if not m.cheap_multiply or any(isinstance(word, int) for word in (negative, *modulus)):
        return m.add(value, m.masked(modulus, negative))[0]
    # For a modulus in memory, one product by the sign bit both masks and adds.
    sign = m.logic("and", negative, 1)
    result: list[Word] = []
    carried: Word = 0
    for start in range(0, len(value), _ROW):
        *row, carried = m.multiply_row(value[start : start + _ROW], sign, modulus[start : start + _ROW], carried)
        result += row
    return result


def reduce_once(m: Builder, value: Sequence[Word], top: Word, modulus: Sequence[Word]) -> list[Word]:
    """Bring a value below 2N into [0, N). `top` is its extra word, so after subtracting N that word is 0 or -1."""
    m.comment("Subtract N")
    (*difference, negative), borrow = m.subtract([*value, top], modulus)
    if borrow and isinstance(m, MovesOnBorrow):
        return m.on_borrow(borrow, value, difference)
    return add_back(m, difference, negative, modulus)


def add(m: Builder, a: Sequence[Word], b: Sequence[Word], modulus: Sequence[Word]) -> list[Word]:
    if limit(modulus[-1]) <= m.ones // 2:
        return reduce_once(m, chain_in_runs(m, a, b)[0], 0, modulus)
    *total, top = chain_in_runs(m, [*a, 0], b)[0]
    return reduce_once(m, total, top, modulus)


def subtract(m: Builder, a: Sequence[Word], b: Sequence[Word], modulus: Sequence[Word]) -> list[Word]:
    """a - b mod N, where -N <= a - b < N. The operands themselves may be longer than N."""
    length = max(len(a), len(b), len(modulus))
    difference, borrow = chain_in_runs(m, [*a, *[0] * (length - len(a))], b, subtract=True)
    return add_back(m, difference[: len(modulus)], m.borrow_mask(borrow) if borrow else 0, modulus)


def subtract_loosely(m: Builder, a: Sequence[Word], b: Sequence[Word], modulus: Sequence[Word]) -> list[Word]:
    """a + N - b, where 2N fits the words. With few registers, the two chains take turns."""
    group = m.schedule.choose("loose-group", 16, 4, 8, 12, 32)
    if len(a) <= group:
        return chain_in_runs(m, chain_in_runs(m, a, modulus)[0], b, subtract=True)[0]
    result: list[Word] = []
    carry = borrow = None
    for start in range(0, len(a), group):
        part = slice(start, start + group)
        raised, carry = m.add(a[part], modulus[part], carry)
        words, borrow = m.subtract(raised, b[part], borrow)
        result += words
    return result


def add_half(m: Builder, a: Sequence[Word], b: Sequence[Word], modulus: int) -> list[Word]:
    """a + b / 2 mod N. Half of an odd b is (b - 1) / 2 + (N + 1) / 2, which is below N."""
    m.comment("Halve")
    words, odd = m.words(modulus, len(a)), m.odd_mask(b[0])
    correction = m.masked(m.words((modulus + 1) // 2, len(b)), odd)
    # Where carry chains run in groups, products are dear and shifts are better.
    if m.column_group > 1:
        return add(m, a, m.add(m.halved(b), correction)[0], words)
    # A product by half the radix both shifts a word and adds it.
    *row, carried = m.multiply_row(a[:-1], 1 << m.limb_bits - 1, b[1:], m.shift(b[0], "lsr", 1))
    *total, top = m.add([*row, *m.add([a[-1], 0], [carried])[0]], correction)[0]
    return reduce_once(m, total, top, words)
