"""Comparison and selection, without branches."""

from collections.abc import Sequence

from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Word


def compare(m: Builder, a: Sequence[Word], b: Sequence[Word]) -> Word:
    """-1, 0 or 1, modulo W: the borrow mask of a - b, with the low bit set if any word of the difference is."""
    differs: Word = 0
    borrow = None
    differences = []
    for x, y in zip(a, b, strict=True):
        word, borrow = m.add_word(x, y, borrow, subtract=True)
        if m.logic_keeps_carry:
            differs = word if differs == 0 else m.logic("or", differs, word)
        else:
            differences.append(word)
    assert borrow is not None
    below = m.borrow_mask(borrow)
    for word in differences:
        differs = word if differs == 0 else m.logic("or", differs, word)
    _, unequal = m.subtract_to_mask([0], [differs])
    return m.logic("or", m.logic("and", unequal, 1), below)


def select(m: Builder, a: Sequence[Word], b: Sequence[Word], pick_b: Word) -> list[Word]:
    return [m.logic("xor", x, m.logic("and", m.logic("xor", y, x), pick_b)) for x, y in zip(a, b, strict=True)]
