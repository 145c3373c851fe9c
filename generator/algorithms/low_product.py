"""The low half of a product, which is all that Montgomery's quotient needs."""

from collections.abc import Sequence

from limbsmith.generator.algorithms.schoolbook import strips
from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Word


def multiply(m: Builder, a: Sequence[Word], b: Sequence[Word], width: int) -> list[Word]:
    """a * b mod W^n, by operand scanning in strips whose rows are cut short at column n."""
    count = len(a)
    total: list[Word] = [0] * count
    for strip in strips(count, width):
        held = b[strip.start : strip.stop]
        accumulator = total[strip.start : strip.stop]
        for index, column in enumerate(range(strip.start, count)):
            addend = total[column] if column >= strip.stop else 0
            if (room := count - column) > len(held):
                total[column], *accumulator = m.multiply_row(accumulator, a[index], held, addend)
                continue
            last = room - 1
            *row, carried = m.multiply_row(accumulator[:last], a[index], held[:last], addend) if last else [addend]
            (top,), _ = m.add([accumulator[last]], [carried])
            (top,), _ = m.add([top], [m.multiply_low(a[index], held[last])])
            total[column], *accumulator = *row, top
    return total
