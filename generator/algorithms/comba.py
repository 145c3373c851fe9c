"""Product scanning (Comba): finish one column of the result at a time, in a short accumulator."""

from collections.abc import Iterable, Sequence

from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Word


def multiply(m: Builder, a: Sequence[Word], b: Sequence[Word], addend: Sequence[Word] = ()) -> list[Word]:
    pairs = [(i, j) for i in range(len(a)) for j in range(len(b))]
    return scan_columns(m, a, b, pairs, [*addend, *[0] * (len(a) + len(b) - len(addend))])


def scan_columns(
    m: Builder, a: Sequence[Word], b: Sequence[Word], pairs: Iterable[tuple[int, int]], total: Sequence[Word]
) -> list[Word]:
    """Add a[i] * b[j] to the total for each pair. The sum must end in the column after the last pair's."""
    columns: dict[int, list[tuple[int, int]]] = {}
    for i, j in pairs:
        columns.setdefault(i + j, []).append((i, j))
    result = list(total)
    # Two words for a product, and enough more to count a column's carries.
    accumulator: list[Word] = [0] * (2 + -(-(len(a) + 1).bit_length() // m.limb_bits))
    for column in range(min(columns), max(columns) + 2):
        accumulator, _ = m.add(accumulator, [result[column]])
        for i, j in columns.get(column, ()):
            accumulator = m.multiply_accumulate(accumulator, a[i], b[j])
        result[column], *accumulator = *accumulator, 0
    return result
