"""Applies one row (x, y) of a matrix to two signed numbers, whose top limbs are only their signs.

Rows multiply unsigned words, so a negative x hands its sign to the number: x * f = |x| * ~f + |x|. The top limb of f
or ~f then stands for 0 or -W^n, and costs a masked subtraction of |x|.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Carry, Word


@dataclass
class _Product:
    """factor * (words xor flip), with the word that each limb of the factor carries into its next column."""

    factor: Sequence[Word]
    words: Sequence[Word]
    carried: list[Word]
    flip: Word = 0

    def accumulate(self, m: Builder, total: list[Word], start: int, stop: int) -> None:
        words = [m.logic("xor", word, self.flip) if self.flip != 0 else word for word in self.words[start:stop]]
        for index, limb in enumerate(self.factor):
            columns = slice(start + index, stop + index)
            *total[columns], self.carried[index] = m.multiply_row(total[columns], limb, words, self.carried[index])


def combine(
    m: Builder, row: Sequence[Sequence[Word]], pair: Sequence[Sequence[Word]], shift: int, modulus: int, group: int
) -> list[Word]:
    """(x * f + y * g + t * modulus) >> shift, `group` columns at a time. The shift is by at most an entry's width.

    With a modulus it is by exactly that, and t is Montgomery's quotient less half its range. If |x| + |y| is at most
    half that range too, then numbers that lie strictly between -N and N stay there.
    """
    limbs, entry_limbs = len(pair[0]) - 1, len(row[0])
    spare_bits = entry_limbs * m.limb_bits - shift
    products = [_signed_product(m, entry, number) for entry, number in zip(row, pair, strict=True)]
    multiple = _Product([], m.words(modulus, limbs), [0] * entry_limbs)
    total = m.words(-modulus << shift - 1, limbs + entry_limbs + 1)
    shifter = _Shifter(m, spare_bits, skip=entry_limbs - 1)
    for start in range(0, limbs, group):
        stop = min(start + group, limbs)
        m.comment(f"Limbs {start} to {stop - 1}")
        for product in products:
            product.accumulate(m, total, start, stop)
        if modulus and not start:
            multiple.factor = _low_product(m, total[:entry_limbs], -pow(modulus, -1, 1 << shift) % (1 << shift))
        multiple.accumulate(m, total, start, stop)
        shifter.advance(total[:stop])
    m.comment("The top, and the signs")
    top = total[limbs:]
    for product in (*products, multiple):
        top = m.add(top, product.carried)[0]
    for product, number in zip(products, pair, strict=True):
        top = m.subtract(top, m.masked(product.factor, m.logic("xor", number[-1], product.flip)))[0]
    shifter.advance([*total[:limbs], *top])
    return shifter.words[1:]


def _signed_product(m: Builder, entry: Sequence[Word], number: Sequence[Word]) -> _Product:
    sign = m.sign_mask(entry[-1])
    magnitude = m.subtract([m.logic("xor", word, sign) for word in entry], [sign] * len(entry))[0]
    return _Product(magnitude, number[:-1], list(m.masked(magnitude, sign)), sign)


def _low_product(m: Builder, words: Sequence[Word], constant: int) -> list[Word]:
    """words * constant, to as many words."""
    total: list[Word] = [0] * len(words)
    for index, factor in enumerate(m.words(constant, len(words))):
        *below, top = words[: len(words) - index]
        if factor == 1:
            total[index:] = m.add(total[index:], [*below, top])[0]
        elif factor != 0:
            *total[index:-1], carried = m.multiply_row(total[index:-1], factor, below) if below else [0]
            total[-1:] = m.add(m.add(total[-1:], [carried])[0], [m.multiply_low(top, factor)])[0]
    return total


class _Shifter:
    """Shifts a number left by less than a word as its words are finished, leaving out the first `skip`."""

    def __init__(self, m: Builder, places: int, skip: int) -> None:
        self.words: list[Word] = []
        self._m = m
        self._places = places
        self._skip = skip
        self._carry: Carry | None = None
        self._carried: Word = 0

    def advance(self, finished: Sequence[Word]) -> None:
        words = list(finished[self._skip + len(self.words) :])
        if self._places == 1:
            words, self._carry = self._m.add(words, words, self._carry)
        elif self._places:
            *words, self._carried = self._m.shift_row(words, self._places, self._carried)
        self.words += words
