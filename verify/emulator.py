"""Calls the functions of an image on an emulated core."""

import contextlib
import struct
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from limbsmith.verify.image import Image

PAINT = b"\xa5"
_GUARD = 16
# Instructions or cycles: far more than any operation takes, and a few seconds of emulation.
RUN_LIMIT = 400_000_000


class EmulationError(Exception):
    """The function crashed, did not return, or broke the calling convention."""


@dataclass(frozen=True)
class Run:
    """`stack` holds what the call left on the stack, down to the deepest byte that it changed."""

    result: int
    cycles: int | None
    stack: bytes


class Emulator(ABC):
    name: str
    # "exact", "modelled" or "not modelled"
    cycle_basis: str
    # Arrays go at the bottom of this memory, and the stack grows down from its top.
    arena: range

    def __init__(self, image: Image) -> None:
        self.image = image

    @abstractmethod
    def write(self, address: int, content: bytes) -> None: ...

    @abstractmethod
    def read(self, address: int, size: int) -> bytes: ...

    @abstractmethod
    def execute(self, entry: int, arguments: Sequence[int]) -> tuple[int, int | None]:
        """The returned register, and the cycles from the first instruction through the return."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, symbol: str, *arguments: int | bytearray, misalign: int = 0) -> Run:
        """A bytearray is passed by address and updated; the same one twice is the same address."""
        memory = bytearray(PAINT * len(self.arena))
        places: dict[int, slice] = {}
        free = _GUARD + -self.arena.start % 8
        arrays = {id(array): array for array in arguments if isinstance(array, bytearray)}
        for key, array in arrays.items():
            places[key] = slice(free + misalign, free + misalign + len(array))
            memory[places[key]] = array
            free += (misalign + len(array) + 7) // 8 * 8 + _GUARD
        if free >= len(self.arena):
            raise EmulationError("its arguments do not fit the RAM")
        self.write(self.arena.start, bytes(memory))
        registers = [each if isinstance(each, int) else self.arena[places[id(each)].start] for each in arguments]
        result, cycles = self.execute(self.image.address_of(symbol), registers)

        after = bytearray(self.read(self.arena.start, len(self.arena)))
        for key, array in arrays.items():
            array[:] = after[places[key]]
            after[places[key]] = PAINT * len(array)
        if after[:free] != PAINT * free:
            raise EmulationError("it wrote outside its arguments, or its stack outgrew the RAM")
        return Run(result, cycles, bytes(after[free:].lstrip(PAINT)))


class DrivenEmulator(Emulator):
    """An emulator in a process of its own, which speaks the protocol of driver.h. Bad code cannot take us down."""

    byte_order = "<"
    _WRITE, _READ, _LOAD, _CALL = range(4)
    _FAULTS = ("", "it crashed or did not return", "it did not restore the registers that it must")

    def __init__(self, image: Image, command: Sequence[str | Path]) -> None:
        super().__init__(image)
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        start, stop = struct.unpack(f"{self.byte_order}2Q", self._exchange(b"", 16))
        self.arena = range(start, stop)

    def _exchange(self, request: bytes, reply_size: int) -> bytes:
        assert self._process.stdin and self._process.stdout
        try:
            self._process.stdin.write(request)
            self._process.stdin.flush()
        except BrokenPipeError:
            raise EmulationError(self._FAULTS[1]) from None
        reply: bytes = self._process.stdout.read(reply_size)
        if len(reply) != reply_size:
            raise EmulationError(self._FAULTS[1])
        return reply

    def load_code(self, address: int, content: bytes) -> None:
        self._exchange(struct.pack(f"{self.byte_order}3Q", self._LOAD, address, len(content)) + content, 0)

    def write(self, address: int, content: bytes) -> None:
        self._exchange(struct.pack(f"{self.byte_order}3Q", self._WRITE, address, len(content)) + content, 0)

    def read(self, address: int, size: int) -> bytes:
        return self._exchange(struct.pack(f"{self.byte_order}3Q", self._READ, address, size), size)

    def execute(self, entry: int, arguments: Sequence[int]) -> tuple[int, int | None]:
        request = struct.pack(
            f"{self.byte_order}9Q", self._CALL, entry, RUN_LIMIT, *arguments, *[0] * (6 - len(arguments))
        )
        fault, result, cycles = struct.unpack(f"{self.byte_order}3Q", self._exchange(request, 24))
        if fault:
            raise EmulationError(self._FAULTS[fault])
        return result, cycles or None

    def close(self) -> None:
        self._process.kill()
        with contextlib.suppress(BrokenPipeError):
            self._process.__exit__(None, None, None)
