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
# Code that folds constants or joins sums can need the stages before the last one, too.
_DEPTHS = (1, 2, 3)
_MOST_WIRES = 200
_MOST_QUERIES = 400
# z3's own count of work, which does not vary from run to run as time does.
_RESOURCE_LIMIT = 5_000_000


class _Gate(NamedTuple):
    """A wire of a query, made from earlier ones by their positions. With no `operation` it is any value.

    It is `bits` bits of sign * (S >> start), where S is the sum or the logic of the terms.
    """

    bits: int
    operation: str = ""
    terms: tuple[tuple[int, tuple[int, ...]], ...] = ()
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

    def pass_stage(self, results: Sequence[Wire]) -> None:
        """Find the code's own wires for these, which the model makes from the results of earlier stages."""
        fresh = [wire for wire in results if wire in self._maker and wire not in self._stage_of]
        found: dict[Wire, Wire] = {}
        for result in fresh:
            for wire in self._alike.get(self._values[result], ()):
                if wire not in self._proved_equal and wire not in found and self.are_equal(wire, result):
                    found[wire] = result
        self._stage += 1
        self._proved_equal |= found
        self._stage_of |= dict.fromkeys(fresh, self._stage)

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
    solver = z3.SolverFor("QF_BV")
    solver.set("rlimit", _RESOURCE_LIMIT)
    solver.add(_resized(first, bits) != _resized(second, bits))
    return bool(solver.check() == z3.unsat)


def _vector(gate: _Gate, gates: Sequence[_Gate], vectors: Sequence[Expression]) -> Expression:
    """The sum is needed only modulo 2^width."""
    width = gate.start + gate.bits
    terms = []
    for coefficient, positions in gate.terms:
        term = z3.BitVecVal(1, width)
        # In one order, so that the code's product and the model's are one expression. Units go last.
        for order, position in enumerate(sorted(positions, key=lambda each: (gates[each].is_unit, each))):
            factor = vectors[position]
            if not order:
                term = _resized(factor, width)
            elif gates[position].is_unit:
                term = _times_unit(term, factor)
            else:
                term = term * _resized(factor, width)
        terms.append(term if coefficient == 1 else -term if coefficient == -1 else term * coefficient)
    total = functools.reduce(LOGIC.get(gate.operation, operator.add), terms)
    result = z3.Extract(width - 1, gate.start, total)
    return result if gate.sign == 1 else -result


def _times_unit(term: Expression, unit: Expression) -> Expression:
    """Without a multiplier, which z3 is slow to see through. Were the factor anything else, so might the product be."""
    bits, width = unit.size(), term.size()
    times_ones = term if bits == 1 else (term << bits) - term if bits < width else -term
    rest = z3.If(unit == 1, term, z3.If(unit == -1, times_ones, z3.FreshConst(term.sort())))
    return z3.If(unit == 0, z3.BitVecVal(0, width), rest)


def _resized(vector: Expression, bits: int) -> Expression:
    if vector.size() == bits:
        return vector
    return z3.ZeroExt(bits - vector.size(), vector) if vector.size() < bits else z3.Extract(bits - 1, 0, vector)
