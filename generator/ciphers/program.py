"""A cipher's kernel as data: structured steps on words. words.py writes it, and each back end lowers or prints it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from limbsmith.generator.ir import Table
from limbsmith.targets.cipher import CipherContract

SCRATCH = "scratch"


class Op(Enum):
    """With operands a and b, and the step's `amount`. The second operand of the first four may be a constant."""

    XOR = auto()
    AND = auto()
    OR = auto()
    ADD = auto()
    AND_NOT = auto()  # a & ~b
    NOT = auto()
    COPY = auto()  # of a word or a constant
    SHIFT_LEFT = auto()
    SHIFT_RIGHT = auto()
    ROTATE_RIGHT = auto()
    SWAP_BYTES = auto()
    BYTE = auto()  # byte `amount` of a
    LOOKUP = auto()  # of `table`, entry `first` + byte `amount` of a
    LOAD = auto()  # `size` bytes at pointer a + `amount`
    STORE = auto()  # b, likewise
    POINT = auto()  # pointer a + `amount`, plus word b if there is one
    ENTRY = auto()  # pointer a + `amount` + `size` * the counter byte b
    CALL = auto()  # `routine`, which reads the operands and writes the results
    LEAVE_IF_ZERO = auto()  # the region that holds this step
    COUNT_DOWN = auto()  # a -= 1, and leave likewise if that makes it zero
    COMMENT = auto()


@dataclass(eq=False)
class Name:
    """A word, or a pointer into `region`. Only a `variable` is written more than once."""

    region: str | None = None
    variable: bool = False
    # Of stack scratch: where it starts. Such a pointer is never written.
    scratch_at: int | None = None


@dataclass(frozen=True, eq=False)
class Step:
    op: Op
    results: tuple[Name, ...] = ()
    operands: tuple[Name | int, ...] = ()
    amount: int = 0
    size: int = 0
    table: Table | None = None
    first: int = 0
    routine: Routine | None = None
    text: str = ""

    @property
    def reads(self) -> list[Name]:
        return [operand for operand in self.operands if isinstance(operand, Name)]


@dataclass(eq=False)
class Region:
    """Runs until one of its own steps leaves it. One that does not repeat is also left at its end."""

    repeats: bool
    body: list[Step | Region] = field(default_factory=list)


@dataclass(eq=False)
class Routine:
    """Besides its parameters, it may name scratch, and nothing else of its caller's."""

    parameters: tuple[Name, ...]
    body: list[Step | Region] = field(default_factory=list)
    results: tuple[Name, ...] = ()


@dataclass
class Program:
    """`main` takes the contract's arguments. Each of `routines` calls only those before it."""

    contract: CipherContract
    word_bits: int
    main: Routine
    routines: list[Routine] = field(default_factory=list)
    scratch_bytes: int = 0

    @property
    def tables(self) -> list[Table]:
        steps = (step for routine in (self.main, *self.routines) for step in steps_of(routine.body))
        return list(dict.fromkeys(step.table for step in steps if step.table))


def steps_of(body: list[Step | Region]) -> Iterator[Step]:
    for each in body:
        if isinstance(each, Region):
            yield from steps_of(each.body)
        else:
            yield each
