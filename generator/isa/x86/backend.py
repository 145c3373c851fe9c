"""Whole x86-64 functions in the System V calling convention, printed in AT&T syntax."""

from collections.abc import Sequence

from limbsmith.generator.allocation import Moves, RegisterFile
from limbsmith.generator.backend import Backend, Function, allocate_with_pointers, with_addresses
from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import (
    ARGUMENT,
    CALL,
    Address,
    Buffer,
    Cell,
    Immediate,
    Instruction,
    Operand,
    Register,
    Symbol,
    instruction,
)
from limbsmith.generator.isa.x86.builder import CLEAR, MASK, WIDEN, X86Builder
from limbsmith.generator.isa.x86.registers import ARGUMENTS, CALLEE_SAVED, RAX, RCX, RDI, RDX, RSI, RSP, R, low_half
from limbsmith.generator.parameters import Parameters, halvings
from limbsmith.targets.contract import Contract
from limbsmith.targets.target import Target

_REGISTERS = RegisterFile([RAX, RCX, R[8], R[9], R[10], R[11], RSI, RDI, *CALLEE_SAVED, RDX], CALLEE_SAVED)


class _Moves(Moves):
    def move(self, target: Register, source: Register) -> Instruction:
        return instruction("mov", target, source)

    def load(self, target: Register, cell: Cell) -> Instruction:
        return instruction("mov", target, cell)

    def store(self, cell: Cell, source: Register) -> Instruction:
        return instruction("mov", cell, source)

    def constant(self, target: Register, value: int) -> list[Instruction]:
        if value < 1 << 32:
            return [instruction("mov", low_half(target), Immediate(value))]
        return [instruction("mov", target, Immediate(value))]


class X86Backend(Backend):
    argument_registers = tuple(register.name for register in ARGUMENTS)
    directives = ('.section .note.GNU-stack,"",%progbits',)
    alignment = 16
    core_test = "defined(__x86_64__) && defined(__ELF__) && !defined(__ILP32__)"

    def new_builder(self, contract: Contract) -> Builder:
        return X86Builder()

    def best_parameters(self, contract: Contract) -> Parameters:
        return Parameters(unroll=1024, hybrid_width=8, karatsuba_depth=halvings(contract.limbs, 16))

    def widest_row(self, contract: Contract) -> int:
        return 9

    def finish(self, builder: Builder, arguments: Sequence[Buffer]) -> Function:
        code, frame_limbs, touched = allocate_with_pointers(builder, arguments, ARGUMENTS, _REGISTERS, _Moves())
        body = [_expanded(step) for step in with_addresses(code, RSP, 8)]
        if frame_limbs:
            size = Immediate(8 * frame_limbs)
            body = [instruction("sub", RSP, size), *body, instruction("add", RSP, size)]
        saved = [register for register in CALLEE_SAVED if register in touched]
        pushes = [instruction("push", register) for register in saved]
        pops = [instruction("pop", register) for register in reversed(saved)]
        return Function([*pushes, *body, *pops, instruction("ret")], [register.name for register in saved])

    def format(self, step: Instruction) -> str:
        return super().format(step.with_operands(*reversed(step.operands)))

    def format_operand(self, operand: Operand) -> str:
        match operand:
            case Register(name):
                return f"%{name}"
            case Symbol(text):
                return text
            case Immediate(value):
                return f"${value}" if value < 4096 else f"${value:#x}"
            case Address(base, offset):
                return f"{offset or ''}(%{base.name})"
        raise AssertionError(operand)


def _expanded(step: Instruction) -> Instruction:
    match step.operands:
        case Immediate(position), address if step.mnemonic == ARGUMENT:
            return instruction("lea", ARGUMENTS[position], address)
    if step.mnemonic == CALL:
        return instruction("call", step.operands[0])
    if step.mnemonic == "mulx":
        return step.with_operands(*step.operands[:3])
    if step.mnemonic not in (MASK, CLEAR, WIDEN):
        return step
    (register,) = step.operands
    assert isinstance(register, Register)
    if step.mnemonic == MASK:
        return instruction("sbb", register, register)
    return instruction("xor" if step.mnemonic == CLEAR else "mov", low_half(register), low_half(register))


def backend_for(target: Target) -> Backend:
    return X86Backend(target)
