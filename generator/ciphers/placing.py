"""Gives registers to the tasks of one routine. When none is free, the name that is needed last goes to the frame."""

from __future__ import annotations

import bisect
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from limbsmith.generator.ciphers.lifetimes import Lifetimes, Uses
from limbsmith.generator.ciphers.program import Name, Routine
from limbsmith.generator.ciphers.tasks import Block, Emit, Kind, Task, tasks_of
from limbsmith.generator.ir import Register

# A name stands for its home in the frame.
Location = Register | Name
_NEVER = 1 << 40


class Placed(NamedTuple):
    emit: Emit
    locations: Sequence[Location]


class Move(NamedTuple):
    name: Name
    target: Location
    source: Location


class Jump(NamedTuple):
    """To a label, which is any object. It is taken if the zero flag is as `when_zero` says, or else always."""

    label: object
    when_zero: bool | None = None


class Label(NamedTuple):
    label: object


Line = Placed | Move | Jump | Label


@dataclass
class Allocation:
    code: list[Line]
    # None for a parameter that is not read.
    parameters: list[Location | None]
    results: list[Location]
    touched: set[Register]
    # The frame's slot for each name that needs one, and how much each slot is used, here or in a callee.
    slots: dict[Name, int]
    traffic: Counter[int]


class Core(Protocol):
    registers: Sequence[Register]
    # What a call overwrites, besides the registers that the callee names.
    call_changes: Collection[Register]
    # Names that are never stored, since one task makes them again from nothing.
    remade: dict[Name, Emit]
    allocations: dict[Routine, Allocation]


@dataclass
class _State:
    where: dict[Name, Register] = field(default_factory=dict)
    # Of the names in registers, those whose homes are up to date. Any other live name is at home.
    stored: set[Name] = field(default_factory=set)

    def only(self, live: Collection[Name]) -> _State:
        where = {name: register for name, register in self.where.items() if name in live}
        return _State(where, self.stored.intersection(where))


class Placer:
    def __init__(self, core: Core, body: list[Task | Block], results: Sequence[Name]) -> None:
        self._core, self._body, self._results = core, body, results
        self._lives = Lifetimes(body, results)
        self._state = _State()
        self._code: list[Line] = []
        self._exits: dict[Block, _State] = {}
        self._weight = 1
        self._traffic: Counter[Name] = Counter()
        self._last_read = {name: at for task, at in self._lives.position.items() for name in task.reads}
        self._hints: dict[Name, Register] = {}
        self._claims: dict[Register, list[int]] = {}

    def allocate(self, parameters: Sequence[Name], arrivals: Mapping[Name, Register]) -> Allocation:
        """The parameters that have no register arrive at home."""
        live = self._lives.at_start
        self._state = _State(dict(arrivals)).only(live)
        places = [self._state.where.get(name, name) if name in live else None for name in parameters]
        calls = [task for task in tasks_of(self._body) if task.routine]
        self._hint(
            {name: place for task in calls for name, place in self._arguments(task) if isinstance(place, Register)}
        )
        self._run_all(self._body, None)
        results = [self._state.where.get(name, name) for name in self._results]
        named = [*places, *results]
        for line in self._code:
            named += line.locations if isinstance(line, Placed) else line[1:] if isinstance(line, Move) else ()
        touched = {place for place in named if isinstance(place, Register)}
        touched = touched.union(*(self._changed_by(task) for task in calls))
        homes = dict.fromkeys(place for place in named if isinstance(place, Name))
        return Allocation(self._code, places, results, touched, *self._share_slots(homes, calls))

    def _share_slots(self, homes: Collection[Name], calls: Sequence[Task]) -> tuple[dict[Name, int], Counter[int]]:
        """The busiest names take the first slots, which some cores reach more cheaply."""
        taken: dict[int, list[range]] = {}
        traffic: Counter[int] = Counter()
        for task in calls:
            at = self._lives.position[task]
            for slot, count in self._callee(task).traffic.items():
                taken.setdefault(slot, []).append(range(at, at + 1))
                traffic[slot] += count * self._lives.weight[task]
        slots: dict[Name, int] = {}
        theirs = {name for task in calls for name in self._callee(task).slots}
        for name in sorted((name for name in homes if name not in theirs), key=lambda name: -self._traffic[name]):
            span, slot = self._lives.span(name), 0
            while any(span.start < other.stop and other.start < span.stop for other in taken.get(slot, ())):
                slot += 1
            taken.setdefault(slot, []).append(span)
            slots[name] = slot
            traffic[slot] += self._traffic[name]
        return slots, traffic

    # Blocks

    def _run_all(self, body: list[Task | Block], block: Block | None) -> None:
        for each in body:
            self._state = self._state.only(self._lives.before[each])
            if isinstance(each, Block):
                self._run_block(each)
                continue
            self._weight = self._lives.weight[each]
            if each.kind is Kind.CALL:
                self._call(each)
                continue
            self._run(each)
            if each.kind is Kind.LEAVE:
                assert block
                self._leave(block)

    def _run_block(self, block: Block) -> None:
        self._exits.pop(block, None)
        if block.repeats:
            head, label = self._head_of(block), object()
            self._conform(head, self._lives.before[block])
            self._code.append(Label(label))
            self._run_all(block.body, block)
            self._conform(head, self._lives.before[block])
            if self._code[-1] == Jump(block, when_zero=True):
                self._code[-1] = Jump(label, when_zero=False)
            else:
                self._code.append(Jump(label))
        else:
            self._run_all(block.body, block)
            self._conform(self._exits[block], self._lives.after[block])
        self._code.append(Label(block))
        self._state = self._exits[block]

    def _head_of(self, loop: Block) -> _State:
        """What a trial turn leaves in registers is what the next turn would best find there."""
        live = self._lives.before[loop]
        entering, length, traffic = self._state.only(live), len(self._code), self._traffic.copy()
        tasks = list(tasks_of(loop.body))
        written = {name for task in tasks for name in task.writes}
        self._hint({name: register for name, register in entering.where.items() if name in written})
        self._run_all(loop.body, loop)
        head = self._state.only(live)
        head.stored -= written
        self._hint(head.where)
        self._state, self._traffic = entering, traffic
        del self._code[length:], self._exits[loop]
        return head

    def _leave(self, block: Block) -> None:
        if block not in self._exits:
            self._exits[block] = self._state.only(self._lives.after[block])
            self._code.append(Jump(block, when_zero=True))
            return
        staying, label = self._state.only(self._state.where), object()
        self._code.append(Jump(label, when_zero=False))
        self._conform(self._exits[block], self._lives.after[block])
        if self._code[-1] == Jump(label, when_zero=False):
            self._code[-1] = Jump(block, when_zero=True)
        else:
            self._code += [Jump(block), Label(label)]
        self._state = staying

    def _conform(self, wanted: _State, live: Collection[Name]) -> None:
        for name in list(self._state.where):
            if name in live and (name not in wanted.where or name in wanted.stored):
                self._store(name)
        self._shuffle({register: name for name, register in wanted.where.items()})
        self._state = wanted.only(live)

    def _shuffle(self, wanted: Mapping[Register, Name]) -> None:
        """Any other register may be overwritten, so the caller must then say what the state is."""
        sources = dict(self._state.where)
        pending = {register: name for register, name in wanted.items() if sources.get(name) is not register}
        while moves := {register: name for register, name in pending.items() if name in sources}:
            busy = {sources[name] for name in moves.values()}
            if register := next((register for register in moves if register not in busy), None):
                name = pending.pop(register)
                self._move(name, register, sources[name])
                continue
            name = next(iter(moves.values()))
            if spare := next((each for each in self._core.registers if each not in busy and each not in wanted), None):
                self._move(name, spare, sources[name])
                sources[name] = spare
            else:
                self._store(name)
                del sources[name]
        for register, name in pending.items():
            self._load(name, register)

    # Calls

    def _callee(self, task: Task) -> Allocation:
        assert task.routine
        return self._core.allocations[task.routine]

    def _arguments(self, task: Task) -> list[tuple[Name, Location | None]]:
        return list(zip(task.reads, self._callee(task).parameters, strict=True))

    def _changed_by(self, task: Task) -> set[Register]:
        return {*self._callee(task).touched, *self._core.call_changes}

    def _call(self, task: Task) -> None:
        later, changed = self._lives.after[task], self._changed_by(task)
        for name, place in self._arguments(task):
            if isinstance(place, Name):
                self._move(name, place, self._fetch(name, task, ()))
        surviving = [name for name in later if name not in task.writes and name in self._state.where]
        for name in surviving:
            if self._state.where[name] in changed:
                self._store(name)
        kept = [name for name in surviving if self._state.where[name] not in changed]
        wanted = {place: name for name, place in self._arguments(task) if isinstance(place, Register)}
        self._shuffle(wanted | {self._state.where[name]: name for name in kept})
        self._code.append(Placed(task.emit, ()))
        self._state = self._state.only(kept)
        results = [each for each in zip(task.writes, self._callee(task).results, strict=True) if each[0] in later]
        self._state.where |= {name: place for name, place in results if isinstance(place, Register)}
        for name, place in results:
            if isinstance(place, Name):
                register = self._take(name, task, later, ())
                self._move(name, register, place)
                self._state.where[name] = register

    # Tasks

    def _run(self, task: Task) -> None:
        state, later, reads = self._state, self._lives.after[task], task.reads

        def survives(name: Name) -> bool:
            return name in later and name not in task.writes

        if task.commutes:
            reads = tuple(
                sorted(
                    reads,
                    key=lambda name: (survives(name), -later[name] if survives(name) else name not in state.where),
                )
            )
        places: list[Location] = []
        for name in reads:
            at_home = name not in state.where and name not in self._core.remade
            places.append(name if task.memory_ok and places and at_home else self._fetch(name, task, reads))
        for result in task.writes:
            if not task.tied:
                for name in reads:
                    if not survives(name):
                        state.where.pop(name, None)
                register = self._take(result, task, later, ())
            elif survives(reads[0]):
                register = self._take(result, task, later, [name for name in reads if name is not reads[0]])
                if register is not places[0]:
                    self._move(result, register, places[0])
            else:
                register = state.where.pop(reads[0])
            state.where[result] = register
            state.stored.discard(result)
            places[: task.tied] = [register]
        self._code.append(Placed(task.emit, places))

    def _fetch(self, name: Name, task: Task, pinned: Collection[Name]) -> Register:
        if name not in self._state.where:
            register = self._take(name, task, self._lives.before[task], pinned)
            self._load(name, register)
            self._state.where[name] = register
            self._state.stored.add(name)
        return self._state.where[name]

    def _take(self, name: Name, task: Task, uses: Uses, pinned: Collection[Name]) -> Register:
        """A register that now holds nothing."""
        where, now = self._state.where, self._lives.position[task]
        busy = set(where.values())
        if free := [register for register in self._core.registers if register not in busy]:
            return self._hints[name] if self._hints.get(name) in free else self._least_wanted(free, name, now)

        def worth_evicting(other: Name) -> int:
            return (uses.get(other, _NEVER) - now) * (2 + (other in self._state.stored))

        victim = max((other for other in where if other not in pinned), key=worth_evicting)
        self._store(victim)
        return where.pop(victim)

    def _least_wanted(self, free: Sequence[Register], name: Name, now: int) -> Register:
        """The one that is claimed soonest after the name dies, or else latest before."""
        end = self._last_read.get(name, now)

        def rank(register: Register) -> tuple[bool, int]:
            claims = self._claims.get(register, [])
            claim = claims[at] if (at := bisect.bisect_right(claims, now)) < len(claims) else _NEVER
            return claim < end, abs(claim - end)

        return min(free, key=rank)

    def _hint(self, hints: Mapping[Name, Register]) -> None:
        """A name that is made in the register where a call or a loop wants it need not be moved."""
        self._hints |= hints
        self._claims = {}
        for task, at in reversed(self._lives.position.items()):
            for name in task.writes:
                if register := self._hints.get(name):
                    self._claims.setdefault(register, []).insert(0, at)
                    if task.tied and self._last_read[task.reads[0]] == at:
                        self._hints.setdefault(task.reads[0], register)

    def _store(self, name: Name) -> None:
        if name not in self._state.stored and name not in self._core.remade:
            self._move(name, name, self._state.where[name])
            self._state.stored.add(name)

    def _load(self, name: Name, register: Register) -> None:
        if name in self._core.remade:
            self._code.append(Placed(self._core.remade[name], [register]))
        else:
            self._move(name, register, name)

    def _move(self, name: Name, target: Location, source: Location) -> None:
        self._code.append(Move(name, target, source))
        if name in (target, source):
            self._traffic[name] += self._weight
