"""AES by the processor's own instructions: AES-NI on one block at a time, and VAES on two.

With rd1+, round 2 is split by the columns of its input. Only the first column depends on the counter's last byte, and
it depends on none of the four bytes before that. The table has its share of round 2, and the cache has the rest.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from limbsmith.generator.backend import Function
from limbsmith.generator.ciphers.engine import Engine, EngineRequest, engine_of
from limbsmith.generator.ir import Address, Immediate, Register, Table
from limbsmith.generator.isa.x86.registers import RAX, SYSTEM_V, R, sized
from limbsmith.generator.isa.x86.vector_listing import VectorListing, low_lane
from limbsmith.targets.cipher import (
    AES,
    BLOCK,
    DECRYPT,
    ENCRYPT,
    FILL,
    LAST_COUNTER_BYTE,
    REFRESH,
    ROUNDS,
    ROUNDS_AT,
    RUN,
    RUN_TABLED,
    SUBSTITUTE,
    Design,
    schedule_bytes,
)

_STATE, _OUT, _IN = SYSTEM_V.arguments[:3]
# The address of the last round key, less `keys_at`, and that of this turn's entries, less `table_at`.
_LAST_KEY, _ENTRIES = R[8], R[9]
_ROUNDS, _PAIR, _BYTE = (sized(register, 32) for register in (RAX, R[10], R[11]))
_FEWEST_ROUNDS, *_MORE_ROUNDS = sorted(ROUNDS[AES].values())
_COLUMN_BYTES, _CACHED_ROUNDS = 4, 2
# Every part of the state starts on a multiple of a vector's size, so an aligned state has no load across cache lines.
_KEYS_AT = 32
_CACHE_AT = _KEYS_AT + schedule_bytes(AES, _MORE_ROUNDS[-1])
_BATCH = 8
# Two units, each of which takes four cycles, need this many independent registers.
_IN_FLIGHT = 8


@dataclass(frozen=True)
class _Method:
    name: str
    lanes: int
    needs: tuple[str, ...]


_VAES, _AES_NI = _Method("vaes", 2, ("aes", "avx2", "vaes")), _Method("aesni", 1, ("aes",))


def engines(request: EngineRequest) -> list[Engine]:
    return [_engine(request, method) for method in ((_VAES, _AES_NI) if request.streams else (_AES_NI,))]


def _engine(request: EngineRequest, method: _Method) -> Engine:
    design = _design(request, method)
    routines = {role: _Kernel(request, design, method, role).written() for role in design.roles}
    return engine_of(method.name, design, request.target, routines)


def _design(request: EngineRequest, method: _Method) -> Design:
    common = {"keys_at": _KEYS_AT, "needs": method.needs, "batch": _BATCH if request.streams else 1}
    if not (request.streams and request.reaches("rd1+")):
        # The lower levels would save at most one instruction a block, and cost as much.
        return request.design(method.name, state_bytes=_CACHE_AT, **common)
    return request.design(
        method.name,
        state_bytes=_CACHE_AT + BLOCK + 256 * BLOCK,
        cache="rd1+",
        entry_bytes=BLOCK,
        tabled_batch=_IN_FLIGHT * method.lanes,
        **common,
    )


class _Kernel:
    def __init__(self, request: EngineRequest, design: Design, method: _Method, role: str) -> None:
        self._request, self._design, self._role = request, design, role
        self._blocks = design.blocks_of(role)
        self._code = VectorListing(min(method.lanes, self._blocks), vex=method.lanes > 1)
        self._free = list(self._code.registers)
        self._scratch = self._take()
        self._held_keys: dict[int, Register] = {}

    def written(self) -> tuple[Function, list[Table]]:
        bodies: dict[str, Callable[[], None]] = {
            SUBSTITUTE: self._substitute,
            ENCRYPT: self._encrypt,
            DECRYPT: self._decrypt,
            REFRESH: self._refresh,
            RUN: self._run,
            FILL: self._fill,
            RUN_TABLED: self._run_tabled,
        }
        bodies[self._role]()
        self._code.clear_vectors()
        self._code.emit("ret")
        return self._code.routine()

    # The kernels

    def _substitute(self) -> None:
        code, word = self._code, self._take()
        code.vector("movd", word, Address(_STATE))
        code.comment("With four equal columns, ShiftRows changes nothing.")
        code.vector("pshufd", word, word, Immediate(0))
        code.update("aesenclast", word, self._zero())
        code.vector("movd", Address(_STATE), word)

    def _encrypt(self) -> None:
        code, block = self._code, self._take()
        self._find_last_key()
        code.move(block, Address(_IN))
        code.update("pxor", block, self._key(0))
        self._middle_rounds([block], 1)
        code.update("aesenclast", block, self._key(0, _LAST_KEY))
        code.move(Address(_OUT), block)

    def _decrypt(self) -> None:
        code, block = self._code, self._take()
        self._find_last_key()
        code.move(block, Address(_IN))
        code.update("pxor", block, self._key(0, _LAST_KEY))
        code.comment("The block does not wait for AESIMC, so the state needs no second schedule.")
        for number in self._round_numbers(1):
            key = self._key(-number, _LAST_KEY)
            code.vector("aesimc", key, key)
            code.update("aesdec", block, key)
        code.update("aesdeclast", block, self._key(0))
        code.move(Address(_OUT), block)

    def _run(self) -> None:
        blocks, counter = self._take_for(_BATCH), self._counter()
        last_key = self._hold_keys(1)
        with self._each_batch(_OUT, _IN):
            self._whitened_counters(blocks, counter)
            self._middle_rounds(blocks, 1)
            self._finish(blocks, last_key)

    def _refresh(self) -> None:
        code, block = self._code, self._counter()
        code.update("pxor", block, self._key(0))
        code.update("aesenc", block, self._key(1))
        code.comment("Clear the first column.")
        for shift in "psrldq", "pslldq":
            code.update(shift, block, Immediate(_COLUMN_BYTES))
        code.update("aesenc", block, self._key(2))
        code.move(Address(_STATE, _CACHE_AT), block)

    def _fill(self) -> None:
        code, blocks, counter = self._code, self._take_for(_BATCH), self._counter()
        code.comment(
            "The cleared columns, here and in the cache, together add one round of a zero block. This undoes it."
        )
        excess = self._zero()
        code.update("aesenc", excess, excess)
        self._find_entries()
        with self._each_batch(_ENTRIES):
            for first in range(0, self._blocks, _BATCH):
                self._whitened_counters(blocks, counter)
                self._round(blocks, 1)
                for index, block in enumerate(blocks):
                    for shift in "pslldq", "psrldq":
                        code.update(shift, block, Immediate(BLOCK - _COLUMN_BYTES))
                    code.update("aesenc", block, excess)
                    code.move(self._entries(first + index * code.lanes), block)

    def _run_tabled(self) -> None:
        blocks, cache = self._take_for(self._blocks), self._loaded(Address(_STATE, _CACHE_AT))
        self._find_entries()
        last_key = self._hold_keys(_CACHED_ROUNDS + 1)
        with self._each_batch(_OUT, _IN, _ENTRIES):
            for index, block in enumerate(blocks):
                self._add_from_memory(block, cache, self._entries(index * self._code.lanes))
            self._middle_rounds(blocks, _CACHED_ROUNDS + 1)
            self._finish(blocks, last_key)

    # Registers and addresses

    def _take(self) -> Register:
        return self._free.pop(0)

    def _take_for(self, blocks: int) -> list[Register]:
        return [self._take() for _ in range(blocks // self._code.lanes)]

    def _zero(self) -> Register:
        register = self._take()
        self._code.update("pxor", register, register)
        return register

    def _loaded(self, address: Address) -> Register:
        register = self._take()
        self._code.broadcast(register, address)
        return register

    def _key(self, number: int, origin: Register = _STATE) -> Register:
        """It lasts until the scratch register is next used."""
        self._code.broadcast(self._scratch, Address(origin, _KEYS_AT + BLOCK * number))
        return self._scratch

    def _find_last_key(self) -> None:
        self._code.emit("mov", _ROUNDS, Address(_STATE, ROUNDS_AT))
        self._code.emit("imul", sized(_LAST_KEY, 32), _ROUNDS, Immediate(BLOCK))
        self._code.emit("add", _LAST_KEY, _STATE)

    def _hold_keys(self, first: int) -> Register:
        """Gives the free registers to round keys. Returns that of the last key."""
        self._find_last_key()
        last_key = self._loaded(Address(_LAST_KEY, _KEYS_AT))
        for number in range(first, _FEWEST_ROUNDS)[: len(self._free)]:
            self._held_keys[number] = self._loaded(Address(_STATE, _KEYS_AT + BLOCK * number))
        return last_key

    def _counter(self) -> Register:
        """The runtime has just stored the last bytes singly. A wider load would wait for all earlier work to retire."""
        code, register = self._code, self._take()
        lane, rest, pair_at = low_lane(register), low_lane(self._scratch), LAST_COUNTER_BYTE - 1
        code.vector("movq", lane, Address(_STATE))
        code.vector("movq", rest, Address(_STATE, pair_at - BLOCK // 2))
        code.update("pslldq", rest, Immediate(pair_at - BLOCK // 2))
        code.update("por", lane, rest)
        code.emit("movzbl", _PAIR, Address(_STATE, pair_at))
        code.emit("movzbl", _BYTE, Address(_STATE, LAST_COUNTER_BYTE))
        code.emit("shl", _BYTE, Immediate(8))
        code.emit("or", _PAIR, _BYTE)
        code.update("pinsrw", lane, _PAIR, Immediate(pair_at // 2))
        if register is not lane:
            code.update("inserti128", register, lane, Immediate(1))
        return register

    def _find_entries(self) -> None:
        self._code.emit("movzbl", sized(_ENTRIES, 32), Address(_STATE, LAST_COUNTER_BYTE))
        self._code.emit("shl", sized(_ENTRIES, 32), Immediate(BLOCK.bit_length() - 1))
        self._code.emit("add", _ENTRIES, _STATE)

    def _entries(self, block: int) -> Address:
        return Address(_ENTRIES, self._design.table_at + BLOCK * block)

    def _add_from_memory(self, target: Register, source: Register, address: Address) -> None:
        """SSE can take an operand from memory only if that is aligned."""
        if self._code.vex:
            self._code.operate("pxor", target, source, address)
        else:
            self._code.move(target, address)
            self._code.update("pxor", target, source)

    # Parts of a batch

    @contextmanager
    def _each_batch(self, *pointers: Register) -> Iterator[None]:
        batches = sized(SYSTEM_V.arguments[len(self._design.contract(self._role).arrays)], 32)
        with self._code.loop():
            yield
            for pointer in pointers:
                self._code.emit("add", pointer, Immediate(BLOCK * self._blocks))
            self._code.emit("dec", batches)

    def _whitened_counters(self, blocks: Sequence[Register], counter: Register) -> None:
        """Of one batch, after which the counter moves on. Its last byte is a multiple of the batch, so XOR adds."""
        code = self._code
        last_bytes = [*range(_BATCH), *[_BATCH] * _VAES.lanes]
        content = (last * (place == LAST_COUNTER_BYTE) for last in last_bytes for place in range(BLOCK))
        steps = self._request.table("counter_steps", content, 8, BLOCK * _VAES.lanes, indexed=False)
        whitened = self._key(0)
        code.update("pxor", whitened, counter)
        for index, block in enumerate(blocks):
            code.operate("pxor", block, whitened, code.table(steps, index * code.vector_bytes))
        code.update("paddb", counter, code.table(steps, BLOCK * _BATCH))

    def _round_numbers(self, first: int) -> Iterator[int]:
        """Of all but the last round, for the longest key. Shorter keys branch past the rest."""
        yield from range(first, _FEWEST_ROUNDS)
        for shorter, longer in zip((_FEWEST_ROUNDS, *_MORE_ROUNDS), _MORE_ROUNDS, strict=False):
            self._code.emit("cmp", _ROUNDS, Immediate(shorter))
            self._code.emit("je", self._code.ahead("last round"))
            yield from range(shorter, longer)
        self._code.place("last round")

    def _middle_rounds(self, blocks: Sequence[Register], first: int) -> None:
        for number in self._round_numbers(first):
            self._round(blocks, number)

    def _round(self, blocks: Sequence[Register], number: int) -> None:
        key = self._held_keys.get(number) or self._key(number)
        for block in blocks:
            self._code.update("aesenc", block, key)

    def _finish(self, blocks: Sequence[Register], last_key: Register) -> None:
        """The data joins the last round key, which keeps its XOR out of the blocks' chains."""
        for index, block in enumerate(blocks):
            offset = index * self._code.vector_bytes
            self._add_from_memory(self._scratch, last_key, Address(_IN, offset))
            self._code.update("aesenclast", block, self._scratch)
            self._code.move(Address(_OUT, offset), block)
