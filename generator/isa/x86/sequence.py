"""Routines on x86. The workspace's address stays in RBX, or on the stack where the callees keep no register."""

from collections.abc import Mapping, Sequence

from limbsmith.generator.backend import Function
from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Address, Immediate, Instruction, Register, Symbol, comment, instruction
from limbsmith.generator.isa.x86.builder import X86Builder
from limbsmith.generator.isa.x86.moves import with_moves
from limbsmith.generator.isa.x86.registers import RAX, RBX, RDI, RSP, SYSTEM_V, sized
from limbsmith.generator.sequence import Call, Tier
from limbsmith.targets.contract import Contract
from limbsmith.targets.target import Target

# Room for four arguments, and as much again as keeps the stack aligned to 16 bytes at a call.
_OUTGOING_BYTES = 24


def wrapper(target: Target, callee: Contract) -> Function | None:
    if "long-mode" not in target.core.features:
        return None
    return _saving(SYSTEM_V.callee_saved, [instruction("call", Symbol(callee.symbol))])


def fused_builder(builder: Builder) -> Builder:
    return with_moves(builder) if isinstance(builder, X86Builder) and builder.limb_bits == 64 else builder


def finish_private(target: Target, function: Function) -> Function:
    return function


def routines(target: Target, bodies: Mapping[str, Sequence[Call]], tier: Tier) -> list[Function]:
    return [(_system_v if "long-mode" in target.core.features else _cdecl)(calls) for calls in bodies.values()]


def _saving(saved: Sequence[Register], body: Sequence[Instruction]) -> Function:
    pushes, pops = ([instruction(name, register) for register in saved] for name in ("push", "pop"))
    return Function([*pushes, *body, *reversed(pops), instruction("ret")], [register.name for register in saved])


def _system_v(calls: Sequence[Call]) -> Function:
    private = any(call.callee.private for call in calls)
    body = [instruction("mov", RBX, RDI)]
    for call in calls:
        body += [comment(call.text), *[instruction("mov", RBX, Address(RSP))] * (private and len(body) > 1)]
        pairs = zip(SYSTEM_V.arguments, call.offsets, strict=False)
        body += (instruction("lea", register, Address(RBX, offset)) for register, offset in pairs)
        body.append(instruction("call", Symbol(call.callee.symbol)))
    if private:
        return _saving(SYSTEM_V.callee_saved, [instruction("push", RDI), *body, instruction("pop", RDI)])
    return _saving([RBX], body)


def _cdecl(calls: Sequence[Call]) -> Function:
    base, scratch, stack = (sized(register, 32) for register in (RBX, RAX, RSP))
    room = Immediate(_OUTGOING_BYTES)
    body = [instruction("mov", base, Address(stack, 8)), instruction("sub", stack, room)]
    for call in calls:
        body.append(comment(call.text))
        for position, offset in enumerate(call.offsets):
            body.append(instruction("lea", scratch, Address(base, offset)))
            body.append(instruction("mov", Address(stack, 4 * position), scratch))
        body.append(instruction("call", Symbol(call.callee.symbol)))
    return _saving([base], [*body, instruction("add", stack, room)])
