"""Checks each kind of key, and lays it out as the C API takes it. No message holds any of a key's numbers."""

from dataclasses import dataclass, field

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from limbsmith.pipeline.keys.curves import coordinates, point_encodings
from limbsmith.targets import points, rsa
from limbsmith.targets.blob import group_blob
from limbsmith.targets.curve import Curve, weaknesses
from limbsmith.targets.errors import BadInputError
from limbsmith.targets.group import check_group
from limbsmith.targets.group_schemes import group_offerings
from limbsmith.targets.numbers import MAX_BITS

_X25519_BYTES = 32
_NOT_A_PAIR = "its public half does not belong to its private half"


@dataclass(frozen=True)
class Constant:
    """An object in C: an array, or a blob in flash if it has a type. `c_type` and `macro` lack the prefix."""

    suffix: str
    remark: str
    content: bytes = field(repr=False)
    secret: bool = False
    c_type: str = ""
    # What the library's header defines when it has the type.
    macro: str = ""


@dataclass(frozen=True)
class Key:
    """The first constant is what firmware loads at run time. `feature` builds a library that takes the key."""

    title: str
    feature: str
    constants: tuple[Constant, ...]
    warnings: tuple[str, ...] = ()

    @property
    def is_private(self) -> bool:
        return any(each.secret for each in self.constants)


def inconsistent(problem: str) -> BadInputError:
    return BadInputError(f"the key is inconsistent: {problem}.")


def is_prime_modulus(n: int) -> bool:
    """One Fermat test, which is enough to tell Diffie-Hellman parameters from an RSA key."""
    return 2 < n.bit_length() <= MAX_BITS and pow(2, n - 1, n) == 1


def rsa_public_key(n: int, e: int) -> Key:
    bits = rsa.key_size(n)
    constants = (_rsa_constant("", bits, "public", rsa.public_blob(n, e)),)
    return Key(f"RSA-{bits} public key", f"rsa-verify-{bits}", constants, tuple(rsa.Rsa(bits).warnings()))


def rsa_private_key(n: int, e: int, d: int, p: int, q: int, dp: int, dq: int, q_inverse: int) -> Key:
    bits = rsa.key_size(n)
    if max(d, p, q, q_inverse) >= n:
        raise inconsistent("a private number is above the modulus")
    blob = rsa.private_blob(n, e, p, q, d)
    if (dp, dq) != (d % (p - 1), d % (q - 1)) or q * q_inverse % p != 1:
        raise inconsistent("its CRT numbers do not follow from its primes")
    constants = (
        _rsa_constant("", bits, "private", blob),
        _rsa_constant("_public", bits, "public", rsa.public_blob(n, e)),
    )
    return Key(f"RSA-{bits} private key", f"rsa-{bits}", constants, tuple(rsa.Rsa(bits).warnings()))


def _rsa_constant(suffix: str, bits: int, half: str, blob: bytes) -> Constant:
    c_type = f"rsa{bits}_{half}"
    return Constant(suffix, f"The {half} key.", blob, half == "private", c_type, f"{c_type}_bytes".upper())


def dsa_key(p: int, q: int, g: int, y: int | None, x: int | None) -> Key:
    p_bits, q_bits = p.bit_length(), q.bit_length()
    feature = f"dsa{'-verify' * (x is None)}-{p_bits}-{q_bits}"
    try:
        (offering,), _ = group_offerings([feature], {}, "The key")
    except BadInputError as error:
        raise BadInputError(f"the DSA key has a p of {p_bits} bits and a q of {q_bits}. {error}") from error
    try:
        check_group(p, q, g)
    except BadInputError as error:
        raise BadInputError(f"the DSA key's group is unusable: {error}") from error
    p_bytes, q_bytes = -(-p_bits // 8), -(-q_bits // 8)
    if x is not None:
        if not 0 < x < q:
            raise inconsistent("its private number is not from 1 to q - 1")
        if y not in (None, derived := pow(g, x, p)):
            raise inconsistent(_NOT_A_PAIR)
        y = derived
    if y is None or not 1 < y < p or pow(y, q, p) != 1:
        raise inconsistent("its public number is not in its group")
    c_type = offering.name
    group = Constant("_group", "The key's p, q and g.", group_blob(p, q, g), False, c_type, f"{c_type}_bytes".upper())
    halves = _halves(y.to_bytes(p_bytes, "big"), None if x is None else x.to_bytes(q_bytes, "big"))
    return Key(_title(f"DSA-{p_bits}/{q_bits}", x), feature, (group, *halves), tuple(offering.warnings()))


def ec_key(curve: Curve, encoded: bytes | None, secret: int | None) -> Key:
    if secret is not None and not 0 < secret < curve.n:
        raise inconsistent("its private number is not from 1 to n - 1")
    point = _decoded(curve, encoded or b"") if secret is None else points.multiply(curve, secret, curve.generator)
    if point is None or encoded not in (None, *point_encodings(curve, point)):
        raise inconsistent("its point is not in the curve's group" if secret is None else _NOT_A_PAIR)
    private = None if secret is None else secret.to_bytes(curve.order_bytes, "big")
    title, name = (curve.nist_name, curve.name) if curve.shipped else (f"{curve.p.bit_length()}-bit EC", "CURVE")
    feature = f"ecdsa{'-verify' * (secret is None)}-{name}"
    return Key(
        _title(title, secret), feature, _halves(point_encodings(curve, point)[0], private), (*weaknesses(curve),)
    )


def _decoded(curve: Curve, encoded: bytes) -> points.Point:
    """None unless it is in the group. The caller compares encodings."""
    if len(encoded) == 1 + curve.field_bytes:
        point = points.point_at(curve, int.from_bytes(encoded[1:], "big"))
        point = points.negate(curve, point) if encoded[0] % 2 else point
    else:
        point = coordinates(encoded)
    return point if points.is_on_curve(curve, point) and points.multiply(curve, curve.n, point) is None else None


def x25519_key(public: bytes | None, private: bytes | None) -> Key:
    if any(each is not None and len(each) != _X25519_BYTES for each in (public, private)):
        raise inconsistent(f"an X25519 key has {_X25519_BYTES} bytes")
    if private is not None:
        derived = X25519PrivateKey.from_private_bytes(private).public_key().public_bytes_raw()
        if public not in (None, derived):
            raise inconsistent(_NOT_A_PAIR)
        public = derived
    assert public is not None
    return Key(_title("X25519", private), "x25519", _halves(public, private))


def _title(algorithm: str, secret: object) -> str:
    return f"{algorithm} {'public' if secret is None else 'private'} key"


def _halves(public: bytes, private: bytes | None) -> tuple[Constant, ...]:
    public_half = Constant("_public", "The public key.", public)
    return (public_half,) if private is None else (Constant("", "The private key.", private, True), public_half)
