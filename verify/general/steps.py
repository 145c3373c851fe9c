"""Joins the steps in which C adds three words, so that each limb has one sum and one carry."""

import dataclasses
from collections import defaultdict
from collections.abc import Sequence

from limbsmith.verify.general.sums import Sum, combined, extent
from limbsmith.verify.graph import Node, Wire, live_nodes


def joined_steps(nodes: Sequence[Node], results: Sequence[Wire]) -> list[Node]:
    """Two sums become one where only the second reads the first's word, and their carries are only read added up."""
    kept = [dataclasses.replace(node) for node in live_nodes(nodes, results)[0]]
    readers: dict[Wire | None, set[Node]] = defaultdict(set)
    for node in kept:
        _note_reader(node, readers)
    sums: dict[Wire, Node] = {}
    for second in (node for node in kept if node.operation == "split"):
        for first in [sums[wires[0]] for scale, wires in second.terms if scale == 1 and wires and wires[0] in sums]:
            hidden = not any(wire in results for wire in (first.low, first.high, second.high))
            if hidden and readers[first.low] == {second} and first.low.bits == second.low.bits:
                _join(first, second, readers)
        sums[second.low] = second
    return kept


def _note_reader(node: Node, readers: dict[Wire | None, set[Node]]) -> None:
    for _, wires in node.terms:
        for wire in wires:
            readers[wire].add(node)


def _join(first: Node, second: Node, readers: dict[Wire | None, set[Node]]) -> None:
    assert first.high and second.high
    users = readers[first.high] | readers[second.high]
    scales = {user: _weight(user, first.high) for user in users}
    if _weight(second, first.low) != 1 or second in users or first.high.bits > 1:
        return
    for user, scale in scales.items():
        if not scale or scale * first.high_sign * second.high_sign != _weight(user, second.high):
            return
    bits = first.low.bits
    total = combined((1, _total(first)), (1, _total(second)), (-1, {(first.low,): 1}))
    least, most = extent(total, lambda wire: (1 << wire.bits) - 1)
    sign, whole = (-1, 0) if least < 0 and most >> bits <= 0 else (1, least >> bits)
    carry = Wire(max((most >> bits) - whole if sign > 0 else -(least >> bits), 1).bit_length())
    change: Sum = {(carry,): sign, (): whole, (first.high,): -first.high_sign, (second.high,): -second.high_sign}
    for user, scale in scales.items():
        _set_total(user, combined((1, _total(user)), (scale * first.high_sign, change)))
    _set_total(second, combined((1, total), (-whole << bits, {(): 1})))
    second.high, second.high_sign, readers[carry] = carry, sign, users
    for _, wires in first.terms:
        for wire in wires:
            readers[wire].discard(first)
    _note_reader(second, readers)


def _weight(node: Node, wire: Wire) -> int:
    """The wire's coefficient in a sum, or 0 if the node reads it in any other way."""
    terms = [(scale, wires) for scale, wires in node.terms if wire in wires]
    return terms[0][0] if node.operation in ("split", "exact") and [len(wires) for _, wires in terms] == [1] else 0


def _total(node: Node) -> Sum:
    return combined(*((scale, {wires: 1}) for scale, wires in node.terms))


def _set_total(node: Node, total: Sum) -> None:
    node.terms = [(scale, wires) for wires, scale in total.items()]
