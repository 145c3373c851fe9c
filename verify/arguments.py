"""What a function in an emulator can be given, besides numbers and byte arrays."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

PAINT = b"\xa5"


@dataclass(frozen=True)
class Address:
    """The pointer that C holds to a global function or variable."""

    symbol: str


@dataclass(frozen=True)
class InFlash:
    """Bytes that are written over a constant array in program memory before the call, and passed by its address."""

    symbol: str
    content: bytes


@dataclass(eq=False)
class Size:
    """A size_t, passed by address and updated."""

    value: int = 0


class Pointers:
    """A structure of pointer-sized members, passed by address."""

    def __init__(self, *members: "Argument") -> None:
        self.members = members


class Opaque:
    """Aligned memory in the machine's own layout. It may move between calls, so it must not point to arguments."""

    def __init__(self, size: int, fill: int = PAINT[0]) -> None:
        self.content = bytearray([fill] * size)
        # For an emulator that repeats each call in the other byte order.
        self.big_endian_content = bytearray(self.content)


Stored: TypeAlias = bytearray | Size | Pointers | Opaque
Argument: TypeAlias = int | Address | InFlash | Stored | None


def stored(arguments: Iterable[Argument]) -> dict[int, Stored]:
    """Everything among the arguments that needs memory, once each, by identity."""

    def walk(values: Iterable[Argument]) -> Iterator[Stored]:
        for value in values:
            if isinstance(value, Stored):
                yield value
            if isinstance(value, Pointers):
                yield from walk(value.members)

    return {id(value): value for value in walk(arguments)}
