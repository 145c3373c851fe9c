"""What is known to be true of every run: a range for each atom, and equations oriented as rewriting rules.

Soundness rests on this module adding nothing false. Which way a rule points, and when a bound is tried, decide only
whether a proof is found.
"""

import copy
import heapq
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.prover.polynomial import (
    Assignment,
    Monomial,
    Polynomial,
    assignments,
    cases_of,
    fix,
    merge,
)

Range = tuple[int, int]
Stops = Literal["none", "few", "many"]
MAX_CASES = 5
# A form is bounded where no carry is pending in it, this many times, and whenever rewriting has cost as much as that.
_FREE_STOPS = 64
_NO_RULE = -1


class Rule(NamedTuple):
    """atom = body / 2^shift. Every atom of the body that has a rule of its own is older."""

    body: Polynomial
    shift: int
    # Rewriting a word forgets its range, so a form is worth bounding just before.
    is_word: bool


class Form(NamedTuple):
    """polynomial / 2^shift"""

    polynomial: Polynomial
    shift: int


@dataclass
class Bounds:
    """A range for each assignment of some cases. Assignments that cannot happen are left out."""

    rows: list[tuple[Assignment, Range]]
    form: Form

    def hull(self) -> Range:
        return min(low for _, (low, _) in self.rows), max(high for _, (_, high) in self.rows)


class Facts:
    def __init__(self, budget: int) -> None:
        self.ranges: dict[int, Range] = {}
        self.rules: dict[int, Rule] = {}
        # The atom of a run-time modulus N, and for each operand's atom x, a k for which 0 <= x < k * N.
        self.modulus: int | None = None
        self.multiples: dict[int, int] = {}
        # Assignments of some cases under which a value was found to have no range at all.
        self.impossible: list[Assignment] = []
        self._atom_count = 0
        self._case_count = 0
        self._budget = budget

    def new_atom(self, low: int, high: int) -> int:
        self._atom_count += 1
        self.ranges[self._atom_count] = low, high
        return self._atom_count

    def new_case(self) -> int:
        self._case_count += 1
        self.ranges[-self._case_count] = 0, 1
        return -self._case_count

    @property
    def cases(self) -> list[int]:
        return list(range(-self._case_count, 0))

    # Ranges

    def _box(self, polynomial: Polynomial) -> Range:
        """N, and the operands that are tied to it, are bounded together; any other atom on its own."""
        if self.modulus is None:
            return self._free_box(polynomial)
        free: Polynomial = {}
        cofactors: dict[int, Polynomial] = {}
        for monomial, coefficient in polynomial.items():
            if (tied := self._tied_atom(monomial)) is None:
                free[monomial] = coefficient
            else:
                place = monomial.index(tied)
                cofactors.setdefault(tied, {})[monomial[:place] + monomial[place + 1 :]] = coefficient
        low, high = self._free_box(free)
        if not cofactors:
            return low, high
        # Each end is then linear in N, so it is extreme at the least or the greatest N.
        low_slope, high_slope = self._free_box(cofactors.pop(self.modulus, {}))
        for atom, cofactor in cofactors.items():
            least, most = self._free_box(cofactor)
            least, most, multiple = min(least, 0), max(most, 0), self.multiples[atom]
            low, low_slope = low - least, low_slope + least * multiple
            high, high_slope = high - most, high_slope + most * multiple
        ends = self.ranges[self.modulus]
        return low + min(low_slope * end for end in ends), high + max(high_slope * end for end in ends)

    def _tied_atom(self, monomial: Monomial) -> int | None:
        return next((atom for atom in monomial if atom == self.modulus or atom in self.multiples), None)

    def _free_box(self, polynomial: Polynomial) -> Range:
        ranges = self.ranges
        total_low = total_high = 0
        for monomial, coefficient in polynomial.items():
            low = high = 1
            for atom in monomial:
                least, most = ranges[atom]
                if low >= 0 and least >= 0:
                    low, high = low * least, high * most
                else:
                    corners = low * least, low * most, high * least, high * most
                    low, high = min(corners), max(corners)
            if coefficient < 0:
                low, high = high, low
            total_low += coefficient * low
            total_high += coefficient * high
        return total_low, total_high

    def _ranges_by_case(self, polynomial: Polynomial, cases: list[int]) -> dict[tuple[int, ...], Range]:
        if not cases:
            return {(): self._box(polynomial)}
        # Terms that no case touches, even through a like term, are bounded once.
        touched = {tuple(a for a in monomial if a >= 0) for monomial in polynomial if monomial and monomial[-1] < 0}
        varying = {m: c for m, c in polynomial.items() if m in touched or (m and m[-1] < 0)}
        if self.modulus is not None:
            varying |= {m: c for m, c in polynomial.items() if self._tied_atom(m) is not None}
        low, high = self._box({m: c for m, c in polynomial.items() if m not in varying})
        table = {}
        for assignment in assignments(cases):
            least, most = self._box(fix(varying, assignment))
            table[tuple(assignment.values())] = low + least, high + most
        return table

    def range_of(self, polynomial: Polynomial) -> Range:
        """From the ranges of its atoms alone."""
        cases = cases_of(polynomial)
        if not 0 < len(cases) <= MAX_CASES:
            return self._box(polynomial)
        ranges = self._ranges_by_case(polynomial, cases).values()
        return min(low for low, _ in ranges), max(high for _, high in ranges)

    def bound(self, polynomial: Polynomial, enough: Callable[[int, int], bool], patient: bool = False) -> Bounds:
        """Rewrite backwards, keeping the best range met, until every case's range is `enough` or no rule is left.

        To be `patient` is to go through once more after that, and to look at many more of the forms on the way.
        """
        best = Bounds([({}, self._box(polynomial))], Form(polynomial, 0))
        rounds: list[Stops] = ["few", "many"] if patient else ["few"]
        for best.form in itertools.chain.from_iterable(self._rewrite(polynomial, stops) for stops in rounds):
            best.rows = self._tightened(best.rows, best.form)
            if not best.rows:
                raise NotProvedError("value", "the prover's facts contradict each other")
            if all(enough(*extent) for _, extent in best.rows):
                break
        return best

    def _tightened(self, rows: list[tuple[Assignment, Range]], form: Form) -> list[tuple[Assignment, Range]]:
        cases = cases_of(form.polynomial)
        added = [case for case in cases if case not in rows[0][0]]
        if len(added) + len(rows[0][0]) > MAX_CASES:
            return rows
        table = self._ranges_by_case(form.polynomial, cases)
        self._spend(len(form.polynomial))
        tighter, improved = [], False
        for known, (low, high) in rows:
            for extra in assignments(added):
                assignment = known | extra
                least, most = table[tuple(assignment[case] for case in cases)]
                # The value is an integer, so both ends round inwards.
                extent = max(low, -(-least >> form.shift)), min(high, most >> form.shift)
                improved |= extent != (low, high)
                if extent[0] <= extent[1]:
                    tighter.append((assignment, extent))
                elif assignment not in self.impossible:
                    self.impossible.append(assignment)
        return tighter if improved else rows

    def can_happen(self, assignment: Assignment) -> bool:
        return not any(each.items() <= assignment.items() for each in self.impossible)

    def vanishes(self, polynomial: Polynomial) -> bool:
        """Whether it is zero under each assignment of its cases that can happen."""
        if len(cases := cases_of(polynomial)) > MAX_CASES:
            return False
        return not any(any(fix(polynomial, each).values()) for each in assignments(cases) if self.can_happen(each))

    # Rewriting

    def normal_form(self, polynomial: Polynomial, modulus: int = 0) -> Form:
        """The same value, in atoms that have no rule; with a modulus, the same but for a whole multiple of it."""
        return next(self._rewrite(polynomial, "none", modulus))

    def under(self, rules: dict[int, Rule]) -> "Facts":
        """The same atoms, with the equations turned another way."""
        turned = copy.copy(self)
        turned.rules = rules
        return turned

    def _spend(self, work: int) -> None:
        self._budget -= work
        if self._budget < 0:
            raise NotProvedError("value", "the proof did not finish within its work budget")

    def _rewrite(self, polynomial: Polynomial, stops: Stops, modulus: int = 0) -> Iterator[Form]:
        """Apply rules newest atom first, so that each carry meets its other use and cancels. Every form is equal."""
        rules = self.rules
        groups: dict[int, Polynomial] = {_NO_RULE: {}}
        queue: list[int] = []

        def add(monomial: Monomial, coefficient: int) -> None:
            for leader in monomial:
                if leader in rules:
                    break
            else:
                leader = _NO_RULE
            group = groups.get(leader)
            if group is None:
                groups[leader] = {monomial: coefficient}
                heapq.heappush(queue, -leader)
            elif total := group.get(monomial, 0) + coefficient:
                group[monomial] = total
            else:
                group.pop(monomial, None)

        def no_carry_pending() -> bool:
            return all(rules[-each].is_word or not groups[-each] for each in queue)

        def worth_stopping() -> bool:
            if stops == "many":
                # The high word of a product is a carry, but at the top of a number its range matters as a word's does.
                return is_word or no_carry_pending()
            if stops == "none" or not is_word:
                return False
            # A word inside a product is an operand, so the multiplication that used it has just been summed up.
            if work_since_stop >= last_size or any(len(m) > 1 and m[1] >= 0 for m in groups[atom]):
                return True
            return stop_count < _FREE_STOPS and no_carry_pending()

        def flattened() -> Polynomial:
            return {monomial: coefficient for group in groups.values() for monomial, coefficient in group.items()}

        for item in polynomial.items():
            add(*item)
        shift = stop_count = work_since_stop = last_size = 0
        while queue:
            atom = -heapq.heappop(queue)
            body, divisor_bits, is_word = rules[atom]
            if modulus:
                # Drop multiples of N now, before the fractions in a quotient's rules hide them.
                whole = modulus << shift
                groups[atom] = {monomial: each for monomial, each in groups[atom].items() if each % whole}
            if groups[atom] and worth_stopping():
                form = flattened()
                stop_count += work_since_stop < last_size
                work_since_stop, last_size = 0, len(form)
                yield Form(form, shift)
            if divisor_bits and any(coefficient & (1 << divisor_bits) - 1 for coefficient in groups[atom].values()):
                # Scale generously, so that it is seldom needed.
                extra = max(divisor_bits, shift, 64)
                shift += extra
                for group in groups.values():
                    for monomial in group:
                        group[monomial] <<= extra
            terms = groups.pop(atom)
            self._spend(len(terms) * len(body))
            work_since_stop += len(terms) * len(body)
            for monomial, coefficient in terms.items():
                place = monomial.index(atom)
                rest = monomial[:place] + monomial[place + 1 :]
                coefficient >>= divisor_bits
                for factor, scale in body.items():
                    add(merge(rest, factor) if rest else factor, coefficient * scale)
        yield Form(groups[_NO_RULE], shift)
