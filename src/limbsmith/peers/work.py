"""The work that every contestant is given, and the answer that each must give."""

import random
from dataclasses import dataclass

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

# In the order of contestant.h, each with the macro by which limbsmith.c learns our function's name.
OPERATIONS = {"mul": "MUL_SYMBOL", "sqr": "SQR_SYMBOL", "p256-ecdh": "ECDH_SYMBOL"}


@dataclass(frozen=True)
class Work:
    operation: str
    a: bytes
    b: bytes
    answer: bytes


def product(operation: str, bits: int) -> Work:
    """The top bits are set, since peers skip leading zeros."""
    noise, size = random.Random(bits), -(-bits // 8)
    a, b = (noise.getrandbits(bits) | 1 << bits - 1 for _ in range(2))
    answer = a * (a if operation == "sqr" else b)
    return Work(operation, a.to_bytes(size), b.to_bytes(size), answer.to_bytes(2 * size))


def key_exchange() -> Work:
    noise = random.Random(256)
    ours, theirs = (ec.derive_private_key(noise.getrandbits(254) | 1 << 255, ec.SECP256R1()) for _ in range(2))
    point = theirs.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    secret = ours.exchange(ec.ECDH(), theirs.public_key())
    return Work("p256-ecdh", ours.private_numbers().private_value.to_bytes(32), point, secret)
