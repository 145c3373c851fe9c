"""Whole numbers that know how large they can be, so that the modulus forms read as arithmetic and never overflow.

Every result is as long as its bound needs. The bounds hold even where a quotient is taken for a fraction, which is how
the verifier sees it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from limbsmith.generator.algorithms import schoolbook
from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Word
from limbsmith.generator.products import Products

# A factor this short is multiplied in line, however long the other is.
_SHORT_FACTOR = 4


@dataclass(frozen=True)
class Natural:
    words: Sequence[Word]
    most: int


ZERO = Natural((), 0)


def balanced_digits(number: int, bits: int) -> dict[int, int]:
    """The non-zero digits by position, in base 2^bits, each between minus and plus half the base."""
    half, digits = 1 << bits - 1, {}
    for position in range(number.bit_length() // bits + 2):
        number, rest = divmod(number + half - 1, 2 * half)
        if digit := rest - half + 1:
            digits[position] = digit
    return digits


def padded(words: Sequence[Word], count: int) -> list[Word]:
    """Exactly this many words."""
    return [*words[:count], *[0] * (count - len(words))]


class Arithmetic:
    def __init__(self, m: Builder, products: Products) -> None:
        self.m = m
        self.bits = m.limb_bits
        self.width = products.parameters.hybrid_width or 1
        # The fewest limbs that are multiplied by a call.
        self.block = max((products.parameters.unroll or 0) // self.bits, 1) + 1
        # A factor of this many limbs wastes little when it is padded to a block.
        self.worth_a_call = 2 * self.block // 3
        self._products = products

    def length(self, most: int) -> int:
        return -(-most.bit_length() // self.bits)

    def constant(self, number: int) -> Natural:
        return Natural(self.m.words(number, self.length(number)), number)

    def bounded(self, words: Sequence[Word], most: int) -> Natural:
        """Without the words that the bound shows to be zero."""
        return Natural(words[: self.length(most)], most)

    def narrowed(self, words: Sequence[Word], most: int) -> Natural:
        """For a difference. Its top word stays in use even if it ends as zero: the sums before it may not have."""
        return Natural(words, max(most, 1 << self.bits * (len(words) - 1)))

    def spelled(self, words: Sequence[Word]) -> Natural:
        """Any words that are not constants may be as large as a word can be."""
        largest = (word if isinstance(word, int) else self.m.ones for word in words)
        return self.bounded(words, sum(word << self.bits * index for index, word in enumerate(largest)))

    def shifted(self, x: Natural, places: int) -> Natural:
        return Natural([*[0] * places, *x.words], x.most << self.bits * places)

    def is_long(self, count: int) -> bool:
        """Whether multiplying two numbers of this many words in line would take too much code."""
        return not self._products.unrolls(-(-count // 2))

    def add(self, x: Natural, y: Natural) -> Natural:
        most = x.most + y.most
        return Natural(self.m.add(padded(x.words, self.length(most)), y.words)[0], most)

    def subtract(self, x: Natural, y: Natural) -> Natural:
        """The caller knows that x >= y."""
        return Natural(self.m.subtract(x.words, y.words)[0], x.most)

    def split(self, x: Natural, bits: int) -> tuple[Natural, Natural]:
        """x mod 2^bits, and x / 2^bits. Inside a word, a product by a power of two does the shifting."""
        index, inside = divmod(bits, self.bits)
        if index >= len(x.words):
            return x, ZERO
        low_most, high_most = (1 << bits) - 1, (x.most >> bits) + 1
        if not inside:
            return Natural(x.words[:index], low_most), Natural(x.words[index:], high_most)
        word, above, lift = x.words[index], x.words[index + 1 :], 1 << self.bits - inside
        upper = self.m.multiply_row([0], word, [lift])[1]
        lower = self.m.subtract([word], [self.m.multiply_low(upper, 1 << inside)])[0]
        high = schoolbook.multiply(self.m, above, [lift], 1, [upper]) if above else [upper]
        return Natural([*x.words[:index], *lower], low_most), self.bounded(high, high_most)

    def multiply(self, x: Natural, factor: int, addend: Natural = ZERO) -> Natural:
        """x * factor + addend."""
        if not x.words or not factor:
            return addend
        digits, most = balanced_digits(factor, self.bits), x.most * factor + addend.most
        if set(digits.values()) <= {1, -1} and (len(digits) <= 2 or len(x.words) == 1):
            return self.narrowed(self._by_additions(x, digits, addend).words, most)
        short, long = sorted((x, self.constant(factor)), key=lambda each: len(each.words))
        method = self._by_calls if self._wants_calls(len(long.words), len(short.words)) else self._in_line
        return self.bounded(method(long, short, addend).words, most)

    def _wants_calls(self, long: int, short: int) -> bool:
        too_much_code = long * short > (2 * self.block) ** 2
        return short > _SHORT_FACTOR and (too_much_code or (self.is_long(long) and short >= self.worth_a_call))

    def _by_additions(self, x: Natural, digits: dict[int, int], total: Natural) -> Natural:
        for sign, apply in ((1, self.add), (-1, self.subtract)):
            places = [place for place, digit in digits.items() if digit == sign]
            if places and len(x.words) == 1:
                words = [x.words[0] if place in places else 0 for place in range(max(places) + 1)]
                total = apply(total, Natural(words, sum(x.most << self.bits * place for place in places)))
            else:
                for place in places:
                    total = apply(total, self.shifted(x, place))
        return total

    def _in_line(self, long: Natural, short: Natural, addend: Natural) -> Natural:
        """Rows only ever add, so a word that is zero in the result is zero all along, and may be left out."""
        count = len(long.words)
        words = schoolbook.multiply(self.m, long.words, short.words, self.width, addend.words[:count])
        most = long.most * short.most + addend.most
        return Natural(self.m.add(padded(words, self.length(most)), [*[0] * count, *addend.words[count:]])[0], most)

    def _by_calls(self, long: Natural, short: Natural, addend: Natural) -> Natural:
        """The longer factor goes in even pieces, each about as long as the other factor."""
        pieces = max(len(long.words) // max(len(short.words), self.block), 1)
        size = max(-(-len(long.words) // pieces), len(short.words), self.block)
        total = ZERO
        for start in range(0, len(long.words), size):
            piece = self.spelled(long.words[start : start + size])
            most = min(piece.most, (long.most >> self.bits * start) + 1) * short.most
            product = self._products.multiply(padded(piece.words, size), padded(short.words, size))
            total = self.add(total, self.shifted(self.bounded(product, most), start))
        return self.add(total, addend)
