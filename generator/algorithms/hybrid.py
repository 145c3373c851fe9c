"""The hybrid method (Gura and others): column by column between groups of `width` words, row by row within them."""

from collections.abc import Iterator, Sequence

from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Word


def group_columns(a_length: int, b_length: int, width: int) -> Iterator[list[tuple[range, range]]]:
    """For each column of groups, the pairs of groups whose product starts there."""
    a_groups, b_groups = (
        [range(start, min(start + width, length)) for start in range(0, length, width)]
        for length in (a_length, b_length)
    )
    for column in range(len(a_groups) + len(b_groups) - 1):
        yield [(group, b_groups[column - i]) for i, group in enumerate(a_groups) if 0 <= column - i < len(b_groups)]


def new_accumulator(m: Builder, width: int, limbs: int, addend: Sequence[Word]) -> list[Word]:
    """Room for two groups' product and for a column's carries. It starts as the addend's low part."""
    length = 2 * width + -(-(2 * limbs + 1).bit_length() // m.limb_bits)
    return [*addend[:width], *[0] * length][:length]


def multiply(m: Builder, a: Sequence[Word], b: Sequence[Word], width: int, addend: Sequence[Word] = ()) -> list[Word]:
    result: list[Word] = []
    accumulator = new_accumulator(m, width, len(a), addend)
    for pairs in group_columns(len(a), len(b), width):
        for rows, held in pairs:
            # Each row's top word joins the accumulator in one chain, whose carry waits during the next row.
            carry = None
            for low, i in enumerate(rows):
                top = low + len(held)
                *accumulator[low:top], word = m.multiply_row(accumulator[low:top], a[i], [b[j] for j in held])
                accumulator[top : top + 1], carry = m.add(accumulator[top : top + 1], [word], carry)
            accumulator[top + 1 :], _ = m.add(accumulator[top + 1 :], [], carry)
        result += accumulator[:width]
        accumulator, _ = m.add([*accumulator[width:], *[0] * width], addend[len(result) : len(result) + width])
    return [*result, *accumulator][: len(a) + len(b)]
