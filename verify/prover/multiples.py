"""Shows that a value is a multiple of a power of two, as the words are that Montgomery reduction throws away.

Unlike the rules, this eliminates low words and keeps their carries, which then vanish modulo the power.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from limbsmith.verify.prover.facts import Facts, Rule
from limbsmith.verify.prover.polynomial import Monomial, Polynomial, atoms_of, combine, multiply, substitute, variable

_STEPS_PER_WORD = 8
# Where a product is made of half-words, even one word has this many origins.
_LEAST_STEPS = 24
_TERMS_PER_WORD = 16


class Cut(NamedTuple):
    """total = low + 2^bits * carry, where the carry is the atom after `low`."""

    total: Polynomial
    bits: int
    low: int


class Multiples:
    def __init__(self, facts: Facts, cut_of_low: Mapping[int, Cut]) -> None:
        self._facts = facts
        self._cut_of_low = cut_of_low
        # The lowest limb of each whole product by a given number, in terms of the factors and the other limbs.
        self.lowest_limbs: dict[int, Polynomial] = {}
        # Every whole product: its two factors, and its limbs.
        self._products: dict[int, tuple[Sequence[Polynomial], Polynomial]] = {}
        # Products of two atoms that the contract says are -1 modulo 2^bits, with those bits.
        self.inverses: dict[Monomial, int] = {}

    def note_product(self, factors: Sequence[Polynomial], compact: Sequence[Polynomial], result: Polynomial) -> None:
        """`result` is the product, in its limbs. `compact` holds the same two factors in fewer atoms."""
        (lowest,) = min(result)
        self._products[lowest] = factors, result
        for given, other in zip(compact, reversed(factors), strict=True):
            if self._is_given(given):
                self.lowest_limbs[lowest] = _solved_for(lowest, (given, other), result)

    def remainder(self, bits: int, total: Polynomial) -> Polynomial:
        """The total modulo 2^bits, rewritten all the way to the inputs."""
        return self._reduced(self._facts.under(self.turned_rules()).normal_form(total, 1 << bits).polynomial, bits)

    def turned_rules(self) -> dict[int, Rule]:
        """The rules that eliminate words and keep carries."""
        origins = {atom: self._origin(atom) for atom in self._facts.ranges if self._has_origin(atom)}
        origins |= {atom: _solved_for(atom, *product) for atom, product in self._products.items()}
        return {atom: Rule(body, 0, is_word=True) for atom, body in origins.items()}

    def _is_given(self, value: Polynomial) -> bool:
        """Whether it is a constant, or one of a pair of inverses."""
        return value.keys() <= {()} or any(value == {(atom,): 1} for pair in self.inverses for atom in pair)

    def divides(self, bits: int, total: Polynomial, words: int = 1) -> bool:
        """Whether 2^bits divides the total. `words` sets how long to try."""
        for _ in range(max(_STEPS_PER_WORD * words, _LEAST_STEPS)):
            total = self._reduced(total, bits)
            newest = max(filter(self._has_origin, atoms_of(total)), key=self._urgency, default=None)
            if newest is None or len(total) > _TERMS_PER_WORD * words:
                break
            total = substitute(total, newest, self._origin(newest))
        return not self._reduced(total, bits)

    def _reduced(self, total: Polynomial, bits: int) -> Polynomial:
        for (first, second), known_bits in self.inverses.items():
            if known_bits >= bits:
                total = combine(*((scale, _cancelled(monomial, first, second)) for monomial, scale in total.items()))
        return {monomial: rest for monomial, coefficient in total.items() if (rest := coefficient % (1 << bits))}

    def _urgency(self, atom: int) -> tuple[bool, int]:
        """Newest first, except that a piece cut from an inverse goes back at once, so that the pair can meet."""
        cut = self._cut_of_low.get(atom)
        return cut is not None and any(atoms_of(cut.total) <= set(pair) for pair in self.inverses), atom

    def _has_origin(self, atom: int) -> bool:
        rule = self._facts.rules.get(atom)
        return atom in self._cut_of_low or atom in self.lowest_limbs or (rule is not None and rule.shift == 0)

    def _origin(self, atom: int) -> Polynomial:
        if cut := self._cut_of_low.get(atom):
            return {**cut.total, (atom + 1,): -1 << cut.bits}
        return self.lowest_limbs.get(atom) or self._facts.rules[atom].body


def _solved_for(lowest: int, factors: Sequence[Polynomial], result: Polynomial) -> Polynomial:
    return combine((1, multiply(*factors)), (-1, result), (1, variable(lowest)))


def _cancelled(monomial: Monomial, first: int, second: int) -> Polynomial:
    if first not in monomial or second not in monomial:
        return {monomial: 1}
    rest = list(monomial)
    rest.remove(first)
    rest.remove(second)
    return {tuple(rest): -1}
