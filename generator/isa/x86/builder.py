"""x86-64 primitives. MULX leaves the flags alone, and ADCX and ADOX each carry in a flag of their own."""

from collections.abc import Iterator, Sequence

from limbsmith.generator.builder import Builder, Logic, limit
from limbsmith.generator.ir import HOLD, Carry, Immediate, Instruction, Operand, Slot, Value, Word
from limbsmith.generator.isa.x86.registers import ARGUMENTS, RAX, RDX

MASK = "<mask>"
CLEAR = "<clear>"
WIDEN = "<widen>"


class X86Builder(Builder):
    limb_bits = 64
    logic_keeps_carry = False

    def _source(self, word: Word) -> Operand:
        if isinstance(word, int) and (word + (1 << 31)) & self.ones < 1 << 32:
            return Immediate(word - (word >> 63 << 64))
        return Slot(self.value(word), memory_ok=True)

    def add_word(self, x: Word, y: Word, carry: Carry | None, subtract: bool = False) -> tuple[Value, Carry]:
        if isinstance(x, int) and not subtract:
            x, y = y, x
        result, carry_out = self.sum_value(x, y, carry, subtract), Carry(subtract)
        mnemonic = ("sbb" if carry else "sub") if subtract else ("adc" if carry else "add")
        operands = self.update(x, result), self._source(y)
        self.emit(mnemonic, *operands, carry_in=carry, carry_out=carry_out, clobbers_flags=True, commutes=not subtract)
        return result, carry_out

    def borrow_mask(self, borrow: Carry) -> Value:
        self.emit(MASK, Slot(writes=(mask := self.fresh())), carry_in=borrow, clobbers_flags=True)
        return mask

    def save_carry(self, carry: Carry) -> tuple[Instruction, Instruction]:
        mask = self.fresh()
        save = Instruction(MASK, (Slot(writes=mask),), carries_in=(carry,))
        return save, Instruction("neg", (Slot(mask, self.fresh()),), carries_out=(carry,))

    def logic(self, operation: Logic, x: Word, y: Word) -> Value:
        result = self.fresh(min(limit(x), limit(y)) if operation == "and" else None)
        self.emit(operation, self.update(x, result), self._source(y), clobbers_flags=True, commutes=True)
        return result

    def selector_mask(self, argument_position: int) -> Value:
        # The upper half of a 32-bit argument is unspecified.
        self.arrivals[selector := self.fresh()] = ARGUMENTS[argument_position]
        self.emit(WIDEN, self.update(selector, widened := self.fresh()))
        return self.borrow_mask(self.add_word(0, widened, None, subtract=True)[1])

    def return_word(self, word: Word, signed: bool) -> None:
        self.emit(HOLD, Slot(self.value(word), allowed=(RAX,)), pinned=True)

    def multiply_low(self, x: Word, y: Word) -> Value:
        self.emit("imul", self.update(y, result := self.fresh()), self._operand(x), clobbers_flags=True, commutes=True)
        return result

    def _operand(self, word: Word) -> Slot:
        return Slot(self.value(word), memory_ok=True)

    def _multiply(self, x: Word, y: Word) -> tuple[Word, Word]:
        if x == 0 or y == 0:
            return 0, 0
        low, high = self.fresh(), self.fresh(limit(x) * limit(y) >> 64)
        self.emit("mulx", Slot(writes=high), Slot(writes=low), self._operand(y), Slot(self.value(x), allowed=(RDX,)))
        return low, high

    def _clear_flags(self) -> tuple[Value, Carry, Carry]:
        zero, first, second = self.fresh(0), Carry(), Carry(flag="O")
        self.code.append(Instruction(CLEAR, (Slot(writes=zero),), carries_out=(first, second), clobbers_flags=True))
        return zero, first, second

    def _add_in_flag(self, x: Word, y: Word, carry: Carry) -> tuple[Value, Carry]:
        result, carry_out = self.sum_value(x, y, carry, False), Carry(flag=carry.flag)
        mnemonic = "adcx" if carry.flag == "C" else "adox"
        self.emit(
            mnemonic, self.update(x, result), self._operand(y), carry_in=carry, carry_out=carry_out, commutes=True
        )
        return result, carry_out

    def multiply_row(self, accumulator: Sequence[Word], x: Word, ys: Sequence[Word], addend: Word = 0) -> list[Word]:
        """One flag adds the low halves to the accumulator and the other adds the high halves."""
        row: list[Word] = []
        if all(word == 0 for word in accumulator):
            carry = None
            for y in ys:
                low, high = self._multiply(x, y)
                (word,), carry = self.add([low], [addend], carry)
                row.append(word)
                addend = high
            return row + self.add([addend], [], carry)[0]

        zero, *flags = self._clear_flags()
        running = [False, False]
        for partial, y in zip([*accumulator, 0], [*ys, 0], strict=True):
            low, high = self._multiply(x, y)
            for which, word in enumerate((addend, low)):
                if running[which] or (partial != 0 and word != 0):
                    partial, flags[which] = self._add_in_flag(partial, zero if word == 0 else word, flags[which])
                    running[which] = True
                elif word != 0:
                    partial = word
            row.append(partial)
            addend = high
        return row

    def double_and_add_squares(self, cross: Iterator[Word], a: Sequence[Word]) -> list[Word]:
        """Rows need both flags, so the doubling waits until they are all done."""
        words = list(cross)
        if len(a) == 1:
            return list(self._multiply(a[0], a[0]))
        _, doubling, squares = self._clear_flags()
        result: list[Word] = []
        for x in a:
            for half in self._multiply(x, x):
                if not result:
                    result.append(half)
                    continue
                doubled, doubling = self._add_in_flag(words[len(result)], words[len(result)], doubling)
                word, squares = self._add_in_flag(doubled, half, squares)
                result.append(word)
        return result
