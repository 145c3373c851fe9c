"""The hybrid method with carry catchers (Scott and Szczechowiak).

A product is added to two words of the accumulator, and its carry is counted in a catcher instead of being passed on.
The catchers are added in when a column of groups ends, or sooner if one could overflow. A square adds each product of
two different words twice.
"""

from collections.abc import Sequence

from limbsmith.generator.algorithms.hybrid import group_columns, new_accumulator
from limbsmith.generator.builder import Builder, limit
from limbsmith.generator.ir import Word


def multiply(m: Builder, a: Sequence[Word], b: Sequence[Word], width: int, addend: Sequence[Word] = ()) -> list[Word]:
    """Passing one list twice squares it."""
    result: list[Word] = []
    accumulator = new_accumulator(m, width, len(a), addend)
    for pairs in group_columns(len(a), len(b), width):
        catchers: list[Word] = [0] * len(accumulator)
        for i, j in ((i, j) for rows, held in pairs for i in rows for j in held if a is not b or i <= j):
            low = i + j - len(result)
            if limit(catchers[low + 2]) + 2 > m.ones:
                accumulator, catchers = m.add(accumulator, catchers)[0], [0] * len(accumulator)
            words = [*accumulator[low : low + 2], catchers[low + 2]]
            times = 2 if a is b and i < j else 1
            *accumulator[low : low + 2], catchers[low + 2] = m.multiply_accumulate(words, a[i], b[j], times)
        accumulator, _ = m.add(accumulator, catchers)
        result += accumulator[:width]
        accumulator, _ = m.add([*accumulator[width:], *[0] * width], addend[len(result) : len(result) + width])
    return [*result, *accumulator][: len(a) + len(b)]
