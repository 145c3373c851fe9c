"""The published RSA files, as cases that a client can run."""

import functools
import hashlib
import math
import re
from dataclasses import dataclass

from cryptography.hazmat.primitives.asymmetric.rsa import rsa_recover_prime_factors
from support import shared_file

from limbsmith.targets.rsa import SIZES, public_blob
from limbsmith.verify.library.checks.rsa_keys import Key
from limbsmith.verify.library.client import Stream

_factors = functools.cache(rsa_recover_prime_factors)
_key = functools.cache(Key)


@dataclass(frozen=True)
class Case:
    """`random` is the salt or the seed, if the file has it. With no `key`, only the public side runs."""

    scheme: str
    n: int
    e: int
    key: Key | None
    hash_name: str
    message: bytes
    result: int
    random: bytes | None
    valid: bool = True

    @property
    def bits(self):
        return math.ceil(self.n.bit_length() / 8) * 8

    @property
    def is_supported(self):
        return self.bits in SIZES

    def run(self, api):
        public, result = public_blob(self.n, self.e), self.result.to_bytes(self.bits // 8)
        rng = Stream(b"blinding", self.random or b"")
        if self.scheme == "oaep":
            api.call("oaep_decrypt", self.key.private, self.hash_name, b"", result, rng).gives(self.message)
            if self.random:
                api.call("oaep_encrypt", public, self.hash_name, b"", self.message, rng).gives(result)
            return
        inputs = [self.hash_name, hashlib.new(self.hash_name, self.message).digest()]
        inputs += [len(self.random)] if self.scheme == "pss" else []
        api.call(f"{self.scheme}_verify", public, *inputs, result).accepts(self.valid)
        if self.key:
            api.call(f"{self.scheme}_sign", self.key.private, *inputs, rng).gives(result)


def read_cases(name):
    text = shared_file(f"vectors/rsa/{name}").read_text()
    scheme = "oaep" if "oaep" in name else "pss" if "pss" in name.lower() else "pkcs1"
    if name.startswith("Sig"):
        last = "Result" if "Ver" in name else "SaltVal" if scheme == "pss" else "S"
        return list(_nist_cases(text, scheme, last))
    return list(_laboratory_cases(text, scheme, "sha256" if "sha256" in name else "sha1"))


def _from_digits(digits):
    """Some values lack their first zero."""
    return bytes.fromhex("0" * (len(digits) % 2) + digits)


def _nist_cases(text, scheme, last):
    values = {}
    for name, value in re.findall(r"^(\w+) = (\w+)", text, re.MULTILINE):
        values[name] = value
        if name == last:
            n, e, d, sig = (int(values[each], 16) for each in ("n", "e", "d", "S"))
            key = None if last == "Result" else _key(*_factors(n, e, d), e)
            salt = b"" if values.get("SaltVal", "00") == "00" else _from_digits(values["SaltVal"])
            hash_name, valid = values["SHAAlg"].lower(), values.get("Result", "P") == "P"
            yield Case(scheme, n, e, key, hash_name, _from_digits(values["Msg"]), sig, salt, valid)


def _laboratory_cases(text, scheme, hash_name):
    values = {}
    for label, digits in re.findall(r"^# ([\w ]+): *\n((?:[0-9a-f ]+\n)*)", text, re.MULTILINE):
        values[label.removesuffix(" to be signed")] = _from_digits("".join(digits.split()))
        if label in ("Signature", "Encryption"):
            n, e, p, q, result = (
                int.from_bytes(values[each]) for each in ("Modulus", "Public exponent", "Prime 1", "Prime 2", label)
            )
            random = values.get("Salt") or values.get("Seed")
            yield Case(scheme, n, e, _key(p, q, e), hash_name, values["Message"], result, random)
