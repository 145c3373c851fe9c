"""Proves lookup kernels, and makes inputs for them."""

from collections.abc import Iterator

from limbsmith.targets.lookup import LookupContract
from limbsmith.verify.lifter import Lifted


def prove_lookup(contract: LookupContract, lifted: Lifted) -> None:
    raise NotImplementedError


def lookup_samples(contract: LookupContract, int_bits: int) -> Iterator[dict[str, int]]:
    raise NotImplementedError
