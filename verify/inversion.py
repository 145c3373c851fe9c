"""Proves inversion kernels, and makes inputs for them."""

from collections.abc import Iterator

from limbsmith.targets.inversion import InversionContract
from limbsmith.verify.lifter import Lifted


def prove_inversion(contract: InversionContract, lifted: Lifted) -> None:
    raise NotImplementedError


def inversion_samples(contract: InversionContract, int_bits: int) -> Iterator[dict[str, int]]:
    raise NotImplementedError
