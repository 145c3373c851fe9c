"""Montgomery reduction from whole products, so that Karatsuba's method serves it too.

With B = W^(n/2), a value T = T0 + B * T' below N^2, and the constant G = 1/B mod N:

    U = T' + T0 * G          is T / B mod N, and below 2BN
    q = U * (-1/N) mod B
    (U + q * N) / B          is T / B^2 mod N, and below 3N

That is four half-size products and the low half of a fifth. The first step is Hwang and Lim's fold by a stored power
of two. Taken from the bottom instead of the top, its bound holds however short N is.
"""

from collections.abc import Sequence

from limbsmith.generator.algorithms.modular import add_back
from limbsmith.generator.algorithms.sums import Call, Chain, accumulate, count_carries, scratch
from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Buffer, Span, Word


def reduce(
    m: Builder, out: Buffer, value: Sequence[Word], constants: Sequence[Word], call: Call, group: int, by_mulhigh: bool
) -> None:
    """`constants` are N, half as many words of -1/N, and G."""
    count = out.limbs
    half = count // 2
    modulus, inverse, fold = constants[:count], constants[count:-count], constants[-count:]
    t0, t1, t2, t3 = (value[start : start + half] for start in range(0, 2 * count, half))

    m.comment("Fold the lowest quarter into the next")
    folded = call("mul", scratch("folded", count), t0, fold[:half])
    of_value, of_multiple = Chain(), Chain()
    lowest, of_value.carry = m.add(folded[:half], t1)
    m.store(kept := Buffer("lowest", half), lowest)
    m.comment("Clear that quarter with a multiple of N")
    quotient = call("mullow", scratch("quotient", half), m.load(kept), inverse)
    if by_mulhigh:
        cleared = call("mulhigh", Span(out, 0, half), quotient, modulus[:half], m.load(kept))
    else:
        multiple = call("mul", Span(out, 0, count), quotient, modulus[:half])
        cleared, of_multiple.carry = multiple[half:], m.add(lowest, multiple[:half])[1]
    terms = [(of_multiple, folded[half:]), (of_value, t2)]
    middle = accumulate(m, scratch("middle", half), cleared, terms, group)
    carried = count_carries(m, (of_value, of_multiple))

    m.comment("Add the high halves of both products, and subtract N")
    folded = call("mul", Span(out, 0, count), t0, fold[half:])
    multiple = call("mul", scratch("multiple", count), quotient, modulus[half:])
    of_carries, of_fold, of_multiple, less = Chain(), Chain(), Chain(), Chain(subtracts=True)
    terms = [(of_fold, middle), (of_multiple, multiple[:half]), (less, modulus[:half])]
    total = accumulate(m, Span(out, 0, half), folded[:half], terms, group)
    terms = [(of_carries, [carried]), (of_fold, t3), (of_multiple, multiple[half:]), (less, modulus[half:])]
    total += accumulate(m, Span(out, half, half), folded[half:], terms, group)
    top, borrow = m.subtract([count_carries(m, (of_carries, of_fold, of_multiple))], [], less.carry)
    assert borrow is not None
    was_negative = m.borrow_mask(borrow)

    m.comment("Subtract N again, unless that went below zero")
    (*total, _), negative = m.subtract_to_mask([*total, *top], m.masked(modulus, m.logic("xor", was_negative, m.ones)))
    m.store(out, total)
    m.store(out, add_back(m, total, m.logic("or", negative, was_negative), modulus))
