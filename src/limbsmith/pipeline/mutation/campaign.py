"""Puts each mutant of a subject to the proof and, separately, to the tests."""

import contextlib
import itertools
import random
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from limbsmith.pipeline.mutation.batches import Batch, BatchBuilder, alone
from limbsmith.pipeline.mutation.faults import NEVER_PROVED, Mutant, Mutator
from limbsmith.pipeline.mutation.subjects import Subject
from limbsmith.pipeline.mutation.testing import Tester
from limbsmith.targets.contract import Contract
from limbsmith.targets.errors import CheckFailedError
from limbsmith.targets.target import Target
from limbsmith.verify.image import Image
from limbsmith.verify.kernel import prove_kernel

# Gives the check that failed, or None for a kernel that it proved.
Prover = Callable[[Contract, Target, Image], str | None]
_BATCH_SIZE, _CONTROL_CASES = 40, 10


class Fate(Enum):
    # Rejected by the proof, and by random tests.
    CAUGHT_BY_BOTH = auto()
    # Rejected, and passed by random tests. It is known to be a fault from its kind, or from the hard test.
    MISSED_FAULT = auto()
    # Rejected, and passed by every test: a rarer fault, or right code that the proof cannot follow.
    MISSED_UNCONFIRMED = auto()
    EQUIVALENT = auto()
    WRONGLY_PROVED = auto()
    VERIFIER_CRASHED = auto()


@dataclass(frozen=True)
class Result:
    isa: str
    family: str
    kind: str
    fate: Fate
    failed_check: str | None
    description: str


def failed_check(contract: Contract, target: Target, image: Image) -> str | None:
    verdict, _ = prove_kernel(contract, target, image)
    return verdict.failures[0].check if verdict.failures else None


def mutate(subject: Subject, count: int, seed: int, prover: Prover = failed_check) -> list[Result]:
    """Results for `count` mutants that assemble, or for as many as the kernel has."""
    kernels = subject.make(subject.target)
    mutants = Mutator(kernels[0], random.Random(f"{seed} {subject}")).mutants()
    results: list[Result] = []
    with tempfile.TemporaryDirectory(prefix="limbsmith-") as folder:
        builder = BatchBuilder(kernels, Path(folder))
        judge = _Judge(subject, prover, self_contained=len(kernels) == 1)
        if builder.one_at_a_time:
            judge.require_right(builder.original())
        size, tried = 1 if builder.one_at_a_time else _BATCH_SIZE, 0
        while chosen := list(itertools.islice(mutants, min(size, count - len(results)))):
            for batch in builder.batches(chosen):
                if not results:
                    judge.require_right(batch)
                results += judge.results(batch)
            tried += len(chosen)
            if not results and tried >= _BATCH_SIZE:
                break
    if not results:
        raise CheckFailedError(f"No mutant of {subject} assembles.")
    return results


class _Judge:
    def __init__(self, subject: Subject, prover: Prover, self_contained: bool) -> None:
        self._subject, self._target, self._prover, self._self_contained = (
            subject,
            subject.target,
            prover,
            self_contained,
        )

    def require_right(self, batch: Batch) -> None:
        """Rejecting a mutant means nothing unless the same steps accept the original."""
        if control := batch.control:
            with contextlib.closing(Tester(batch, self._target)) as tester:
                if fault := self._prove(batch, control) or tester.hard_test(control, _CONTROL_CASES):
                    raise CheckFailedError(f"{self._subject} fails without a fault in it: {fault}.")

    def results(self, batch: Batch) -> Iterator[Result]:
        subject = self._subject
        with contextlib.closing(Tester(batch, self._target)) as tester:
            for contract, mutant in batch.mutants.items():
                try:
                    check = self._prove(batch, contract)
                except Exception as error:
                    check, fate, reason = None, Fate.VERIFIER_CRASHED, repr(error)
                else:
                    fate, reason = _fate(mutant, check is None, contract, tester)
                description = f"{subject}: {mutant.kind} at {mutant.change}: {reason}"
                yield Result(subject.isa, subject.family, mutant.kind, fate, check, description)

    def _prove(self, batch: Batch, contract: Contract) -> str | None:
        return self._prover(
            contract, self._target, alone(batch.image, contract) if self._self_contained else batch.image
        )


def _fate(mutant: Mutant, proved: bool, contract: Contract, tester: Tester) -> tuple[Fate, str]:
    if reason := tester.random_test(contract):
        return Fate.WRONGLY_PROVED if proved else Fate.CAUGHT_BY_BOTH, reason
    if reason := "its kind is always a fault" if mutant.kind in NEVER_PROVED else tester.hard_test(contract):
        return Fate.WRONGLY_PROVED if proved else Fate.MISSED_FAULT, reason
    return Fate.EQUIVALENT if proved else Fate.MISSED_UNCONFIRMED, "no test shows a fault"
