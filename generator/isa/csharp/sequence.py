"""Routines in C# are the same lists of calls as in C."""

from collections.abc import Mapping, Sequence

from limbsmith.generator.backend import Function
from limbsmith.generator.ir import CALL, Buffer, Instruction, Span, Symbol, comment, instruction
from limbsmith.generator.isa.c.sequence import finish_private as finish_private
from limbsmith.generator.isa.c.sequence import fused_builder as fused_builder
from limbsmith.generator.isa.c.sequence import wrapper as wrapper
from limbsmith.generator.sequence import Call, Tier
from limbsmith.targets.routine import WORKSPACE
from limbsmith.targets.target import Target


def routines(target: Target, bodies: Mapping[str, Sequence[Call]], tier: Tier) -> list[Function]:
    return [Function([step for call in calls for step in _call(call)], []) for calls in bodies.values()]


def _call(call: Call) -> list[Instruction]:
    limbs = call.callee.limbs
    workspace = Buffer(WORKSPACE, (max(call.slots) + 1) * limbs, argument=0)
    arguments = (Span(workspace, slot * limbs, limbs) for slot in call.slots)
    return [comment(call.text), instruction(CALL, Symbol(call.callee.symbol), *arguments)]
