"""Exponentiation as a feature of its own: `modexp-2048`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from limbsmith.targets.errors import BadInputError
from limbsmith.targets.numbers import MAX_BITS
from limbsmith.targets.offering import Offering

_LEAST_BITS, _STEP = 128, 64
EXAMPLES = ("modexp-1024", "modexp-2048")


@dataclass(frozen=True)
class Modexp(Offering):
    bits: int
    topic = "modexp"

    @property
    def name(self) -> str:
        return f"modexp{self.bits}"

    def features(self) -> Sequence[str]:
        return [f"modexp-{self.bits}"]

    def functions(self) -> Sequence[str]:
        return [self.name, f"{self.name}_public", f"{self.name}_two_bases"]


def modexp_offerings(names: Sequence[str]) -> tuple[list[Offering], list[str]]:
    """What these features name of exponentiation, and the rest of them."""
    matches = {name: re.fullmatch(r"modexp-?([0-9]{1,6})", name) for name in names}
    sizes = sorted({int(match[1]) for match in matches.values() if match})
    for bits in sizes:
        if bits % _STEP or not _LEAST_BITS <= bits <= MAX_BITS:
            raise BadInputError(
                f"modexp takes a multiple of {_STEP} from {_LEAST_BITS} to {MAX_BITS} bits, not {bits}."
            )
    return [Modexp(bits) for bits in sizes], [name for name, match in matches.items() if not match]
