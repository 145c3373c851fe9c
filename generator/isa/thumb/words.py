"""Lowers a program of word operations for the target's Thumb core."""

from limbsmith.generator.backend import Function
from limbsmith.generator.ciphers.program import Program
from limbsmith.generator.isa.thumb.words_narrow import NarrowLowering
from limbsmith.generator.isa.thumb.words_wide import WideLowering
from limbsmith.targets.target import Target


def lower(program: Program, target: Target) -> Function:
    return (WideLowering if "thumb2" in target.core.features else NarrowLowering)(program, target).function()
