"""The primitives that every x86 core has. Products are in adx.py and classic.py."""

from collections.abc import Sequence

from limbsmith.generator.builder import Builder, Logic, Shift, limit
from limbsmith.generator.ir import (
    HOLD,
    Buffer,
    Carry,
    Cell,
    Immediate,
    Instruction,
    Operand,
    Register,
    Slot,
    Value,
    Word,
)
from limbsmith.generator.isa.x86.registers import RAX, Convention

MASK = "<mask>"
CLEAR = "<clear>"
WIDEN = "<widen>"
# The routine's arguments, where the stack holds them. Its cells are as wide as a pointer.
INCOMING = Buffer("incoming", 0, argument=-1)


class X86Builder(Builder):
    logic_keeps_carry = False

    def __init__(self, limb_bits: int, convention: Convention) -> None:
        self.limb_bits = limb_bits
        super().__init__()
        # On 64-bit limbs the sparse moduli have few words, and multiplying by those is faster.
        self.column_group = 0 if limb_bits == 64 else 3
        self.convention = convention
        # Registers that the code names itself, so that allocation must leave them alone.
        self.claimed: set[Register] = set()

    def _source(self, word: Word) -> Operand:
        if isinstance(word, int) and (word + (1 << 31)) & self.ones < 1 << 32:
            return Immediate(word - (word >> self.limb_bits - 1 << self.limb_bits))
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
        if self.convention.arguments:
            # The upper half of a 32-bit argument is unspecified.
            self.arrivals[argument := self.fresh()] = self.convention.arguments[argument_position]
            self.emit(WIDEN, self.update(argument, selector := self.fresh()))
        else:
            selector = Value(self.ones, Cell(INCOMING, argument_position))
        return self.borrow_mask(self.add_word(0, selector, None, subtract=True)[1])

    def return_word(self, word: Word, signed: bool) -> None:
        self.emit(HOLD, Slot(self.value(word), allowed=(RAX,)), pinned=True)

    def multiply_low(self, x: Word, y: Word) -> Value:
        self.emit("imul", self.update(y, result := self.fresh()), self.operand(x), clobbers_flags=True, commutes=True)
        return result

    def chosen(
        self, x: Word, y: Word, if_set: Sequence[Word], if_clear: Sequence[Word], overwrites_set: bool = False
    ) -> list[Word]:
        self.emit("test", self.use(x), self._source(y), carry_out=(zero := Carry(flag="Z")), clobbers_flags=True)
        mnemonic, kept, taken = ("cmove", if_set, if_clear) if overwrites_set else ("cmovne", if_clear, if_set)
        results = [self.fresh() for _ in kept]
        for result, old, new in zip(results, kept, taken, strict=True):
            self.emit(mnemonic, self.update(old, result), self.operand(new), carry_in=zero)
        return list(results)

    def shift_into(self, result: Value, kind: Shift, word: Value, places: int) -> None:
        mnemonic = {"lsl": "shl", "lsr": "shr", "asr": "sar"}[kind]
        self.emit(mnemonic, self.update(word, result), Immediate(places), clobbers_flags=True)

    def odd_mask(self, word: Word) -> Value:
        """More ports can do this than can shift."""
        self.emit("neg", self.update(self.logic("and", word, 1), mask := self.fresh()), clobbers_flags=True)
        return mask

    def operand(self, word: Word) -> Slot:
        return Slot(self.value(word), memory_ok=True)
