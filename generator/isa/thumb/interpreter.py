"""The smallest routines: a table with a halfword for each call, and one loop that all routines of a field share.

From the top, a halfword holds the slots of out, a and b in four bits each, a bit that ends the routine, and a bit for
each of three kernels. The table is constant, so the proof still sees one path.
"""

from collections.abc import Mapping, Sequence

from limbsmith.generator.backend import Function
from limbsmith.generator.ir import Address, Immediate, Instruction, RegisterList, Symbol, comment, instruction
from limbsmith.generator.isa.thumb.constants import by_shifts
from limbsmith.generator.isa.thumb.registers import ARGUMENTS, LR, PC, R
from limbsmith.generator.sequence import Call, label
from limbsmith.targets.contract import Contract

_NEXT, _BASE, _ENTRY = R[4:7]
_SLOT_BITS = 4
_KERNELS = 3
_TABLE, _LOOP = ".Lcalls", ".Lnext"


def can_interpret(calls: Sequence[Call]) -> bool:
    alike = all(call.callee.runtime_modulus and len(call.slots) == len(ARGUMENTS) for call in calls)
    fits = all(max(call.slots) < 1 << _SLOT_BITS and call.callee.operand_bytes <= 0xFF for call in calls)
    return alike and fits and len({call.callee for call in calls}) <= _KERNELS


def interpreted(bodies: Mapping[str, Sequence[Call]]) -> list[Function]:
    calls = [call for body in bodies.values() for call in body]
    kernels = list(dict.fromkeys(call.callee for call in calls))
    shared = Symbol(f"{next(iter(bodies))}_loop")
    functions: list[Function] = []
    for body in bodies.values():
        code = [instruction(".hidden", shared), instruction("push", RegisterList((_NEXT, _BASE, _ENTRY, LR)))]
        code += instruction("adr", _NEXT, Symbol(_TABLE)), instruction("bl", shared), label(_TABLE)
        for position, call in enumerate(body, 1):
            out, a, b, _ = call.slots
            entry = (
                out << 12 | a << 8 | b << 4 | (position == len(body)) << len(kernels) | 1 << kernels.index(call.callee)
            )
            code += comment(call.text), instruction(".hword", Symbol(f"{entry:#06x}"))
        if not functions:
            code += _loop(shared, kernels, calls[0].slots[-1])
        functions.append(Function(code, [register.name for register in (_NEXT, _BASE, _ENTRY, LR)]))
    return functions


def _loop(name: Symbol, kernels: Sequence[Contract], modulus_slot: int) -> list[Instruction]:
    *operands, size = ARGUMENTS
    code = [instruction(".global", name), instruction(".type", name, Symbol("%function")), label(name.text)]
    code += instruction("mov", _BASE, R[0]), label(_LOOP)
    code += instruction("ldrh", _ENTRY, Address(_NEXT)), instruction("adds", _NEXT, Immediate(2))
    code.append(instruction("movs", size, Immediate(kernels[0].operand_bytes)))
    code.append(instruction("lsrs", operands[0], _ENTRY, Immediate(16 - _SLOT_BITS)))
    for position, register in enumerate(operands):
        if position:
            code.append(instruction("lsls", register, _ENTRY, Immediate(16 + position * _SLOT_BITS)))
            code.append(instruction("lsrs", register, register, Immediate(32 - _SLOT_BITS)))
        code += instruction("muls", register, size, register), instruction("adds", register, register, _BASE)
    code += *by_shifts(size, modulus_slot * kernels[0].operand_bytes), instruction("adds", size, size, _BASE)
    next_bit = instruction("lsrs", _ENTRY, _ENTRY, Immediate(1))
    for kernel in kernels:
        skip = f".Lafter_{kernel.operation}"
        code += next_bit, instruction("bcc", Symbol(skip)), instruction("bl", Symbol(kernel.symbol)), label(skip)
    leave = instruction("pop", RegisterList((_NEXT, _BASE, _ENTRY, PC)))
    return [*code, next_bit, instruction("bcc", Symbol(_LOOP)), leave]
