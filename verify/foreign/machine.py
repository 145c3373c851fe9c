"""What the tests of a foreign function need from an emulator."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(eq=False)
class Array:
    """Passed by address, and updated by the call. The same one twice is the same address."""

    name: str
    content: bytearray
    writable: bool


class Call(NamedTuple):
    result: int
    # Instructions or cycles, where they were counted.
    work: int | None = None
    # The address of each instruction, and the places that it reads and writes.
    trace: Sequence[tuple[int, ...]] = ()


class StoppedError(Exception):
    def __init__(self, reason: str, address: int | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.address = address


class MisbehavedError(StoppedError):
    """The function did what no function that keeps the contract does."""


class CannotRunError(StoppedError):
    """The emulator could not go on, which says nothing against the function."""


class NoReturnError(CannotRunError):
    """The budget ran out."""


class Machine(ABC):
    name: str

    @abstractmethod
    def call(self, arguments: Sequence[Array | int], closely: bool) -> Call:
        """A call that is followed closely is slower, and records all that the emulator can."""

    @abstractmethod
    def close(self) -> None: ...
