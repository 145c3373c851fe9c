"""The group laws that routines are held to, on affine points. They work in any field: of symbols, or of residues."""

from collections.abc import Iterator, Mapping
from typing import Any

from limbsmith.targets.routine import find_law

Element = Any
Slots = Mapping[str, Element]
Claim = tuple[str, Element, Element]

_CURVE25519_A = 486662


def denominator(law: str, old: Slots) -> tuple[str, Element] | None:
    """A slot, and what it must become but for a constant factor. That decides when a result is at infinity."""
    match law:
        case "align":
            return None
        case "add-co-z":
            return "z", old["z"] * (old["x"] - old["u"])
        case "ladder-sum":
            return "w", old["base"] * (old["x"] * old["w"] - old["z"] * old["u"]) ** 2
        case "ladder-double":
            x, z = old["a"] + old["b"], old["a"] - old["b"]
            return "z", x * z * (x**2 + _CURVE25519_A * x * z + z**2)
    return "z", old["y"] * old["z"]


def claims(law: str, old: Slots, new: Slots) -> Iterator[Claim]:
    """Pairs that must be equal, each with its meaning. Those that divide come last."""
    find_law(law)
    match law:
        case "align":
            yield "u becomes u z^2", new["u"], old["u"] * old["z"] ** 2
            yield "v becomes v z^3", new["v"], old["v"] * old["z"] ** 3
        case "add-co-z":
            yield from _chord(old, new)
        case "ladder-sum":
            yield from _differential_sum(old, new)
        case "ladder-double":
            x = (old["a"] + old["b"]) / (old["a"] - old["b"])
            slope_squared = (3 * x**2 + 2 * _CURVE25519_A * x + 1) ** 2 / (4 * _y_squared(x))
            yield "(x : z) is the double", new["x"] / new["z"], slope_squared - _CURVE25519_A - 2 * x
        case _:
            x, y = _affine(old, "x", "y")
            slope = (3 * x**2 + {"double-a3": -3, "double-a0": 0}.get(law, old.get("a"))) / (2 * y)
            yield from _third_point("double", new, slope, x, y, x)


def _affine(slots: Slots, x: str, y: str) -> tuple[Element, Element]:
    return slots[x] / slots["z"] ** 2, slots[y] / slots["z"] ** 3


def _third_point(what: str, new: Slots, slope: Element, x: Element, y: Element, other_x: Element) -> Iterator[Claim]:
    """Where the line through (x, y) meets the curve again, reflected."""
    found, third = _affine(new, "x", "y"), slope**2 - x - other_x
    yield f"x is that of the {what}", found[0], third
    yield f"y is that of the {what}", found[1], slope * (x - third) - y


def _chord(old: Slots, new: Slots) -> Iterator[Claim]:
    yield "ratio is the new z over the old", new["ratio"] * old["z"], new["z"]
    (x, y), (u, v) = _affine(old, "x", "y"), _affine(old, "u", "v")
    yield from _third_point("sum", new, (y - v) / (x - u), x, y, u)
    for name, found, wanted in zip("uv", _affine(new, "u", "v"), (u, v), strict=True):
        yield f"{name} is that of the same point, on the new z", found, wanted


def _y_squared(x: Element) -> Element:
    return x**3 + _CURVE25519_A * x**2 + x


def _differential_sum(old: Slots, new: Slots) -> Iterator[Claim]:
    for total, difference, first, second in ("abxz", "cduw"):
        yield f"{total} is {first} + {second}", new[total], old[first] + old[second]
        yield f"{difference} is {first} - {second}", new[difference], old[first] - old[second]
    # The chord gives the x of the sum and of the difference as m + n y1 y2 and m - n y1 y2. Their product needs no y.
    x1, x2 = old["x"] / old["z"], old["u"] / old["w"]
    m = (_y_squared(x1) + _y_squared(x2)) / (x1 - x2) ** 2 - _CURVE25519_A - x1 - x2
    n = 2 / (x1 - x2) ** 2
    yield "(u : w) is the sum", new["u"] / new["w"] * old["base"], m**2 - n**2 * _y_squared(x1) * _y_squared(x2)
