"""Counter mode, against OpenSSL: carries, splits, seeks, buffers of every kind, and the table of long streams."""

import copy
import random
from collections.abc import Callable, Iterator

from limbsmith.targets.cipher import BLOCK, ROUNDS, TABLED_BYTES
from limbsmith.targets.status import Status
from limbsmith.verify.library.cipher_client import COUNTERS, CipherClient, Fact, streamed
from limbsmith.verify.library.client import require
from limbsmith.verify.library.runner import ALL, Cases, Check

# The call whose cycles are reported, where the RAM allows.
_TIMED_BYTES = 2048
# The bytes between two carries out of the counter's last byte.
_LAP = 256 * BLOCK
# Enough for a head, whole batches and a tail, with the widest batch.
_SPAN = 3 * 32 * BLOCK


def edge_keys(size: int) -> list[bytes]:
    return [random.Random(size).randbytes(size), bytes(size), b"\xff" * size]


class Stream:
    """A context, and where OpenSSL says that it stands."""

    def __init__(self, api: CipherClient, key: bytes, counter: int) -> None:
        self._api, self._key, self._counter, self._offset = api, key, (counter % COUNTERS).to_bytes(BLOCK), 0
        self._rng = random.Random(key + self._counter)
        self.context = api.started(key, self._counter)

    def xor(self, length: int, aligned: bool = True, in_place: bool = True) -> int:
        """In pieces if the RAM demands. Returns their cycles."""
        cycles, most = 0, self._api.data_room if in_place else self._api.data_room // (2 * BLOCK) * BLOCK
        for start in range(0, length or 1, most):
            data = self._rng.randbytes(min(most, length - start))
            self._expect(data, self._api.transform("xor", self.context, data, aligned, in_place).output)
            cycles += (self._api.last_run and self._api.last_run.cycles) or 0
        return cycles

    def xor_within(self, out: int, source: int, length: int) -> None:
        """With both at these places in one buffer."""
        before = self._rng.randbytes(max(out, source) + length + 1)
        after = self._api.within(self.context, before, out, source, length)
        self._expect(before[source : source + length], after[out : out + length])
        require(after[:out] + after[out + length :] == before[:out] + before[out + length :], "it writes outside out")

    def _expect(self, data: bytes, found: bytes) -> None:
        wanted = streamed(self._api.mode.cipher, self._key, self._counter, data, self._offset)
        if found != wanted:
            wrong = self._offset + next(index for index, byte in enumerate(found) if byte != wanted[index])
            require(False, f"byte {wrong} is not OpenSSL's, with key {self._key.hex()} from {self._counter.hex()}")
        self._offset += len(data)

    def seek(self, offset: int) -> None:
        self._api.seek(self.context, offset).returns(Status.LS_OK)
        self._offset = offset

    def restart(self, counter: int) -> None:
        self._counter, self._offset = (counter % COUNTERS).to_bytes(BLOCK), 0
        self._api.status("restart", self.context, bytearray(self._counter)).returns(Status.LS_OK)

    def fork(self) -> "Stream":
        other = copy.copy(self)
        other.context = copy.deepcopy(self.context)
        return other

    @property
    def has_table(self) -> bool:
        return bool(self._api.fact(Fact.HAS_TABLE, self.context))

    @property
    def payback_bytes(self) -> int:
        """After which the table is filled, or 0 if the engine has none."""
        return self._api.fact(Fact.PAYBACK, self.context) * BLOCK


def stream_checks(api: CipherClient) -> Iterator[Check]:
    xor, seek, restart = map(api.function, ("xor", "seek", "restart"))
    timed = min(_TIMED_BYTES, 1 << api.data_room.bit_length() - 1)
    name = f"agrees with OpenSSL on one call over {timed} bytes, whose cycles are reported"
    yield Check(xor, name, _with_each_key(api, BLOCK, 0, timed, aligned=True), ALL, timed=True, uniform=True)
    for size in ROUNDS[api.mode.cipher]:
        for aligned in (True, False):
            cases = _with_each_key(api, size, 251, min(_SPAN // 2, api.data_room) - 3, aligned)
            yield Check(xor, f"agrees with OpenSSL on keys of {8 * size} bits", cases, ALL, uniform=True)
    yield Check(xor, "takes a message shorter than a block", _with_each_key(api, BLOCK, 1, 5, False), ALL, uniform=True)
    yield Check(xor, "carries at each of the counter's 16 byte boundaries", _carries(api), ALL)
    yield Check(xor, "gives the same bytes however a message is split, and from a copied context", _splits(api), ALL)
    yield Check(xor, "lets its output overlap its input, wholly or in part", _overlaps(api), ALL)
    yield Check(xor, "takes empty input, even with null pointers", _empty(api), ALL)
    yield Check(xor, "agrees on long streams, and fills a table only for those", _long(api), ALL)
    yield Check(seek, "reaches any offset of 64 bits, forwards and back", _seeks(api), ALL, timed=True)
    yield Check(seek, "stops inside a block", _seeks_with_each_key(api), ALL, uniform=True)
    yield Check(seek, "refuses a null or wiped context", _refuses_seek(api), ALL)
    yield Check(restart, "drops a cache whichever byte of the counter changes", _restarts(api), ALL, timed=True)
    yield Check(restart, "refuses a null pointer or a wiped context", _refuses_restart(api), ALL)


def _keys(api: CipherClient, rng: random.Random) -> Iterator[bytes]:
    while True:
        yield from map(rng.randbytes, ROUNDS[api.mode.cipher])


def _with_each_key(api: CipherClient, size: int, last: int, length: int, aligned: bool) -> Cases:
    for key in edge_keys(size):
        Stream(api, key, 0x0123456789ABCDEF << 64 | last).xor(length, aligned)
        yield


def _before_carry(rng: random.Random, ones: int, blocks: int) -> int:
    """A counter whose last `ones` bytes all wrap after this many blocks, and no more of them."""
    return ((rng.getrandbits(8 * BLOCK) | 1) << 8 * ones) - blocks


def _carries(api: CipherClient) -> Cases:
    rng = random.Random("carries")
    for ones, key in zip(range(1, BLOCK + 1), _keys(api, rng), strict=False):
        Stream(api, key, _before_carry(rng, ones, 1)).xor(2 * BLOCK + 1, aligned=False)
        Stream(api, key, _before_carry(rng, ones, 35)).xor(70 * BLOCK, in_place=bool(ones % 2))
        yield


def _splits(api: CipherClient) -> Cases:
    rng = random.Random("splits")
    for ones, key in zip((1, 2, 5), _keys(api, rng), strict=False):
        stream = Stream(api, key, _before_carry(rng, ones, rng.randrange(20, 60)))
        lengths = [1, 15, 16, 17, 0, 31, 33, 64, 255, 3, 530]
        rng.shuffle(lengths)
        for length in lengths:
            if length in (3, 17):
                stream.fork().xor(40)
            stream.xor(length, aligned=rng.random() < 0.5, in_place=rng.random() < 0.5)
            yield


def _overlaps(api: CipherClient) -> Cases:
    length = min(600, api.data_room // (2 * BLOCK) * BLOCK) - BLOCK
    stream = Stream(api, bytes(range(BLOCK)), 0)
    for out, source in ((4, 0), (0, 4), (1, 0), (0, 17), (2, 2), (length - 1, 0), (0, length), (length + 1, 0)):
        stream.xor_within(out, source, length)
        yield


def _empty(api: CipherClient) -> Cases:
    stream = Stream(api, bytes(BLOCK), 255)
    for length in (0, 7, 9):
        stream.xor(length)
        api.status("xor", stream.context, None, None, 0).returns(Status.LS_OK)
        yield
    stream.xor(BLOCK)


def _long(api: CipherClient) -> Cases:
    rng = random.Random("long")
    keys = _keys(api, rng)
    stream = Stream(api, next(keys), rng.getrandbits(96) << 32 | 3)
    stream.xor(_LAP)
    require(not stream.has_table, "it fills a table for 4 KiB")
    stream.xor(_LAP + 5)
    yield
    if not (payback := stream.payback_bytes):
        return
    # A carry into the bytes that the table depends on, and one just short of them.
    for ones in (BLOCK - TABLED_BYTES, BLOCK - TABLED_BYTES - 1, BLOCK):
        key, before = next(keys), payback + 2 * _LAP + 3 * BLOCK
        stream = Stream(api, key, counter := _before_carry(rng, ones, before // BLOCK))
        stream.xor(before - _SPAN)
        require(stream.has_table, f"it has no table after {before - _SPAN} bytes")
        stream.xor(2 * _SPAN, in_place=False)
        require(stream.has_table == (ones < BLOCK - TABLED_BYTES), "a carry keeps a stale table, or drops a good one")
        yield
    # The same for a seek, a restart and a new key, each from a context whose table is in use.
    stream.xor(payback + _LAP)
    require(stream.has_table, "it does not fill the table again after a carry")
    moves: list[tuple[Callable[[Stream, int], None], int, bool]]
    moves = [(Stream.seek, before + _LAP + 21, True), (Stream.seek, 5, False)]
    moves += [(Stream.restart, counter + before, True), (Stream.restart, counter + before + (1 << 40), False)]
    for move, place, keeps in moves:
        move(other := stream.fork(), place)
        require(other.has_table == keeps, "a move keeps a stale table, or drops a good one")
        other.xor(_SPAN)
        yield
    api.started(bytes(BLOCK), context=stream.context)
    require(not stream.has_table, "a new key keeps the table")
    yield


def _seeks(api: CipherClient) -> Cases:
    rng = random.Random("seeks")
    for ones, key in zip((1, 5, 16), _keys(api, rng), strict=False):
        stream = Stream(api, key, _before_carry(rng, ones, 3))
        for offset in (5, 0, 47, 48, _LAP + 1, 16, (1 << 32) + 7, (1 << 44) - 1, (1 << 64) - 1, rng.getrandbits(64), 1):
            stream.seek(offset)
            stream.xor(rng.choice((3, 40, 300)))
            yield


def _seeks_with_each_key(api: CipherClient) -> Cases:
    for key in edge_keys(BLOCK):
        stream = Stream(api, key, 1)
        stream.seek(3 * BLOCK + 5)
        stream.xor(BLOCK)
        yield


def _refuses_seek(api: CipherClient) -> Cases:
    api.seek(None, 0).returns(Status.LS_ERR_NULL)
    yield
    api.seek(api.blank(0), 0).returns(Status.LS_ERR_KEY)
    yield


def _restarts(api: CipherClient) -> Cases:
    rng = random.Random("restarts")
    counter = rng.getrandbits(120) << 8
    stream = Stream(api, rng.randbytes(BLOCK), counter)
    stream.xor(21)
    for byte in range(BLOCK):
        stream.restart(counter := counter ^ 5 << 8 * byte)
        stream.xor(21)
        yield
    stream.seek(3)
    stream.xor(BLOCK)


def _refuses_restart(api: CipherClient) -> Cases:
    api.status("restart", None, bytearray(BLOCK)).returns(Status.LS_ERR_NULL)
    yield
    context = api.started(bytes(BLOCK))
    api.status("restart", context, None).returns(Status.LS_ERR_NULL)
    require(not any(context.content), "it fails, but leaves the old counter in use")
    yield
    api.status("restart", context, bytearray(BLOCK)).returns(Status.LS_ERR_KEY)
    yield
