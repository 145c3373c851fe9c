"""A routine as a list of calls, and what each ISA must be able to make of one."""

import importlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from limbsmith.generator.backend import Function
from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import LABEL, Instruction, Symbol
from limbsmith.targets.contract import Contract
from limbsmith.targets.target import Target

Tier = Literal["fast", "compact", "rolled"]


@dataclass(frozen=True)
class Call:
    """`slots` says where each of the callee's arrays starts, counting field elements from the workspace's start."""

    callee: Contract
    slots: tuple[int, ...]
    # The formula's step, for a comment.
    text: str

    @property
    def offsets(self) -> list[int]:
        return [slot * self.callee.operand_bytes for slot in self.slots]


class Sequencer(Protocol):
    """The module `sequence` of an ISA."""

    def wrapper(self, target: Target, callee: Contract) -> Function | None:
        """Saves what C needs saved around a private kernel. None where kernels gain little from being private."""

    def fused_builder(self, builder: Builder) -> Builder:
        """For a fused kernel, whose proof knows more ways to correct a result."""

    def finish_private(self, target: Target, function: Function) -> Function:
        """A private kernel, with whatever that convention allows beyond saving no register."""

    def routines(self, target: Target, bodies: Mapping[str, Sequence[Call]], tier: Tier) -> list[Function]:
        """One for each symbol, in order. Later ones may use code of the first."""


def sequencer_for(target: Target) -> Sequencer:
    sequencer: Sequencer = importlib.import_module(f"limbsmith.generator.isa.{target.isa}.sequence")
    return sequencer


def label(name: str) -> Instruction:
    return Instruction(LABEL, (Symbol(name),))
