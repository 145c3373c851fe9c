"""Generating, deriving and checking keys in a group, and Diffie-Hellman."""

import itertools
from collections.abc import Iterator

from limbsmith.targets.status import Status
from limbsmith.verify.library.checks.group_client import AGREES, GroupClient
from limbsmith.verify.library.client import Rng, require
from limbsmith.verify.library.runner import ALL, Cases, Check

_DRAWS = 64


def key_checks(api: GroupClient) -> Iterator[Check]:
    for scheme in ("dh", "dsa", "kcdsa"):
        keygen = f"{scheme}_keygen"
        yield Check(keygen, AGREES, _generates(api, scheme), least=2, timed=True, uniform=True)
        yield Check(keygen, "draws again for a key out of range", _draws_again(api, scheme))
        yield Check(keygen, "gives up after 64 draws", _gives_up(api, scheme), ALL)
        yield Check(f"{scheme}_public_key", AGREES, _derives(api, scheme), least=2, timed=True, uniform=True)
    yield Check("check_public_key", "accepts powers of g", _accepts(api), least=1, timed=True)
    yield Check("dh", AGREES, _agrees(api), least=2, timed=True, uniform=True)
    yield Check("dh", "keeps a secret's leading zeros", _keeps_zeros(api))
    for function in ("dh_public_key", "dh"):
        yield Check(function, "takes short and long private keys", _takes_lengths(api, function), least=1)
        yield Check(function, "refuses a private key that q divides", _refuses_multiples(api, function), least=1)
    if not api.offering.has_safe_prime:
        for function in ("check_public_key", "dh"):
            yield Check(function, "refuses a key outside the subgroup", _refuses_outsiders(api, function), least=1)


def _private(api: GroupClient, key: int) -> bytes:
    return key.to_bytes(api.offering.private_bytes, "big")


def _public(api: GroupClient, scheme: str, key: int) -> bytes:
    reference = api.reference
    return reference.element(reference.kcdsa_public(key) if scheme == "kcdsa" else reference.public(key))


def _generates(api: GroupClient, scheme: str) -> Cases:
    spare_bits = (1 << 8 * api.offering.private_bytes) - (1 << api.offering.private_bits)
    for key in api.keys("keygen"):
        result = api.run(f"{scheme}_keygen", Rng(_private(api, key | spare_bits)))
        result.gives(_private(api, key), _public(api, scheme, key))
        yield


def _draws_again(api: GroupClient, scheme: str) -> Cases:
    key, q = api.keys("again")[0], api.reference.q
    for bad in (0, *[q] * (q.bit_length() == api.offering.private_bits)):
        result = api.run(f"{scheme}_keygen", Rng(_private(api, key), _private(api, bad), _DRAWS - 1))
        result.gives(_private(api, key), _public(api, scheme, key))
        yield


def _gives_up(api: GroupClient, scheme: str) -> Cases:
    result = api.run(f"{scheme}_keygen", Rng(_private(api, 0)))
    result.returns(Status.LS_ERR_RNG)
    require(result.draws == _DRAWS, f"it draws {result.draws} times")
    yield


def _derives(api: GroupClient, scheme: str) -> Cases:
    for key in api.keys("derive"):
        api.run(f"{scheme}_public_key", _private(api, key)).gives(_public(api, scheme, key))
        yield


def _accepts(api: GroupClient) -> Cases:
    for key in api.keys("accept"):
        api.run("check_public_key", _public(api, "dh", key)).gives()
        yield


def _peer(api: GroupClient) -> int:
    return api.reference.public(api.keys("peer")[0])


def _agrees(api: GroupClient) -> Cases:
    reference, peer = api.reference, _peer(api)
    for key in api.keys("dh"):
        api.run("dh", _private(api, key), reference.element(peer)).gives(reference.element(pow(peer, key, reference.p)))
        yield


def _keeps_zeros(api: GroupClient) -> Cases:
    reference, peer = api.reference, _peer(api)
    powers = itertools.accumulate(itertools.repeat(peer), lambda power, base: power * base % reference.p)
    key, secret = next((key, each) for key, each in enumerate(map(reference.element, powers), 1) if each[0] == 0)
    api.run("dh", key.to_bytes(4, "big"), reference.element(peer)).gives(secret)
    yield


def _takes_lengths(api: GroupClient, function: str) -> Cases:
    reference, rng, usual = api.reference, api.seeded("lengths"), api.offering.private_bytes
    base = _peer(api) if function == "dh" else reference.g
    peer = [reference.element(base)] * (function == "dh")
    # A key as long as p would take a small core minutes, and the library treats it like any other long one.
    for length in (1, usual + 1, usual - 1):
        priv = b"\xff" + rng.randbytes(length - 1)
        api.run(function, priv, *peer).gives(reference.element(pow(base, int.from_bytes(priv, "big"), reference.p)))
        yield


def _refuses_multiples(api: GroupClient, function: str) -> Cases:
    reference = api.reference
    peer = [reference.element(_peer(api))] * (function == "dh")
    for priv in (b"\0", *[reference.scalar(reference.q)] * (reference.q_bytes == api.offering.private_bytes)):
        api.run(function, priv, *peer).returns(Status.LS_ERR_PRIVATE_KEY)
        yield


def _refuses_outsiders(api: GroupClient, function: str) -> Cases:
    reference = api.reference
    small = next(each for each in itertools.count(2) if pow(each, reference.q, reference.p) != 1)
    for outsider in (reference.p - _peer(api), small):
        api.run(function, *[b"\x02"] * (function == "dh"), reference.element(outsider)).returns(Status.LS_ERR_POINT)
        yield
