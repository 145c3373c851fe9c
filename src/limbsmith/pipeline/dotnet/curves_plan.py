"""The kernels, constants and tables of one curve in a C# library, where memory is plentiful."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from limbsmith.generator.tables import Comb, odd_multiples, safe_combs
from limbsmith.pipeline.dotnet.piece import ManagedRequest
from limbsmith.pipeline.planning.curves import CurveCode
from limbsmith.pipeline.planning.part import Part
from limbsmith.pipeline.planning.rings import Style
from limbsmith.pipeline.planning.tables import Tables
from limbsmith.targets.curve import Curve
from limbsmith.targets.features import ECDH, Library, Suite
from limbsmith.targets.points import Point, add

# Verification cuts each scalar into this many pieces, once a key has tables with the wider window.
PIECES, KEPT_KEY_WINDOW = 8, 6
_WINDOW, _BASE_WINDOW, _KEY_WINDOW = 5, 7, 5
_COMB_BYTES = 32 * 1024
# In field products: an addition, a doubling, and the scan of one entry.
_ADDITION, _DOUBLING, _SCAN = 11, 8, 0.12


@dataclass(frozen=True)
class CurvePlan:
    suite: Suite
    field: Part
    order: Part
    choices: dict[str, Any]


class ManagedCurveCode(CurveCode):
    def __init__(self, suite: Suite, request: ManagedRequest) -> None:
        direct = request.direct_lookups
        library = Library("ls", (suite,), direct, direct_flash_lookups=direct)
        super().__init__(suite, library, Style("fast", field_divsteps=True, order_divsteps=True), request.target)

    def plan(self) -> CurvePlan:
        suite = self._suite
        tables = Tables(_WINDOW if ECDH in suite.schemes else 1, self._comb())
        if suite.verifies:
            tables = dataclasses.replace(tables, base_window=_BASE_WINDOW, key_window=_KEY_WINDOW)
        (field, order), _ = self._parts(tables)
        choices = {name: each for name, each in self._choices(tables).items() if not name.startswith("table_")}
        if suite.verifies:
            # A signed window may carry into one more place.
            field.defines["PIECE_BITS"] = bits = -(-(self._curve.n.bit_length() + 1) // PIECES)
            multiples = _multiples_of_pieces(self._curve, bits, tables.base_entries)
            field.add_numbers("base_multiples", self._coordinates(multiples))
            choices["verify_pieces"] = PIECES
        kept = (field.constants[name] for name in ("comb", "base_multiples") if name in field.constants)
        choices["table_bytes"] = sum(len(each.words) * each.bits // 8 for each in kept)
        return CurvePlan(suite, field, order, choices)

    def _comb(self) -> Comb:
        entry_bytes = 2 * self.field.part.limbs * self.field.part.limb_bits // 8
        scan = 0 if self._library.direct_lookups else _SCAN
        return min(
            (comb for comb in safe_combs(self._curve.n) if comb.blocks * comb.entries * entry_bytes <= _COMB_BYTES),
            key=lambda comb: comb.columns * (_ADDITION + scan * comb.entries) + comb.span * _DOUBLING,
        )


def _multiples_of_pieces(curve: Curve, piece_bits: int, entries: int) -> list[Point]:
    multiples: list[Point] = []
    point: Point = curve.generator
    for _ in range(PIECES):
        assert point is not None
        multiples += odd_multiples(dataclasses.replace(curve, gx=point[0], gy=point[1]), entries)
        for _ in range(piece_bits):
            point = add(curve, point, point)
    return multiples
