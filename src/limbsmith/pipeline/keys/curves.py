"""The curve that an EC key names, or spells out."""

from limbsmith.pipeline.keys import der
from limbsmith.pipeline.keys.der import Element
from limbsmith.targets.curve import Curve, curve_from_table, curve_names, find_curve
from limbsmith.targets.errors import BadInputError

_PRIME_FIELD = "1.2.840.10045.1.1"
_SEC_PRIME = {6: "112r1", 7: "112r2", 8: "160r1", 9: "160k1", 10: "256k1", 28: "128r1", 29: "128r2", 30: "160r2"}
_SEC_PRIME |= {31: "192k1", 32: "224k1", 33: "224r1", 34: "384r1", 35: "521r1"}
_SEC_BINARY = {1: "163k1", 2: "163r1", 3: "239k1", 15: "163r2", 16: "283k1", 17: "283r1", 26: "233k1", 27: "233r1"}
_SEC_BINARY |= {36: "409k1", 37: "409r1", 38: "571k1", 39: "571r1"}
_X962 = ("192v1", "192v2", "192v3", "239v1", "239v2", "239v3", "256v1")
_BRAINPOOL = [f"{bits}{twist}1" for bits in (160, 192, 224, 256, 320, 384, 512) for twist in "rt"]
_NAMES = {
    **{f"1.3.132.0.{arc}": f"secp{name}" for arc, name in _SEC_PRIME.items()},
    **{f"1.3.132.0.{arc}": f"sect{name}" for arc, name in _SEC_BINARY.items()},
    **{f"1.2.840.10045.3.1.{arc}": f"prime{name}" for arc, name in enumerate(_X962, 1)},
    **{f"1.3.36.3.3.2.8.1.1.{arc}": f"brainpoolP{name}" for arc, name in enumerate(_BRAINPOOL, 1)},
    "1.2.156.10197.1.301": "SM2",
}
_BINARY = "Limbsmith has only curves over prime fields."


def oid_of(curve: Curve) -> str | None:
    """A user's own curve has none."""
    return next((oid for oid, name in _NAMES.items() if (known := find_curve(name)) and known.name == curve.name), None)


def curve_of(parameters: Element | None) -> Curve:
    if parameters is None or parameters.tag not in (der.OID, der.SEQUENCE):
        raise BadInputError("it is an EC key that does not say what its curve is.")
    if parameters.tag == der.SEQUENCE:
        return _explicit(parameters)
    name = _NAMES.get(parameters.oid(), parameters.oid())
    if curve := find_curve(name):
        return curve
    if name.startswith("sect"):
        raise BadInputError(f"it is a key on the binary curve {name}; {_BINARY}")
    raise BadInputError(
        f"it is a key on the curve {name}, which is not built in. For a curve of your own, "
        "write the key with its curve's numbers: `openssl ec -param_enc explicit`."
    )


def _explicit(parameters: Element) -> Curve:
    _, field, equation, base, order, *rest = parameters.members(5)
    kind, modulus = field.members(2)[:2]
    if kind.oid() != _PRIME_FIELD:
        raise BadInputError(f"it is a key on a binary curve; {_BINARY}")
    p, n = modulus.integer(), order.integer()
    a, b = (int.from_bytes(each.expect(der.OCTETS), "big") for each in equation.members(2)[:2])
    generator = base.expect(der.OCTETS)
    for curve in filter(None, map(find_curve, curve_names())):
        same_equation = (p, a, b, n) == (curve.p, curve.a % curve.p, curve.b, curve.n)
        if same_equation and generator in point_encodings(curve, curve.generator):
            return curve
    if generator[:1] != b"\4":
        raise BadInputError("its curve has a compressed generator; rewrite it: `openssl ec -conv_form uncompressed`.")
    gx, gy = coordinates(generator)
    table = {"p": p, "a": a, "b": b, "gx": gx, "gy": gy, "n": n} | ({"h": rest[0].integer()} if rest else {})
    return curve_from_table("own", table, "it is on an unusable curve")


def coordinates(uncompressed: bytes) -> tuple[int, int]:
    middle = 1 + len(uncompressed) // 2
    return int.from_bytes(uncompressed[1:middle], "big"), int.from_bytes(uncompressed[middle:], "big")


def point_encodings(curve: Curve, point: tuple[int, int]) -> tuple[bytes, bytes, bytes]:
    """Uncompressed, compressed and hybrid."""
    x, y = (each.to_bytes(curve.field_bytes, "big") for each in point)
    return b"\4" + x + y, bytes([2 + y[-1] % 2]) + x, bytes([6 + y[-1] % 2]) + x + y
