"""X25519, against OpenSSL."""

import random
from collections.abc import Iterator

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from limbsmith.targets.status import Status
from limbsmith.verify.library.checks.keys import MAX_DRAWS
from limbsmith.verify.library.checks.shared import pointer_checks
from limbsmith.verify.library.client import Client, Input, Rng, require
from limbsmith.verify.library.reference import X25519_BASE, X25519_BYTES, X25519_PRIME
from limbsmith.verify.library.runner import ALL, Cases, Check

_ZEROS, _ONES = bytes(X25519_BYTES), b"\xff" * X25519_BYTES
# The u of the points of order 8.
_ORDER_8 = (
    0xB8495F16056286FDB1329CEB8D09DA6AC49FF1FAE35616AEB8413B7C7AEBE0,
    0x57119FD0DD4E22D8868E1C58C45C44045BEF839C55B1D0B1248C50A3BC959C5F,
)
SMALL_ORDER = (0, 1, *_ORDER_8, X25519_PRIME - 1, X25519_PRIME, X25519_PRIME + 1, 1 << 255, _ORDER_8[0] + (1 << 255))


def x25519_checks(api: Client) -> Iterator[Check]:
    agrees = "agrees with OpenSSL"
    yield Check("x25519_keygen", agrees, _generates(api), least=2, timed=True, uniform=True)
    yield Check("x25519_keygen", "skips a draw of all zeros or all ones", _skips(api))
    yield Check("x25519_keygen", f"gives up after {MAX_DRAWS} unusable draws", _gives_up(api), ALL)
    yield Check("x25519_public_key", agrees, _derives(api), least=2, timed=True, uniform=True)
    yield Check("x25519", agrees, _exchanges(api), least=2, timed=True, uniform=True)
    yield Check("x25519", "refuses a peer of small order", _refuses_small_order(api), least=1)
    yield Check("x25519", "masks the top bit of u, and takes u at or above p", _reduces(api))
    key, peer = _keys()[0], _peer()
    samples: dict[str, list[Input]] = {"x25519_keygen": [Rng(key)], "x25519_public_key": [key], "x25519": [key, peer]}
    for function, inputs in samples.items():
        yield from pointer_checks(api, function, inputs.copy)


def _keys() -> list[bytes]:
    rng = random.Random("x25519")
    usual = [rng.randbytes(X25519_BYTES) for _ in range(4)]
    return [usual[0], b"\x07" + _ZEROS[1:], b"\xfe" + _ONES[1:], *usual[1:]]


def _secret(key: bytes, peer: bytes) -> bytes:
    return X25519PrivateKey.from_private_bytes(key).exchange(X25519PublicKey.from_public_bytes(peer))


def _peer() -> bytes:
    return _secret(random.Random("peer").randbytes(X25519_BYTES), X25519_BASE)


def _generate(api: Client, rng: Rng) -> None:
    result = api.call("x25519_keygen", rng)
    key = result.outputs[0]
    # The key may be stored clamped or as drawn.
    require(key[1:-1] == rng.draw[1:-1], f"its key is {key.hex()}")
    result.gives(key, _secret(key, X25519_BASE))
    require(_secret(key, X25519_BASE) == _secret(rng.draw, X25519_BASE), f"its key is {key.hex()}")


def _generates(api: Client) -> Cases:
    for key in _keys():
        _generate(api, Rng(key))
        yield


def _skips(api: Client) -> Cases:
    for draw, count in (_ZEROS, MAX_DRAWS - 1), (_ONES, 1):
        _generate(api, Rng(_keys()[0], draw, count))
        yield


def _gives_up(api: Client) -> Cases:
    for draw in (_ZEROS, _ONES):
        api.call("x25519_keygen", Rng(_keys()[0], draw, MAX_DRAWS)).returns(Status.LS_ERR_RNG)
        yield


def _derives(api: Client) -> Cases:
    for key in (*_keys(), _ZEROS, _ONES):
        api.call("x25519_public_key", key).gives(_secret(key, X25519_BASE))
        yield


def _exchanges(api: Client) -> Cases:
    peer = _peer()
    for key in (*_keys(), _ZEROS, _ONES):
        api.call("x25519", key, peer).gives(_secret(key, peer))
        yield


def _refuses_small_order(api: Client) -> Cases:
    for u in SMALL_ORDER[::-1]:
        api.call("x25519", _keys()[0], u.to_bytes(X25519_BYTES, "little")).returns(Status.LS_ERR_POINT)
        yield


def _reduces(api: Client) -> Cases:
    key = _keys()[0]
    # 2 is on the twist.
    for u in (2**256 - 1, X25519_PRIME + 9, 2**255 + 9, X25519_PRIME - 2, 2):
        peer = u.to_bytes(X25519_BYTES, "little")
        api.call("x25519", key, peer).gives(_secret(key, peer))
        yield
