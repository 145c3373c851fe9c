"""Operand scanning in strips: hold `width` words of b and as many accumulators, and stream a past them."""

from collections.abc import Sequence

from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Word


def strips(count: int, width: int) -> list[range]:
    """The fewest runs of at most `width` that cover `count` words, as even as possible."""
    parts = -(-count // width)
    edges = [-(-count * part // parts) for part in range(parts + 1)]
    return [range(edges[part], edges[part + 1]) for part in range(parts)]


def multiply(m: Builder, a: Sequence[Word], b: Sequence[Word], width: int, addend: Sequence[Word] = ()) -> list[Word]:
    """a * b + addend, for an addend no longer than a.

    A row is at most (W^d - 1) + (W - 1)(W^d - 1) + (W - 1) = W^(d+1) - 1, so no carry ever leaves it.
    """
    total: list[Word] = [*addend, *[0] * (len(a) + len(b) - len(addend))]
    for strip in strips(len(b), width):
        held = b[strip.start : strip.stop]
        if m.schedule.choose("hold-strip", 0, 1):
            m.hold(held)
        # The first columns start in the accumulators, which spares their rows an addend.
        preloaded = min(len(held), len(a))
        accumulator = total[strip.start : strip.start + preloaded] + [0] * (len(held) - preloaded)
        for index, x in enumerate(a):
            column = strip.start + index
            total[column], *accumulator = m.multiply_row(
                accumulator, x, held, 0 if index < preloaded else total[column]
            )
        total[strip.start + len(a) : strip.stop + len(a)] = accumulator
    return total
