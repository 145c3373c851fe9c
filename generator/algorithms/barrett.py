"""Barrett reduction, for any modulus: estimate the quotient with a reciprocal, and subtract that multiple of N.

Cut off the low j words of x, and let u = floor(W^(j+e) / N). The estimate is q = floor(floor(x / W^j) * u / W^e).
Before its last rounding it falls short of x / N by less than W^j / N + (x / W^j) * (W^(j+e) / N - u) / W^e, and by any
low partial products that are left out. All that is kept below 1, so x - q * N < 2N, and one correction is enough.
"""

import itertools

from limbsmith.generator.algorithms import modular
from limbsmith.generator.algorithms.naturals import ZERO, Arithmetic, Natural
from limbsmith.generator.algorithms.schoolbook import strips
from limbsmith.generator.ir import Word


def reduce(z: Arithmetic, x: Natural, modulus: int) -> list[Word]:
    """x mod N, for any x."""
    if modulus.bit_count() == 1:
        # The quotient is exactly the high bits.
        return _low_bits(z, x, modulus - 1)
    z.m.comment("Estimate the quotient q")
    quotient = _estimate(z, x, modulus)
    z.m.comment("Subtract (q + 1) * N")
    whole = z.constant(modulus)
    return modular.subtract(z.m, x.words, z.multiply(quotient, modulus, whole).words, whole.words)


def _estimate(z: Arithmetic, x: Natural, modulus: int) -> Natural:
    cut = max(z.length(modulus // 2) - 1, 0) * z.bits
    _, upper = z.split(x, cut)

    def margin(scale: int) -> int:
        """How much more the product may fall short by."""
        return ((modulus - (1 << cut) << scale) - upper.most * pow(2, cut + scale, modulus) - 1) // modulus

    scale = next(bits for bits in itertools.count(0, z.bits) if margin(bits) >= 0)
    reciprocal = (1 << cut + scale) // modulus
    # A call computes every column anyway.
    choices = [0] if z.is_long(len(upper.words)) else range(min(len(upper.words), scale // z.bits + 1))
    skipped = max(
        columns
        for columns in choices
        if sum(piece for _, piece in _low_pieces(z, reciprocal, columns)) << columns * z.bits <= margin(scale)
    )
    # Each piece of u meets only those words of x that put their product in the first column that is kept, or above.
    total = ZERO
    for start, piece in [*_low_pieces(z, reciprocal, skipped), (skipped, reciprocal >> skipped * z.bits)]:
        total = z.multiply(z.split(upper, (skipped - start) * z.bits)[1], piece, total)
    return z.split(total, scale - skipped * z.bits)[1]


def _low_pieces(z: Arithmetic, number: int, count: int) -> list[tuple[int, int]]:
    """The low words of the number in strips, each with its position."""
    runs = strips(count, z.width) if count else []
    return [(run.start, number % (1 << run.stop * z.bits) >> run.start * z.bits) for run in runs]


def _low_bits(z: Arithmetic, x: Natural, mask: int) -> list[Word]:
    pairs = zip(x.words, z.constant(mask).words, strict=False)
    return [word if bits == z.m.ones else z.m.logic("and", word, bits) for word, bits in pairs]
