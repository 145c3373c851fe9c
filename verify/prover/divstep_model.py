"""A batch of divsteps, defined on words.

That the words give what the contract says of whole numbers takes four facts, each a short induction on the steps:
step i reads only the low i + 1 bits of f and g; f and g get no longer; after k steps a negated entry fits k + 1 signed
bits, so that numbers which share a word can be told apart; and the matrix of several rounds is the product of theirs.
"""

from collections.abc import Mapping, Sequence

from limbsmith.targets.inversion import InversionContract
from limbsmith.verify.graph import Datum, Graph, Wire

Number = list[Datum]
Column = tuple[Number, Number]
Matrix = list[list[Datum]]


class DivstepModel:
    """Numbers are lists of limbs, and wrap. Each of the `stages` is made from the ones before it."""

    def __init__(self, contract: InversionContract, inputs: Mapping[str, Sequence[Wire]]) -> None:
        self.graph = Graph()
        self.stages: list[Number] = []
        self._bits = contract.limb_bits
        self._ones = (1 << self._bits) - 1
        self._steps = contract.steps // contract.rounds
        limbs = contract.entry_limbs
        self._z: Number = [*inputs["state"][4 * limbs :]]
        values: Column = [*inputs["a"][:limbs]], [*inputs["a"][contract.signed_limbs :][:limbs]]
        rows = (self._one_round, self._with_packed_rows, self._all_packed)[contract.rounds - 1](values)
        self.output = [*rows[0], *rows[1], *self._z]

    def _one_round(self, values: Column) -> Matrix:
        minus_one: Number = [self._ones] * len(values[0])
        zero: Number = [0] * len(values[0])
        _, ((u, q), (v, r)) = self._round(values, [(minus_one, zero), (zero, minus_one)])
        return [[*u, *v], [*q, *r]]

    def _with_packed_rows(self, values: Column) -> Matrix:
        """A row is u + 2^half * v."""
        half, matrices = self._bits // 2, []
        for _ in range(2):
            values, (column,) = self._round(values, [([self._ones], [-1 << half & self._ones])])
            rows = []
            for (word,) in column:
                u = self._signed_field(word, 0, half)
                rows.append([u, self._signed_field(self.graph.subtract(word, u, 0, self._bits)[0], half, half)])
            matrices.append(self._staged(rows))
        return self._product(matrices[1], matrices[0])

    def _all_packed(self, values: Column) -> Matrix:
        """A round of j steps ends at f + 2^j * u + 2^(2j + 1) * v and the like for g, from j signed bits of each."""
        j, undivided = self._steps, list(values)
        matrix: Matrix = []
        for done in range(0, 3 * j, j):
            f, g = (self._signed_field(word, done, j) for (word,) in undivided)
            upper, lower = self._staged([[self._plus(f, -1 << 2 * j)], [self._plus(g, -1 << 3 * j + 1)]])
            rows = []
            for (word,) in self._round((upper, lower), [], is_signed=True)[0]:
                rounded = self._plus(word, 1 << j - 1)
                v = self._signed_field(self._plus(rounded, 1 << 2 * j), 2 * j + 1, self._bits - 2 * j - 1)
                rows.append([self._signed_field(rounded, j, j + 1), v])
            undivided = self._product(self._staged(rows), undivided)
            matrix = self._product(rows, matrix) if matrix else rows
        return matrix

    def _round(self, values: Column, columns: list[Column], is_signed: bool = False) -> tuple[Column, list[Column]]:
        """Where g is halved, the matrix has its upper row doubled."""
        graph, limbs = self.graph, len(values[0])
        for _ in range(self._steps):
            z = self._z
            odd = graph.split(((1, values[1][0]),), 1)[0]
            exchange = graph.logic("and", odd, graph.split(((1, z[-1]),), self._bits - 1)[1], 1)
            # z - 1, or after an exchange -z - 2.
            self._z = self._limbs(self._sum((1, 1, z), (-2, exchange, z), (-1, exchange, [1]), (-1, 1, [1])), len(z))
            f, twice_g = self._stepped(values, odd, exchange, scale=1)
            g = graph.shift_right(twice_g, 1, limbs * self._bits, is_signed)[0]
            values = self._limbs(f, limbs), self._limbs(g, limbs)
            stepped = (self._stepped(column, odd, exchange, scale=2) for column in columns)
            columns = [(self._limbs(upper, limbs), self._limbs(lower, limbs)) for upper, lower in stepped]
            self._staged([self._z, *values, *(number for column in columns for number in column)])
        return values, columns

    def _stepped(self, column: Column, odd: Datum, exchange: Datum, scale: int) -> tuple[Datum, Datum]:
        upper, lower = column
        return (
            self._sum((scale, 1, upper), (-scale, exchange, upper), (scale, exchange, lower)),
            self._sum((1, 1, lower), (1, odd, upper), (-2, exchange, upper)),
        )

    def _product(self, left: Matrix, right: Matrix) -> Matrix:
        columns = list(zip(*right, strict=True))
        return self._staged(
            [[self._sum((1, x, [above]), (1, y, [below])) for above, below in columns] for x, y in left]
        )

    def _staged(self, numbers: Matrix) -> Matrix:
        self.stages.append([word for number in numbers for word in number])
        return numbers

    def _plus(self, word: Datum, constant: int) -> Datum:
        return self.graph.add(word, constant & self._ones, 0, self._bits)[0]

    def _signed_field(self, word: Datum, start: int, bits: int) -> Datum:
        at_top = self.graph.shift_left(word, self._bits - start - bits, self._bits)[0]
        return self.graph.shift_right(at_top, self._bits - bits, self._bits, signed=True)[0]

    def _sum(self, *terms: tuple[int, Datum, Number]) -> Datum:
        """Each term is a constant times a word times a number. The sum is as long as the first number."""
        products = [
            (constant << self._bits * index, word, limb)
            for constant, word, number in terms
            for index, limb in enumerate(number)
        ]
        return self.graph.split(products, len(terms[0][2]) * self._bits)[0]

    def _limbs(self, whole: Datum, count: int) -> Number:
        limbs = []
        for _ in range(count):
            limb, whole = self.graph.split(((1, whole),), self._bits)
            limbs.append(limb)
        return limbs
