"""A program after instructions are chosen, and before registers are."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from limbsmith.generator.ciphers.program import Name, Routine
from limbsmith.generator.ir import Instruction

# Takes the register of the result, if there is one, and then the place of each operand.
Emit = Callable[..., list[Instruction]]


class Kind(Enum):
    PURE = auto()
    COPY = auto()
    LOAD = auto()
    EFFECT = auto()
    # Leaves its block if it sets the zero flag.
    LEAVE = auto()
    CALL = auto()


@dataclass(eq=False)
class Task:
    """The result may share a register with any operand. If it is `tied`, it starts out as the first."""

    emit: Emit
    writes: tuple[Name, ...]
    reads: tuple[Name, ...]
    kind: Kind = Kind.PURE
    tied: bool = False
    commutes: bool = False
    # Whether the second operand may be read from the frame.
    memory_ok: bool = False
    routine: Routine | None = None


@dataclass(eq=False)
class Block:
    repeats: bool
    body: list[Task | Block] = field(default_factory=list)


def tasks_of(body: Iterable[Task | Block]) -> Iterator[Task]:
    for each in body:
        if isinstance(each, Block):
            yield from tasks_of(each.body)
        else:
            yield each


def drop_unused(body: list[Task | Block], wanted: set[Name]) -> None:
    """Choosing instructions leaves behind the steps that were folded into others."""
    kept = []
    for each in reversed(body):
        if isinstance(each, Block):
            drop_unused(each.body, wanted)
        elif each.kind in (Kind.PURE, Kind.COPY, Kind.LOAD) and not (
            each.writes[0].variable or each.writes[0] in wanted
        ):
            continue
        else:
            wanted.update(each.reads)
        kept.append(each)
    body[:] = reversed(kept)


def merge_copies(body: list[Task | Block], results: Iterable[Name]) -> None:
    """Lets a word take the name of the variable that it is copied from or to, where their lives do not clash."""
    for each in list(body):
        if isinstance(each, Block):
            merge_copies(each.body, results)
        elif each.kind is Kind.COPY and not (word := each.writes[0]).variable and word not in results:
            at = body.index(each)
            if _dies_first(word, each.reads[0], body[at + 1 :]):
                del body[at]
                _rename(body[at:], word, each.reads[0])
    for each in list(body):
        if isinstance(each, Task) and each.kind is Kind.COPY and each.writes[0].variable:
            (variable,), (word,), at = each.writes, each.reads, body.index(each)
            made = None if word.variable or word in results else _made_since_use(word, variable, body[:at])
            if made is not None and _dies_first(word, variable, body[at + 1 :]):
                del body[at]
                _rename(body[made:], word, variable)


def _dies_first(word: Name, variable: Name, later: list[Task | Block]) -> bool:
    """Whether every use of the word comes before the variable changes."""
    for at, each in enumerate(later if variable.variable else ()):
        if any(variable in task.writes for task in tasks_of([each])):
            return not any(word in task.reads for task in tasks_of(later[at + isinstance(each, Task) :]))
    return True


def _made_since_use(word: Name, variable: Name, earlier: list[Task | Block]) -> int | None:
    """Where the word is made, if nothing can see the variable from there on."""
    for at, each in reversed(list(enumerate(earlier))):
        if isinstance(each, Block) or each.kind is Kind.LEAVE or variable in each.writes:
            break
        if word in each.writes:
            return at
        if variable in each.reads:
            break
    return None


def _rename(body: list[Task | Block], old: Name, new: Name) -> None:
    for task in tasks_of(body):
        if old in task.reads:
            task.reads = tuple(new if name is old else name for name in task.reads)
        if old in task.writes:
            task.writes = tuple(new if name is old else name for name in task.writes)
