"""The circuit of each S-box, from the tower that scripts/tune-sboxes chose for it."""

import functools

from limbsmith.generator.ciphers.fields import AES_INVERSE_SBOX, AES_SBOX, SBox, camellia_sbox
from limbsmith.generator.ciphers.gates import Circuit
from limbsmith.generator.ciphers.tower import Tower, tower_circuit

# From 1600, 400 and 480 tries.
TOWERS = {
    AES_SBOX: Tower(root=174, scale=189, squarings=1, seeds=(12, 2680, 1257)),
    AES_INVERSE_SBOX: Tower(root=66, scale=199, squarings=3, seeds=(15, 2200, 7325)),
    camellia_sbox(1): Tower(root=18, scale=109, squarings=0, seeds=(15, 6257, 7473)),
}


@functools.cache
def circuit_of(box: SBox) -> Circuit:
    """It lacks the S-box's constants, and so maps zero to zero."""
    return tower_circuit(box, TOWERS[box])


def constants_of(box: SBox) -> tuple[int, int]:
    """What to add before the circuit, and after it."""
    return box.before.inverted()(0), box.after.offset
