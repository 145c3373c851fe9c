"""What a library holds, and the public functions that follow from that."""

from collections.abc import Iterator
from dataclasses import dataclass

from limbsmith.targets.curve import Curve

ECDH, ECDSA, ECDSA_VERIFY, ECKCDSA, ECKCDSA_VERIFY = "ecdh", "ecdsa", "ecdsa-verify", "eckcdsa", "eckcdsa-verify"
X25519, HMAC = "x25519", "hmac"
HASHES = ("sha1", "sha224", "sha256", "sha384", "sha512")
# Of the set of functions that a feature's name stands for. A report keeps it, so an older folder is held to its own.
REVISION = 2

_POINTS = ("check_public_key", "compress", "decompress")
_KEYS = ("keygen", "public_key")
_ECDSA_CHECKS = ("ecdsa_verify", "ecdsa_from_der")
_ECKCDSA_CHECKS = ("eckcdsa_begin", "eckcdsa_verify", "eckcdsa_verify_end")
SCHEMES = {
    ECDH: (*_KEYS, *_POINTS, "ecdh"),
    ECDSA: (*_KEYS, *_POINTS, "ecdsa_sign", "ecdsa_sign_deterministic", "ecdsa_to_der", *_ECDSA_CHECKS),
    ECDSA_VERIFY: (*_POINTS, *_ECDSA_CHECKS),
    ECKCDSA: (*_POINTS, "eckcdsa_keygen", "eckcdsa_public_key", "eckcdsa_sign", "eckcdsa_sign_end", *_ECKCDSA_CHECKS),
    ECKCDSA_VERIFY: (*_POINTS, *_ECKCDSA_CHECKS),
}
_FIRST_FUNCTIONS = ("public_key", "ecdh")


@dataclass(frozen=True)
class Suite:
    """The schemes that are built on one curve."""

    curve: Curve
    schemes: frozenset[str]

    @property
    def signs(self) -> bool:
        return bool(self.schemes & {ECDSA, ECKCDSA})

    @property
    def verifies(self) -> bool:
        return bool(self.schemes - {ECDH})

    @property
    def has_secrets(self) -> bool:
        return self.signs or ECDH in self.schemes


@dataclass(frozen=True)
class Library:
    prefix: str
    suites: tuple[Suite, ...]
    direct_lookups: bool
    x25519: bool = False
    hashes: tuple[str, ...] = ()
    hmac: bool = False
    # Whether long operations call the firmware's PREFIX_progress.
    progress: bool = False
    # Whether its figures and tests come from the C compiler's -Os.
    compiled_small: bool = False
    revision: int = REVISION

    @property
    def curves(self) -> tuple[Curve, ...]:
        return tuple(suite.curve for suite in self.suites)

    @property
    def c_flags(self) -> tuple[str, ...]:
        return ("-Os",) if self.compiled_small else ()

    def features(self) -> Iterator[str]:
        """The names that `--with` takes."""
        for suite in self.suites:
            yield from (f"{scheme}-{suite.curve.name}" for scheme in SCHEMES if scheme in suite.schemes)
        yield from [X25519] * self.x25519 + [*self.hashes] + [HMAC] * self.hmac

    def functions(self, suite: Suite) -> list[str]:
        """What follows PREFIX_CURVE_ in the name of each public function."""
        if self.revision == 1:
            return list(_FIRST_FUNCTIONS)
        return list(dict.fromkeys(name for scheme in SCHEMES if scheme in suite.schemes for name in SCHEMES[scheme]))
