"""A graph that restates a compiler's idioms as it is built, so that the prover meets plain carries and selections.

Every rule is an identity. A carry that is recovered by comparison becomes the carry itself, anything made from one bit
becomes a multiple of that bit, and logic under a mask becomes a choice between two words.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from limbsmith.verify.general.sums import Number, Row, Sum, combined, evaluated, extent, plain, product, rows, wires_of
from limbsmith.verify.graph import LOGIC, Datum, Graph, Logic, Node, Pointer, Unknown, Wire, collect

_MOST_BITS = 4
_LARGEST_TOP = 15


@dataclass(eq=False, slots=True)
class DataAddress(Unknown):
    """Made from both an address and the data."""


@dataclass(eq=False, slots=True)
class Partial(Unknown):
    """Only its low bits are known, as after a byte is written to a register."""

    low: Datum
    bits: int


class Choice(NamedTuple):
    bit: Wire
    if_clear: Number
    if_set: Number


class _Division(NamedTuple):
    """total = low + 2^low.bits * quotient"""

    total: Sum
    quotient: Sum


class SimplifyingGraph(Graph):
    def __init__(self) -> None:
        super().__init__()
        self._largest: dict[Wire, int] = {}
        self._sums: dict[Wire, Sum] = {}
        self._divisions: dict[Wire, _Division] = {}
        self._choices: dict[Wire, Choice] = {}
        # Choices with a side that is no number, which the opposite condition may yet overwrite.
        self._spoiled_choices: dict[tuple[Datum, Wire], tuple[Datum, Datum]] = {}
        self._xors: dict[Number, tuple[Number, Number]] = {}
        # Bits that are a function of two other bits.
        self._parents: dict[Wire, tuple[Wire, ...]] = {}
        # Values that two bits never have together.
        self._excluded: set[frozenset[tuple[Wire, int]]] = set()
        self._made: dict[object, Wire] = {}

    def split(
        self, terms: Iterable[tuple[int, Datum] | tuple[int, Datum, Datum]], bits: int, sign: int = 1
    ) -> tuple[Datum, Datum]:
        terms = list(terms)
        total = self._gathered(terms)
        if isinstance(total, Unknown):
            if widths := [each.bits for term in terms for each in term if isinstance(each, Partial)]:
                known = min(bits, *widths)
                lows = [tuple(each.low if isinstance(each, Partial) else each for each in term) for term in terms]
                part = self.split(lows, known, sign)[0]  # type: ignore[arg-type]
                return part if known == bits else Partial(total.origin, part, known), Unknown(total.origin)
            return total, type(total)(total.origin)
        low = self._of_bits(total, lambda value: value % (1 << bits))
        if low is not None and (high := self._of_bits(total, lambda value: sign * (value >> bits))) is not None:
            return low, high
        remainder, quotient = self._divide(total, bits)
        return remainder if low is None else low, self._value(combined((sign, quotient)))

    def exact(self, terms: Iterable[tuple[int, Datum]], bits: int) -> Datum:
        total = self._gathered(list(terms))
        return total if isinstance(total, Unknown) else self._value(total, (1 << bits) - 1)

    def logic(self, operation: Logic, x: Datum, y: Datum, bits: int) -> Datum:
        if x is y:
            return 0 if operation == "xor" else x
        ones = (1 << bits) - 1
        for word, other in ((x, y), (y, x)):
            if other == 0:
                return 0 if operation == "and" else word
            if other == ones:
                return self.invert(word, bits) if operation == "xor" else word if operation == "and" else ones
        if partial := [each for each in (x, y) if isinstance(each, Partial)]:
            known = min(each.bits for each in partial)
            part = self.logic(operation, self.split(((1, x),), known)[0], self.split(((1, y),), known)[0], known)
            clears = any(isinstance(each, int | Wire) and self.most(each) >> known == 0 for each in (x, y))
            return part if operation == "and" and clears else Partial(partial[0].origin, part, known)
        if not (isinstance(x, int | Wire) and isinstance(y, int | Wire)):
            return _spoiled((x, y))
        if isinstance(x, int) and isinstance(y, int):
            return int(LOGIC[operation](x, y))
        first, second = self._expanded(x), self._expanded(y)
        if (small := self._tabulated((first, second), LOGIC[operation])) is not None:
            return small
        for word, other in ((x, y), (y, x)):
            if (simpler := self._simpler_logic(operation, word, other, bits)) is not None:
                return simpler
        if (key := (operation, frozenset((x, y)), bits)) not in self._made:
            self._made[key] = made = _wire(super().logic(operation, x, y, bits))
            smaller, larger = sorted((self.most(x), self.most(y)))
            self._largest[made] = smaller if operation == "and" else (1 << larger.bit_length()) - 1
            if operation == "xor":
                self._xors[made] = x, y
        return self._made[key]

    def choose(self, bit: Datum, if_clear: Datum, if_set: Datum) -> Datum:
        if isinstance(bit, int) or if_clear == if_set:
            return if_set if bit else if_clear
        if not isinstance(bit, Wire):
            return _spoiled((bit, if_clear, if_set))
        if (inner := self._choices.get(bit)) and isinstance(inner.if_clear, int) and isinstance(inner.if_set, int):
            return self.choose(inner.bit, *((if_set, if_clear) if inner.if_clear else (if_clear, if_set)))
        if_clear, if_set = (
            self._spoiled_choices.get((side, bit), (side, side))[value] for value, side in enumerate((if_clear, if_set))
        )
        if not (isinstance(if_clear, int | Wire) and isinstance(if_set, int | Wire)):
            spoiled = _spoiled((bit, if_clear, if_set))
            self._spoiled_choices[spoiled, bit] = if_clear, if_set
            return spoiled
        x, y = self._given(if_clear, bit, 0), self._given(if_set, bit, 1)
        if x == y:
            return x
        small = self._tabulated([self._expanded(each) for each in (bit, x, y)], lambda s, p, q: q if s else p)
        if small is not None:
            return small
        for word, other, taken in ((x, y, plain(bit)), (y, x, {(): 1, (bit,): -1})) if self.nodes else ():
            # A conditional increment. One that was made earlier is a limb of a longer sum, and stays a choice.
            if isinstance(other, Wire) and self._sums.get(other) == combined((1, self._expanded(word)), (1, plain(1))):
                return self._value(combined((1, self._expanded(word)), (1, taken)))
            if other is self.nodes[-1].low and other in self._divisions and self.most(word) >> other.bits == 0:
                step = combined((1, self._divisions[other].total), (-1, self._expanded(word)))
                if step in ({(): 1}, {(): -1}):
                    return self._divide(combined((1, self._expanded(word)), (step[()], taken)), other.bits)[0]
        total = combined((1, plain(x)), (-1, product({(bit,): 1}, plain(x))), (1, product({(bit,): 1}, plain(y))))
        chosen = self._named(total, max(self.most(x), self.most(y)))
        self._choices[chosen] = Choice(bit, x, y)
        return chosen

    def most(self, number: Number) -> int:
        return number if isinstance(number, int) else self._largest.get(number, (1 << number.bits) - 1)

    def deciding_bits(self, bit: Wire) -> Sequence[Wire]:
        """The bits whose values a proof must enumerate, to know this one. A top limb may turn out to be a bit."""
        for node in self.nodes:
            operands = [wire for _, wires in node.terms for wire in wires] if node.high is bit else []
            if operands and all(self.most(wire) <= _LARGEST_TOP for wire in operands):
                return *operands, bit
        is_product = any(len(wires) > 1 for wires in self._sums.get(bit, ()))
        return self._parents[bit] if is_product and bit in self._parents else (bit,)

    # Sums

    def _gathered(self, terms: list[tuple[int, Datum] | tuple[int, Datum, Datum]]) -> Sum | Unknown:
        collected = collect(terms)
        if isinstance(collected, Unknown):
            return _spoiled([factor for term in terms for factor in term[1:]])
        parts = []
        for coefficient, wires in collected:
            part: Sum = {(): 1}
            for wire in wires:
                part = product(part, self._expanded(wire))
            parts.append((coefficient, part))
        total = combined(*parts)
        # Two carries of one addition are one carry.
        if len(total) > 2 and len(pair := [wires for wires in total if self._is_bit(wires)]) == 2:
            both, scale = dict.fromkeys(pair, 1), total[pair[0]]
            if scale == total[pair[1]] and (carry := self._of_bits(both, lambda value: value)) is not None:
                return combined((1, total), (-scale, both), (scale, self._expanded(carry)))
        return total

    def _expanded(self, number: Number) -> Sum:
        """One of two constants is written in terms of the bit that chooses."""
        match self._choices.get(number) if isinstance(number, Wire) else None:
            case Choice(bit, int(if_clear), int(if_set)):
                return combined((if_clear, {(): 1}), (if_set - if_clear, {(bit,): 1}))
        return plain(number)

    def _extent(self, total: Sum) -> tuple[int, int]:
        return extent(total, self.most)

    def _value(self, total: Sum, limit: int | None = None) -> Number:
        """Of a sum that is known not to be negative, nor above the limit."""
        if len(total) == 1 and len(wires := next(iter(total))) == 1 and total[wires] == 1:
            return wires[0]
        if (small := self._of_bits(total, lambda value: value)) is not None:
            return small
        most = self._extent(total)[1]
        return self._named(total, most if limit is None else min(most, limit))

    def _named(self, total: Sum, largest: int) -> Wire:
        if (key := (frozenset(total.items()), largest)) not in self._made:
            self._made[key] = wire = Wire(max(largest.bit_length(), 1))
            self._sums[wire], self._largest[wire] = total, largest
            self.nodes.append(Node("exact", [(c, wires) for wires, c in total.items()], wire, None, 1, self.address))
        return self._made[key]

    def _divide(self, total: Sum, bits: int) -> tuple[Number, Sum]:
        """The remainder and the quotient by 2^bits."""
        least, most = self._extent(total)
        if (whole := least >> bits) == most >> bits:
            return self._value(combined((1, total), (-whole << bits, {(): 1}))), plain(whole)
        if simpler := self._undone(total, bits) or self._by_parts(total, bits):
            return simpler
        if least < 0 and max(most, ~least) > _LARGEST_TOP and (short := _whole_bytes(max(most, ~least))) < bits:
            # A short difference in a long word, whose upper bits all repeat its sign.
            part, quotient = self._divide(total, short)
            word = self._named(
                combined((1, self._expanded(part)), ((1 << short) - (1 << bits), quotient)), (1 << bits) - 1
            )
            self._divisions[word] = _Division(total, quotient)
            return word, quotient
        if (key := ("split", frozenset(total.items()), bits)) not in self._made:
            sign, whole = (-1, 0) if least < 0 and most >> bits <= 0 else (1, whole)
            largest = (most >> bits) - whole if sign > 0 else -(least >> bits)
            low, high = Wire(bits), Wire(largest.bit_length())
            terms = [(c, wires) for wires, c in combined((1, total), (-whole << bits, {(): 1})).items()]
            self.nodes.append(Node("split", terms, low, high, sign, self.address))
            self._made[key], self._largest[high] = low, largest
            self._divisions[low] = _Division(total, combined((sign, {(high,): 1}), (whole, {(): 1})))
            self._exclude_carries(self._divisions[low], bits)
        return self._made[key], self._divisions[self._made[key]].quotient

    def _merged(self, total: Sum, bits: int) -> Iterable[_Division]:
        """For each remainder in the sum: the sum with that remainder's own total, and the quotient that this adds."""
        for wires, scale in total.items():
            if len(wires) == 1 and wires[0].bits == bits and (earlier := self._divisions.get(wires[0])):
                merged = combined((1, total), (-scale, {wires: 1}), (scale, earlier.total))
                yield _Division(merged, combined((scale, earlier.quotient)))

    def _undone(self, total: Sum, bits: int) -> tuple[Number, Sum] | None:
        """(x + y mod W) - x is y, and borrows just when the sum carried. Short numbers in a long word add up whole."""
        for merged, added in self._merged(total, bits):
            least, most = self._extent(merged)
            if least >> bits == most >> bits or max(most, -least) >> bits * 3 // 4 == 0:
                low, quotient = self._divide(merged, bits)
                return low, combined((1, quotient), (-1, added))
        return None

    def _by_parts(self, total: Sum, bits: int) -> tuple[Number, Sum] | None:
        """Shifts either way share one cut, a word that was joined comes apart, and adding a mask takes away its bit."""
        size = 1 << bits
        if len(total) == 2 and (masks := [w for w, c in total.items() if c == size - 1 and self._is_bit(w)]):
            rest = {wires: scale for wires, scale in total.items() if wires != masks[0]}
            if list(rest.values()) == [1] and () not in rest:
                low, quotient = self._divide({**rest, masks[0]: -1}, bits)
                return low, combined((1, quotient), (1, {masks[0]: 1}))
        if len(total) != 1 or len(wires := next(iter(total))) != 1:
            return None
        if 1 < (scale := total[wires]) < size and scale.bit_count() == 1:
            low, quotient = self._divide({wires: 1}, bits + 1 - scale.bit_length())
            return self._value(combined((scale, self._expanded(low)))), quotient
        if scale == 1 and (earlier := self._divisions.get(wires[0])):
            least, most = self._extent(earlier.total)
            if least < 0 and (short := _whole_bytes(max(most, ~least))) <= bits < wires[0].bits:
                low, sign = self._divide(earlier.total, short)
                lower = combined((1, self._expanded(low)), ((1 << short) - size, sign))
                return self._value(lower), combined((1 - (1 << wires[0].bits - bits), sign))
        if scale == 1 and (parts := self._sums.get(wires[0])):
            lower = {each: c for each, c in parts.items() if c % size}
            least, most = self._extent(lower)
            if least >= 0 and most < size:
                return self._value(lower), {each: c >> bits for each, c in parts.items() if each not in lower}
            if wires[0] not in self._choices and all(c == 1 and len(each) == 1 for each, c in parts.items() if each):
                return self._divide(parts, bits)
        return None

    def _exclude_carries(self, division: _Division, bits: int) -> None:
        """Two steps of one addition cannot both carry, and a carry may need a bit of its own sum to be set."""
        (carry,) = wires_of(division.quotient)
        if self.most(carry) > 1:
            return
        for merged, added in self._merged(division.total, bits):
            least, most = self._extent(merged)
            both = combined((1, division.quotient), (1, added))
            if len(wires := wires_of(both)) == 2 and all(self.most(wire) == 1 for wire in wires):
                beyond = (row for row in rows(wires) if not least >> bits <= evaluated(both, row) <= most >> bits)
                self._excluded.update(frozenset(row.items()) for row in beyond)
        for term in filter(self._is_bit, division.total):
            least, most = self._extent({wires: c for wires, c in division.total.items() if wires != term})
            for row in rows((*term, carry)):
                shift = division.total[term] * row[term[0]]
                if not least + shift >> bits <= evaluated(division.quotient, row) <= most + shift >> bits:
                    self._excluded.add(frozenset(row.items()))

    # Functions of a few bits

    def _is_bit(self, wires: tuple[Wire, ...]) -> bool:
        return len(wires) == 1 and self.most(wires[0]) == 1

    def _of_bits(self, total: Sum, function: Callable[[int], int]) -> Number | None:
        return self._tabulated((total,), function)

    def _tabulated(self, operands: Sequence[Sum], function: Callable[..., int]) -> Number | None:
        """The function's value, if the operands are made of bits and it comes down to two values of two bits."""
        wires = wires_of(*operands)
        if len(wires) > _MOST_BITS or any(self.most(wire) > 1 for wire in wires):
            return None
        # A bit that is made from another one here is not free to vary.
        tied = [wire for wire in wires if any(parent in wires for parent in self._parents.get(wire, ()))]
        known = list(dict.fromkeys([*(parent for wire in tied for parent in self._parents[wire]), *wires]))
        table = [
            (row, function(*(evaluated(each, row) for each in operands)))
            for row in rows(known)
            if self._can_happen(row) and all(row[wire] == evaluated(self._sums[wire], row) for wire in tied)
        ]
        values = sorted({value for _, value in table})
        if len(values) == 1:
            return values[0]
        if len(values) != 2 or values[0] < 0:
            return None
        for chosen in itertools.chain(itertools.combinations(known, 1), itertools.combinations(known, 2)):
            outcomes = {(tuple(row[wire] for wire in chosen), value) for row, value in table}
            if len(outcome := dict(outcomes)) == len(outcomes):
                # The bit is clear for the first values that its parents can have, so that it is made only once.
                if_clear = outcome[min(outcome)]
                if_set = sum(values) - if_clear
                bit = chosen[0] if len(chosen) == 1 else self._joint_bit(chosen, outcome, if_set)
                return self._either(bit, if_clear, if_set)
        return None

    def _can_happen(self, row: Row) -> bool:
        return self._excluded.isdisjoint(map(frozenset, itertools.combinations(row.items(), 2)))

    def _joint_bit(self, parents: tuple[Wire, ...], outcome: dict[tuple[int, ...], int], if_set: int) -> Wire:
        """Where one pair of values cannot happen, it is given the value that makes the function linear."""
        signs: dict[tuple[int, ...], int] = {(0, 0): 1, (0, 1): -1, (1, 0): -1, (1, 1): 1}
        table = {pair: int(value == if_set) for pair, value in outcome.items()}
        for pair in signs.keys() - table.keys():
            table[pair] = -signs[pair] * sum(signs[each] * value for each, value in table.items())
        x, y = map(plain, parents)
        base, both = table[0, 0], sum(signs[pair] * value for pair, value in table.items())
        terms = (base, plain(1)), (table[1, 0] - base, x), (table[0, 1] - base, y), (both, product(x, y))
        bit = self._named(combined(*terms), 1)
        self._parents[bit] = parents
        return bit

    def _either(self, bit: Wire, if_clear: int, if_set: int) -> Wire:
        if (if_clear, if_set) == (0, 1):
            return bit
        chosen = self._named(combined((if_clear, {(): 1}), (if_set - if_clear, {(bit,): 1})), max(if_clear, if_set))
        self._choices[chosen] = Choice(bit, if_clear, if_set)
        return chosen

    # Logic

    def _given(self, number: Number, bit: Wire, value: int) -> Number:
        if number is bit:
            return value
        choice = self._choices.get(number) if isinstance(number, Wire) else None
        return (choice.if_set if value else choice.if_clear) if choice and choice.bit is bit else number

    def _simpler_logic(self, operation: Logic, word: Number, other: Number, bits: int) -> Datum | None:
        if operation == "xor" and (pair := self._xors.get(word)) and other in pair:
            return pair[1] if pair[0] == other else pair[0]
        if operation == "and" and isinstance(other, int) and (other + 1).bit_count() == 1:
            return self.split(((1, word),), other.bit_length())[0]
        if not isinstance(word, Wire):
            return None
        # The bits of the one all lie above those of the other.
        if math.gcd(*self._sums.get(word, {(): 1}).values()) % (1 << self.most(other).bit_length()) == 0:
            return 0 if operation == "and" else self.exact(((1, word), (1, other)), bits)
        if choice := self._choices.get(word):
            sides = (choice.if_clear, choice.if_set)
            others = [self._given(other, choice.bit, value) for value in (0, 1)]
            if any(isinstance(side, int) for side in sides):
                x, y = (self.logic(operation, *pair, bits) for pair in zip(sides, others, strict=True))
                return self.choose(choice.bit, x, y)
        return None


def _spoiled(data: Sequence[Datum]) -> Unknown:
    for datum in data:
        if isinstance(datum, Unknown) and not isinstance(datum, DataAddress):
            return Unknown(datum.origin)
    if any(isinstance(datum, Wire | DataAddress) for datum in data):
        return DataAddress("an address that depends on the data")
    return Unknown(f"the address of {next(datum.region for datum in data if isinstance(datum, Pointer))}")


def _whole_bytes(largest: int) -> int:
    """The bits in the fewest bytes that hold it."""
    return max(-(-largest.bit_length() // 8), 1) * 8


def _wire(datum: Datum) -> Wire:
    assert isinstance(datum, Wire)
    return datum
