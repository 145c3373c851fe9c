"""Proves that code computes what a model does, where both are too long for one query and the model has stages.

Simulation suggests which wire of the code equals each result of a stage, and z3 proves it from the stage before. Such a
wire then stands for the model's in later queries. A wrong suggestion can only make the proof fail.
"""

import functools
import operator
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import z3

from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.graph import LOGIC, Node, Wire
from limbsmith.verify.prover.simulation import Values

Expression = Any
# A coefficient, and the positions of its factors.
_Term = tuple[int, tuple[int, ...]]
# Code that folds constants or joins sums can need the stages before the last one, too.
_DEPTHS = (1, 2, 3)
_MOST_WIRES = 200
_MOST_QUERIES = 400
# z3's own count of work, which does not vary from run to run as time does.
_RESOURCE_LIMIT = 3_000_000


class _Gate(NamedTuple):
    """A wire of a query, made from earlier ones by their positions. With no `operation` it is any value.

    It is `bits` bits of sign * (S >> start), where S is the sum or the logic of the terms.
    """

    bits: int
    operation: str = ""
    terms: tuple[_Term, ...] = ()
    start: int = 0
    sign: int = 1
    # It seems to be always 0, 1 or all ones.
    is_unit: bool = False


class _Query(NamedTuple):
    gates: tuple[_Gate, ...]
    first: int
    second: int


class _TooLongError(Exception):
    pass


class Equivalence:
    """`values` holds a simulation of both lists of nodes, which share their inputs."""

    def __init__(self, code: Sequence[Node], model: Sequence[Node], values: Mapping[Wire, Values]) -> None:
        self._maker = {wire: node for node in (*code, *model) for wire in (node.low, node.high) if wire}
        self._values = values
        self._alike: dict[Values, list[Wire]] = defaultdict(list)
        for wire in (wire for node in code for wire in (node.low, node.high) if wire):
            self._alike[values[wire]].append(wire)
        self._proved_equal: dict[Wire, Wire] = {}
        self._stage_of: dict[Wire, int] = {}
        self._stage = 0
        # Steps repeat, and so do their queries.
        self._answers: dict[_Query, bool] = {}

    def pass_stage(self, results: Sequence[Wire]) -> bool:
        """Find the code's own wires for these, which the model makes from the results of earlier stages.

        False if the code seems to make one of them, but cannot be shown to.
        """
        fresh = [wire for wire in results if wire in self._maker and wire not in self._stage_of]
        found: dict[Wire, Wire] = {}
        for result in fresh:
            for wire in self._alike.get(self._values[result], ()):
                if wire not in self._proved_equal and wire not in found and self.are_equal(wire, result):
                    found[wire] = result
        self._stage += 1
        self._proved_equal |= found
        self._stage_of |= dict.fromkeys(fresh, self._stage)
        alike = (self._alike.get(self._values[result]) for result in fresh)
        return all(any(wire in self._proved_equal for wire in wires) for wires in alike if wires)

    def are_equal(self, in_code: Wire, in_model: Wire) -> bool:
        for depth in _DEPTHS:
            try:
                query = self._query(in_code, in_model, self._stage + 1 - depth)
            except _TooLongError:
                return False
            if query not in self._answers:
                if len(self._answers) >= _MOST_QUERIES:
                    raise NotProvedError("value", "the proof did not finish within its work budget")
                self._answers[query] = _holds(query)
            if self._answers[query]:
                return True
        return False

    def _query(self, first: Wire, second: Wire, last_free_stage: int) -> _Query:
        gates: list[_Gate] = []
        positions: dict[Wire, int] = {}
        visited = 0

        def place(wire: Wire) -> int:
            nonlocal visited
            wire = self._proved_equal.get(wire, wire)
            if wire not in positions:
                if (visited := visited + 1) > _MOST_WIRES:
                    raise _TooLongError
                gate, node = _Gate(wire.bits), self._maker.get(wire)
                if node and self._stage_of.get(wire, last_free_stage + 1) > last_free_stage:
                    terms = tuple([(coefficient, tuple(map(place, wires))) for coefficient, wires in node.terms])
                    start, sign = (0, 1) if wire is node.low else (node.low.bits, node.high_sign)
                    is_unit = set(self._values[wire]) <= {0, 1, (1 << wire.bits) - 1}
                    gate = _Gate(wire.bits, node.operation, terms, start, sign, is_unit)
                positions[wire] = len(gates)
                gates.append(gate)
            return positions[wire]

        ends = place(first), place(second)
        return _Query(tuple(gates), *ends)


def _holds(query: _Query) -> bool:
    if query.first == query.second:
        return True
    vectors: list[Expression] = []
    for gate in query.gates:
        vectors.append(
            _vector(gate, query.gates, vectors) if gate.operation else z3.FreshConst(z3.BitVecSort(gate.bits))
        )
    first, second = vectors[query.first], vectors[query.second]
    bits = max(first.size(), second.size())
    solver = z3.SimpleSolver()
    solver.set("rlimit", _RESOURCE_LIMIT)
    solver.add(_resized(first, bits) != _resized(second, bits))
    if (verdict := solver.check()) == z3.unknown:
        raise NotProvedError("value", "z3 did not finish within its work budget")
    return bool(verdict == z3.unsat)


def _vector(gate: _Gate, gates: Sequence[_Gate], vectors: Sequence[Expression]) -> Expression:
    """The sum is needed only modulo 2^width."""
    width = gate.start + gate.bits
    if gate.operation in LOGIC:
        total = LOGIC[gate.operation](*(_sum([term], width, vectors) for term in gate.terms))
    else:
        total = _sum_by_cases(gate.terms, width, gates, vectors)
    result = z3.Extract(width - 1, gate.start, total)
    return result if gate.sign == 1 else -result


def _sum_by_cases(
    terms: Sequence[_Term], width: int, gates: Sequence[_Gate], vectors: Sequence[Expression]
) -> Expression:
    """z3 is slow to see through a multiplier, so a factor that is 0, 1 or all ones becomes a choice of sums."""
    units = [each for _, factors in terms if len(factors) > 1 for each in factors if gates[each].is_unit]
    if not units:
        return _sum(terms, width, vectors)
    unit = min(units, key=lambda each: gates[each].bits)
    # Were the factor anything else after all, so might the sum be.
    total = z3.FreshConst(z3.BitVecSort(width))
    for value in sorted({0, 1, (1 << gates[unit].bits) - 1}):
        fixed: dict[tuple[int, ...], int] = defaultdict(int)
        for coefficient, factors in terms:
            fixed[tuple(each for each in factors if each != unit)] += coefficient * value ** factors.count(unit)
        case = _sum_by_cases([(each, rest) for rest, each in fixed.items() if each], width, gates, vectors)
        total = case if (value, gates[unit].bits) == (0, 1) else z3.If(vectors[unit] == value, case, total)
    return total


def _sum(terms: Sequence[_Term], width: int, vectors: Sequence[Expression]) -> Expression:
    """In one order, so that the code's sum and the model's tend to be one expression."""
    total = z3.BitVecVal(0, width)
    for factors, coefficient in sorted((sorted(factors), each % (1 << width)) for each, factors in terms):
        size = min(coefficient, (1 << width) - coefficient)
        scale = [] if size == 1 and factors else [z3.BitVecVal(size, width)]
        product = functools.reduce(operator.mul, [*scale, *(_resized(vectors[each], width) for each in factors)])
        total = total + product if size == coefficient else total - product
    return total


def _resized(vector: Expression, bits: int) -> Expression:
    if vector.size() == bits:
        return vector
    return z3.ZeroExt(bits - vector.size(), vector) if vector.size() < bits else z3.Extract(bits - 1, 0, vector)
