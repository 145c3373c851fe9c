"""X25519, which has no tables."""

import math

from limbsmith.pipeline.planning.component import Piece
from limbsmith.pipeline.planning.rings import Ring, Style
from limbsmith.targets.features import X25519, Library
from limbsmith.targets.target import Target


class X25519Code:
    name = X25519

    def __init__(self, library: Library, style: Style, target: Target) -> None:
        ring = Ring(library.prefix, X25519, "X25519", 2**255 - 19, 255, target)
        ring.add_plain_kernels(style.tier == "rolled")
        ring.add_field({"ladder_sum": "ladder-sum", "ladder_double": "ladder-double"}, style.tier, None)
        ring.add_inversion(style.field_divsteps, style.tier)
        ring.part.sources.append("ls_x25519_ladder")
        time = ring.bits * (ring.times["ladder_sum"] + ring.times["ladder_double"]) + ring.times["invert"]
        choices = {"kernels": style.tier, "inversion": ring.inversion}
        self._piece = Piece([ring.part], ring.groups, choices, math.log(time))

    def piece(self, flash: float, ram: float) -> Piece:
        return self._piece
