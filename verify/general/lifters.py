"""Chooses the lifter for someone else's code."""

from limbsmith.targets.contract import Contract
from limbsmith.targets.target import Target
from limbsmith.verify.general.machine import GeneralLifter
from limbsmith.verify.image import Image
from limbsmith.verify.isa.avr.general import GeneralAvrLifter
from limbsmith.verify.isa.avr.lifter import avr_decoder
from limbsmith.verify.isa.thumb.general import GeneralThumbLifter, stateless_decoder
from limbsmith.verify.isa.x86.general import GeneralX86Lifter
from limbsmith.verify.isa.x86.lifter import x86_decoder


def general_lifter(contract: Contract, target: Target, image: Image) -> GeneralLifter:
    """Its memory holds no constants until `read_table` is set."""
    if target.isa == "avr":
        return GeneralAvrLifter(contract, target, avr_decoder(image))
    if target.isa == "thumb":
        return GeneralThumbLifter(contract, target, stateless_decoder(image))
    return GeneralX86Lifter(contract, target, x86_decoder(target, image))
