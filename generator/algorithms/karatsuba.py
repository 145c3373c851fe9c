"""Branch-free subtractive Karatsuba.

With B = W^k, L = a0 * b0, H = a1 * b1 and M = (a0 - a1) * (b0 - b1):

    a * b = L + B * (L + H - M) + B^2 * H = (1 + B) * (L0 + B * U) - B * M,   where U = H + L1.

The high half is the longer one, so U fits the length of H. The result fits too, so every carry out of its top word may
be dropped.
"""

from collections.abc import Callable, Sequence
from itertools import chain

from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Word

Multiply = Callable[[Sequence[Word], Sequence[Word], Sequence[Word]], list[Word]]
Square = Callable[[Sequence[Word]], list[Word]]


def multiply(
    m: Builder, a: Sequence[Word], b: Sequence[Word], depth: int, leaf: Multiply, addend: Sequence[Word] = ()
) -> list[Word]:
    """a * b + addend, for operands of one length and an addend that is no longer."""
    if depth == 0 or len(a) == 1:
        return leaf(a, b, addend)
    k = len(a) // 2
    low = multiply(m, a[:k], b[:k], depth - 1, leaf)
    total = _spread(m, low[:k], multiply(m, a[k:], b[k:], depth - 1, leaf, low[k:]))

    a_gap, a_sign = _distance(m, a[:k], a[k:])
    b_gap, b_sign = _distance(m, b[k:], b[:k])
    negative = m.logic("xor", a_sign, b_sign)
    middle = multiply(m, a_gap, b_gap, depth - 1, leaf)
    # Adding (middle xor mask) + 1, sign-extended, subtracts it.
    flipped = (m.logic("xor", word, negative) for word in middle)
    _, one_if_negative = m.add_word(negative, negative, None)
    total[k:], _ = m.add(total[k:], chain(flipped, [negative] * k), one_if_negative)
    return m.add(total, addend)[0]


def square(m: Builder, a: Sequence[Word], depth: int, leaf: Square) -> list[Word]:
    if depth == 0 or len(a) == 1:
        return leaf(a)
    k = len(a) // 2
    low = square(m, a[:k], depth - 1, leaf)
    upper, _ = m.add(square(m, a[k:], depth - 1, leaf), low[k:])
    total = _spread(m, low[:k], upper)
    middle = square(m, _distance(m, a[:k], a[k:])[0], depth - 1, leaf)
    total[k:], _ = m.subtract(total[k:], middle)
    return total


def _spread(m: Builder, low: Sequence[Word], upper: Sequence[Word]) -> list[Word]:
    """(1 + B) * (low + B * upper), less any carry out of the top."""
    return [*low, *m.add([*low, *upper], upper)[0]]


def _distance(m: Builder, x: Sequence[Word], y: Sequence[Word]) -> tuple[list[Word], Word]:
    """|x - y|, and all ones if x < y."""
    length = max(len(x), len(y))
    difference, sign = m.subtract_to_mask([*x, *[0] * (length - len(x))], y)
    flipped = [m.logic("xor", word, sign) for word in difference]
    return m.subtract(flipped, [sign] * length)[0], sign
