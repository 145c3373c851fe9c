"""Which value is in which register, and which one leaves when they run out.

The value whose next use is furthest away leaves (Belady's rule). One that is still in memory, or is a constant, leaves
for free. On a core whose products want an aligned pair, values are placed so that whole pairs come free.
"""

import bisect
import math
import random
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from limbsmith.generator.ir import (
    Buffer,
    Cell,
    Instruction,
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


class RegisterPool:
    """`locked` registers are needed by the instruction at `position`, and are not given away."""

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
        self.file = registers
        self.moves = moves
        self.pointers = pointers
        self._buffer_of = {pointer: buffer for buffer, pointer in pointers.items()}
        self._partner = {a: b for pair in registers.pairs for a, b in (pair, pair[::-1])}
        self.result = Allocation(touched=set(arrivals.values()))
        self.register_of = dict(arrivals)
        self.holder = {register: value for value, register in arrivals.items()}
        self.home: dict[Value, Cell] = {}
        self.tenant: dict[Cell, Value] = {}
        self.locked: set[Register] = set()
        self.position = 0
        self._spill_count = 0
        self.uses: dict[Value, list[int]] = defaultdict(list)
        self._buffer_uses: dict[Buffer, list[tuple[int, Value | None]]] = defaultdict(list)
        # The last use of each value, or of what overwrites it in its register.
        self._last_needed: dict[Value, int] = {}
        self._index_uses()

    def _index_uses(self) -> None:
        for position, step in enumerate(self._source):
            for value in dict.fromkeys(step.reads()):
                self.uses[value].append(position)
                if value.home:
                    self.set_home(value, value.home)
                    self._buffer_uses[value.home.buffer].append((position, value))
            if cell := step.cell():
                self._buffer_uses[cell.buffer].append((position, None))
            for span in step.spans():
                self._buffer_uses[span.buffer].append((position, None))
        self._last_needed = {value: positions[-1] for value, positions in self.uses.items()}
        for step in reversed(self._source):
            for slot in step.operands:
                if isinstance(slot, Slot) and slot.reads and slot.writes in self._last_needed and slot.writes:
                    self._last_needed[slot.reads] = max(self._last_needed[slot.reads], self._last_needed[slot.writes])
        for positions in self.uses.values():
            positions.reverse()

    # Making room

    def _candidates(self, allowed: Collection[Register] | None) -> list[Register]:
        return [each for each in self.file.order if each not in self.locked and (allowed is None or each in allowed)]

    def free(self, allowed: Collection[Register] | None = None) -> list[Register]:
        return [register for register in self._candidates(allowed) if register not in self.holder]

    def _needs_saving(self, register: Register) -> bool:
        return register in self.file.callee_saved and register not in self.result.touched

    def acquire(self, value: Value, allowed: Collection[Register] | None) -> Register:
        free = self.free(allowed)
        idle = [r for r in self._candidates(allowed) if self.holder.get(r) in self._buffer_of and self._is_idle(r)]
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
            self.relocate_or_evict(register)
        self.locked.add(register)
        self.result.touched.add(register)
        return register

    def partner_leaves(self, register: Register | None) -> float:
        """When the other half of the register's pair comes free."""
        if register not in self._partner:
            return math.inf
        tenant = self.holder.get(self._partner[register])
        return self._last_needed.get(tenant, 0) if tenant else 0

    def _mismatch(self, register: Register, value: Value) -> float:
        """Values that leave together should share a pair, so that it comes free whole."""
        leaves = self.partner_leaves(register)
        return abs(leaves - self._last_needed.get(value, 0)) if 0 < leaves < math.inf else math.inf

    def _victim_that_spares_pairs(
        self, free: Sequence[Register], allowed: Collection[Register] | None
    ) -> Register | None:
        """If the last free pairs are about to be wanted, something must leave anyway: let it leave now."""
        if len(free) > 2 * self._pairs_kept or any(self._partner.get(each) not in free for each in free):
            return None
        first = bisect.bisect_right(self._pair_positions, self.position)
        coming = self._pair_positions[first : first + len(free) // 2]
        held = [each for each in self._candidates(allowed) if each in self.holder]
        if not held or len(coming) < len(free) // 2 or coming[-1] - self.position > _PAIR_HORIZON:
            return None
        victim = self._victim(held)
        return victim if self.uses[self.holder[victim]][-1] > coming[-1] else None

    def _is_idle(self, register: Register) -> bool:
        """Whether the register points to a buffer that nothing will touch again."""
        uses = self._buffer_uses[self._buffer_of[self.holder[register]]]
        return not uses or uses[-1][0] < self.position

    def free_pair(self) -> tuple[Register, Register] | None:
        self._make_room_for_pair()
        while len(free := self.free()) < 2:
            victim = self._victim([register for register in self.file.order if register in self.holder])
            # The free register's partner will do, if it is almost as good to lose.
            partner = self._partner.get(free[0]) if free else None
            if partner in self.holder and partner not in self.locked:
                urges = [self.urge_to_evict(self.holder[each]) for each in (partner, victim)]
                victim = partner if urges[0] >= _PARTNER_SHARE * urges[1] else victim
            self._evict(victim)
        pairs = [pair for pair in self.file.pairs if not any(register in self.holder for register in pair)]
        if not pairs:
            return self._cleared_pair(free)
        pair = min(pairs, key=lambda each: sum(map(self._needs_saving, each)))
        self.result.touched.update(pair)
        return pair

    def _make_room_for_pair(self) -> None:
        """A value that will be evicted before its next use anyway may as well go now, if that frees a pair."""
        if not self._idle_distance or any(all(each not in self.holder for each in pair) for pair in self.file.pairs):
            return
        for pair in self.file.pairs:
            held = [self.holder[each] for each in pair if each in self.holder]
            if all(self.uses[value][-1] - self.position > self._idle_distance for value in held):
                for register in pair:
                    if register in self.holder:
                        self._evict(register)
                return

    def _cleared_pair(self, free: Sequence[Register]) -> tuple[Register, Register] | None:
        """Moving a lone value out of the way costs the same as doing without a pair, and the pair outlasts this use."""
        options = [
            (self._mismatch(target, self.holder[taken[0]]), order, taken[0], target, pair)
            for order, pair in enumerate(self.file.pairs)
            if len(taken := [register for register in pair if register in self.holder]) == 1
            for target in free
            if target not in pair and not any(map(self._needs_saving, (*pair, target)))
        ]
        if not options:
            return None
        *_, source, target, pair = min(options, key=lambda option: option[:2])
        self._relocate(source, target)
        return pair

    def _relocate(self, source: Register, target: Register) -> None:
        value = self.holder[source]
        self.result.code.append(self.moves.move(target, source))
        self.result.touched.add(target)
        self.vacate(source)
        self.bind(value, target)
        self.locked.discard(target)

    def _victim(self, allowed: Collection[Register] | None) -> Register:
        candidates = self._candidates(allowed)
        if not candidates:
            raise OutOfRegistersError
        return max(candidates, key=lambda register: self.urge_to_evict(self.holder[register]))

    def best_urge(self, allowed: Collection[Register] | None) -> float:
        return max((self.urge_to_evict(self.holder[each]) for each in self._candidates(allowed)), default=0)

    def urge_to_evict(self, value: Value, after: bool = False) -> float:
        if value in self._buffer_of:
            return self._next_access(self._buffer_of[value]) - self.position
        distance = (self.uses[value][-2 if after else -1] - self.position) * self._bias[value]
        if value.constant is not None:
            return distance * self._constant_weight
        return distance * self._clean_weight if value in self.home else distance

    def _next_access(self, buffer: Buffer) -> float:
        uses = self._buffer_uses[buffer]
        for index in range(bisect.bisect_left(uses, self.position, key=lambda use: use[0]), len(uses)):
            position, value = uses[index]
            if value not in self.register_of:
                return position
        return math.inf

    def relocate_or_evict(self, register: Register) -> None:
        """Empty a register that an operand insists on."""
        value = self.holder[register]
        if value.constant is None and (free := [each for each in self.free() if each != register]):
            self._relocate(register, free[0])
        else:
            self._evict(register)

    def _evict(self, register: Register) -> None:
        self.back_up(self.holder[register])
        self.vacate(register)

    def back_up(self, value: Value) -> None:
        if value.constant is None and value not in self.home:
            self._spill_count += 1
            self.set_home(value, Cell(SPILLS, self._spill_count))
            self.result.code.append(self.moves.store(self.home[value], self.register_of[value]))

    # Bookkeeping

    def outlives(self, value: Value) -> bool:
        return len(self.uses[value]) > 1

    def set_home(self, value: Value, cell: Cell) -> None:
        self.home[value] = cell
        self.tenant[cell] = value

    def bind(self, value: Value, register: Register) -> None:
        self.register_of[value] = register
        self.holder[register] = value
        self.locked.add(register)

    def vacate(self, register: Register) -> None:
        if (value := self.holder.pop(register, None)) is not None:
            del self.register_of[value]
