"""Chooses a curve's windows and tables, from the measured time of its routines."""

import dataclasses
import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

from limbsmith.generator.tables import MOST_TEETH, Comb, safe_combs
from limbsmith.pipeline.planning.component import SCAN_TIME, cheapest
from limbsmith.targets.features import ECDH, Library, Suite
from limbsmith.targets.target import Target

_WIDEST_SLIDING_WINDOW = 10
# Roughly what sliding windows add in code. The budget is held to the measured size in the end.
_SLIDING_CODE = 256


@dataclass(frozen=True)
class Tables:
    """The defaults take no table at all. Without a comb the base point goes through a `window` of 1."""

    window: int = 1
    comb: Comb | None = None
    # The sliding windows of verification: over the base point's table in flash, and the public key's in RAM.
    # Both are 1, for plain bits, or neither is.
    base_window: int = 1
    key_window: int = 1

    @property
    def entries(self) -> int:
        return 1 << self.window - 1

    @property
    def base_entries(self) -> int:
        return 1 << max(self.base_window - 2, 0)

    @property
    def key_entries(self) -> int:
        return 1 << max(self.key_window - 2, 0)


@dataclass(frozen=True)
class TableChooser:
    """`times` has those of the field's routines, their `public_` forms, and the two inversions."""

    suite: Suite
    library: Library
    target: Target
    times: Mapping[str, int]

    @property
    def _limbs(self) -> int:
        return -(-self.suite.curve.p.bit_length() // self.target.limb_bits)

    def _bytes(self, numbers: int) -> int:
        return numbers * self._limbs * self.target.limb_bits // 8

    def table_bytes(self, tables: Tables) -> int:
        comb = tables.comb.blocks * tables.comb.entries if tables.comb else 0
        return self._bytes(2 * (comb + tables.base_entries - 1))

    def flash(self, tables: Tables) -> int:
        """Beyond what the smallest tables take, as is `ram`."""
        return self.table_bytes(tables) + _SLIDING_CODE * (tables.key_window > 1)

    def ram(self, tables: Tables) -> int:
        return self._bytes(3 * (max(tables.entries, tables.key_entries) - 1))

    def slowness(self, tables: Tables) -> float:
        suite = self.suite
        times = [self._windows(tables.window)] * (ECDH in suite.schemes)
        if suite.has_secrets:
            times.append(self._base_point(tables.comb) + suite.signs * self.times.get("order_invert", 0))
        if suite.verifies:
            times.append(self._verification(tables))
        return sum(map(math.log, times))

    def best(self, flash: float, ram: float) -> Tables:
        """The fastest that are worth their room, and take no more than this."""
        suite = self.suite

        def pick(options: list[Tables]) -> Tables:
            return cheapest(
                options, self.target, flash, ram, lambda each: (self.slowness(each), self.flash(each), self.ram(each))
            )

        sliding = range(1, _WIDEST_SLIDING_WINDOW + 1) if suite.verifies else [1]
        combs = [None, *(safe_combs(suite.curve.n) if suite.has_secrets else [])]
        tables = pick([Tables(1, comb, width, min(width, 2)) for comb, width in itertools.product(combs, sliding)])
        widths = range(1, MOST_TEETH + 1) if tables.comb and ECDH in suite.schemes else [1]
        pairs = itertools.product(widths, sliding[1:] if tables.base_window > 1 else [1])
        return pick([dataclasses.replace(tables, window=width, key_window=other) for width, other in pairs])

    def _addition(self, entries: int, direct: bool) -> float:
        scan = 0 if direct else SCAN_TIME[self.target.isa] * entries * 2 * self._limbs
        return self.times["align"] + self.times["add"] + scan

    def _odd_multiples(self, entries: int) -> int:
        each = self.times["public_add"] + self.times["public_align"] + self.times["modmul"]
        return entries * each + self.times["invert"] if entries > 1 else 0

    def _windows(self, width: int) -> float:
        bits, entries = self.suite.curve.n.bit_length(), 1 << width - 1
        later = -(-bits // width) - 1
        step = width * self.times["double"] + self._addition(entries, self.library.direct_lookups)
        return self._odd_multiples(entries) + later * step + self.times["invert"]

    def _base_point(self, comb: Comb | None) -> float:
        if comb is None:
            return self._windows(1)
        additions = comb.columns * self._addition(comb.entries, self.library.direct_flash_lookups)
        return comb.span * self.times["double"] + additions + self.times["invert"]

    def _verification(self, tables: Tables) -> float:
        density = 1 / (tables.base_window + 1) + 1 / (tables.key_window + 1)
        step = self.times["public_double"] + density * (self.times["public_align"] + self.times["public_add"])
        setting_up = self._odd_multiples(tables.key_entries) + self.times["order_invert"]
        return self.suite.curve.n.bit_length() * step + setting_up
