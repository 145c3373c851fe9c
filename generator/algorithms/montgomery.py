"""Montgomery reduction for any odd modulus, fixed or given at run time, a strip of quotient words at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from limbsmith.generator.algorithms.modular import reduce_once
from limbsmith.generator.algorithms.schoolbook import strips
from limbsmith.generator.builder import Builder, limit
from limbsmith.generator.ir import Carry, Word

Multiply = Callable[[Sequence[Word], Sequence[Word]], list[Word]]


@dataclass(frozen=True)
class Modulus:
    """N and -1/N mod R, where R = W^n."""

    words: Sequence[Word]
    inverse: Sequence[Word]

    @staticmethod
    def fixed(m: Builder, number: int, count: int) -> "Modulus":
        return Modulus(m.words(number, count), m.words(-pow(number, -1, 1 << m.limb_bits * count), count))


def reduce(m: Builder, value: Sequence[Word], modulus: Modulus, width: int) -> list[Word]:
    """value / R mod N, for a value below N * R.

    Adding q * N with q < R clears the low half and leaves (value + q * N) / R < 2N.
    """
    words, count = modulus.words, len(modulus.words)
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


def clear_words(m: Builder, low: Sequence[Word], modulus: Modulus) -> tuple[list[Word], list[Word]]:
    """The q that makes low + q * N a multiple of W^d, and (low + q * (N mod W^d)) / W^d."""
    words, inverse = modulus.words[: len(low)], modulus.inverse[0]
    # When N ends in a word of ones, q is the word itself, and x + x * N = x * (N + 1) needs no lowest product.
    shifted = sum(limit(word) << m.limb_bits * index for index, word in enumerate(words[1:])) + 1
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


def reduce_by_products(m: Builder, value: Sequence[Word], modulus: Modulus, multiply: Multiply) -> list[Word]:
    """The same from two whole products, for operands too long to unroll."""
    count = len(modulus.words)
    quotient = multiply(value[:count], modulus.inverse)[:count]
    *total, top = m.add([*value, 0], multiply(quotient, modulus.words))[0]
    return reduce_once(m, total[count:], top, modulus.words)
