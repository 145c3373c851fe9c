"""Proves fused kernels: the algebraic proof, with an equation and a range for each result."""

import math
from fractions import Fraction

from limbsmith.targets.expressions import evaluate
from limbsmith.targets.fused import FusedContract
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.graph import Node
from limbsmith.verify.lifter import Lifted
from limbsmith.verify.moves import without_moves
from limbsmith.verify.prover.algebra import AlgebraicProof
from limbsmith.verify.prover.facts import Facts
from limbsmith.verify.prover.polynomial import Polynomial, combine, constant, multiply
from limbsmith.verify.prover.words import Words


class _SharedCuts(Words):
    """Halving cuts one word at its lowest bit twice: for the bit, and for the rest. Here both are the same cut."""

    def __init__(self, facts: Facts, wraps: bool) -> None:
        super().__init__(facts, wraps, summarises=True)
        self._halves: dict[frozenset[object], tuple[Polynomial, Polynomial]] = {}

    def cut(
        self, total: Polynomial, bits: int, low_is_read: bool, carry_is_read: bool
    ) -> tuple[Polynomial, Polynomial]:
        if bits > 1:
            return super().cut(total, bits, low_is_read, carry_is_read)
        if (key := frozenset(total.items())) not in self._halves:
            self._halves[key] = super().cut(total, bits, low_is_read=True, carry_is_read=True)
        low, rest = self._halves[key]
        return self.simplified(low), rest


class FusedProof(AlgebraicProof):
    def __init__(self, contract: FusedContract, lifted: Lifted) -> None:
        lifted, self._conditions = without_moves(lifted)
        super().__init__(contract, lifted)
        self._fused = contract
        self._words = _SharedCuts(self._facts, self._wraps)

    def prove_value(self) -> None:
        import sympy  # slow to import

        contract, names = self._fused, self._fused.kind.inputs
        operands = [self._declare_operand(self._lifted.inputs[name]) for name in names]
        self._translate()
        ring, *symbols = sympy.ring(names, sympy.QQ)
        scale = 1 << contract.r_bits
        unscaled = {name: symbol * ring(Fraction(1, scale)) for name, symbol in zip(names, symbols, strict=True)}
        for out, result in zip(self._outputs(), evaluate(contract.expression, unscaled, ring), strict=True):
            # Every denominator is a power of two, and so a unit.
            terms = (result * scale).terms()
            common = math.lcm(*(int(coefficient.denominator) for _, coefficient in terms))
            difference = [(common, out)]
            for powers, coefficient in terms:
                product = constant(1)
                for operand, power in zip(operands, powers, strict=True):
                    for _ in range(power):
                        product = multiply(product, self._words.compact(operand))
                difference.append((-int(coefficient * common), product))
            if self._not_divisible(combine(*difference)):
                raise NotProvedError("value", f"cannot show that {contract.equation}")

    def prove_range(self) -> None:
        limit = self._fused.output_multiple * self._fused.modulus
        for out in self._outputs():
            excess = combine((1, out), (-limit, constant(1)))
            try:
                _, largest = self._facts.bound(excess, lambda _, most: most < 0, patient=True).hull()
            except NotProvedError as failure:
                raise NotProvedError("range", failure.reason) from None
            if largest >= 0:
                raise NotProvedError("range", f"cannot show that out < {self._fused.output_multiple}N")

    def _translate_split(self, node: Node, low_needed_exactly: bool) -> None:
        if not (node.high in self._conditions and node.high_sign < 0 and self._took_sign_as_case(node)):
            super()._translate_split(node, low_needed_exactly)

    def _took_sign_as_case(self, node: Node) -> bool:
        """If the top word of a difference is only ever 0 or -1, it is its borrow, negated. That becomes a case."""
        total, ones = self._sum(node.terms), (1 << node.low.bits) - 1
        if self._facts.bound(total, lambda low, high: low >= -1 and high <= 0, patient=True).hull() != (-1, 0):
            return False
        sign = self._words.named(total, (-1, 0))
        self._words.split_on_mask(combine((-ones, sign)), node.low.bits)
        assert node.high
        self._exact |= {node.low: combine((-ones, sign)), node.high: combine((-1, sign))}
        return True

    def _outputs(self) -> list[Polynomial]:
        words, limbs = self._lifted.output, self._fused.limbs
        starts = range(0, len(words), limbs)
        return [self._number(words[start : start + limbs], self._fused.limb_bits) for start in starts]
