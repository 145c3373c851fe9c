"""Short-Weierstrass curves, one TOML file each in curves/, and the moduli they name."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

from limbsmith.targets.documents import read_toml
from limbsmith.targets.errors import unknown
from limbsmith.targets.numbers import parse_integer


@dataclass(frozen=True)
class Curve:
    """y^2 = x^3 + ax + b modulo p, with a base point (gx, gy) of prime order n."""

    name: str
    nist_name: str
    sec_name: str
    p: int
    a: int
    b: int
    gx: int
    gy: int
    n: int
    h: int = 1
    # The form of the field's kernels, where the user names one.
    modulus_form: str | None = None

    @property
    def order_bytes(self) -> int:
        return (self.n.bit_length() + 7) // 8

    @property
    def field_bytes(self) -> int:
        return (self.p.bit_length() + 7) // 8


@functools.cache
def _curves_by_alias() -> dict[str, Curve]:
    curves = {}
    for path in sorted((Path(__file__).parent / "curves").glob("*.toml")):
        table = read_toml(path)
        p, a, b, gx, gy, n = (parse_integer(table[key]) for key in ("p", "a", "b", "gx", "gy", "n"))
        curve = Curve(path.stem, table["nist-name"], table["sec-name"], p, a, b, gx, gy, n)
        for alias in (curve.name, curve.nist_name, curve.sec_name, *table["aliases"]):
            curves[_folded(alias)] = curve
    return curves


def _folded(name: str) -> str:
    return re.sub(r"[-_\s]", "", name.lower())


def curve_names() -> list[str]:
    return sorted({curve.name for curve in _curves_by_alias().values()})


def find_curve(name: str) -> Curve | None:
    return _curves_by_alias().get(_folded(name))


def parse_modulus(text: str) -> int:
    """A curve's name for its field prime, or any spelling of a number."""
    if curve := find_curve(text):
        return curve.p
    if re.fullmatch(r"[a-z][\w-]*", text, re.IGNORECASE) and re.search(r"[g-z]", text, re.IGNORECASE):
        raise unknown("modulus name", text, _curves_by_alias())
    return parse_integer(text)
