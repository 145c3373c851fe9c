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
        first_row = 0
        if m.cheap_multiply and len(a) >= len(held) and all(word == 0 for word in accumulator):
            # Plain products need no zeroed registers, and their low words fill the next rows' empty addends.
            m.hold([a[0], *held])
            products = [m.multiply_row([0], a[0], [y]) for y in held]
            total[strip.start : strip.stop], accumulator = [low for low, _ in products], [high for _, high in products]
            first_row, preloaded = 1, 0
        ahead = m.schedule.choose(f"rows-ahead{strip.start}", 1, 2, 3, 4) if m.cheap_multiply else 1
        for index in range(first_row, len(a)):
            column = strip.start + index
            if ahead > 1 and (len(a) - index) % ahead == 0:
                m.hold([*a[index : index + ahead], total[column]])
            addend_word = 0 if index < preloaded else total[column]
            total[column], *accumulator = m.multiply_row(accumulator, a[index], held, addend_word)
        total[strip.start + len(a) : strip.stop + len(a)] = accumulator
    return total
