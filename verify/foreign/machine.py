"""What the tests of a foreign function need from an emulator."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from limbsmith.verify.trace import Trace

BRANCH_DIFFERS, ADDRESS_DIFFERS = "the branch depends on the data", "the address depends on the data"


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
    # Of a call that was followed closely, one of these. A step is an instruction's address and the places it touches.
    steps: Sequence[tuple[int, ...]] = ()
    trace: Trace | None = None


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
    def difference(self, first: Call, second: Call) -> tuple[str, int | None] | None:
        """How two calls ran differently, and at which instruction if that is known."""

    @abstractmethod
    def close(self) -> None: ...
