"""The machine that proves a cipher's x86 kernels."""

from limbsmith.targets.target import Target
from limbsmith.verify.ciphers.code import CipherCode, assembled_code
from limbsmith.verify.image import Image
from limbsmith.verify.isa.x86.cipher_scalars import ScalarMachine
from limbsmith.verify.isa.x86.cipher_vectors import VectorMachine
from limbsmith.verify.isa.x86.toolchain import pointer_bits


def cipher_code(target: Target, image: Image) -> CipherCode:
    """Only x86-64 is sure to have SSE2."""
    return assembled_code(VectorMachine if pointer_bits(target) == 64 else ScalarMachine, target, image)
