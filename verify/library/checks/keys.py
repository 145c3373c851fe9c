"""Key pairs, public keys and ECDH."""

from collections.abc import Callable, Iterator

from limbsmith.targets.status import Status
from limbsmith.verify.library.checks.inputs import RANDOM_CASES, edge_points, negated, random_point, scalars, seeded
from limbsmith.verify.library.client import CurveClient, Rng, require
from limbsmith.verify.library.reference import Point
from limbsmith.verify.library.runner import ALL, Cases, Check

MAX_DRAWS = 64
PublicOf = Callable[[int], Point]


def key_checks(api: CurveClient) -> Iterator[Check]:
    reference = api.reference
    agrees = f"agrees with {reference.name}"
    for scheme, public_of in ("", reference.public), ("eckcdsa_", reference.eckcdsa_public):
        derive, generate = f"{scheme}public_key", f"{scheme}keygen"
        yield Check(derive, agrees, _derives(api, derive, public_of), least=2, timed=True, uniform=True)
        yield Check(generate, agrees, _generates(api, generate, public_of), least=2, timed=True, uniform=True)
        yield Check(generate, "skips a draw outside 1..n-1", _skips(api, generate, public_of), least=1)
        yield Check(generate, f"gives up after {MAX_DRAWS} unusable draws", _gives_up(api, generate), ALL)
    yield Check("ecdh", agrees, _exchanges(api), least=2, timed=True, uniform=True)
    yield Check("ecdh", "takes G, -G and the least and greatest x", _exchanges_at_edges(api))
    for function in ("check_public_key", "compress", "decompress"):
        yield Check(function, agrees, _converts(api, function), least=1, timed=True)
        yield Check(function, "takes either form of G, -G and the least and greatest x", _converts_edges(api, function))


def _derives(api: CurveClient, function: str, public_of: PublicOf) -> Cases:
    reference = api.reference
    for key in scalars(api.curve, function):
        api.call(function, reference.scalar(key)).gives(reference.encode(public_of(key)))
        yield


def _generates(api: CurveClient, function: str, public_of: PublicOf) -> Cases:
    reference = api.reference
    above_order = (1 << 8 * api.curve.order_bytes) - (1 << api.curve.n.bit_length())
    for index, key in enumerate(scalars(api.curve, function)):
        result = api.call(function, Rng(reference.scalar(key | above_order * (index % 2))))
        result.gives(reference.scalar(key), reference.encode(public_of(key)))
        require(result.draws == 1, f"it draws {result.draws} times")
        yield


def _unusable(api: CurveClient) -> list[bytes]:
    return [api.reference.scalar(api.curve.n), api.reference.scalar(0), b"\xff" * api.curve.order_bytes]


def _skips(api: CurveClient, function: str, public_of: PublicOf) -> Cases:
    reference, key = api.reference, seeded(api.curve, "skips").randrange(1, api.curve.n)
    for draw, count in zip(_unusable(api), (MAX_DRAWS - 1, 1, 2), strict=True):
        result = api.call(function, Rng(reference.scalar(key), draw, count))
        result.gives(reference.scalar(key), reference.encode(public_of(key)))
        yield


def _gives_up(api: CurveClient, function: str) -> Cases:
    for draw in _unusable(api):
        result = api.call(function, Rng(api.reference.scalar(1), draw, MAX_DRAWS))
        result.returns(Status.LS_ERR_RNG)
        require(result.draws == MAX_DRAWS, f"it draws {result.draws} times")
        yield


def _exchanges(api: CurveClient) -> Cases:
    reference = api.reference
    peer = random_point(reference, seeded(api.curve, "peer"))
    for key in scalars(api.curve, "ecdh"):
        api.call("ecdh", reference.scalar(key), reference.encode(peer)).gives(reference.ecdh(key, peer))
        yield


def _exchanges_at_edges(api: CurveClient) -> Cases:
    reference = api.reference
    # The secret of the first point with key 1 is the least x, which has leading zeros.
    for key in (1, seeded(api.curve, "edges").randrange(1, api.curve.n)):
        for peer in edge_points(reference):
            api.call("ecdh", reference.scalar(key), reference.encode(peer)).gives(reference.ecdh(key, peer))
            yield


def _convert(api: CurveClient, function: str, point: Point, compressed: bool) -> None:
    whole, short = api.reference.encode(point), api.reference.compress(point)
    expected = {"compress": [short], "decompress": [whole]}.get(function, [])
    api.call(function, short if compressed else whole).gives(*expected)


def _converts(api: CurveClient, function: str) -> Cases:
    rng = seeded(api.curve, function)
    for _ in range(RANDOM_CASES // 2):
        _convert(api, function, random_point(api.reference, rng), compressed=function == "decompress")
        yield


def _converts_edges(api: CurveClient, function: str) -> Cases:
    edges = edge_points(api.reference)
    for point in dict.fromkeys([*edges, *(negated(api.curve, each) for each in edges)]):
        for compressed in (True, False):
            _convert(api, function, point, compressed)
            yield
