"""Tests a foreign function against Python's integers, and looks for inputs on which it runs differently."""

import contextlib
import itertools
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from limbsmith.targets.contract import MODULUS, Contract
from limbsmith.verify.foreign.contract import IGNORED, INVERSE, ForeignContract
from limbsmith.verify.foreign.machine import Array, Call, CannotRunError, Machine, MisbehavedError, StoppedError
from limbsmith.verify.samples import below, sample_inputs

Inputs = Mapping[str, int]
# The first cases are followed instruction by instruction, as long as that is quick.
_CLOSE_CASES, _CLOSE_WORK = 24, 100_000
_FEWEST_CASES = 20


class Counterexample(NamedTuple):
    inputs: Inputs
    # The arguments that were one array.
    shared: tuple[str, ...]
    reason: str
    address: int | None


class Divergence(NamedTuple):
    inputs: tuple[Inputs, Inputs]
    reason: str
    address: int | None


class Trials:
    """Testing ends at the first counterexample, or when the emulator cannot go on."""

    def __init__(self, contract: ForeignContract, machine: Machine, int_bits: int) -> None:
        self._contract, self._machine = contract, machine
        self._samples = _samples(contract.plain, int_bits)
        self._reference: tuple[Inputs, Call] | None = None
        self._work = 1
        self.passed = 0
        self.counterexample: Counterexample | None = None
        self.divergence: Divergence | None = None
        self.obstacle: CannotRunError | None = None

    def sample(self, cases: int, work: int) -> None:
        """Up to this many more cases, within about this many instructions."""
        self.run(itertools.islice(self._samples, min(cases, max(_FEWEST_CASES, work // self._work))))

    def run(self, cases: Iterable[Inputs]) -> None:
        for inputs in cases:
            for shared in self._overlaps(inputs):
                if self.counterexample or self.obstacle:
                    return
                try:
                    self._try(inputs, shared)
                except MisbehavedError as fault:
                    self.counterexample = Counterexample(inputs, shared, fault.reason, fault.address)
                except CannotRunError as obstacle:
                    self.obstacle = obstacle
            self.passed += not (self.counterexample or self.obstacle)

    def scaling(self) -> int | None:
        """Another r for which the function's results on random inputs are right, if there is one."""
        contract, rng = self._contract, random.Random(0)
        width = contract.limbs * contract.limb_bits
        # The common ones first: modulo 2^k - 1, say, several are the same.
        candidates = list(dict.fromkeys([0, width, contract.bits, 2 * width, *range(2 * width)]))
        for _ in range(4):
            modulus = contract.modulus or rng.getrandbits(width) | 1 << width - 1 | 1
            inputs = {name: rng.randrange(modulus**contract.kind.input_width) for name in contract.kind.inputs}
            inputs |= {MODULUS: contract.modulus_array(modulus)} if contract.runtime_modulus else {}
            try:
                out = contract.unpack(bytes(self._call(inputs, (), closely=False)[1]["out"].content))
            except StoppedError:
                return None
            exact = inputs["a"] * (1 if contract.operation == "reduce" else inputs.get("b", inputs["a"])) % modulus
            candidates = [r for r in candidates if (r == 0 or modulus % 2) and (out << r) % modulus == exact]
        return candidates[0] if candidates and contract.r_bits not in candidates else None

    def _overlaps(self, inputs: Inputs) -> list[tuple[str, ...]]:
        contract = self._contract
        are_equal = inputs["a"] == inputs.get("b")
        choices: list[tuple[str, ...]] = [()]
        if are_equal or not contract.updates:
            choices += [("out", name) for name in contract.in_place_inputs]
        if are_equal and not contract.updates:
            choices += [("a", "b"), ("out", "a", "b")] if contract.in_place_inputs else [("a", "b")]
        return choices

    def _try(self, inputs: Inputs, shared: tuple[str, ...]) -> None:
        closely = not shared and self.passed < min(_CLOSE_CASES, max(3, _CLOSE_WORK // self._work))
        try:
            call = self._checked(inputs, shared, closely)
        except StoppedError:
            # A close look may show that the emulator or the file is to blame.
            if not closely:
                with contextlib.suppress(MisbehavedError):
                    self._checked(inputs, shared, closely=True)
            raise
        if call.work and not shared:
            self._work = max(self._work, call.work)
            self._reference = self._reference or (inputs, call)
            if not self.divergence and (difference := self._machine.difference(self._reference[1], call)):
                self.divergence = Divergence((self._reference[0], inputs), *difference)

    def _call(self, inputs: Inputs, shared: Sequence[str], closely: bool) -> tuple[Call, dict[str, Array]]:
        contract, values = self._contract, separated(self._contract, inputs)
        values["out"] = inputs[contract.updates] if contract.updates else 0x5A * (contract.capacity**2 // 255)
        arrays = {}
        for name, limbs in contract.arrays.items():
            content = contract.pack(values[name] % (1 << limbs * contract.limb_bits), limbs)
            arrays[name] = Array(name, bytearray(content), writable=name == "out")
        if shared:
            arrays |= dict.fromkeys(shared, Array(shared[0], arrays[shared[-1]].content, writable="out" in shared))
        # An ignored argument changes with the input, and as a pointer leads nowhere.
        passed: dict[str, Array | int] = {**values, **arrays, IGNORED: 0xEE00 | inputs["a"] % 251}
        passed |= {name: values[name] for name in contract.by_value}
        words = [each if isinstance(each, int) else passed[each] for each in contract.arguments]
        return self._machine.call(words, closely), arrays

    def _checked(self, inputs: Inputs, shared: Sequence[str], closely: bool) -> Call:
        contract = self._contract
        call, arrays = self._call(inputs, shared, closely)
        out, result = contract.expected(inputs)
        for name, value in separated(contract, inputs).items():
            if name in arrays and not arrays[name].writable and contract.unpack(bytes(arrays[name].content)) != value:
                raise MisbehavedError(f"it writes to its input {name}")
        if out is not None:
            wanted = contract.pack(out, contract.arrays["out"])
            if (found := bytes(arrays["out"].content[: len(wanted)])) != wanted:
                raise MisbehavedError(f"out is {contract.unpack(found):#x}, not {out:#x}")
        if result is not None and (call.result - result) % (room := 1 << contract.result_bits):
            raise MisbehavedError(f"it returns {(call.result + room // 2) % room - room // 2}, not {result}")
        return call


def separated(contract: ForeignContract, inputs: Inputs) -> dict[str, int]:
    """The inputs as the function takes them."""
    values = dict(inputs)
    if INVERSE in contract.arrays:
        values[INVERSE], values[MODULUS] = divmod(inputs[MODULUS], contract.capacity)
    return values


def _samples(contract: Contract, int_bits: int) -> Iterator[Inputs]:
    """A kernel's usual samples. After every third comes one whose result, rather than its operands, is extreme."""
    rng = random.Random(0)
    for turn, inputs in enumerate(sample_inputs(contract, int_bits)):
        yield inputs
        modulus = contract.modulus or inputs.get(MODULUS, 0) % contract.capacity
        if turn % 3 == 2 and contract.kind.modular and "b" in inputs:
            a, out = inputs["a"], below(modulus, contract.limb_bits, rng)
            # An a without an inverse gives no such case.
            with contextlib.suppress(ValueError):
                sums = {"modadd": out - a, "modsub": a - out}
                b = (out << contract.r_bits) * pow(a, -1, modulus) if contract.kind.scaled else sums[contract.operation]
                yield inputs | {"b": b % modulus}
