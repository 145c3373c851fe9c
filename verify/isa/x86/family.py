"""How x86 code is built, lifted and run."""

import functools

from limbsmith.targets.target import Target
from limbsmith.verify.families import Family
from limbsmith.verify.isa.x86.cycles import modelled_cycles
from limbsmith.verify.isa.x86.emulator import X86Emulator
from limbsmith.verify.isa.x86.lifter import x86_decoder
from limbsmith.verify.isa.x86.toolchain import x86_toolchain
from limbsmith.verify.isa.x86.vectors import VectorLifter


def describe(target: Target) -> Family:
    return Family(
        x86_toolchain(target), functools.partial(x86_decoder, target), VectorLifter, X86Emulator, modelled_cycles
    )
