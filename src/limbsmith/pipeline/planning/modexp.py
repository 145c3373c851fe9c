"""The public exponentiation functions of one size."""

import itertools
import math

from limbsmith.pipeline.planning.big import WINDOWS, BigRing
from limbsmith.pipeline.planning.component import Piece, cheapest
from limbsmith.pipeline.planning.part import Part
from limbsmith.pipeline.planning.rings import Style
from limbsmith.targets.features import Library
from limbsmith.targets.modexp import Modexp
from limbsmith.targets.target import Target


class Code:
    def __init__(self, offering: Modexp, library: Library, style: Style, target: Target) -> None:
        self.name, self._bits, self._tier, self._target = offering.name, offering.bits, style.tier, target
        title = f"{offering.bits}-bit exponentiation"
        self._ring = BigRing(f"{self.name}_ring", title, offering.bits, style.tier, library, target)
        self._part = Part(f"{library.prefix}_{self.name}", title, target.limb_bits, 0, ["ls_modexp"])

    def _costs(self, widths: tuple[int, int]) -> tuple[float, int, int]:
        ring, (fixed, sliding) = self._ring, widths
        slowness = math.log(ring.window_time(fixed, self._bits) * ring.sliding_time(sliding, self._bits))
        return slowness, 0, max(ring.window_ram(fixed), ring.sliding_ram(sliding, bases=2))

    def piece(self, flash: float, ram: float) -> Piece:
        fixed, sliding = widths = cheapest(itertools.product(WINDOWS, WINDOWS), self._target, flash, ram, self._costs)
        ring = self._ring.with_window(fixed).with_sliding_window(sliding)
        choices = {"kernels": self._tier, "window": fixed, "sliding_window": sliding}
        return Piece([ring.part, self._part], ring.groups, choices, self._costs(widths)[0])
