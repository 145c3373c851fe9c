"""Runs a graph on numbers. That only suggests which wires may be equal: no proof rests on it."""

from collections.abc import Mapping, Sequence

from limbsmith.verify.graph import LOGIC, Node, Wire

# A wire's value in each of the samples.
Values = tuple[int, ...]


def input_values(inputs: Mapping[str, Sequence[Wire]], samples: Sequence[Mapping[str, int]]) -> dict[Wire, Values]:
    return {
        wire: tuple(sample[name] >> wire.bits * index & (1 << wire.bits) - 1 for sample in samples)
        for name, wires in inputs.items()
        for index, wire in enumerate(wires)
    }


def simulate(nodes: Sequence[Node], values: dict[Wire, Values]) -> None:
    """Add to the inputs' values those of every wire that the nodes make. None of them may be a whole product."""
    count = len(next(iter(values.values())))
    for node in nodes:
        terms = []
        for coefficient, wires in node.terms:
            term = [coefficient] * count
            for wire in wires:
                term = [x * y for x, y in zip(term, values[wire], strict=True)]
            terms.append(term)
        if node.operation in LOGIC:
            totals = list(map(LOGIC[node.operation], *terms))
        else:
            totals = list(map(sum, zip(*terms, strict=True)))
        bits = node.low.bits
        values[node.low] = tuple(total & (1 << bits) - 1 for total in totals)
        if node.high:
            values[node.high] = tuple(node.high_sign * (total >> bits) & (1 << node.high.bits) - 1 for total in totals)
