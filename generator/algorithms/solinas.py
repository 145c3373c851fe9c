"""Solinas reduction, for a generalised-Mersenne modulus: a sum of a few powers of two, with signs.

The residue of each word's weight W^j is then a few small digits, which make row j of the reduction matrix. Entries with
one digit are gathered into layers, numbers spelled in the words of x, and the layers are added or subtracted: for the
NIST primes these are the sums of FIPS 186. What is left is about a word longer than N, and is folded.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from limbsmith.generator.algorithms import pseudo_mersenne
from limbsmith.generator.algorithms.naturals import ZERO, Arithmetic, Natural, balanced_digits
from limbsmith.generator.ir import Word

_MOST_TERMS = 7
# The second term lies at least this fraction of the way down, or the matrix would be dense.
_LEAST_GAP_FRACTION = 16
# Up to this digit, a layer is added again rather than multiplied.
_MOST_REPEATS = 3


def signed_powers(number: int) -> dict[int, int]:
    """The sign of each power of two in the non-adjacent form, which has the fewest."""
    plus, minus = (3 * number & ~number) >> 1, (~(3 * number) & number) >> 1
    return {bit: 1 if plus >> bit & 1 else -1 for bit in range(plus.bit_length()) if (plus | minus) >> bit & 1}


def objection(modulus: int) -> str | None:
    if (terms := len(signed_powers(modulus))) > _MOST_TERMS:
        return f"it needs a sum of at most {_MOST_TERMS} signed powers of two, and this takes {terms}"
    needed = max(modulus.bit_length() // _LEAST_GAP_FRACTION, pseudo_mersenne.LEAST_GAP)
    if pseudo_mersenne.gap(modulus) < needed:
        return f"it needs the lower terms to be at least {needed} bits shorter than the leading power of two"
    return None


def layers(z: Arithmetic, columns: Mapping[int, Sequence[Word]]) -> list[Natural]:
    """The fewest numbers that hold each column's words between them, shortest first so that few carries run far."""
    stacks = (columns.get(column, ()) for column in range(max(columns, default=-1) + 1))
    return [z.spelled(words) for words in itertools.zip_longest(*stacks, fillvalue=0)][::-1]


def total_of(z: Arithmetic, numbers: Iterable[Natural]) -> Natural:
    total = ZERO
    for number in sorted(numbers, key=lambda each: len(each.words)):
        total = z.add(total, number)
    return total


def reduce(z: Arithmetic, x: Natural, modulus: int, r_bits: int = 0) -> list[Word]:
    """x / 2^r mod N."""
    k, _ = pseudo_mersenne.shape(modulus)
    weights = [1 << z.bits * index for index in range(len(x.words))]
    residues = [
        weight if weight < 1 << k and not r_bits else _centred(weight * pow(2, -r_bits, modulus), modulus)
        for weight in weights
    ]
    # The top word is only known as a fraction, which may be off by one either way.
    limits = [*[z.m.ones] * (len(weights) - 1), x.most // weights[-1] + 1]
    slack = abs(residues[-1])
    below = slack + sum(limit * -residue for limit, residue in zip(limits, residues, strict=True) if residue < 0)
    above = slack + sum(limit * residue for limit, residue in zip(limits, residues, strict=True) if residue > 0)
    bias = -(-below // modulus) * modulus

    z.m.comment("Sum the rows of the reduction matrix, and a multiple of N that keeps the sum positive")
    added, subtracted = _terms(z, x.words, residues)
    total = z.constant(bias)
    for number, factor in sorted(added, key=lambda term: term[0].most * term[1]):
        total = z.multiply(number, factor, total)
    for number, factor in subtracted:
        total = z.subtract(total, z.multiply(number, factor))
    return pseudo_mersenne.reduce(z, z.narrowed(total.words, bias + above), modulus)


def _centred(number: int, modulus: int) -> int:
    return (number + modulus // 2) % modulus - modulus // 2


def _terms(
    z: Arithmetic, words: Sequence[Word], residues: Sequence[int]
) -> tuple[list[tuple[Natural, int]], list[tuple[Natural, int]]]:
    """Products that add up to the words times their residues: those to add, and those to subtract."""
    terms: list[tuple[Natural, int]] = []
    by_digit: dict[int, dict[int, list[Word]]] = defaultdict(lambda: defaultdict(list))
    for word, residue in zip(words, residues, strict=True):
        row = balanced_digits(residue, z.bits)
        if sum(abs(digit) > _MOST_REPEATS for digit in row.values()) > 1:
            # Where the terms of N do not fall on whole words, one row of products is cheaper than several layers.
            terms.append((z.spelled([word]), residue))
            continue
        for column, digit in row.items():
            repeats = abs(digit) if abs(digit) <= _MOST_REPEATS else 1
            by_digit[digit // repeats][column] += [word] * repeats
    terms += [(layer, digit) for digit, columns in by_digit.items() for layer in layers(z, columns)]
    return [term for term in terms if term[1] > 0], [(number, -factor) for number, factor in terms if factor < 0]
