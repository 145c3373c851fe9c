"""The parts of the verifier that differ from one instruction set to the next."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from limbsmith.targets.contract import Contract
from limbsmith.targets.target import Target
from limbsmith.verify.emulator import Emulator
from limbsmith.verify.image import Image
from limbsmith.verify.lifter import Decoded, Decoder, Lifter
from limbsmith.verify.toolchain import Toolchain


@dataclass(frozen=True)
class Family:
    toolchain: Toolchain
    decoder: Callable[[Image], Decoder]
    lifter: Callable[[Contract, Target, Decoder], Lifter]
    emulator: Callable[[Image, Target], Emulator]
    # For an emulator that counts no cycles.
    cycles_of_trace: Callable[[Sequence[Decoded]], int] | None = None


def family_for(target: Target) -> Family:
    family: Family = importlib.import_module(f"limbsmith.verify.isa.{target.isa}.family").describe(target)
    return family


def toolchain_for(target: Target) -> Toolchain:
    return family_for(target).toolchain
