"""Loops on x86. DEC and LEA leave the carry alone. Products use MUL, which is shorter than MULX and on every core."""

from collections.abc import Sequence

from limbsmith.generator.backend import Function
from limbsmith.generator.colouring import Palette, colour
from limbsmith.generator.frame import FRAME
from limbsmith.generator.ir import Carry, Cell, Immediate, Instruction, Register, Slot, Value, instruction
from limbsmith.generator.isa.x86.backend import X86Moves
from limbsmith.generator.isa.x86.builder import INCOMING, WIDEN
from limbsmith.generator.isa.x86.classic import ClassicBuilder
from limbsmith.generator.isa.x86.lowering import Lowering
from limbsmith.generator.isa.x86.registers import CDECL, SYSTEM_V, sized
from limbsmith.generator.loops import ADVANCE, PEEK, READ, SCRATCH, WRITE, Branches, Loops
from limbsmith.targets.target import Target

# Like PEEK, but the word keeps its value unless the carry is set. It reads memory either way.
_PEEK_IF_CARRY = "<peek if carry>"


class X86Loops(Loops):
    m: ClassicBuilder
    most_turns = 1 << 30
    gathered_entries = 4

    def __init__(self, target: Target) -> None:
        self._convention = SYSTEM_V if "long-mode" in target.core.features else CDECL
        super().__init__(ClassicBuilder(self._convention.pointer_bits, self._convention))
        self.gathered_words, self.widest_strip = (9, 2) if self._convention is SYSTEM_V else (4, 1)

    def _argument(self, position: int) -> Value:
        if not self._convention.arguments:
            return Value(self.m.ones, Cell(INCOMING, position))
        self.m.arrivals[argument := self.m.fresh()] = self._convention.arguments[position]
        return argument

    def array_argument(self, position: int) -> Value:
        return self.variable(self._argument(position))

    def small_argument(self, position: int) -> Value:
        argument = self._argument(position)
        if self._convention.arguments:
            # The upper half of a 32-bit argument is unspecified.
            self.m.emit(WIDEN, self.m.update(argument, argument := self.m.fresh()))
        return argument

    def count_down(self, counter: Value) -> None:
        self.m.emit("dec", Slot(counter, counter), pinned=True)

    def clear_carry(self) -> Carry:
        self.m.emit("clc", carry_out=(carry := Carry()))
        return carry

    def gather(self, totals: Sequence[Value], cursor: Value, start: int, wanted: Carry) -> None:
        for distance, total in enumerate(totals, start):
            operands = Slot(total, total), Slot(cursor), Immediate(distance)
            self.m.emit(_PEEK_IF_CARRY, *operands, carry_in=wanted, pinned=True)

    def finish(self) -> Function:
        convention, m = self._convention, self.m
        order = [each for each in (*convention.scratch, *convention.callee_saved) if each not in m.claimed]
        # An argument may arrive in a register that MUL takes, but it cannot stay there.
        palette = Palette([*order, *m.claimed], order)
        colouring = colour(self.prepared(), self.variables, m.arrivals, palette, X86Moves())
        code = [real for step in colouring.code for real in _lowered(step, colouring.frame_limbs)]
        code = Branches("jne", "je", "jmp").closing_loops(code)
        saved = [] if m.private else [each for each in convention.callee_saved if each in colouring.touched]
        lowering = Lowering(convention, m.limb_bits, code, colouring.frame_limbs + self.scratch_limbs, saved)
        return Function(lowering.function(), [sized(register, m.limb_bits).name for register in saved])


def _ahead(cursor: Register, distance: int) -> Cell:
    return Cell(FRAME, distance, cursor)


def _lowered(step: Instruction, scratch_index: int) -> list[Instruction]:
    name = step.mnemonic
    match step.operands:
        case word, Register() as cursor if name in (READ, WRITE):
            operands = (word, _ahead(cursor, 0)) if name == READ else (_ahead(cursor, 0), word)
            return [instruction("mov", *operands), instruction("lea", cursor, _ahead(cursor, 1))]
        case word, Register() as cursor, Immediate(distance) if name in (PEEK, _PEEK_IF_CARRY):
            return [instruction("mov" if name == PEEK else "cmovb", word, _ahead(cursor, distance))]
        case Register() as cursor, Immediate(distance) if name == ADVANCE:
            return [instruction("lea", cursor, _ahead(cursor, distance))]
    if name == SCRATCH:
        return [instruction("lea", *step.operands, Cell(FRAME, scratch_index))]
    return [step]


def loops_for(target: Target) -> Loops:
    return X86Loops(target)
