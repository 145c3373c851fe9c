"""Word operations, on which a cipher is written once for every target.

    w = Words(request.target, design, ENCRYPT)
    keys, x = w.cursor(w.state, design.keys_at), w.variable(w.load(w.input, 0))
    with w.repeat(w.load_byte(w.state, ROUNDS_AT)):
        x.set(w.rotate_left(x.get(), 8) ^ w.load(keys, 0))
        w.advance(keys, 4)
    w.store(w.out, 0, x.get())
    routines[ENCRYPT] = w.finish()

A word can be used in the `with` block that made it and in those inside. Variables carry values out, and round loops.
Steps whose results are not used are dropped, and nothing is shared: write a common term once. The order of the steps
is the order that register allocation starts from, so load a value where it is needed. Where the core can, a shift,
rotation or complement is folded into the operation that uses it.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from limbsmith.generator.backend import Function
from limbsmith.generator.ciphers.program import SCRATCH, Name, Op, Program, Region, Routine, Step
from limbsmith.generator.ciphers.tidying import tidy
from limbsmith.generator.ir import Table
from limbsmith.targets.cipher import BLOCK, IN, LAST_COUNTER_BYTE, LOOPED, OUT, STATE, Design
from limbsmith.targets.target import Target

Cursor = Name


def word_bits(target: Target) -> int:
    return 8 if target.isa == "avr" else 32


def data_alignment(target: Target) -> int:
    """For `Design.data_alignment`: what `out` and `in` must be multiples of."""
    return 4 if target.isa == "thumb" and "thumb2" not in target.core.features else 1


@dataclass(frozen=True, eq=False)
class Word:
    """Has ^, &, |, ~, << and >>, with words or constants, and + and - with constants. Write and-not as `a & ~b`."""

    words: Words
    name: Name

    def __xor__(self, other: Word | int) -> Word:
        if other == self.words.ones:
            return ~self
        return self if other == 0 else self.words.compute(Op.XOR, self, other)

    def __and__(self, other: Word | int) -> Word:
        return self if other == self.words.ones else self.words.compute(Op.AND, self, other)

    def __or__(self, other: Word | int) -> Word:
        return self if other == 0 else self.words.compute(Op.OR, self, other)

    __rxor__, __rand__, __ror__ = __xor__, __and__, __or__

    def __invert__(self) -> Word:
        return self.words.compute(Op.NOT, self)

    def __add__(self, constant: int) -> Word:
        return self.words.compute(Op.ADD, self, constant) if constant else self

    def __sub__(self, constant: int) -> Word:
        return self + -constant

    def __lshift__(self, amount: int) -> Word:
        assert 0 <= amount < self.words.word_bits
        return self.words.compute(Op.SHIFT_LEFT, self, amount=amount) if amount else self

    def __rshift__(self, amount: int) -> Word:
        assert 0 <= amount < self.words.word_bits
        return self.words.compute(Op.SHIFT_RIGHT, self, amount=amount) if amount else self


@dataclass(frozen=True, eq=False)
class Variable:
    words: Words
    name: Name

    def get(self) -> Word:
        """Its value now, which a later `set` does not change."""
        return self.words.compute(Op.COPY, Word(self.words, self.name))

    def set(self, value: Word | int) -> None:
        self.words.emit(Op.COPY, self.name, value)


class Words:
    """Writes one kernel. `state`, `out` and `input` are cursors at the start of its arguments."""

    def __init__(self, target: Target, design: Design, role: str) -> None:
        contract = design.contract(role)
        self.target, self.design, self.role = target, design, role
        self.word_bits = word_bits(target)
        self.word_bytes, self.ones = self.word_bits // 8, (1 << self.word_bits) - 1
        arrays = {name: Name(name, variable=name != STATE) for name in (STATE, OUT, IN)}
        self.state, self.out, self.input = arrays.values()
        self._batches = Name(variable=True)
        main = Routine((*(arrays[name] for name in contract.arrays), *[self._batches] * (role in LOOPED)))
        self.written = Program(contract, self.word_bits, main)
        self._body = main.body

    # Values

    def constant(self, value: int) -> Word:
        """The operators also take plain integers, which is better: they become immediates where they fit."""
        return self.compute(Op.COPY, value)

    def variable(self, initial: Word | int) -> Variable:
        variable = Variable(self, Name(variable=True))
        variable.set(initial)
        return variable

    def rotate_right(self, x: Word, amount: int) -> Word:
        amount %= self.word_bits
        return self.compute(Op.ROTATE_RIGHT, x, amount=amount) if amount else x

    def rotate_left(self, x: Word, amount: int) -> Word:
        return self.rotate_right(x, -amount)

    def swap_bytes(self, x: Word) -> Word:
        return self.compute(Op.SWAP_BYTES, x) if self.word_bytes > 1 else x

    def byte(self, x: Word, index: int) -> Word:
        """Byte 0 is the lowest."""
        assert 0 <= index < self.word_bytes
        return self.compute(Op.BYTE, x, amount=index) if self.word_bytes > 1 else x

    def lookup(self, table: Table, x: Word, index: int = 0, first: int = 0) -> Word:
        """Entry `first` + byte `index` of x, in a table of 8- or 32-bit entries. Not on AVR; `first` not on Thumb."""
        assert table.bits in (8, 32) and 0 <= index < self.word_bytes and self.word_bits == 32
        assert first == 0 or self.target.isa != "thumb"
        return self.compute(Op.LOOKUP, x, amount=index, table=table, first=first)

    # Memory. Offsets are in bytes and may be negative. Words are little-endian, at multiples of their size.

    def scratch(self, size: int) -> Cursor:
        """That many new bytes of stack. This cursor cannot advance, but a copy from `cursor` can."""
        start = self.written.scratch_bytes
        self.written.scratch_bytes += size + -size % self.word_bytes
        return Name(SCRATCH, scratch_at=start)

    def cursor(self, start: Cursor, offset: int = 0, plus: Word | None = None) -> Cursor:
        """A new cursor. `plus` is a known number of bytes below 2^word_bits, such as 16 times the rounds.

        Keep every cursor inside its array or at its end, and at a multiple of the word's size.
        """
        cursor = Name(start.region, variable=True)
        self.emit(Op.POINT, cursor, start, *([plus] if plus else []), amount=offset)
        return cursor

    def advance(self, cursor: Cursor, offset: int) -> None:
        assert cursor.variable
        self.emit(Op.POINT, cursor, cursor, amount=offset)

    def load(self, cursor: Cursor, offset: int = 0) -> Word:
        assert offset % self.word_bytes == 0
        return self.compute(Op.LOAD, cursor, amount=offset, size=self.word_bytes)

    def load_byte(self, cursor: Cursor, offset: int = 0) -> Word:
        return self.compute(Op.LOAD, cursor, amount=offset, size=1)

    def store(self, cursor: Cursor, offset: int, value: Word | int) -> None:
        assert offset % self.word_bytes == 0
        self.emit(Op.STORE, None, cursor, self._word(value), amount=offset, size=self.word_bytes)

    def store_byte(self, cursor: Cursor, offset: int, value: Word | int) -> None:
        """The value's lowest byte."""
        self.emit(Op.STORE, None, cursor, self._word(value), amount=offset, size=1)

    def counter_byte(self) -> Word:
        """The last byte of the counter of this batch's first block."""
        return self.load_byte(self.state, LAST_COUNTER_BYTE)

    def entry(self) -> Cursor:
        """At the rd1+ entry of this batch's first block. Those of its other blocks follow. Entries are whole words."""
        cursor, design = Name(STATE), self.design
        self.emit(Op.ENTRY, cursor, self.state, self.counter_byte(), amount=design.table_at, size=design.entry_bytes)
        return cursor

    # Control. Counts and conditions must be known values.

    @contextmanager
    def loop(self) -> Iterator[None]:
        """Repeats until `leave_if_zero` or `count_down` leaves it."""
        with self._inside(Region(repeats=True)):
            yield

    def leave_if_zero(self, x: Word) -> None:
        """Leave the innermost `with` block."""
        self.emit(Op.LEAVE_IF_ZERO, None, x)

    def count_down(self, counter: Variable) -> None:
        """Subtract 1, and leave the innermost `with` block at zero. Halfway through a `loop`, it cuts the last turn."""
        self.emit(Op.COUNT_DOWN, counter.name, counter.name)

    @contextmanager
    def repeat(self, count: Word | int) -> Iterator[None]:
        """1 to 255 times."""
        assert isinstance(count, Word) or 0 < count < 256
        counter = self.variable(count)
        with self.loop():
            yield
            self.count_down(counter)

    @contextmanager
    def unless_zero(self, x: Word) -> Iterator[None]:
        """Skips the block if x is zero."""
        with self._inside(Region(repeats=False)):
            self.leave_if_zero(x)
            yield

    @contextmanager
    def batches(self) -> Iterator[None]:
        """The loop over batches. After each turn it moves `out`, `input` and the state's counter byte on by a batch."""
        blocks = self.design.blocks_of(self.role)
        with self.loop():
            yield
            self.store_byte(self.state, LAST_COUNTER_BYTE, self.counter_byte() + blocks)
            for cursor in (self.out, self.input):
                if cursor in self.written.main.parameters:
                    self.advance(cursor, BLOCK * blocks)
            self.count_down(Variable(self, self._batches))

    def subroutine(self, body: Callable[..., Sequence[Word] | None]) -> Callable[..., list[Word]]:
        """`body` as a local subroutine: `s_box = w.subroutine(lambda *x: circuit(x))`, then `y = s_box(*x)`.

        It is written at its first call. It takes words and cursors, returns any number of words, and may hold loops
        and call other subroutines. It may use `scratch` cursors, but anything else, even `state`, must be passed.
        It cannot advance a cursor that it was passed, only a copy. One that is called from one place is inlined,
        and in C and C# all are.
        """
        written: list[Routine] = []

        def call(*arguments: Word | Cursor) -> list[Word]:
            if not written:
                names = tuple(Name(each.region if isinstance(each, Name) else None) for each in arguments)
                routine, outer = Routine(names), self._body
                self._body = routine.body
                results = body(*(name if name.region else Word(self, name) for name in names)) or ()
                routine.results = tuple(self.compute(Op.COPY, result).name for result in results)
                self._body = outer
                self.written.routines.append(routine)
                written.append(routine)
            (routine,) = written
            assert len(arguments) == len(routine.parameters)
            passed = (
                self.cursor(each) if isinstance(each, Name) and each.scratch_at is not None else each
                for each in arguments
            )
            operands, names = tuple(map(self._operand, passed)), tuple(Name() for _ in routine.results)
            self._body.append(Step(Op.CALL, names, operands, routine=routine))
            return [Word(self, name) for name in names]

        return call

    def comment(self, text: str) -> None:
        self.emit(Op.COMMENT, None, text=text)

    def program(self) -> Program:
        return tidy(self.written, inline=self.target.isa in ("c", "csharp"))

    def finish(self) -> tuple[Function, list[Table]]:
        """One of the routines that `engine_of` takes."""
        program = self.program()
        lowering = importlib.import_module(f"limbsmith.generator.isa.{self.target.isa}.words")
        return lowering.lower(program, self.target), program.tables

    # Steps

    def emit(self, op: Op, result: Name | None, *operands: Word | Name | int, **fields: Any) -> None:  # noqa: ANN401
        self._body.append(Step(op, (result,) if result else (), tuple(map(self._operand, operands)), **fields))

    def compute(self, op: Op, *operands: Word | Name | int, **fields: Any) -> Word:  # noqa: ANN401
        result = Name()
        self.emit(op, result, *operands, **fields)
        return Word(self, result)

    def _operand(self, operand: Word | Name | int) -> Name | int:
        if isinstance(operand, int):
            return operand & self.ones
        return operand.name if isinstance(operand, Word) else operand

    def _word(self, value: Word | int) -> Word:
        return self.constant(value) if isinstance(value, int) else value

    @contextmanager
    def _inside(self, region: Region) -> Iterator[None]:
        outer, self._body = self._body, region.body
        outer.append(region)
        yield
        self._body = outer
