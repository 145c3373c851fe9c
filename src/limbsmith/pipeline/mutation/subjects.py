"""The kernels that faults are planted in: every family on every instruction set, at sizes that prove quickly."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from limbsmith.generator.ciphers.catalogue import engines_for
from limbsmith.generator.ciphers.engine import EngineRequest
from limbsmith.generator.field import FieldRequest, calls, field_kernels
from limbsmith.generator.field_kernels import build_kernel
from limbsmith.generator.inversion import plan_divsteps
from limbsmith.generator.kernel import Kernel, can_roll, generate, plan_kernel
from limbsmith.generator.lookup import lookup_kernel
from limbsmith.generator.parameters import Parameters
from limbsmith.generator.products import METHODS
from limbsmith.generator.reduction import MODULUS_FORMS
from limbsmith.generator.sequence import Tier
from limbsmith.targets.cipher import AES, CAMELLIA, IN_FLASH, RUN
from limbsmith.targets.contract import RUNTIME
from limbsmith.targets.fused import FUSED, FusedContract
from limbsmith.targets.request import requested_contract
from limbsmith.targets.target import Target, load_target

# The target that stands for each instruction set.
ISAS = {
    "AVR": "atmega128",
    "Armv6-M": "cortex-m0",
    "Armv7-M": "cortex-m3",
    "Armv7-M with UMAAL": "cortex-m4",
    "i386": "i386",
    "x86-64": "x86-64-baseline",
    "x86-64 with ADX": "x86-64",
    "C": "c",
}
_SYMBOL = "subject"
_P256 = 2**256 - 2**224 + 2**192 + 2**96 - 1
_SMALL_PRIME = 2**32 - 5
# Mutants of one subject in a full run, by what its proof costs.
_QUICK, _MIDDLING, _SLOW = 25, 10, 3


@dataclass(frozen=True)
class Subject:
    """`make` gives the kernel to mutate, and then those that it needs beside it."""

    isa: str
    family: str
    name: str
    mutants: int
    make: Callable[[Target], Sequence[Kernel]]

    @property
    def target(self) -> Target:
        return load_target(ISAS[self.isa])

    def __str__(self) -> str:
        return f"{self.isa}, {self.family}, {self.name}"


def all_subjects() -> list[Subject]:
    return [subject for isa in ISAS for family in (_arithmetic, _curves, _ciphers) for subject in family(isa)]


def _arithmetic(isa: str) -> Iterator[Subject]:
    target = load_target(ISAS[isa])
    limb = target.limb_bits
    # These cores build each product from halves, which makes four times the code.
    limbs = 4 if limb == 8 else 2 if isa in ("Armv6-M", "Armv7-M") else 3
    bits = limbs * limb

    def plain(
        family: str,
        operation: str,
        modulus: int | str | None = None,
        size: int | None = bits,
        mutants: int = _QUICK,
        **parameters: str | int,
    ) -> Subject:
        chosen = Parameters.from_flags(parameters)
        name = " ".join([operation, *(f"{key}={value}" for key, value in parameters.items())])
        return Subject(isa, family, name, mutants, partial(_plain, operation, size, modulus, chosen))

    for operation in ("add", "sub"):
        yield plain("add and subtract", operation, size=4 * limb)
    dense = 3 ** (2 * bits) % (1 << bits) | 1 << bits - 1
    for operation in ("modadd", "modsub"):
        yield plain("add and subtract", operation, dense)
    for method in METHODS:
        if method != "lazy-doubling":
            yield plain("product", "mul", method=method, karatsuba_depth=0, mutants=_QUICK * 2 // 3)
        yield plain("square", "sqr", method=method, karatsuba_depth=0, mutants=_QUICK // 2)
    yield plain("karatsuba", "mul", karatsuba_depth=1)
    yield plain("karatsuba", "mul", size=4 * limb, karatsuba_depth=1, unroll=2 * limb)
    special = {"solinas": (1 << bits) - (1 << limb) - 1, "pseudo-mersenne": (1 << bits - 1) - 19}
    for form in MODULUS_FORMS:
        if form == "p256-shifted":
            yield plain(form, "reduce", _P256, None, _SLOW if limb == 8 else _MIDDLING, modulus_form=form)
        else:
            operation = "modmul" if form in ("montgomery", *special) else "reduce"
            yield plain(form, operation, special.get(form, dense), modulus_form=form)
    for operation in ("modmul", "modsub"):
        yield plain("run-time modulus", operation, RUNTIME, 2 * limb)
    if can_roll(target):
        yield plain("looped", "modmul", RUNTIME, 2 * limb, unroll=0)
        yield plain("looped", "add", size=3 * limb, mutants=_MIDDLING, unroll=0)
    yield plain("select", "select")
    yield plain("compare", "compare")
    yield Subject(isa, "lookup", "4 entries", _QUICK, _lookup)


def _curves(isa: str) -> Iterator[Subject]:
    yield Subject(isa, "safegcd", "matrix", _SLOW, partial(_divsteps, 0))
    yield Subject(isa, "safegcd", "apply", _MIDDLING, partial(_divsteps, 1))
    yield Subject(isa, "safegcd", "apply modulo N", _MIDDLING, partial(_divsteps, 2))
    yield Subject(isa, "fused", "a*b - c", _QUICK, partial(_fused, "a*b - c"))
    tiers: tuple[Tier, ...] = ("fast", "compact")
    for tier in tiers:
        yield Subject(isa, "point routine", tier, _MIDDLING, partial(_routine, tier))


def _ciphers(isa: str) -> Iterator[Subject]:
    if isa == "x86-64 with ADX":
        return  # Its engines are those of any x86-64.
    for cipher in (AES, CAMELLIA):
        yield Subject(isa, "table cipher", cipher, _SLOW, partial(_engine, cipher, IN_FLASH, frozenset()))
    yield Subject(isa, "bitsliced cipher", AES, _SLOW, partial(_engine, AES, None, frozenset()))
    if isa == "x86-64":
        yield Subject(isa, "AES instructions", AES, 2 * _SLOW, partial(_engine, AES, None, frozenset({"aes"})))


def _plain(
    operation: str, bits: int | None, modulus: int | str | None, parameters: Parameters, target: Target
) -> list[Kernel]:
    wanted = requested_contract(operation, target, bits, modulus, _SYMBOL, None)
    contract, settled = plan_kernel(wanted, target, parameters)
    return [generate(contract, target, settled)]


def _lookup(target: Target) -> list[Kernel]:
    return [lookup_kernel(_SYMBOL, 4, 3, target)]


def _divsteps(which: int, target: Target) -> list[Kernel]:
    bits = max(32, 2 * target.limb_bits)
    return [plan_divsteps(_SYMBOL, (1 << bits) - 59, bits, 0, target).kernels[which]]


def _fused(expression: str, target: Target) -> list[Kernel]:
    bits = max(32, 2 * target.limb_bits)
    wanted = requested_contract("modmul", target, bits, (1 << bits) - 59, _SYMBOL, None)
    product, parameters = plan_kernel(wanted, target, Parameters())
    sizes = bits, product.limb_bits, product.modulus, product.r_bits
    return [build_kernel(FusedContract(_SYMBOL, FUSED, *sizes, expression=expression), target, parameters)]


def _routine(tier: Tier, target: Target) -> list[Kernel]:
    *others, routine = field_kernels(FieldRequest(_SYMBOL, _SMALL_PRIME, {"sum": "add-co-z"}, tier), target)
    return [routine, *(kernel for kernel in others if kernel.contract.symbol in calls(routine))]


def _engine(cipher: str, lookups: str | None, needs: frozenset[str], target: Target) -> list[Kernel]:
    """The plainest engine that uses these extensions, with the kernel that makes the key stream first."""
    engines = engines_for(EngineRequest(_SYMBOL, cipher, True, target, lookups=lookups, compact=True))
    engine = [each for each in engines if needs.issubset(each.design.needs)][-1]
    return sorted(engine.kernels, key=lambda kernel: kernel.contract != engine.design.contract(RUN))
