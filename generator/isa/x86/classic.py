"""Products on cores that have only MUL, which multiplies RAX into RDX:RAX and overwrites the flags."""

from collections.abc import Iterator, Sequence

from limbsmith.generator.builder import MultiplyAddBuilder, limit
from limbsmith.generator.ir import Carry, Immediate, Instruction, Operand, Slot, Word
from limbsmith.generator.isa.x86.builder import X86Builder
from limbsmith.generator.isa.x86.registers import RAX, RDX

_LOW, _HIGH, _FLAG = RAX.name, RDX.name, "C"


class _Product:
    """The steps of one product. RAX and RDX pass between them as carries do, so that passes see the dependencies."""

    def __init__(self, m: X86Builder, x: Word, y: Word) -> None:
        self._code = m.code
        self._held: dict[str, Carry] = {}
        m.claimed |= {RAX, RDX}
        if isinstance(x, int):
            x, y = y, x
        self.emit("mov", RAX, Immediate(y) if isinstance(y, int) else m.operand(y), writes=[_LOW])
        self.emit("mul", m.operand(x), reads=[_LOW], writes=[_LOW, _HIGH, _FLAG])

    def emit(self, mnemonic: str, *operands: Operand, reads: Sequence[str] = (), writes: Sequence[str] = ()) -> None:
        inputs = tuple(self._held[place] for place in reads)
        self._held.update((place, Carry(flag=place)) for place in writes)
        self._code.append(Instruction(mnemonic, operands, inputs, tuple(self._held[place] for place in writes)))

    def carry_into_high(self) -> None:
        self.emit("adc", RDX, Immediate(0), reads=[_HIGH, _FLAG], writes=[_HIGH, _FLAG])


class ClassicBuilder(X86Builder, MultiplyAddBuilder):
    def _multiply_add(self, x: Word, y: Word, first: Word = 0, second: Word = 0) -> list[Word]:
        """x * y + first + second, which fits two words. `second` joins last, so it should be the one that is late."""
        if x == 0 or y in (0, 1):
            return self.add(self.add([0 if y == 0 else x, 0], [first])[0], [second])[0]
        largest = limit(x) * limit(y) + limit(first) + limit(second)
        low, high = self.fresh(largest), self.fresh(largest >> self.limb_bits)
        addends = [word for word in (first, second) if word != 0]
        product = _Product(self, x, y)
        if len(addends) == 2:
            product.emit("add", RAX, self._source(first), reads=[_LOW], writes=[_LOW, _FLAG])
            product.carry_into_high()
        if addends:
            product.emit("add", self.update(addends[-1], low), RAX, reads=[_LOW], writes=[_FLAG])
            product.carry_into_high()
        else:
            product.emit("mov", Slot(writes=low), RAX, reads=[_LOW])
        product.emit("mov", Slot(writes=high), RDX, reads=[_HIGH])
        return [low, high]

    def multiply_accumulate(self, words: Sequence[Word], x: Word, y: Word, times: int = 1) -> list[Word]:
        """Adds straight from RDX:RAX."""
        if x == 0 or y in (0, 1) or len(words) < 2 or words[0] == words[1] == 0:
            return super().multiply_accumulate(words, x, y, times)
        product, total = _Product(self, x, y), list(words)
        halves = [(RAX, [_LOW], self.ones), (RDX, [_HIGH], limit(x) * limit(y) >> self.limb_bits)]
        for _ in range(times):
            for index, word in enumerate(total):
                source, reads, most = halves[index] if index < 2 else (Immediate(0), [], 0)
                largest = limit(word) + most + bool(index)
                total[index] = result = self.fresh(largest)
                mnemonic, reads = ("adc", [*reads, _FLAG]) if index else ("add", reads)
                product.emit(mnemonic, self.update(word, result), source, reads=reads, writes=[_FLAG])
                if index and largest <= self.ones:
                    break
        return total

    def double_and_add_squares(self, cross: Iterator[Word], a: Sequence[Word]) -> list[Word]:
        words = list(cross)
        doubled, _ = self.add(words, words)
        result: list[Word] = []
        carry = None
        for index, x in enumerate(a):
            pair, carry = self.add(self._multiply_add(x, x), doubled[2 * index : 2 * index + 2], carry)
            result += pair
        return result
