"""Keys from seeded numbers, written by OpenSSL."""

import functools
import random
import subprocess

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa, x25519
from sympy import nextprime

from limbsmith.targets.group import find_group

GROUP = find_group("dh_1024_160")
SECRET = random.Random(5).getrandbits(159)


@functools.cache
def rsa_key(bits=1024, seed=1):
    rng = random.Random(seed)
    p, q = (int(nextprime(rng.getrandbits(bits // 2) | 3 << bits // 2 - 2)) for _ in range(2))
    d = pow(65537, -1, (p - 1) * (q - 1))
    public = rsa.RSAPublicNumbers(65537, p * q)
    return rsa.RSAPrivateNumbers(p, q, d, d % (p - 1), d % (q - 1), pow(q, -1, p), public).private_key()


def dsa_pem():
    return openssl("pkey -inform der", sequence(0, GROUP.p, GROUP.q, GROUP.g, pow(GROUP.g, SECRET, GROUP.p), SECRET))


def ec_key():
    return ec.derive_private_key(SECRET, ec.SECP256R1())


def x25519_key():
    return x25519.X25519PrivateKey.from_private_bytes(SECRET.to_bytes(32, "little"))


def pem(key):
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def openssl(command, given=b""):
    return subprocess.run(["openssl", *command.split()], input=given, capture_output=True, check=True).stdout


def element(tag, *parts):
    content = b"".join(parts)
    size = len(content).to_bytes(1 + (len(content) > 255), "big")
    return bytes([tag, *[0x80 + len(size)] * (len(content) > 127)]) + size + content


def integers(*values):
    return [element(2, value.to_bytes(value.bit_length() // 8 + 1, "big")) for value in values]


def sequence(*values):
    return element(0x30, *integers(*values))


def sec1(curve, secret=SECRET, point=None):
    options = [element(0xA0, openssl(f"ecparam -name {curve} -outform der"))]
    options += [element(0xA1, element(3, b"\0", point))] if point else []
    return element(0x30, *integers(1), element(4, secret.to_bytes(-(-secret.bit_length() // 8), "big")), *options)
