"""Squaring by lazy doubling (Kim, Park and Lee): sum each a[i] * a[j] for i < j once, then double finished words."""

from collections.abc import Iterator, Sequence

from limbsmith.generator.algorithms.schoolbook import strips
from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Word


def square(m: Builder, a: Sequence[Word], width: int) -> list[Word]:
    return m.double_and_add_squares(_cross_products(m, a, width), a)


def _cross_products(m: Builder, a: Sequence[Word], width: int) -> Iterator[Word]:
    """Each word of the undoubled sum, as soon as no later product can change it.

    A strip holds a[s:e]. It multiplies those words by each other (a triangle, from column 2s + 1), then streams a[e:]
    past them (a rectangle, from column s + e). Later strips start at column 2e + 1, so everything below is final.
    """
    count = len(a)
    total: list[Word] = [0] * (2 * count)
    full_first = count > width and m.schedule.choose(f"full-strips{count}", 0, 1)
    full_strips = [range(start, min(start + width, count)) for start in range(0, count, width)]
    for strip in full_strips if full_first else strips(count, width):
        start, end = strip.start, strip.stop
        held = a[start:end]
        # What earlier strips left beyond the triangle joins the rectangle as addends.
        earlier = list(total)
        total[start + end :] = [0] * (2 * count - start - end)
        yield total[2 * start]
        for i in range(start, end - 1):
            first, last = 2 * i + 1, i + end
            total[first : last + 1] = m.multiply_row(total[first:last], a[i], a[i + 1 : end])
            yield from total[first : min(first + 2, start + end)]
        accumulator = total[start + end : 2 * end]
        ahead = m.schedule.choose(f"rows-ahead{start}", 1, 2, 3, 4) if m.cheap_multiply else 1
        for index in range(end, count):
            if ahead > 1 and (count - index) % ahead == 0:
                m.hold(a[index : index + ahead])
            column = start + index
            total[column], *accumulator = m.multiply_row(accumulator, a[index], held, earlier[column])
            if column < 2 * end:
                yield total[column]
        total[start + count : end + count] = accumulator
        yield from total[start + count : 2 * end]
