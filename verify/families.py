"""The parts of the verifier that differ from one instruction set to the next."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from limbsmith.targets.contract import Contract
from limbsmith.targets.target import Target
from limbsmith.verify.emulator import Emulator
from limbsmith.verify.image import Image
from limbsmith.verify.isa.avr.emulator import AvrEmulator
from limbsmith.verify.isa.avr.lifter import AvrLifter, avr_decoder
from limbsmith.verify.isa.thumb.emulator import ThumbEmulator
from limbsmith.verify.isa.thumb.lifter import ThumbLifter, thumb_decoder
from limbsmith.verify.isa.x86.cycles import modelled_cycles
from limbsmith.verify.isa.x86.emulator import X86Emulator
from limbsmith.verify.isa.x86.lifter import X86Lifter, x86_decoder
from limbsmith.verify.lifter import Decoded, Decoder, Lifter


@dataclass(frozen=True)
class Family:
    decoder: Callable[[Image], Decoder]
    lifter: Callable[[Contract, Target, Decoder], Lifter]
    emulator: Callable[[Image, Target], Emulator]
    # For an emulator that counts no cycles.
    cycles_of_trace: Callable[[Sequence[Decoded]], int] | None = None


FAMILIES = {
    "avr": Family(avr_decoder, AvrLifter, AvrEmulator),
    "thumb": Family(thumb_decoder, ThumbLifter, ThumbEmulator),
    "x86": Family(x86_decoder, X86Lifter, X86Emulator, modelled_cycles),
}
