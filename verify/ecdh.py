"""Tests a library's public_key and ecdh on the emulated board, against OpenSSL and NIST's vectors."""

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cryptography.hazmat.primitives.asymmetric import ec

from limbsmith.targets.curve import Curve
from limbsmith.targets.status import Status
from limbsmith.verify.emulator import EmulationError, Emulator, Run
from limbsmith.verify.vectors import Exchange
from limbsmith.verify.verdict import FunctionVerdict

_RANDOM_KEYS = 4
_OPENSSL = "agrees with OpenSSL"


@dataclass(frozen=True)
class Case:
    """A failed call must leave `output` as zeros."""

    test: str
    inputs: tuple[bytes, ...]
    output: bytes
    status: Status = Status.LS_OK


def check_ecdh(emulator: Emulator, prefix: str, curve: Curve, vectors: Sequence[Exchange]) -> Iterator[FunctionVerdict]:
    cases = _Cases(curve, vectors)
    yield _check(emulator, f"{prefix}_{curve.name}_public_key", list(cases.public_key()))
    yield _check(emulator, f"{prefix}_{curve.name}_ecdh", list(cases.ecdh()))


def _check(emulator: Emulator, symbol: str, cases: Sequence[Case]) -> FunctionVerdict:
    verdict = FunctionVerdict(symbol)
    if symbol not in emulator.image.symbols:
        verdict.failure = "no source file defines this symbol"
        return verdict
    runs = []
    for case in cases:
        try:
            run = _run(emulator, symbol, case)
        except EmulationError as error:
            verdict.failure = f"test '{case.test}': {error}"
            verdict.failing_input = {
                name: data.hex() for name, data in zip(("priv", "peer"), case.inputs, strict=False)
            }
            return verdict
        verdict.tests[case.test] = verdict.tests.get(case.test, 0) + 1
        runs += [run] if case.test == _OPENSSL else []
    verdict.cycles, verdict.stack = runs[0].cycles, max(len(run.stack) for run in runs)
    if len({run.cycles for run in runs}) > 1:
        verdict.failure = "its cycle count depends on the key"
    elif len({run.stack for run in runs}) > 1:
        verdict.failure = "what it leaves on the stack depends on the key"
    else:
        verdict.tests["leaves the same bytes on the stack for every key"] = len(runs)
        if verdict.cycles:
            verdict.tests["takes the same cycles for every key"] = len(runs)
    return verdict


def _run(emulator: Emulator, symbol: str, case: Case) -> Run:
    output = bytearray(b"\x5a" * len(case.output))
    peer_length = [len(peer) for peer in case.inputs[1:]]
    # Odd addresses, since the API promises to take any alignment.
    run = emulator.call(symbol, output, *map(bytearray, case.inputs), *peer_length, misalign=1)
    if run.result & 0xFFFF != case.status:
        raise EmulationError(f"it returns status {run.result & 0xFFFF}, not {case.status.name}")
    if output != case.output:
        raise EmulationError(f"its output is {output.hex()}, not {case.output.hex()}")
    return run


class _Cases:
    def __init__(self, curve: Curve, vectors: Sequence[Exchange]) -> None:
        self._curve = curve
        self._vectors = vectors
        self._openssl_curve: ec.EllipticCurve = getattr(ec, curve.sec_name.upper())()
        self._rng = random.Random(curve.name)
        n = curve.n
        self._good_keys = [1, 2, n - 2, n - 1, *(self._rng.randrange(1, n) for _ in range(_RANDOM_KEYS))]
        self._bad_keys = [0, n, n + 1, (1 << 8 * curve.field_bytes) - 1]

    def _bytes(self, value: int) -> bytes:
        return value.to_bytes(self._curve.field_bytes, "big")

    def _point(self, x: int, y: int) -> bytes:
        return b"\x04" + self._bytes(x) + self._bytes(y)

    def _public(self, private: int) -> tuple[int, int]:
        numbers = ec.derive_private_key(private, self._openssl_curve).public_key().public_numbers()
        return numbers.x, numbers.y

    def _smallest_point(self) -> tuple[int, int]:
        """Its x has leading zeros, and x + p still fits the encoding."""
        for x in itertools.count():
            try:
                key = ec.EllipticCurvePublicKey.from_encoded_point(self._openssl_curve, b"\x02" + self._bytes(x))
            except ValueError:
                continue
            return x, key.public_numbers().y
        raise AssertionError

    def public_key(self) -> Iterator[Case]:
        for key in self._good_keys:
            yield Case(_OPENSSL, (self._bytes(key),), self._point(*self._public(key)))
        for vector in self._vectors:
            yield Case("NIST's CDH vectors", (self._bytes(vector.private),), self._point(*vector.public))
        zeros = bytes(len(self._point(0, 0)))
        for key in self._bad_keys:
            yield Case("refuses a key outside 1..n-1", (self._bytes(key),), zeros, Status.LS_ERR_PRIVATE_KEY)

    def ecdh(self) -> Iterator[Case]:
        curve, zeros = self._curve, self._bytes(0)
        small_x, small_y = self._smallest_point()
        for key in self._good_keys:
            peer = (
                self._point(small_x, small_y)
                if key <= 2
                else self._point(*self._public(self._rng.randrange(1, curve.n)))
            )
            their_key = ec.EllipticCurvePublicKey.from_encoded_point(self._openssl_curve, peer)
            secret = ec.derive_private_key(key, self._openssl_curve).exchange(ec.ECDH(), their_key)
            yield Case(_OPENSSL, (self._bytes(key), peer), secret)
        for vector in self._vectors:
            inputs = self._bytes(vector.private), self._point(*vector.peer)
            yield Case("NIST's CDH vectors", inputs, self._bytes(vector.secret))

        good_key, good_peer = self._bytes(self._good_keys[-1]), self._point(curve.gx, curve.gy)
        for key in self._bad_keys:
            yield Case("refuses a key outside 1..n-1", (self._bytes(key), good_peer), zeros, Status.LS_ERR_PRIVATE_KEY)
        off_curve = [(curve.gx, curve.gy ^ 1), (0, 0), (small_x + curve.p, small_y), (curve.gx, curve.p)]
        for peer in (*(self._point(*each) for each in off_curve), b"\x05" + good_peer[1:]):
            yield Case("refuses a point that is not on the curve", (good_key, peer), zeros, Status.LS_ERR_POINT)
        for peer in (b"", b"\x00", good_peer[:-1], good_peer + b"\x00"):
            yield Case("refuses a wrong length", (good_key, peer), zeros, Status.LS_ERR_LENGTH)
