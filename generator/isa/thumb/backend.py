"""Whole Thumb-2 functions in the Arm procedure call standard. No floating-point register is touched."""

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
    RegisterList,
    Shifted,
    Symbol,
    instruction,
)
from limbsmith.generator.isa.thumb.builder import MASK, ThumbBuilder, is_immediate
from limbsmith.generator.isa.thumb.registers import ARGUMENTS, CALLEE_SAVED, LR, PC, SP, R
from limbsmith.generator.isa.thumb.schedule import cluster_loads
from limbsmith.generator.parameters import Parameters, halvings
from limbsmith.targets.contract import Contract
from limbsmith.targets.target import Target

_REGISTERS = RegisterFile([*ARGUMENTS, R[12], LR, *R[4:12]], CALLEE_SAVED, link=LR)


class _Moves(Moves):
    def move(self, target: Register, source: Register) -> Instruction:
        return instruction("mov", target, source)

    def load(self, target: Register, cell: Cell) -> Instruction:
        return instruction("ldr", target, cell)

    def store(self, cell: Cell, source: Register) -> Instruction:
        return instruction("str", source, cell)

    def constant(self, target: Register, value: int) -> list[Instruction]:
        if is_immediate(value):
            return [instruction("mov", target, Immediate(value))]
        if is_immediate(inverse := value ^ 0xFFFFFFFF):
            return [instruction("mvn", target, Immediate(inverse))]
        low = instruction("movw", target, Immediate(value & 0xFFFF))
        return [low, instruction("movt", target, Immediate(value >> 16))] if value >> 16 else [low]


class ThumbBackend(Backend):
    argument_registers = tuple(register.name for register in ARGUMENTS)
    directives = (".syntax unified", ".thumb")
    alignment = 4
    core_test = "defined(__thumb2__) && defined(__ARM_FEATURE_DSP)"

    def new_builder(self, contract: Contract) -> Builder:
        return ThumbBuilder()

    def best_parameters(self, contract: Contract) -> Parameters:
        return Parameters(
            unroll=1024, hybrid_width=4 if contract.limbs == 8 else 5, karatsuba_depth=halvings(contract.limbs, 32)
        )

    def widest_row(self, contract: Contract) -> int:
        return 6

    def finish(self, builder: Builder, arguments: Sequence[Buffer]) -> Function:
        code, frame_limbs, touched = allocate_with_pointers(builder, arguments, ARGUMENTS, _REGISTERS, _Moves())
        body = [_expanded(step) for step in with_addresses(cluster_loads(code), SP, 4)]
        if frame_limbs:
            size = Immediate(4 * frame_limbs)
            body = [instruction("sub", SP, size), *body, instruction("add", SP, size)]
        saved = tuple(register for register in CALLEE_SAVED if register in touched)
        if saved:
            popped = tuple(PC if register is LR else register for register in saved)
            body = [instruction("push", RegisterList(saved)), *body, instruction("pop", RegisterList(popped))]
        if LR not in saved:
            body.append(instruction("bx", LR))
        return Function(body, [register.name for register in saved])

    def format_operand(self, operand: Operand) -> str:
        match operand:
            case Register(name) | Symbol(name):
                return name
            case Immediate(value):
                return f"#{value}" if value < 4096 else f"#{value:#x}"
            case Address(base, offset):
                return f"[{base.name}, #{offset}]"
            case RegisterList(registers):
                return "{" + ", ".join(register.name for register in registers) + "}"
            case Shifted(kind, amount):
                return f"{kind} #{amount}"
        raise AssertionError(operand)


def _expanded(step: Instruction) -> Instruction:
    match step.operands:
        case Immediate(position), Address(base, offset) if step.mnemonic == ARGUMENT:
            return instruction("add", ARGUMENTS[position], base, Immediate(offset))
    if step.mnemonic == CALL:
        return instruction("bl", step.operands[0])
    return instruction("sbcs", *step.operands * 3) if step.mnemonic == MASK else step


def backend_for(target: Target) -> Backend:
    return ThumbBackend(target)
