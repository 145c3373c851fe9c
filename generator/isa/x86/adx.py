"""Products on cores with MULX, which leaves the flags alone, and ADCX and ADOX, which each carry in their own flag."""

from collections.abc import Iterator, Sequence

from limbsmith.generator.builder import limit
from limbsmith.generator.ir import Carry, Instruction, Slot, Value, Word
from limbsmith.generator.isa.x86.builder import CLEAR, X86Builder
from limbsmith.generator.isa.x86.registers import RDX


class AdxBuilder(X86Builder):
    def _multiply(self, x: Word, y: Word) -> tuple[Word, Word]:
        if x == 0 or y == 0:
            return 0, 0
        low, high = self.fresh(), self.fresh(limit(x) * limit(y) >> self.limb_bits)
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
