"""Seeded RSA keys, so that a report repeats exactly, and the encodings of PKCS #1 for what OpenSSL will not make."""

import functools
import hashlib
import math
import random
import struct
from dataclasses import dataclass

from cryptography.hazmat.primitives.asymmetric import rsa

from limbsmith.targets.blob import Field, Form, Kind, Record, pack
from limbsmith.targets.rsa import private_records, public_records

_SMALL_PRIMES = math.prod(n for n in range(3, 4000, 2) if all(n % each for each in range(3, math.isqrt(n) + 1, 2)))
_HEADER_BYTES, _RECORD = 6, struct.Struct(">BBHH")


@dataclass(frozen=True)
class Key:
    p: int
    q: int
    e: int = 65537

    @property
    def n(self) -> int:
        return self.p * self.q

    @functools.cached_property
    def d(self) -> int:
        return pow(self.e, -1, math.lcm(self.p - 1, self.q - 1))

    @functools.cached_property
    def records(self) -> list[Record]:
        return private_records(self.n, self.e, self.p, self.q, self.d)

    @functools.cached_property
    def private(self) -> bytes:
        return pack(Kind.RSA_PRIVATE, self.records)

    @functools.cached_property
    def public(self) -> bytes:
        return pack(Kind.RSA_PUBLIC, public_records(self.n, self.e))

    @functools.cached_property
    def openssl(self) -> rsa.RSAPrivateKey:
        p, q, d = self.p, self.q, self.d
        public = rsa.RSAPublicNumbers(self.e, self.n)
        numbers = rsa.RSAPrivateNumbers(p, q, d, d % (p - 1), d % (q - 1), pow(q, -1, p), public)
        return numbers.private_key(unsafe_skip_rsa_key_validation=True)

    def encoded(self, number: int) -> bytes:
        return number.to_bytes(-(-self.n.bit_length() // 8), "big")

    def root(self, number: int) -> int:
        m_p, m_q = (pow(number, self.d % (prime - 1), prime) for prime in (self.p, self.q))
        return m_q + self.q * ((m_p - m_q) * pow(self.q, -1, self.p) % self.p)

    def raised(self, content: bytes) -> bytes:
        return self.encoded(pow(int.from_bytes(content, "big"), self.e, self.n))


@functools.cache
def seeded_prime(bits: int, seed: int) -> int:
    """Its top two bits are set, and 3 and 65537 both serve as its exponent."""
    rng = random.Random(f"prime {bits} {seed}")
    while True:
        candidate = rng.getrandbits(bits) | 3 << bits - 2 | 1
        is_worth_testing = candidate % 3 == 2 and candidate % 65537 != 1 and math.gcd(candidate, _SMALL_PRIMES) == 1
        if is_worth_testing and all(pow(base, candidate - 1, candidate) == 1 for base in (2, 3, 5)):
            return candidate


@functools.cache
def usual_keys(bits: int) -> list[Key]:
    """Three moduli from three primes, with p on either side of q."""
    low, middle, high = sorted(seeded_prime(bits // 2, seed) for seed in range(3))
    return [Key(high, low), Key(middle, high), Key(low, middle)]


def unusual_key(bits: int) -> Key:
    """Its p and its n are seven bits short, which takes a byte off a PSS encoding, and its e is 3."""
    return Key(seeded_prime(bits // 2 - 7, 0), seeded_prime(bits // 2, 0), 3)


def read_records(blob: bytes) -> list[Record]:
    records, start = [], _HEADER_BYTES
    while start < len(blob):
        field, form, parameter, length = _RECORD.unpack_from(blob, start)
        start += _RECORD.size + length
        records.append(Record(Field(field), Form(form), parameter, blob[start - length : start]))
    return records


def bare(blob: bytes) -> bytes:
    """Without its precomputed values."""
    return pack(Kind(blob[3]), (each for each in read_records(blob) if each.form is Form.VALUE))


def with_value(blob: bytes, field: Field, change: int, form: Form = Form.VALUE) -> bytes:
    """With these bits flipped in every such record."""

    def changed(record: Record) -> Record:
        value = int.from_bytes(record.content, "big") ^ change
        return record._replace(content=value.to_bytes(len(record.content), "big"))

    return pack(Kind(blob[3]), (changed(each) if each[:2] == (field, form) else each for each in read_records(blob)))


def masked(data: bytes, seed: bytes, hash_name: str) -> bytes:
    """With MGF1."""
    counters = range(len(data) // hashlib.new(hash_name).digest_size + 1)
    mask = b"".join(hashlib.new(hash_name, seed + each.to_bytes(4, "big")).digest() for each in counters)
    return bytes(a ^ b for a, b in zip(data, mask, strict=False))


def oaep_encoding(block: bytes, seed: bytes, hash_name: str, first: int = 0) -> bytes:
    block = masked(block, seed, hash_name)
    return bytes([first]) + masked(seed, block, hash_name) + block


def pss_encoding(bits: int, hash_name: str, digest: bytes, salt: bytes) -> int:
    seed = hashlib.new(hash_name, bytes(8) + digest + salt).digest()
    block = (b"\1" + salt).rjust(-(-bits // 8) - len(seed) - 1, b"\0")
    return int.from_bytes(masked(block, seed, hash_name) + seed + b"\xbc", "big") % (1 << bits)
