"""Seeded keys, and the points and scalars at the edges of a curve."""

import itertools
import random
from collections.abc import Iterator

from limbsmith.targets import points
from limbsmith.targets.curve import Curve
from limbsmith.verify.library.reference import Point, Reference

RANDOM_CASES = 8
DIGEST_BYTES = 32


def seeded(curve: Curve, purpose: str) -> random.Random:
    """A generator for each check, so that its cases do not depend on how many others ran."""
    return random.Random(f"{curve.name} {purpose}")


def scalars(curve: Curve, purpose: str) -> list[int]:
    """Unlike ones come first, for a run that can afford only two."""
    rng, n = seeded(curve, purpose), curve.n
    top = 1 << n.bit_length() - 1
    usual = [rng.randrange(1, n) for _ in range(4)]
    return [usual[0] | 1, n - 1, 2, 1, n - 2, usual[1], top, top - 1, n // 2, n // 2 + 1, *usual[2:]]


def random_point(reference: Reference, rng: random.Random) -> Point:
    return reference.public(rng.randrange(1, reference.curve.n))


def negated(curve: Curve, point: Point) -> Point:
    return point[0], -point[1] % curve.p


def points_from(curve: Curve, x: int, step: int = 1) -> Iterator[Point]:
    """Of the whole curve, not only of the subgroup."""
    return (point for each in range(x, curve.p if step > 0 else -1, step) if (point := points.point_at(curve, each)))


def member_from(reference: Reference, x: int, step: int = 1) -> Point | None:
    """The first point of the subgroup from this x on, unless its points are too rare to find that way."""
    nearby = itertools.islice(points_from(reference.curve, x, step), 64)
    return next(filter(reference.in_group, nearby), None)


def edge_points(reference: Reference) -> list[Point]:
    """G, -G, and those with the least and the greatest x."""
    curve = reference.curve
    found = member_from(reference, 0), reference.base, negated(curve, reference.base)
    return [point for point in (*found, member_from(reference, curve.p - 1, -1)) if point]


def outsiders(reference: Reference) -> Iterator[Point]:
    """Points of the curve outside the subgroup: of small order, and sums of those with G."""
    curve = reference.curve
    if curve.h == 1:
        return
    multiples = (reference.multiple(curve.n, point) for point in itertools.islice(points_from(curve, 0), 16))
    small = [point for point in multiples if point][:2]
    # Doubling an even order ends at a point of order 2, whose y is 0.
    doubled = (reference.multiple(1 << shift, point) for point in small for shift in range(4))
    for point in dict.fromkeys(filter(None, doubled)):
        yield point
        if mixed := points.add(curve, point, reference.base):
            yield mixed


def bad_tags(reference: Reference) -> Iterator[bytes]:
    whole, short = reference.encode(reference.base), reference.compress(reference.base)
    # 6 and 7 are X9.62's hybrid form.
    yield from (bytes([tag]) + whole[1:] for tag in (0, 2, 3, 5, 6, 7, 0x84))
    yield from (bytes([tag]) + short[1:] for tag in (0, 1, 4, 6, 0x82))


def bad_points(reference: Reference) -> Iterator[bytes]:
    """Uncompressed."""
    curve, (x, y) = reference.curve, reference.base
    limit = 1 << 8 * curve.field_bytes
    candidates = [(x, y ^ 1), (x ^ 1, y), (0, 0), (x, 0), (x, curve.p), (curve.p, y), (limit - 1, limit - 1)]
    for x, y in edge_points(reference):
        candidates += (x + curve.p, y), (x, y + curve.p)
    yield from (reference.encode(each) for each in candidates if max(each) < limit and not reference.in_group(each))


def bad_compressed_points(reference: Reference) -> Iterator[bytes]:
    curve = reference.curve
    limit = 1 << 8 * curve.field_bytes
    rootless = next(x for x in range(curve.p) if points.point_at(curve, x) is None)
    beyond = next(points_from(curve, 0))[0] + curve.p
    for tag, x in zip(itertools.cycle((b"\x02", b"\x03")), (rootless, beyond, curve.p, limit - 1), strict=False):
        if x < limit:
            yield tag + reference.coordinate(x)
