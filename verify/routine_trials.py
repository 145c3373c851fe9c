"""Runs a routine in its emulator, and holds the result to the group law on Python's integers."""

import itertools
import random
from collections.abc import Iterator, Mapping

from limbsmith.targets.contract import MODULUS
from limbsmith.targets.routine import RoutineContract
from limbsmith.verify import laws
from limbsmith.verify.emulator import EmulationError, Emulator, Run
from limbsmith.verify.samples import below


class _Residue:
    """Dividing by anything but a unit raises ValueError."""

    def __init__(self, value: int, modulus: int) -> None:
        self.value, self._modulus = value % modulus, modulus

    def __int__(self) -> int:
        return self.value

    def __add__(self, other: "_Residue | int") -> "_Residue":
        return _Residue(self.value + int(other), self._modulus)

    def __sub__(self, other: "_Residue | int") -> "_Residue":
        return self + -int(other)

    def __mul__(self, other: "_Residue | int") -> "_Residue":
        return _Residue(self.value * int(other), self._modulus)

    __rmul__ = __mul__

    def __pow__(self, exponent: int) -> "_Residue":
        return _Residue(pow(self.value, exponent, self._modulus), self._modulus)

    def __truediv__(self, other: "_Residue") -> "_Residue":
        return self * other**-1

    def __rtruediv__(self, other: int) -> "_Residue":
        return self**-1 * other


def routine_samples(contract: RoutineContract, int_bits: int) -> Iterator[dict[str, int]]:
    """Every fourth has a slot of zero, or two slots alike, which makes some points exceptional."""
    rng, reads = random.Random(f"{contract.operation} {contract.modulus}"), contract.law.reads
    for turn in itertools.count():
        inputs = {slot: below(contract.bound_of(slot), contract.limb_bits, rng) for slot in reads}
        if turn % 4 == 1:
            inputs[rng.choice(reads)] = rng.choice((0, inputs[reads[0]] % contract.modulus))
        elif turn % 2 == 0:
            inputs = {slot: rng.randrange(contract.bound_of(slot)) for slot in reads}
        yield inputs


def run_routine(emulator: Emulator, contract: RoutineContract, inputs: Mapping[str, int]) -> Run:
    size, modulus = contract.operand_bytes, contract.modulus
    given = dict.fromkeys(contract.slots, contract.capacity // 3) | dict(inputs)
    if contract.holds_modulus:
        given[contract.slots[-1]], given[MODULUS] = divmod(contract.modulus_array(modulus), contract.capacity)
    workspace = bytearray().join(contract.pack(value, contract.limbs) for value in given.values())
    run = emulator.call(contract.symbol, workspace)

    found = {
        slot: contract.unpack(bytes(workspace[index * size :][:size])) for index, slot in enumerate(contract.slots)
    }
    for slot, value in found.items():
        if value != given[slot] and not contract.may_write(slot):
            raise EmulationError(f"it changed {slot}")
        if slot in contract.law.writes and value >= contract.bound_of(slot):
            raise EmulationError(f"{slot} is {value:#x}, which is too large")
    unscale = pow(2, -contract.r_bits, modulus)
    old, new = ({slot: _Residue(value * unscale, modulus) for slot, value in each.items()} for each in (given, found))
    if denominator := laws.denominator(contract.operation, old):
        slot, wanted = denominator
        if (int(new[slot]) == 0) != (int(wanted) == 0):
            raise EmulationError(f"{slot} is {found[slot]:#x}, which is wrong about the point at infinity")
    try:
        for meaning, left, right in laws.claims(contract.operation, old, new):
            if int(left) != int(right):
                raise EmulationError(f"it is false that {meaning}")
    except ValueError:
        pass  # The affine law says no more about an exceptional point.
    return run
