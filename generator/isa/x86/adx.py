"""Products on cores with MULX, which leaves the flags alone, and ADCX and ADOX, which each carry in their own flag."""

from collections.abc import Iterator, Sequence
from itertools import islice

from limbsmith.generator.builder import limit
from limbsmith.generator.ir import Carry, Instruction, Slot, Value, Word
from limbsmith.generator.isa.x86.builder import CLEAR, X86Builder
from limbsmith.generator.isa.x86.registers import RDX


class AdxBuilder(X86Builder):
    def _multiply(self, x: Word, y: Word) -> tuple[Word, Word]:
        if x == 0 or y == 0:
            return 0, 0
        if y == 1:
            return x, 0
        low, high = self.fresh(), self.fresh(limit(x) * limit(y) >> self.limb_bits)
        self.emit("mulx", Slot(writes=high), Slot(writes=low), self.operand(y), Slot(self.value(x), allowed=(RDX,)))
        return low, high

    def _clear_flags(self) -> tuple[Value, Carry, Carry]:
        zero, first, second = self.fresh(0), Carry(), Carry(flag="O")
        self.code.append(Instruction(CLEAR, (Slot(writes=zero),), carries_out=(first, second), clobbers_flags=True))
        return zero, first, second

    def _add_in_flag(self, x: Word, y: Word, carry: Carry) -> tuple[Value, Carry]:
        result, carry_out = self.sum_value(x, y, carry, False), Carry(flag=carry.flag)
        mnemonic = "adcx" if carry.flag == "C" else "adox"
        self.emit(mnemonic, self.update(x, result), self.operand(y), carry_in=carry, carry_out=carry_out, commutes=True)
        return result, carry_out

    def multiply_row(self, accumulator: Sequence[Word], x: Word, ys: Sequence[Word], addend: Word = 0) -> list[Word]:
        """Each column sums a word of the accumulator, a low half, and the high half from the column below."""
        partials, factors = [*accumulator, 0], [*ys, 0]
        columns = zip(partials, factors, [addend, *(0 if y == 1 else y for y in ys)], strict=True)
        if x != 0 and any(0 not in column for column in columns):
            return self._row_in_two_flags(partials, x, factors, addend)
        row: list[Word] = []
        carry = None
        for partial, y in zip(partials, factors, strict=True):
            low, high = self._multiply(x, y)
            first, second, *_ = [*(word for word in (partial, low, addend) if word != 0), 0, 0]
            (word,), carry = self.add([first], [second], carry)
            row.append(word)
            addend = high
        return row

    def _row_in_two_flags(self, partials: Sequence[Word], x: Word, ys: Sequence[Word], addend: Word) -> list[Word]:
        """One flag joins the halves into x * ys, which waits for no earlier row, and the other accumulates that."""
        zero, *flags = self._clear_flags()
        running = [False, False]

        def add(which: int, first: Word, second: Word) -> Word:
            if not running[which] and 0 in (first, second):
                return second if first == 0 else first
            running[which] = True
            operands = (second, zero) if first == 0 else (first, zero if second == 0 else second)
            total, flags[which] = self._add_in_flag(*operands, flags[which])
            return total

        joins_first = self.schedule.choose("join-halves-first", 1, 0)
        row = []
        for partial, y in zip(partials, ys, strict=True):
            low, high = self._multiply(x, y)
            row.append(add(1, partial, add(0, low, addend)) if joins_first else add(1, add(0, partial, addend), low))
            addend = high
        return row

    def double_and_add_squares(self, cross: Iterator[Word], a: Sequence[Word]) -> list[Word]:
        """Rows need both flags, so the doubling goes between them, a group of squares at a time."""
        group = self.schedule.choose("doubling-group", 0, 2, 3, 4, 6, 8) or len(a)
        result: list[Word] = []
        carried: Word = 0
        for start in range(0, len(a), group):
            part = a[start : start + group]
            *words, carried = self._double_and_add(list(islice(cross, 2 * len(part))), part, carried)
            result += words
        return result

    def _double_and_add(self, cross: Sequence[Word], a: Sequence[Word], carried: Word) -> list[Word]:
        """The same for one group, with a word more for what the two flags carry out. A square has room for that."""
        first_square = self.add(self._multiply(a[0], a[0]), [carried])[0]
        zero, doubling, squares = self._clear_flags()
        result: list[Word] = []
        for index, x in enumerate(a):
            for half in self._multiply(x, x) if index else first_square:
                word = cross[len(result)]
                if result or word != 0:
                    doubled, doubling = self._add_in_flag(word, word, doubling)
                    half, squares = self._add_in_flag(doubled, half, squares)
                result.append(half)
        return [*result, self._add_in_flag(self._add_in_flag(0, zero, doubling)[0], zero, squares)[0]]
