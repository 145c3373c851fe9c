"""Register allocation for code with loops, by colouring the graph of values that are live together.

Every operand first gets a value of its own, joined to the real one by a move. Moves then vanish wherever both ends can
share a register. A variable that finds no room is kept in a spare register or in the frame, and its moves remain.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from limbsmith.generator.frame import FRAME
from limbsmith.generator.ir import HOLD, LABEL, LOOP_END, MOVE, Cell, Instruction, Operand, Register, Slot, Value
from limbsmith.generator.register_pool import Moves, OutOfRegistersError

# Sets a register to a constant, or to an argument that came on the stack.
_FETCH = "<fetch>"
# A move in a loop counts as this many outside it.
_LOOP_WEIGHT = 8
_MOST_RETRIES = 40
Place = Literal["working", "spare", "frame"]
Choices = frozenset[Register]


@dataclass(frozen=True)
class Palette:
    """`order` lists the registers, best first. Few instructions can use the `spare` ones.

    A value may have any register in `usual`, unless `special` names it. `parts` gives the halves of register pairs.
    """

    order: Sequence[Register]
    usual: Sequence[Register]
    spare: Sequence[Register] = ()
    special: Mapping[Value, Sequence[Register]] = field(default_factory=dict)
    parts: Mapping[Register, Sequence[Register]] = field(default_factory=dict)
    # The registers that can be loaded from the frame and stored to it, if not all can.
    porters: Sequence[Register] = ()


@dataclass(frozen=True)
class Colouring:
    """Variables that found no register are in the first `frame_limbs` cells of `FRAME`."""

    code: list[Instruction]
    touched: set[Register]
    frame_limbs: int


def colour(
    code: Sequence[Instruction],
    variables: Sequence[Value],
    arrivals: Mapping[Value, Register],
    palette: Palette,
    moves: Moves,
) -> Colouring:
    isolated = _Isolated(code, arrivals, palette, moves)
    graph = _Graph(isolated, variables, palette)
    places: dict[Value, Place] = dict.fromkeys(variables, "frame")
    if (registers := graph.solve(places)) is None:
        raise OutOfRegistersError

    def move_up(variable: Value, place: Place) -> bool:
        nonlocal registers
        if (found := graph.solve(places | {variable: place})) is not None:
            places[variable], registers = place, found
        return found is not None

    busiest_first = sorted(variables, key=graph.weight, reverse=True)
    for variable in busiest_first:
        options: list[Place] = ["spare", "working"] if graph.works_from_spare(variable) else ["working", "spare"]
        any(move_up(variable, place) for place in options)
    for variable in busiest_first:
        if places[variable] == "spare":
            move_up(variable, "working")
    cells = {each: Cell(FRAME, index) for index, each in enumerate(v for v in variables if places[v] == "frame")}
    steps = [real for step in isolated.code for real in _placed(step, registers, cells, moves)]
    touched = {part for register in registers.values() for part in palette.parts.get(register, (register,))}
    return Colouring(steps, touched, len(cells))


def _placed(
    step: Instruction, registers: Mapping[Value, Register], cells: Mapping[Value, Cell], moves: Moves
) -> list[Instruction]:
    if step.mnemonic == MOVE:
        (target,), (source,) = step.writes(), step.reads()
        if target in cells:
            return [moves.store(cells[target], registers[source])]
        if source in cells:
            return [moves.load(registers[target], cells[source])]
        return [] if registers[target] is registers[source] else [moves.move(registers[target], registers[source])]
    if step.mnemonic == _FETCH:
        (value,) = step.writes()
        if value.home:
            return [moves.load(registers[value], value.home)]
        return moves.constant(registers[value], value.constant or 0)
    operands = (registers[_value(each)] if isinstance(each, Slot) else each for each in step.operands)
    return [] if step.mnemonic == HOLD else [step.with_operands(*operands)]


def _value(slot: Slot) -> Value:
    value = slot.writes or slot.reads
    assert value is not None
    return value


class _Isolated:
    """The code with a value of its own in every slot, and the registers that each value may have."""

    def __init__(
        self, code: Sequence[Instruction], arrivals: Mapping[Value, Register], palette: Palette, moves: Moves
    ) -> None:
        self._palette, self._moves = palette, moves
        self.choices: dict[Value, Choices] = {}
        arrived = {value: self._stand_in(value, (register,)) for value, register in arrivals.items()}
        self.code = [Instruction(HOLD, tuple(Slot(writes=each) for each in arrived.values()))]
        for value, stand_in in arrived.items():
            self._move(value, stand_in)
        last_read = {value: position for position, step in enumerate(code) for value in step.reads()}
        assignments = {(*step.writes(), *step.reads()) for step in code if step.mnemonic == MOVE}
        for position, step in enumerate(code):
            match step.operands:
                case Slot(Value() as x, Value() as result) as first, Slot(Value() as y) as second if step.commutes:
                    # Overwrite the operand that is not needed again, unless the result is the other's next value.
                    if last_read[y] == position < last_read[x] and (x, result) not in assignments:
                        step = step.with_operands(Slot(y, result, first.allowed), Slot(x, None, second.allowed))
            self._isolate(step)

    def _kind(self, value: Value) -> Sequence[Register]:
        return self._palette.special.get(value, self._palette.usual)

    def _stand_in(self, value: Value, allowed: Sequence[Register] | None) -> Value:
        self.choices[stand_in := Value(value.limit)] = frozenset(allowed or self._kind(value))
        return stand_in

    def _move(self, target: Value, source: Value) -> None:
        if source.constant is not None or source.home:
            settable = None if source.constant is None else self._moves.constant_registers(source.constant)
            kind = frozenset(self._kind(source))
            source = Value(source.limit, source.home, source.constant)
            self.choices[source] = kind.intersection(settable or kind)
            self.code.append(Instruction(_FETCH, (Slot(writes=source),)))
        for value in (target, source):
            self.choices.setdefault(value, frozenset(self._kind(value)))
        self.code.append(Instruction(MOVE, (Slot(writes=target), Slot(source))))

    def _isolate(self, step: Instruction) -> None:
        if step.mnemonic == MOVE:
            # Both ends may be in the frame.
            (target,), (source,) = step.writes(), step.reads()
            self._move(porter := self._stand_in(target, None), source)
            self._move(target, porter)
            return
        operands: list[Operand] = []
        results = []
        for slot in step.operands:
            if isinstance(slot, Slot):
                own = self._stand_in(_value(slot), slot.allowed)
                if slot.reads:
                    self._move(own, slot.reads)
                if slot.writes:
                    results.append((slot.writes, own))
                slot = Slot(slot.reads and own, slot.writes and own)
            operands.append(slot)
        self.code.append(step.with_operands(*operands))
        for result, own in results:
            self._move(result, own)


def _live_after(code: Sequence[Instruction]) -> list[set[Value]]:
    """Each sweep backwards carries what is live at a loop's start to its end, until that changes nothing."""
    at_label: dict[Operand, set[Value]] = defaultdict(set)
    while True:
        live: set[Value] = set()
        after, settled = [], True
        for step in reversed(code):
            if step.mnemonic == LOOP_END:
                live = live | at_label[step.operands[0]]
            elif step.mnemonic == LABEL and live != at_label[step.operands[0]]:
                at_label[step.operands[0]], settled = live, False
            after.append(live)
            live = live.difference(step.writes()).union(step.reads())
        if settled:
            assert not live, "a value is read before it is written"
            return after[::-1]


class _Groups:
    """Sets of values that will share a register, each known by one of its members."""

    def __init__(self, choices: Mapping[Value, Choices], rivals: Mapping[Value, set[Value]]) -> None:
        self.choices = dict(choices)
        self.rivals = {value: rivals[value] & choices.keys() for value in choices}
        self._joined: dict[Value, Value] = {}

    def leader(self, value: Value) -> Value:
        while value in self._joined:
            value = self._joined[value]
        return value

    def join(self, first: Value, second: Value) -> None:
        """Does nothing if they cannot share a register."""
        first, second = self.leader(first), self.leader(second)
        if first is second or first not in self.choices or second not in self.choices or second in self.rivals[first]:
            return
        common, rivals = self.choices[first] & self.choices[second], self.rivals[first] | self.rivals[second]
        if not common or (len(common) == 1 and any(self.choices[each] == common for each in rivals)):
            return
        for rival in self.rivals.pop(second):
            self.rivals[rival].remove(second)
            self.rivals[rival].add(first)
        del self.choices[second]
        self.choices[first], self.rivals[first], self._joined[second] = common, rivals, first


class _Graph:
    def __init__(self, isolated: _Isolated, variables: Sequence[Value], palette: Palette) -> None:
        self._palette, self._values = palette, list(isolated.choices)
        rivals: dict[Value, set[Value]] = defaultdict(set)
        moves: list[tuple[int, Value, Value]] = []
        weight = 1
        for step, live in zip(isolated.code, _live_after(isolated.code), strict=True):
            copied = set(step.reads()) if step.mnemonic == MOVE else set()
            for value in step.writes():
                for other in live.union(step.writes()) - copied - {value}:
                    rivals[value].add(other)
                    rivals[other].add(value)
                moves += [(weight, value, source) for source in copied]
            weight = {LABEL: weight * _LOOP_WEIGHT, LOOP_END: weight // _LOOP_WEIGHT}.get(step.mnemonic, weight)
        moves.sort(key=lambda move: -move[0])
        self._groups = _Groups(isolated.choices, rivals)
        self._variable_moves = []
        for weight, target, source in moves:
            if target in variables or source in variables:
                self._variable_moves.append((weight, target, source))
            else:
                self._groups.join(target, source)
        units = {each: set(palette.parts.get(each, (each,))) for each in palette.order}
        self._overlapping = {each: {other for other in units if units[each] & units[other]} for each in units}

    def _partners(self, variable: Value) -> Iterator[tuple[int, Value]]:
        for weight, target, source in self._variable_moves:
            if variable in (target, source):
                yield weight, self._groups.leader(source if variable is target else target)

    def weight(self, variable: Value) -> int:
        return sum(weight for weight, _ in self._partners(variable))

    def works_from_spare(self, variable: Value) -> bool:
        """Whether most of its uses take a spare register as well as any other."""
        spare, choices = self._palette.spare, self._groups.choices
        return sum(-w if choices[each].isdisjoint(spare) else w for w, each in self._partners(variable)) > 0

    def solve(self, places: Mapping[Value, Place]) -> dict[Value, Register] | None:
        """A register for each value that is not in the frame, if the search finds one."""
        spare, choices = frozenset(self._palette.spare), {}
        for value, allowed in self._groups.choices.items():
            if value not in places:
                choices[value] = allowed
            elif places[value] != "frame":
                choices[value] = allowed & spare if places[value] == "spare" else allowed
        for variable, place in places.items():
            for _, partner in self._partners(variable) if place == "frame" and self._palette.porters else ():
                choices[partner] = choices[partner].intersection(self._palette.porters)
        groups = _Groups(choices, self._groups.rivals)
        for _, target, source in self._variable_moves:
            groups.join(self._groups.leader(target), self._groups.leader(source))
        if (registers := self._search(groups)) is None:
            return None
        leaders = {value: groups.leader(self._groups.leader(value)) for value in self._values}
        return {value: registers[leader] for value, leader in leaders.items() if leader in registers}

    def _search(self, groups: _Groups) -> dict[Value, Register] | None:
        """Always serve the group that has the fewest registers left, and go back a little when one has none."""
        retries = _MOST_RETRIES

        def extend(left: dict[Value, Choices]) -> dict[Value, Register] | None:
            nonlocal retries
            if not left:
                return {}
            value = min(left, key=lambda each: (len(left[each]), -len(groups.rivals[each])))
            rivals, allowed = groups.rivals[value], left.pop(value)
            for register in (each for each in self._palette.order if each in allowed):
                taken = self._overlapping[register]
                rest = extend({each: free - taken if each in rivals else free for each, free in left.items()})
                if rest is not None:
                    return rest | {value: register}
                if (retries := retries - 1) < 0:
                    break
            return None

        return extend(dict(groups.choices))
