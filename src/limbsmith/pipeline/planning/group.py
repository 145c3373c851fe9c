"""Diffie-Hellman, DSA and KCDSA on one named group, or on the groups of one size."""

import hashlib
import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from limbsmith.pipeline.planning.big import WINDOWS, BigRing, PowerComb, power_combs
from limbsmith.pipeline.planning.component import Piece, cheapest
from limbsmith.pipeline.planning.part import Part
from limbsmith.pipeline.planning.rings import Style
from limbsmith.targets.blob import Field, Kind, Record, modulus_records, pack, value_record
from limbsmith.targets.errors import BadInputError
from limbsmith.targets.features import Library
from limbsmith.targets.group import Group
from limbsmith.targets.group_schemes import DH, DSA, DSA_VERIFY, KCDSA, KCDSA_VERIFY, GroupSchemes
from limbsmith.targets.target import Target

# Rings are widened to a multiple of these, for which every target has good kernels.
_P_STEP, _Q_STEP = 64, 32
# Inverting modulo q uses the stack that exponentiation modulo p needs anyway.
_INVERSION_WINDOW = 4
# Loading a group has room for this table anyway.
_FREE_LOADING_WINDOW = 2
_TAG_BYTES = 16
_LARGEST_AVR_ARRAY = 32767


class _Widths(NamedTuple):
    """Of the windows for secret exponents and for public ones. Zero stands for none."""

    fixed: int
    sliding: int


class Code:
    def __init__(self, offering: GroupSchemes, library: Library, style: Style, target: Target) -> None:
        self.name, self._offering, self._tier, self._target = offering.name, offering, style.tier, target

        def ring(letter: str, bits: int, step: int) -> BigRing:
            name, title = f"{self.name}_{letter}", f"{letter} in {offering.title}"
            is_public = style.public_kernels and not offering.has_secrets
            return BigRing(name, title, -(-bits // step) * step, style.tier, library, target, is_public)

        self._p = ring("p", offering.p_bits, _P_STEP)
        self._q = None
        if offering.verifies:
            self._q = ring("q", offering.q_bits, _Q_STEP).with_sliding_window(_INVERSION_WINDOW)
        self._part = part = Part(f"{library.prefix}_{self.name}", offering.title, target.limb_bits, 0)
        part.sources += _sources(offering)
        part.defines |= {
            "IS_NAMED": int(offering.group is not None),
            "HAS_SAFE_PRIME": int(offering.has_safe_prime),
            "HAS_SIGNATURES": int(offering.verifies),
            "MODULUS_BITS": offering.p_bits,
            "MODULUS_BYTES": offering.p_bytes,
            "ORDER_BITS": offering.q_bits,
            "ORDER_BYTES": offering.q_bytes,
            "PRIVATE_BITS": offering.private_bits,
            "PRIVATE_BYTES": offering.private_bytes,
        }
        if group := offering.group:
            part.add_bytes("numbers", pack(Kind.GROUP, self._records(group)))
            if offering.signs:
                numbers = f"{group.p:x} {group.q:x} {group.g:x}"
                part.add_bytes("tag", hashlib.sha256(numbers.encode()).digest()[:_TAG_BYTES])
        self._combs = self._comb_choices(group) if group and offering.has_secrets else []

    def _records(self, group: Group) -> Iterator[Record]:
        """With exactly the constants that this build's kernels need."""

        def with_constants(field: Field, modulus: int, length: int, ring: BigRing) -> Iterator[Record]:
            product = ring.product
            powers = product.fold_bits, 2 * product.r_bits
            return modulus_records(field, modulus, length, product.inverse_length * product.limb_bits, powers)

        yield from with_constants(Field.P, group.p, self._offering.p_bytes, self._p)
        if self._q:
            yield from with_constants(Field.Q, group.q, self._offering.q_bytes, self._q)
        elif not group.is_safe_prime:
            yield value_record(Field.Q, group.q)
        yield value_record(Field.G, group.g)

    def _comb_choices(self, group: Group) -> list[PowerComb]:
        bits = 8 * self._offering.private_bytes
        limit = _LARGEST_AVR_ARRAY if self._target.isa == "avr" else math.inf
        if group.comb is None:
            return [comb for comb in power_combs(bits) if self._p.comb_flash(comb) <= limit]
        comb = PowerComb(bits, *group.comb)
        if (size := self._p.comb_flash(comb)) > limit:
            raise BadInputError(
                f"A {comb.teeth}x{comb.tables} comb for {group.name} takes {size} bytes, "
                f"and an array on AVR holds at most {limit}."
            )
        return [comb]

    def _width_choices(self) -> Iterator[_Widths]:
        offering = self._offering
        has_windows = DH in offering.schemes or (offering.signs and offering.group is None)
        choices = itertools.product(WINDOWS if has_windows else [0], [0] if offering.has_safe_prime else WINDOWS)
        return map(_Widths._make, choices)

    def _width_costs(self, widths: _Widths) -> tuple[float, int, int]:
        ring, offering = self._p, self._offering
        slowness, ram = 0.0, 0
        if widths.fixed:
            slowness += math.log(ring.window_time(widths.fixed, offering.private_bits))
            ram = ring.window_ram(widths.fixed)
        if widths.sliding:
            bases = 2 if offering.verifies else 1
            slowness += math.log(ring.sliding_time(widths.sliding, offering.q_bits, bases))
            ram = max(ram, ring.sliding_ram(widths.sliding, bases))
        if offering.group is None and widths.sliding > _FREE_LOADING_WINDOW:
            # Importing a group takes a table while the caller holds p, g and the blob.
            ram = max(ram, ring.sliding_ram(widths.sliding) + offering.blob_bytes + 2 * offering.p_bytes)
        return slowness, 0, ram

    def piece(self, flash: float, ram: float) -> Piece:
        ring, group = self._p, self._offering.group
        widths = cheapest(self._width_choices(), self._target, flash, ram, self._width_costs)
        slowness = self._width_costs(widths)[0]
        choices: dict[str, Any] = {"kernels": self._tier}
        if widths.fixed:
            ring, choices["window"] = ring.with_window(widths.fixed), widths.fixed
        if widths.sliding:
            ring, choices["sliding_window"] = ring.with_sliding_window(widths.sliding), widths.sliding
        if group and self._combs:
            least = min(map(ring.comb_flash, self._combs))

            def costs(comb: PowerComb) -> tuple[float, int, int]:
                return math.log(ring.comb_time(comb)), ring.comb_flash(comb) - least, 0

            comb = cheapest(self._combs, self._target, flash, ram, costs)
            slowness += costs(comb)[0]
            ring, choices["comb"] = ring.with_comb(comb, group.g, group.p), f"{comb.teeth}x{comb.tables}"
        rings = [ring, self._q] if self._q else [ring]
        kernels = [each for one in rings for each in one.groups]
        return Piece([*(each.part for each in rings), self._part], kernels, choices, slowness)


def _sources(offering: GroupSchemes) -> list[str]:
    schemes = offering.schemes
    wanted = {
        "load import": offering.group is None,
        "public": True,
        "base": offering.has_secrets,
        "dh": DH in schemes,
        "scalar verifier": offering.verifies,
        "signer": offering.signs,
        "dsa_sign to_der": DSA in schemes,
        "dsa_verify from_der": schemes & {DSA, DSA_VERIFY},
        "kcdsa_sign": KCDSA in schemes,
        "kcdsa kcdsa_verify": schemes & {KCDSA, KCDSA_VERIFY},
    }
    return ["ls_group", *(f"ls_group_{name}" for names, needed in wanted.items() if needed for name in names.split())]
