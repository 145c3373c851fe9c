"""Chang's reduction for P-256, which returns c / 2^224 mod p from additions alone.

Dividing by 2^224 moves the reduction matrix to where its rows share a factor. In the 32-bit digits c0 to c15, the sum
is X * 2^32 - X - c15 * 2^96 + Y. (Chang's Fig. 2 has 2^128 for 2^96, which is wrong whenever c15 is not zero.) X holds
c15 at digit 6, so the subtractions never go below zero. The sum is below 6 * 2^256, and one fold brings it below 2p.
"""

from collections.abc import Sequence

from limbsmith.generator.algorithms import pseudo_mersenne, solinas
from limbsmith.generator.algorithms.naturals import Arithmetic, Natural
from limbsmith.generator.ir import Word

P256 = 2**256 - 2**224 + 2**192 + 2**96 - 1
R_BITS = 224
_DIGIT_BITS = 32
# For each digit of X and of Y, the digits of c that add up to it.
_X = ((0,), (1,), (2,), (3, 0), (4, 1), (5, 2), (6, 0, 0, 3, 15))
_Y = ((7, 1, 1, 4, 15), (8, 2, 2, 5), (9, 3, 3, 6, 0, 0, 0), (10, 4, 1), (11, 5, 2), (12, 6, 3, 0, 0), (13,), (14,))


def objection(modulus: int) -> str | None:
    return None if modulus == P256 else "it is for the prime of P-256 alone"


def reduce(z: Arithmetic, c: Natural, modulus: int) -> list[Word]:
    step, straddles = divmod(_DIGIT_BITS, z.bits)
    if straddles:
        # The digits are not whole limbs, so use the same shifted matrix without its common factor.
        return solinas.reduce(z, c, modulus, R_BITS)

    def layers(table: Sequence[Sequence[int]]) -> list[Natural]:
        places = [(digit, part) for digit in range(len(table)) for part in range(step)]
        columns = {
            digit * step + part: [c.words[each * step + part] for each in table[digit]] for digit, part in places
        }
        return solinas.layers(z, columns)

    z.m.comment("X")
    x = solinas.total_of(z, layers(_X))
    z.m.comment("Y, but for its longest layer, which waits in memory while the registers are full")
    *shorter, longest = layers(_Y)
    y = solinas.total_of(z, shorter)
    z.m.comment("Y + X * 2^32 - X - c15 * 2^96")
    total = z.subtract(z.add(y, z.shifted(x, step)), x)
    total = z.subtract(total, z.shifted(z.spelled(c.words[15 * step :]), 3 * step))
    return pseudo_mersenne.reduce(z, z.add(total, longest), modulus)
