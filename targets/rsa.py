"""RSA as a feature, `rsa-2048` or `rsa-verify-2048`, and its keys as blobs."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from limbsmith.targets.blob import Field, Kind, Record, modulus_records, pack, value_record
from limbsmith.targets.errors import BadInputError
from limbsmith.targets.offering import Offering, weak_modulus

SIZES = (512, 768, 1024, 1536, 2048, 3072, 4096)
EXAMPLES = ("rsa-2048", "rsa-verify-2048")
_LISTED_SIZES = f"{', '.join(map(str, SIZES[:-1]))} or {SIZES[-1]}"
_VERIFYING = ("public_load", "public_import", "public_raw", "pkcs1_verify", "pss_verify")
# `crt` is the core of every private operation. It is measured, but limbsmith.h does not declare it.
_OTHERS = ("oaep_encrypt", "private_load", "crt", "private_raw", "pkcs1_sign", "pss_sign", "oaep_decrypt", "keygen")
_HEADER_BYTES, _RECORD_BYTES, _USUAL_EXPONENT_BYTES = 6, 6, 3
# A modulus is stored with its inverse and two powers of two.
_MODULUS_RECORDS = 4


@dataclass(frozen=True)
class Rsa(Offering):
    bits: int
    verifies_only: bool = False
    topic = "rsa"

    @property
    def name(self) -> str:
        return f"rsa{self.bits}"

    def features(self) -> Sequence[str]:
        return [f"rsa-verify-{self.bits}" if self.verifies_only else f"rsa-{self.bits}"]

    def functions(self) -> Sequence[str]:
        return [f"{self.name}_{each}" for each in _VERIFYING + _OTHERS * (not self.verifies_only)]

    @property
    def takes_hash(self) -> bool:
        return True

    def shared_sources(self) -> Sequence[str]:
        return "ls_blob_write", "ls_padding"

    def warnings(self) -> Sequence[str]:
        return weak_modulus(f"RSA-{self.bits}", self.bits)

    def _records_bytes(self, whole: int, halves: int) -> int:
        return _HEADER_BYTES + whole * (_RECORD_BYTES + self.bits // 8) + halves * (_RECORD_BYTES + self.bits // 16)

    @property
    def public_bytes(self) -> int:
        """Room for a public key's blob, with any e."""
        return self._records_bytes(_MODULUS_RECORDS + 1, 0)

    @property
    def private_bytes(self) -> int:
        """Room for a private key's blob when e is 65537."""
        return self._records_bytes(_MODULUS_RECORDS, 2 * _MODULUS_RECORDS + 3) + _RECORD_BYTES + _USUAL_EXPONENT_BYTES


def rsa_offerings(names: Sequence[str]) -> tuple[list[Offering], list[str]]:
    """What these features name of RSA, and the rest of them."""
    matches = {name: re.fullmatch(r"rsa(-verify)?-?([0-9]{1,6})", name) for name in names}
    verifies_only: dict[int, bool] = {}
    for match in filter(None, matches.values()):
        if (bits := int(match[2])) not in SIZES:
            raise BadInputError(f"RSA comes in {_LISTED_SIZES} bits, not {bits}.")
        verifies_only[bits] = verifies_only.get(bits, True) and bool(match[1])
    return [Rsa(*each) for each in sorted(verifies_only.items())], [name for name in names if not matches[name]]


def key_size(n: int) -> int:
    """The size of the build that takes this modulus: the one with as many bytes."""
    bits = -(-n.bit_length() // 8) * 8
    if bits not in SIZES:
        raise BadInputError(f"The RSA key has {n.bit_length()} bits, but builds take {_LISTED_SIZES}.")
    return bits


def public_blob(n: int, e: int) -> bytes:
    return pack(Kind.RSA_PUBLIC, public_records(n, e))


def private_blob(n: int, e: int, p: int, q: int, d: int) -> bytes:
    return pack(Kind.RSA_PRIVATE, private_records(n, e, p, q, d))


def public_records(n: int, e: int) -> list[Record]:
    bits = key_size(n)
    if n < 0 or n % 2 == 0:
        raise BadInputError("The RSA key's modulus is not a positive odd number.")
    if e % 2 == 0 or not 3 <= e < n:
        raise BadInputError("The RSA key's public exponent must be odd, at least 3, and below the modulus.")
    return [value_record(Field.E, e), *_modulus_records(Field.N, n, bits)]


def private_records(n: int, e: int, p: int, q: int, d: int) -> list[Record]:
    public, half = public_records(n, e), key_size(n) // 2
    if min(p, q) < 3 or p * q != n or math.gcd(p, q) != 1:
        raise BadInputError("The RSA key is inconsistent: its modulus is not the product of two distinct primes.")
    if (longer := max(p, q).bit_length()) > half:
        raise BadInputError(f"The RSA key has a prime of {longer} bits, but a build of its size takes at most {half}.")
    if any(e * d % (prime - 1) != 1 or pow(2, prime - 1, prime) != 1 for prime in (p, q)):
        raise BadInputError("The RSA key is inconsistent: its private exponent does not undo its public one.")
    values = {Field.DP: d % (p - 1), Field.DQ: d % (q - 1), Field.Q_INVERSE: pow(q, -1, p)}
    return [
        *public,
        *_modulus_records(Field.P, p, half),
        *_modulus_records(Field.Q, q, half),
        *(value_record(field, value, half // 8) for field, value in values.items()),
    ]


def _modulus_records(field: Field, modulus: int, bits: int) -> Iterator[Record]:
    """With R^2, and the constant that folds a product's lowest quarter away."""
    return modulus_records(field, modulus, bits // 8, bits, (2 * bits, -bits // 2))
