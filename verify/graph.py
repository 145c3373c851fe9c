"""The data flow of one run of a function, in a handful of operations that every ISA is lifted to."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

Logic = Literal["and", "or", "xor"]
LOGIC = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}


@dataclass(eq=False, slots=True)
class Wire:
    """A non-negative number that depends on the inputs."""

    bits: int


@dataclass(eq=False, slots=True)
class Unknown:
    """Something that no result may depend on, such as what a register held on entry."""

    origin: str


@dataclass(frozen=True, slots=True)
class Pointer:
    """The address of `offset` in a region; on AVR, its byte number `part`."""

    region: str
    offset: int
    part: int = 0


Datum = int | Wire | Unknown | Pointer
Term = tuple[int, tuple[Wire, ...]]


@dataclass(eq=False, slots=True)
class Node:
    """`terms` add up to S, each a coefficient times a product of wires.

    split: low = S mod 2^low.bits and high = high_sign * floor(S / 2^low.bits).   exact: low = S.
    and, or, xor: low is that of the two terms.
    product: the terms are the limbs of two numbers of one length, and `limbs` are those of their product.
    """

    operation: Literal["split", "exact", "product"] | Logic
    terms: Sequence[Term]
    low: Wire
    high: Wire | None
    high_sign: int
    address: int
    limbs: Sequence[Wire] = ()


@dataclass
class Graph:
    """Operations on constants give constants, and operations on anything but numbers give an `Unknown`."""

    nodes: list[Node] = field(default_factory=list)
    address: int = 0

    def split(
        self, terms: Iterable[tuple[int, Datum] | tuple[int, Datum, Datum]], bits: int, sign: int = 1
    ) -> tuple[Datum, Datum]:
        """The low `bits` of a sum, and `sign` times the rest, which the caller knows is not negative."""
        collected = collect(terms)
        if isinstance(collected, Unknown):
            return collected, Unknown(collected.origin)
        if not any(wires for _, wires in collected):
            rest, low = divmod(sum(coefficient for coefficient, _ in collected), 1 << bits)
            return low, sign * rest
        if len(collected) == 1 and collected[0][0] == len(only := collected[0][1]) == 1 and only[0].bits <= bits:
            return only[0], 0
        # With sign 1 the positive terms bound the rest, and with -1 the negative ones, rounded up.
        largest = (sign < 0) * ((1 << bits) - 1)
        for coefficient, wires in collected:
            for wire in wires:
                coefficient *= (1 << wire.bits) - 1
            largest += max(sign * coefficient, 0)
        high = Wire(max((largest >> bits).bit_length(), 1))
        node = Node("split", collected, Wire(bits), high, sign, self.address)
        self.nodes.append(node)
        return node.low, high

    def exact(self, terms: Iterable[tuple[int, Datum]], bits: int) -> Datum:
        """A sum that the caller knows fits `bits` bits."""
        collected = collect(terms)
        if isinstance(collected, Unknown):
            return collected
        if not any(wires for _, wires in collected):
            return sum(coefficient for coefficient, _ in collected)
        self.nodes.append(Node("exact", collected, Wire(bits), None, 1, self.address))
        return self.nodes[-1].low

    def add(self, x: Datum, y: Datum, carry: Datum, bits: int) -> tuple[Datum, Datum]:
        return self.split(((1, x), (1, y), (1, carry)), bits)

    def subtract(self, x: Datum, y: Datum, borrow: Datum, bits: int) -> tuple[Datum, Datum]:
        return self.split(((1, x), (-1, y), (-1, borrow)), bits, sign=-1)

    def invert(self, x: Datum, bits: int) -> Datum:
        return self.exact(((1, (1 << bits) - 1), (-1, x)), bits)

    def shift_left(self, x: Datum, amount: int, bits: int) -> tuple[Datum, Datum]:
        """The shifted word, and the bits that fell out."""
        return self.split(((1 << amount, x),), bits)

    def shift_right(self, x: Datum, amount: int, bits: int, signed: bool = False) -> tuple[Datum, Datum]:
        """The shifted word, and the bits that fell out."""
        lost, result = self.split(((1, x),), amount)
        if signed:
            negative = result if amount == bits - 1 else self.split(((1, x),), bits - 1)[1]
            result = self.exact(((1, result), ((1 << bits) - (1 << bits - amount), negative)), bits)
        return result, lost

    def logic(self, operation: Logic, x: Datum, y: Datum, bits: int) -> Datum:
        if x is y:
            return 0 if operation == "xor" else x
        if isinstance(x, int) and isinstance(y, int):
            return int(LOGIC[operation](x, y))
        terms: list[Term] = []
        for operand in (x, y):
            if not isinstance(operand, int | Wire):
                return _spoiled(operand)
            terms.append((operand, ()) if isinstance(operand, int) else (1, (operand,)))
        self.nodes.append(Node(operation, terms, Wire(bits), None, 1, self.address))
        return self.nodes[-1].low

    def product(self, factors: Sequence[Datum], bits: int) -> list[Datum]:
        """What a proved multiplier returns for these limbs, the first half being one factor."""
        terms: list[Term] = []
        for limb in factors:
            if not isinstance(limb, int | Wire):
                return [_spoiled(limb) for _ in factors]
            terms.append((limb, ()) if isinstance(limb, int) else (1, (limb,)))
        limbs = [Wire(bits) for _ in factors]
        self.nodes.append(Node("product", terms, limbs[0], None, 1, self.address, limbs))
        return list(limbs)


def _spoiled(datum: Unknown | Pointer) -> Unknown:
    return Unknown(datum.origin if isinstance(datum, Unknown) else f"the address of {datum.region}")


def collect(terms: Iterable[tuple[int, Datum] | tuple[int, Datum, Datum]]) -> list[Term] | Unknown:
    """Gather like terms first, so that x - x is zero whatever x is."""
    sums: dict[tuple[Wire | Unknown | Pointer, ...], int] = {}
    for coefficient, *factors in terms:
        symbols = []
        for factor in factors:
            if isinstance(factor, int):
                coefficient *= factor
            else:
                symbols.append(factor)
        key = tuple(symbols)
        sums[key] = sums.get(key, 0) + coefficient
    collected: list[Term] = []
    for key, coefficient in sums.items():
        if coefficient:
            for symbol in key:
                if not isinstance(symbol, Wire):
                    return _spoiled(symbol)
            collected.append((coefficient, key))  # type: ignore[arg-type]
    return collected


def live_nodes(nodes: Sequence[Node], results: Iterable[Wire]) -> tuple[list[Node], set[Wire]]:
    """The nodes that the results depend on, in order, and the wires that are read."""
    read = set(results)
    kept = []
    for node in reversed(nodes):
        if node.low in read or node.high in read or not read.isdisjoint(node.limbs):
            kept.append(node)
            for _, wires in node.terms:
                read.update(wires)
    return kept[::-1], read
