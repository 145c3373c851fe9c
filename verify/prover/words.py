"""Turns machine operations on polynomials into atoms and rules.

A sum S is cut as S = low + 2^k * carry. The rule eliminates the carry and keeps the word, so that carries telescope and
the ranges of words bound what is left. Once a carry's value is known, the rule is turned round to eliminate the word.
"""

import functools
import math
import operator
from collections.abc import Callable

from limbsmith.verify.graph import LOGIC, Logic
from limbsmith.verify.prover.facts import MAX_CASES, Facts, Form, Range, Rule
from limbsmith.verify.prover.multiples import Cut, Multiples
from limbsmith.verify.prover.polynomial import (
    Polynomial,
    assignments,
    atoms_of,
    cases_of,
    combine,
    constant,
    evaluate,
    interpolate,
    multiply,
    only_cases,
    positional,
    substitute,
    variable,
)

# A dropped carry with more values than this is a deliberate wrap, such as the low half of a product.
_FEW_VALUES = 16
_NARROWING_DEPTH = 3
_NARROWING_TERMS = 10
_MOST_DISCARDED = 8


class Words:
    """`wraps` says that the code may drop wide carries on purpose, so that trying to resolve them is wasted work.

    `summarises` allows rules that skip whole sub-computations. Their fractions would hide a multiple of an even N.
    """

    def __init__(self, facts: Facts, wraps: bool, summarises: bool) -> None:
        self.facts = facts
        self._wraps = wraps
        self._summarises = summarises
        # Words whose dropped carry is not understood, in order.
        self.wrapped: list[int] = []
        self._cut_of_carry: dict[int, Cut] = {}
        self._cut_of_low: dict[int, Cut] = {}
        self._settled: dict[int, Polynomial] = {}
        self.multiples = Multiples(facts, self._cut_of_low)
        self._unread: set[int] = set()
        # Consecutive words of one carry chain that nothing reads.
        self._discarded: list[int] = []

    @property
    def _patient(self) -> bool:
        """Every dropped carry must be resolved, and none has failed yet."""
        return not self._wraps and not self.wrapped

    def simplified(self, polynomial: Polynomial) -> Polynomial:
        """With each atom replaced that has turned out to depend on the cases alone."""
        for monomial in list(polynomial):
            for atom in monomial:
                if atom in self._settled:
                    polynomial = substitute(polynomial, atom, self._settled[atom])
        return polynomial

    def named(self, polynomial: Polynomial, extent: Range | None = None, is_word: bool = True) -> Polynomial:
        """One atom for the value, which keeps forms small and remembers its range."""
        if only_cases(polynomial) or (extent is None and self._lone_atom(polynomial) is not None):
            return polynomial
        atom = self.facts.new_atom(*(extent or self.facts.range_of(polynomial)))
        self.facts.rules[atom] = Rule(polynomial, 0, is_word)
        return variable(atom)

    @staticmethod
    def _lone_atom(polynomial: Polynomial) -> int | None:
        """The atom x, if the polynomial is c * x + d."""
        if len(polynomial) - (() in polynomial) != 1:
            return None
        monomial = max(polynomial)
        return monomial[0] if len(monomial) == 1 else None

    def _tabulated(self, function: Callable[..., int], *operands: Polynomial) -> Polynomial | None:
        """Any function of operands that depend only on a few cases, or on one atom with two values."""
        atoms = set().union(*map(atoms_of, operands))
        if len(atoms) <= MAX_CASES and all(atom < 0 for atom in atoms):
            rows = assignments(atoms)
            return interpolate((row, function(*(evaluate(each, row) for each in operands))) for row in rows)
        if len(atoms) == 1:
            (atom,) = atoms
            low, high = self.facts.ranges[atom]
            if high - low <= 1:
                first, second = (function(*(evaluate(each, {atom: x}) for each in operands)) for x in (low, high))
                return combine((second - first, variable(atom)), (first - (second - first) * low, constant(1)))
        return None

    # Sums

    def cut(
        self, total: Polynomial, bits: int, low_is_read: bool, carry_is_read: bool
    ) -> tuple[Polynomial, Polynomial]:
        """total mod 2^bits, and floor(total / 2^bits)."""
        if low_is_read and self._discarded and (self._discarded[-1] + 1,) in total:
            self._clear_discarded()
        least, most = self.facts.range_of(total)
        if least >> bits != most >> bits and not carry_is_read and 1 < most - least < _FEW_VALUES:
            # A few carries less a few borrows: often a mask.
            def enough(low: int, high: int) -> bool:
                return high - low <= 1 if self._wraps else low >> bits == high >> bits

            least, most = self.facts.bound(total, enough, self._patient).hull()
            total = self.named(total, (least, most))
        if least >> bits == most >> bits:
            carry = constant(least >> bits)
            return self.named(combine((1, total), (-1 << bits, carry))), carry
        if len(total) <= 1 << MAX_CASES and (small := self._tabulated(lambda x: x >> bits, total)) is not None:
            return combine((1, total), (-1 << bits, small)), small

        low = self.facts.new_atom(0, self._largest_low(total, bits))
        carry_atom = self.facts.new_atom(least >> bits, most >> bits)
        self._cut_of_low[low] = self._cut_of_carry[carry_atom] = Cut(total, bits, low)
        self.facts.rules[carry_atom] = Rule({**total, (low,): -1}, bits, is_word=False)
        if not carry_is_read and ((most >> bits) - (least >> bits) < _FEW_VALUES or not self._wraps):
            self._resolve(carry_atom)
        elif not low_is_read:
            self._discard(low)
        return variable(low), variable(carry_atom)

    def _largest_low(self, total: Polynomial, bits: int) -> int:
        if bits <= 8 and len(total) == 1 and len(square := max(total)) == 2 and square[0] == square[1]:
            return _largest_square(total[square], bits)
        # A power of two that divides the sum divides its low word too.
        return (1 << bits) - math.gcd(1 << bits, *total.values())

    def _resolve(self, carry: int) -> None:
        """Nothing reads this carry, so try to show that it is a constant, or follows from the cases."""
        cut = self._cut_of_carry[carry]
        if self._try_to_pin(carry):
            return
        if self._patient:
            self._narrow(cut.total, _NARROWING_DEPTH)
            if self._try_to_pin(carry):
                return
        self.wrapped.append(cut.low)

    def _narrow(self, polynomial: Polynomial, depth: int) -> None:
        """Bound the atoms of a short sum one by one. Each rounds to integers, which their sum's bound cannot use."""
        if not depth or len(polynomial) > _NARROWING_TERMS:
            return
        for atom in sorted(atoms_of(polynomial) - self._settled.keys()):
            if atom + 1 in self._cut_of_carry:
                self._narrow(self._cut_of_low[atom].total, depth - 1)
                self._try_to_pin(atom + 1)
            elif rule := self.facts.rules.get(atom):
                self._narrow(rule.body, depth - 1)
            if atom > 0:
                self.facts.ranges[atom] = self.facts.bound(variable(atom), operator.eq).hull()

    def _try_to_pin(self, carry: int) -> bool:
        if carry not in self._cut_of_carry:
            return True
        low = self._cut_of_carry[carry].low
        bounds = self.facts.bound(variable(carry), operator.eq, self._patient)
        if any(least != most for _, (least, most) in bounds.rows):
            return False
        least, most = bounds.hull()
        value = constant(least) if least == most else interpolate((row, known) for row, (known, _) in bounds.rows)
        self._pin(carry, value)
        if self._summarises:
            self._remember(low, bounds.form, value)
        return True

    def _remember(self, word: int, form: Form, value: Polynomial) -> None:
        """Keep form = value as the word's rule. It sums up a whole sub-computation, which later proofs then skip.

        An equation that still holds cases is a masked correction, whose steps the range proof needs to see.
        """
        equation = combine((1, form.polynomial), (-1 << form.shift, value))
        weight = -equation.pop((word,), 0)
        if weight > 0 and weight.bit_count() == 1 and max(equation, default=()) < (word,) and not cases_of(equation):
            common = math.gcd(weight, *equation.values())
            body = {monomial: coefficient // common for monomial, coefficient in equation.items()}
            self.facts.rules[word] = Rule(body, (weight // common).bit_length() - 1, is_word=True)

    def _settle(self, atom: int, value: Polynomial) -> None:
        self.facts.rules[atom] = Rule(value, 0, is_word=False)
        if only_cases(value):
            self._settled[atom] = value

    def _pin(self, atom: int, value: Polynomial) -> None:
        """Record that atom = value, and turn the atom's old rule round so that what it said is not lost."""
        old = self.facts.rules.get(atom)
        self._settle(atom, value)
        if cut := self._cut_of_carry.pop(atom, None):
            equation = combine((1, cut.total), (-1, variable(cut.low)), (-1 << cut.bits, value))
        elif old:
            equation = combine((1, old.body), (-1 << old.shift, value))
        else:
            return
        self._solve(self.simplified(equation))

    def _solve(self, equation: Polynomial) -> None:
        """Make equation = 0 the rule of its newest atom, where that atom stands alone in it."""
        if only_cases(equation):
            return
        newest = max(equation)[0]
        weight = equation.get((newest,), 0)
        if weight.bit_count() != 1 or sum(newest in monomial for monomial in equation) > 1:
            return
        scaled = combine((-1 if weight > 0 else 1, equation), (abs(weight), variable(newest)))
        if newest not in self.facts.rules:
            self.facts.rules[newest] = Rule(scaled, weight.bit_length() - 1, is_word=True)
        elif abs(weight) == 1:
            self._pin(newest, scaled)

    def _discard(self, low: int) -> None:
        """Nothing reads this word. Montgomery reduction discards words that it has made zero, one or many at a time."""
        cut = self._cut_of_low[low]
        self._unread.add(low)
        if not self._wraps:
            return
        if self._discarded and (self._discarded[-1] + 1,) in cut.total:
            self._discarded.append(low)
        elif not self.multiples.lowest_limbs and self.multiples.divides(cut.bits, cut.total):
            self._settle(low, {})
        elif self.multiples.lowest_limbs:
            self._discarded = [low]

    def _clear_discarded(self) -> None:
        run, self._discarded = self._discarded, []
        bits = self._cut_of_low[run[0]].bits
        if any(self._cut_of_low[low].bits != bits for low in run):
            return
        if self.multiples.divides(bits * len(run), positional(map(variable, run), bits), len(run)):
            for low in run:
                self._settle(low, {})

    def in_discarded_words(self, total: Polynomial, bits: int) -> Form:
        """The total but for a multiple of 2^bits. A carry that does not cancel shows that its word was discarded."""
        rules = self.multiples.turned_rules()
        for _ in range(_MOST_DISCARDED):
            polynomial, shift = self.facts.under(rules).normal_form(total, 1 << bits)
            form = Form({monomial: each for monomial, each in polynomial.items() if each % (1 << bits + shift)}, shift)
            carries = [atom for atom in atoms_of(form.polynomial) if atom - 1 in self._cut_of_low]
            if not carries:
                break
            cut = self._cut_of_low[max(carries) - 1]
            rules[cut.low + 1] = Rule({**cut.total, (cut.low,): -1}, cut.bits, is_word=False)
            del rules[cut.low]
        return form

    # Whole products

    def product(self, factors: list[Polynomial], bits: int, top_is_read: bool) -> list[Polynomial]:
        """Fresh limbs for the product of the two halves of `factors`, tied to them by one rule."""
        halves = factors[: len(factors) // 2], factors[len(factors) // 2 :]
        values = [positional(half, bits) for half in halves]
        count = len(factors)
        if not top_is_read:
            # Limbs that the factors are too small to reach are zero.
            largest = math.prod(self.facts.bound(value, lambda *_: self._wraps).hull()[1] for value in values)
            count = min(count, max(-(-largest.bit_length() // bits), 1))
        x, y = (self.whole(half, bits) for half in halves)
        atoms = [self.facts.new_atom(0, (1 << bits) - 1) for _ in range(count)]
        limbs = [variable(atom) for atom in atoms]
        top_part = combine((1, multiply(x, y)), (-1, positional(limbs[:-1], bits)))
        self.facts.rules[atoms[-1]] = Rule(top_part, bits * (len(limbs) - 1), is_word=True)
        if self._wraps:
            self.multiples.note_product(values, (x, y), positional(limbs, bits))
        return limbs + [{} for _ in factors[count:]]

    def whole(self, limbs: list[Polynomial], bits: int) -> Polynomial:
        """The number in as few atoms as possible, so that a product of long operands has few terms."""
        value = positional(limbs, bits)
        atoms = [max(limb)[0] for limb in limbs if list(limb.values()) == [1] and len(max(limb)) == 1]
        if len(atoms) == len(limbs) and atoms == sorted(set(atoms)) and self.facts.rules.keys().isdisjoint(atoms):
            whole = variable(self.facts.new_atom(*self.facts.range_of(value)))
            top_part = combine((1, whole), (-1, positional(limbs[:-1], bits)))
            if atoms[0] > 0:
                self.facts.rules[atoms[-1]] = Rule(top_part, bits * (len(limbs) - 1), is_word=True)
        return self.compact(value)

    def compact(self, value: Polynomial) -> Polynomial:
        """The value's normal form, if that is shorter and has whole coefficients."""
        form, shift = self.facts.normal_form(value)
        if len(form) >= len(value) or any(coefficient & (1 << shift) - 1 for coefficient in form.values()):
            return value
        return {monomial: coefficient >> shift for monomial, coefficient in form.items()}

    # Logic

    def logic(self, operation: Logic, x: Polynomial, y: Polynomial, bits: int) -> Polynomial:
        ones = (1 << bits) - 1
        if (small := self._tabulated(LOGIC[operation], x, y)) is not None:
            return small
        for word, other in ((x, y), (y, x)):
            if (flag := self._flag(other, ones)) is not None:
                if_clear = {} if operation == "and" else word
                if_set = {"and": word, "or": constant(ones), "xor": combine((ones, constant(1)), (-1, word))}[operation]
                chosen = combine((1, if_clear), (1, multiply(flag, combine((1, if_set), (-1, if_clear)))))
                # Case by case its range is that of `word`, so rewriting it forgets nothing.
                return self.named(chosen, (0, self.facts.range_of(word)[1] if operation == "and" else ones), False)
            if operation == "and" and other.keys() == {()} and (other[()] + 1).bit_count() == 1:
                return self.cut(word, other[()].bit_length(), low_is_read=True, carry_is_read=True)[0]
        # Any word at all: true, but it tells nothing.
        return variable(self.facts.new_atom(0, ones))

    def split_on_mask(self, word: Polynomial, bits: int) -> None:
        """If the word is a mask made from one bit, make that bit a case."""
        ones = (1 << bits) - 1
        atom = self._lone_atom(word)
        if atom is None or atom < 0 or bits == 1:
            return
        low, high = self.facts.ranges[atom]
        if high - low == 1 and {evaluate(word, {atom: low}), evaluate(word, {atom: high})} == {0, ones}:
            # The top word of a short operand's product can look like a mask, and yet always be zero.
            least, most = self.facts.bound(variable(atom), operator.eq, self._patient).hull()
            unread = self._unread_below(atom)
            self._pin(atom, combine((1, variable(self.facts.new_case()) if least < most else {}), (least, constant(1))))
            self._pin_sign_words(unread)

    def split_on_bit(self, bit: Polynomial) -> None:
        """Make it a case, if it has only two values."""
        bit = self.simplified(bit)
        if (atom := self._lone_atom(bit)) is not None and atom > 0:
            self.facts.ranges[atom] = least, most = self.facts.bound(variable(atom), operator.eq, patient=True).hull()
            if least == most:
                self._pin(atom, constant(least))
            else:
                self.split_on_mask(combine((3, bit)), 2)

    def _unread_below(self, carry: int) -> list[Cut]:
        """The cuts at the top of this carry's chain whose words nothing reads, highest first."""
        run = []
        while (cut := self._cut_of_carry.get(carry)) and cut.low in self._unread and cut.low not in self._settled:
            run.append(cut)
            carry = max((atom for atom in atoms_of(cut.total) if self._is_unread_carry(atom)), default=0)
        return run

    def _is_unread_carry(self, atom: int) -> bool:
        return atom in self._cut_of_carry and atom - 1 in self._unread

    def _pin_sign_words(self, run: list[Cut]) -> None:
        """The top words of a small difference only repeat its sign. If the cases decide them all, record each."""
        if not run or len({cut.bits for cut in run}) > 1:
            return
        bits = run[0].bits
        words = [cut.low for cut in reversed(run)]
        rows = self.facts.bound(positional(map(variable, words), bits), operator.eq, self._patient).rows
        if all(least == most for _, (least, most) in rows):
            for index in reversed(range(len(words))):
                digits = ((row, value >> bits * index & (1 << bits) - 1) for row, (value, _) in rows)
                self._pin(words[index], interpolate(digits))

    @staticmethod
    def _flag(word: Polynomial, ones: int) -> Polynomial | None:
        """The bit s for which word = s * ones, if the cases decide it."""
        if not only_cases(word) or len(cases := cases_of(word)) > MAX_CASES:
            return None
        table = [(row, evaluate(word, row)) for row in assignments(cases)]
        if any(value not in (0, ones) for _, value in table):
            return None
        return interpolate((row, value & 1) for row, value in table)


@functools.cache
def _largest_square(coefficient: int, bits: int) -> int:
    return max(coefficient * x * x % (1 << bits) for x in range(1 << bits))
