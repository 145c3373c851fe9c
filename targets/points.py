"""Curve arithmetic on plain integers, for tables and checks. It is not constant-time: give it no secrets."""

from typing import Protocol, TypeAlias

# Affine and reduced; None is the point at infinity.
Point: TypeAlias = tuple[int, int] | None
_Jacobian: TypeAlias = tuple[int, int, int]


class Equation(Protocol):
    """y^2 = x^3 + ax + b modulo a prime p."""

    @property
    def p(self) -> int: ...
    @property
    def a(self) -> int: ...
    @property
    def b(self) -> int: ...


def square_root(value: int, p: int) -> int | None:
    """The even root modulo an odd prime, or None if there is none (Tonelli-Shanks)."""
    value %= p
    if value == 0:
        return 0
    if pow(value, (p - 1) // 2, p) != 1:
        return None
    twos = ((p - 1) & (1 - p)).bit_length() - 1
    odd = (p - 1) >> twos
    root, excess = pow(value, (odd + 1) // 2, p), pow(value, odd, p)
    if excess != 1:
        unity = pow(non_square(p), odd, p)
        # root^2 = value * excess throughout, while the order of excess halves.
        for bit in reversed(range(twos - 1)):
            if pow(excess, 1 << bit, p) != 1:
                root, excess = root * unity % p, excess * unity * unity % p
            unity = unity * unity % p
    return p - root if root & 1 else root


def non_square(p: int) -> int:
    """The least number with no square root modulo an odd prime."""
    return next(value for value in range(2, p) if pow(value, (p - 1) // 2, p) != 1)


def is_on_curve(curve: Equation, point: Point) -> bool:
    if point is None:
        return True
    x, y = point
    return 0 <= x < curve.p and 0 <= y < curve.p and (y * y - x**3 - curve.a * x - curve.b) % curve.p == 0


def point_at(curve: Equation, x: int) -> Point:
    """The point with this x and an even y, or None if the curve has none."""
    y = square_root(x**3 + curve.a * x + curve.b, curve.p)
    return None if y is None else (x % curve.p, y)


def negate(curve: Equation, point: Point) -> Point:
    return None if point is None else (point[0], -point[1] % curve.p)


def add(curve: Equation, first: Point, second: Point) -> Point:
    if first is None or second is None:
        return first or second
    (x1, y1), (x2, y2), p = first, second, curve.p
    if x1 != x2:
        slope = (y2 - y1) * pow(x2 - x1, -1, p) % p
    elif (y1 + y2) % p:
        slope = (3 * x1 * x1 + curve.a) * pow(2 * y1, -1, p) % p
    else:
        return None
    x = (slope * slope - x1 - x2) % p
    return x, (slope * (x1 - x) - y1) % p


def multiply(curve: Equation, k: int, point: Point) -> Point:
    """k is any integer and is not reduced, so the point may have any order."""
    if k < 0:
        k, point = -k, negate(curve, point)
    if point is None:
        return None
    total = (1, 1, 0)
    for bit in f"{k:b}":
        total = _doubled(curve, total)
        if bit == "1":
            total = _plus_affine(curve, total, point)
    x, y, z = total
    if z == 0:
        return None
    inverse = pow(z, -1, curve.p)
    return x * inverse**2 % curve.p, y * inverse**3 % curve.p


def _doubled(curve: Equation, point: _Jacobian) -> _Jacobian:
    (x, y, z), p = point, curve.p
    yy, zz = y * y % p, z * z % p
    slope, scaled_x = (3 * x * x + curve.a * zz * zz) % p, 4 * x * yy % p
    new_x = (slope * slope - 2 * scaled_x) % p
    return new_x, (slope * (scaled_x - new_x) - 8 * yy * yy) % p, 2 * y * z % p


def _plus_affine(curve: Equation, point: _Jacobian, addend: tuple[int, int]) -> _Jacobian:
    (x, y, z), p = point, curve.p
    if z == 0:
        return *addend, 1
    zz = z * z % p
    run, rise = (addend[0] * zz - x) % p, (addend[1] * zz * z - y) % p
    if run == rise == 0:
        return _doubled(curve, point)
    squared = run * run % p
    cubed, scaled_x = squared * run % p, x * squared % p
    new_x = (rise * rise - cubed - 2 * scaled_x) % p
    return new_x, (rise * (scaled_x - new_x) - y * cubed) % p, z * run % p
