"""What a curve from the user must satisfy before anything is built on it."""

import itertools
import math

from limbsmith.targets.errors import BadInputError
from limbsmith.targets.points import Equation, is_on_curve, multiply, point_at

MIN_BITS, MAX_BITS = 32, 1024
_SAMPLE_POINTS = 6


def check_primes(p: int, n: int) -> None:
    for name, value in ("p", p), ("n", n):
        if value < 0:
            raise BadInputError(f"{name} is negative; it must be a prime.")
        if not MIN_BITS <= value.bit_length() <= MAX_BITS:
            raise BadInputError(f"{name} has {value.bit_length()} bits; it must have {MIN_BITS} to {MAX_BITS}.")
    # SymPy takes most of a second to import, which builds on the shipped curves need not pay.
    from sympy import isprime

    if not isprime(p):
        raise BadInputError("p is not prime.")
    if not isprime(n):
        raise BadInputError("n is not prime; give the order of G, without the cofactor.")
    if n == p:
        raise BadInputError("n equals p: the curve is anomalous, and its private keys are easy to recover.")


def check_generator(curve: Equation, generator: tuple[int, int], n: int) -> None:
    if (4 * curve.a**3 + 27 * curve.b**2) % curve.p == 0:
        raise BadInputError("The curve is singular: 4a^3 + 27b^2 is 0 modulo p.")
    for name, value in zip(("gx", "gy"), generator, strict=True):
        if not 0 <= value < curve.p:
            raise BadInputError(f"{name} must be from 0 to p - 1.")
    if not is_on_curve(curve, generator):
        raise BadInputError("G = (gx, gy) is not on the curve y^2 = x^3 + ax + b.")
    if multiply(curve, n, generator) is not None:
        raise BadInputError("G does not have order n: n * G is not the point at infinity.")


def checked_cofactor(curve: Equation, n: int, given: int | None) -> int:
    """The number of points over n, where n is known to be the order of one of them."""
    # Hasse: the number of points is within 2 sqrt(p) of p + 1.
    spread = math.isqrt(4 * curve.p)
    least, most = -(-(curve.p + 1 - spread) // n), (curve.p + 1 + spread) // n
    if least == most:
        if given not in (None, least):
            raise BadInputError(f"h is wrong: by Hasse's bound the cofactor of this curve is {least}.")
        return least
    if given is None:
        raise BadInputError("h is missing: n is too small beside p for Hasse's bound to fix the cofactor.")
    if not least <= given <= most:
        raise BadInputError("h is wrong: h * n is outside Hasse's bound on the number of points.")
    points = filter(None, (point_at(curve, x) for x in itertools.count()))
    if any(multiply(curve, given * n, point) for point in itertools.islice(points, _SAMPLE_POINTS)):
        raise BadInputError("h is wrong: the curve has a point whose order does not divide h * n.")
    if given % n == 0 and curve.p % n == 1:
        raise BadInputError("n divides both h and p - 1, so a point of order n need not be a multiple of G.")
    return given
