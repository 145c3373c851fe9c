"""Lifts a foreign function and tries to prove it. What a failure means is for the judge to say."""

import dataclasses
from dataclasses import dataclass, field

from limbsmith.targets.contract import MODULUS, Contract
from limbsmith.targets.target import Target
from limbsmith.verify.families import Family
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.foreign.contract import INVERSE, ForeignContract
from limbsmith.verify.foreign.subject import Subject
from limbsmith.verify.graph import Pointer, Wire
from limbsmith.verify.kernel import collector_paused
from limbsmith.verify.lifter import Decoded, Decoder, Lifted, Lifter
from limbsmith.verify.prover.algebra import AlgebraicProof


@dataclass
class Attempt:
    """Proved if nothing stopped it."""

    stop: NotProvedError | None = None
    # What the code computes, once all but that has been proved.
    meaning: Lifted | None = None
    trace: list[Decoded] = field(default_factory=list)
    stack: int | None = None
    # The addresses in writable memory whose initial contents were taken for constants.
    trusted: set[int] = field(default_factory=set)


class _TruncatedProof(AlgebraicProof):
    """For a sum or difference whose carry is dropped."""

    def __init__(self, contract: Contract, lifted: Lifted) -> None:
        super().__init__(contract, lifted)
        self._wrap, self._truncates = contract.capacity, True


def attempt_proof(
    subject: Subject, contract: ForeignContract, target: Target, family: Family, decode: Decoder, steps: int
) -> Attempt:
    attempt = Attempt()

    def next_instruction(address: int) -> Decoded | None:
        if len(lifter.trace) >= steps:
            raise NotProvedError("timing", f"it has not returned after {steps:,} instructions", address)
        if step := decode(address):
            subject.require_resolved(address, step.size)
        return step

    lifter = family.lifter(contract, target, next_instruction)
    lifter.memory.read_table = lambda address, size: _constant(subject, address, size, attempt.trusted)
    attempt.trace = lifter.trace
    try:
        with collector_paused():
            attempt.meaning = _lift(lifter, contract, subject.entry)
            attempt.stack = lifter.memory.deepest + lifter.call_bytes
            _prove(contract, attempt.meaning)
    except NotProvedError as stop:
        attempt.stop = stop
    except (ArithmeticError, AssertionError, LookupError, RecursionError, ValueError) as error:
        # Code of a shape that the verifier has never met is undecided, and the tests can still speak.
        attempt.stop = NotProvedError("value", f"the verifier failed with {type(error).__name__}", lifter.graph.address)
    return attempt


def _constant(subject: Subject, address: int, size: int, trusted: set[int]) -> bytes:
    subject.require_resolved(address, size)
    for segment in subject.image.segments:
        if 0 <= (start := address - segment.address) <= len(segment.content) - size:
            if segment.writable:
                if all(segment is not each for each in subject.initialised):
                    break
                trusted.add(address)
            return segment.content[start : start + size]
    return b""


def _lift(lifter: Lifter, contract: ForeignContract, entry: int) -> Lifted:
    for index, limb in enumerate(lifter.inputs[contract.updates] if contract.updates else ()):
        lifter.memory.store(Pointer("out", index * contract.limb_bytes), contract.limb_bytes, limb)
    lifter.run(entry)
    lifter.check_convention()
    if lifter.memory.overlap_fault:
        raise lifter.memory.overlap_fault
    lifted = lifter.lifted()
    if contract.byte_result:
        byte = lifter.returned()[0]
        low = lifted.graph.split(((1, byte),), 8)[0]
        if not isinstance(low, int | Wire):
            raise NotProvedError("value", "the result depends on something other than the inputs")
        lifted = dataclasses.replace(lifted, result=[low], int_bits=8)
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
