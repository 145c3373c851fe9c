"""Products on cores that have only MUL, which multiplies RAX into RDX:RAX and overwrites the flags."""

from collections.abc import Iterator, Sequence

from limbsmith.generator.builder import limit
from limbsmith.generator.ir import Carry, Immediate, Instruction, Operand, Slot, Word
from limbsmith.generator.isa.x86.builder import X86Builder
from limbsmith.generator.isa.x86.registers import RAX, RDX

# What RAX and RDX hold passes between instructions as carries do, so that passes see the dependencies.
_LOW, _HIGH, _CARRY = RAX.name, RDX.name, "C"


class ClassicBuilder(X86Builder):
    def _multiply_add(self, x: Word, y: Word, first: Word = 0, second: Word = 0) -> list[Word]:
        """x * y + first + second, which fits two words. `second` joins last, so it should be the one that is late."""
        if x == 0 or y in (0, 1):
            return self.add(self.add([0 if y == 0 else x, 0], [first])[0], [second])[0]
        self.claimed |= {RAX, RDX}
        held: dict[str, Carry] = {}

        def emit(mnemonic: str, *operands: Operand, reads: Sequence[str] = (), writes: Sequence[str] = ()) -> None:
            inputs = tuple(held[place] for place in reads)
            held.update((place, Carry(flag=place)) for place in writes)
            self.code.append(Instruction(mnemonic, operands, inputs, tuple(held[place] for place in writes)))

        def carry_into_high() -> None:
            emit("adc", RDX, Immediate(0), reads=[_HIGH, _CARRY], writes=[_HIGH, _CARRY])

        largest = limit(x) * limit(y) + limit(first) + limit(second)
        low, high = self.fresh(largest), self.fresh(largest >> self.limb_bits)
        if isinstance(x, int):
            x, y = y, x
        addends = [word for word in (first, second) if word != 0]
        emit("mov", RAX, Immediate(y) if isinstance(y, int) else self._operand(y), writes=[_LOW])
        emit("mul", self._operand(x), reads=[_LOW], writes=[_LOW, _HIGH, _CARRY])
        if len(addends) == 2:
            emit("add", RAX, self._source(first), reads=[_LOW], writes=[_LOW, _CARRY])
            carry_into_high()
        if addends:
            emit("add", self.update(addends[-1], low), RAX, reads=[_LOW], writes=[_CARRY])
            carry_into_high()
        else:
            emit("mov", Slot(writes=low), RAX, reads=[_LOW])
        emit("mov", Slot(writes=high), RDX, reads=[_HIGH])
        return [low, high]

    def multiply_row(self, accumulator: Sequence[Word], x: Word, ys: Sequence[Word], addend: Word = 0) -> list[Word]:
        row = []
        for partial, y in zip(accumulator, ys, strict=True):
            low, addend = self._multiply_add(x, y, partial, addend)
            row.append(low)
        return [*row, addend]

    def double_and_add_squares(self, cross: Iterator[Word], a: Sequence[Word]) -> list[Word]:
        words = list(cross)
        doubled, _ = self.add(words, words)
        result: list[Word] = []
        carry = None
        for index, x in enumerate(a):
            pair, carry = self.add(self._multiply_add(x, x), doubled[2 * index : 2 * index + 2], carry)
            result += pair
        return result
