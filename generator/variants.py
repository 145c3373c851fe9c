"""Picks the variant of a formula that suits a field and its target."""

from collections.abc import Iterator

from limbsmith.generator.algorithms.solinas import signed_powers
from limbsmith.generator.field_kernels import Field
from limbsmith.targets.formula import Step, load_formula


def choose_steps(formula: str, field: Field) -> list[Step]:
    return [each for step in load_formula(formula)["plain"] for each in _by_additions(step)]


def _by_additions(step: Step) -> Iterator[Step]:
    """`a + k*b`, into a slot that is neither, as doublings and additions. Any other step stays as it is."""
    factor = step.expression.removeprefix("a + ").removesuffix("*b")
    if not factor.isdigit():
        yield step
        return
    (total,), (addend, term), powers = step.targets, step.sources, signed_powers(int(factor))
    for bit in reversed(range(max(powers))):
        yield Step(step.targets, "a + b", (term, term) if bit == max(powers) - 1 else (total, total))
        if bit in powers:
            yield Step(step.targets, "a + b" if powers[bit] > 0 else "a - b", (total, term))
    yield Step(step.targets, "a + b", (total, addend))
