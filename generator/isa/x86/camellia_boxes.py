"""Camellia's F function, in terms of what AESENCLAST and AESDECLAST compute."""

import functools
from dataclasses import dataclass

from limbsmith.generator.ciphers.fields import AES_INVERSE_SBOX, AES_SBOX, Affine, SBox, camellia_sbox

HALF = 8
# The rounds between two layers of FL, and the subkeys of those rounds and one layer.
GROUP_ROUNDS, GROUP_SUBKEYS = 6, 8
_BOX_NUMBERS = (1, 2, 3, 4, 2, 3, 4, 1)

# P adds each four bytes to the other four in turn, rotated by these amounts, and then exchanges the fours.
_P_ROTATIONS = (1, 2, 3, 3)
P_ADDITIONS = [
    (4 * (step % 2) + place, 4 * (1 - step % 2) + (place + rotation) % 4)
    for step, rotation in enumerate(_P_ROTATIONS)
    for place in range(4)
]
P_ORDER = [(place + 4) % HALF for place in range(HALF)]


def p_sums() -> list[list[int]]:
    """The bytes that each byte of P's result adds up."""
    sums = [{place} for place in range(HALF)]
    for target, source in P_ADDITIONS:
        sums[target] ^= sums[source]
    return [sorted(sums[place]) for place in P_ORDER]


def inverse_p_sums() -> list[list[int]]:
    sums = [{place} for place in P_ORDER]
    for target, source in reversed(P_ADDITIONS):
        sums[target] ^= sums[source]
    return [sorted(each) for each in sums]


def linear(each: Affine) -> Affine:
    return Affine(each.columns)


@dataclass(frozen=True)
class Inverter:
    """An instruction that puts each byte through `box`, shifts the rows in `direction`, and adds a key."""

    mnemonic: str
    box: SBox
    direction: int

    def destination(self, place: int) -> int:
        return (place - 4 * self.direction * place) % 16

    @functools.cached_property
    def before(self) -> list[Affine]:
        """For each byte of F, the map from its S-box's input to the instruction's."""
        undo = self.box.before.inverted()
        return [camellia_sbox(number).before.then(undo) for number in _BOX_NUMBERS]

    @functools.cached_property
    def after(self) -> list[Affine]:
        """From the instruction's output to the S-box's."""
        undo = self.box.after.inverted()
        return [undo.then(camellia_sbox(number).after) for number in _BOX_NUMBERS]


FORWARD, BACKWARD = Inverter("aesenclast", AES_SBOX, 1), Inverter("aesdeclast", AES_INVERSE_SBOX, -1)
