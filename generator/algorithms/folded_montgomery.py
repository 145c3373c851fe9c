"""Montgomery reduction from whole products, so that Karatsuba's method serves it too.

With B = W^(n/2), a value T = T0 + B * T' below N^2, and the constant G = 1/B mod N:

    U = T' + T0 * G          is T / B mod N, and below 2BN
    q = U * (-1/N) mod B
    (U + q * N) / B          is T / B^2 mod N, and below 3N

That is four half-size products and the low half of a fifth. The first step is Hwang and Lim's fold by a stored power
of two. Taken from the bottom instead of the top, its bound holds however short N is.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from limbsmith.generator.algorithms.modular import add_back
from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Buffer, Carry, Span, Word

# Takes "mul" or "mullow", the place for the result, and the factors.
Call = Callable[[str, Span, Sequence[Word], Sequence[Word]], list[Word]]


@dataclass
class Chain:
    """A carry chain that may be taken up again later."""

    subtracts: bool = False
    carry: Carry | None = None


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
            words, chain.carry = m.chain(words, term[part], chain.carry, chain.subtracts)
        m.store(place.buffer, words, place.start + start)
        total += words
    return total


def reduce(m: Builder, out: Buffer, value: Sequence[Word], constants: Sequence[Word], call: Call, group: int) -> None:
    """`constants` are N, half as many words of -1/N, and G."""
    count = out.limbs
    half = count // 2
    modulus, inverse, fold = constants[:count], constants[count:-count], constants[-count:]
    t0, t1, t2, t3 = (value[start : start + half] for start in range(0, 2 * count, half))

    m.comment("Fold the lowest quarter into the next")
    folded = call("mul", scratch("folded", count), t0, fold[:half])
    of_value, of_multiple = Chain(), Chain()
    lowest, of_value.carry = m.add(folded[:half], t1)
    m.comment("Clear that quarter with a multiple of N")
    quotient = call("mullow", scratch("quotient", half), lowest, inverse)
    multiple = call("mul", Span(out, 0, count), quotient, modulus[:half])
    _, of_multiple.carry = m.add(lowest, multiple[:half])
    terms = [(of_multiple, folded[half:]), (of_value, t2)]
    middle = accumulate(m, scratch("middle", half), multiple[half:], terms, group)
    (carried,) = _count(m, (of_value, of_multiple))

    m.comment("Add the high halves of both products, and subtract N")
    folded = call("mul", Span(out, 0, count), t0, fold[half:])
    multiple = call("mul", scratch("multiple", count), quotient, modulus[half:])
    of_carries, of_fold, of_multiple, less = Chain(), Chain(), Chain(), Chain(subtracts=True)
    terms = [(of_fold, middle), (of_multiple, multiple[:half]), (less, modulus[:half])]
    total = accumulate(m, Span(out, 0, half), folded[:half], terms, group)
    terms = [(of_carries, [carried]), (of_fold, t3), (of_multiple, multiple[half:]), (less, modulus[half:])]
    total += accumulate(m, Span(out, half, half), folded[half:], terms, group)
    top, borrow = m.subtract(_count(m, (of_carries, of_fold, of_multiple)), [], less.carry)
    assert borrow is not None
    was_negative = m.borrow_mask(borrow)

    m.comment("Subtract N again, unless that went below zero")
    (*total, _), negative = m.subtract_to_mask([*total, *top], m.masked(modulus, m.logic("xor", was_negative, m.ones)))
    m.store(out, total)
    m.store(out, add_back(m, total, m.logic("or", negative, was_negative), modulus))


def _count(m: Builder, chains: Iterable[Chain]) -> list[Word]:
    """The sum of their carries, as one word."""
    total: list[Word] = [0]
    for chain in chains:
        total, _ = m.add(total, [], chain.carry)
    return total
