"""Barrett reduction, for any modulus: estimate the quotient with a reciprocal, and subtract that multiple of N.

Cut off the low j words of x, and let u = floor(W^(j+e) / N). The estimate is
q = floor(floor(x / W^j) * u / W^e). Before its last rounding it falls short of x / N by less than
W^j / N + (x / W^j) * (W^(j+e) / N - u) / W^e. Here j and e keep that sum within 1, so x - q * N < 2N, and one
correction is enough.
"""

import itertools

from limbsmith.generator.algorithms import modular
from limbsmith.generator.algorithms.naturals import Arithmetic, Natural
from limbsmith.generator.ir import Word


def reduce(z: Arithmetic, x: Natural, modulus: int) -> list[Word]:
    """x mod N, for any x."""
    if modulus.bit_count() == 1:
        # The quotient is exactly the high bits.
        return _low_bits(z, x, modulus - 1)
    cut = max(z.length(modulus // 2) - 1, 0) * z.bits
    _, upper = z.split(x, cut)
    scale = next(
        bits
        for bits in itertools.count(0, z.bits)
        if upper.most * pow(2, cut + bits, modulus) < (modulus - (1 << cut) << bits)
    )
    z.m.comment("Estimate the quotient q")
    _, quotient = z.split(z.multiply(upper, (1 << cut + scale) // modulus), scale)
    z.m.comment("Subtract (q + 1) * N")
    whole = z.constant(modulus)
    return modular.subtract(z.m, x.words, z.multiply(quotient, modulus, whole).words, whole.words)


def _low_bits(z: Arithmetic, x: Natural, mask: int) -> list[Word]:
    pairs = zip(x.words, z.constant(mask).words, strict=False)
    return [word if bits == z.m.ones else z.m.logic("and", word, bits) for word, bits in pairs]
