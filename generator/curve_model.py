"""The curve that the generated code computes on: the given one, or an isomorphic one on which a is -3."""

import functools
from dataclasses import dataclass

from limbsmith.targets.curve import Curve
from limbsmith.targets.points import square_root


@dataclass(frozen=True)
class Model:
    """Its points are (x * twist^2, y * twist^3)."""

    curve: Curve
    twist: int

    def scaled(self, number: int, power: int, r_bits: int = 0) -> int:
        p = self.curve.p
        return number * pow(self.twist, power, p) * pow(2, r_bits, p) % p

    @property
    def doubling(self) -> str:
        """The name of the cheapest formula that holds."""
        return {0: "double-a0", self.curve.p - 3: "double-a3"}.get(self.scaled(self.curve.a, 4), "double-any")


@functools.cache
def model_of(curve: Curve) -> Model:
    p = curve.p
    if curve.a % p not in (0, p - 3) and (square := square_root(-3 * pow(curve.a, -1, p), p)):
        return Model(curve, square_root(square, p) or square_root(-square, p) or 1)
    return Model(curve, 1)
