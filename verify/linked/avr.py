"""AVR branches by what they do, since -mrelax changes their encoding and moves the code after them."""

from typing import NamedTuple

from limbsmith.verify.linked.relocations import signed

CALL, JUMP = "call", "jump"
RETURN = bytes.fromhex("0895")
# R_AVR_7_PCREL, R_AVR_13_PCREL and R_AVR_CALL.
BRANCHES = (2, 3, 18)


class Branch(NamedTuple):
    """`action` is CALL, JUMP, or the opcode of a conditional branch."""

    action: str | int
    size: int
    destination: int


def branch_in(code: bytes, address: int) -> Branch | None:
    word = int.from_bytes(code[:2], "little")
    if word & 0xFE0C == 0x940C and len(code) >= 4:
        high = word >> 3 & 0x3E | word & 1
        return Branch(CALL if word & 2 else JUMP, 4, 2 * (high << 16 | int.from_bytes(code[2:4], "little")))
    if word & 0xE000 == 0xC000:
        return Branch(CALL if word & 0x1000 else JUMP, 2, address + 2 + 2 * signed(word & 0xFFF, 12))
    if word & 0xF800 == 0xF000:
        return Branch(word & 0xFC07, 2, address + 2 + 2 * signed(word >> 3 & 0x7F, 7))
    return None


def has_address_word(code: bytes) -> bool:
    """LDS and STS."""
    return int.from_bytes(code[:2], "little") & 0xFC0F == 0x9000


def skips(code: bytes) -> bool:
    """CPSE, SBRC, SBRS, SBIC and SBIS."""
    word = int.from_bytes(code[:2], "little")
    return word & 0xFC00 == 0x1000 or word & 0xFC08 == 0xFC00 or word & 0xFD00 == 0x9900
