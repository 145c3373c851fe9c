"""ECDSA's signing and verification."""

import itertools
import random
from collections.abc import Iterable, Iterator

from limbsmith.targets.status import Status
from limbsmith.verify.library.checks.inputs import (
    DIGEST_BYTES,
    RANDOM_CASES,
    member_from,
    random_point,
    scalars,
    seeded,
)
from limbsmith.verify.library.client import CurveClient, Rng, require
from limbsmith.verify.library.reference import Point, Reference
from limbsmith.verify.library.runner import ALL, Cases, Check, Purse

Signed = tuple[Point, bytes, bytes]


def ecdsa_checks(api: CurveClient) -> Iterator[Check]:
    reference, sign, determine, verify = api.reference, "ecdsa_sign", "ecdsa_sign_deterministic", "ecdsa_verify"
    digests = "takes digests that are long, short, zero and above n"
    yield Check(sign, f"signs what {reference.name} accepts", _signs(api), least=2, timed=True, uniform=True)
    yield Check(sign, "takes a new nonce when the digest, key or draw alone changes", _varies_nonce(api), least=1)
    yield Check(sign, digests, _signs_digests(api))

    yield Check(determine, "follows RFC 6979", _determines(api), least=2, timed=True, uniform=True)
    yield Check(determine, "follows RFC 6979 with each hash", _determines_with_each_hash(api))
    yield Check(determine, digests, _determines_digests(api))

    agrees = f"agrees with {reference.name}"
    yield Check(verify, agrees, _verifies(api, _usual(reference)), least=1, purse=Purse.TIMING, timed=True)
    yield Check(verify, "refuses a changed signature, digest or key", _verifies(api, _changed(reference)), least=1)
    yield Check(verify, "handles equal and opposite addends, and infinity", _verifies(api, _collisions(reference)), 1)
    yield Check(verify, "compares x with r modulo n", _verifies(api, _wrapping(reference)))
    yield Check(verify, digests, _verifies(api, _odd_digests(reference)))
    yield Check(verify, "takes r and s at the ends of 1..n-1", _verifies(api, _extremes(reference)))
    yield Check(verify, "refuses r or s outside 1..n-1", _refuses_range(api), ALL)


def edge_digests(reference: Reference) -> list[bytes]:
    size, n, rng = reference.curve.order_bytes, reference.curve.n, seeded(reference.curve, "digests")
    digests = [b"\xff" * (size + 1), bytes(size), rng.randbytes(size - 1), reference.digest_worth(n), b"\x81"]
    digests += reference.digest_worth(n - 1), reference.digest_worth(n + 1), b"\xff" * size, b"\0"
    return [*digests, *(rng.randbytes(length) for length in (size, 20, 64, 100))]


def _signature(api: CurveClient, key: int, digest: bytes, draw: bytes) -> bytes:
    reference = api.reference
    signature = api.call("ecdsa_sign", reference.scalar(key), digest, Rng(draw)).output
    valid = reference.ecdsa_accepts(reference.public(key), digest, signature)
    require(valid, f"{reference.name} refuses its signature {signature.hex()}")
    return signature


def _signs(api: CurveClient) -> Cases:
    rng = seeded(api.curve, "sign")
    digest = rng.randbytes(DIGEST_BYTES)
    for key in scalars(api.curve, "sign"):
        _signature(api, key, digest, rng.randbytes(api.curve.order_bytes))
        yield


def _varies_nonce(api: CurveClient) -> Cases:
    rng, size = seeded(api.curve, "nonces"), api.curve.order_bytes
    key, digest, draw = rng.randrange(2, api.curve.n), rng.randbytes(DIGEST_BYTES), bytes(size)

    def nonce(key: int, digest: bytes, draw: bytes) -> int:
        found = api.reference.ecdsa_nonce(key, digest, _signature(api, key, digest, draw))
        return min(found, api.curve.n - found)

    first = nonce(key, digest, draw)
    # A bit in the last byte of the digest that ECDSA reads.
    other = bytes(byte ^ 0x80 * (index == min(size, DIGEST_BYTES) - 1) for index, byte in enumerate(digest))
    for inputs in (key, other, draw), (key - 1, digest, draw), (key, digest, draw[1:] + b"\x01"):
        require(nonce(*inputs) != first, "it uses the same nonce again")
        yield


def _signs_digests(api: CurveClient) -> Cases:
    rng = seeded(api.curve, "sign digests")
    for digest in edge_digests(api.reference):
        _signature(api, rng.randrange(1, api.curve.n), digest, b"\xff" * api.curve.order_bytes)
        yield


def _determine(api: CurveClient, key: int, digest: bytes, hash_name: str) -> None:
    expected = api.reference.rfc6979_sign(key, digest, hash_name)
    api.call("ecdsa_sign_deterministic", api.reference.scalar(key), digest, hash_name).gives(expected)


def _determines(api: CurveClient) -> Cases:
    """A rejected candidate shows in the time, by design, so these keys and this digest meet none."""
    reference, rng, keys = api.reference, seeded(api.curve, "determine"), scalars(api.curve, "determine")

    def at_once(key: int, digest: bytes) -> bool:
        return 0 < next(reference.rfc6979_candidates(key, digest, api.usual_hash)) < api.curve.n

    digests = (rng.randbytes(DIGEST_BYTES) for _ in itertools.count())
    digest = next(each for each in digests if all(at_once(key, each) for key in keys[:3]))
    for key in keys:
        if at_once(key, digest):
            _determine(api, key, digest, api.usual_hash)
            yield


def _determines_with_each_hash(api: CurveClient) -> Cases:
    rng = seeded(api.curve, "each hash")
    for hash_name in api.hashes * 2:
        _determine(api, rng.randrange(1, api.curve.n), rng.randbytes(DIGEST_BYTES), hash_name)
        yield


def _determines_digests(api: CurveClient) -> Cases:
    rng = seeded(api.curve, "determine digests")
    for digest in edge_digests(api.reference):
        _determine(api, rng.randrange(1, api.curve.n), digest, api.usual_hash)
        yield


def _verifies(api: CurveClient, cases: Iterable[Signed]) -> Cases:
    reference = api.reference
    for public, digest, signature in cases:
        valid = reference.ecdsa_accepts(public, digest, signature)
        api.call("ecdsa_verify", reference.encode(public), digest, signature).accepts(valid)
        yield


def signed(reference: Reference, rng: random.Random, digest: bytes | None = None) -> Signed:
    key, digest = rng.randrange(1, reference.curve.n), digest or rng.randbytes(DIGEST_BYTES)
    return reference.public(key), digest, reference.rfc6979_sign(key, digest, "sha256")


def _usual(reference: Reference) -> Iterator[Signed]:
    rng = seeded(reference.curve, "verify")
    return (signed(reference, rng) for _ in range(RANDOM_CASES))


def _changed(reference: Reference) -> Iterator[Signed]:
    rng = seeded(reference.curve, "changed")
    public, digest, signature = signed(reference, rng)
    r, s = reference.split(signature)
    yield public, bytes([digest[0] ^ 0x10]) + digest[1:], signature
    yield random_point(reference, rng), digest, signature
    yield from ((public, digest, reference.signature(*pair)) for pair in ((r ^ 1, s), (r, s ^ 1), (s, r)))
    # An r that differs from x in one bit, with all else in order.
    point = random_point(reference, rng)
    for bit in (0, reference.curve.n.bit_length() // 2, reference.curve.n.bit_length() - 2):
        yield from _reaching(reference, point, point[0] % reference.curve.n ^ 1 << bit)


def with_multipliers(reference: Reference, public: Point, of_base: int, of_key: int) -> Iterator[Signed]:
    """A signature whose verifier computes of_base * G + of_key * Q. It is valid unless that is infinity."""
    n, point = reference.curve.n, reference.combination(of_base, of_key, public)
    # Where the sum is infinity, r is what a verifier that doubled instead would accept.
    if r := (point or reference.public(2 * of_base % n))[0] % n:
        s = r * pow(of_key, -1, n) % n
        yield public, reference.digest_worth(of_base * s % n), reference.signature(r, s)


def _collisions(reference: Reference) -> Iterator[Signed]:
    rng, n = seeded(reference.curve, "collisions"), reference.curve.n
    u, key = rng.randrange(2, n - 2), rng.randrange(3, n)
    # A power of two is one digit in windows of any width, so these addends meet whatever the widths are.
    top = 1 << n.bit_length() - 2
    cases = [(1, top, top), (n - 1, top + 1, top), (1, u, u), (n - 1, u, u), (n - 1, u ^ 1, u)]
    cases += [(key, u * key, u), (key, -u * key, u), (1, u, n - u)]
    cases += [(1, 1, 1), (n - 1, 1, 1), (n - 1, 2, 1), (2, 2 * u, u), (n - 2, 2 * u + 1, u), (key, 0, u), (1, 0, 1)]
    for private, of_base, of_key in cases:
        yield from with_multipliers(reference, reference.public(private), of_base % n, of_key)


def _reaching(reference: Reference, point: Point, r: int, s: int = 0) -> Iterator[Signed]:
    """A key and a digest for which the verifier of (r, s) computes this point."""
    curve, rng = reference.curve, seeded(reference.curve, f"reaching {r}")
    n = curve.n
    s, e = s or rng.randrange(1, n), rng.randrange(1, n)
    if 0 < r < n and (public := reference.combination(-e * pow(r, -1, n), s * pow(r, -1, n), point)):
        yield public, reference.digest_worth(e), reference.signature(r, s)


def _wrapping(reference: Reference) -> Iterator[Signed]:
    """Valid where x is r plus a multiple of n, and not where the two agree only modulo p or a power of two."""
    curve = reference.curve
    p, n = curve.p, curve.n
    for point in (member_from(reference, n + 1), member_from(reference, p - 1, -1)):
        if point:
            yield from _reaching(reference, point, point[0] % n)
    low = member_from(reference, 1) or reference.base
    for modulus in (p, *(1 << -(-p.bit_length() // limb) * limb for limb in (8, 32, 64))):
        yield from _reaching(reference, low, (low[0] + modulus) % n)
    yield from _reaching(reference, low, low[0] % n)


def _odd_digests(reference: Reference) -> Iterator[Signed]:
    rng = seeded(reference.curve, "verify digests")
    return (signed(reference, rng, digest) for digest in edge_digests(reference))


def _extremes(reference: Reference) -> Iterator[Signed]:
    n = reference.curve.n
    low = member_from(reference, 1) or reference.base
    high = member_from(reference, min(n, reference.curve.p) - 1, -1) or reference.base
    for point, s in (low, 1), (high, n - 1), (low, n - 1), (high, 2):
        yield from _reaching(reference, point, point[0] % n, s)


def _out_of_range(reference: Reference) -> Iterator[Signed]:
    n, limit = reference.curve.n, 1 << 8 * reference.curve.order_bytes
    # Valid with a small r and s, so that adding n leaves numbers that fit and are right modulo n.
    public, digest, signature = next(_extremes(reference))
    r, s = reference.split(signature)
    pairs = [(0, 0), (n, n), (r + n, s), (r, s + n)]
    pairs += [pair for bad in (0, n, limit - 1) for pair in ((bad, s), (r, bad))]
    return ((public, digest, reference.signature(*pair)) for pair in pairs if max(pair) < limit)


def _refuses_range(api: CurveClient) -> Cases:
    for public, digest, signature in _out_of_range(api.reference):
        api.call("ecdsa_verify", api.reference.encode(public), digest, signature).returns(Status.LS_ERR_SIGNATURE)
        yield


def verifier_cases(reference: Reference) -> Iterator[Signed]:
    """All of the above, valid or not."""
    for cases in (_usual, _changed, _collisions, _wrapping, _odd_digests, _extremes, _out_of_range):
        yield from cases(reference)
