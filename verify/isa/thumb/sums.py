"""Arithmetic on registers that hold less than a word.

Code without a long multiply works on halves of words. A sum that cannot wrap is remembered by its terms, and a word is
cut only once at each place, so that the prover sees the two halves as parts of one number.
"""

from collections.abc import Iterable

from limbsmith.verify.graph import Datum, Graph, Logic, Wire

Term = tuple[int, Datum] | tuple[int, Datum, Datum]
_MOST_TERMS = 8


class Sums:
    """Each of the `recut` wires gets new halves whenever the code takes both again.

    The prover undoes the newest steps first, and must rejoin a modulus's halves before it can cancel its inverse.
    """

    def __init__(self, graph: Graph, recut: Iterable[Wire] = ()) -> None:
        self._graph = graph
        self._halves_taken: dict[Datum, set[int]] = {wire: set() for wire in recut}
        self._largest: dict[Wire, int] = {}
        self._terms: dict[Wire, list[Term]] = {}
        # Products take these by their parts. As factors, each would have the prover bound the whole square again.
        self._doubled: dict[Datum, list[tuple[int, Datum]]] = {}
        self._cuts: dict[tuple[Wire, int], tuple[Datum, Datum]] = {}

    def word(self, *terms: Term) -> tuple[Datum, Datum]:
        """The low 32 bits of a sum that is not negative, and the rest."""
        expanded = self._expanded(terms)
        extent = self._extent(expanded)
        if extent is None or (rest := extent[0] >> 32) != extent[1] >> 32:
            return self._graph.split(expanded, 32)
        expanded.append((-rest, 1 << 32))
        result = self._graph.split(expanded, 32)[0]
        if isinstance(result, Wire) and not any(result in term for term in expanded):
            self._largest[result] = extent[1] - (rest << 32)
            if len(kept := [term for term in expanded if 0 not in term]) <= _MOST_TERMS:
                self._terms[result] = kept
                if _is_word_of_double(kept):
                    self._doubled[result] = [(term[0], term[1]) for term in kept]
        return result, rest

    def cut(self, datum: Datum, bits: int) -> tuple[Datum, Datum]:
        """The low bits of a word, and the rest of it."""
        if not isinstance(datum, Wire):
            return self._graph.split(((1, datum),), bits)
        if (datum, bits) not in self._cuts:
            largest = self._most(datum)
            low, high = self._graph.split(self._expanded([(1, datum)]), bits)
            self._bound(low, largest)
            self._bound(high, largest >> bits)
            self._cuts[datum, bits] = low, high if largest >> bits else 0
        return self._cuts[datum, bits]

    def half(self, datum: Datum, index: int) -> Datum:
        """The low or the high 16 bits of a word."""
        result = self.cut(datum, 16)[index]
        if isinstance(datum, Wire) and (taken := self._halves_taken.get(datum)) is not None:
            taken.add(index)
            if len(taken) == 2:
                taken.clear()
                del self._cuts[datum, 16]
        return result

    def logic(self, operation: Logic, x: Datum, y: Datum, limb_bits: int) -> Datum:
        """Operands that fit a limb are combined as limbs, so that a limb of ones counts as a mask."""
        if not (isinstance(x, int | Wire) and isinstance(y, int | Wire)):
            return self._graph.logic(operation, x, y, 32)
        smaller, larger = sorted((self._most(x), self._most(y)))
        result = self._graph.logic(operation, x, y, 32 if larger >> limb_bits else limb_bits)
        self._bound(result, smaller if operation == "and" else (1 << larger.bit_length()) - 1)
        return result

    def _most(self, datum: int | Wire) -> int:
        return datum if isinstance(datum, int) else self._largest.get(datum, (1 << datum.bits) - 1)

    def _bound(self, datum: Datum, largest: int) -> None:
        if isinstance(datum, Wire) and largest < self._most(datum):
            self._largest[datum] = largest

    def _expanded(self, terms: Iterable[Term]) -> list[Term]:
        expanded: list[Term] = []
        for term in terms:
            if len(term) == 2 and isinstance(wire := term[1], Wire) and wire in self._terms:
                expanded += (_scaled(each, term[0]) for each in self._terms[wire])
            elif len(term) == 3 and term[2] in self._doubled:
                expanded += ((term[0] * scale, term[1], part) for scale, part in self._doubled[term[2]])
            else:
                expanded.append(term)
        return expanded

    def _extent(self, terms: Iterable[Term]) -> tuple[int, int] | None:
        """The least and the most that the terms can add up to, if they are all numbers."""
        least = most = 0
        for coefficient, *factors in terms:
            near = far = coefficient
            for factor in factors:
                if not isinstance(factor, int | Wire):
                    return None
                near, far = near * factor if isinstance(factor, int) else 0, far * self._most(factor)
            least, most = least + min(near, far), most + max(near, far)
        return least, most


def _is_word_of_double(terms: Iterable[Term]) -> bool:
    """Whether they are a word moved up by one place, and a bit to fill the gap."""
    shapes = [(term[0], term[1].bits) if len(term) == 2 and isinstance(term[1], Wire) else None for term in terms]
    return shapes == [(1, 1), (2, 31)]


def _scaled(term: Term, factor: int) -> Term:
    return (factor * term[0], term[1]) if len(term) == 2 else (factor * term[0], term[1], term[2])
