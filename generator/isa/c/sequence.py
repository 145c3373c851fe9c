"""Routines in C."""

from collections.abc import Mapping, Sequence

from limbsmith.generator.backend import Function
from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import CALL, Instruction, Symbol, comment, instruction
from limbsmith.generator.sequence import Call, Tier
from limbsmith.targets.contract import Contract
from limbsmith.targets.routine import WORKSPACE
from limbsmith.targets.target import Target


def wrapper(target: Target, callee: Contract) -> None:
    """The convention is the compiler's."""


def fused_builder(builder: Builder) -> Builder:
    return builder


def finish_private(target: Target, function: Function) -> Function:
    return function


def routines(target: Target, bodies: Mapping[str, Sequence[Call]], tier: Tier) -> list[Function]:
    return [Function([step for call in calls for step in _call(call)], []) for calls in bodies.values()]


def _call(call: Call) -> list[Instruction]:
    arguments = (f"{WORKSPACE} + {slot * call.callee.limbs}" if slot else WORKSPACE for slot in call.slots)
    return [comment(call.text), instruction(CALL, Symbol(call.callee.symbol), *map(Symbol, arguments))]
