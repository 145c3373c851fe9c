"""Reduction modulo N = 2^k - c, for a c of either sign that is well below 2^k.

Since 2^k = c mod N, the fold x -> (x mod 2^k) + floor(x / 2^k) * c keeps the residue, and takes off as many bits as c
is shorter than N. With |c| <= 2^k / 16, the bound keeps falling until it is below 2N.
"""

from collections.abc import Sequence

from limbsmith.generator.algorithms import modular
from limbsmith.generator.algorithms.naturals import Arithmetic, Natural
from limbsmith.generator.ir import Word

LEAST_GAP = 4


def shape(modulus: int) -> tuple[int, int]:
    """k and c, for the nearest power of two."""
    k = min((modulus.bit_length(), modulus.bit_length() - 1), key=lambda bits: abs((1 << bits) - modulus))
    return k, (1 << k) - modulus


def gap(modulus: int) -> int:
    """How many bits one fold takes off."""
    k, c = shape(modulus)
    return k - abs(c).bit_length()


def objection(modulus: int) -> str | None:
    k, _ = shape(modulus)
    if gap(modulus) >= (needed := max(k // 3, LEAST_GAP)):
        return None
    return f"it needs 2^k - c or 2^k + c with c at least {needed} bits shorter, and here c has {k - gap(modulus)} bits"


def reduce(z: Arithmetic, x: Natural, modulus: int) -> list[Word]:
    """x mod N, for any x."""
    k, c = shape(modulus)
    whole = z.constant(modulus)
    aligned = k + -k % z.bits
    count = len(whole.words)
    quick_products = z.m.cheap_multiply or z.bits == 64
    if quick_products and len(x.words) == 2 * count and _folds_at_once(z, c << aligned - k, modulus):
        return _fold_at_once(z, x.words[:count], c << aligned - k, x.words[count:], modulus, loose=False)
    while x.most >= 2 * modulus:
        # Folding at a whole word needs no shifts, so do that while it gains more than a word.
        at = aligned if x.most.bit_length() > aligned + z.bits + 1 else k
        z.m.comment(f"Fold at bit {at}")
        low, high = z.split(x, at)
        factor = abs(c) << at - k
        if c > 0 and at == k and high.most < z.m.ones and low.most + high.most * c < 2 * modulus:
            # The last fold subtracts N as well: one more c, less 2^k.
            x = z.multiply(z.add(high, z.constant(1)), c, low)
            return modular.subtract(z.m, x.words, z.constant(1 << k).words, whole.words)
        if c > 0:
            x = z.multiply(high, factor, low)
            continue
        excess = z.multiply(high, factor)
        if at == k and excess.most <= modulus:
            return modular.subtract(z.m, low.words, excess.words, whole.words)
        # A multiple of N keeps the difference positive. A fractional `high` can be almost -1.
        bias = z.constant(-(-excess.most // modulus) * modulus)
        x = z.subtract(z.add(Natural(low.words, low.most + factor), bias), excess)
    z.m.comment("Subtract N")
    return modular.subtract(z.m, x.words, whole.words, whole.words)


def add_multiple(z: Arithmetic, x: Natural, factor: int, y: Natural, modulus: int, loose: bool) -> list[Word]:
    """x + factor * y mod N, for x and y as long as N. If `loose`, the result need only be below 2N."""
    if _folds_at_once(z, factor, modulus):
        return _fold_at_once(z, x.words, factor, y.words, modulus, loose)
    return reduce(z, z.multiply(y, factor, x), modulus)


def _folds_at_once(z: Arithmetic, factor: int, modulus: int) -> bool:
    """Whether what the top word gives up fits a word when times c, and what reaches it from below is small."""
    k, c = shape(modulus)
    inside = k % z.bits
    fits = ((factor + 1 << z.bits - inside) + 1) * c <= z.m.ones
    return c > 0 and k > z.bits and fits and 4 * (factor + 1) < 1 << inside


def _fold_at_once(
    z: Arithmetic, x: Sequence[Word], factor: int, y: Sequence[Word], modulus: int, loose: bool
) -> list[Word]:
    """x + factor * y mod N in one row. The top column goes first, so that its excess can be the row's first carry."""
    m, (k, c) = z.m, shape(modulus)
    inside = k % z.bits
    m.comment(f"Fold the top word at bit {k}, and then the rest")
    top, above = m.multiply_row(x[-1:], factor, y[-1:])
    excess: Word = m.shift(top, "lsr", inside)
    (top,), _ = m.subtract([top], [m.shift(excess, "lsl", inside)])
    excess = m.add_small(excess, m.shift(above, "lsl", z.bits - inside))
    # One more c, less 2^k, subtracts N.
    carried: Word = m.multiply_low(excess if loose else m.add_small(excess, 1), c)
    *words, carried = m.multiply_row(x[:-1], factor, y[:-1], carried)
    words.append(m.add_small(top, carried))
    return words if loose else modular.subtract(m, words, z.constant(1 << k).words, z.constant(modulus).words)
