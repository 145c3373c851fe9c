"""Hwang and Lim's reductions, which replace top words by their product with a precomputed power of W mod N.

Where they add that power again after a carry, the carry here stays as a top word, and is folded with the next words:
no branch and no mask. A few words over n are left for a short Barrett step. If the top two words of N are all ones,
D = W^n - N has n - 2 words, and folding with D goes all the way: the short form.
"""

from limbsmith.generator.algorithms import barrett, pseudo_mersenne
from limbsmith.generator.algorithms.naturals import Arithmetic, Natural
from limbsmith.generator.ir import Word


def reduce_l1(z: Arithmetic, x: Natural, modulus: int) -> list[Word]:
    """Takes d words off at a time. The top d + 1, times a power below N, fit the n + d + 1 words below them."""
    count = z.length(modulus)
    step = z.block if z.is_long(count) else max(z.width - 1, 1)
    while (taken := min(step, (len(x.words) - count - 2) // 2)) >= _least_step(z, count):
        top = len(x.words) - taken - 1
        window = count if _words_of_ones(z, modulus) > taken else count + taken + 1
        z.m.comment(f"Fold the words from {top} into the {window} below them")
        low, high = z.split(x, top * z.bits)
        kept = low.words[: top - window]
        folded = z.multiply(high, pow(2, window * z.bits, modulus), z.spelled(low.words[len(kept) :]))
        x = Natural([*kept, *folded.words], (folded.most + 1 << len(kept) * z.bits) - 1)
    return _finish(z, x, modulus)


def reduce_l2(z: Arithmetic, x: Natural, modulus: int) -> list[Word]:
    """Halves the words over n each time. The top half of them, times a power below N, fit the s words below."""
    count = z.length(modulus)
    while (len(x.words) - count) // 2 > _least_step(z, count):
        s = count + -(-(len(x.words) - count) // 2)
        z.m.comment(f"Fold the words from {s}")
        low, high = z.split(x, s * z.bits)
        x = z.multiply(high, pow(2, s * z.bits, modulus), low)
    return _finish(z, x, modulus)


def _least_step(z: Arithmetic, count: int) -> int:
    """For a long modulus, a fold that is too narrow for a call would cost too much code."""
    return z.worth_a_call if z.is_long(count) else 1


def _words_of_ones(z: Arithmetic, modulus: int) -> int:
    count = z.length(modulus)
    return count - z.length((1 << count * z.bits) - modulus - 1)


def _finish(z: Arithmetic, x: Natural, modulus: int) -> list[Word]:
    ones, excess = _words_of_ones(z, modulus), len(x.words) - z.length(modulus)
    # Each fold with D takes off only as many words as are all ones.
    if ones >= 2 and excess <= 2 * ones:
        return pseudo_mersenne.reduce(z, x, modulus)
    return barrett.reduce(z, x, modulus)
