"""Proves the kernels that apply a row of signed entries to a pair of signed numbers, and shift the sum S right by k.

For each way that the entries' signs can fall, it shows that S - 2^k * out, modulo the 2^k * W^n where out wraps, is
a sum of discarded words that lies in [0, 2^k).
"""

import dataclasses
import itertools
from collections.abc import Sequence

from limbsmith.targets.inversion import InversionContract, signed
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.graph import Wire, live_nodes
from limbsmith.verify.lifter import Lifted
from limbsmith.verify.prover.algebra import AlgebraicProof
from limbsmith.verify.prover.polynomial import Polynomial, combine, constant, multiply, variable
from limbsmith.verify.prover.simulation import input_values, simulate


def prove_combination(contract: InversionContract, lifted: Lifted, samples: Sequence[dict[str, int]]) -> None:
    quotient = _find_quotient(contract, lifted, samples) if contract.modulus else []
    for signs in itertools.product((False, True), repeat=2):
        _SignedProof(contract, lifted).prove(signs, quotient)


def _find_quotient(contract: InversionContract, lifted: Lifted, samples: Sequence[dict[str, int]]) -> list[Wire]:
    """The limbs that seem to hold t + 2^(k - 1). The proof then shows that they make S a multiple of 2^k."""
    nodes, read = live_nodes(lifted.graph.nodes, (word for word in lifted.output if isinstance(word, Wire)))
    values = input_values(lifted.inputs, samples)
    simulate(nodes, values)
    bits = contract.limb_bits
    first_alike = {values[wire]: wire for wire in reversed(values) if wire in read and wire.bits <= bits}
    quotients = [contract.quotient(contract.combination(sample)) + (1 << contract.steps - 1) for sample in samples]
    limbs = [tuple(each >> start & (1 << bits) - 1 for each in quotients) for start in range(0, contract.steps, bits)]
    if not all(limb in first_alike for limb in limbs):
        raise NotProvedError("value", "no word holds the multiple of N that clears the low bits")
    return [first_alike[limb] for limb in limbs]


class _SignedProof(AlgebraicProof):
    def __init__(self, contract: InversionContract, lifted: Lifted) -> None:
        # As in Montgomery form, words wrap on purpose.
        super().__init__(dataclasses.replace(contract, r_bits=contract.steps if contract.modulus else 0), lifted)
        self._batch = contract

    def prove(self, signs: Sequence[bool], quotient: Sequence[Wire]) -> None:
        contract, inputs = self._batch, self._lifted.inputs
        bits, shift, width, length = contract.limb_bits, contract.steps, contract.entry_limbs, contract.signed_limbs
        row = [self._declare_entry(inputs["row"][width * index :][:width], sign) for index, sign in enumerate(signs)]
        pair = [self._declare_number(inputs["a"][start : start + length]) for start in (0, length)]
        self._translate()
        failure = NotProvedError("value", f"cannot show that {contract.equation}")
        if not all(wire in self._exact for wire in quotient):
            raise failure
        multiple = combine((1, self._number(quotient, bits)), (-1 << shift - 1, constant(1)))
        total = combine(
            *((1, multiply(*factors)) for factors in zip(row, pair, strict=True)), (contract.modulus, multiple)
        )
        if contract.modulus and self._words.multiples.remainder(shift, total):
            raise failure
        wrap = shift + length * bits
        lost = combine((1, total), (-1 << shift, self._number(self._lifted.output, bits)))
        form = self._words.in_discarded_words(lost, wrap)
        # Multiples of 2^wrap do not count.
        terms = {monomial: signed(each, wrap + form.shift) for monomial, each in form.polynomial.items()}
        least, most = self._facts.range_of(terms)
        if least < 0 or most >> form.shift + shift:
            raise failure

    def _declare_entry(self, wires: Sequence[Wire], is_negative: bool) -> Polynomial:
        bits = self._batch.limb_bits
        half = 1 << bits - 1
        self._declare_limbs(wires[:-1])
        self._exact[wires[-1]] = variable(self._facts.new_atom(half * is_negative, half * is_negative + half - 1))
        return combine((1, self._number(wires, bits)), (-is_negative << bits * len(wires), constant(1)))

    def _declare_number(self, wires: Sequence[Wire]) -> Polynomial:
        bits, is_negative = self._batch.limb_bits, variable(self._facts.new_case())
        self._declare_limbs(wires[:-1])
        self._exact[wires[-1]] = combine(((1 << bits) - 1, is_negative))
        return combine((1, self._number(wires, bits)), (-1 << bits * len(wires), is_negative))

    def _declare_limbs(self, wires: Sequence[Wire]) -> None:
        for wire in wires:
            self._exact[wire] = variable(self._facts.new_atom(0, (1 << wire.bits) - 1))
