"""Montgomery reduction for any odd modulus, a strip of quotient words at a time."""

from collections.abc import Callable, Sequence

from limbsmith.generator.algorithms.modular import reduce_once
from limbsmith.generator.algorithms.schoolbook import strips
from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Carry, Word

Multiply = Callable[[Sequence[Word], Sequence[Word]], list[Word]]


def reduce(m: Builder, value: Sequence[Word], modulus: int, width: int) -> list[Word]:
    """value / R mod N, for a value below N * R, where R = W^n.

    Adding q * N with q < R clears the low half and leaves (value + q * N) / R < 2N.
    """
    count = len(value) // 2
    words = m.words(modulus, count)
    total = list(value)
    carry: Carry | None = None
    for strip in strips(count, width):
        m.comment(f"Clear words {strip.start} to {strip.stop - 1}")
        quotient, accumulator = clear_words(m, total[strip.start : strip.stop], modulus)
        for index in range(len(strip), count):
            column = strip.start + index
            total[column], *accumulator = m.multiply_row(accumulator, words[index], quotient, total[column])
        top = slice(strip.start + count, strip.stop + count)
        total[top], carry = m.add(total[top], accumulator, carry)
    return reduce_once(m, total[count:], m.add([0], [], carry)[0][0], words)


def clear_words(m: Builder, low: Sequence[Word], modulus: int) -> tuple[list[Word], list[Word]]:
    """The q that makes low + q * N a multiple of W^d, and (low + q * (N mod W^d)) / W^d."""
    words = m.words(modulus, len(low))
    inverse = -pow(modulus, -1, m.ones + 1) & m.ones
    # When N ends in a word of ones, q is the word itself, and x + x * N = x * (N + 1) needs no lowest product.
    shifted = (modulus % (1 << m.limb_bits * len(low)) + 1) >> m.limb_bits
    short_row = inverse == 1 and shifted.bit_length() <= m.limb_bits * (len(low) - 1)
    quotient: list[Word] = []
    accumulator = list(low)
    for _ in low:
        quotient.append(accumulator[0] if inverse == 1 else m.multiply_low(accumulator[0], inverse))
        if short_row:
            accumulator = m.multiply_row(accumulator[1:], quotient[-1], m.words(shifted, len(low) - 1))
        else:
            accumulator = m.multiply_row(accumulator, quotient[-1], words)[1:]
    return quotient, accumulator


def reduce_by_products(m: Builder, value: Sequence[Word], modulus: int, multiply: Multiply) -> list[Word]:
    """The same from two whole products, for operands too long to unroll."""
    count = len(value) // 2
    words = m.words(modulus, count)
    quotient = multiply(value[:count], m.words(-pow(modulus, -1, 1 << m.limb_bits * count), count))[:count]
    *total, top = m.add([*value, 0], multiply(quotient, words))[0]
    return reduce_once(m, total[count:], top, words)
