"""Adds up the cost of the blocks that Unicorn enters: in C where the host has a compiler, since that is far quicker."""

import ctypes
import functools
import signal
from collections.abc import Callable
from pathlib import Path

import unicorn
from unicorn.unicorn_py3.unicorn import uclib

from limbsmith.targets.errors import MissingToolError
from limbsmith.verify.toolchain import build_driver, find_tool

# An address and a size.
Block = tuple[int, int]
_POLL_INTERVAL = 1 << 16
_NOWHERE = 1
_Cost = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_uint64, ctypes.c_uint64)
_Poll = ctypes.CFUNCTYPE(None)


class _State(ctypes.Structure):
    """The start of counter.c's structure."""

    _fields_ = (
        *((name, ctypes.c_uint64) for name in ("cycles", "last_sighting", "longest_gap", "watched", "earlier")),
        ("blocks", ctypes.c_uint64),
        ("cost", _Cost),
        ("poll", _Poll),
    )


@functools.cache
def compiled_hook() -> ctypes.CDLL | None:
    flags = ("-shared", "-fPIC", "-ffreestanding", "-nostdlib", "-fno-stack-protector")
    try:
        return ctypes.CDLL(str(build_driver(find_tool("gcc", "gcc"), Path(__file__).with_suffix(".c"), flags, "gcc")))
    except (MissingToolError, OSError):
        return None


class BlockCounter:
    def __init__(self, core: unicorn.Uc, cost: Callable[[Block | None, Block], int]) -> None:
        self._core, self._cost = core, cost
        self._limit = 0
        self._error: Exception | None = None
        if hook := compiled_hook():
            memory = bytearray(ctypes.c_uint64.in_dll(hook, "counter_bytes").value)
            self._state = _State.from_buffer(memory)
            self._state.cost, self._state.poll = _Cost(self._step_cost), _Poll(self._poll)
            # Unicorn's own hook_add takes only Python functions. A range that ends before it starts is everything.
            everywhere = ctypes.c_uint64(1), ctypes.c_uint64(0)
            function, state = ctypes.cast(hook.enter_block, ctypes.c_void_p), ctypes.byref(self._state)
            handle = ctypes.byref(ctypes.c_size_t())
            if status := uclib.uc_hook_add(core._uch, handle, unicorn.UC_HOOK_BLOCK, function, state, *everywhere):
                raise unicorn.UcError(status)
        else:
            self._state = _State()
            self._known_cost = functools.cache(self._step_cost)
            core.hook_add(unicorn.UC_HOOK_BLOCK, self._enter_block)

    def run(self, start: int, stop: int, limit: int, watched: int | None, last_cost: int) -> tuple[int, int]:
        """The total cost, and the longest stretch of it that does not pass the watched address."""
        state = self._state
        state.cycles = state.last_sighting = state.longest_gap = state.earlier = state.blocks = 0
        state.watched, self._limit = _NOWHERE if watched is None else watched, limit
        # A KeyboardInterrupt inside a callback would be swallowed, and lose that block's cycles.
        unblocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            self._core.emu_start(start, stop)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)
        if self._error:
            raise self._error
        total = state.cycles + last_cost
        return total, max(state.longest_gap, total - state.last_sighting)

    def _step_cost(self, earlier: int, block: int) -> int:
        try:
            return self._cost(_unpacked(earlier) if earlier else None, _unpacked(block))
        except Exception as error:
            # An exception cannot pass through C.
            self._error = error
            self._core.emu_stop()
            return 0

    def _poll(self) -> None:
        if max(self._state.cycles, self._state.blocks) > self._limit or signal.SIGINT in signal.sigpending():
            self._core.emu_stop()

    def _enter_block(self, _core: object, address: int, size: int, _data: object) -> None:
        state, block = self._state, size << 32 | address
        if address == state.watched:
            state.longest_gap = max(state.longest_gap, state.cycles - state.last_sighting)
            state.last_sighting = state.cycles
        state.cycles += self._known_cost(state.earlier, block)
        state.earlier = block
        state.blocks += 1
        if state.blocks % _POLL_INTERVAL == 0:
            self._poll()


def _unpacked(block: int) -> Block:
    return block & 0xFFFFFFFF, block >> 32
