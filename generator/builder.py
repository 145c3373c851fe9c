"""The interface that algorithms are written against. Each ISA supplies the primitives its own way."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from limbsmith.generator.ir import (
    CALL,
    HOLD,
    STORE,
    Buffer,
    Carry,
    Cell,
    Instruction,
    Operand,
    Register,
    Slot,
    Span,
    Symbol,
    Value,
    Word,
    comment,
)
from limbsmith.generator.schedule import Schedule

Logic = Literal["and", "or", "xor"]
Shift = Literal["lsl", "lsr", "asr"]


def limit(word: Word) -> int:
    return word if isinstance(word, int) else word.limit


class Builder(ABC):
    """Numbers are lists of words, least significant first. A plain int is a constant word."""

    limb_bits: int
    # Whether and, or and xor may stand inside a carry chain.
    logic_keeps_carry = True
    # Whether a product costs no more than an addition.
    cheap_multiply = False
    # How many columns several carry chains cover before they take turns; 0 where that never pays.
    column_group = 0
    # Whether to add or subtract a word on a condition by multiplying it by 0, 1 or -1, rather than by masks.
    steps_by_multiplying = False
    # Whether a sparse row of a Montgomery reduction may be made of shifts.
    rows_by_shifts = True
    # Whether the function is free to overwrite the registers that C has a callee keep.
    private = False

    def __init__(self) -> None:
        self.code: list[Instruction] = []
        self.arrivals: dict[Value, Register] = {}
        self.schedule = Schedule()
        self.ones = (1 << self.limb_bits) - 1
        self._constants: dict[int, Value] = {}

    # Primitives

    @abstractmethod
    def add_word(self, x: Word, y: Word, carry: Carry | None, subtract: bool = False) -> tuple[Value, Carry]:
        """x + y + carry, or x - y - carry."""

    @abstractmethod
    def borrow_mask(self, borrow: Carry) -> Value:
        """All ones if the subtraction borrowed, otherwise zero."""

    @abstractmethod
    def logic(self, operation: Logic, x: Word, y: Word) -> Value: ...

    @abstractmethod
    def multiply_low(self, x: Word, y: Word) -> Value: ...

    @abstractmethod
    def multiply_row(self, accumulator: Sequence[Word], x: Word, ys: Sequence[Word], addend: Word = 0) -> list[Word]:
        """accumulator + x * ys + addend, where both lists have d words. The sum always fits d + 1 words."""

    @abstractmethod
    def double_and_add_squares(self, cross: Iterator[Word], a: Sequence[Word]) -> list[Word]:
        """2 * cross + the sum of a[i]^2 at word 2i. Taking a word of `cross` emits the code that finishes it."""

    @abstractmethod
    def save_carry(self, carry: Carry) -> tuple[Instruction, Instruction]:
        """Instructions that copy the carry to a register, leaving the flag as it is, and that bring it back."""

    @abstractmethod
    def selector_mask(self, argument_position: int) -> Value:
        """All ones if that argument, a C unsigned int, is not zero."""

    @abstractmethod
    def return_word(self, word: Word, signed: bool) -> None:
        """Return a small number as a C int."""

    def multiply_accumulate(self, words: Sequence[Word], x: Word, y: Word, times: int = 1) -> list[Word]:
        """words + times * x * y, which the caller knows to fit."""
        product, total = self.multiply_row([0], x, [y]), list(words)
        for _ in range(times):
            total = self.add(total, product)[0]
        return total

    def carry_mask(self, carry: Carry) -> Value:
        """All ones if the addition carried, otherwise zero."""
        return self.add_word(0, self.add_word(0, 0, carry)[0], None, subtract=True)[0]

    def set_carry(self) -> Carry:
        return self.add_word(self.ones, 1, None)[1]

    def add_small(self, x: Word, y: Word) -> Word:
        """A sum that fits one word. An ISA that can add without touching the carry does so."""
        return self.add([x], [y])[0][0]

    def subtract_product(self, minuend: Word, x: Word, y: Word) -> Word:
        """The low word of minuend - x * y."""
        return minuend if x == 0 or y == 0 else self.subtract([minuend], [self.multiply_low(x, y)])[0][0]

    def chosen(
        self, x: Word, y: Word, if_set: Sequence[Word], if_clear: Sequence[Word], overwrites_set: bool = False
    ) -> list[Word]:
        """`if_set` where x and y have a bit in common. Results take the registers of `if_clear` unless told not to."""
        raise NotImplementedError(f"{type(self).__name__} has no conditional move")

    # Shifts

    def shift_into(self, result: Value, kind: Shift, word: Value, places: int) -> None:
        """Emit a shift by less than a word's width, which may overwrite the carry."""
        raise NotImplementedError(f"{type(self).__name__} has no shifts")

    def shift(self, word: Word, kind: Shift, places: int) -> Value:
        largest = {"lsl": limit(word) << places, "lsr": limit(word) >> places, "asr": self.ones}[kind]
        self.shift_into(result := self.fresh(largest), kind, self.value(word), places)
        return result

    def sign_mask(self, word: Word) -> Value:
        """All ones if the word's highest bit is set, otherwise zero."""
        return self.shift(word, "asr", self.limb_bits - 1)

    def odd_mask(self, word: Word) -> Value:
        """All ones if the word's lowest bit is set, otherwise zero."""
        return self.sign_mask(self.shift(word, "lsl", self.limb_bits - 1))

    def halved(self, words: Sequence[Word]) -> list[Word]:
        result: list[Word] = [self.shift(word, "lsr", 1) for word in words]
        for index, above in enumerate(words[1:]):
            result[index] = self.add_small(result[index], self.shift(above, "lsl", self.limb_bits - 1))
        return result

    def shift_row(self, words: Sequence[Word], places: int, addend: Word) -> list[Word]:
        """words * 2^places + addend, in one more word, for an addend below 2^places."""
        row = []
        for word in words:
            row.append(self.add_small(addend, self.shift(word, "lsl", places)))
            addend = self.shift(word, "lsr", self.limb_bits - places)
        return [*row, addend]

    # Operands

    def fresh(self, largest: int | None = None) -> Value:
        return Value(self.ones if largest is None else min(largest, self.ones))

    def value(self, word: Word) -> Value:
        if isinstance(word, Value):
            return word
        return self._constants.setdefault(word, Value(word, constant=word))

    def sum_value(self, x: Word, y: Word, carry: Carry | None, subtract: bool) -> Value:
        return self.fresh(None if subtract else limit(x) + limit(y) + (carry is not None))

    def use(self, word: Word) -> Slot:
        return Slot(self.value(word))

    def update(self, word: Word, result: Value) -> Slot:
        return Slot(self.value(word), result)

    def words(self, number: int, count: int) -> list[Word]:
        return [number >> self.limb_bits * index & self.ones for index in range(count)]

    # Emitting

    def emit(
        self,
        mnemonic: str,
        *operands: Operand,
        carry_in: Carry | None = None,
        carry_out: Carry | None = None,
        clobbers_flags: bool = False,
        commutes: bool = False,
        pinned: bool = False,
    ) -> None:
        carries_in, carries_out = (carry_in,) if carry_in else (), (carry_out,) if carry_out else ()
        self.code.append(
            Instruction(mnemonic, operands, carries_in, carries_out, clobbers_flags, commutes, pinned=pinned)
        )

    def comment(self, text: str) -> None:
        self.code.append(comment(text))

    def load(self, buffer: Buffer, start: int = 0, count: int | None = None) -> list[Word]:
        stop = buffer.limbs if count is None else start + count
        return [Value(self.ones, Cell(buffer, index)) for index in range(start, stop)]

    def store(self, buffer: Buffer, words: Sequence[Word], start: int = 0) -> None:
        for index, word in enumerate(words, start):
            if isinstance(word, int) or word.home != Cell(buffer, index):
                self.emit(STORE, self.use(word), Cell(buffer, index), pinned=True)

    def call(self, symbol: str, output: Span, *operands: Sequence[Word]) -> list[Word]:
        """Call a routine that follows the C convention. An operand that is not already an array is copied to one."""
        self.emit(CALL, Symbol(symbol), output, *map(self._span, operands), clobbers_flags=True, pinned=True)
        return self.load(output.buffer, output.start, output.limbs)

    def _span(self, words: Sequence[Word]) -> Span:
        homes = [word.home if isinstance(word, Value) else None for word in words]
        if homes[0] and homes == (span := Span(homes[0].buffer, homes[0].index, len(words))).cells():
            return span
        self.store(copy := Buffer("operand", len(words)), words)
        return Span(copy, 0, len(words))

    def hold(self, words: Iterable[Word]) -> None:
        """Have these words in registers here, so that their loads run back to back."""
        self.emit(HOLD, *(Slot(word) for word in words if isinstance(word, Value)), pinned=True)

    # Chains

    def chain(
        self, xs: Sequence[Word], ys: Iterable[Word], carry: Carry | None, subtract: bool
    ) -> tuple[list[Word], Carry | None]:
        """xs + ys + carry or xs - ys - carry, as long as xs. A carry of None is zero.

        `ys` may be short, and may be a generator that emits logic: its words are then made as they are needed.
        """
        operands = iter(ys if self.logic_keeps_carry else list(ys))
        result: list[Word] = []
        for x in xs:
            y = next(operands, 0)
            if carry is None and (y == 0 or (x == 0 and not subtract)):
                result.append(x if y == 0 else y)
                continue
            fits = not subtract and limit(x) + limit(y) + (carry is not None) <= self.ones
            word, carry = self.add_word(x, y, carry, subtract)
            result.append(word)
            if fits:
                carry = None
        return result, carry

    def add(
        self, xs: Sequence[Word], ys: Iterable[Word], carry: Carry | None = None
    ) -> tuple[list[Word], Carry | None]:
        return self.chain(xs, ys, carry, subtract=False)

    def subtract(
        self, xs: Sequence[Word], ys: Iterable[Word], borrow: Carry | None = None
    ) -> tuple[list[Word], Carry | None]:
        return self.chain(xs, ys, borrow, subtract=True)

    def subtract_to_mask(self, xs: Sequence[Word], ys: Iterable[Word]) -> tuple[list[Word], Word]:
        """xs - ys, and all ones if that went below zero."""
        difference, borrow = self.subtract(xs, ys)
        return difference, self.borrow_mask(borrow) if borrow else 0

    def masked(self, words: Iterable[Word], mask: Word) -> Iterator[Word]:
        for word in words:
            if word == 0 or mask == 0:
                yield 0
            else:
                yield mask if word == self.ones else self.logic("and", word, mask)


class MultiplyAddBuilder(Builder):
    """For a core whose step is a product plus two words, so that a row needs no carry flag."""

    @abstractmethod
    def _multiply_add(self, x: Word, y: Word, first: Word, second: Word) -> Sequence[Word]:
        """The two words of x * y + first + second."""

    def multiply_row(self, accumulator: Sequence[Word], x: Word, ys: Sequence[Word], addend: Word = 0) -> list[Word]:
        row = []
        for partial, y in zip(accumulator, ys, strict=True):
            low, addend = self._multiply_add(x, y, partial, addend)
            row.append(low)
        return [*row, addend]
