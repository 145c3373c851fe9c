"""How portable C is built, lifted and run."""

from limbsmith.targets.target import Target
from limbsmith.verify.families import SourceFamily
from limbsmith.verify.isa.c.emulator import BothOrdersEmulator
from limbsmith.verify.isa.c.program import CProgram
from limbsmith.verify.isa.c.toolchain import portable_toolchain


def describe(target: Target) -> SourceFamily:
    return SourceFamily(portable_toolchain(), BothOrdersEmulator, CProgram, ".c")
