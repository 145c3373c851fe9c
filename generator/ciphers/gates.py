"""Circuits of two-input gates: short sums, and an order that keeps few values live."""

import itertools
import operator
import random
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

# The inputs are numbered first, and then each gate as it is made.
Signal = int
# Bit x is a signal's value on input x.
Truth = int
Operation = Callable[[Any, Any], Any]
Value = TypeVar("Value")
Item = TypeVar("Item")

XOR, AND, OR = operator.xor, operator.and_, operator.or_


def and_not(x: Any, y: Any) -> Any:  # noqa: ANN401
    return x & ~y


class Gate(NamedTuple):
    result: Signal
    operation: Operation
    left: Signal
    right: Signal


@dataclass(frozen=True)
class Circuit:
    gates: tuple[Gate, ...]
    outputs: tuple[Signal, ...]

    def __call__(self, inputs: Sequence[Value]) -> list[Value]:
        values = dict(enumerate(inputs))
        for result, operation, left, right in self.gates:
            values[result] = operation(values[left], values[right])
        return [values[output] for output in self.outputs]


class Dice:
    """Breaks ties. It draws only on `random()`, the one sequence that Python keeps from version to version."""

    def __init__(self, seed: int) -> None:
        self._next = random.Random(seed).random

    def pick(self, items: Sequence[Item]) -> Item:
        return items[int(self._next() * len(items))]

    def shuffled(self, items: Iterable[Item]) -> list[Item]:
        return sorted(items, key=lambda _: self._next())


def truth_of(bits: Iterable[int]) -> Truth:
    return sum((bit & 1) << point for point, bit in enumerate(bits))


class Span:
    """The sums of some truth tables, each named by a mask of those that it adds."""

    def __init__(self, truths: Iterable[Truth]) -> None:
        self._rows: dict[int, tuple[Truth, int]] = {}
        for place, truth in enumerate(truths):
            rest, mask = self._reduced(truth)
            if rest:
                self._rows[rest.bit_length()] = rest, mask ^ 1 << place

    def _reduced(self, truth: Truth) -> tuple[Truth, int]:
        mask = 0
        while row := self._rows.get(truth.bit_length()):
            truth, mask = truth ^ row[0], mask ^ row[1]
        return truth, mask

    def __contains__(self, truth: Truth) -> bool:
        return not self._reduced(truth)[0]

    def mask_of(self, truth: Truth) -> int:
        rest, mask = self._reduced(truth)
        assert not rest
        return mask


class Builder:
    def __init__(self, inputs: Iterable[Truth]) -> None:
        self.truths = list(inputs)
        self.inputs = range(len(self.truths))
        self.gates: dict[Signal, Gate] = {}

    def gate(self, operation: Operation, left: Signal, right: Signal) -> Signal:
        result = len(self.truths)
        self.truths.append(operation(self.truths[left], self.truths[right]))
        self.gates[result] = Gate(result, operation, left, right)
        return result

    def include(self, circuit: Circuit, inputs: Sequence[Signal]) -> list[Signal]:
        signals = dict(enumerate(inputs))
        for result, operation, left, right in circuit.gates:
            signals[result] = self.gate(operation, signals[left], signals[right])
        return [signals[output] for output in circuit.outputs]

    def sums(self, basis: Sequence[Signal], wanted: Sequence[Truth], dice: Dice) -> list[Signal]:
        """Boyar and Peralta's heuristic: keep adding the sum of two that brings the wanted sums nearest."""
        span = Span(self.truths[signal] for signal in basis)
        targets = [span.mask_of(truth) for truth in wanted]
        made = {1 << place: signal for place, signal in enumerate(basis)}
        # The fewest of the sums made so far that add up to each mask.
        terms = [mask.bit_count() for mask in range(1 << len(basis))]

        def remoteness(mask: int) -> tuple[int, int]:
            left = [min(terms[target], terms[target ^ mask] + 1) for target in targets]
            return sum(left), -sum(count * count for count in left)

        while missing := [target for target in targets if target not in made]:
            choices = [target for target in missing if terms[target] == 2]
            if not choices:
                scores = {mask: remoteness(mask) for mask, count in enumerate(terms) if count == 2}
                best = min(scores.values())
                choices = [mask for mask, score in scores.items() if score == best]
            mask = dice.pick(choices)
            part = dice.pick([part for part in made if part ^ mask in made])
            made[mask] = self.gate(XOR, made[part], made[part ^ mask])
            terms = [min(count, terms[other ^ mask] + 1) for other, count in enumerate(terms)]
        return [made[target] for target in targets]

    def circuit(self, outputs: Sequence[Signal], milestones: Sequence[Signal] = ()) -> Circuit:
        """Each gate comes when the next milestone needs it, or as soon as it is the last to read an operand."""
        needed: dict[Signal, Gate] = {}

        def visit(signal: Signal) -> None:
            if signal in self.gates and signal not in needed:
                visit(self.gates[signal].left)
                visit(self.gates[signal].right)
                needed[signal] = self.gates[signal]

        for signal in (*milestones, *outputs):
            visit(signal)
        readers = Counter(itertools.chain(outputs, *(gate[2:] for gate in needed.values())))
        order = []
        while needed:
            ready = [gate for gate in needed.values() if gate.left not in needed and gate.right not in needed]
            gate = next((gate for gate in ready if 1 in (readers[gate.left], readers[gate.right])), ready[0])
            readers.subtract(gate[2:])
            order.append(needed.pop(gate.result))
        return Circuit(tuple(order), tuple(outputs))
