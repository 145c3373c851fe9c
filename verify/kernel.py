"""Checks one kernel of an image: proves it, then runs it against Python's integers."""

import gc
import hashlib
import itertools
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from limbsmith.targets.contract import Contract
from limbsmith.targets.target import Target
from limbsmith.verify.emulator import EmulationError, Emulator, Run
from limbsmith.verify.families import FAMILIES
from limbsmith.verify.findings import PROOF_CHECKS, NotProvedError
from limbsmith.verify.image import Image
from limbsmith.verify.lifter import Lifter
from limbsmith.verify.prover.algebra import AlgebraicProof
from limbsmith.verify.samples import sample_inputs
from limbsmith.verify.toolchain import toolchain_for

CASES = 200
# After a failed proof, look longer for an input that shows why.
_SEARCH_CASES = 4000
_SEARCH_INSTRUCTIONS = 100_000_000


@dataclass(frozen=True)
class Failure:
    check: str
    reason: str
    place: str | None = None

    def __str__(self) -> str:
        return f"{self.check} check: {self.reason}" + (f" ({self.place})" if self.place else "")


@dataclass
class KernelVerdict:
    contract: Contract
    passed: list[str] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    failing_input: dict[str, str] | None = None
    cases: int = 0
    emulator: str | None = None
    cycles: int | None = None
    cycle_basis: str | None = None
    instructions: int = 0
    flash: int | None = None
    stack: int | None = None
    sha256: str | None = None

    @property
    def proved(self) -> bool:
        return set(self.passed) >= PROOF_CHECKS.keys() and not self.failures


def prove_kernel(contract: Contract, target: Target, image: Image) -> tuple[KernelVerdict, list[dict[str, int]]]:
    """The verdict of the proof alone, and any input that the proof found suspect."""
    verdict = KernelVerdict(contract)
    if contract.symbol not in image.symbols:
        verdict.failures.append(Failure("instructions", "no source file defines this symbol"))
        return verdict, []
    family = FAMILIES[target.isa]
    decode = family.decoder(image)
    lifter = family.lifter(contract, target, decode)
    try:
        with _collector_paused():
            lifter.run(image.address_of(contract.symbol))
            _measure(verdict, lifter, image)
            verdict.passed.extend(_proved_checks(lifter))
    except NotProvedError as fault:
        place = None
        if fault.address is not None and (step := decode(fault.address)):
            place = f"'{step}' at {toolchain_for(target).source_line(image, fault.address) or hex(fault.address)}"
        verdict.failures.append(Failure(fault.check, fault.reason, place))
        return verdict, fault.suspects
    return verdict, []


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A proof makes millions of small objects and no cycles, so collecting only costs time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def _measure(verdict: KernelVerdict, lifter: Lifter, image: Image) -> None:
    executed = sorted({(step.address, step.size) for step in lifter.trace})
    code = b"".join(image.code_at(*place) for place in executed)
    verdict.flash, verdict.sha256 = len(code), hashlib.sha256(code).hexdigest()
    verdict.stack = lifter.memory.deepest + lifter.call_bytes
    verdict.instructions = len(lifter.trace)
    if model := FAMILIES[lifter.target.isa].cycles_of_trace:
        verdict.cycles = model(lifter.trace)


def _proved_checks(lifter: Lifter) -> Iterator[str]:
    """Names each check as it is proved. Running to the return has proved the first three."""
    yield from ("instructions", "timing", "memory")
    lifter.check_convention()
    yield "abi"
    if lifter.memory.overlap_fault:
        raise lifter.memory.overlap_fault
    yield "overlap"
    if lifter.contract.operation in ("select", "compare"):
        from limbsmith.verify.prover.bitvector import prove_by_bits  # z3 is slow to import

        prove_by_bits(lifter.contract, lifter.lifted())
        yield from ("value", "range")
    else:
        proof = AlgebraicProof(lifter.contract, lifter.lifted())
        proof.prove_value()
        yield "value"
        proof.prove_range()
        yield "range"


def emulate_kernel(verdict: KernelVerdict, target: Target, image: Image, suspects: list[dict[str, int]]) -> None:
    contract = verdict.contract
    searching = min(_SEARCH_CASES, _SEARCH_INSTRUCTIONS // (verdict.instructions + 1)) if verdict.failures else 0
    samples = itertools.islice(sample_inputs(contract, target.int_bits), max(CASES, searching))
    counts = set()
    with FAMILIES[target.isa].emulator(image, target) as emulator:
        verdict.emulator, verdict.cycle_basis = emulator.name, emulator.cycle_basis
        for inputs in itertools.chain(suspects, samples):
            try:
                for shared in _overlaps(contract, inputs):
                    counts.add(_run_case(emulator, contract, inputs, shared, target.int_bits).cycles)
            except EmulationError as error:
                sharing = f" when {' and '.join(shared)} are one array" if shared else ""
                verdict.failures.append(Failure("emulation", f"{error}{sharing}"))
                verdict.failing_input = {name: hex(value) for name, value in inputs.items()}
                return
            verdict.cases += 1
    if len(counts) > 1:
        verdict.failures.append(Failure("emulation", "the cycle count varies with the input"))
        return
    verdict.cycles = counts.pop() or verdict.cycles
    verdict.passed.append("emulation")


def _overlaps(contract: Contract, inputs: Mapping[str, int]) -> list[tuple[str, ...]]:
    """Each set of arguments that may be one array on this input."""
    choices: list[tuple[str, ...]] = [(), *(("out", name) for name in contract.in_place_inputs)]
    if inputs["a"] == inputs.get("b"):
        choices += [("a", "b"), ("out", "a", "b")] if contract.in_place_inputs else [("a", "b")]
    return choices


def _run_case(
    emulator: Emulator, contract: Contract, inputs: Mapping[str, int], shared: tuple[str, ...], int_bits: int
) -> Run:
    sizes = {name: limbs * contract.limb_bytes for name, limbs in contract.arrays.items()}
    arrays = {
        name: bytearray(inputs[name].to_bytes(size, "little") if name in inputs else b"\x5a" * size)
        for name, size in sizes.items()
    }
    for name in shared:
        arrays[name] = arrays[shared[-1]]
    selector = [inputs[contract.kind.selector]] if contract.kind.selector else []
    run = emulator.call(contract.symbol, *arrays.values(), *selector)

    out, result = contract.expected(inputs)
    if out is not None and (found := int.from_bytes(arrays["out"][: sizes["out"]], "little")) != out:
        raise EmulationError(f"out is {found:#x}, not {out:#x}")
    if result is not None and (run.result - result) % (1 << int_bits):
        raise EmulationError(f"it returns {run.result % (1 << int_bits):#x}, not {result}")
    for name in contract.kind.inputs:
        if arrays[name] is not arrays.get("out") and int.from_bytes(arrays[name], "little") != inputs[name]:
            raise EmulationError(f"it changed its input {name}")
    return run
