"""C's integer arithmetic on symbols (C99 6.3.1, 6.5.5 to 6.5.12), for one width of int.

Sums stay unevaluated for as long as C's wrap-around allows, so that the two halves of a double-width temporary become
one node of the graph, as they would from one machine instruction.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.graph import Graph, Logic, Wire

Number = int | Wire
Term = tuple[int, Number] | tuple[int, Number, Number]
_MOST_TERMS = 4096


class Type(NamedTuple):
    bits: int
    signed: bool = False


@dataclass(eq=False, slots=True)
class Sum:
    """An integer from `least` to `most`. `cuts` holds its low bits and the rest, for each place where it was cut."""

    terms: list[Term]
    least: int
    most: int
    cuts: dict[int, tuple[Number, Number]] = field(default_factory=dict)

    @staticmethod
    def of(number: Number) -> "Sum":
        if isinstance(number, int):
            return Sum([(1, number)], number, number)
        return Sum([(1, number)], 0, (1 << number.bits) - 1)

    def times(self, factor: int) -> "Sum":
        terms = [(factor * term[0], *term[1:]) for term in self.terms]
        return Sum(terms, *sorted((factor * self.least, factor * self.most)))  # type: ignore[arg-type]

    def plus(self, other: "Sum") -> "Sum":
        if len(self.terms) + len(other.terms) > _MOST_TERMS:
            raise NotProvedError("instructions", f"the verifier accepts no sum of more than {_MOST_TERMS} terms")
        return Sum(self.terms + other.terms, self.least + other.least, self.most + other.most)

    def fits(self, bits: int) -> bool:
        return self.least >= 0 and self.most >> bits == 0

    def lone_wire(self, coefficient: int) -> Wire | None:
        """The wire w, if the sum is coefficient * w."""
        first = self.terms[0]
        is_alone = len(self.terms) == 1 and len(first) == 2 and first[0] == coefficient
        return first[1] if is_alone and isinstance(first[1], Wire) else None


class Integer(NamedTuple):
    """The value is `total` modulo 2^`bits`. Only a signed one with all its type's bits is `total` itself."""

    type: Type
    total: Sum
    bits: int

    @property
    def wraps(self) -> bool:
        return not self.type.signed or self.bits < self.type.bits


def integer(kind: Type, number: Number) -> Integer:
    return Integer(kind, Sum.of(number), kind.bits)


class Arithmetic:
    def __init__(self, graph: Graph, int_bits: int, limb_bits: int) -> None:
        self.int = Type(int_bits, signed=True)
        self._graph = graph
        self._limb_bits = limb_bits
        # wire >> count, where a product by a power of two has already made it, so that the prover sees one value.
        self._shifted: dict[tuple[Number | None, int], Number] = {}

    def constant(self, value: int, unsigned: bool, decimal: bool) -> Integer:
        """C99 6.4.4.1. Whichever width long has, the first type that fits has the same width."""
        for bits in (self.int.bits, 32, 64):
            if not unsigned and value >> bits - 1 == 0:
                return integer(Type(bits, signed=True), value)
            if (unsigned or not decimal) and value >> bits == 0:
                return integer(Type(bits), value)
        raise NotProvedError("instructions", "this constant fits no type")

    # Conversions

    def _cut(self, total: Sum, bits: int) -> tuple[Number, Number]:
        """The low bits, and the magnitude of the rest. That means nothing if the rest can have either sign."""
        if bits not in total.cuts:
            low, rest = self._graph.split(total.terms, bits, -1 if total.least < 0 else 1)
            assert isinstance(low, Number) and isinstance(rest, Number)
            total.cuts[bits] = low, rest
            match total.terms:
                case [(1, Wire() as wire, int(factor))] if factor.bit_count() == 1:
                    self._shifted[wire, bits + 1 - factor.bit_length()] = rest
        return total.cuts[bits]

    def evaluate(self, x: Integer) -> Number:
        """The bits of the value, in two's complement if it is negative."""
        if x.total.least == x.total.most:
            return x.total.least % (1 << x.bits)
        if x.bits == 1 and (bit := x.total.lone_wire(-1)) and bit.bits == 1:
            return bit
        return self._cut(x.total, x.bits)[0]

    def _exact(self, x: Integer) -> Sum:
        return Sum.of(self.evaluate(x)) if x.wraps and not x.total.fits(x.bits) else x.total

    def convert(self, x: Integer, kind: Type) -> Integer:
        if x.wraps and x.bits < kind.bits:
            return Integer(kind, x.total, x.bits)
        return self._result(kind, self._exact(x) if kind.signed else x.total)

    def _result(self, kind: Type, total: Sum) -> Integer:
        if kind.signed and not -1 << kind.bits - 1 <= total.least <= total.most < 1 << kind.bits - 1:
            raise NotProvedError("value", f"a signed value may overflow where int has {self.int.bits} bits")
        return Integer(kind, total, kind.bits)

    def _promoted(self, x: Integer) -> Integer:
        return self.convert(x, self.int) if x.type.bits < self.int.bits else x

    def _balanced(self, x: Integer, y: Integer) -> tuple[Integer, Integer]:
        """The usual arithmetic conversions: the wider type wins, and unsigned wins a tie."""
        x, y = self._promoted(x), self._promoted(y)
        kind = max(x.type, y.type, key=lambda each: (each.bits, not each.signed))
        return self.convert(x, kind), self.convert(y, kind)

    def _residue(self, x: Integer) -> Sum:
        """Equal to the value modulo its type's range."""
        return x.total if x.bits == x.type.bits else self._exact(x)

    def _natural(self, x: Integer) -> Number:
        if not x.wraps and x.total.least < 0:
            raise NotProvedError("instructions", "the verifier accepts only + and - on a value that may be negative")
        return self.evaluate(x)

    # Operators

    def add(self, x: Integer, y: Integer, sign: int) -> Integer:
        x, y = self._balanced(x, y)
        return self._result(x.type, self._residue(x).plus(self._residue(y).times(sign)))

    def multiply(self, x: Integer, y: Integer) -> Integer:
        x, y = self._balanced(x, y)
        factors = self._natural(x), self._natural(y)
        first, second = map(Sum.of, factors)
        return self._result(x.type, Sum([(1, *factors)], first.least * second.least, first.most * second.most))

    def shift(self, x: Integer, amount: Integer, left: bool) -> Integer:
        x, count = self._promoted(x), self._natural(amount)
        if not isinstance(count, int):
            raise NotProvedError("timing", "the length of a shift depends on the data")
        if count >= x.type.bits:
            raise NotProvedError("value", f"a shift by {count} is undefined on a type of {x.type.bits} bits")
        if left:
            return self._result(x.type, Sum.of(self._natural(x)).times(1 << count))
        if count == 0:
            return x
        total = x.total
        if x.wraps and total.least < 0 and count < x.bits and total.most >> count <= 0:
            # Below zero the sum wraps, and so does the borrow that is left of it.
            return Integer(x.type, Sum.of(self._cut(total, count)[1]).times(-1), x.bits - count)
        if not total.fits(x.bits):
            total = Sum.of(self._natural(x))
        if (made := self._shifted.get((total.lone_wire(1), count))) is not None:
            return integer(x.type, made)
        return integer(x.type, self._cut(total, count)[1])

    def logic(self, operation: Logic, x: Integer, y: Integer) -> Integer:
        x, y = self._balanced(x, y)
        mask, word = self._natural(y), x.total.lone_wire(1)
        if operation == "and" and x.wraps and isinstance(mask, int) and mask > 0 and mask & (mask + 1) == 0:
            # Keeping the low bits is one more wrap-around, except on a limb, which the prover may know as a mask.
            kept = mask.bit_length()
            if word is None or not kept < word.bits <= self._limb_bits:
                return Integer(x.type, x.total, min(x.bits, kept))
        operands = self._natural(x), mask
        largest = [Sum.of(each).most for each in operands]
        bits = max(self._limb_bits, *(each.bit_length() for each in largest))
        result = self._graph.logic(operation, *operands, bits)
        assert isinstance(result, Number)
        if isinstance(result, int):
            return integer(x.type, result)
        most = min(largest) if operation == "and" else (1 << max(largest).bit_length()) - 1
        return Integer(x.type, Sum([(1, result)], 0, most), x.type.bits)
