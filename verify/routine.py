"""Proves routines and wrappers from their calls. Lifting has found the calls, and every callee is proved already."""

import functools
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from limbsmith.targets.contract import MODULUS, Contract
from limbsmith.targets.expressions import evaluate, is_linear
from limbsmith.targets.fused import expression_of, output_multiple
from limbsmith.targets.routine import WORKSPACE, RoutineContract, find_law
from limbsmith.verify import laws
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.graph import Datum, Pointer
from limbsmith.verify.lifter import FieldCall

# Far beyond any formula. A wrong one could otherwise square its way to millions of terms.
_MOST_TERMS = 150
_MOST_DEGREE = 40


class _Step(NamedTuple):
    targets: tuple[str, ...]
    expression: str
    sources: tuple[tuple[str, str], ...]


def prove_wrapper(contract: Contract, calls: Sequence[FieldCall], writes_out: bool) -> None:
    """It hands its own arguments to a kernel that promises at least as much, and does nothing else to them."""
    callee, arguments, address = calls[-1]
    _require_same_field(contract, callee, address)
    if len(calls) > 1 or writes_out or arguments != [Pointer(name, 0) for name in contract.arrays]:
        raise NotProvedError("value", f"it does something other than pass its arguments to {callee.symbol}", address)
    if expression_of(callee) != expression_of(contract) or callee.runtime_modulus != contract.runtime_modulus:
        raise NotProvedError("value", f"{callee.symbol} computes something else", address)
    if callee.input_bound < contract.input_bound or output_multiple(callee) > output_multiple(contract):
        raise NotProvedError("range", f"{callee.symbol} has other ranges", address)


def _require_same_field(contract: Contract, callee: Contract, address: int) -> None:
    if callee.public_data and not contract.public_data:
        raise NotProvedError("timing", f"{callee.symbol} is only for public data", address)
    same_limbs = (callee.limbs, callee.limb_bits) == (contract.limbs, contract.limb_bits)
    same_scale = callee.r_bits == contract.r_bits or is_linear(expression_of(callee) or "")
    if not (same_limbs and same_scale and (callee.runtime_modulus or callee.modulus == contract.modulus)):
        raise NotProvedError("value", f"{callee.symbol} is for another field, or another scaling", address)


def prove_routine(contract: RoutineContract, calls: Sequence[FieldCall]) -> None:
    bounds = {slot: contract.bound_of(slot) for slot in contract.law.reads}
    steps = tuple(_step(contract, call, bounds) for call in calls)
    if unwritten := [slot for slot in contract.law.writes if all(slot not in step.targets for step in steps)]:
        raise NotProvedError("value", f"it never writes {unwritten[0]}")
    factor = _obeys_law(contract.operation, steps)
    if math.gcd(factor.numerator * factor.denominator, contract.modulus) != 1:
        raise NotProvedError("value", "it scales its result by a multiple of the modulus")
    for slot in contract.law.writes:
        if bounds[slot] > contract.bound_of(slot):
            raise NotProvedError("range", f"{slot} is left without its last reduction")


def _step(contract: RoutineContract, call: FieldCall, bounds: dict[str, int]) -> _Step:
    """Checks one call. `bounds` holds the slots that have a value so far, and is brought up to date."""
    callee, arguments, address = call
    _require_same_field(contract, callee, address)
    runs = {
        name: _slots_at(contract, argument, limbs // callee.limbs, address)
        for (name, limbs), argument in zip(callee.arrays.items(), arguments, strict=True)
    }
    targets = runs.pop("out")
    if callee.runtime_modulus and not (runs.pop(MODULUS) == contract.slots[-2:] and contract.holds_modulus):
        raise NotProvedError("value", f"{callee.symbol} is not given the modulus", address)
    for name, (slot,) in runs.items():
        if slot not in bounds:
            raise NotProvedError("value", f"{slot} is read before it is set", address)
        if bounds[slot] > (contract.modulus if callee.runtime_modulus else callee.input_bound):
            raise NotProvedError("range", f"{slot} may be too large for {callee.symbol}", address)
        if slot in targets and name not in callee.in_place_inputs:
            raise NotProvedError("overlap", f"{callee.symbol} cannot write {slot} while it reads it", address)
    for slot in targets:
        if not contract.may_write(slot):
            raise NotProvedError("memory", f"it writes {slot}, which it must leave alone", address)
        bounds[slot] = output_multiple(callee) * contract.modulus
    return _Step(targets, expression_of(callee) or "", tuple((name, slot) for name, (slot,) in runs.items()))


def _slots_at(contract: RoutineContract, pointer: Datum, count: int, address: int) -> tuple[str, ...]:
    if isinstance(pointer, Pointer) and pointer.region == WORKSPACE:
        index, inside = divmod(pointer.offset, contract.operand_bytes)
        if not inside and 0 <= index <= len(contract.slots) - count:
            return contract.slots[index : index + count]
    raise NotProvedError("memory", "an argument of the call is not a slot of the workspace", address)


@functools.cache
def _obeys_law(name: str, steps: tuple[_Step, ...]) -> Fraction:
    """Returns the constant factor in the result's denominator.

    The identities hold over the rationals. Cleared of the denominator, they say that each slot is a certain
    polynomial, so they hold modulo any odd N for which that factor is a unit, and on exceptional points too.
    """
    import sympy  # slow to import

    law = find_law(name)
    ring, *symbols = sympy.ring(law.reads, sympy.QQ)
    old = dict(zip(law.reads, symbols, strict=True))
    new = dict(old)
    for targets, expression, sources in steps:
        results = evaluate(expression, {operand: new[slot] for operand, slot in sources}, ring)
        if any(len(each) > _MOST_TERMS or max(map(sum, each), default=0) > _MOST_DEGREE for each in results):
            raise NotProvedError("value", f"{targets[0]} grows beyond any formula for '{name}'")
        new |= zip(targets, results, strict=True)
    factor = sympy.QQ.one
    if denominator := laws.denominator(name, old):
        slot, wanted = denominator
        factor = new[slot].LC / wanted.LC
        if not factor or new[slot] != wanted * factor:
            raise NotProvedError("value", f"cannot show that {slot} is zero just when the result is at infinity")
    field = ring.to_field()
    before, after = ({slot: field(value) for slot, value in slots.items()} for slots in (old, new))
    for meaning, found, expected in laws.claims(name, before, after):
        if found != expected:
            raise NotProvedError("value", f"cannot show that {meaning}")
    return Fraction(int(factor.numerator), int(factor.denominator))
