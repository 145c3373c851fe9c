"""Runs compiled C# kernels on .NET, with and without intrinsics, and on Mono. They must all agree."""

import contextlib
import os
import select
import struct
import subprocess
import weakref
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from limbsmith.targets.target import Target
from limbsmith.verify.arguments import PAINT, Argument
from limbsmith.verify.emulator import EmulationError, Emulator, Outcome, Run
from limbsmith.verify.image import Image
from limbsmith.verify.isa.csharp.runtimes import DOTNET, WITHOUT_INTRINSICS, Runtime
from limbsmith.verify.isa.csharp.toolchain import ManagedImage, driver_for

_GUARD = PAINT * 64
# The first call of a long kernel includes compiling it.
_SECONDS = 120
# Optimised from the first call, as a kernel in use soon is.
_OPTIMISED = {"DOTNET_TieredCompilation": "0", "DOTNET_gcConcurrent": "0", "DOTNET_EnableDiagnostics": "0"}
# Mono would otherwise start a debugger on a crash, and leave its dumps in the current folder.
_NO_DUMPS = {"MONO_DEBUG": "no-gdb-backtrace", "MONO_CRASH_NOFILE": "1"}
_REPLY = struct.Struct("<?qi")


class _Reply(NamedTuple):
    result: int
    memory: bytes


def _block(content: bytes) -> bytes:
    return struct.pack("<i", len(content)) + content


class _Driver:
    """Driver.cs, in a process of its own. It starts at the first request, and again after a crash."""

    def __init__(self, name: str, runtime: Runtime, assembly: bytes, variables: Mapping[str, str]) -> None:
        self.name = name
        self._runtime = runtime
        self._assembly = assembly
        self._variables = runtime.variables(**_OPTIMISED, **_NO_DUMPS, **variables)
        self._process: subprocess.Popen[bytes] | None = None

    def send(self, request: bytes) -> None:
        if self._process is None:
            command, pipe = self._runtime.command(driver_for(self._runtime)), subprocess.PIPE
            self._process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=self._variables
            )
            request = _block(self._assembly) + request
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(request)
            self._process.stdin.flush()

    def receive(self, size: int) -> _Reply:
        threw, result, length = _REPLY.unpack(self._read(_REPLY.size))
        # A runtime that is going down may print anything.
        if not (0 < length < 200 if threw else length == size):
            raise EmulationError(f"on {self.name}, it crashed")
        content = self._read(length)
        if threw:
            raise EmulationError(f"on {self.name}, it threw {content.decode('ascii', 'replace')}")
        return _Reply(result, content)

    def _read(self, size: int) -> bytes:
        assert self._process and self._process.stdout
        pipe, content = self._process.stdout.fileno(), b""
        while len(content) < size:
            if not (select.select([pipe], [], [], _SECONDS)[0] and (more := os.read(pipe, size - len(content)))):
                raise EmulationError(f"on {self.name}, it crashed or did not return")
            content += more
        return content

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            with contextlib.suppress(BrokenPipeError):
                process.__exit__(None, None, None)


# A runtime is slow to start, so its drivers serve every kernel for as long as their image lives. Keyed by its id.
_DRIVERS: dict[int, list[_Driver]] = {}


def _drivers_of(image: ManagedImage) -> list[_Driver]:
    if id(image) not in _DRIVERS:
        drivers = _DRIVERS[id(image)] = []
        for runtime, assembly in image.assemblies.items():
            drivers.append(_Driver(runtime.name, runtime, assembly, {}))
            if runtime.name == DOTNET:
                drivers.append(_Driver(f"{DOTNET} without intrinsics", runtime, assembly, WITHOUT_INTRINSICS))
        weakref.finalize(image, _dismiss, id(image))
    return _DRIVERS[id(image)]


def _dismiss(key: int) -> None:
    for driver in _DRIVERS.pop(key):
        driver.stop()


class ManagedEmulator(Emulator):
    """Calls kernels only, and by name: managed code has no addresses to write, read or execute."""

    cycle_basis = "not modelled"

    def __init__(self, image: Image, target: Target) -> None:
        super().__init__(image)
        assert isinstance(image, ManagedImage)
        self._drivers = _drivers_of(image)
        *others, last = (driver.name for driver in self._drivers)
        self.name = f"{', '.join(others)} and {last}" if others else last

    def write(self, address: int, content: bytes) -> None:
        raise TypeError("Managed code has no addresses.")

    def read(self, address: int, size: int) -> bytes:
        raise TypeError("Managed code has no addresses.")

    def execute(self, entry: int, arguments: Sequence[int], limit: int, watched: int | None) -> Outcome:
        raise TypeError("Managed code has no addresses.")

    def close(self) -> None:
        """The drivers belong to the image."""

    def call(
        self, symbol: str, *arguments: Argument, misalign: int = 0, watch: str | None = None, limit: int | None = None
    ) -> Run:
        contract = self.image.kernels[symbol]
        arrays = {id(each): each for each in arguments if isinstance(each, bytearray)}
        memory, starts = _GUARD + PAINT * misalign, {}
        for key, array in arrays.items():
            starts[key] = len(memory)
            memory += array + _GUARD
        request = _block(symbol.encode()) + _block(memory) + struct.pack("<i", len(arguments))
        for each in arguments:
            if isinstance(each, bytearray):
                request += struct.pack("<QQ", starts[id(each)], len(each) // contract.limb_bytes)
            else:
                assert isinstance(each, int)
                request += struct.pack("<QQ", each % (1 << 64), 0)

        result, after = self._agreed_reply(request, len(memory))
        outside = bytearray(after)
        for key, array in arrays.items():
            place = slice(starts[key], starts[key] + len(array))
            array[:], outside[place] = after[place], PAINT * len(array)
        if outside.strip(PAINT):
            raise EmulationError("it wrote outside its arguments")
        return Run(result, None, b"")

    def _agreed_reply(self, request: bytes, size: int) -> _Reply:
        try:
            for driver in self._drivers:
                driver.send(request)
            replies = [driver.receive(size) for driver in self._drivers]
        except BaseException:
            # A reply that was left unread would be taken for the next one.
            for driver in self._drivers:
                driver.stop()
            raise
        for driver, reply in zip(self._drivers, replies, strict=True):
            if reply != replies[0]:
                raise EmulationError(f"its result on {driver.name} is not the one on {self._drivers[0].name}")
        return replies[0]
