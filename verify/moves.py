"""Restates a correction by conditional moves as the masked addition that the algebraic proof knows.

If d = y - k, word by word through one chain of borrows, then y = d + k but for the last carry. So taking y for d where
a bit is set is adding bit * k to d.
"""

import dataclasses

from limbsmith.verify.graph import Graph, Node, Term, Wire
from limbsmith.verify.lifter import Lifted


def without_moves(lifted: Lifted) -> tuple[Lifted, set[Wire]]:
    """The same meaning, and the bits of the moves that were restated. Any other move stays as it is."""
    differences = {node.low: node for node in lifted.graph.nodes if node.operation == "split" and node.high_sign < 0}
    # By a move's bit and the borrow out of its word of d: the carry out of that word of d + bit * k.
    carries: dict[tuple[Wire, Wire | None], Wire] = {}
    read = {wire for node in lifted.graph.nodes for _, wires in node.terms for wire in wires} | {*lifted.output}
    nodes = []
    for node in lifted.graph.nodes:
        if (move := _move(node)) and node.high not in read and move[1] in differences and move[1].bits == node.low.bits:
            bit, kept, taken = move
            if parts := _subtrahend(differences[kept], taken):
                (scale, factors), borrow = parts
                if borrow is None or (bit, borrow) in carries:
                    terms: list[Term] = [(1, (kept,)), *[(scale, (bit, *factors))] * (scale > 0)]
                    terms += [(1, (carries[bit, borrow],))] if borrow else []
                    carries[bit, differences[kept].high] = carry = Wire(1)
                    node = dataclasses.replace(node, terms=terms, high=carry)
        nodes.append(node)
    return dataclasses.replace(lifted, graph=Graph(nodes)), {bit for bit, _ in carries}


def _move(node: Node) -> tuple[Wire, Wire, Wire] | None:
    """The bit, x and y, if the node is x - bit * x + bit * y."""
    match node.terms:
        case [(1, (x,)), (-1, (bit, same)), (1, (again, y))] if node.operation == "split" and node.high_sign > 0:
            if same is x and again is bit and bit.bits == 1 and y.bits <= node.low.bits:
                return bit, x, y
    return None


def _subtrahend(difference: Node, minuend: Wire) -> tuple[Term, Wire | None] | None:
    """The word, a constant or a wire, and any borrow, if the node takes just those from the minuend."""
    terms = {wires: coefficient for coefficient, wires in difference.terms}
    constant = -terms.pop((), 0)
    if terms.pop((minuend,), 0) != 1 or not 0 <= constant < 1 << difference.low.bits:
        return None
    if any(coefficient != -1 or len(wires) != 1 for wires, coefficient in terms.items()):
        return None
    word: Term = constant, ()
    taken = sorted((wire for (wire,) in terms), key=lambda wire: wire.bits)
    if taken and not constant and 1 < taken[-1].bits <= difference.low.bits:
        word = 1, (taken.pop(),)
    match taken:
        case []:
            return word, None
        case [borrow]:
            return word, borrow
    return None
