"""Proves one kernel of an image, after the routines that it calls."""

import gc
import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager

from limbsmith.targets.contract import Contract
from limbsmith.targets.target import Target
from limbsmith.verify.families import family_for, toolchain_for
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.image import Image
from limbsmith.verify.lifter import Callee, Decoder, Lifter
from limbsmith.verify.prover.algebra import AlgebraicProof
from limbsmith.verify.verdict import Failure, KernelVerdict


def prove_kernel(contract: Contract, target: Target, image: Image) -> tuple[KernelVerdict, list[dict[str, int]]]:
    """The verdict of the proof alone, and any input that the proof found suspect."""
    verdict = KernelVerdict(contract)
    if contract.symbol not in image.symbols:
        verdict.failures.append(Failure("instructions", "no source file defines this symbol"))
        return verdict, []
    family = family_for(target)
    decode = family.decoder(image)
    lifter = family.lifter(contract, target, decode)
    try:
        with _collector_paused():
            lifter.callees = _proved_helpers(contract, target, image, decode)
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


def _proved_helpers(contract: Contract, target: Target, image: Image, decode: Decoder) -> dict[int, Callee]:
    """A helper's name is only a claim: it is proved here, smallest first, before any caller relies on it."""
    claims = [
        (int(match[2]), match[1], address)
        for name, address in image.local_functions.items()
        if (match := re.fullmatch(rf"{contract.symbol}__(mul|sqr)([1-9][0-9]{{0,3}})", name))
    ]
    callees: dict[int, Callee] = {}
    for bits, operation, address in sorted(claims):
        lifter = family_for(target).lifter(contract.helper(operation, bits), target, decode)
        lifter.callees = callees
        try:
            lifter.run(address)
            list(_proved_checks(lifter))
        except NotProvedError as fault:
            raise NotProvedError(fault.check, f"in {lifter.contract.symbol}, {fault.reason}", fault.address) from None
        callees[address] = Callee(lifter.contract, lifter.memory.deepest + lifter.call_bytes, lifter.trace)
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


def _measure(verdict: KernelVerdict, lifter: Lifter, image: Image) -> None:
    executed = sorted((step.address, step.size) for step in set(lifter.trace))
    code = b"".join(image.code_at(*place) for place in executed)
    verdict.flash, verdict.sha256 = len(code), hashlib.sha256(code).hexdigest()
    verdict.stack = lifter.memory.deepest + lifter.call_bytes
    verdict.instructions = len(lifter.trace)
    if model := family_for(lifter.target).cycles_of_trace:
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
