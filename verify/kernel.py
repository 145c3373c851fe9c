"""Proves one kernel of an image, after the routines that it calls."""

import dataclasses
import gc
import pickle
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from limbsmith.targets.contract import Contract
from limbsmith.targets.inversion import InversionContract
from limbsmith.targets.lookup import LookupContract
from limbsmith.targets.numbers import MAX_BITS, MIN_BITS
from limbsmith.targets.target import Target
from limbsmith.verify.families import family_for
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.image import Image
from limbsmith.verify.inversion import prove_inversion
from limbsmith.verify.lifter import Callee, Lifted, Lifter
from limbsmith.verify.lookup import prove_lookup
from limbsmith.verify.program import Program
from limbsmith.verify.prover.algebra import AlgebraicProof
from limbsmith.verify.verdict import Failure, KernelVerdict

_SPECIAL_PROOFS: dict[type, Callable[[Any, Lifted], None]] = {
    InversionContract: prove_inversion,
    LookupContract: prove_lookup,
}


def prove_kernel(contract: Contract, target: Target, image: Image) -> tuple[KernelVerdict, list[dict[str, int]]]:
    """The verdict of the proof alone, and any input that the proof found suspect."""
    verdict = KernelVerdict(contract)
    if contract.symbol not in image.symbols:
        verdict.failures.append(Failure("instructions", "no source file defines this symbol"))
        return verdict, []
    if contract.symbol in image.not_thumb:
        verdict.failures.append(Failure("abi", "its symbol is not marked as a Thumb function"))
        return verdict, []
    program = None
    try:
        with _collector_paused():
            program = family_for(target).program(contract, target, image)
            lifters = _run(program, contract, program.entry, _proved_helpers(program, contract))
            program.measure(verdict, lifters[0])
            verdict.instructions = len(lifters[0].trace)
            verdict.passed.extend(_proved_checks(lifters))
    except NotProvedError as fault:
        place = program.place(fault.address) if program and fault.address is not None else None
        verdict.failures.append(Failure(fault.check, fault.reason, place))
        return verdict, fault.suspects
    return verdict, []


def _run(program: Program, contract: Contract, entry: int, callees: dict[int, Callee]) -> Sequence[Lifter]:
    lifters = program.lifters(contract)
    for lifter in lifters:
        lifter.callees = callees
        lifter.run(entry)
    return lifters


def _proved_helpers(program: Program, contract: Contract) -> dict[int, Callee]:
    """A helper's name is only a claim: it is proved here, smallest first, before any caller relies on it."""
    claims = [
        (int(match[2]), match[1], address)
        for name, address in program.helpers.items()
        if (match := re.fullmatch(rf"{contract.symbol}__(mul|sqr)([1-9][0-9]{{0,3}})", name))
        and MIN_BITS <= int(match[2]) <= MAX_BITS
    ]
    callees: dict[int, Callee] = {}
    for bits, operation, address in sorted(claims):
        helper = contract.helper(operation, bits)
        try:
            lifters = _run(program, helper, address, callees)
            list(_proved_checks(lifters))
        except NotProvedError as fault:
            raise NotProvedError(fault.check, f"in {helper.symbol}, {fault.reason}", fault.address) from None
        callees[address] = Callee(helper, lifters[0].memory.deepest + lifters[0].call_bytes, lifters[0].trace)
    return callees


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


def _proved_checks(lifters: Sequence[Lifter]) -> Iterator[str]:
    """Names each check as it is proved. Running to the return has proved the first three."""
    yield from ("instructions", "timing", "memory")
    for lifter in lifters:
        lifter.check_convention()
    yield "abi"
    for lifter in lifters:
        if lifter.memory.overlap_fault:
            raise lifter.memory.overlap_fault
    yield "overlap"
    contract, meanings = lifters[0].contract, _distinct_meanings(lifters)
    if special := _SPECIAL_PROOFS.get(type(contract)):
        for lifted in meanings:
            special(contract, lifted)
        yield from ("value", "range")
    elif contract.operation in ("select", "compare"):
        from limbsmith.verify.prover.bitvector import prove_by_bits  # z3 is slow to import

        for lifted in meanings:
            prove_by_bits(contract, lifted)
        yield from ("value", "range")
    else:
        proofs = [AlgebraicProof(contract, lifted) for lifted in meanings]
        for proof in proofs:
            proof.prove_value()
        yield "value"
        for proof in proofs:
            proof.prove_range()
        yield "range"


def _distinct_meanings(lifters: Sequence[Lifter]) -> list[Lifted]:
    """Two graphs that serialise to the same bytes are the same graph, and one proof covers both."""
    kind, meanings = lifters[0].contract.kind, [lifter.lifted() for lifter in lifters]
    uses_int = kind.returns != "void" or kind.selector

    def shape(lifted: Lifted) -> bytes:
        return pickle.dumps(lifted if uses_int else dataclasses.replace(lifted, int_bits=0))

    return meanings if len(meanings) == 1 else list({shape(lifted): lifted for lifted in meanings}.values())
