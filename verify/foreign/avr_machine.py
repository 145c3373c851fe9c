"""Runs a foreign AVR function on simavr."""

import dataclasses
from collections.abc import Sequence

from limbsmith.targets.errors import BadInputError
from limbsmith.targets.target import Target
from limbsmith.verify.emulator import BROKE_CONVENTION, EmulationError
from limbsmith.verify.foreign.machine import Array, Call, CannotRunError, Machine, MisbehavedError, NoReturnError
from limbsmith.verify.foreign.subject import ENTRY, Subject
from limbsmith.verify.image import Segment
from limbsmith.verify.isa.avr.emulator import AvrEmulator
from limbsmith.verify.lifter import MAX_STEPS

MAX_CYCLES = 2 * MAX_STEPS
# avr-ld places EEPROM and the fuses from here on.
_EEPROM = 0x810000
_JUMP_TO_ITSELF = b"\xff\xcf"


class AvrMachine(Machine):
    name = AvrEmulator.name

    def __init__(self, subject: Subject, target: Target) -> None:
        segments = [_stopping(each, subject) for each in subject.image.segments if each.address < _EEPROM]
        try:
            self._emulator = AvrEmulator(dataclasses.replace(subject.image, segments=segments), target)
            # The driver refuses what does not fit by ending, which only the next answer shows.
            self._emulator.read(0, 1)
        except EmulationError:
            raise BadInputError(f"{subject.file} does not fit the memory of the {target.cpu}.") from None

    def call(self, arguments: Sequence[Array | int], closely: bool) -> Call:
        words = [each.content if isinstance(each, Array) else each for each in arguments]
        try:
            run = self._emulator.call(ENTRY, *words, limit=MAX_CYCLES)
        except EmulationError as error:
            reason = str(error)
            if reason == BROKE_CONVENTION or reason.startswith("it wrote outside"):
                raise MisbehavedError(reason) from None
            if "did not return" in reason:
                raise NoReturnError(f"it crashed, or has not returned after {MAX_CYCLES:,} cycles") from None
            raise CannotRunError(reason) from None
        return Call(run.result, run.cycles)

    def close(self) -> None:
        self._emulator.close()


def _stopping(segment: Segment, subject: Subject) -> Segment:
    """An instruction with an unresolved operand must not run on, and give a result that passes for the function's."""
    content = bytearray(segment.content)
    for place in subject.unresolved if segment.executable else ():
        if 0 <= (start := place - segment.address) < len(content) - 1:
            content[start : start + 2] = _JUMP_TO_ITSELF
    return dataclasses.replace(segment, content=bytes(content))
