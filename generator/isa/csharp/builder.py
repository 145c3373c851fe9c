"""Primitives for 64-bit limbs in C#, which has no fast double-width type.

A step with two results is a call into runtime/dotnet/Limb.cs. It finds each carry by a comparison, so a step whose
high word is zero or unread becomes plain arithmetic.
"""

from collections.abc import Iterator

from limbsmith.generator.builder import Shift, limit
from limbsmith.generator.ir import Carry, Instruction, Slot, Symbol, Value, Word
from limbsmith.generator.isa.c.builder import COPY, PortableBuilder
from limbsmith.generator.passes import remove_dead_code

# Their results are a low word and then a high one. A product takes addends after its factors.
ADD, SUBTRACT, MULTIPLY = "Add", "Subtract", "Multiply"
# The same, modulo 2^64.
PLUS, MINUS, TIMES = "<plus>", "<minus>", "<times>"
SHIFT_LEFT, LOW_HALF = "<shift left>", "<low half>"
WRAPPING = {ADD: PLUS, SUBTRACT: MINUS, MULTIPLY: TIMES}
# In place of a low word.
UNREAD = Symbol("<unread>")


class ManagedBuilder(PortableBuilder):
    # They measure no faster here, and the proof cannot tell that two shifts make one product.
    rows_by_shifts = False

    def __init__(self) -> None:
        super().__init__(64)
        self._copies: dict[Value, Value] = {}

    def _in_local(self, word: Word) -> Word:
        """The JIT copies an argument that it inlines, unless that is a local or a constant."""
        if isinstance(word, int) or not word.home:
            return word
        if word not in self._copies:
            self._copies[word] = self._compute(COPY, self.fresh(word.limit), word)
        return self._copies[word]

    def _pair(self, mnemonic: str, low: Value, high: Value, *operands: Word) -> tuple[Value, Value]:
        arguments = [self._operand(self._in_local(word)) for word in operands]
        self.emit(mnemonic, Slot(writes=low), Slot(writes=high), *arguments)
        return low, high

    def add_word(self, x: Word, y: Word, carry: Carry | None, subtract: bool = False) -> tuple[Value, Carry]:
        others = [word for word in (y, self._bits[carry] if carry else 0) if word != 0] or [0]
        operands = others if x == 0 and not subtract and len(others) == 2 else [x, *others]
        result, carry_out = self.sum_value(x, y, carry, subtract), Carry(subtract)
        _, self._bits[carry_out] = self._pair(SUBTRACT if subtract else ADD, result, self.fresh(1), *operands)
        return result, carry_out

    def wrapping_sum(self, x: Word, y: Word, times: int = 1) -> Word:
        if y == 0 or (x == 0 and times == 1):
            return x if y == 0 else y
        if times > 1:
            return self._compute(TIMES, self.fresh(), y, times, *[x] * (x != 0))
        multiple = self.multiply_low(y, -times) if times < -1 else y
        return self._compute(MINUS if times < 0 else PLUS, self.fresh(), x, multiple)

    def halves(self, word: Word) -> tuple[Value, Value]:
        # Only halves of the same reading of a cell are known to the proof as parts of one word.
        word = self._in_local(word)
        return self._compute(LOW_HALF, self.fresh(self.ones >> 32), word), self.shift(word, "lsr", 32)

    def multiply_low(self, x: Word, y: Word) -> Value:
        return self._compute(TIMES, self.fresh(), x, y)

    def shift(self, word: Word, kind: Shift, places: int) -> Value:
        if kind == "lsl":
            return self._compute(SHIFT_LEFT, self.fresh(limit(word) << places), word, places)
        return super().shift(word, kind, places)

    def _multiply_add(self, x: Word, y: Word, first: Word, second: Word) -> tuple[Word, Word]:
        addends = [word for word in (first, second) if word != 0]
        if x == 0 or y == 0:
            mnemonic, operands = ADD, addends
        elif x == 1 or y == 1:
            mnemonic, operands = ADD, [y if x == 1 else x, *addends]
        else:
            mnemonic, operands = MULTIPLY, [x, y, *addends]
        if len(operands) < 2:
            return operands[0] if operands else 0, 0
        largest = limit(x) * limit(y) + limit(first) + limit(second)
        return self._pair(mnemonic, self.fresh(largest), self.fresh(largest >> self.limb_bits), *operands)


def without_unread_results(code: list[Instruction]) -> Iterator[Instruction]:
    live = remove_dead_code(code)
    read = {value for step in live for value in step.reads()}
    for step in live:
        if step.mnemonic not in WRAPPING:
            yield step
            continue
        low, high = step.writes()
        if high not in read:
            yield Instruction(WRAPPING[step.mnemonic], (step.operands[0], *step.operands[2:]))
        else:
            yield step if low in read else step.with_operands(UNREAD, *step.operands[1:])
