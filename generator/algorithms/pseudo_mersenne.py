"""Reduction modulo N = 2^k - c, for a c of either sign that is well below 2^k.

Since 2^k = c mod N, the fold x -> (x mod 2^k) + floor(x / 2^k) * c keeps the residue, and takes off as many bits as c
is shorter than N. With |c| <= 2^k / 16, the bound keeps falling until it is below 2N.
"""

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
