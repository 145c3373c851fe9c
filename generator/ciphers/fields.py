"""The S-boxes, each as an inversion in AES's field between two affine maps."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

AES_POLYNOMIAL = 0x11B
# A column of MixColumns' matrix, from the top, and of its inverse.
MIX_COLUMN, UNMIX_COLUMN = (2, 1, 1, 3), (14, 9, 13, 11)


def multiply(x: int, y: int) -> int:
    product = 0
    while y:
        product ^= x if y & 1 else 0
        x, y = x << 1 ^ (AES_POLYNOMIAL if x & 0x80 else 0), y >> 1
    return product


def power(x: int, exponent: int) -> int:
    return functools.reduce(multiply, [x] * exponent, 1)


@functools.cache
def _inverses() -> dict[int, int]:
    powers = [1]
    while len(powers) < 255:
        powers.append(multiply(powers[-1], 3))
    return {0: 0} | {element: powers[-exponent] for exponent, element in enumerate(powers)}


def inverse(x: int) -> int:
    return _inverses()[x]


def rotated(byte: int, amount: int) -> int:
    """To the left."""
    return byte * 0x101 >> -amount % 8 & 0xFF


@dataclass(frozen=True)
class Affine:
    """A map of bytes: `offset`, plus the column of each bit that is set."""

    columns: tuple[int, ...]
    offset: int = 0

    @staticmethod
    def of(function: Callable[[int], int]) -> "Affine":
        return Affine(tuple(function(1 << place) ^ function(0) for place in range(8)), function(0))

    def __call__(self, x: int) -> int:
        chosen = (column for place, column in enumerate(self.columns) if x >> place & 1)
        return functools.reduce(int.__xor__, chosen, self.offset)

    def then(self, later: Callable[[int], int]) -> "Affine":
        return Affine.of(lambda x: later(self(x)))

    def inverted(self) -> "Affine":
        return Affine.of({self(x): x for x in range(256)}.__getitem__)


@dataclass(frozen=True)
class SBox:
    before: Affine
    after: Affine

    def __call__(self, x: int) -> int:
        return self.after(inverse(self.before(x)))

    @property
    def entries(self) -> Sequence[int]:
        return [self(x) for x in range(256)]


IDENTITY = Affine.of(lambda x: x)
AES_SBOX = SBox(IDENTITY, Affine(tuple(rotated(0x1F, place) for place in range(8)), 0x63))
AES_INVERSE_SBOX = SBox(AES_SBOX.after.inverted(), IDENTITY)

# What each bit, from the lowest, adds to the linear maps f and h of Camellia's specification.
_CAMELLIA_F = Affine((0x32, 0x48, 0x81, 0x24, 0x09, 0x30, 0x84, 0x42))
_CAMELLIA_H = Affine((0x14, 0x28, 0xC1, 0x82, 0x20, 0x09, 0xD0, 0x06), 0x6E)


@functools.cache
def camellia_sbox(number: int) -> SBox:
    """s1 to s4."""
    # Camellia's field is a tower: a root of x^8 + x^6 + x^5 + x^3 + 1, over the field of its 238th power.
    root = next(x for x in range(256) if power(x, 8) ^ power(x, 6) ^ power(x, 5) ^ power(x, 3) == 1)
    into_aes = Affine(tuple(multiply(power(root, high), power(root, 238 * low)) for high in (0, 1) for low in range(4)))
    before = Affine.of(lambda x: into_aes(_CAMELLIA_F(rotated(x, int(number == 4)) ^ 0xC5)))
    turn = {2: 1, 3: 7}.get(number, 0)
    return SBox(before, into_aes.inverted().then(lambda x: rotated(_CAMELLIA_H(x), turn)))
