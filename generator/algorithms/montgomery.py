"""Montgomery reduction for any odd modulus, fixed or given at run time, a strip of quotient words at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from limbsmith.generator.algorithms.modular import reduce_once
from limbsmith.generator.algorithms.schoolbook import strips
from limbsmith.generator.algorithms.solinas import signed_powers
from limbsmith.generator.builder import Builder, limit
from limbsmith.generator.ir import Carry, Word

Multiply = Callable[[Sequence[Word], Sequence[Word]], list[Word]]
_MOST_POWERS = 4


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
    by_shifts = short_row and m.limb_bits == 64 and _is_sparse(shifted, m.limb_bits)
    by_shifts = by_shifts and m.rows_by_shifts and m.schedule.choose("rows-by-shifts", 1, 0) == 1
    quotient: list[Word] = []
    accumulator = list(low)
    for _ in low:
        quotient.append(accumulator[0] if inverse == 1 else m.multiply_low(accumulator[0], inverse))
        if by_shifts:
            accumulator, _ = m.add([*accumulator[1:], 0], _sparse_multiple(m, quotient[-1], shifted, len(low)))
        elif short_row:
            accumulator = m.multiply_row(accumulator[1:], quotient[-1], m.words(shifted, len(low) - 1))
        else:
            accumulator = m.multiply_row(accumulator, quotient[-1], words)[1:]
    return quotient, accumulator


def _is_sparse(factor: int, limb_bits: int) -> bool:
    """Whether its few signed powers of two need one shift between them, and those of one sign never share a word."""
    powers = signed_powers(factor)
    words = [(sign, index) for bit, sign in powers.items() for index in {bit // limb_bits, -(-bit // limb_bits)}]
    shifts = {bit % limb_bits for bit in powers} - {0}
    return len(shifts) <= 1 and len(powers) <= _MOST_POWERS and len(set(words)) == len(words)


def _sparse_multiple(m: Builder, word: Word, factor: int, count: int) -> list[Word]:
    """word * factor. Each word of the quotient waits for the last one's row, and shifts are ready before a product."""
    powers = signed_powers(factor)
    inside = max(bit % m.limb_bits for bit in powers)
    moved = [m.shift(word, "lsl", inside), m.shift(word, "lsr", m.limb_bits - inside)] if inside else []
    parts: dict[int, list[Word]] = {1: [0] * (count + 1), -1: [0] * (count + 1)}
    for bit, sign in powers.items():
        for index, each in enumerate(moved if bit % m.limb_bits else [word], bit // m.limb_bits):
            parts[sign][index] = each
    return m.subtract(parts[1][:count], parts[-1][:count])[0]


def reduce_by_products(m: Builder, value: Sequence[Word], modulus: Modulus, multiply: Multiply) -> list[Word]:
    """The same from two whole products, for operands too long to unroll."""
    count = len(modulus.words)
    quotient = multiply(value[:count], modulus.inverse)[:count]
    *total, top = m.add([*value, 0], multiply(quotient, modulus.words))[0]
    return reduce_once(m, total[count:], top, modulus.words)
