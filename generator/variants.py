"""Picks the variant of a formula that suits a field and its target.

`plain` needs the fewest kernels. `linear` adds kernels for sums of several terms, and `fused` joins those to products.
`overlapped` fuses more, in the order that timed best on a core that runs one call's end beside the next one's start.
`lazy` reduces a sum of products only once, where they are gathered in lazy columns.
"""

from collections.abc import Iterator

from limbsmith.generator.algorithms.solinas import signed_powers
from limbsmith.generator.field_kernels import Field
from limbsmith.targets.formula import Step, load_formula


def choose_steps(formula: str, field: Field) -> list[Step]:
    variants = load_formula(formula)
    for name in field.variants:
        if name in variants and (field.allows_loose or not any(step.loose for step in variants[name])):
            steps = variants[name]
            return list(steps) if field.tier == "fast" else [each for step in steps for each in _in_pairs(step)]
    if field.folds:
        return list(variants["plain"])
    return [each for step in variants["plain"] for each in _by_additions(step)]


def _in_pairs(step: Step) -> Iterator[Step]:
    """A difference of three terms as two ordinary ones, which need no kernel of their own."""
    if step.expression not in ("a - b - b", "a - b - c"):
        yield step
        return
    yield Step(step.targets, "a - b", step.sources[:2])
    yield Step(step.targets, "a - b", (*step.targets, step.sources[-1]))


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
