"""ManagedECDiffieHellman, against OpenSSL or plain integers, and the built-in class."""

import hmac
import itertools

from limbsmith.verify.library.checks.inputs import bad_tags, edge_points, random_point, scalars
from limbsmith.verify.library.reference import Point, digest_of
from limbsmith.verify.managed.driver import OUT, Remote, Span
from limbsmith.verify.managed.keys import KeyChecks
from limbsmith.verify.managed.runner import BAD_CRYPTOGRAPHY, Cases, Checks, allocates_nothing, same, throws


class EcdhChecks(KeyChecks):
    base = "ECDiffieHellman"

    def all(self, is_frugal: bool) -> Checks:
        return {
            f"agrees with {self.reference.name}, with edge keys and points": self._agrees,
            "derives keys by hash and by HMAC": self._derives_keys,
            "agrees with the built-in ECDiffieHellman": self._crosses,
            "refuses an invalid peer or a short buffer, and writes nothing": self._refuses_peers,
            **self.key_checks(),
            **({"allocates nothing to agree": self._allocation} if is_frugal else {}),
        }

    def use(self, key: Remote) -> None:
        key.DeriveKeyFromHash(self._peer(self.curve.generator), "SHA256", None, None)

    def secret(self, key: Remote, peer: Remote | Span) -> bytes:
        output = self.driver.span(self.curve.field_bytes)
        same(key.TryDeriveRawSecretAgreement(peer, output, OUT), (True, output.length))
        return output.read()

    def _peer(self, point: Point) -> Remote:
        public: Remote = self.make(self.parameters(point)).get_PublicKey()
        return public

    def _agrees(self) -> Cases:
        reference = self.reference
        peers = itertools.cycle([random_point(reference, self.rng), *edge_points(reference)])
        for private, peer in zip(scalars(self.curve, "managed"), peers, strict=False):
            yield {"D": hex(private), "peer": reference.encode(peer)}
            key, expected = self.make(self.pair(private)), reference.ecdh(private, peer)
            same(key.DeriveRawSecretAgreement(self._peer(peer)), expected)
            same(self.secret(key, self.point(peer)), expected)
            same(self.secret(key, self.driver.span(reference.encode(peer))), expected)

    def _derives_keys(self) -> Cases:
        private, point = self.random_scalar(), random_point(self.reference, self.rng)
        key, peer, secret = self.make(self.pair(private)), self._peer(point), self.reference.ecdh(private, point)
        for name in ("SHA1", "SHA256", "SHA512"):
            yield {"D": hex(private), "peer": point, "hash": name}
            framed, lower = b"before" + secret + b"after", name.lower()
            same(key.DeriveKeyFromHash(peer, name, b"before", b"after"), digest_of(lower, framed))
            same(key.DeriveKeyFromHmac(peer, name, b"key", b"before", b"after"), hmac.digest(b"key", framed, lower))
            same(key.DeriveKeyFromHmac(peer, name, None, None, None), hmac.digest(secret, secret, lower))
        same(key.DeriveKeyMaterial(peer), digest_of("sha256", secret))

    def _crosses(self) -> Cases:
        if self.built_in is None:
            return
        for method in ("DeriveRawSecretAgreement", "DeriveKeyMaterial"):
            yield {"method": method}
            ours, theirs = self.make(self.named), self.built_in(self.named)
            same(getattr(ours, method)(theirs.get_PublicKey()), getattr(theirs, method)(ours.get_PublicKey()))

    def _refuses_peers(self) -> Cases:
        key, span, size = self.make(self.pair(self.random_scalar())), self.driver.span, self.curve.field_bytes
        good, output = self.reference.encode(self.curve.generator), span(size)
        for point in self.invalid_points():
            yield {"peer": point}
            throws(BAD_CRYPTOGRAPHY, key.TryDeriveRawSecretAgreement, self.point(point), output, OUT)
        encoded = map(self.reference.encode, self.invalid_points())
        for peer in (*encoded, *bad_tags(self.reference), b"", b"\0", good[:-1], good + b"\0"):
            yield {"peer": peer}
            throws(BAD_CRYPTOGRAPHY, key.TryDeriveRawSecretAgreement, span(peer), output, OUT)
        yield {"room": size - 1}
        same(key.TryDeriveRawSecretAgreement(span(good), output.part(0, size - 1), OUT), (False, 0))
        same(output.read(), bytes(size))

    def _allocation(self) -> Cases:
        key, point = self.make(self.pair(self.random_scalar())), random_point(self.reference, self.rng)
        for peer in (self.point(point), self.driver.span(self.reference.encode(point))):
            yield {"peer": point}
            allocates_nothing(key, "TryDeriveRawSecretAgreement", peer, self.driver.span(self.curve.field_bytes), OUT)
