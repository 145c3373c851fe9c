"""What ManagedECDsa and ManagedECDiffieHellman have in common: keys and their ECParameters."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import ClassVar

from limbsmith.targets.curve import Curve
from limbsmith.verify.library.checks.inputs import bad_points, outsiders, scalars, seeded
from limbsmith.verify.library.openssl import oracle_for
from limbsmith.verify.library.reference import Point, number
from limbsmith.verify.managed.driver import Driver, Remote, ThrownError
from limbsmith.verify.managed.runner import BAD_CRYPTOGRAPHY, DISPOSED, Cases, Checks, require, same, throws


class KeyChecks:
    # The built-in class that the library's derives from.
    base: ClassVar[str]

    def __init__(self, driver: Driver, curve: Curve) -> None:
        self.driver, self.curve, self.reference = driver, curve, oracle_for(curve)
        self.make = driver.own(f"Managed{self.base}")
        self.rng = seeded(curve, self.base)

    def key_checks(self) -> Checks:
        return {
            f"derives the public keys that {self.reference.name} does": self._derives,
            "generates keys that differ and are whole": self._generates,
            "imports the ECParameters that it exports, named and explicit": self._round_trips,
            "refuses bad keys and points": lambda: self._refusals(self.make),
            f"refuses what the built-in {self.base} does, with the same exceptions": self._built_in_refusals,
            "refuses use after Dispose": self._disposal,
            "wipes its private key on Dispose, and when another replaces it": self._wiping,
        }

    def use(self, key: Remote) -> None:
        """Does what needs the private key."""
        raise NotImplementedError

    @functools.cached_property
    def named(self) -> Remote:
        found: Remote = getattr(self.driver.own("Curves"), f"get_{self.curve.name.capitalize()}")()
        return found

    def _explicit(self) -> Remote:
        curve, coordinate = self.curve, self.reference.coordinate
        return self.driver.struct(
            "ECCurve",
            CurveType="PrimeShortWeierstrass",
            Prime=coordinate(curve.p),
            A=coordinate(curve.a % curve.p),
            B=coordinate(curve.b),
            G=self.point(curve.generator),
            Order=self.reference.scalar(curve.n),
            Cofactor=curve.h.to_bytes((curve.h.bit_length() + 7) // 8),
        )

    @functools.cached_property
    def built_in(self) -> Callable[..., Remote] | None:
        """Makes the runtime's own class, if it has one that takes this curve."""
        create = self.driver.system(self.base).Create
        if self.driver.is_dotnet and self.curve.shipped:
            with contextlib.suppress(ThrownError):
                create(self._explicit()).ExportParameters(True)
                return create
        return None

    def point(self, point: Point) -> Remote:
        """Coordinates that are too wide for the field stay so."""
        size = max(self.curve.field_bytes, (max(point).bit_length() + 7) // 8)
        return self.driver.struct("ECPoint", X=point[0].to_bytes(size), Y=point[1].to_bytes(size))

    def parameters(self, public: Point | None, private: int | None = None) -> Remote:
        made = self.driver.struct("ECParameters", Curve=self.named)
        if public:
            made["Q"] = self.point(public)
        if private is not None:
            made["D"] = self.reference.scalar(private)
        return made

    def pair(self, private: int) -> Remote:
        return self.parameters(self.reference.public(private), private)

    def random_scalar(self) -> int:
        return self.rng.randrange(1, self.curve.n)

    def public_of(self, key: Remote) -> Point:
        point = key.ExportParameters(False)["Q"]
        x, y = point["X"], point["Y"]
        same((len(x), len(y)), (self.curve.field_bytes,) * 2)
        return number(x), number(y)

    def invalid_points(self) -> Iterator[Point]:
        size = self.curve.field_bytes
        yield from ((number(each[1:-size]), number(each[-size:])) for each in bad_points(self.reference))
        yield from outsiders(self.reference)

    def _derives(self) -> Cases:
        for private in scalars(self.curve, "managed keys"):
            yield {"D": hex(private)}
            same(self.public_of(self.make(self.parameters(None, private))), self.reference.public(private))

    def _generates(self) -> Cases:
        key, seen = self.make(self.named), set()
        for _ in range(3):
            yield {}
            private = number(key.ExportParameters(True)["D"])
            require(0 < private < self.curve.n and private not in seen, "its private key is out of range or repeats")
            same(self.public_of(key), self.reference.public(private))
            seen.add(private)
            key.GenerateKey(self.named)

    def _round_trips(self) -> Cases:
        for export in ("ExportParameters", "ExportExplicitParameters"):
            private = self.random_scalar()
            yield {"D": hex(private), "method": export}
            key, copy = self.make(self.pair(private)), self.make()
            copy.ImportParameters(getattr(key, export)(True))
            exported = copy.ExportParameters(True)
            same(number(exported["D"]), private)
            # With a named curve, it wants D as long as a coordinate, which a longer order may not allow.
            if self.curve.order_bytes <= self.curve.field_bytes:
                exported.Validate()
            same(getattr(key, export)(False)["D"], None)
            same(self.public_of(self.make(getattr(copy, export)(False))), self.reference.public(private))
        yield {"method": "ExportExplicitParameters"}
        found, expected = self.make(self._explicit()).ExportExplicitParameters(False)["Curve"], self._explicit()
        for name in ("CurveType", "Prime", "A", "B", "Order", "Cofactor"):
            same(found[name], expected[name])
        same([found["G"][name] for name in "XY"], [expected["G"][name] for name in "XY"])

    def _refusals(self, make: Callable[..., Remote]) -> Cases:
        base, n = self.curve.generator, self.curve.n
        # OpenSSL reduces a coordinate that is too large.
        points = [each for each in self.invalid_points() if make is self.make or max(each) < self.curve.p]
        for public, private in (*((each, None) for each in points), (base, 0), (base, n), (base, 2), (None, None)):
            yield {"Q": public, "D": private}
            throws(BAD_CRYPTOGRAPHY, make, self.parameters(public, private))
        yield {"misuse": "a D that is too short"}
        short = self.pair(1)
        short["D"] = b"\1"
        throws(BAD_CRYPTOGRAPHY, make, short)
        yield {"misuse": "a Y that is too short"}
        short["D"], short["Q"] = None, self.driver.struct("ECPoint", X=self.reference.coordinate(base[0]), Y=b"\1")
        throws(BAD_CRYPTOGRAPHY, make, short)
        yield {"misuse": "a private operation with a public key"}
        public_only = make(self.parameters(base))
        throws(BAD_CRYPTOGRAPHY, public_only.ExportParameters, True)
        throws(BAD_CRYPTOGRAPHY, self.use, public_only)

    def _built_in_refusals(self) -> Cases:
        return self._refusals(self.built_in) if self.built_in else iter(())

    def _disposal(self) -> Cases:
        key = self.make(self.pair(self.random_scalar()))
        key.Dispose()
        key.Dispose()
        yield {"method": "the private operation"}
        throws(DISPOSED, self.use, key)
        calls = {"ExportParameters": False, "ImportParameters": self.pair(1), "GenerateKey": self.named}
        for method, argument in calls.items():
            yield {"method": method}
            throws(DISPOSED, getattr(key, method), argument)

    def _wiping(self) -> Cases:
        n = self.curve.n
        limbs = -(-n.bit_length() // 64)
        for method, arguments in ("Dispose", ()), ("ImportParameters", (self.pair(1),)), ("GenerateKey", (self.named,)):
            private = self.random_scalar()
            yield {"D": hex(private), "method": method}
            # It may be held as bytes or limbs, as it is or in Montgomery's form.
            forms = private, (private << 64 * limbs) % n
            traces = [self.reference.scalar(private), *(each.to_bytes(8 * limbs, "little") for each in forms)]
            key = self.make(self.pair(private))
            self.use(key)
            memory = self.driver.watch(key)
            require(any(each in memory() for each in traces), "its key is not where it could be watched")
            getattr(key, method)(*arguments)
            require(not any(each in memory() for each in traces), "the private key is still in memory")
