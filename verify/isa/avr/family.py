"""How AVR code is built, lifted and run."""

from limbsmith.targets.target import Target
from limbsmith.verify.families import Family
from limbsmith.verify.isa.avr.emulator import AvrEmulator
from limbsmith.verify.isa.avr.lifter import AvrLifter, avr_decoder
from limbsmith.verify.toolchain import Toolchain


def describe(target: Target) -> Family:
    return Family(
        Toolchain("avr-", "gcc-avr avr-libc", (f"-mmcu={target.cpu}",), "-Os"), avr_decoder, AvrLifter, AvrEmulator
    )
