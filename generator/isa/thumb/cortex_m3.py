"""Thumb-2 without UMAAL. UMULL finishes early on small operands, so only public data may use it."""

from collections.abc import Iterator, Sequence
from itertools import chain

from limbsmith.generator.builder import limit
from limbsmith.generator.ir import Carry, Slot, Value, Word
from limbsmith.generator.isa.thumb.builder import ThumbBuilder
from limbsmith.generator.isa.thumb.halves import HalvesBuilder


class ConstantTimeBuilder(HalvesBuilder, ThumbBuilder):
    def multiply_registers(self, x: Word, y: Word) -> Value:
        self.emit("mul", Slot(writes=(result := self.fresh(limit(x) * limit(y)))), self.use(x), self.use(y))
        return result


class LongMultiplyBuilder(ThumbBuilder):
    cheap_multiply = False
    column_group = 3

    def _product(self, x: Word, y: Word) -> tuple[Word, Word]:
        if x == 0 or y == 0:
            return 0, 0
        if x == 1 or y == 1:
            return y if x == 1 else x, 0
        largest = limit(x) * limit(y)
        low, high = self.fresh(largest), self.fresh(largest >> 32)
        self.emit("umull", Slot(writes=low), Slot(writes=high), self.use(x), self.use(y))
        return low, high

    def multiply_row(self, accumulator: Sequence[Word], x: Word, ys: Sequence[Word], addend: Word = 0) -> list[Word]:
        """Every second product fills two words of its own, so two carry chains take them all."""
        even, odd = (chain.from_iterable(self._product(x, y) for y in ys[first::2]) for first in (0, 1))
        return self.add(self.add([*accumulator, 0], even)[0], chain([addend], odd))[0]

    def double_and_add_squares(self, cross: Iterator[Word], a: Sequence[Word]) -> list[Word]:
        result: list[Word] = []
        doubling: Carry | None = None
        carry: Carry | None = None
        for start in range(0, len(a), 2):
            group = a[start : start + 2]
            words = [next(cross) for _ in range(2 * len(group))]
            words, doubling = self.add(words, words, doubling)
            words, carry = self.add(words, chain.from_iterable(self._product(x, x) for x in group), carry)
            result += words
        return result
