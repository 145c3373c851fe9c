"""Proves inversion kernels, and makes inputs for them."""

import itertools
import random
from collections.abc import Iterator

from limbsmith.targets.inversion import InversionContract
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.lifter import Lifted
from limbsmith.verify.prover.combination import prove_combination

# Enough that two wires which differ are all but sure to show it.
_SIMULATED_CASES = 96


def prove_inversion(contract: InversionContract, lifted: Lifted) -> None:
    if product := next((node for node in lifted.graph.nodes if node.operation == "product"), None):
        raise NotProvedError("value", f"a multiplier's result has no place in {contract.operation}", product.address)
    samples = list(itertools.islice(inversion_samples(contract, lifted.int_bits), _SIMULATED_CASES))
    if contract.operation == "divstep_matrix":
        from limbsmith.verify.prover.divsteps import prove_divsteps  # z3 is slow to import

        prove_divsteps(contract, lifted, samples)
    else:
        prove_combination(contract, lifted, samples)


def inversion_samples(contract: InversionContract, int_bits: int) -> Iterator[dict[str, int]]:
    """Seeded, and without end. Random words take turns with extreme ones, which carry far."""
    rng = random.Random(f"{contract.operation} {contract.bits} {contract.modulus}")
    bits = contract.limb_bits
    ones = (1 << bits) - 1
    extremes = (0, 0, ones, ones, 1, ones - 1, ones >> 1, 1 << bits - 1)

    def number(limbs: int, noise: float) -> int:
        words = (rng.getrandbits(bits) if rng.random() < noise else rng.choice(extremes) for _ in range(limbs))
        return sum(word << bits * index for index, word in enumerate(words))

    for noise in itertools.cycle((1, 0, 1, 0.5)):
        first, second = (number(contract.limbs, noise) + contract.capacity * rng.choice((0, ones)) for _ in range(2))
        pair = first | second << bits * contract.signed_limbs
        if contract.operation != "divstep_matrix":
            yield {"a": pair, "row": number(2 * contract.entry_limbs, noise)}
            continue
        # Only near delta = 0 do the steps keep exchanging.
        z = rng.randint(-4, 4) if rng.random() < 0.6 else number(contract.counter_limbs, rng.choice((0, 1)))
        z %= 1 << bits * contract.counter_limbs
        yield {"a": pair | 1, "state": number(4 * contract.entry_limbs, 1) | z << 4 * contract.entry_bits}
