"""Proves `mulhigh`, whose code relies on knowing the low half of the product and is wrong without that.

With B the operands' capacity, take any Y that equals `out` modulo B, and let E = B * Y - (c + a * b). The precondition
says that B divides E. If rewriting shows that some odd M divides it too, and that |E| < B * M, then E is zero. So Y is
the true result, which is below B as `out` is.
"""

from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.prover.algebra import AlgebraicProof
from limbsmith.verify.prover.polynomial import Polynomial, combine, constant, multiply, variable

# Where a subtraction is lifted as an addition of the complement, its carry is one too many.
_CARRY_OFFSETS = (0, -1)


class HighProductProof(AlgebraicProof):
    def prove_value(self) -> None:
        contract, words = self._contract, self._words
        a, b, c = (self._declare_operand(self._lifted.inputs[name]) for name in contract.kind.inputs)
        # No call takes the low halves, but their product is in the error. As one atom each, they make it one term.
        for name in ("a", "b"):
            low_half = self._lifted.inputs[name][: -(-contract.limbs // 2)]
            words.whole([self._exact[wire] for wire in low_half], contract.limb_bits)
        self._translate()
        out = self._number(self._lifted.output, contract.limb_bits)
        unwrapped = combine((1, out), *((contract.capacity, variable(low + 1)) for low in words.wrapped))
        error = combine((contract.capacity, unwrapped), (-1, c), (-1, multiply(words.compact(a), words.compact(b))))
        offsets = (constant(offset * contract.capacity**2) for offset in _CARRY_OFFSETS)
        if not any(self._is_zero(combine((1, error), (1, offset))) for offset in offsets):
            raise NotProvedError("value", f"cannot show that {contract.equation}")

    def _is_zero(self, multiple_of_capacity: Polynomial) -> bool:
        contract = self._contract
        odd = (1 << -(-contract.limbs // 2) * contract.limb_bits) + 1
        polynomial, shift = self._facts.normal_form(multiple_of_capacity)
        if any(coefficient % odd for coefficient in polynomial.values()):
            return False
        return max(map(abs, self._facts.range_of(polynomial))) < odd * contract.capacity << shift
