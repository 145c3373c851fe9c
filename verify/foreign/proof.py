"""Lifts a foreign function and tries to prove it. What a failure means is for the judge to say."""

import dataclasses
from dataclasses import dataclass, field

from limbsmith.targets.contract import MODULUS, Contract
from limbsmith.targets.target import Target
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.foreign.contract import INVERSE, ForeignContract
from limbsmith.verify.foreign.subject import Subject
from limbsmith.verify.general.lifters import general_lifter
from limbsmith.verify.kernel import collector_paused
from limbsmith.verify.lifter import Decoded, Lifted, Lifter
from limbsmith.verify.prover.algebra import AlgebraicProof


@dataclass
class Attempt:
    """Proved if nothing stopped it."""

    stop: NotProvedError | None = None
    # What the code computes, once all but that has been proved.
    meaning: Lifted | None = None
    trace: list[Decoded] = field(default_factory=list)
    stack: int | None = None
    assumptions: set[str] = field(default_factory=set)


class _TruncatedProof(AlgebraicProof):
    """For a sum or difference whose carry is dropped."""

    def __init__(self, contract: Contract, lifted: Lifted) -> None:
        super().__init__(contract, lifted)
        self._wrap, self._truncates = contract.capacity, True


def attempt_proof(subject: Subject, contract: ForeignContract, target: Target, steps: int) -> Attempt:
    attempt, lifter = Attempt(), general_lifter(contract, target, subject.image)
    lifter.returns_byte = contract.byte_result
    lifter.memory.initial_output = contract.updates
    lifter.memory.read_table = lambda address, size: _constant(subject, address, size, attempt.assumptions)
    attempt.trace = lifter.trace
    try:
        with collector_paused():
            attempt.meaning = _lift(lifter, contract, subject, steps)
            attempt.stack = lifter.memory.deepest + lifter.call_bytes
            _prove(contract, attempt.meaning)
    except NotProvedError as stop:
        attempt.stop = stop
    except (ArithmeticError, AssertionError, LookupError, RecursionError, ValueError) as error:
        # Code of a shape that the verifier has never met is undecided, and the tests can still speak.
        attempt.stop = NotProvedError("value", f"the verifier failed with {type(error).__name__}", lifter.graph.address)
    return attempt


def _constant(subject: Subject, address: int, size: int, assumptions: set[str]) -> bytes:
    subject.require_resolved(address, size)
    if name := subject.bound.get(address):
        assumptions.add(f"the loader takes {name} from this file")
    for segment in subject.image.segments:
        if 0 <= (start := address - segment.address) <= len(segment.content) - size:
            if segment.writable:
                if all(segment is not each for each in subject.initialised):
                    break
                assumptions.add(f"nothing changes {subject.label(address).partition('+')[0]}, which is in RAM")
            return segment.content[start : start + size]
    return b""


def _lift(lifter: Lifter, contract: ForeignContract, subject: Subject, steps: int) -> Lifted:
    try:
        lifter.run(subject.entry, steps)
    finally:
        for step in lifter.trace if subject.unresolved else ():
            subject.require_resolved(step.address, step.size)
    lifter.check_convention()
    if lifter.memory.overlap_fault:
        raise lifter.memory.overlap_fault
    lifted = lifter.lifted()
    if INVERSE in (inputs := dict(lifted.inputs)):
        inputs[MODULUS] = inputs[MODULUS] + inputs.pop(INVERSE)
    return dataclasses.replace(lifted, inputs=inputs)


def _prove(contract: ForeignContract, lifted: Lifted) -> None:
    if contract.operation in ("select", "compare"):
        from limbsmith.verify.prover.bitvector import prove_by_bits  # z3 is slow to import

        prove_by_bits(contract.plain, lifted)
        return
    proof = (_TruncatedProof if contract.drops_carry else AlgebraicProof)(contract.plain, lifted)
    proof.prove_value()
    proof.prove_range()
