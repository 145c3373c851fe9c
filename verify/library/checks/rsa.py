"""RSA, against OpenSSL and Python's integers. A private operation is dear, so few cases of it always run."""

import hashlib
import math
import random
from collections.abc import Callable, Iterator, Sequence

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, utils

from limbsmith.targets.blob import Field, Form
from limbsmith.targets.rsa import Rsa
from limbsmith.targets.status import Status
from limbsmith.verify.library.checks.rsa_keys import (
    Key,
    bare,
    oaep_encoding,
    pss_encoding,
    read_records,
    unusual_key,
    usual_keys,
    with_value,
)
from limbsmith.verify.library.checks.shared import call_with, input_names, pointer_checks
from limbsmith.verify.library.client import FLASH, Client, Input, Machine, Result, Stream, require
from limbsmith.verify.library.part import KnownAnswers, Part
from limbsmith.verify.library.prototypes import Kind, Parameter, Prototypes
from limbsmith.verify.library.runner import ALL, Cases, Check, Purse

_AGREES = "agrees with OpenSSL"
_PRIVATE = ("crt", "private_raw", "pkcs1_sign", "pss_sign", "oaep_decrypt")
_LABEL, _MESSAGE, _SALT_BYTES = b"label", b"\0\1key", 8
_PKCS1_OVERHEAD = 30
_MOST_GENERATED_BITS = 1024
# The RAM, in numbers, that holds a private key's blob beside the stack.
_ROOMY_NUMBERS = 30


def rsa_prototypes(offering: Rsa) -> Prototypes:
    size = offering.bits // 8
    out, n = Parameter("out", Kind.OUTPUT, size), Parameter("n", Kind.OUTPUT, size)
    key, rng, hashing = Parameter("key", Kind.HANDLE), Parameter("rng", Kind.RNG), Parameter("hash", Kind.HASH)
    blob, e, data, digest, sig, label, message = (
        Parameter(name, Kind.SIZED_INPUT) for name in ("blob", "e", "in", "digest", "sig", "label", "message")
    )
    salt, load = Parameter("salt_len", Kind.SIZE), (Parameter("key", Kind.HANDLE_OUTPUT), blob)
    return {
        "public_load": load,
        "private_load": load,
        "public_import": (Parameter("blob", Kind.SIZED_OUTPUT, offering.public_bytes), Parameter("n", Kind.INPUT), e),
        "keygen": (Parameter("blob", Kind.SIZED_OUTPUT, offering.private_bytes), n, rng),
        "public_raw": (out, key, data),
        "private_raw": (out, key, data, rng),
        "crt": (out, key, Parameter("in", Kind.INPUT)),
        "pkcs1_sign": (out, key, hashing, digest, rng),
        "pkcs1_verify": (key, hashing, digest, sig),
        "pss_sign": (out, key, hashing, digest, salt, rng),
        "pss_verify": (key, hashing, digest, salt, sig),
        "oaep_encrypt": (out, key, hashing, label, message, rng),
        "oaep_decrypt": (Parameter("message", Kind.SIZED_OUTPUT, size), key, hashing, label, data, rng),
    }


class RsaClient(Client):
    def __init__(self, machine: Machine, prefix: str, offering: Rsa) -> None:
        super().__init__(machine, prefix)
        self.offering = offering
        self.prototypes = rsa_prototypes(offering)
        # Whether the RAM is too small for a private key's blob, or for a second number, beside the deepest stack.
        self.cramped = _ram_bytes(machine) < _ROOMY_NUMBERS * offering.bits // 8

    def symbol(self, function: str) -> str:
        return super().symbol(f"{self.offering.name}_{function}")

    def call(self, function: str, *inputs: Input, null: str = "", overlap: Sequence[str] = ()) -> Result:
        first, *others = (each.name for each in self.prototypes[function])
        shared = [name for name in ("in", "message") if name in others]
        if self.cramped and shared and not overlap:
            overlap = first, shared[0]
        return super().call(function, *inputs, null=null, overlap=overlap)


def _ram_bytes(machine: Machine) -> float:
    emulator = getattr(machine, "emulator", None)
    return len(emulator.arena) if emulator else math.inf


def part_of(offering: Rsa, machine: Machine, prefix: str, _known: KnownAnswers) -> Part:
    api = RsaClient(machine, prefix, offering)
    functions = [name.removeprefix(f"{offering.name}_") for name in offering.functions()]
    checks = [check for function in functions for check in _Checks(api, function).all()]
    return Part(f"RSA-{offering.bits}", api, functions, checks, offering.bits)


def algorithm(hash_name: str) -> hashes.HashAlgorithm:
    found: hashes.HashAlgorithm = getattr(hashes, hash_name.upper())()
    return found


def generated_key(blob: bytes, n: bytes) -> Key:
    """Raises MismatchError unless it is the key of its two primes, with every precomputed value right."""
    records = read_records(blob)
    values = {each.field: int.from_bytes(each.content, "big") for each in records if each.form is Form.VALUE}
    key, half = Key(values[Field.P], values[Field.Q]), 4 * len(n)
    require(key.n.bit_length() == 2 * half and key.encoded(key.n) == n, "its modulus is not the product of its primes")
    require(abs(key.p - key.q) >> half - 100, "its primes are too close")
    require(math.gcd(key.e, (key.p - 1) * (key.q - 1)) == 1, "its primes do not suit e")
    try:
        key.openssl.private_numbers().private_key()
    except ValueError:
        require(False, "OpenSSL refuses its key")
    wanted = {each.field: int.from_bytes(each.content, "big") for each in key.records if each.form is Form.VALUE}
    require(values == wanted, "its blob does not hold the values of its key")
    _require_constants(blob)
    return key


def _require_constants(blob: bytes) -> None:
    numbers = {each[:3]: int.from_bytes(each.content, "big") for each in read_records(blob)}
    for (field, form, parameter), number in numbers.items():
        modulus, power = numbers[field, Form.VALUE, 0], 1 << parameter
        if form is Form.NEGATED_INVERSE:
            require(number == -pow(modulus, -1, power) % power, f"the stored inverse of {field.name} is wrong")
        elif form is not Form.VALUE:
            wanted = pow(power, 1 if form is Form.POWER_OF_TWO else -1, modulus)
            require(number == wanted, f"a stored power of two modulo {field.name} is wrong")


class _Checks:
    """Of one function."""

    def __init__(self, api: RsaClient, function: str) -> None:
        self._api, self._function, self._bits = api, function, api.offering.bits
        self._size = self._bits // 8
        self._rng = random.Random(f"rsa {self._bits} {function}")
        self._on_avr = FLASH in api.machine.symbols
        self._cramped = api.cramped
        # A scheme may leave no room for a long digest, or for any message beside it.
        longest = (self._size - 3 - len(_MESSAGE)) // 2 if "oaep" in function else self._size - _PKCS1_OVERHEAD
        if function.startswith("pss"):
            longest = self._size - 3 - _SALT_BYTES
        fitting = [name for name in api.hashes if _digest_bytes(name) <= longest]
        self._hashes = sorted(fitting, key=lambda name: name != "sha256")

    def all(self) -> Iterator[Check]:
        function, api = self._function, self._api
        names = input_names(api, function)
        if (function == "keygen" and self._on_avr) or (function == "public_import" and self._cramped):
            yield Check(
                function, "refuses a null blob (a whole one may not fit beside the stack)", self._null_blob(), ALL
            )
            return
        if "hash" in names and not self._hashes:
            yield Check(function, "refuses a hash that is too long for the key", self._long_hash(), ALL)
            return
        if function == "keygen":
            yield Check(function, "fails when its random generator is stuck", self._stuck(), ALL)
            if self._bits <= _MOST_GENERATED_BITS:
                yield Check(function, "makes a key that OpenSSL accepts", self._generates(), 1, timed=True)
        elif function.endswith("_load"):
            yield Check(function, "takes a sound key", self._loads(), 1, timed=True)
            yield Check(function, "refuses a damaged key", self._damaged_blobs(), 3)
        elif function == "public_import":
            yield Check(function, "makes the key's blob", self._imports(), 1, timed=True)
            yield Check(function, "refuses an unsound key", self._bad_imports(), ALL)
        else:
            yield from self._operation_checks(names)
        for check in pointer_checks(api, function, self._sample):
            # Two more private operations are too dear on AVR.
            if not ("overlap" in check.name and self._on_avr and function in _PRIVATE):
                yield check

    def _operation_checks(self, names: list[str]) -> Iterator[Check]:
        function = self._function
        uniform = function in _PRIVATE[1:] or function == "oaep_encrypt"
        # Signing and decrypting add only padding to private_raw, which on AVR answers for their uniformity.
        least = 1 if self._on_avr and function in _PRIVATE and function != "private_raw" else 2
        yield Check(function, _AGREES, self._usual(), least, Purse.TIMING, timed=True, uniform=uniform)
        yield Check(function, "takes unusual keys and every hash", self._unusual())
        if function != "crt":
            yield Check(function, "refuses a wrong length, or a number past the modulus", self._bad_input(names), ALL)
            yield Check(function, "refuses a key of another kind or size", self._wrong_keys(), ALL)
        if function in _PRIVATE[1:]:
            yield Check(function, "releases nothing from an inconsistent key", self._inconsistent())
        if function.endswith("_verify"):
            yield Check(function, "refuses a signature with any other encoding", self._forgeries(), 2)
        if function == "oaep_decrypt":
            yield Check(function, "fails in one way for all bad padding", self._bad_padding(), uniform=True)

    @property
    def _key(self) -> Key:
        return usual_keys(self._bits)[0]

    def _stored(self, blob: bytes) -> bytes:
        """As it can be passed in RAM."""
        return bare(blob) if self._cramped else blob

    def _sample(self) -> list[Input]:
        key, function = self._key, self._function
        if function.endswith("_load"):
            return [self._stored(key.private if function == "private_load" else key.public)]
        if function == "public_import":
            return [key.encoded(key.n), b"\1\0\1"]
        if function == "keygen":
            return [Stream(b"key")]
        return self._case(key, self._hashes[0] if self._hashes else self._api.usual_hash, random.Random(0))[0]

    def _case(self, key: Key, hash_name: str, rng: random.Random) -> tuple[list[Input], bytes | None]:
        """The inputs, and the output if there is one. OpenSSL has accepted whatever is encoded here."""
        function, number = self._function, key.encoded(rng.randrange(key.n))
        digest, seed = (rng.randbytes(_digest_bytes(hash_name)) for _ in range(2))
        stream = Stream(rng.randbytes(4), opening=seed)
        if function == "public_raw":
            return [key.public, number], key.raised(number)
        if function in ("crt", "private_raw"):
            return [key.private, key.raised(number), *[stream] * (function != "crt")], number
        if function.startswith("oaep"):
            sealed = key.raised(oaep_encoding(self._block(hash_name, b"\1" + _MESSAGE), seed, hash_name))
            scheme = padding.OAEP(padding.MGF1(algorithm(hash_name)), algorithm(hash_name), _LABEL)
            require(key.openssl.decrypt(sealed, scheme) == _MESSAGE, "OpenSSL does not decrypt the expected result")
            if function == "oaep_encrypt":
                return [key.public, hash_name, _LABEL, _MESSAGE, stream], sealed
            return [key.private, hash_name, _LABEL, sealed, stream], _MESSAGE
        salted = [_SALT_BYTES] * function.startswith("pss")
        sig = _signature(key, hash_name, digest, seed[:_SALT_BYTES] if salted else None)
        if function.endswith("_sign"):
            return [key.private, hash_name, digest, *salted, stream], sig
        return [key.public, hash_name, digest, *salted, sig], None

    def _block(self, hash_name: str, tail: bytes, label: bytes = _LABEL) -> bytes:
        return hashlib.new(hash_name, label).digest() + tail.rjust(self._size - 1 - 2 * _digest_bytes(hash_name), b"\0")

    def _run(self, key: Key, hash_name: str, change: Callable[[bytes], bytes] = bytes) -> None:
        (blob, *inputs), output = self._case(key, hash_name, self._rng)
        assert isinstance(blob, bytes)
        self._api.call(self._function, change(blob), *inputs).gives(*[output] if output is not None else [])

    def _call(self, **changes: Input) -> Callable[[Status], None]:
        return call_with(self._api, self._function, self._sample, **changes).returns

    def _usual(self) -> Cases:
        for key in usual_keys(self._bits):
            self._run(key, self._hashes[0] if self._hashes else "sha256")
            yield

    def _unusual(self) -> Cases:
        first, *others = self._hashes or ["sha256"]
        self._run(unusual_key(self._bits), first)
        yield
        self._run(self._key, first, bare)
        yield
        for name in others * ("hash" in input_names(self._api, self._function)):
            self._run(self._key, name)
            yield
        p, q = self._key.p, self._key.q
        long_e = next(e for e in range(2**40 + 2**17 - 1, 2**41, 2) if math.gcd(e, (p - 1) * (q - 1)) == 1)
        self._run(Key(q, p, long_e), first)
        yield
        if self._function in ("public_raw", "crt", "private_raw"):
            for number in map(self._key.encoded, (0, 1, p, q, p * q - 1)):
                power = self._key.raised(number)
                given, wanted = (number, power) if self._function == "public_raw" else (power, number)
                call_with(self._api, self._function, self._sample, **{"in": given}).gives(wanted)
                yield

    def _bad_input(self, names: list[str]) -> Cases:
        function, size = self._function, self._size
        sample = dict(zip(names, self._sample(), strict=True))
        for name in (each for each in ("in", "sig", "digest") if each in names):
            value = sample[name]
            assert isinstance(value, bytes)
            for wrong in (b"", value[1:], b"\0" + value):
                self._call(**{name: wrong})(Status.LS_ERR_LENGTH)
                yield
            statuses = {"sig": Status.LS_ERR_SIGNATURE, "oaep_decrypt": Status.LS_ERR_DECRYPTION}
            for past in (self._key.encoded(self._key.n), b"\xff" * size) * (name != "digest"):
                self._call(**{name: past})(statuses.get(name) or statuses.get(function) or Status.LS_ERR_RANGE)
                yield
        if "salt_len" in names:
            for length in (size - _digest_bytes(self._hashes[0]) - 1, 0xFFFF):
                self._call(salt_len=length)(Status.LS_ERR_LENGTH)
                yield
        if "message" in names:
            self._call(message=bytes(size - 2 * _digest_bytes(self._hashes[0]) - 1))(Status.LS_ERR_LENGTH)
            yield

    def _wrong_keys(self) -> Cases:
        key = self._key
        blobs = [usual_keys(768 if self._bits == 512 else 512)[0].private, key.private[:3] + b"\3" + key.private[4:]]
        blobs += [b"LS\2" + key.private[3:], *[key.public] * (self._function in _PRIVATE)]
        for blob in blobs:
            self._call(key=blob)(Status.LS_ERR_KEY)
            yield

    def _inconsistent(self) -> Cases:
        for field in (Field.DP, Field.Q_INVERSE, Field.DQ, Field.P, Field.Q, Field.E):
            self._call(key=with_value(self._key.private, field, 4))(Status.LS_ERR_KEY)
            yield

    def _forgeries(self) -> Cases:
        key, (*_, sig) = self._key, self._sample()
        assert isinstance(sig, bytes)
        encoded, digest_bytes = int.from_bytes(key.raised(sig), "big"), _digest_bytes(self._hashes[0])
        # Its ends, and each part of either padding.
        for byte in (0, self._size - 1, digest_bytes, self._size - 2, digest_bytes + 4, digest_bytes + 19, 1):
            forged = key.root(encoded ^ 1 << 8 * byte)
            self._call(sig=key.encoded(forged))(Status.LS_ERR_SIGNATURE)
            yield
        for length in (_SALT_BYTES - 1, _SALT_BYTES + 1) * self._function.startswith("pss"):
            self._call(salt_len=length)(Status.LS_ERR_SIGNATURE)
            yield

    def _bad_padding(self) -> Cases:
        name = self._hashes[0]
        faults = [(self._block(name, b"\1good"), 1), (self._block(name, b"\1good", b"other"), 0)]
        faults += [(self._block(name, tail), 0) for tail in (b"", b"\2good", b"\x81\1good", b"\3")]
        for block, first in faults:
            sealed = self._key.raised(oaep_encoding(block, self._rng.randbytes(_digest_bytes(name)), name, first))
            self._call(**{"in": sealed})(Status.LS_ERR_DECRYPTION)
            yield

    def _long_hash(self) -> Cases:
        name = self._api.usual_hash
        inputs: dict[str, Input] = {"key": self._key.private, "hash": name, "digest": bytes(_digest_bytes(name))}
        inputs |= {"rng": Stream(b""), "salt_len": self._size}
        # The message and the salt are too long even for a hash that only just fits.
        given = [inputs.get(each, bytes(self._size)) for each in input_names(self._api, self._function)]
        self._api.call(self._function, *given).returns(Status.LS_ERR_LENGTH)
        yield

    def _loads(self) -> Cases:
        key, is_public = self._key, self._function == "public_load"
        blobs = [key.public] * is_public + [key.private, bare(key.private), unusual_key(self._bits).private]
        for blob in blobs[: 1 if self._cramped else None]:
            self._api.call(self._function, self._stored(blob)).returns(Status.LS_OK)
            yield

    def _damaged_blobs(self) -> Cases:
        (blob,) = self._sample()
        assert isinstance(blob, bytes)
        blobs = [blob[:-1], blob + b"\0", b"", with_value(blob, Field.E, 1), with_value(blob, Field.N, 1)]
        blobs.append(bare(usual_keys(768 if self._bits == 512 else 512)[0].private))
        moduli = [Field.N]
        if self._function == "private_load":
            moduli += Field.P, Field.Q
            blobs += [with_value(bare(blob), field, 2) for field in (*moduli, Field.Q_INVERSE)]
            blobs.append(self._stored(self._key.public))
        blobs += [with_value(blob, field, 2, Form.POWER_OF_TWO) for field in moduli if not self._cramped]
        for each in blobs:
            self._api.call(self._function, each).returns(Status.LS_ERR_KEY)
            yield

    def _imports(self) -> Cases:
        for key in (self._key, unusual_key(self._bits)):
            blob = self._api.call(self._function, key.encoded(key.n), key.e.to_bytes(4, "big")).output
            require(bare(blob) == bare(key.public), "its blob does not hold n and e")
            _require_constants(blob)
            yield

    def _bad_imports(self) -> Cases:
        key = self._key
        for n, e in ((key.n - 1, 3), (key.n >> 8 | 1, 3), (key.n, 1), (key.n, 0), (key.n, 65536), (key.n, key.n)):
            self._call(n=key.encoded(n), e=key.encoded(e))(Status.LS_ERR_KEY)
            yield
        for length in (0, self._size + 1):
            self._call(e=b"\1" * length)(Status.LS_ERR_LENGTH)
            yield

    def _null_blob(self) -> Cases:
        self._api.call(self._function, *self._sample(), null="blob").returns(Status.LS_ERR_NULL)
        yield

    def _stuck(self) -> Cases:
        # Either candidate is a multiple of 3, so neither costs an exponentiation.
        for opening in (b"", b"\xff" * self._size):
            self._call(rng=Stream(b"", opening, stuck=True))(Status.LS_ERR_RNG)
            yield

    def _generates(self) -> Cases:
        generated_key(*self._api.call(self._function, *self._sample()).outputs)
        yield


def _digest_bytes(hash_name: str) -> int:
    return hashlib.new(hash_name).digest_size


def _signature(key: Key, hash_name: str, digest: bytes, salt: bytes | None) -> bytes:
    """PKCS #1 v1.5 if there is no salt."""
    prehashed = utils.Prehashed(algorithm(hash_name))
    if salt is None:
        return key.openssl.sign(digest, padding.PKCS1v15(), prehashed)
    encoded = pss_encoding(key.n.bit_length() - 1, hash_name, digest, salt)
    sig = key.encoded(key.root(encoded))
    try:
        key.openssl.public_key().verify(
            sig, digest, padding.PSS(padding.MGF1(algorithm(hash_name)), len(salt)), prehashed
        )
    except InvalidSignature:
        require(False, "OpenSSL does not verify the expected result")
    return sig
