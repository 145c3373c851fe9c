"""Seeded inputs for a kernel. Most are built from extreme limbs, since random ones almost never carry far."""

import itertools
import random
from collections.abc import Iterator

from limbsmith.targets.contract import MODULUS, Contract

_EDGES = 6


def sample_inputs(contract: Contract, int_bits: int) -> Iterator[dict[str, int]]:
    """Combinations of the edge values take turns with random inputs, which then go on without end."""
    rng = random.Random(f"{contract.operation} {contract.bits} {contract.modulus}")
    names = contract.kind.inputs[: 2 if contract.operation == "mulhigh" else None]
    # The largest operands come first, since a long kernel sees few cases.
    corners = sorted(itertools.product(range(_EDGES), repeat=len(names)), key=max)
    selectors = itertools.cycle((0, 1, 0, 1 << int_bits - 1, (1 << int_bits) - 1, 0, 256))
    moduli = _odd_moduli(contract, rng)
    for turn in itertools.count():
        inputs, bound = {}, contract.input_bound
        if contract.runtime_modulus:
            modulus = next(moduli)
            inputs[MODULUS], bound = contract.modulus_array(modulus), modulus**contract.kind.input_width
        if turn % 2 == 0 and corners:
            edges = (-1, 0, 1, -2, bound // 2, 1 << bound.bit_length() // 2)
            values = [edges[index] % bound for index in corners.pop(0)]
        else:
            values = [below(bound, contract.limb_bits, rng) for _ in names]
            if len(values) == 2 and rng.random() < 0.1:
                # Operands that differ in one bit.
                values[1] = (values[0] ^ 1 << rng.randrange(contract.bits)) % bound
        inputs |= zip(names, values, strict=True)
        if contract.operation == "mulhigh":
            inputs["c"] = -inputs["a"] * inputs["b"] % contract.capacity
        if contract.kind.selector:
            inputs[contract.kind.selector] = next(selectors)
        yield inputs


def _odd_moduli(contract: Contract, rng: random.Random) -> Iterator[int]:
    """Full and short, dense and sparse."""
    capacity = contract.capacity
    yield from (capacity - 1, capacity // 2 + 1, capacity - 3, 3, capacity // 2 - 1, 1)
    while True:
        modulus = below(capacity, contract.limb_bits, rng)
        shortened = modulus >> rng.randrange(contract.bits)
        yield rng.choice((modulus, modulus | capacity // 2, shortened)) | 1


def below(bound: int, bits: int, rng: random.Random) -> int:
    ones = (1 << bits) - 1
    noise = rng.choice((0, 0.1, 0.5, 1))
    extremes = rng.choice(((ones,), (0, ones), (0, 1, ones, ones - 1, ones >> 1, 1 << bits - 1)))
    value = 0
    for _ in range(0, (bound - 1).bit_length(), bits):
        value = value << bits | (rng.getrandbits(bits) if rng.random() < noise else rng.choice(extremes))
    return (value if rng.random() < 0.8 else bound - 1 - value) % bound
