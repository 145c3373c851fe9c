"""Limbs of 16 bits, on any Thumb core. A register holds a limb with room to spare, so carries are its upper half."""

from collections.abc import Iterator, Sequence

from limbsmith.generator.builder import Builder, Logic, limit
from limbsmith.generator.ir import HOLD, Carry, Immediate, Instruction, Slot, Value, Word
from limbsmith.generator.isa.thumb.builder import MASK
from limbsmith.generator.isa.thumb.constants import KeepsConstants
from limbsmith.generator.isa.thumb.registers import ARGUMENTS, R


class ShortLimbBuilder(Builder):
    """As in the flag, a subtraction's carry is the opposite of its borrow: x - y - borrow is x + ~y + carry - W."""

    limb_bits = 16
    column_group = 1

    def __init__(self) -> None:
        super().__init__()
        self._carries: dict[Carry, Word] = {}

    # Whole registers

    def _compute(self, mnemonic: str, largest: int, *operands: Slot | Immediate) -> Value:
        self.emit(mnemonic, Slot(writes=(result := Value(largest))), *operands)
        return result

    def _combine(self, mnemonic: str, x: Word, y: Word, largest: int) -> Value:
        return self._compute(mnemonic, largest, self.use(x), self.use(y))

    def _product(self, x: Word, y: Word) -> Word:
        if x == 0 or y == 0 or (isinstance(x, int) and isinstance(y, int)):
            return limit(x) * limit(y)
        return y if x == 1 else x if y == 1 else self._combine("mul", x, y, limit(x) * limit(y))

    def _sum(self, *words: Word) -> Word:
        constant = sum(word for word in words if isinstance(word, int))
        total, *others = [word for word in words if isinstance(word, Value)] + [constant] * (constant > 0) or [0]
        for word in others:
            operand = Immediate(word) if isinstance(word, int) and word < 8 else self.use(word)
            total = self._compute("adds", limit(total) + limit(word), self.use(total), operand)
        return total

    def _low(self, total: Word) -> Word:
        if isinstance(total, int):
            return total & self.ones
        return total if total.limit <= self.ones else self._compute("uxth", self.ones, Slot(total))

    def _cut(self, total: Word) -> tuple[Word, Word]:
        low, rest = self._low(total), limit(total) >> 16
        if isinstance(total, int) or not rest:
            return low, rest
        return low, self._compute("lsrs", rest, Slot(total), Immediate(16))

    # Limbs

    def add_word(self, x: Word, y: Word, carry: Carry | None, subtract: bool = False) -> tuple[Value, Carry]:
        carried = self._carries[carry] if carry else int(subtract)
        if subtract and isinstance(y, Value):
            raised = self._sum(x, carried, self.ones)
            total: Word = self._compute("subs", limit(raised), self.use(raised), Slot(y))
        else:
            total = self._sum(x, self.ones - limit(y) if subtract else y, carried)
        low, self._carries[carry_out := Carry(subtract)] = self._cut(total)
        return self.value(low), carry_out

    def borrow_mask(self, borrow: Carry) -> Value:
        return self.add_word(0, 0, borrow, subtract=True)[0]

    def save_carry(self, carry: Carry) -> tuple[Instruction, Instruction]:
        raise AssertionError("no carry of a 16-bit limb is kept in the flag")

    def logic(self, operation: Logic, x: Word, y: Word) -> Value:
        mnemonic = {"and": "and", "or": "orr", "xor": "eor"}[operation]
        return self._combine(mnemonic, x, y, min(limit(x), limit(y)) if operation == "and" else self.ones)

    def multiply_low(self, x: Word, y: Word) -> Value:
        return self.value(self._low(self._product(x, y)))

    def multiply_row(self, accumulator: Sequence[Word], x: Word, ys: Sequence[Word], addend: Word = 0) -> list[Word]:
        """(W - 1)^2 + 2 * (W - 1) just fills a register."""
        row = []
        for partial, y in zip(accumulator, ys, strict=True):
            low, addend = self._cut(self._sum(self._product(x, y), partial, addend))
            row.append(low)
        return [*row, addend]

    def double_and_add_squares(self, cross: Iterator[Word], a: Sequence[Word]) -> list[Word]:
        result: list[Word] = []
        carried: Word = 0
        for x in a:
            pair = next(cross), next(cross)
            for word, part in zip(pair, self._cut(self._product(x, x)), strict=True):
                low, carried = self._cut(self._sum(word, word, part, carried))
                result.append(low)
        return result

    def selector_mask(self, argument_position: int) -> Value:
        self.arrivals[selector := Value(0xFFFFFFFF)] = ARGUMENTS[argument_position]
        borrow, mask = Carry(is_borrow=True), Value(0xFFFFFFFF)
        self.emit("rsbs", Slot(writes=Value(0xFFFFFFFF)), Slot(selector), Immediate(0), carry_out=borrow)
        self.emit(MASK, Slot(writes=mask), carry_in=borrow)
        return self.value(self._low(mask))

    def return_word(self, word: Word, signed: bool) -> None:
        result = self._compute("sxth", 0xFFFFFFFF, self.use(word)) if signed else self.value(word)
        self.emit(HOLD, Slot(result, allowed=(R[0],)), pinned=True)


class Thumb1ShortLimbBuilder(ShortLimbBuilder, KeepsConstants):
    def _combine(self, mnemonic: str, x: Word, y: Word, largest: int) -> Value:
        """Thumb-1 has these only with two operands, and only setting the flags."""
        self.emit(f"{mnemonic}s", self.update(x, result := Value(largest)), self.use(y), commutes=True)
        return result
