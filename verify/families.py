"""The parts of the verifier that differ from one instruction set to the next."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from limbsmith.targets.contract import Contract
from limbsmith.targets.target import Target
from limbsmith.verify.emulator import Emulator
from limbsmith.verify.image import Image
from limbsmith.verify.lifter import Decoded, Decoder, Lifter
from limbsmith.verify.program import MachineProgram, Program
from limbsmith.verify.toolchain import Toolchain


@dataclass(frozen=True)
class Family:
    """Proved from the assembled bytes."""

    toolchain: Toolchain
    decoder: Callable[[Image], Decoder]
    lifter: Callable[[Contract, Target, Decoder], Lifter]
    emulator: Callable[[Image, Target], Emulator]
    # For an emulator that counts no cycles.
    cycles_of_trace: Callable[[Sequence[Decoded]], int] | None = None
    suffix: ClassVar[str] = ".S"
    shared_files: ClassVar[tuple[str, ...]] = ()

    def program(self, contract: Contract, target: Target, image: Image) -> Program:
        entry, decode = image.address_of(contract.symbol), self.decoder(image)
        return MachineProgram(entry, target, image, self.toolchain, decode, self.lifter, self.cycles_of_trace)


@dataclass(frozen=True)
class SourceFamily:
    """Proved from the text, so that the compiler is trusted."""

    toolchain: Toolchain
    emulator: Callable[[Image, Target], Emulator]
    program: Callable[[Contract, Target, Image], Program]
    suffix: str
    # Sources that the kernels of a folder have in common.
    shared_files: tuple[str, ...] = ()


def family_for(target: Target) -> Family | SourceFamily:
    module = importlib.import_module(f"limbsmith.verify.isa.{target.isa}.family")
    family: Family | SourceFamily = module.describe(target)
    return family


def trusts_compiler(target: Target) -> bool:
    return isinstance(family_for(target), SourceFamily)


def toolchain_for(target: Target) -> Toolchain:
    return family_for(target).toolchain
