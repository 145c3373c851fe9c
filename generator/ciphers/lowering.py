"""Turns a program of word operations into one function. Each ISA chooses the instructions.

Subroutines share the function's frame, which holds the slots of spilled names and then the scratch. Each takes its
arguments where it likes, and its callers keep what they need out of the registers that it changes.
"""

import itertools
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from limbsmith.generator.backend import Function
from limbsmith.generator.ciphers.placing import Allocation, Jump, Label, Line, Location, Move, Placer
from limbsmith.generator.ciphers.program import Name, Op, Program, Region, Routine, Step
from limbsmith.generator.ciphers.tasks import Block, Emit, Kind, Task, drop_unused, merge_copies
from limbsmith.generator.ir import COMMENT, LABEL, Address, Instruction, Register, Symbol, comment, instruction

# The region of a return address.
CODE = "code"
Place = Register | Address


class Lowering(ABC):
    registers: Sequence[Register]
    call_changes: Collection[Register] = ()
    # Where a subroutine finds its return address, if that is one of `registers`.
    link_register: Register | None = None

    def __init__(self, program: Program) -> None:
        self.program = program
        self.remade: dict[Name, Emit] = {}
        self.allocations: dict[Routine, Allocation] = {}
        self.body: list[Task | Block] = []
        # The step that made each word.
        self.made_by: dict[Name, Step] = {}
        # Known once registers are allocated: how much each slot of the frame is used.
        self.traffic: Counter[int] = Counter()
        self._slots: dict[Name, int] = {}
        self._labels: dict[object, int] = {}

    @abstractmethod
    def select(self, step: Step) -> None:
        """Add the tasks of any step but a comment or a call."""

    @abstractmethod
    def enter(self) -> dict[Name, Register]:
        """The function's arguments that arrive in registers. Adds tasks for the rest."""

    @abstractmethod
    def link(self, routine: Routine) -> Name | None:
        """Add the tasks that open a subroutine. Returns its return address, if that is to be allocated."""

    @abstractmethod
    def returning(self, *link: Register) -> list[Instruction]: ...

    @abstractmethod
    def calling(self, label: Symbol) -> list[Instruction]: ...

    @abstractmethod
    def jumping(self, label: Symbol, when_zero: bool | None, distance: int) -> list[Instruction]:
        """`distance` is no less than the bytes from any of these instructions to the label."""

    @abstractmethod
    def moving(self, name: Name, target: Place, source: Place) -> list[Instruction]: ...

    @abstractmethod
    def slot(self, number: int) -> Place: ...

    @abstractmethod
    def framing(self, touched: Collection[Register]) -> tuple[list[Instruction], list[Instruction], list[str]]:
        """The code that opens the function, the code that returns from it, and the registers that they save."""

    def size(self, step: Instruction) -> int:
        """In bytes, for branches."""
        return 2

    def improved(self, code: list[Instruction]) -> list[Instruction]:
        """A run of instructions that no branch enters or leaves."""
        return code

    def arranged(self, body: list[Task | Block], results: Sequence[Name]) -> None:
        """A chance to reorder a routine's tasks."""
        return

    def forget(self) -> None:
        """Called wherever control joins or comes back, both while tasks are chosen and while they are emitted."""
        return

    def passed(self, names: Iterable[Name]) -> tuple[Name, ...]:
        """Those of a routine's parameters or arguments that the allocator places."""
        return tuple(names)

    def argument_registers(self) -> Sequence[Register]:
        """Of a subroutine."""
        return [register for register in self.registers if register is not self.link_register]

    def add(self, emit: Emit, result: Name | None, *reads: Name, kind: Kind | None = None, **fields: Any) -> None:  # noqa: ANN401
        kind = kind or (Kind.PURE if result else Kind.EFFECT)
        self.body.append(Task(emit, (result,) if result else (), reads, kind, **fields))

    def copy(self, result: Name, source: Name) -> None:
        self.add(lambda _: [], result, source, kind=Kind.COPY, tied=True)

    def function(self) -> Function:
        for routine in self.program.routines:
            self.allocations[routine] = self._allocate(routine)
        main = self.allocations[self.program.main] = self._allocate(self.program.main)
        self.traffic = main.traffic
        self._slots = {name: slot for each in self.allocations.values() for name, slot in each.slots.items()}
        self.forget()
        entry, leaving, saved = self.framing(main.touched)
        lines = [*entry, *self._emitted(main.code), *leaving]
        # Callers come first, so that every call goes forward.
        for routine in reversed(self.program.routines):
            lines += self._emitted([Label(routine), *self.allocations[routine].code])
        return Function(self._with_branches(lines), saved)

    def _allocate(self, routine: Routine) -> Allocation:
        body = self.body = []
        self.forget()
        if routine is self.program.main:
            arrivals, link = self.enter(), None
            parameters = tuple(arrivals)
        else:
            parameters, link = self.passed(routine.parameters), self.link(routine)
            arrivals = dict(zip(parameters, self.argument_registers(), strict=False))
            arrivals |= {link: self.link_register} if link and self.link_register else {}
        self._select_all(routine.body)
        if routine is not self.program.main:
            self.add(self.returning, None, *([link] if link else []))
        drop_unused(body, set(routine.results))
        merge_copies(body, routine.results)
        self.arranged(body, routine.results)
        return Placer(self, body, routine.results).allocate(parameters, arrivals)

    def _select_all(self, steps: list[Step | Region]) -> None:
        for step in steps:
            if isinstance(step, Region):
                outer, block = self.body, Block(step.repeats)
                outer.append(block)
                self.body = block.body
                self.forget()
                self._select_all(step.body)
                self.forget()
                self.body = outer
            elif step.op is Op.COMMENT:
                self.add(lambda text=step.text: [comment(text)], None)
            elif step.routine:
                self.call(step, step.routine)
            else:
                self.select(step)
                self.made_by |= {name: step for name in step.results if not name.variable}

    def call(self, step: Step, routine: Routine) -> None:
        def emit() -> list[Instruction]:
            self.forget()
            return self.calling(Symbol(f"{self._number(routine)}f"))

        self.body.append(Task(emit, step.results, self.passed(step.reads), Kind.CALL, routine=routine))
        self.forget()

    def _number(self, label: object) -> int:
        return self._labels.setdefault(label, len(self._labels) + 1)

    def _place(self, location: Location) -> Place:
        return location if isinstance(location, Register) else self.slot(self._slots[location])

    def _emitted(self, code: Sequence[Line]) -> list[Instruction | Jump | Label]:
        lines: list[Instruction | Jump | Label] = []
        run: list[Instruction] = []
        for line in code:
            if isinstance(line, Jump | Label):
                lines += [*self.improved(run), line]
                run = []
                self.forget()
            elif isinstance(line, Move):
                run += self.moving(line.name, self._place(line.target), self._place(line.source))
            else:
                run += line.emit(*map(self._place, line.locations))
        return lines + self.improved(run)

    def _with_branches(self, lines: Sequence[Instruction | Jump | Label]) -> list[Instruction]:
        """Distances are measured with every branch at its longest."""
        longest = sum(map(self.size, self.jumping(Symbol(""), True, 1 << 20)))

        def size(line: Instruction | Jump | Label) -> int:
            if isinstance(line, Instruction):
                return 0 if line.mnemonic in (COMMENT, LABEL) else self.size(line)
            return longest * isinstance(line, Jump)

        placed = list(zip(lines, itertools.accumulate(map(size, lines), initial=0), strict=False))
        addresses = {line.label: at for line, at in placed if isinstance(line, Label)}
        wanted = {line.label for line in lines if isinstance(line, Jump)} | set(self.program.routines)
        behind: set[object] = set()
        code: list[Instruction] = []
        for line, at in placed:
            if isinstance(line, Instruction):
                code.append(line)
            elif isinstance(line, Jump):
                label = Symbol(f"{self._number(line.label)}{'b' if line.label in behind else 'f'}")
                code += self.jumping(label, line.when_zero, abs(addresses[line.label] - at) + longest)
            elif line.label in wanted:
                behind.add(line.label)
                code.append(instruction(LABEL, Symbol(str(self._number(line.label)))))
        return code


def skipping(branch: str, jump: Instruction) -> list[Instruction]:
    """A branch of short reach, over a jump."""
    return [instruction(branch, Symbol("0f")), jump, instruction(LABEL, Symbol("0"))]
