"""Turns cells into addresses. Spills are whole registers, so with 16-bit limbs they lie apart from the arrays."""

from collections.abc import Sequence

from limbsmith.generator.backend import with_addresses
from limbsmith.generator.frame import spill_to_frame
from limbsmith.generator.ir import Instruction, comment
from limbsmith.generator.isa.thumb.registers import SP
from limbsmith.generator.register_pool import SPILLS


def lay_out(code: Sequence[Instruction], limb_bytes: int) -> tuple[list[Instruction], int]:
    """The code with addresses for cells, and the size of its frame in bytes."""
    if limb_bytes == 4:
        placed, words = spill_to_frame(code)
        return with_addresses(placed, SP, 4), 4 * words
    hidden = comment("")
    spills, words = spill_to_frame([step if _is_spill(step) else hidden for step in code])
    arrays, halves = spill_to_frame([hidden if _is_spill(step) else step for step in code], first_index=2 * words)
    both = zip(with_addresses(spills, SP, 4), with_addresses(arrays, SP, 2), strict=True)
    return [other if spill is hidden else spill for spill, other in both], 4 * -(-halves // 2)


def _is_spill(step: Instruction) -> bool:
    return (cell := step.cell()) is not None and cell.buffer is SPILLS
