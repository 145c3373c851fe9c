"""Proves one kernel of an image, after the routines that it calls."""

import dataclasses
import functools
import gc
import pickle
import re
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from limbsmith.targets.cipher import CipherContract
from limbsmith.targets.contract import Contract
from limbsmith.targets.fused import FusedContract, expression_of
from limbsmith.targets.inversion import InversionContract
from limbsmith.targets.lookup import LookupContract
from limbsmith.targets.numbers import MAX_BITS, MIN_BITS
from limbsmith.targets.routine import RoutineContract
from limbsmith.targets.target import Target
from limbsmith.verify.ciphers.verdicts import cipher_verdict
from limbsmith.verify.families import family_for
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.fused import FusedProof
from limbsmith.verify.image import Image
from limbsmith.verify.inversion import prove_inversion
from limbsmith.verify.layers import is_layer, may_call, prove_reduced_product
from limbsmith.verify.lifter import Callee, Lifted, Lifter
from limbsmith.verify.lookup import prove_lookup
from limbsmith.verify.program import Program
from limbsmith.verify.prover.algebra import AlgebraicProof
from limbsmith.verify.prover.high_product import HighProductProof
from limbsmith.verify.routine import prove_routine, prove_wrapper
from limbsmith.verify.stages import stages
from limbsmith.verify.verdict import Failure, KernelVerdict

_SPECIAL_PROOFS: dict[type, Callable[[Any, Lifted], None]] = {
    InversionContract: prove_inversion,
    LookupContract: prove_lookup,
}


class _Proof(NamedTuple):
    verdict: KernelVerdict
    suspects: list[dict[str, int]]
    # What a caller may rely on, if the proof went through.
    callee: Callee | None = None


# The proofs of field kernels, which several routines call, for as long as their image lives. Keyed by its id.
_PROOFS: dict[int, dict[tuple[Contract, Target], _Proof]] = {}


def prove_kernel(contract: Contract, target: Target, image: Image) -> tuple[KernelVerdict, list[dict[str, int]]]:
    """The verdict of the proof alone, and any input that the proof found suspect. Callees are proved on the way."""
    if isinstance(contract, CipherContract):
        return cipher_verdict(contract, target, image), []
    proof = (_remembered if expression_of(contract) or is_layer(contract) else _prove)(contract, target, image)
    verdict = proof.verdict
    return dataclasses.replace(verdict, passed=list(verdict.passed), failures=list(verdict.failures)), proof.suspects


def _remembered(contract: Contract, target: Target, image: Image) -> _Proof:
    if id(image) not in _PROOFS:
        _PROOFS[id(image)] = {}
        weakref.finalize(image, _PROOFS.pop, id(image))
    proofs = _PROOFS[id(image)]
    if (contract, target) not in proofs:
        proofs[contract, target] = _prove(contract, target, image)
    return proofs[contract, target]


def _prove(contract: Contract, target: Target, image: Image) -> _Proof:
    verdict = KernelVerdict(contract)
    if contract.symbol not in image.symbols:
        verdict.failures.append(Failure("instructions", "no source file defines this symbol"))
        return _Proof(verdict, [])
    if contract.symbol in image.not_thumb:
        verdict.failures.append(Failure("abi", "its symbol is not marked as a Thumb function"))
        return _Proof(verdict, [])
    program = None
    try:
        with collector_paused():
            program = family_for(target).program(contract, target, image)
            link = functools.partial(_link, contract, target, image, program.neighbours)
            lifters = _run(program, contract, program.entry, _proved_helpers(program, contract), link)
            program.measure(verdict, lifters[0])
            verdict.instructions = len(lifters[0].trace)
            verdict.passed.extend(_proved_checks(lifters))
    except NotProvedError as fault:
        place = program.place(fault.address) if program and fault.address is not None else None
        verdict.failures.append(Failure(fault.check, fault.reason, place))
        return _Proof(verdict, fault.suspects)
    return _Proof(verdict, [], _as_callee(lifters[0]))


def _link(
    caller: Contract, target: Target, image: Image, neighbours: Mapping[int, Contract], address: int
) -> Callee | None:
    callee = neighbours.get(address)
    if callee is None or not (may_call(caller, callee) or _may_call_field_kernel(caller, callee)):
        return None
    proof = _remembered(callee, target, image)
    if proof.callee is None:
        raise NotProvedError(proof.verdict.failures[0].check, f"it calls {callee.symbol}, which is not proved")
    return proof.callee


def _may_call_field_kernel(caller: Contract, callee: Contract) -> bool:
    """A routine may call any field kernel, and a kernel for C a private one. So no proof ever waits for itself."""
    if not expression_of(callee) or is_layer(caller):
        return False
    return isinstance(caller, RoutineContract) or (callee.private and not caller.private)


def _as_callee(lifter: Lifter) -> Callee:
    return Callee(lifter.contract, lifter.memory.deepest + lifter.call_bytes, lifter.trace)


def _run(
    program: Program,
    contract: Contract,
    entry: int,
    callees: dict[int, Callee],
    link: Callable[[int], Callee | None] = lambda _: None,
) -> Sequence[Lifter]:
    lifters = program.lifters(contract)
    for lifter in lifters:
        lifter.callees, lifter.link = callees, link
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
        callees[address] = _as_callee(lifters[0])
    return callees


@contextmanager
def collector_paused() -> Iterator[None]:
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
    contract = lifters[0].contract
    if isinstance(contract, RoutineContract) or any(lifter.field_calls for lifter in lifters):
        for lifter in lifters:
            if isinstance(contract, RoutineContract):
                prove_routine(contract, lifter.field_calls)
            else:
                prove_wrapper(contract, lifter.field_calls, lifter.memory.writes_out)
        yield from ("overlap", "value", "range")
        return
    yield "overlap"
    if any(lifter.reductions for lifter in lifters):
        for lifter in lifters:
            prove_reduced_product(lifter)
        yield from ("value", "range")
        return
    meanings = _distinct_meanings(lifters)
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
        proofs = [proof for lifted in meanings for proof in _algebraic_proofs(contract, lifted)]
        for proof in proofs:
            proof.prove_value()
        yield "value"
        for proof in proofs:
            proof.prove_range()
        yield "range"


def _algebraic_proofs(contract: Contract, lifted: Lifted) -> Sequence[AlgebraicProof]:
    if isinstance(contract, FusedContract):
        return [FusedProof(*stage) for stage in stages(contract, lifted)]
    return [(HighProductProof if contract.operation == "mulhigh" else AlgebraicProof)(contract, lifted)]


def _distinct_meanings(lifters: Sequence[Lifter]) -> list[Lifted]:
    """Two graphs that serialise to the same bytes are the same graph, and one proof covers both."""
    kind, meanings = lifters[0].contract.kind, [lifter.lifted() for lifter in lifters]
    uses_int = kind.returns != "void" or kind.selector

    def shape(lifted: Lifted) -> bytes:
        return pickle.dumps(lifted if uses_int else dataclasses.replace(lifted, int_bits=0))

    return meanings if len(meanings) == 1 else list({shape(lifted): lifted for lifted in meanings}.values())
