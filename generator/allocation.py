"""Register allocation for straight-line code.

When registers run out, the value whose next use is furthest away leaves (Belady's rule). One that is still in memory,
or is a constant, leaves for free. Loads, stores and moves never touch the carry, so they may fall inside a chain.
"""

import bisect
import math
import random
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from limbsmith.generator.ir import (
    ARGUMENT,
    CALL,
    HOLD,
    STORE,
    Buffer,
    Cell,
    Immediate,
    Instruction,
    Operand,
    Register,
    Slot,
    Value,
)
from limbsmith.generator.schedule import Schedule

SPILLS = Buffer("spills", 0)
_SEEDS = 48
_MOST_BIAS = 0.7
_PAIR_HORIZON = 10
_PARTNER_SHARE = 0.5


class OutOfRegistersError(Exception):
    pass


class Moves(ABC):
    """The instructions that allocation adds."""

    @abstractmethod
    def move(self, target: Register, source: Register) -> Instruction: ...

    @abstractmethod
    def load(self, target: Register, cell: Cell) -> Instruction: ...

    @abstractmethod
    def store(self, cell: Cell, source: Register) -> Instruction: ...

    @abstractmethod
    def constant(self, target: Register, value: int) -> list[Instruction]: ...

    def constant_registers(self, value: int) -> Collection[Register] | None:
        """The registers that can be set to this constant, if not all can."""
        return None


@dataclass(frozen=True)
class RegisterFile:
    """`order` lists the registers to use, best first. `pairs` can be written by one instruction."""

    order: Sequence[Register]
    callee_saved: Collection[Register]
    pairs: Sequence[tuple[Register, Register]] = ()
    # The register that a call puts its return address in, though this routine must save it.
    link: Register | None = None


@dataclass
class Allocation:
    """Spilled values are in cells of `SPILLS`, each with an index of its own."""

    code: list[Instruction] = field(default_factory=list)
    touched: set[Register] = field(default_factory=set)


def allocate(
    code: Sequence[Instruction],
    registers: RegisterFile,
    moves: Moves,
    arrivals: Mapping[Value, Register],
    pointers: Mapping[Buffer, Value],
    schedule: Schedule | None = None,
) -> Allocation:
    """`arrivals` are in registers on entry. A buffer in `pointers` is reached through that value."""
    return _Allocator(code, registers, moves, arrivals, pointers, schedule or Schedule()).run()


class _Allocator:
    def __init__(
        self,
        code: Sequence[Instruction],
        registers: RegisterFile,
        moves: Moves,
        arrivals: Mapping[Value, Register],
        pointers: Mapping[Buffer, Value],
        schedule: Schedule,
    ) -> None:
        # Evicting a value that needs no store is cheaper, so its distance counts for more, in percent.
        self._clean_weight = schedule.choose("clean-weight", 200, 100, 125, 150, 300, 500) / 100
        self._constant_weight = schedule.choose("constant-weight", 300, 100, 150, 600) / 100
        self._pairs_kept = schedule.choose("pairs-kept", 2, 0, 1) if registers.pairs else 0
        self._idle_distance = schedule.choose("idle-distance", 60, 0, 30, 45, 90, 120, 250) if registers.pairs else 0
        # Belady's rule ignores what stores cost, so a slightly different guess at each distance sometimes does better.
        seed = schedule.choose("seed", *range(_SEEDS))
        rng = random.Random(seed)
        self._bias: dict[Value, float] = defaultdict(lambda: 1 + _MOST_BIAS * rng.random() if seed else 1)
        self._pair_positions = [position for position, step in enumerate(code) if step.wants_pair]
        self._source = code
        self._file = registers
        self._moves = moves
        self._pointers = pointers
        self._buffer_of = {pointer: buffer for buffer, pointer in pointers.items()}
        self._partner = {a: b for pair in registers.pairs for a, b in (pair, pair[::-1])}
        self._result = Allocation(touched=set(arrivals.values()))
        self._register_of = dict(arrivals)
        self._holder = {register: value for value, register in arrivals.items()}
        self._home: dict[Value, Cell] = {}
        self._tenant: dict[Cell, Value] = {}
        self._locked: set[Register] = set()
        self._position = 0
        self._spill_count = 0
        self._uses: dict[Value, list[int]] = defaultdict(list)
        self._buffer_uses: dict[Buffer, list[tuple[int, Value | None]]] = defaultdict(list)
        # The last use of each value, or of what overwrites it in its register.
        self._last_needed: dict[Value, int] = {}
        self._index_uses()

    def _index_uses(self) -> None:
        for position, step in enumerate(self._source):
            for value in dict.fromkeys(step.reads()):
                self._uses[value].append(position)
                if value.home:
                    self._set_home(value, value.home)
                    self._buffer_uses[value.home.buffer].append((position, value))
            if cell := step.cell():
                self._buffer_uses[cell.buffer].append((position, None))
            for span in step.spans():
                self._buffer_uses[span.buffer].append((position, None))
        self._last_needed = {value: positions[-1] for value, positions in self._uses.items()}
        for step in reversed(self._source):
            for slot in step.operands:
                if isinstance(slot, Slot) and slot.reads and slot.writes in self._last_needed and slot.writes:
                    self._last_needed[slot.reads] = max(self._last_needed[slot.reads], self._last_needed[slot.writes])
        for positions in self._uses.values():
            positions.reverse()

    def run(self) -> Allocation:
        for position, step in enumerate(self._source):
            self._position, self._locked = position, set()
            if step.mnemonic == STORE:
                self._store(step)
            elif step.mnemonic == CALL:
                self._call(step)
            else:
                self._assign(self._commuted(step) if step.commutes else step)
        return self._without_unread_spills()

    def _without_unread_spills(self) -> Allocation:
        """A pointer is saved whenever it leaves its register, though often nothing asks for it again."""
        accesses: dict[Cell, int] = defaultdict(int)
        for step in self._result.code:
            if (cell := step.cell()) and cell.buffer is SPILLS:
                accesses[cell] += 1
        self._result.code = [step for step in self._result.code if not (c := step.cell()) or accesses.get(c) != 1]
        return self._result

    # One instruction

    def _store(self, step: Instruction) -> None:
        (value,), cell = step.reads(), step.cell()
        assert cell is not None
        register = self._fetch(value)
        for alias in cell.aliases():
            tenant = self._tenant.pop(alias, None)
            if tenant and self._uses[tenant] and self._home.get(tenant) == alias:
                self._locked.discard(self._fetch(tenant))
                self._locked.add(register)
                del self._home[tenant]
        self._result.code.append(self._moves.store(self._addressed(cell), register))
        if value.constant is None and value not in self._home:
            self._set_home(value, cell)
        self._retire(step)

    def _call(self, step: Instruction) -> None:
        """Pointers are kept in registers that survive the call, so setting one argument never disturbs another."""
        surviving = [each for each in self._file.order if each in self._file.callee_saved and each != self._file.link]
        self._locked = set(self._file.order) - set(surviving)
        for register in self._file.order:
            if register not in surviving and register in self._holder:
                self._relocate_or_evict(register)
        for position, span in enumerate(step.spans()):
            self._locked = set(self._file.order) - set(surviving)
            cell = self._addressed(Cell(span.buffer, span.start))
            self._result.code.append(Instruction(ARGUMENT, (Immediate(position), cell)))
        self._result.code.append(step)
        self._result.touched.update(filter(None, [self._file.link]))

    def _commuted(self, step: Instruction) -> Instruction:
        """Overwrite whichever of the first two operands is cheaper to lose."""
        target, source, *rest = step.operands
        if not (isinstance(target, Slot) and isinstance(source, Slot) and target.reads and source.reads):
            return step

        def loss(value: Value) -> tuple[bool, bool, float]:
            # The other register comes free, which helps most if its partner does so soon.
            register = self._register_of.get(value)
            return self._outlives(value), register is None and source.memory_ok, -self._partner_leaves(register)

        if loss(source.reads) >= loss(target.reads):
            return step
        swapped = Slot(source.reads, target.writes), Slot(target.reads, memory_ok=source.memory_ok)
        return step.with_operands(*swapped, *rest)

    def _assign(self, step: Instruction) -> None:
        operands: list[Operand] = list(step.operands)
        slots = [(index, slot) for index, slot in enumerate(operands) if isinstance(slot, Slot)]
        for _, slot in sorted(slots, key=lambda item: item[1].allowed is None):
            if slot.reads and slot.allowed and not slot.writes:
                self._fetch(slot.reads, slot.allowed)
            elif slot.reads in self._register_of:
                self._locked.add(self._register_of[slot.reads])
        for index, slot in slots:
            if slot.reads and not slot.writes:
                in_memory = slot.memory_ok and slot.reads not in self._register_of and slot.reads in self._home
                home = self._home.get(slot.reads)
                operands[index] = self._addressed(home) if in_memory and home else self._fetch(slot.reads, slot.allowed)
        claimed: dict[Register, Value] = {}
        for index, slot in slots:
            if slot.reads and slot.writes:
                operands[index] = register = self._consume(slot.reads, slot.allowed, claimed)
                claimed[register] = slot.writes
        self._retire(step)

        self._locked = set(claimed)
        for register, value in claimed.items():
            self._vacate(register)
            self._bind(value, register)
        fresh = [(index, slot) for index, slot in slots if not slot.reads]
        pair = self._free_pair() if step.wants_pair else None
        for order, (index, slot) in enumerate(fresh):
            assert slot.writes is not None
            operands[index] = register = pair[order] if pair else self._acquire(slot.writes, slot.allowed)
            self._bind(slot.writes, register)
        if step.mnemonic != HOLD:
            self._result.code.append(step.with_operands(*operands))
        for value in step.writes():
            if not self._uses[value]:
                self._vacate(self._register_of[value])

    def _consume(self, value: Value, allowed: Collection[Register] | None, claimed: Collection[Register]) -> Register:
        """A register that holds the value and may be overwritten."""
        own = self._register_of.get(value)
        if own is None:
            register = self._acquire(value, self._loadable(value, allowed))
            self._fill(register, value)
            if allowed is None or register in allowed:
                return register
            own = register
        elif own not in claimed and (allowed is None or own in allowed):
            if not self._outlives(value):
                return own
            if not self._free(allowed) and self._urge_to_evict(value, after=True) >= self._best_urge(allowed):
                self._back_up(value)
                return own
        register = self._acquire(value, allowed)
        self._result.code.append(self._moves.move(register, own))
        return register

    def _retire(self, step: Instruction) -> None:
        for value in dict.fromkeys(step.reads()):
            uses = self._uses[value]
            uses.pop()
            if not uses and value in self._register_of:
                self._vacate(self._register_of[value])

    # Getting values into registers

    def _fetch(self, value: Value, allowed: Collection[Register] | None = None) -> Register:
        register = self._register_of.get(value)
        if register is None:
            register = self._acquire(value, self._loadable(value, allowed))
            self._fill(register, value)
            self._bind(value, register)
        self._locked.add(register)
        if allowed is not None and register not in allowed:
            source, register = register, self._acquire(value, allowed)
            self._result.code.append(self._moves.move(register, source))
            self._vacate(source)
            self._locked.discard(source)
            self._bind(value, register)
        return register

    def _loadable(self, value: Value, allowed: Collection[Register] | None) -> Collection[Register] | None:
        settable = None if value.constant is None else self._moves.constant_registers(value.constant)
        if settable is None or allowed is None:
            return settable or allowed
        return [register for register in allowed if register in settable] or settable

    def _fill(self, register: Register, value: Value) -> None:
        if value.constant is not None:
            self._result.code += self._moves.constant(register, value.constant)
        else:
            locked = set(self._locked)
            self._result.code.append(self._moves.load(register, self._addressed(self._home[value])))
            self._locked = locked

    def _addressed(self, cell: Cell) -> Cell:
        pointer = self._pointers.get(cell.buffer)
        return Cell(cell.buffer, cell.index, self._fetch(pointer)) if pointer else cell

    # Making room

    def _candidates(self, allowed: Collection[Register] | None) -> list[Register]:
        return [each for each in self._file.order if each not in self._locked and (allowed is None or each in allowed)]

    def _free(self, allowed: Collection[Register] | None = None) -> list[Register]:
        return [register for register in self._candidates(allowed) if register not in self._holder]

    def _needs_saving(self, register: Register) -> bool:
        return register in self._file.callee_saved and register not in self._result.touched

    def _acquire(self, value: Value, allowed: Collection[Register] | None) -> Register:
        free = self._free(allowed)
        idle = [r for r in self._candidates(allowed) if self._holder.get(r) in self._buffer_of and self._is_idle(r)]
        if idle and all(map(self._needs_saving, free)):
            register = idle[0]
            self._evict(register)
        elif free and not (victim := self._victim_that_spares_pairs(free, allowed)):
            register = min(free, key=lambda each: (self._needs_saving(each), self._mismatch(each, value)))
        elif free and victim:
            register = victim
            self._evict(register)
        else:
            register = self._victim(allowed)
            self._relocate_or_evict(register)
        self._locked.add(register)
        self._result.touched.add(register)
        return register

    def _partner_leaves(self, register: Register | None) -> float:
        """When the other half of the register's pair comes free."""
        if register not in self._partner:
            return math.inf
        tenant = self._holder.get(self._partner[register])
        return self._last_needed.get(tenant, 0) if tenant else 0

    def _mismatch(self, register: Register, value: Value) -> float:
        """Values that leave together should share a pair, so that it comes free whole."""
        leaves = self._partner_leaves(register)
        return abs(leaves - self._last_needed.get(value, 0)) if 0 < leaves < math.inf else math.inf

    def _victim_that_spares_pairs(
        self, free: Sequence[Register], allowed: Collection[Register] | None
    ) -> Register | None:
        """If the last free pairs are about to be wanted, something must leave anyway: let it leave now."""
        if len(free) > 2 * self._pairs_kept or any(self._partner.get(each) not in free for each in free):
            return None
        first = bisect.bisect_right(self._pair_positions, self._position)
        coming = self._pair_positions[first : first + len(free) // 2]
        held = [each for each in self._candidates(allowed) if each in self._holder]
        if not held or len(coming) < len(free) // 2 or coming[-1] - self._position > _PAIR_HORIZON:
            return None
        victim = self._victim(held)
        return victim if self._uses[self._holder[victim]][-1] > coming[-1] else None

    def _is_idle(self, register: Register) -> bool:
        """Whether the register points to a buffer that nothing will touch again."""
        uses = self._buffer_uses[self._buffer_of[self._holder[register]]]
        return not uses or uses[-1][0] < self._position

    def _free_pair(self) -> tuple[Register, Register] | None:
        self._make_room_for_pair()
        while len(free := self._free()) < 2:
            victim = self._victim([register for register in self._file.order if register in self._holder])
            # The free register's partner will do, if it is almost as good to lose.
            partner = self._partner.get(free[0]) if free else None
            if partner in self._holder and partner not in self._locked:
                urges = [self._urge_to_evict(self._holder[each]) for each in (partner, victim)]
                victim = partner if urges[0] >= _PARTNER_SHARE * urges[1] else victim
            self._evict(victim)
        pairs = [pair for pair in self._file.pairs if not any(register in self._holder for register in pair)]
        if not pairs:
            return self._cleared_pair(free)
        pair = min(pairs, key=lambda each: sum(map(self._needs_saving, each)))
        self._result.touched.update(pair)
        return pair

    def _make_room_for_pair(self) -> None:
        """A value that will be evicted before its next use anyway may as well go now, if that frees a pair."""
        if not self._idle_distance or any(all(each not in self._holder for each in pair) for pair in self._file.pairs):
            return
        for pair in self._file.pairs:
            held = [self._holder[each] for each in pair if each in self._holder]
            if all(self._uses[value][-1] - self._position > self._idle_distance for value in held):
                for register in pair:
                    if register in self._holder:
                        self._evict(register)
                return

    def _cleared_pair(self, free: Sequence[Register]) -> tuple[Register, Register] | None:
        """Moving a lone value out of the way costs the same as doing without a pair, and the pair outlasts this use."""
        options = [
            (self._mismatch(target, self._holder[taken[0]]), order, taken[0], target, pair)
            for order, pair in enumerate(self._file.pairs)
            if len(taken := [register for register in pair if register in self._holder]) == 1
            for target in free
            if target not in pair and not any(map(self._needs_saving, (*pair, target)))
        ]
        if not options:
            return None
        *_, source, target, pair = min(options, key=lambda option: option[:2])
        self._relocate(source, target)
        return pair

    def _relocate(self, source: Register, target: Register) -> None:
        value = self._holder[source]
        self._result.code.append(self._moves.move(target, source))
        self._result.touched.add(target)
        self._vacate(source)
        self._bind(value, target)
        self._locked.discard(target)

    def _victim(self, allowed: Collection[Register] | None) -> Register:
        candidates = self._candidates(allowed)
        if not candidates:
            raise OutOfRegistersError
        return max(candidates, key=lambda register: self._urge_to_evict(self._holder[register]))

    def _best_urge(self, allowed: Collection[Register] | None) -> float:
        return max((self._urge_to_evict(self._holder[each]) for each in self._candidates(allowed)), default=0)

    def _urge_to_evict(self, value: Value, after: bool = False) -> float:
        if value in self._buffer_of:
            return self._next_access(self._buffer_of[value]) - self._position
        distance = (self._uses[value][-2 if after else -1] - self._position) * self._bias[value]
        if value.constant is not None:
            return distance * self._constant_weight
        return distance * self._clean_weight if value in self._home else distance

    def _next_access(self, buffer: Buffer) -> float:
        uses = self._buffer_uses[buffer]
        for index in range(bisect.bisect_left(uses, self._position, key=lambda use: use[0]), len(uses)):
            position, value = uses[index]
            if value not in self._register_of:
                return position
        return math.inf

    def _relocate_or_evict(self, register: Register) -> None:
        """Empty a register that an operand insists on."""
        value = self._holder[register]
        if value.constant is None and (free := [each for each in self._free() if each != register]):
            self._relocate(register, free[0])
        else:
            self._evict(register)

    def _evict(self, register: Register) -> None:
        self._back_up(self._holder[register])
        self._vacate(register)

    def _back_up(self, value: Value) -> None:
        if value.constant is None and value not in self._home:
            self._spill_count += 1
            self._set_home(value, Cell(SPILLS, self._spill_count))
            self._result.code.append(self._moves.store(self._home[value], self._register_of[value]))

    # Bookkeeping

    def _outlives(self, value: Value) -> bool:
        return len(self._uses[value]) > 1

    def _set_home(self, value: Value, cell: Cell) -> None:
        self._home[value] = cell
        self._tenant[cell] = value

    def _bind(self, value: Value, register: Register) -> None:
        self._register_of[value] = register
        self._holder[register] = value
        self._locked.add(register)

    def _vacate(self, register: Register) -> None:
        if (value := self._holder.pop(register, None)) is not None:
            del self._register_of[value]
