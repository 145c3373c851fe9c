"""Where a Thumb call goes, through any veneer that GNU ld or LLD put in its way."""

from typing import NamedTuple

from limbsmith.verify.linked.firmware import Firmware
from limbsmith.verify.linked.relocations import MOVE_MASK, moved_half, signed

# R_ARM_THM_CALL and R_ARM_THM_JUMP24.
BRANCHES = (10, 30)
OPCODE_MASK = 0xD000F800
_MOVW_IP, _MOVT_IP, _BX_IP = 0x0C00F240, 0x0C00F2C0, 0x4760


class Veneer(NamedTuple):
    destination: int
    changes_r12: bool


# The code before the destination's word, and whether it changes r12.
_WITH_LITERAL = {
    # ldr.w pc, [pc, #-0]
    bytes.fromhex("5ff8 00f0"): False,
    # push {r0}; ldr r0, [pc, #8]; mov ip, r0; pop {r0}; bx ip; nop
    bytes.fromhex("01b4 0248 8446 01bc 6047 00bf"): True,
    # push {r0, r1}; ldr r0, [pc, #4]; str r0, [sp, #4]; pop {r0, pc}
    bytes.fromhex("03b4 0148 0190 01bd"): False,
}


def branch_distance(instruction: int) -> int:
    """Of BL or B.W, from the end of the instruction."""
    sign = instruction >> 10 & 1
    high, low = (1 ^ sign ^ instruction >> place & 1 for place in (29, 27))
    bits = sign << 24 | high << 23 | low << 22 | (instruction & 0x3FF) << 12 | (instruction >> 16 & 0x7FF) << 1
    return signed(bits, 25)


def veneer_at(firmware: Firmware, address: int) -> Veneer | None:
    def word(offset: int, size: int = 4) -> int:
        content = firmware.read(address + offset, size)
        return int.from_bytes(content, "little") if len(content) == size else 0

    if not firmware.can_run(address):
        return None
    found = None
    if (word(0) & ~MOVE_MASK, word(4) & ~MOVE_MASK, word(8, 2)) == (_MOVW_IP, _MOVT_IP, _BX_IP):
        found = Veneer(moved_half(word(4)) << 16 | moved_half(word(0)), changes_r12=True)
    for code, changes_r12 in _WITH_LITERAL.items():
        if address % 4 == 0 and firmware.read(address, len(code)) == code:
            found = Veneer(word(len(code)), changes_r12)
    # Without the Thumb bit the jump would fault.
    return found._replace(destination=found.destination - 1) if found and found.destination & 1 else None
