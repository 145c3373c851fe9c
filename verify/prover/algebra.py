"""Proves arithmetic kernels: gives every live wire a polynomial, then rewrites the contract's equation to nothing."""

from collections.abc import Sequence

from limbsmith.targets.contract import MODULUS, Contract
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.graph import LOGIC, Node, Term, Wire, live_nodes
from limbsmith.verify.lifter import Lifted
from limbsmith.verify.prover.choices import is_always_negative, rule_out_cases
from limbsmith.verify.prover.facts import Facts, Rule
from limbsmith.verify.prover.polynomial import (
    Polynomial,
    assignments,
    atoms_of,
    cases_of,
    combine,
    constant,
    fix,
    multiply,
    positional,
    variable,
)
from limbsmith.verify.prover.words import Words

_BASE_BUDGET = 1_000_000
_BUDGET_PER_NODE = 300
_MOST_CHOICE_TERMS = 16


class AlgebraicProof:
    def __init__(self, contract: Contract, lifted: Lifted) -> None:
        self._contract = contract
        self._lifted = lifted
        self._results = [word for word in (*lifted.output, *lifted.result) if isinstance(word, Wire)]
        self._nodes, self._read = live_nodes(lifted.graph.nodes, self._results)
        self._facts = Facts(_BASE_BUDGET + _BUDGET_PER_NODE * len(self._nodes))
        self._is_even = contract.modulus > 0 and contract.modulus % 2 == 0
        # A product modulo a power of two is just its low words, so the high ones need not even be computed.
        self._wrap = contract.capacity if contract.operation == "mullow" else contract.modulus * contract.kind.scaled
        self._truncates = self._wrap.bit_count() == 1
        # Apart from that and Montgomery's quotient, no word of a modular kernel has a reason to wrap.
        self._wraps = not contract.modulus or contract.r_bits > 0 or self._truncates
        self._words = Words(self._facts, self._wraps, summarises=not self._is_even)
        self._modulus = constant(contract.modulus)
        self._exact: dict[Wire, Polynomial] = {}
        # Equal to the wire only modulo 2^bits. Sums of carries and borrows stay small and signed this way.
        self._residue: dict[Wire, Polynomial] = {}
        self._blame: dict[int, int] = {}
        # The atom of the constant 2^fold_bits mod N.
        self._fold: int | None = None

    def prove_value(self) -> None:
        contract = self._contract
        if contract.runtime_modulus:
            self._declare_modulus(self._lifted.inputs[MODULUS])
        inputs = {name: self._declare_operand(self._lifted.inputs[name]) for name in contract.kind.inputs}
        self._translate()
        if not all(map(self._is_settled_zero, self._lifted.zeros)):
            raise NotProvedError("value", "cannot show that the division in mulhigh is exact")
        a = inputs["a"]
        b = inputs.get("b", a)
        out = self._number(self._lifted.output, contract.limb_bits)
        overflow = self._number(self._lifted.result, self._lifted.result_piece_bits)
        if contract.operation in ("add", "modadd", "sub", "modsub"):
            sign = 1 if contract.operation.endswith("add") else -1
            wanted = combine((1, a), (sign, b), (-sign * contract.input_bound, overflow))
        elif contract.kind.input_width == 2:
            wanted = a
        else:
            wanted = multiply(a, b) if self._truncates else multiply(self._words.compact(a), self._words.compact(b))
        difference = combine((1 << contract.r_bits, out), (-1, wanted))
        if (leftover := self._not_divisible(difference)) and not self._holds_by_cases(difference, out):
            culprit = next((word for word in self._words.wrapped if word in atoms_of(leftover)), None)
            if culprit is None:
                raise NotProvedError("value", f"cannot show that {contract.equation}")
            raise NotProvedError("value", "a carry is lost at or before this instruction", self._blame[culprit])

    def prove_range(self) -> None:
        """Call after `prove_value`. Without a modulus the limbs themselves bound the output."""
        if self._contract.kind.modular:
            excess = combine((1, self._number(self._lifted.output, self._contract.limb_bits)), (-1, self._modulus))
            try:
                _, largest = self._facts.bound(excess, lambda _, most: most < 0, patient=True).hull()
            except NotProvedError as failure:
                raise NotProvedError("range", failure.reason) from None
            if largest >= 0 and not (self._lifted.cases and is_always_negative(self._facts, excess, self._facts.cases)):
                raise NotProvedError("range", "cannot show that out < N")

    def _holds_by_cases(self, difference: Polynomial, out: Polynomial) -> bool:
        """Whether what keeps it from being a multiple of an odd N arises only in cases that cannot happen."""
        facts, modulus = self._facts, self._contract.modulus
        if not self._lifted.cases or modulus % 2 == 0:
            return False
        rule_out_cases(facts, out, facts.cases)
        rest = facts.normal_form(difference, modulus).polynomial
        possible = filter(facts.can_happen, assignments(facts.cases))
        return not any(scale % modulus for each in possible for scale in fix(rest, each).values())

    def _is_settled_zero(self, word: int | Wire) -> bool:
        return (
            word == 0
            if isinstance(word, int)
            else word in self._exact and not self._words.simplified(self._exact[word])
        )

    def _not_divisible(self, difference: Polynomial) -> Polynomial:
        """The terms that keep the difference from being a multiple of N; with no N, from being zero."""
        modulus = self._contract.modulus
        if self._truncates:
            return self._words.multiples.remainder(self._wrap.bit_length() - 1, difference)
        # Modulo a power of two, a word's weight alone would pass for a multiple, and hide what cancels it.
        form = self._facts.normal_form(difference, modulus if modulus.bit_count() > 1 else 0)
        terms = form.polynomial.items()
        # An odd modulus does not mind the denominator, and one that comes at run time is odd.
        if not modulus:
            rest = self._unfolded({each: scale for each, scale in terms if self._facts.modulus not in each})
            return {} if self._facts.vanishes(rest) else rest
        divisor = modulus << form.shift if self._is_even else modulus
        return {monomial: coefficient for monomial, coefficient in terms if coefficient % divisor}

    def _unfolded(self, polynomial: Polynomial) -> Polynomial:
        """The same modulo N but for a power of two, with the fold constant replaced by the power that it stands for."""
        if self._fold is None:
            return polynomial
        shifts = {monomial: monomial.count(self._fold) * self._contract.fold_bits for monomial in polynomial}
        least = min(shifts.values(), default=0)
        rest = {monomial: tuple(atom for atom in monomial if atom != self._fold) for monomial in polynomial}
        return combine(*((scale << shifts[each] - least, {rest[each]: 1}) for each, scale in polynomial.items()))

    def _declare_modulus(self, wires: Sequence[Wire]) -> None:
        """N, and then the V for which N * V = -1 modulo V's capacity, and so modulo W in their lowest limbs."""
        contract, count, bits = self._contract, self._contract.limbs, self._contract.limb_bits
        inverse_bits = contract.inverse_length * contract.limb_bits
        self._facts.modulus = modulus = self._facts.new_atom(1, contract.capacity - 1)
        inverse = self._facts.new_atom(1, max(1 << inverse_bits, 2) - 1)
        self._modulus = self._declare(wires[:count], modulus)
        if inverse_bits:
            self._declare(wires[count : count + contract.inverse_length], inverse)
            (lowest,) = multiply(self._exact[wires[0]], self._exact[wires[count]])
            self._words.multiples.inverses = {lowest: contract.limb_bits, (inverse, modulus): inverse_bits}
        if 1 < contract.inverse_length < count:
            # V is just as much the inverse of as many low limbs of N.
            low_part = self._words.whole([self._exact[wire] for wire in wires[: contract.inverse_length]], bits)
            if low_part == variable(atom := max(low_part)[0]):
                self._words.multiples.inverses[atom, inverse] = inverse_bits
        if contract.fold_bits:
            self._fold = self._facts.new_atom(0, contract.capacity - 2)
            self._facts.multiples[self._fold] = 1
            self._declare(wires[-count:], self._fold)

    def _declare_operand(self, wires: Sequence[Wire]) -> Polynomial:
        contract = self._contract
        if not contract.runtime_modulus:
            return self._declare(wires, self._facts.new_atom(0, contract.input_bound - 1))
        largest_modulus, power = contract.capacity - 1, contract.kind.input_width
        whole = self._facts.new_atom(0, largest_modulus**power - 1)
        self._facts.multiples[whole] = largest_modulus ** (power - 1)
        return self._declare(wires, whole)

    def _declare(self, wires: Sequence[Wire], whole: int) -> Polynomial:
        """The input's value. Its top limb is rewritten in terms of one atom that carries the whole bound."""
        bits, (_, largest) = self._contract.limb_bits, self._facts.ranges[whole]
        used = -(-largest.bit_length() // bits)
        self._exact |= {wire: {} for wire in wires[used:]}
        wires = wires[:used]
        for index, wire in enumerate(wires):
            atom = self._facts.new_atom(0, min((1 << bits) - 1, largest >> bits * index))
            self._exact[wire] = variable(atom)
        value = self._number(wires, bits)
        if self._contract.kind.modular:
            top_part = combine((1, variable(whole)), (-1, self._number(wires[:-1], bits)))
            self._facts.rules[atom] = Rule(top_part, bits * (len(wires) - 1), is_word=True)
        return value

    def _number(self, words: Sequence[int | Wire], bits: int) -> Polynomial:
        return positional((constant(word) if isinstance(word, int) else self._exact[word] for word in words), bits)

    def _translate(self) -> None:
        needed_exactly, meets_data = self._uses()
        for node in self._nodes:
            if node.operation == "split":
                self._translate_split(node, node.low in needed_exactly)
            elif node.operation == "product":
                factors = [self._sum([term]) for term in node.terms]
                limbs = self._words.product(factors, node.low.bits, top_is_read=node.limbs[-1] in self._read)
                self._exact |= zip(node.limbs, limbs, strict=True)
            elif node.operation == "exact":
                self._exact[node.low] = self._named(node)
            else:
                x, y = (self._sum([term]) for term in node.terms)
                self._exact[node.low] = self._words.logic(node.operation, x, y, node.low.bits)
            if self._lifted.cases:
                for bit in (node.low, node.high):
                    if bit in self._lifted.cases and bit in self._exact:
                        self._words.split_on_bit(self._exact[bit])
            elif node.low in meets_data:
                self._words.split_on_mask(self._exact[node.low], node.low.bits)

    def _named(self, node: Node) -> Polynomial:
        total = self._sum(node.terms)
        if self._lifted.cases is None:
            return self._words.named(total)
        if node.low.bits == 1 and self._facts.range_of(total) != (0, 1):
            # The lifter may know that two carries exclude each other.
            return self._words.named(total, (0, 1), is_word=False)
        return total if cases_of(total) and len(total) <= _MOST_CHOICE_TERMS else self._words.named(total)

    def _uses(self) -> tuple[set[Wire], set[Wire]]:
        """The wires whose exact values matter, and those of them that become cases if they are masks."""
        needed_exactly = set(self._results)
        meets_data: set[Wire] = set()
        for node in self._nodes:
            operands = [wire for term in node.terms if not self._wraps_away(node, term) for wire in term[1]]
            needed_exactly.update(operands)
            # A carry that is parked as a mask, only to be turned back into a carry, is no case.
            if not (len(operands) == 1 and node.low not in self._read and node.low.bits == operands[0].bits):
                meets_data.update(operands)
        if not self._wraps:
            # Where N has one word that is not zero, the mask that adds it back is only ever read modulo W.
            last_operands = self._last_operands()
            needed_exactly |= last_operands
            # In the middle of a chain, 0 - 0 - borrow only looks like a mask.
            in_logic = {w for node in self._nodes if node.operation in LOGIC for _, wires in node.terms for w in wires}
            meets_data -= {node.low for node in self._nodes if node.high in self._read} - in_logic
            meets_data |= last_operands
        return needed_exactly, meets_data

    def _last_operands(self) -> set[Wire]:
        """What the results are made from, looking through operations that have one operand."""
        results, found = set(self._results), set[Wire]()
        for node in reversed(self._nodes):
            wires = {wire for _, factors in node.terms for wire in factors}
            if node.low in results or (node.low in found and len(wires) == 1):
                found |= wires
        return found

    def _wraps_away(self, node: Node, term: Term) -> bool:
        """Whether adding 2^bits to this operand would change nothing that is read."""
        coefficient, wires = term
        # A word that is scaled up is better bounded first, while its bounds can still be rounded to integers.
        if len(wires) != 1 or (abs(coefficient) > 2 and not self._wraps):
            return False
        return node.operation == "split" and node.high not in self._read and wires[0].bits >= node.low.bits

    def _translate_split(self, node: Node, low_needed_exactly: bool) -> None:
        total = self._sum(node.terms)
        carry_is_read = node.high in self._read
        if not carry_is_read and not low_needed_exactly:
            self._residue[node.low] = self._words.named(total)
            return
        low, carry = self._words.cut(total, node.low.bits, node.low in self._read, carry_is_read)
        self._exact[node.low] = low
        if carry_is_read and node.high:
            self._exact[node.high] = carry if node.high_sign == 1 else combine((-1, carry))
        elif self._words.wrapped:
            self._blame.setdefault(self._words.wrapped[-1], node.address)

    def _sum(self, terms: Sequence[Term]) -> Polynomial:
        parts = []
        for coefficient, wires in terms:
            if not wires:
                factor = constant(1)
            elif len(wires) == 1:
                factor = self._exact[wires[0]] if wires[0] in self._exact else self._residue[wires[0]]
            else:
                factor = multiply(*(self._exact[wire] for wire in wires))
            parts.append((coefficient, factor))
        return self._words.simplified(combine(*parts))
