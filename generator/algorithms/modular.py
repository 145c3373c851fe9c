"""Modular addition and subtraction, and the masked correction that ends every modular kernel."""

from collections.abc import Sequence

from limbsmith.generator.builder import Builder, limit
from limbsmith.generator.ir import Word

# Short enough for all of a row's words to be loaded back to back.
_ROW = 4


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
    *difference, negative = m.subtract([*value, top], modulus)[0]
    return add_back(m, difference, negative, modulus)


def add(m: Builder, a: Sequence[Word], b: Sequence[Word], modulus: Sequence[Word]) -> list[Word]:
    if limit(modulus[-1]) <= m.ones // 2:
        return reduce_once(m, m.add(a, b)[0], 0, modulus)
    *total, top = m.add([*a, 0], b)[0]
    return reduce_once(m, total, top, modulus)


def subtract(m: Builder, a: Sequence[Word], b: Sequence[Word], modulus: Sequence[Word]) -> list[Word]:
    """a - b mod N, where -N <= a - b < N. The operands themselves may be longer than N."""
    length = max(len(a), len(b), len(modulus))
    difference, negative = m.subtract_to_mask([*a, *[0] * (length - len(a))], b)
    return add_back(m, difference[: len(modulus)], negative, modulus)
