"""Exceptional scalars, points and nonces, on every shipped curve and on the user's own, natively."""

import itertools
import random
import re

import pytest
from libraries import OWN_CURVES, SHIPPED_CURVES
from native import passed_tests

from limbsmith.targets import points
from limbsmith.targets.status import Status
from limbsmith.verify.library.checks.ecdsa import with_multipliers
from limbsmith.verify.library.checks.eckcdsa import begun
from limbsmith.verify.library.checks.inputs import outsiders
from limbsmith.verify.library.client import Rng
from limbsmith.verify.library.reference import digest_of, number

CURVES = [*SHIPPED_CURVES, *OWN_CURVES]
NEAR = 70


def macro(host, curve, name):
    headers = "".join(path.read_text() for path in (host.folder / "src").glob(f"ls_{curve}*.h"))
    return int(re.search(rf"#define LS_{curve.upper()}_{name} +(\d+)", headers)[1])


def assert_multiplies(api, scalars):
    reference = api.reference
    for scalar in scalars:
        priv, product = reference.scalar(scalar), reference.public(scalar)
        assert api.call("public_key", priv).output == reference.encode(product), scalar
        assert api.call("ecdh", priv, reference.encode(reference.base)).output == reference.coordinate(product[0])


@pytest.mark.parametrize("curve", CURVES)
def test_every_case_of_the_librarys_own_checks(host, curve):
    """A build runs only as many as its allowance pays for."""
    (part,) = (each for each in host.parts() if "ecdh" in each.functions and each.api.curve.name == curve)
    counts, parameters = passed_tests(part), part.api.curve
    verify = counts["ecdsa_verify"]
    assert len(counts) == 18
    assert all(tests["refuses a null pointer"] for tests in counts.values())
    assert verify["handles equal and opposite addends, and infinity"] == 15
    assert verify["takes digests that are long, short, zero and above n"] == 13
    assert verify["compares x with r modulo n"] >= 5
    assert verify["refuses r or s outside 1..n-1"] >= 8
    assert all(counts[name]["refuses a point that is not on the curve"] for name in ("eckcdsa_sign", "eckcdsa_begin"))
    assert counts["ecdh"]["lets an output overlap an input"] == 2
    assert counts["keygen"]["gives up after 64 unusable draws"] == 3
    assert counts["decompress"]["refuses a compressed x that no point has"] >= 3
    assert (counts["ecdh"].get("refuses a point outside the subgroup", 0) >= 4) == (parameters.h > 1)


def test_every_case_for_x25519_and_the_hashes(host):
    hashes, x25519 = (passed_tests(part) for part in host.parts() if not hasattr(part.api, "curve"))
    assert hashes["hmac"]["agrees on sha384 around the ends of blocks"] == 6
    assert x25519["x25519"]["refuses a peer of small order"] == 9


@pytest.mark.parametrize("curve", CURVES)
def test_scalars_near_zero_and_n(host, curve):
    """With windows of w bits, a last addition that doubles needs a scalar within 2^(w+1) of 0 or n."""
    api = host.client(curve)
    reference, n, point = api.reference, api.curve.n, None
    peer = reference.public(random.Random(curve).randrange(1, n))
    shared = None
    for scalar in range(1, max(NEAR, 2 << macro(host, curve, "WINDOW")) + 1):
        point, shared = points.add(api.curve, point, reference.base), points.add(api.curve, shared, peer)
        for key, public in (scalar, point), (n - scalar, points.negate(api.curve, point)):
            priv = reference.scalar(key)
            assert api.call("public_key", priv).output == reference.encode(public), key
            assert api.call("ecdh", priv, reference.encode(peer)).output == reference.coordinate(shared[0]), key


def doubling_scalars(n, teeth):
    """A comb's last entry is a sum of signed teeth. These scalars are twice their own last entry, modulo n."""
    columns = -(-n.bit_length() // teeth)
    for signs in itertools.product((-1, 1), repeat=teeth):
        scalar = 2 * sum(sign << tooth * columns for tooth, sign in enumerate(signs)) % n
        bits = (scalar >> 1) + (1 << columns * teeth - 1)
        if scalar % 2 and all((bits >> tooth * columns & 1) == (sign > 0) for tooth, sign in enumerate(signs)):
            yield from (scalar, n - scalar)


def test_scalars_whose_last_comb_addition_is_a_doubling(host):
    found = 0
    for curve in CURVES:
        api = host.client(curve)
        scalars = list(doubling_scalars(api.curve.n, macro(host, curve, "COMB_TEETH")))
        assert_multiplies(api, scalars)
        found += len(scalars)
    assert found


@pytest.mark.parametrize("curve", ["small", "four"])
def test_a_sweep_of_scalars_on_a_small_curve(host, curve):
    api, rng = host.client(curve), random.Random(curve)
    n, bits = api.curve.n, api.curve.n.bit_length()
    sparse = {
        (one + sign * other) % n
        for one, other in itertools.combinations([1 << k for k in range(bits)], 2)
        for sign in (1, -1)
    }
    assert_multiplies(api, [*sorted(sparse - {0}), *(rng.randrange(1, n) for _ in range(1500))])


@pytest.mark.parametrize("curve", ["small", "four"])
def test_verification_with_small_related_multipliers(host, curve):
    """With Q a small multiple of G, the running sum keeps meeting its addend, the opposite, and infinity."""
    api, answers = host.client(curve), set()
    reference, n = api.reference, api.curve.n
    near = [*range(1, 9), *range(n - 4, n), n // 2, 3 << 20, (3 << 20) + 1]
    for key, of_base, of_key in itertools.product((1, 2, 3, n - 1, n - 3), near, near):
        for public, digest, signature in with_multipliers(reference, reference.public(key), of_base, of_key):
            valid = (of_base + of_key * key) % n != 0
            api.call("ecdsa_verify", reference.encode(public), digest, signature).accepts(valid)
            answers.add(valid)
    assert answers == {True, False}


@pytest.mark.parametrize("curve", ["small", "four", "p224", "zeroa", "wei"])
def test_decompressing_a_run_of_x(host, curve):
    """Square roots are hardest where a high power of two divides p - 1, as on P-224."""
    api, accepted = host.client(curve), 0
    reference = api.reference
    for x in range(120):
        point = points.point_at(api.curve, x)
        for tag, expected in (b"\x02", point), (b"\x03", points.negate(api.curve, point)):
            result = api.call("decompress", tag + reference.coordinate(x))
            if point and reference.in_group(point):
                result.gives(reference.encode(expected))
                accepted += 1
            else:
                result.returns(Status.LS_ERR_POINT)
    assert 0 < accepted < 240


@pytest.mark.parametrize(("curve", "cofactor"), [("four", 4), ("wei", 8)])
def test_every_coset_of_the_subgroup_is_refused(host, curve, cofactor):
    api = host.client(curve)
    reference, small = api.reference, {None}
    for point in itertools.islice(filter(None, (points.point_at(api.curve, x) for x in range(999))), 20):
        torsion = reference.multiple(api.curve.n, point)
        small |= {points.multiply(api.curve, k, torsion) for k in range(cofactor)}
    assert len(small) == cofactor
    assert small & set(outsiders(reference))
    for point in small - {None}:
        for bad in (point, points.add(api.curve, point, reference.public(5))):
            for pub in (reference.encode(bad), reference.compress(bad)):
                api.call("ecdh", reference.scalar(cofactor), pub).returns(Status.LS_ERR_POINT)


@pytest.mark.parametrize("curve", ["secp160r1", "p256"])
def test_leading_zero_bytes_are_kept(host, curve):
    api = host.client(curve)
    reference, n = api.reference, api.curve.n
    multiples = itertools.accumulate(itertools.repeat(reference.base), lambda *pair: points.add(api.curve, *pair))
    listed = list(enumerate(itertools.islice(multiples, 3000), 1))
    short_x, short_y = (next(k for k, point in listed if reference.coordinate(point[i])[0] == 0) for i in (0, 1))
    assert_multiplies(api, [short_x, short_y])
    # The digest that makes s = 1.
    key, r = 12345, reference.public(short_x)[0] % n
    digest = reference.digest_worth((short_x - r * key) % n)
    signature = api.call("ecdsa_sign_with_nonce", reference.scalar(key), digest, reference.scalar(short_x)).output
    assert signature == reference.signature(r, 1)
    assert api.call("ecdsa_from_der", api.call("ecdsa_to_der", signature).output).output == signature
    api.call("ecdsa_verify", reference.encode(reference.public(key)), digest, signature).returns(Status.LS_OK)


@pytest.mark.parametrize("curve", CURVES)
def test_fixed_nonces_at_the_edges(host, curve):
    api = host.client(curve)
    reference, n = api.reference, api.curve.n
    key, digest = n // 3, b"\xff" * 80
    priv, pub = reference.scalar(key), reference.encode(reference.eckcdsa_public(key))

    def signatures(nonce):
        state = begun(api, pub, "sha512", b"message")
        yield api.call("ecdsa_sign_with_nonce", priv, digest, reference.scalar(nonce))
        yield api.call("eckcdsa_sign_end_with_nonce", priv, state, reference.scalar(nonce))

    for nonce in (1, 2, n - 2, n - 1):
        expected = [reference.ecdsa_sign(key, digest, nonce), reference.eckcdsa_sign(key, "sha512", b"message", nonce)]
        assert [result.output for result in signatures(nonce)] == expected
    for nonce in (0, n):
        assert [result.status for result in signatures(nonce)] == [Status.LS_ERR_RNG] * 2
    makes_s_zero = reference.digest_worth(-reference.public(7)[0] * key % n)
    api.call("ecdsa_sign_with_nonce", priv, makes_s_zero, reference.scalar(7)).returns(Status.LS_ERR_RNG)


def test_the_two_schemes_keep_opposite_ends_of_a_long_hash(host):
    api = host.client("p192")
    reference, size = api.reference, api.curve.order_bytes
    priv, nonce, digest = reference.scalar(5), reference.scalar(1), digest_of("sha256", b"message")
    whole, left, right = (
        api.call("ecdsa_sign_with_nonce", priv, part, nonce).output for part in (digest, digest[:size], digest[-size:])
    )
    assert whole == left != right
    state = begun(api, api.call("eckcdsa_public_key", priv).output, "sha256", b"message")
    signature = api.call("eckcdsa_sign_end_with_nonce", priv, state, nonce).output
    assert signature[:size] == digest_of("sha256", reference.coordinate(api.curve.gx))[-size:]


@pytest.mark.parametrize("byte", [b"\x00", b"\xff"])
def test_a_constant_generator_never_repeats_a_nonce(host, byte):
    """One key on three curves of one size, with ECDSA also given the very hash that EC-KCDSA signs."""
    key, nonces = 2**250 + 12345, []
    for curve, message in itertools.product(("p256", "secp256k1", "brainpoolp256r1"), (b"", b"a", b"b", b"a\0")):
        api = host.client(curve)
        reference, rng = api.reference, Rng(byte * 32)
        priv, public = reference.scalar(key), reference.eckcdsa_public(key)
        prefixed = digest_of("sha256", reference.eckcdsa_prefix(public, "sha256") + message)
        for digest in (prefixed, digest_of("sha256", message)):
            nonces.append(reference.ecdsa_nonce(key, digest, api.call("ecdsa_sign", priv, digest, rng).output))
            fixed = api.call("ecdsa_sign_deterministic", priv, digest, "sha256").output
            assert reference.ecdsa_nonce(key, digest, fixed) != nonces[-1]
        for hash_name in ("sha256", "sha512"):
            signature = api.call("eckcdsa_sign", priv, reference.encode(public), hash_name, message, rng).output
            nonces.append(reference.eckcdsa_nonce(key, hash_name, message, signature))
    assert len(set(nonces)) == len(nonces) == 48


@pytest.mark.parametrize("curve", ["secp160r1", "brainpoolp256r1", "p521", "short"])
def test_nonces_fill_the_range_of_the_order(host, curve):
    """Biased nonces give the key away. Masking or one reduction would crowd them into a part of 1..n-1."""
    api = host.client(curve)
    reference, rng, key = api.reference, Rng(bytes(api.curve.order_bytes)), 5
    digests = [digest_of("sha1", bytes([count >> 8, count & 255])) for count in range(400)]
    signatures = [api.call("ecdsa_sign", reference.scalar(key), digest, rng).output for digest in digests]
    nonces = [reference.ecdsa_nonce(key, *pair) for pair in zip(digests, signatures, strict=True)]
    # Each bound is about four standard deviations out.
    assert 160 < sum(2 * nonce < api.curve.n for nonce in nonces) < 240
    for position in range(api.curve.n.bit_length() - 8):
        assert 150 < sum(nonce >> position & 1 for nonce in nonces) < 250, position
    assert len({number(signature[: api.curve.order_bytes]) for signature in signatures}) == len(digests)


def test_the_order_of_refusals(host):
    """Null pointers, then lengths, then the public key, then the private key or the signature."""
    api, zeros = host.client("p256"), bytes(32)
    off_curve = b"\x04" + bytes(64)
    assert api.call("ecdh", zeros, b"\x04", null="priv").status == Status.LS_ERR_NULL
    assert api.call("ecdh", zeros, b"\x05").status == Status.LS_ERR_LENGTH
    assert api.call("ecdh", zeros, off_curve).status == Status.LS_ERR_POINT
    assert api.call("ecdsa_sign", zeros, b"", Rng(zeros)).status == Status.LS_ERR_LENGTH
    assert api.call("ecdsa_verify", off_curve, zeros, zeros).status == Status.LS_ERR_LENGTH
    assert api.call("ecdsa_verify", off_curve, zeros, zeros * 2).status == Status.LS_ERR_POINT
    assert api.call("eckcdsa_verify", off_curve, "sha256", b"", zeros).status == Status.LS_ERR_LENGTH
    assert api.call("eckcdsa_verify", off_curve, "sha256", b"", zeros * 2).status == Status.LS_ERR_POINT
