"""Seeded inputs for a kernel. Most are built from extreme limbs, since random ones almost never carry far."""

import itertools
import random
from collections.abc import Iterator

from limbsmith.targets.contract import Contract


def sample_inputs(contract: Contract, int_bits: int) -> Iterator[dict[str, int]]:
    """Every combination of the edge values, and then random inputs without end."""
    rng = random.Random(f"{contract.operation} {contract.bits} {contract.modulus}")
    names, bound = contract.kind.inputs, contract.input_bound
    edges = dict.fromkeys(value % bound for value in (0, 1, -1, -2, bound // 2, 1 << bound.bit_length() // 2))
    fixed = itertools.product(edges, repeat=len(names))
    selectors = itertools.cycle((0, 1, 0, 1 << int_bits - 1, (1 << int_bits) - 1, 0, 256))
    while True:
        values = list(next(fixed, ())) or [_operand(contract, rng) for _ in names]
        if len(values) == 2 and rng.random() < 0.1:
            # Operands that differ in one bit.
            values[1] = (values[0] ^ 1 << rng.randrange(contract.bits)) % bound
        inputs = dict(zip(names, values, strict=True))
        if contract.kind.selector:
            inputs[contract.kind.selector] = next(selectors)
        yield inputs


def _operand(contract: Contract, rng: random.Random) -> int:
    bound, bits = contract.input_bound, contract.limb_bits
    ones = (1 << bits) - 1
    noise = rng.choice((0, 0.1, 0.5, 1))
    extremes = rng.choice(((ones,), (0, ones), (0, 1, ones, ones - 1, ones >> 1, 1 << bits - 1)))
    value = 0
    for _ in range(contract.arrays["a"]):
        value = value << bits | (rng.getrandbits(bits) if rng.random() < noise else rng.choice(extremes))
    return (value if rng.random() < 0.8 else bound - 1 - value) % bound
