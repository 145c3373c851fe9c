"""Polynomials with integer coefficients, as plain dicts: the prover spends its time here.

An atom is an int, numbered in order of creation. A monomial is a tuple of atoms, newest first. Negative atoms are
cases: bits that the proof enumerates, for which s * s = s.
"""

import itertools
from collections.abc import Iterable, Iterator, Mapping

Monomial = tuple[int, ...]
Polynomial = dict[Monomial, int]
Assignment = dict[int, int]


def constant(value: int) -> Polynomial:
    return {(): value} if value else {}


def variable(atom: int) -> Polynomial:
    return {(atom,): 1}


def atoms_of(polynomial: Polynomial) -> set[int]:
    return set(itertools.chain.from_iterable(polynomial))


def cases_of(polynomial: Polynomial) -> list[int]:
    return sorted({atom for monomial in polynomial if monomial and monomial[-1] < 0 for atom in monomial if atom < 0})


def only_cases(polynomial: Polynomial) -> bool:
    return all(not monomial or monomial[0] < 0 for monomial in polynomial)


def combine(*scaled: tuple[int, Polynomial]) -> Polynomial:
    total: Polynomial = {}
    for factor, polynomial in scaled:
        for monomial, coefficient in polynomial.items():
            total[monomial] = total.get(monomial, 0) + factor * coefficient
    return {monomial: coefficient for monomial, coefficient in total.items() if coefficient}


def positional(words: Iterable[Polynomial], bits: int) -> Polynomial:
    """The number that these little-endian words spell."""
    return combine(*((1 << bits * index, word) for index, word in enumerate(words)))


def merge(x: Monomial, y: Monomial) -> Monomial:
    if not x or not y:
        return x or y
    if x[-1] > y[0]:
        return x + y
    if y[-1] > x[0]:
        return y + x
    if x[-1] < 0 and y[-1] < 0:
        y = tuple(atom for atom in y if atom >= 0 or atom not in x)
    return tuple(sorted(x + y, reverse=True))


def multiply(p: Polynomial, q: Polynomial) -> Polynomial:
    product: Polynomial = {}
    for x, c in p.items():
        for y, d in q.items():
            monomial = merge(x, y)
            product[monomial] = product.get(monomial, 0) + c * d
    return {monomial: coefficient for monomial, coefficient in product.items() if coefficient}


def substitute(polynomial: Polynomial, atom: int, replacement: Polynomial) -> Polynomial:
    parts = []
    for monomial, coefficient in polynomial.items():
        part = {tuple(other for other in monomial if other != atom): 1}
        for _ in range(monomial.count(atom)):
            part = multiply(part, replacement)
        parts.append((coefficient, part))
    return combine(*parts)


def fix(polynomial: Polynomial, values: Mapping[int, int]) -> Polynomial:
    result: Polynomial = {}
    for monomial, coefficient in polynomial.items():
        rest = []
        for atom in monomial:
            if atom in values:
                coefficient *= values[atom]
            else:
                rest.append(atom)
        if coefficient:
            key = tuple(rest)
            result[key] = result.get(key, 0) + coefficient
    return result


def evaluate(polynomial: Polynomial, values: Mapping[int, int]) -> int:
    """The value, given every atom's."""
    return fix(polynomial, values).get((), 0)


def assignments(cases: Iterable[int]) -> Iterator[Assignment]:
    names = list(cases)
    return (dict(zip(names, bits, strict=True)) for bits in itertools.product((0, 1), repeat=len(names)))


def interpolate(table: Iterable[tuple[Assignment, int]]) -> Polynomial:
    """The polynomial in the cases that takes these values, and zero for any assignment left out."""
    parts = []
    for assignment, value in table:
        indicator = constant(1)
        for case, bit in assignment.items():
            indicator = multiply(indicator, variable(case) if bit else {(): 1, (case,): -1})
        parts.append((value, indicator))
    return combine(*parts)
