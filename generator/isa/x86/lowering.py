"""Turns allocated code into real instructions: sizes the registers, lays out the stack and adds entry and exit."""

from collections.abc import Sequence

from limbsmith.generator.ir import ARGUMENT, CALL, Address, Cell, Immediate, Instruction, Operand, Register, instruction
from limbsmith.generator.isa.x86.builder import CLEAR, INCOMING, MASK, WIDEN
from limbsmith.generator.isa.x86.registers import RAX, RSP, Convention, sized

# COPY moves a whole register, which may hold a pointer.
COPY = "<copy>"
CONSTANT = "<constant>"


class Lowering:
    """From the stack pointer up: the frame's limbs, register arguments that are read back, and saved registers."""

    def __init__(
        self,
        convention: Convention,
        limb_bits: int,
        code: Sequence[Instruction],
        frame_limbs: int,
        saved: Sequence[Register],
    ) -> None:
        self._convention = convention
        self._limb_bits = limb_bits
        self._code = code
        self._saved = saved
        self._pointer_bytes = size = convention.pointer_bits // 8
        self._frame_bytes = -(-frame_limbs * limb_bits // (8 * size)) * size
        read = sorted({cell.index for step in code if (cell := step.cell()) and cell.buffer is INCOMING})
        if convention.arguments:
            self._incoming = {index: self._frame_bytes + size * order for order, index in enumerate(read)}
            self._frame_bytes += size * len(read)
        else:
            self._incoming = {index: self._frame_bytes + size * (len(saved) + 1 + index) for index in read}

    def function(self) -> list[Instruction]:
        stack_pointer = self._whole(RSP)
        body = [
            instruction("mov", Address(stack_pointer, self._incoming[index]), register)
            for index, register in enumerate(self._convention.arguments)
            if index in self._incoming
        ]
        body += [lowered for step in self._code for lowered in self._lowered(step)]
        if self._frame_bytes:
            size = Immediate(self._frame_bytes)
            body = [instruction("sub", stack_pointer, size), *body, instruction("add", stack_pointer, size)]
        pushes = [instruction("push", self._whole(register)) for register in self._saved]
        pops = [instruction("pop", self._whole(register)) for register in reversed(self._saved)]
        return [*pushes, *body, *pops, instruction("ret")]

    def _whole(self, register: Register) -> Register:
        return sized(register, self._convention.pointer_bits)

    def _operand(self, operand: Operand, bits: int) -> Operand:
        match operand:
            case Register():
                return sized(operand, bits)
            case Cell(buffer, index, base):
                offset = self._incoming[index] if buffer is INCOMING else index * self._limb_bits // 8
                return Address(self._whole(base or RSP), offset)
        return operand

    def _lowered(self, step: Instruction) -> list[Instruction]:
        name, operands, bits = step.mnemonic, step.operands, self._limb_bits
        if name == ARGUMENT:
            return self._argument(*operands)
        if name == CALL:
            name, operands = "call", operands[:1]
        elif name == COPY:
            name, bits = "mov", self._convention.pointer_bits
        elif name == CONSTANT:
            assert isinstance(operands[1], Immediate)
            name, bits = "mov", bits if operands[1].value >> 32 else 32
        elif name == MASK:
            name, operands = "sbb", operands * 2
        elif name in (CLEAR, WIDEN):
            name, operands, bits = "xor" if name == CLEAR else "mov", operands * 2, 32
        elif name == "mulx":
            operands = operands[:3]
        elif name == "mul" and isinstance(operands[0], Cell):
            name += "q" if bits == 64 else "l"
        return [instruction(name, *(self._operand(operand, bits) for operand in operands))]

    def _argument(self, position: Operand, cell: Operand) -> list[Instruction]:
        assert isinstance(position, Immediate)
        address = self._operand(cell, self._limb_bits)
        if self._convention.arguments:
            return [instruction("lea", self._convention.arguments[position.value], address)]
        slot = Address(self._whole(RSP), self._pointer_bytes * position.value)
        return [instruction("lea", self._whole(RAX), address), instruction("mov", slot, self._whole(RAX))]
