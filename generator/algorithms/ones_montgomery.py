"""Montgomery reduction for a modulus whose middle words are all ones, such as 2^255 - 19.

Then N = h * W^(n-1) - c for a word h and a short c, and x - q * N = x + q * c - q * h * W^(n-1) takes few products.
The q < R that clears the low half leaves (x - q * N) / R between -N and N.
"""

from collections.abc import Sequence

from limbsmith.generator.algorithms import schoolbook
from limbsmith.generator.algorithms.modular import add_back
from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Word


def _shape(modulus: int, limb_bits: int, count: int) -> tuple[int, int, int]:
    """h, c and the length of c."""
    negated, c = divmod(-modulus, 1 << limb_bits * (count - 1))
    return -negated, c, -(-c.bit_length() // limb_bits)


def suits(modulus: int, limb_bits: int, count: int, width: int) -> bool:
    """Whether c fits one row, and is short enough to pay."""
    return 0 < _shape(modulus, limb_bits, count)[2] <= min(width, (count - 2) // 3)


def reduce(m: Builder, value: Sequence[Word], modulus: int) -> list[Word]:
    """value / R mod N, for a value below N * R, where R = W^n."""
    count = len(value) // 2
    h, c, length = _shape(modulus, m.limb_bits, count)
    inverse = -pow(c, -1, m.ones + 1) & m.ones
    m.comment("Add q * c, choosing each word of q to clear a column")
    quotient: list[Word] = []
    carried: list[Word] = [0] * length
    for index, word in enumerate(value[:count]):
        *accumulator, overflow = m.add([*carried, 0], [word])[0]
        column = accumulator[0]
        if index == count - 1 and h <= m.ones:
            # The lowest word of q * h reaches down to this column.
            (column,), _ = m.subtract([column], [m.multiply_low(quotient[0], h)])
        quotient.append(m.multiply_low(column, inverse))
        lowest, *carried = m.multiply_row(accumulator, quotient[-1], m.words(c, length))
        # With d words in c, the whole is at most (W^d - 1) + (W - 1) + (W - 1)(W^d - 1), which fits d + 1 words.
        carried[-1:], _ = m.add(carried[-1:], [overflow])
    m.comment("Subtract q * h")
    upper, _ = m.add([*value[count:], *[0] * (h > m.ones)], carried)
    if h > m.ones:
        difference, negative = m.subtract_to_mask(upper, quotient)
    else:
        (_, *difference), negative = m.subtract_to_mask([lowest, *upper], schoolbook.multiply(m, quotient, [h], 1))
    return add_back(m, difference[:count], negative, m.words(modulus, count))
