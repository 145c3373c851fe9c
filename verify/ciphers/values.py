"""What a register or a byte of memory can hold, besides bits."""

from dataclasses import dataclass

from limbsmith.verify.ciphers.terms import Bits
from limbsmith.verify.findings import NotProvedError


@dataclass(frozen=True)
class Place:
    """An address in a region whose own address is unknown."""

    region: str
    offset: int = 0


@dataclass(frozen=True)
class Count:
    """The kernel's argument `batches`, plus `offset`."""

    offset: int = 0


@dataclass(frozen=True)
class Piece:
    """Byte `index` of an address or a count that takes `size` bytes."""

    whole: Place | Count
    index: int
    size: int


Value = Bits | Place | Count | Piece
Byte = Bits | Piece


def bits_of(value: Value) -> Bits:
    if not isinstance(value, tuple):
        raise NotProvedError("value", "an address or a count is used as data")
    return value


def bytes_of(value: Value, size: int) -> list[Byte]:
    if isinstance(value, Place | Count):
        return [Piece(value, index, size) for index in range(size)]
    if isinstance(value, Piece) and size == 1:
        return [value]
    return [bits_of(value)[8 * index : 8 * index + 8] for index in range(size)]


def from_bytes(pieces: list[Byte]) -> Value:
    if isinstance(first := pieces[0], Piece):
        if pieces == bytes_of(first.whole, first.size):
            return first.whole
        if len(pieces) == 1:
            return first
    return tuple([bit for piece in pieces for bit in bits_of(piece)])
