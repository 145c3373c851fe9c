"""The high half of a product whose low half is known, from two of Karatsuba's three products.

With B = W^(n/2), and L, H and M as in karatsuba.py, let B^2 divide c + a * b. Then c0 + L = B * C for some C below B,
and with S = H + M + c1 - c0,

    c + a * b = B * (C + S) + B^2 * (H + C)

So B divides C + S, which gives C without L. If S - 1 = Z0 + B * Z', then C = B - 1 - Z0, and the result is
H + Z' + B - Z0. That B is folded into M, to make it positive.
"""

from collections.abc import Sequence

from limbsmith.generator.algorithms.karatsuba import distance
from limbsmith.generator.algorithms.sums import Call, Chain, accumulate, count_carries, scratch
from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Buffer, Span, Word


def multiply(
    m: Builder, out: Buffer, a: Sequence[Word], b: Sequence[Word], c: Sequence[Word], call: Call, group: int
) -> None:
    """(c + a * b) / W^n, for an even n."""
    count = out.limbs
    half = count // 2
    high = call("mul", Span(out, 0, count), a[half:], b[half:])
    a_gap, a_sign = distance(m, a[:half], a[half:])
    b_gap, b_sign = distance(m, b[half:], b[:half])
    negative = m.logic("xor", a_sign, b_sign)
    middle = call("mul", place := scratch("middle", count), a_gap, b_gap)

    signed = Chain(carry=m.add_word(negative, negative, None)[1], flip=negative)
    more, less = Chain(), Chain(subtracts=True, carry=m.add_word(0, 1, None, subtract=True)[1])
    terms = [(signed, middle[:half]), (more, c[half:]), (less, c[:half])]
    lowest = accumulate(m, Span(place.buffer, 0, half), high[:half], terms, group)
    terms = [(more, high[half:]), (signed, middle[half:]), (less, lowest)]
    accumulate(m, Span(out, 0, half), high[:half], terms, group)
    top = count_carries(m, [signed], m.logic("and", m.logic("xor", negative, m.ones), 1))
    accumulate(m, Span(out, half, half), high[half:], [(more, [top]), (less, [])], group)
