"""Bounds an output that some cases choose from several numbers, such as t or t - N."""

from limbsmith.verify.prover.facts import MAX_CASES, Bounds, Facts
from limbsmith.verify.prover.polynomial import Assignment, Polynomial, assignments, combine, fix


def is_always_negative(facts: Facts, value: Polynomial, cases: list[int]) -> bool:
    """Each choice is bounded by itself, or as another choice plus their difference.

    That t is kept only when t - N borrowed shows in the words of t - N alone, which rewriting t never meets.
    """
    if len(cases) > MAX_CASES:
        return False
    choices = _distinct_choices(value, cases)
    alone = [_tightest(facts, choice) for choice in choices]
    for assignment in filter(facts.can_happen, assignments(cases)):
        chosen = _chosen(value, assignment)
        ways = ((bounds, combine((1, chosen), (-1, other))) for other, bounds in zip(choices, alone, strict=True))
        if not any(_sum_is_negative(assignment, bounds, _tightest(facts, rest)) for bounds, rest in ways):
            return False
    return True


def rule_out_cases(facts: Facts, value: Polynomial, cases: list[int]) -> None:
    """Bounding each choice shows which assignments would put it outside its own words."""
    for choice in _distinct_choices(value, cases) if len(cases) <= MAX_CASES else ():
        _tightest(facts, choice)


def _chosen(value: Polynomial, assignment: Assignment) -> Polynomial:
    return combine((1, fix(value, assignment)))


def _distinct_choices(value: Polynomial, cases: list[int]) -> list[Polynomial]:
    choices = (_chosen(value, assignment) for assignment in assignments(cases))
    return list({frozenset(choice.items()): choice for choice in choices}.values())


def _tightest(facts: Facts, value: Polynomial) -> Bounds:
    return facts.bound(value, lambda least, most: least == most, patient=True)


def _sum_is_negative(assignment: Assignment, *parts: Bounds) -> bool:
    """A part with no row for the assignment shows that it cannot happen."""
    ends = [
        [most for row, (_, most) in part.rows if all(assignment.get(case, bit) == bit for case, bit in row.items())]
        for part in parts
    ]
    return not all(ends) or sum(map(max, ends)) < 0
