"""As much DER as keys need. `cryptography` lacks some of our curves, and does not say why it refuses a file."""

from typing import NamedTuple

from limbsmith.targets.errors import BadInputError

INTEGER, BITS, OCTETS, OID, SEQUENCE = 2, 3, 4, 6, 0x30
# Optional members: [0] and [1] around another element, and [1] in place of a bit string's tag.
FIRST_OPTION, SECOND_OPTION, IMPLICIT_BITS = 0xA0, 0xA1, 0x81
TIMES = (0x17, 0x18)
_MAX_OID_BYTES = 32
_MAX_MEMBERS = 64


def damaged() -> BadInputError:
    return BadInputError("its DER structure is damaged, or is not that of a key.")


class Element(NamedTuple):
    tag: int
    content: bytes

    def __repr__(self) -> str:
        return f"Element({self.tag:#x}, {len(self.content)} bytes)"

    def expect(self, tag: int) -> bytes:
        if self.tag != tag:
            raise damaged()
        return self.content

    def members(self, least: int = 0, tag: int = SEQUENCE) -> list["Element"]:
        rest = self.expect(tag)
        members: list[Element] = []
        while rest:
            member, missing, rest = split(rest)
            if missing or len(members) == _MAX_MEMBERS:
                raise damaged()
            members.append(member)
        if len(members) < least:
            raise damaged()
        return members

    def integer(self) -> int:
        """Unsigned: no key has a negative number, and some writers leave out the sign byte."""
        return int.from_bytes(self.expect(INTEGER), "big")

    def bit_string(self, tag: int = BITS) -> bytes:
        if self.expect(tag)[:1] != b"\0":
            raise damaged()
        return self.content[1:]

    def oid(self) -> str:
        if not 0 < len(self.expect(OID)) <= _MAX_OID_BYTES or self.content[-1] & 0x80:
            raise damaged()
        arcs, arc = [], 0
        for byte in self.content:
            arc = arc << 7 | byte & 0x7F
            if byte < 0x80:
                arcs.append(arc)
                arc = 0
        root = min(arcs[0] // 40, 2)
        return ".".join(map(str, (root, arcs[0] - 40 * root, *arcs[1:])))


def split(data: bytes) -> tuple[Element, bool, bytes]:
    """The first element, whether the data ends before it does, and what follows it."""
    if len(data) < 2:
        return Element(0, b""), True, b""
    start, length = 2, data[1]
    if length >= 0x80:
        start += length - 0x80
        if not 2 < start <= 6:
            raise damaged()
        length = int.from_bytes(data[2:start], "big")
    return Element(data[0], data[start : start + length]), len(data) < start + length, data[start + length :]


def only(data: bytes) -> Element:
    element, missing, rest = split(data)
    if missing or rest:
        raise damaged()
    return element
