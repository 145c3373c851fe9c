"""Long sums of numbers in memory, for the layers of a large product."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Buffer, Carry, Span, Word


class Call(Protocol):
    def __call__(self, operation: str, place: Span, *operands: Sequence[Word]) -> list[Word]:
        """Call a multiplier, which leaves its result in that place."""


@dataclass
class Chain:
    """A carry chain that may be taken up again later. Its operands' bits are inverted where the mask `flip` is set."""

    subtracts: bool = False
    carry: Carry | None = None
    flip: Word = 0


def scratch(name: str, limbs: int) -> Span:
    return Span(Buffer(name, limbs), 0, limbs)


def accumulate(
    m: Builder, place: Span, first: Sequence[Word], terms: Sequence[tuple[Chain, Sequence[Word]]], group: int
) -> list[Word]:
    """Store the sum. Every chain crosses `group` words before the next words are loaded; with 0, they go one by one."""
    if not group and len(terms) > 1:
        return accumulate(m, place, accumulate(m, place, first, terms[:1], 0), terms[1:], 0)
    total: list[Word] = []
    for start in range(0, place.limbs, group or place.limbs):
        part = slice(start, start + (group or place.limbs))
        words = first[part]
        for chain, term in terms:
            operands = (word if chain.flip == 0 else m.logic("xor", word, chain.flip) for word in term[part])
            words, chain.carry = m.chain(words, operands, chain.carry, chain.subtracts)
        m.store(place.buffer, words, place.start + start)
        total += words
    return total


def count_carries(m: Builder, chains: Iterable[Chain], start: Word = 0) -> Word:
    total = [start]
    for chain in chains:
        total, _ = m.add(total, [], chain.carry)
    return total[0]
