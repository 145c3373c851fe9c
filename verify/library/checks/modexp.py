"""Exponentiation, against Python's integers."""

import random

from limbsmith.targets.modexp import Modexp
from limbsmith.targets.status import Status
from limbsmith.verify.library.checks.shared import pointer_checks
from limbsmith.verify.library.client import Client, Input, Machine
from limbsmith.verify.library.part import KnownAnswers, Part
from limbsmith.verify.library.prototypes import Kind, Parameter
from limbsmith.verify.library.runner import ALL, Cases, Check

_AGREES = "agrees with Python's integers"
# Long enough for the widest window, and short enough to run on any core.
_EXPONENT_BYTES = 16


def part_of(offering: Modexp, machine: Machine, prefix: str, _known: KnownAnswers) -> Part:
    api, cases = Client(machine, prefix), _Cases(offering.bits)
    out, modulus = Parameter("out", Kind.OUTPUT, offering.bits // 8), Parameter("modulus", Kind.INPUT)
    secret, public, two_bases = offering.functions()

    def term(base: str, exponent: str) -> tuple[Parameter, Parameter]:
        return Parameter(base, Kind.INPUT), Parameter(exponent, Kind.SIZED_INPUT)

    api.prototypes |= dict.fromkeys((secret, public), (out, *term("base", "exponent"), modulus))
    api.prototypes[two_bases] = out, *term("a", "x"), *term("b", "y"), modulus
    checks = []
    for function, bases in (secret, 1), (public, 1), (two_bases, 2):
        usual = cases.usual(api, function, bases)
        checks += [
            Check(function, _AGREES, usual, least=2, timed=True, uniform=function == secret),
            Check(
                function,
                "takes short moduli, and bases and exponents at the edges",
                cases.edges(api, function, bases),
                2,
            ),
            Check(function, "refuses an even modulus and a base past it", cases.bad(api, function, bases), ALL),
            *pointer_checks(api, function, cases.inputs(cases.modulus, [(3, b"\x05")] * bases).copy),
        ]
    return Part(f"{offering.bits}-bit exponentiation", api, offering.functions(), checks, offering.bits)


class _Cases:
    def __init__(self, bits: int) -> None:
        self._bits = bits
        self._rng = random.Random(f"modexp {bits}")
        self.modulus = self._modulus(bits)

    def _modulus(self, bits: int) -> int:
        return self._rng.getrandbits(bits) | 1 << bits - 1 | 1

    def _bytes(self, number: int) -> bytes:
        return number.to_bytes(self._bits // 8, "big")

    def inputs(self, modulus: int, terms: list[tuple[int, bytes]]) -> list[Input]:
        return [*(each for base, exponent in terms for each in (self._bytes(base), exponent)), self._bytes(modulus)]

    def _run(self, api: Client, function: str, modulus: int, terms: list[tuple[int, bytes]]) -> None:
        product = 1
        for base, exponent in terms:
            product = product * pow(base, int.from_bytes(exponent, "big"), modulus) % modulus
        api.call(function, *self.inputs(modulus, terms)).gives(self._bytes(product))

    def usual(self, api: Client, function: str, bases: int) -> Cases:
        rng = self._rng
        for exponent in (rng.randbytes(_EXPONENT_BYTES) for _ in range(4)):
            modulus = self._modulus(self._bits)
            self._run(api, function, modulus, [(rng.randrange(modulus), exponent[::step]) for step in (1, -1)[:bases]])
            yield

    def edges(self, api: Client, function: str, bases: int) -> Cases:
        whole = (1 << self._bits) - 1
        exponents = b"\xff" * 5, b"", b"\0\0", b"\x01", b"\0\x80\0", b"\x01\0\x01"
        moduli = whole, self.modulus, self._modulus(self._bits - 9), 3, (1 << self._bits - 1) + 1
        for turn in range(len(exponents) * len(moduli)):
            modulus = moduli[turn % len(moduli)]
            choices = modulus - 1, self._rng.randrange(modulus), 0, 1
            terms = [(choices[(turn + each) % 4], exponents[(turn + each) % len(exponents)]) for each in range(bases)]
            self._run(api, function, modulus, terms)
            yield

    def bad(self, api: Client, function: str, bases: int) -> Cases:
        def refuses(modulus: int, term: tuple[int, bytes], status: Status) -> None:
            api.call(function, *self.inputs(modulus, [(0, b"\x01")] * (bases - 1) + [term])).returns(status)

        for modulus in (0, 1, self.modulus - 1):
            refuses(modulus, (0, b"\x01"), Status.LS_ERR_RANGE)
            yield
        refuses(self.modulus, (self.modulus, b"\x01"), Status.LS_ERR_RANGE)
        yield
