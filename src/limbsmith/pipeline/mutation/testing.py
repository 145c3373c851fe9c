"""Runs mutants, apart from any proof: as plain random tests would, and much harder."""

import functools
import itertools
import random
from collections.abc import Callable, Iterator, Sequence

from limbsmith.pipeline.mutation.batches import Batch, running_target
from limbsmith.targets.cipher import BLOCK, CipherContract
from limbsmith.targets.contract import MODULUS, Contract
from limbsmith.targets.inversion import InversionContract
from limbsmith.targets.lookup import LookupContract
from limbsmith.targets.routine import RoutineContract
from limbsmith.targets.target import Target
from limbsmith.verify import trials
from limbsmith.verify.ciphers.trials import Trial, emulator_for
from limbsmith.verify.emulator import EmulationError, Emulator, Outcome
from limbsmith.verify.inversion import inversion_samples
from limbsmith.verify.lookup import lookup_samples
from limbsmith.verify.routine_trials import routine_samples
from limbsmith.verify.samples import sample_inputs

RANDOM_CASES, HARD_CASES = 50, 200
# For each key size. Each runs several blocks.
RANDOM_CIPHER_CASES, HARD_CIPHER_CASES = 1, 4
_CYCLE_LIMIT = 2_000_000
# Every call paints and reads the whole arena.
_ARENA_BYTES = 4096
_GUARD, _GUARDED_ARGUMENTS = "guarded_call", 5

Inputs = dict[str, int]


class _Core(Emulator):
    """An emulator with a low limit of cycles, which looks at saved registers only if `strict`."""

    def __init__(self, inner: Emulator, small: bool) -> None:
        super().__init__(inner.image)
        self._inner, self.strict = inner, False
        self.arena = inner.arena[-_ARENA_BYTES:] if small else inner.arena

    def write(self, address: int, content: bytes) -> None:
        self._inner.write(address, content)

    def read(self, address: int, size: int) -> bytes:
        return self._inner.read(address, size)

    def close(self) -> None:
        self._inner.close()

    def execute(self, entry: int, arguments: Sequence[int], limit: int, watched: int | None) -> Outcome:
        if self.strict and _GUARD in self.image.symbols:
            arguments = [*arguments[:_GUARDED_ARGUMENTS], entry, *arguments[_GUARDED_ARGUMENTS + 1 :]]
            entry = self.image.address_of(_GUARD)
        outcome = self._inner.execute(entry, arguments, _CYCLE_LIMIT, watched)
        return outcome if self.strict else outcome._replace(changed_saved_registers=False)


class Tester:
    """Each test says what went wrong, or None. One emulator serves the batch for as long as it survives."""

    def __init__(self, batch: Batch, target: Target) -> None:
        self._batch, self._target = batch, running_target(target)
        self._core: _Core | None = None

    def close(self) -> None:
        if self._core:
            self._core.close()
        self._core = None

    def random_test(self, contract: Contract) -> str | None:
        """Uniform inputs in separate arrays. It sees wrong results, crashes and stray writes."""
        return self._attempt(contract, self._random)

    def hard_test(self, contract: Contract, cases: int = HARD_CASES) -> str | None:
        """Edge-biased inputs in every overlap. It also sees saved registers, and cycles where they are counted."""
        return self._attempt(contract, functools.partial(self._hard, cases=cases))

    def _attempt(self, contract: Contract, test: Callable[[_Core, Contract], None]) -> str | None:
        if self._core is None:
            is_cipher = isinstance(contract, CipherContract)
            needs = contract.design.needs if isinstance(contract, CipherContract) else ()
            inner = emulator_for(needs, self._target, self._batch.image)
            assert inner is not None
            self._core = _Core(inner, small=not is_cipher)
        self._core.strict = False
        try:
            test(self._core, contract)
        except EmulationError as error:
            if not self._survived(self._core):
                self.close()
            return str(error)
        return None

    def _survived(self, core: _Core) -> bool:
        if (control := self._batch.control) is None or isinstance(control, CipherContract):
            return False
        try:
            self._random(core, control, cases=1)
        except EmulationError:
            return False
        return True

    def _random(self, core: _Core, contract: Contract, cases: int = RANDOM_CASES) -> None:
        if isinstance(contract, CipherContract):
            # A trial of an even number keeps its arrays apart.
            for rounds, case in itertools.product(contract.design.round_counts, range(RANDOM_CIPHER_CASES)):
                Trial(core, contract.design, rounds, 2 * case).test(contract.role)
            return
        for inputs in itertools.islice(_uniform_inputs(contract, self._target.int_bits), cases):
            trials.run_case(core, contract, inputs, (), self._target.int_bits)

    def _hard(self, core: _Core, contract: Contract, cases: int) -> None:
        core.strict, int_bits = not contract.private, self._target.int_bits
        if isinstance(contract, CipherContract):
            for rounds in contract.design.round_counts:
                _require_equal({_cipher_cycles(core, contract, rounds, case) for case in range(HARD_CIPHER_CASES)})
            return
        _require_equal(
            {
                trials.run_case(core, contract, inputs, shared, int_bits).cycles
                for inputs in itertools.islice(_edge_inputs(contract, int_bits), cases)
                for shared in trials.overlaps(contract, inputs)
            }
        )


def _require_equal(cycle_counts: set[int | None]) -> None:
    if len(cycle_counts) > 1:
        raise EmulationError("the cycle count varies with the input")


def _cipher_cycles(core: _Core, contract: CipherContract, rounds: int, case: int) -> int | None:
    trial = Trial(core, contract.design, rounds, case)
    if extreme := {1: b"\x00", 3: b"\xff"}.get(case):
        trial.keys, trial.counter = extreme * len(trial.keys), extreme * BLOCK
    trial.test(contract.role)
    return trial.cycles[contract.role]


def _edge_inputs(contract: Contract, int_bits: int) -> Iterator[Inputs]:
    if isinstance(contract, InversionContract):
        return inversion_samples(contract, int_bits)
    if isinstance(contract, LookupContract):
        return lookup_samples(contract, int_bits)
    if isinstance(contract, RoutineContract):
        return routine_samples(contract, int_bits)
    return sample_inputs(contract, int_bits)


def _uniform_inputs(contract: Contract, int_bits: int) -> Iterator[Inputs]:
    if isinstance(contract, InversionContract | RoutineContract | LookupContract):
        # Every other sample of the first two is uniform, and so is every table.
        step = 1 if isinstance(contract, LookupContract) else 2
        yield from itertools.islice(_edge_inputs(contract, int_bits), 0, None, step)
    rng = random.Random(contract.operation)
    while True:
        inputs, bound = {}, contract.input_bound
        if contract.runtime_modulus:
            modulus = rng.randrange(contract.capacity // 2, contract.capacity) | 1
            inputs[MODULUS], bound = contract.modulus_array(modulus), modulus**contract.kind.input_width
        if contract.kind.selector:
            inputs[contract.kind.selector] = rng.getrandbits(1)
        yield inputs | {name: rng.randrange(bound) for name in contract.kind.inputs}
