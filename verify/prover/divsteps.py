"""Proves a batch of divsteps equal, step by step, to their definition on words.

That the words give what the contract says of whole numbers takes three facts, each a short induction on the steps:
step i reads only the low i + 1 bits of f and g; after k steps a negated entry fits k + 1 bits, so a row can be kept as
u + 2^half * v; and the matrix of two rounds is the product of theirs.
"""

from collections.abc import Mapping, Sequence

from limbsmith.targets.inversion import InversionContract
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.graph import Datum, Graph, Wire, live_nodes
from limbsmith.verify.lifter import Lifted
from limbsmith.verify.prover.equivalence import Equivalence
from limbsmith.verify.prover.simulation import input_values, simulate

Number = list[Datum]
Column = tuple[Number, Number]


def prove_divsteps(contract: InversionContract, lifted: Lifted, samples: Sequence[dict[str, int]]) -> None:
    model = _Model(contract, lifted.inputs)
    code, _ = live_nodes(lifted.graph.nodes, (word for word in lifted.output if isinstance(word, Wire)))
    values = input_values(lifted.inputs, samples)
    simulate([*code, *model.graph.nodes], values)
    failure = NotProvedError("value", f"cannot show that {contract.equation}")
    pairs = [pair for pair in zip(lifted.output, model.output, strict=True) if pair[0] != pair[1]]
    wires = [(ours, theirs) for ours, theirs in pairs if isinstance(ours, Wire) and isinstance(theirs, Wire)]
    for index, sample in enumerate(samples):
        if len(wires) < len(pairs) or any(values[ours][index] != values[theirs][index] for ours, theirs in wires):
            failure.suspects.append(sample)
            raise failure
    equivalence = Equivalence(code, model.graph.nodes, values)
    for results in model.stages:
        equivalence.pass_stage([word for word in results if isinstance(word, Wire)])
    if not all(equivalence.are_equal(*pair) for pair in wires):
        raise failure


class _Model:
    """Numbers are lists of limbs, and wrap."""

    def __init__(self, contract: InversionContract, inputs: Mapping[str, Sequence[Wire]]) -> None:
        self.graph = Graph()
        self.stages: list[Number] = []
        self._bits = contract.limb_bits
        self._steps = contract.steps // contract.rounds
        limbs, ones = contract.entry_limbs, (1 << self._bits) - 1
        self._z: Number = [*inputs["state"][4 * limbs :]]
        self._values: Column = [*inputs["a"][:limbs]], [*inputs["a"][contract.signed_limbs :][:limbs]]
        if contract.rounds == 1:
            (u, q), (v, r) = self._round([([ones] * limbs, [0] * limbs), ([0] * limbs, [ones] * limbs)])
            matrix = [*u, *v, *q, *r]
        else:
            first, second = self._packed_round(), self._packed_round()
            matrix = [
                self.graph.split(((1, x, above), (1, y, below)), self._bits)[0]
                for x, y in second
                for above, below in zip(*first, strict=True)
            ]
            self.stages.append(matrix)
        self.output = [*matrix, *self._z]

    def _packed_round(self) -> list[tuple[Datum, Datum]]:
        graph, bits, half = self.graph, self._bits, self._bits // 2
        (column,) = self._round([([(1 << bits) - 1], [(1 << bits) - (1 << half)])])
        rows = []
        for (row,) in column:
            low = graph.shift_right(graph.shift_left(row, half, bits)[0], half, bits, signed=True)[0]
            rows.append((low, graph.shift_right(graph.subtract(row, low, 0, bits)[0], half, bits, signed=True)[0]))
        self.stages.append([entry for row in rows for entry in row])
        return rows

    def _round(self, columns: list[Column]) -> list[Column]:
        for _ in range(self._steps):
            z, (f, g) = self._z, self._values
            odd = self.graph.split(((1, g[0]),), 1)[0]
            exchange = self.graph.logic("and", odd, self.graph.split(((1, z[-1]),), self._bits - 1)[1], 1)
            self._z = self._limbs(
                self._sum(len(z), (1, 1, z), (-2, exchange, z), (-1, exchange, [1]), (-1, 1, [1])), len(z)
            )
            f, g = (self._limbs(each, len(f)) for each in self._stepped((f, g), odd, exchange, is_matrix=False))
            self._values = f, g
            stepped = (self._stepped(column, odd, exchange, is_matrix=True) for column in columns)
            columns = [(self._limbs(upper, len(f)), self._limbs(lower, len(f))) for upper, lower in stepped]
            self.stages.append([*self._z, *f, *g, *(limb for upper, lower in columns for limb in (*upper, *lower))])
        return columns

    def _stepped(self, column: Column, odd: Datum, exchange: Datum, is_matrix: bool) -> tuple[Datum, Datum]:
        """Where g is halved, the matrix has its upper row doubled."""
        (upper, lower), scale = column, 2 if is_matrix else 1
        above = self._sum(len(upper), (scale, 1, upper), (-scale, exchange, upper), (scale, exchange, lower))
        below = self._sum(len(upper), (1, 1, lower), (1, odd, upper), (-2, exchange, upper))
        return above, below if is_matrix else self.graph.split(((1, below),), 1)[1]

    def _sum(self, limbs: int, *terms: tuple[int, Datum, Number]) -> Datum:
        """Each term is a constant times a bit times a number."""
        products = [
            (constant << self._bits * index, bit, limb)
            for constant, bit, number in terms
            for index, limb in enumerate(number)
        ]
        return self.graph.split(products, limbs * self._bits)[0]

    def _limbs(self, whole: Datum, count: int) -> Number:
        limbs = []
        for _ in range(count):
            limb, whole = self.graph.split(((1, whole),), self._bits)
            limbs.append(limb)
        return limbs
