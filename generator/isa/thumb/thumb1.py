"""Thumb-1 primitives, for Armv6-M: eight working registers, and results that overwrite an operand.

Moves, logic and MULS leave the carry alone. Shifts do not.
"""

from limbsmith.generator.builder import Logic, Shift, limit
from limbsmith.generator.ir import HOLD, Carry, Immediate, Instruction, Slot, Value, Word
from limbsmith.generator.isa.thumb.builder import MASK
from limbsmith.generator.isa.thumb.constants import KeepsConstants
from limbsmith.generator.isa.thumb.halves import HalvesBuilder
from limbsmith.generator.isa.thumb.registers import ARGUMENTS, R

# Adds the carry to a register that holds zero.
TAKE_CARRY = "<take carry>"


class Thumb1Builder(HalvesBuilder, KeepsConstants):
    """After a subtraction the flag holds the opposite of the borrow, so x - y - borrow is x + ~y + flag."""

    def add_word(self, x: Word, y: Word, carry: Carry | None, subtract: bool = False) -> tuple[Value, Carry]:
        if isinstance(x, int) and not subtract:
            x, y = y, x
        result, carry_out = self.sum_value(x, y, carry, subtract), Carry(subtract)
        if isinstance(y, int) and y > 255 and (opposite := (~y if carry else -y) & self.ones) <= 255:
            y, subtract = opposite, not subtract
        operands: tuple[Slot | Immediate, ...]
        if carry and x == y == 0:
            mnemonic, operands = (MASK, (Slot(writes=result),)) if subtract else (TAKE_CARRY, (self.update(0, result),))
        elif carry:
            mnemonic, operands = "sbcs" if subtract else "adcs", (self.update(x, result), self.use(y))
        elif subtract and x == 0:
            mnemonic, operands = "rsbs", (Slot(writes=result), self.use(y), Immediate(0))
        else:
            mnemonic, operands = "subs" if subtract else "adds", self._sum_operands(result, x, y)
        self.emit(mnemonic, *operands, carry_in=carry, carry_out=carry_out, commutes=mnemonic == "adcs")
        return result, carry_out

    def _sum_operands(self, result: Value, x: Word, y: Word) -> tuple[Slot | Immediate, ...]:
        if isinstance(y, Value) or y > 255:
            return Slot(writes=result), self.use(x), self.use(y)
        return (Slot(writes=result), self.use(x), Immediate(y)) if y < 8 else (self.update(x, result), Immediate(y))

    def add_small(self, x: Word, y: Word) -> Word:
        if x == 0 or y == 0 or (isinstance(x, int) and isinstance(y, int)):
            return x if y == 0 else y if x == 0 else limit(x) + limit(y)
        return self._combine("add", x, y, limit(x) + limit(y))

    def _combine(self, mnemonic: str, x: Word, y: Word, largest: int) -> Value:
        self.emit(mnemonic, self.update(x, result := self.fresh(largest)), self.use(y), commutes=True)
        return result

    def borrow_mask(self, borrow: Carry) -> Value:
        return self.add_word(0, 0, borrow, subtract=True)[0]

    def save_carry(self, carry: Carry) -> tuple[Instruction, Instruction]:
        saved = self.fresh()
        save = Instruction(MASK, (Slot(writes=saved),), carries_in=(carry,))
        return save, Instruction("rsbs", (Slot(saved, self.fresh()), Immediate(0)), carries_out=(carry,))

    def logic(self, operation: Logic, x: Word, y: Word) -> Value:
        mnemonic = {"and": "ands", "or": "orrs", "xor": "eors"}[operation]
        return self._combine(mnemonic, x, y, min(limit(x), limit(y)) if operation == "and" else self.ones)

    def multiply_registers(self, x: Word, y: Word) -> Value:
        return self._combine("muls", x, y, limit(x) * limit(y))

    def selector_mask(self, argument_position: int) -> Value:
        self.arrivals[selector := self.fresh()] = ARGUMENTS[argument_position]
        return self.borrow_mask(self.add_word(0, selector, None, subtract=True)[1])

    def return_word(self, word: Word, signed: bool) -> None:
        self.emit(HOLD, Slot(self.value(word), allowed=(R[0],)), pinned=True)

    def shift_into(self, result: Value, kind: Shift, word: Value, places: int) -> None:
        self.emit(f"{kind}s", Slot(writes=result), Slot(word), Immediate(places), clobbers_flags=True)
