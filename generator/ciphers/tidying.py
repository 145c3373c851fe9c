"""Improves a program in ways that suit every target, and refuses one that uses a name out of its scope."""

import dataclasses
from collections import Counter
from collections.abc import Iterable

from limbsmith.generator.ciphers.program import Name, Op, Program, Region, Routine, Step, steps_of

Body = list[Step | Region]
_EFFECTS = (Op.STORE, Op.CALL, Op.LEAVE_IF_ZERO, Op.COUNT_DOWN, Op.COMMENT)


def tidy(program: Program, inline: bool) -> Program:
    """Subroutines that are called once are inlined, or with `inline` all of them."""
    routines = [*program.routines, program.main]
    calls = Counter(step.routine for routine in routines for step in steps_of(routine.body))
    inlined = {routine for routine in routines if inline or calls[routine] < 2}
    tidied: dict[Routine, Routine] = {}
    for routine in routines:
        _check_scopes(routine.body, routine.parameters)
        body = _simplified(_linked(routine.body, tidied, inlined), {})
        while (shorter := _used(body, routine.results)) is not None:
            body = shorter
        tidied[routine] = Routine(routine.parameters, body, routine.results)
    kept = [tidied[routine] for routine in program.routines if routine not in inlined]
    return dataclasses.replace(program, main=tidied[program.main], routines=kept)


def _check_scopes(body: Body, outer: Iterable[Name]) -> None:
    known = set(outer)
    for each in body:
        if isinstance(each, Region):
            _check_scopes(each.body, known)
            continue
        if any(name not in known and name.scratch_at is None for name in each.reads):
            raise ValueError(f"{each.op.name} uses a value from outside its subroutine, or from a block that has ended")
        known.update(each.results)


def _linked(body: Body, tidied: dict[Routine, Routine], inlined: set[Routine]) -> Body:
    """With calls to the tidied routines, and the bodies of those that are inlined."""
    linked: Body = []
    for each in body:
        if isinstance(each, Region):
            linked.append(Region(each.repeats, _linked(each.body, tidied, inlined)))
        elif each.routine is None:
            linked.append(each)
        elif each.routine not in inlined:
            linked.append(dataclasses.replace(each, routine=tidied[each.routine]))
        else:
            routine = tidied[each.routine]
            whole = [*_copies(routine.parameters, each.operands), *routine.body]
            twins = {name: dataclasses.replace(name) for step in steps_of(whole) for name in step.results}
            linked += _renamed([*whole, *_copies(each.results, routine.results)], twins)
    return linked


def _copies(targets: Iterable[Name], sources: Iterable[Name | int]) -> list[Step]:
    pairs = zip(targets, sources, strict=True)
    return [Step(Op.POINT if target.region else Op.COPY, (target,), (source,)) for target, source in pairs]


def _renamed(body: Body, twins: dict[Name, Name]) -> Body:
    return [
        Region(each.repeats, _renamed(each.body, twins))
        if isinstance(each, Region)
        else dataclasses.replace(
            each,
            results=tuple(twins.get(name, name) for name in each.results),
            operands=tuple(twins.get(name, name) if isinstance(name, Name) else name for name in each.operands),
        )
        for each in body
    ]


def _simplified(body: Body, outer: dict[Name, Step]) -> Body:
    """Looks through copies and complements of words that do not change."""
    made_by = dict(outer)
    simpler: Body = []

    def source(operand: Name | int, op: Op) -> Name | None:
        step = made_by.get(operand) if isinstance(operand, Name) else None
        return step.reads[0] if step and step.op is op and step.reads and not step.reads[0].variable else None

    for each in body:
        if isinstance(each, Region):
            simpler.append(Region(each.repeats, _simplified(each.body, made_by)))
            continue
        operands = tuple(source(operand, Op.COPY) or operand for operand in each.operands)
        step = dataclasses.replace(each, operands=operands)
        if step.op is Op.NOT and (plain := source(operands[0], Op.NOT)):
            step = Step(Op.COPY, step.results, (plain,))
        elif step.op is Op.AND and isinstance(operands[1], Name):
            for first, second in (operands, operands[::-1]):
                if plain := source(second, Op.NOT):
                    step = Step(Op.AND_NOT, step.results, (first, plain))
                    break
        made_by |= {name: step for name in step.results if not name.variable}
        simpler.append(step)
    return simpler


def _read_in(body: Body) -> set[Name]:
    """A cursor that only advances is not read."""
    return {name for step in steps_of(body) for name in step.reads if step.op in _EFFECTS or name not in step.results}


def _used(body: Body, results: Iterable[Name]) -> Body | None:
    """Without the steps whose results nothing reads, or None if there are none."""
    wanted = {*results, *(name for name in _read_in(body) if name.variable)}

    def sweep(steps: Body) -> Body:
        kept: Body = []
        for each in reversed(steps):
            if isinstance(each, Region):
                kept.append(Region(each.repeats, sweep(each.body)))
            elif each.op in _EFFECTS or wanted.intersection(each.results):
                wanted.update(each.reads)
                kept.append(each)
        return kept[::-1]

    swept = sweep(body)
    return swept if len(list(steps_of(swept))) < len(list(steps_of(body))) else None
