"""Modular addition and subtraction, and the masked correction that ends every modular kernel."""

from collections.abc import Sequence

from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Word


def add_back(m: Builder, value: Sequence[Word], negative: Word, modulus: Sequence[Word]) -> list[Word]:
    """Bring a value in [-N, N) into [0, N). `negative` is its sign, as a mask."""
    m.comment("Add N back if that went below zero")
    return m.add(value, m.masked(modulus, negative))[0]


def reduce_once(m: Builder, value: Sequence[Word], top: Word, modulus: Sequence[Word]) -> list[Word]:
    """Bring a value below 2N into [0, N). `top` is its extra word, so after subtracting N that word is 0 or -1."""
    m.comment("Subtract N")
    *difference, negative = m.subtract([*value, top], modulus)[0]
    return add_back(m, difference, negative, modulus)


def add(m: Builder, a: Sequence[Word], b: Sequence[Word], modulus: int) -> list[Word]:
    words = m.words(modulus, len(a))
    if modulus.bit_length() < m.limb_bits * len(a):
        return reduce_once(m, m.add(a, b)[0], 0, words)
    *total, top = m.add([*a, 0], b)[0]
    return reduce_once(m, total, top, words)


def subtract(m: Builder, a: Sequence[Word], b: Sequence[Word], modulus: int) -> list[Word]:
    return add_back(m, *m.subtract_to_mask(a, b), m.words(modulus, len(a)))
