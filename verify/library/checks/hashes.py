"""The hashes and HMAC, against Python's own."""

import functools
import hashlib
import hmac
import random
from collections.abc import Iterator

from limbsmith.targets.status import Status
from limbsmith.verify.library.checks.shared import pointer_checks
from limbsmith.verify.library.client import Client, Input, State, require
from limbsmith.verify.library.prototypes import HASH_PROTOTYPES, HMAC_PROTOTYPES
from limbsmith.verify.library.reference import digest_of
from limbsmith.verify.library.runner import ALL, Cases, Check

# What the reported cycles are for: data that leaves room for the padding in one block.
_TIMED_BYTES = 32


def hash_checks(api: Client) -> Iterator[Check]:
    for function in (*HASH_PROTOTYPES, *HMAC_PROTOTYPES):
        keyed = function in HMAC_PROTOTYPES
        secrets = _with_each_secret(api, function)
        yield Check(function, "agrees with Python's hashlib", secrets, ALL, timed=True, uniform=keyed)
        for name in api.hashes:
            yield Check(function, f"agrees on {name} around the ends of blocks", _at_block_ends(api, function, name), 2)
        yield from pointer_checks(api, function, functools.partial(_sample, api, function))
        if function.endswith(("update", "final")):
            yield Check(function, "refuses a state that has ended", _refuses_ended(api, function), ALL)


def _started(api: Client, family: str, hash_name: str, key: bytes) -> State:
    state = api.state(family == "hmac")
    api.call(f"{family}_init", state, hash_name, *[key] * (family == "hmac")).gives()
    return state


def _compute(api: Client, function: str, hash_name: str, key: bytes, pieces: list[bytes]) -> None:
    family, data = function.partition("_")[0], b"".join(pieces)
    expected = hmac.digest(key, data, hash_name) if family == "hmac" else digest_of(hash_name, data)
    if function in ("hash_digest", "hmac"):
        api.call(function, hash_name, *[key] * (family == "hmac"), data).gives(expected)
        return
    state = _started(api, family, hash_name, key)
    for piece in pieces:
        api.call(f"{family}_update", state, piece, null="" if piece else "data").gives()
    api.call(f"{family}_final", state).gives(expected)
    require(state.wiped, "it does not wipe the state")


def _with_each_secret(api: Client, function: str) -> Cases:
    rng = random.Random(function)
    for key in (rng.randbytes(_TIMED_BYTES), bytes(_TIMED_BYTES), b"\xff" * _TIMED_BYTES):
        _compute(api, function, api.usual_hash, key, [key[::-1]])
        yield


def _at_block_ends(api: Client, function: str, hash_name: str) -> Cases:
    rng, block = random.Random(hash_name), hashlib.new(hash_name).block_size
    # The padding needs a second block from here on.
    crowded = block - block // 8
    lengths = crowded, 2 * block + 1, 0, crowded - 1, block, block - 1
    for length, key_length in zip(lengths, (block + 1, block, 0, 1, block - 1, 2 * block), strict=True):
        data = rng.randbytes(length)
        _compute(api, function, hash_name, rng.randbytes(key_length), [data[:3], b"", data[3:]])
        yield


def _sample(api: Client, function: str) -> list[Input]:
    family, data = function.partition("_")[0], random.Random(function).randbytes(_TIMED_BYTES)
    values: dict[str, Input] = {"hash": api.usual_hash, "key": data[::-1], "data": data}
    if function.endswith("init"):
        values["state"] = api.state(family == "hmac")
    elif function.endswith(("update", "final")):
        values["state"] = _started(api, family, api.usual_hash, data)
    return [values[each.name] for each in api.prototypes[function] if not each.is_output]


def _refuses_ended(api: Client, function: str) -> Cases:
    family = function.partition("_")[0]
    state = _started(api, family, api.usual_hash, b"key")
    api.call(f"{family}_final", state).returns(Status.LS_OK)
    state.hash_name = ""
    api.call(function, state, *[b"data"] * function.endswith("update")).returns(Status.LS_ERR_NULL)
    yield
