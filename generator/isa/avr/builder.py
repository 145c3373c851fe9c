"""AVR primitives. `mul` writes r1:r0 and the carry, so a carry chain can hold only one product that is not parked."""

import itertools
from collections.abc import Iterator, Sequence

from limbsmith.generator.builder import Builder, Logic, Shift, limit
from limbsmith.generator.ir import HOLD, Carry, Instruction, Operand, Register, Slot, Value, Word
from limbsmith.generator.isa.avr.registers import PRODUCT_HIGH, PRODUCT_LOW, ZERO, R, argument, high

TAKE_PRODUCT = "<take product>"
MASK = "<mask>"
Source = Word | Register


class AvrBuilder(Builder):
    limb_bits = 8
    column_group = 4
    steps_by_multiplying = True

    def __init__(self, private: bool) -> None:
        """A private routine, which only its own kernel calls, need not keep any register."""
        super().__init__()
        self.private = private

    def add_word(self, x: Word, y: Source, carry: Carry | None, subtract: bool = False) -> tuple[Value, Carry]:
        if x == 0 and not subtract and isinstance(y, Value):
            x, y = y, x
        result = self.sum_value(x, self.ones if isinstance(y, Register) else y, carry, subtract)
        carry_out = Carry(subtract)
        mnemonic = ("sbc" if carry else "sub") if subtract else ("adc" if carry else "add")
        operands = self.update(x, result), self._source(y)
        self.emit(mnemonic, *operands, carry_in=carry, carry_out=carry_out, commutes=not subtract)
        return result, carry_out

    def _source(self, word: Source) -> Operand:
        if isinstance(word, Register):
            return word
        return ZERO if word == 0 else self.use(word)

    def borrow_mask(self, borrow: Carry) -> Value:
        mask = self.fresh()
        self.emit(MASK, Slot(writes=mask), carry_in=borrow, carry_out=Carry(), clobbers_flags=True)
        return mask

    def carry_mask(self, carry: Carry) -> Value:
        return self.borrow_mask(carry)

    def set_carry(self) -> Carry:
        self.emit("sec", carry_out=(carry := Carry()))
        return carry

    def save_carry(self, carry: Carry) -> tuple[Instruction, Instruction]:
        mask = self.fresh()
        save = Instruction(MASK, (Slot(writes=mask),), carries_in=(carry,))
        return save, Instruction("lsl", (Slot(mask, self.fresh()),), carries_out=(carry,))

    def logic(self, operation: Logic, x: Word, y: Word) -> Value:
        result = self.fresh(min(limit(x), limit(y)) if operation == "and" else None)
        self.emit("eor" if operation == "xor" else operation, self.update(x, result), self._source(y), commutes=True)
        return result

    def selector_mask(self, argument_position: int) -> Value:
        low, upper = self.fresh(), self.fresh()
        self.arrivals = {low: argument(argument_position), upper: high(argument(argument_position))}
        return self.borrow_mask(self.add_word(0, self.logic("or", low, upper), None, subtract=True)[1])

    def return_word(self, word: Word, signed: bool) -> None:
        upper = self.borrow_mask(self.add_word(word, word, None)[1]) if signed else 0
        slots = Slot(self.value(word), allowed=(R[24],)), Slot(self.value(upper), allowed=(R[25],))
        self.emit(HOLD, *slots, pinned=True)

    def shift_into(self, result: Value, kind: Shift, word: Value, places: int) -> None:
        for shifted in (*(self.fresh() for _ in range(places - 1)), result):
            self.emit(kind, Slot(word, shifted), clobbers_flags=True)
            word = shifted

    def sign_mask(self, word: Word) -> Value:
        return self.carry_mask(self.add_word(word, word, None)[1])

    def odd_mask(self, word: Word) -> Value:
        self.emit("lsr", self.update(word, self.fresh()), carry_out=(bit := Carry()))
        return self.carry_mask(bit)

    def halved(self, words: Sequence[Word]) -> list[Word]:
        result: list[Word] = []
        bit = None
        for word in reversed(words):
            result.insert(0, half := self.fresh())
            self.emit("ror" if bit else "lsr", self.update(word, half), carry_in=bit, carry_out=(bit := Carry()))
        return result

    def subtract_product(self, minuend: Word, x: Word, y: Word) -> Word:
        if x == 0 or y == 0:
            return minuend
        self._multiply(x, y)
        return self.add_word(minuend, PRODUCT_LOW, None, subtract=True)[0]

    def _multiply(self, x: Word, y: Word) -> None:
        self.emit("mul", self.use(x), self.use(y), clobbers_flags=True, pinned=True)

    def _copy(self, register: Register) -> Value:
        self.emit("mov", Slot(writes=(value := self.fresh())), register)
        return value

    def _parked_product(self, x: Word, y: Word) -> tuple[Value, Value]:
        self._multiply(x, y)
        low, upper = self.fresh(), self.fresh(limit(x) * limit(y) >> 8)
        self.code.append(Instruction(TAKE_PRODUCT, (Slot(writes=low), Slot(writes=upper)), wants_pair=True))
        return low, upper

    def multiply_low(self, x: Word, y: Word) -> Value:
        self._multiply(x, y)
        return self._copy(PRODUCT_LOW)

    def multiply_accumulate(self, words: Sequence[Word], x: Word, y: Word, times: int = 1) -> list[Word]:
        if x == 0 or y == 0 or words[0] == words[1] == 0:
            return super().multiply_accumulate(words, x, y, times)
        total = list(words)
        self._multiply(x, y)
        for _ in range(times):
            self._add_waiting(total, {0: PRODUCT_LOW, 1: PRODUCT_HIGH})
        return total

    def multiply_row(self, accumulator: Sequence[Word], x: Word, ys: Sequence[Word], addend: Word = 0) -> list[Word]:
        row: list[Word] = []
        start = 0
        for size in _group_sizes(len(ys), self.schedule.choose(f"products{len(ys)}", 4, 3, 5, 6)):
            part = slice(start, start + size)
            *finished, addend = self._multiply_group(accumulator[part], x, ys[part], addend)
            row += finished
            start += size
        return [*row, addend]

    def _multiply_group(self, accumulator: Sequence[Word], x: Word, ys: Sequence[Word], addend: Word) -> list[Word]:
        """Even and odd products do not overlap among themselves, so each kind is one carry chain.

        The top product is parked, and its high byte ends both chains: the whole row fits, so neither carries out.
        """
        columns: list[Word] = [*accumulator, 0]
        waiting: dict[int, Source] = {}
        if columns[0] == 0:
            columns[0], addend = addend, 0
        products = [index for index in reversed(range(len(ys))) if ys[index] != 0 and x != 0]
        for index in list(products):
            if columns[index + 1] == 0 and (columns[index] == 0 or index == len(ys) - 1):
                products.remove(index)
                low, columns[index + 1] = self._parked_product(x, ys[index])
                self._place(columns, waiting, index, low)
        for parity in ((len(ys) - 1) % 2, len(ys) % 2):
            chain = [index for index in products if index % 2 == parity]
            if addend != 0 and 0 not in chain and 0 not in waiting:
                waiting[0], addend = addend, 0
            for index in chain[:-1]:
                for column, word in enumerate(self._parked_product(x, ys[index]), index):
                    self._place(columns, waiting, column, word)
            if chain:
                self._multiply(x, ys[chain[-1]])
                waiting |= {chain[-1]: PRODUCT_LOW, chain[-1] + 1: PRODUCT_HIGH}
            self._add_waiting(columns, waiting)
        self._add_waiting(columns, {0: addend} if addend != 0 else {})
        return columns

    @staticmethod
    def _place(columns: list[Word], waiting: dict[int, Source], column: int, word: Value) -> None:
        if columns[column] == 0:
            columns[column] = word
        else:
            waiting[column] = word

    def _add_waiting(self, columns: list[Word], waiting: dict[int, Source]) -> Carry | None:
        """Add the waiting bytes to their columns in one chain, and forget them."""
        carry = None
        for index, word in enumerate(columns):
            source = waiting.pop(index, 0)
            if carry is None and (source == 0 or word == 0):
                if source != 0:
                    columns[index] = self._copy(source) if isinstance(source, Register) else source
                continue
            largest = self.ones - (source is PRODUCT_HIGH) if isinstance(source, Register) else limit(source)
            fits = limit(word) + largest + (carry is not None) <= self.ones
            columns[index], carry = self.add_word(word, source, carry)
            carry = None if fits else carry
        return carry

    def double_and_add_squares(self, cross: Iterator[Word], a: Sequence[Word]) -> list[Word]:
        """A run of bytes passes on up to two carries, kept negated. A square's low byte is at most 249, so they fit.

        Longer runs pass on fewer carries but hold more registers, which are scarce until the last strip.
        """
        result: list[Word] = []
        owed: Word = 0
        while (start := len(result) // 2) < len(a):
            stage = 3 * start // len(a)
            first, *others = a[
                start : start + self.schedule.choose(f"squares{len(a)}-{stage}", *((2, 1) if stage else (1, 2)), 3, 4)
            ]
            run = list(itertools.islice(cross, 2 + 2 * len(others)))
            parked = [word for x in others for word in self._parked_product(x, x)]
            self._multiply(first, first)
            if owed != 0:
                self.emit("sub", PRODUCT_LOW, self.use(owed), clobbers_flags=True, pinned=True)
            run, carry = self.add(run, run)
            doubled = self.borrow_mask(carry) if carry else 0
            carry = self._add_waiting(run, dict(enumerate([PRODUCT_LOW, PRODUCT_HIGH, *parked])))
            owed = self.add_word(doubled, 0, carry, subtract=True)[0] if carry else doubled
            result += run
        return result


def _group_sizes(count: int, longest: int) -> list[int]:
    """A group of three or more costs five cycles a product, and each two products need a spare pair."""
    groups = -(-count // longest)
    return [(count + group) // groups for group in range(groups)]
