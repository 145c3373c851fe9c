"""Operand caching (Hutter and Wenger): product scanning over L-shaped bands, `width` products to a column.

Along a band, `width` words of one operand stay in registers while the other's pass, and at the corner they swap roles,
so each column loads one new word. The bands from p on make up a[: n - p * width] * b[p * width :], so each sum fits.
"""

from collections.abc import Sequence

from limbsmith.generator.algorithms.comba import scan_columns
from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Word


def multiply(m: Builder, a: Sequence[Word], b: Sequence[Word], width: int, addend: Sequence[Word] = ()) -> list[Word]:
    bands: dict[int, list[tuple[int, int]]] = {}
    for i in range(len(a)):
        for j in range(len(b)):
            bands.setdefault(min(j, len(a) - 1 - i) // width, []).append((i, j))
    total: list[Word] = [0] * (len(a) + len(b))
    for band in sorted(bands, reverse=True):
        total = scan_columns(m, a, b, bands[band], total)
    return m.add(total, addend)[0]
