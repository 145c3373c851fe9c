"""Proves lookup kernels, and makes inputs for them.

The lifter has shown that no branch or address depends on the index. Here each index in turn is put into the graph, with
the table left unknown, and every limb of the output must come out as the very wire that the table holds.
"""

import itertools
import random
from collections.abc import Iterator, Sequence

from limbsmith.targets.lookup import INDEX, LookupContract
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.graph import LOGIC, Node, Term, Wire, live_nodes
from limbsmith.verify.lifter import Lifted

# A wire that is not in here stands for itself.
Known = dict[Wire, int | Wire]


def prove_lookup(contract: LookupContract, lifted: Lifted) -> None:
    nodes, _ = live_nodes(lifted.graph.nodes, [word for word in lifted.output if isinstance(word, Wire)])
    table = lifted.inputs["a"]
    for index in range(contract.entries):
        known = _with_index(index, lifted, nodes)
        for place, word in enumerate(lifted.output):
            if isinstance(word, int) or known.get(word, word) is not table[index * contract.limbs + place]:
                failure = NotProvedError("value", f"cannot show that limb {place} is right when {INDEX} is {index}")
                failure.suspects.append({"a": _random_table(contract, random.Random(index)), INDEX: index})
                raise failure


def _with_index(index: int, lifted: Lifted, nodes: Sequence[Node]) -> Known:
    known: Known = {}
    pieces, rest = lifted.inputs[INDEX], index
    # A register that is wider than the argument holds anything above it, so only its low bits are known.
    padded = [(1, (piece,)) for piece in pieces if piece.bits > lifted.int_bits]
    for piece in () if padded else pieces:
        rest, known[piece] = divmod(rest, 1 << piece.bits)
    for node in nodes:
        if node.operation in LOGIC:
            _settle_logic(node, known)
        elif node.operation == "split" and padded and node.terms == padded and node.low.bits <= lifted.int_bits:
            known[node.low] = index % (1 << node.low.bits)
        elif node.operation in ("split", "exact"):
            _settle_sum(node, known)
    return known


def _settle_logic(node: Node, known: Known) -> None:
    x, y = (_operand(term, known) for term in node.terms)
    if isinstance(x, int):
        x, y = y, x
    if isinstance(x, int) and isinstance(y, int):
        known[node.low] = LOGIC[node.operation](x, y)
    elif y == 0:
        known[node.low] = 0 if node.operation == "and" else x
    elif node.operation == "and" and isinstance(x, Wire) and isinstance(y, int) and (y + 1) % (1 << x.bits) == 0:
        known[node.low] = x


def _operand(term: Term, known: Known) -> int | Wire:
    constant, wires = term
    return known.get(wires[0], wires[0]) if wires else constant


def _settle_sum(node: Node, known: Known) -> None:
    """Settles a sum that comes to a constant, or to one wire that fits."""
    constant = 0
    weights: dict[Wire, int] = {}
    for coefficient, wires in node.terms:
        unknown = []
        for wire in wires:
            factor = known.get(wire, wire)
            if isinstance(factor, int):
                coefficient *= factor
            else:
                unknown.append(factor)
        if not unknown:
            constant += coefficient
        elif coefficient:
            if len(unknown) > 1:
                return
            weights[unknown[0]] = weights.get(unknown[0], 0) + coefficient
    left = [wire for wire, weight in weights.items() if weight]
    if not left:
        high, known[node.low] = divmod(constant, 1 << node.low.bits)
    elif len(left) == 1 and weights[left[0]] == 1 and not constant and left[0].bits <= node.low.bits:
        high, known[node.low] = 0, left[0]
    else:
        return
    if node.high:
        known[node.high] = node.high_sign * high


def _random_table(contract: LookupContract, rng: random.Random) -> int:
    return rng.getrandbits(contract.arrays["a"] * contract.limb_bits)


def lookup_samples(contract: LookupContract, int_bits: int) -> Iterator[dict[str, int]]:
    """Every index in turn, from both ends, since a long kernel sees few cases."""
    rng = random.Random(f"lookup {contract.entries} {contract.bits}")
    order = sorted(range(contract.entries), key=lambda index: min(index, contract.entries - 1 - index))
    for index in itertools.cycle(order):
        yield {"a": _random_table(contract, rng), INDEX: index}
