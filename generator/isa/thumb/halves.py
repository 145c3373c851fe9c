"""Products of 32-bit words from four products of 16-bit halves, for cores with no long multiply of fixed time.

With x = x0 + 2^16 * x1, and y likewise:  x * y = x0 * y0 + 2^16 * (x0 * y1 + x1 * y0) + 2^32 * x1 * y1.
"""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from limbsmith.generator.builder import Builder, limit
from limbsmith.generator.ir import Carry, Slot, Value, Word

_HALF = 0xFFFF
# How many squares wait in registers for one pass of the two carry chains.
_SQUARES_AT_ONCE = 2


class HalvesBuilder(Builder):
    limb_bits = 32
    cheap_multiply = False
    column_group = 3
    steps_by_multiplying = True

    def __init__(self) -> None:
        super().__init__()
        self._quotients: set[Value] = set()
        self._halves: dict[Value, tuple[Word, Word]] = {}

    @abstractmethod
    def multiply_registers(self, x: Word, y: Word) -> Value:
        """Emit a multiplication that keeps the low 32 bits."""

    def multiply_low(self, x: Word, y: Word) -> Value:
        self._quotients.add(result := self.multiply_registers(x, y))
        return result

    def _shifted(self, word: Word, left: int) -> Word:
        largest = limit(word) << left if left > 0 else limit(word) >> -left
        if isinstance(word, int) or not largest:
            return largest & self.ones
        return self.shift(word, "lsl" if left > 0 else "lsr", abs(left))

    def _split(self, word: Word) -> tuple[Word, Word]:
        if isinstance(word, int):
            return word & _HALF, word >> 16
        if word.limit <= _HALF:
            return word, 0
        self.emit("uxth", Slot(writes=(low := self.fresh(_HALF))), Slot(word))
        return low, self._shifted(word, -16)

    def _half_product(self, x: Word, y: Word) -> Word:
        if x == 0 or y == 0 or (isinstance(x, int) and isinstance(y, int)):
            return limit(x) * limit(y)
        return y if x == 1 else x if y == 1 else self.multiply_registers(x, y)

    def _add_middle(self, low: Word, high: Word, middle: Word, shift: int = 16) -> list[Word]:
        """low + W * high + 2^shift * middle, which the caller knows fits two words."""
        return self.add([low, high], [self._shifted(middle, shift), self._shifted(middle, shift - 32)])[0]

    def multiply_row(self, accumulator: Sequence[Word], x: Word, ys: Sequence[Word], addend: Word = 0) -> list[Word]:
        """Each word of the accumulator first takes its middle products, which overflow into x1 * y1.

        That cannot wrap: (2^16 - 1)^2 leaves room for two halves and two carries. The low products then go in by one
        carry chain, and the high ones by another.
        """
        if x == 0:
            return self.add([*accumulator, 0], [addend])[0]
        x0, x1 = self._held_halves(x) if self._keeps_streamed_halves() else self._split(x)
        row, entering = list(accumulator), [addend]
        if row and row[0] == 0:
            row[0], entering[0] = addend, 0
        if len(row) == 1 and entering[0] == 0:
            # Adding it last frees the halves sooner.
            row[0], entering[0] = 0, row[0]
        postponed: list[Word] = []
        for index, y in enumerate(ys):
            # A quotient word's row is proved to end in zero only if the modulus's lowest word is split after it.
            y0, y1 = self._split(y) if index == 0 and x in self._quotients else self._held_halves(y)
            if row[index] == 0:
                row[index] = self._half_product(x0, y0)
                postponed.append(0)
            else:
                postponed.append(y0)
            middles: Iterable[Word] = (self._half_product(*factors) for factors in ((x0, y1), (x1, y0)))
            if len(ys) == 1:
                # In this order each product can overwrite a half that is no longer needed.
                middles = list(middles)
            high = self._half_product(x1, y1)
            for middle in middles:
                row[index], high = self._add_middle(row[index], high, middle)
            entering.append(high)
        row = self.add([*row, entering.pop()], (self._half_product(x0, y0) for y0 in postponed))[0]
        return self.add(row, entering)[0]

    def _held_halves(self, word: Word) -> tuple[Word, Word]:
        """A word that stays while others stream past it is split only once."""
        if isinstance(word, int):
            return self._split(word)
        if word not in self._halves:
            self._halves[word] = self._split(word)
        return self._halves[word]

    def _keeps_streamed_halves(self) -> bool:
        """Whether keeping both halves of a word for its next row beats splitting it again."""
        return self.schedule.choose("keep-halves", 0, 1) == 1

    def _square(self, word: Word) -> list[Word]:
        x0, x1 = self._held_halves(word)
        middle = self._half_product(x0, x1)
        return self._add_middle(self._half_product(x0, x0), self._half_product(x1, x1), middle, shift=17)

    def double_and_add_squares(self, cross: Iterator[Word], a: Sequence[Word]) -> list[Word]:
        result: list[Word] = []
        doubling: Carry | None = None
        carry: Carry | None = None
        for start in range(0, len(a), _SQUARES_AT_ONCE):
            group = a[start : start + _SQUARES_AT_ONCE]
            words = list(islice(cross, 2 * len(group)))
            squares = [word for x in group for word in self._square(x)]
            words, doubling = self.add(words, words, doubling)
            words, carry = self.add(words, squares, carry)
            result += words
        return result
