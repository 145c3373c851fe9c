"""Primitives for a language without flags. Each step is computed in a double-width temporary, then cut into words."""

from collections.abc import Iterable, Iterator, Sequence

from limbsmith.generator.builder import Logic, MultiplyAddBuilder, Shift, limit
from limbsmith.generator.ir import Buffer, Carry, Immediate, Instruction, Operand, Register, Slot, Value, Word

# The first operand of each is its result. These three set the temporary; a product takes addends after its factors.
SUM, DIFFERENCE, PRODUCT = "<sum>", "<difference>", "<product>"
# These read it.
LOW, HIGH, BORROW = "<low>", "<high>", "<borrow>"
MASK, IS_NONZERO, COPY, SHIFT_RIGHT = "<mask>", "<is nonzero>", "<copy>", "<shift right>"
RETURN, RETURN_SIGNED = "<return>", "<return signed>"
# From here on, these values are what their cells hold.
LOADED = "<loaded>"

SELECTOR = Register("pick_b")


class PortableBuilder(MultiplyAddBuilder):
    """A carry is a word like any other, so any number of chains may run side by side."""

    column_group = 1

    def __init__(self, limb_bits: int) -> None:
        self.limb_bits = limb_bits
        super().__init__()
        self._bits: dict[Carry, Value] = {}

    def _compute(self, mnemonic: str, result: Value, *operands: Word | Register) -> Value:
        self.emit(mnemonic, Slot(writes=result), *map(self._operand, operands))
        return result

    def _operand(self, operand: Word | Register) -> Operand:
        if isinstance(operand, Register):
            return operand
        return Immediate(operand) if isinstance(operand, int) else Slot(operand)

    def _temporary(self, mnemonic: str, *operands: Word) -> Value:
        return self._compute(mnemonic, Value((1 << 2 * self.limb_bits) - 1), *operands)

    def add_word(self, x: Word, y: Word, carry: Carry | None, subtract: bool = False) -> tuple[Value, Carry]:
        others = [word for word in (y, self._bits[carry] if carry else 0) if word != 0]
        total = self._temporary(DIFFERENCE if subtract else SUM, x, *others)
        result, carry_out = self._compute(LOW, self.sum_value(x, y, carry, subtract), total), Carry(subtract)
        self._bits[carry_out] = self._compute(BORROW if subtract else HIGH, self.fresh(1), total)
        return result, carry_out

    def borrow_mask(self, borrow: Carry) -> Value:
        return self._compute(MASK, self.fresh(), self._bits[borrow])

    def save_carry(self, carry: Carry) -> tuple[Instruction, Instruction]:
        raise AssertionError("nothing overwrites a carry that is held in a variable")

    def logic(self, operation: Logic, x: Word, y: Word) -> Value:
        return self._compute(operation, self.fresh(min(limit(x), limit(y)) if operation == "and" else None), x, y)

    def selector_mask(self, argument_position: int) -> Value:
        return self._compute(MASK, self.fresh(), self._compute(IS_NONZERO, self.fresh(1), SELECTOR))

    def return_word(self, word: Word, signed: bool) -> None:
        self.emit(RETURN_SIGNED if signed else RETURN, self._operand(word), pinned=True)

    def multiply_low(self, x: Word, y: Word) -> Value:
        return self._compute(LOW, self.fresh(), self._temporary(PRODUCT, x, y))

    def shift(self, word: Word, kind: Shift, places: int) -> Value:
        """C leaves the right shift of a negative number to the compiler, so the sign goes through a bias."""
        if kind == "lsl":
            return self.multiply_low(word, 1 << places)
        if kind == "lsr":
            return self._compute(SHIFT_RIGHT, self.fresh(limit(word) >> places), word, places)
        bias = 1 << self.limb_bits - 1
        biased = self.shift(self.logic("xor", word, bias), "lsr", places)
        return self.add_word(biased, bias >> places, None, subtract=True)[0]

    def sign_mask(self, word: Word) -> Value:
        return self._compute(MASK, self.fresh(), self.shift(word, "lsr", self.limb_bits - 1))

    def odd_mask(self, word: Word) -> Value:
        return self._compute(MASK, self.fresh(), self.logic("and", word, 1))

    def shift_row(self, words: Sequence[Word], places: int, addend: Word) -> list[Word]:
        return self.multiply_row([0] * len(words), 1 << places, words, addend)

    def _multiply_add(self, x: Word, y: Word, first: Word, second: Word) -> tuple[Word, Word]:
        """At most (W - 1)^2 + 2 (W - 1) = W^2 - 1, so it fits the temporary."""
        addends = [word for word in (first, second) if word != 0]
        if x != 0 and y != 0:
            total = self._temporary(PRODUCT, x, y, *addends)
        elif len(addends) == 2:
            total = self._temporary(SUM, *addends)
        else:
            return addends[0] if addends else 0, 0
        largest = limit(x) * limit(y) + limit(first) + limit(second)
        low = self._compute(LOW, self.fresh(largest), total)
        return low, self._compute(HIGH, self.fresh(largest >> self.limb_bits), total)

    def double_and_add_squares(self, cross: Iterator[Word], a: Sequence[Word]) -> list[Word]:
        result: list[Word] = []
        doubling: Carry | None = None
        carried: Word = 0
        for x in a:
            pair = [next(cross), next(cross)]
            (low, high), doubling = self.add(pair, pair, doubling)
            low, carried = self._multiply_add(x, x, low, carried)
            high, carried = self._multiply_add(0, 0, high, carried)
            result += low, high
        return result

    def load(self, buffer: Buffer, start: int = 0, count: int | None = None) -> list[Word]:
        words = super().load(buffer, start, count)
        self.emit(LOADED, *map(self._operand, words))
        return words

    def hold(self, words: Iterable[Word]) -> None:
        """Registers are the compiler's business."""
