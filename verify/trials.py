"""Runs a kernel in its emulator against Python's integers."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from limbsmith.targets.cipher import CipherContract
from limbsmith.targets.contract import Contract
from limbsmith.targets.fused import FusedContract
from limbsmith.targets.inversion import InversionContract
from limbsmith.targets.lookup import LookupContract
from limbsmith.targets.routine import RoutineContract
from limbsmith.targets.target import Target
from limbsmith.verify.ciphers.trials import emulate_cipher_kernel
from limbsmith.verify.emulator import EmulationError, Emulator, Run
from limbsmith.verify.families import family_for
from limbsmith.verify.image import Image
from limbsmith.verify.inversion import inversion_samples
from limbsmith.verify.lookup import lookup_samples
from limbsmith.verify.routine_trials import routine_samples, run_routine
from limbsmith.verify.samples import sample_inputs
from limbsmith.verify.verdict import Failure, KernelVerdict

CASES = 200
# A very long kernel gets fewer cases, so that all of them run about this many instructions.
_FEWEST_CASES = 20
_INSTRUCTIONS = 10_000_000
# After a failed proof, look longer for an input that shows why.
_SEARCH_CASES = 4000
_SEARCH_INSTRUCTIONS = 100_000_000
_SPECIAL_SAMPLES: dict[type, Callable[[Any, int], Iterator[dict[str, int]]]] = {
    InversionContract: inversion_samples,
    LookupContract: lookup_samples,
    RoutineContract: routine_samples,
}


def emulate_kernel(verdict: KernelVerdict, target: Target, image: Image, suspects: list[dict[str, int]]) -> None:
    contract = verdict.contract
    if isinstance(contract, CipherContract):
        emulate_cipher_kernel(verdict, target, image)
        return
    searching = min(_SEARCH_CASES, _SEARCH_INSTRUCTIONS // (verdict.instructions + 1)) if verdict.failures else 0
    cases = max(_FEWEST_CASES, min(CASES, _INSTRUCTIONS // (verdict.instructions + 1)))
    samples = itertools.islice(
        _SPECIAL_SAMPLES.get(type(contract), sample_inputs)(contract, target.int_bits), max(cases, searching)
    )
    counts = set()
    with family_for(target).emulator(image, target) as emulator:
        verdict.emulator, verdict.cycle_basis = emulator.name, emulator.cycle_basis
        for inputs in itertools.chain(suspects, samples):
            try:
                for shared in overlaps(contract, inputs):
                    counts.add(run_case(emulator, contract, inputs, shared, target.int_bits).cycles)
            except EmulationError as error:
                sharing = f" when {' and '.join(shared)} are one array" if shared else ""
                verdict.failures.append(Failure("emulation", f"{error}{sharing}"))
                verdict.failing_input = {name: hex(value) for name, value in inputs.items()}
                return
            verdict.cases += 1
    if len(counts) > 1 and not contract.public_data:
        verdict.failures.append(Failure("emulation", "the cycle count varies with the input"))
        return
    verdict.cycles = max(filter(None, counts), default=verdict.cycles)
    verdict.passed.append("emulation")


def overlaps(contract: Contract, inputs: Mapping[str, int]) -> list[tuple[str, ...]]:
    """Each set of arguments that may be one array on this input."""
    choices: list[tuple[str, ...]] = [(), *(("out", name) for name in contract.in_place_inputs)]
    if "b" in contract.arrays and inputs["a"] == inputs["b"]:
        choices += [("a", "b"), ("out", "a", "b")] if contract.in_place_inputs else [("a", "b")]
    return choices


def run_case(
    emulator: Emulator, contract: Contract, inputs: Mapping[str, int], shared: tuple[str, ...], int_bits: int
) -> Run:
    if isinstance(contract, RoutineContract):
        return run_routine(emulator, contract, inputs)
    sizes = {name: limbs * contract.limb_bytes for name, limbs in contract.arrays.items()}
    arrays = {
        name: bytearray(contract.pack(inputs[name], contract.arrays[name]) if name in inputs else b"\x5a" * size)
        for name, size in sizes.items()
    }
    for name in shared:
        arrays[name] = arrays[shared[-1]]
    selector = [inputs[contract.kind.selector]] if contract.kind.selector else []
    run = emulator.call(contract.symbol, *arrays.values(), *selector)

    out: int | None
    if isinstance(contract, FusedContract):
        out, result = contract.nearest_right(inputs, contract.unpack(bytes(arrays["out"][: sizes["out"]]))), None
    else:
        out, result = contract.expected(inputs)
    if out is not None and (found := bytes(arrays["out"][: sizes["out"]])) != contract.pack(
        out, contract.arrays["out"]
    ):
        raise EmulationError(f"out is {contract.unpack(found):#x}, not {out:#x}")
    if result is not None and (run.result - result) % (1 << int_bits):
        raise EmulationError(f"it returns {run.result % (1 << int_bits):#x}, not {result}")
    for name in contract.input_arrays:
        if arrays[name] is not arrays.get("out") and arrays[name] != contract.pack(inputs[name], contract.arrays[name]):
            raise EmulationError(f"it changed its input {name}")
    return run
