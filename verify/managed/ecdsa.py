"""ManagedECDsa, against OpenSSL or plain integers, and the built-in class."""

import functools
from collections.abc import Callable, Sequence

from limbsmith.targets.curve import Curve
from limbsmith.verify.library.checks.ecdsa import Signed, edge_digests, signed, verifier_cases
from limbsmith.verify.library.checks.inputs import DIGEST_BYTES, scalars
from limbsmith.verify.library.openssl import oracle_for
from limbsmith.verify.library.reference import digest_of
from limbsmith.verify.managed.driver import OUT, Remote
from limbsmith.verify.managed.keys import KeyChecks
from limbsmith.verify.managed.runner import BAD_ARGUMENT, Cases, Checks, allocates_nothing, require, same, throws

_HASHES = ("SHA1", "SHA256", "SHA384", "SHA512")
_DER = "Rfc3279DerSequence"


@functools.cache
def _verdicts(curve: Curve) -> Sequence[tuple[Signed, bool]]:
    reference = oracle_for(curve)
    return [(case, reference.ecdsa_accepts(*case)) for case in verifier_cases(reference)]


class EcdsaChecks(KeyChecks):
    base = "ECDsa"

    def all(self, is_frugal: bool) -> Checks:
        return {
            f"signs what {self.reference.name} accepts, with edge keys and digests": self._signs,
            "hashes and signs data": self._signs_data,
            f"verifies as {self.reference.name} does, with edge points, digests and signatures": self._verifies,
            "exchanges signatures both ways with the built-in ECDsa": self._crosses,
            "refuses signatures and buffers of the wrong length": lambda: self._lengths(self.make),
            "refuses the same lengths as the built-in ECDsa": self._built_in_lengths,
            **self.key_checks(),
            **({"allocates nothing to sign or verify": self._allocation} if is_frugal else {}),
        }

    @property
    def _has_usual_lengths(self) -> bool:
        return self.curve.order_bytes == self.curve.field_bytes

    def use(self, key: Remote) -> None:
        key.SignHash(bytes(DIGEST_BYTES))

    def require_valid(self, private: int, digest: bytes, signature: bytes) -> None:
        same(len(signature), 2 * self.curve.order_bytes)
        is_valid = self.reference.ecdsa_accepts(self.reference.public(private), digest, signature)
        require(is_valid, f"{self.reference.name} refuses its signature {signature.hex()}")

    def _signs(self) -> Cases:
        nonces, size = set(), 2 * self.curve.order_bytes
        for private, digest in zip(scalars(self.curve, "managed"), edge_digests(self.reference), strict=False):
            yield {"D": hex(private), "digest": digest}
            key, output = self.make(self.pair(private)), self.driver.span(size + 1)
            same(key.TrySignHash(self.driver.span(digest), output, OUT), (True, size))
            other = self.rng.randbytes(DIGEST_BYTES)
            for hashed, signature in (digest, output.read()[:size]), (other, key.SignHash(other)):
                self.require_valid(private, hashed, signature)
                require(signature[: size // 2] not in nonces, "it uses a nonce twice")
                nonces.add(signature[: size // 2])

    def _signs_data(self) -> Cases:
        private, message = self.random_scalar(), self.rng.randbytes(70)
        key = self.make(self.pair(private))
        for name in _HASHES:
            yield {"D": hex(private), "hash": name, "message": message}
            signature = key.SignData(message, name)
            self.require_valid(private, digest_of(name.lower(), message), signature)
            same([key.VerifyData(each, signature, name) for each in (message, message[1:])], [True, False])

    def _verifies(self) -> Cases:
        for (public, digest, signature), is_valid in _verdicts(self.curve):
            yield {"Q": public, "digest": digest, "signature": signature}
            key = self.make(self.parameters(public))
            same(key.VerifyHash(digest, signature), is_valid)
            # A key that is used again takes another path, with a table.
            same(key.VerifyHash(self.driver.span(digest), self.driver.span(signature)), is_valid)

    def _crosses(self) -> Cases:
        if self.built_in is None:
            return
        for make_signer, make_verifier in (self.make, self.built_in), (self.built_in, self.make):
            for name in _HASHES:
                message = self.rng.randbytes(40)
                yield {"signer": "the library" if make_signer is self.make else "built in", "hash": name}
                signer = make_signer(self.named)
                verifier = make_verifier(signer.ExportParameters(False))
                # The built-in class pads r and s to the field's length, not to the order's.
                for form in ((), (_DER,)) if self._has_usual_lengths else ((_DER,),):
                    signature = signer.SignData(message, name, *form)
                    answers = [verifier.VerifyData(each, signature, name, *form) for each in (message, message[1:])]
                    same(answers, [True, False])

    def _lengths(self, make: Callable[..., Remote]) -> Cases:
        public, digest, signature = signed(self.reference, self.rng)
        key, span = make(self.parameters(public)), self.driver.span
        r, s = signature[: len(signature) // 2], signature[len(signature) // 2 :]
        for wrong in (b"", r, signature[:-1], signature + b"\0", b"\0" + r + b"\0" + s):
            yield {"Q": public, "digest": digest, "signature": wrong}
            same((key.VerifyHash(digest, wrong), key.VerifyHash(span(digest), span(wrong))), (False, False))
        signer = make(self.pair(2))
        for room in (0, len(signature) - 1):
            yield {"room": room}
            output = span(room)
            same((signer.TrySignHash(span(digest), output, OUT), output.read()), ((False, 0), bytes(room)))
        yield {"misuse": "null"}
        throws(BAD_ARGUMENT, signer.SignHash, None)
        throws(BAD_ARGUMENT, key.VerifyHash, None, signature)
        throws(BAD_ARGUMENT, key.VerifyHash, digest, None)

    def _built_in_lengths(self) -> Cases:
        return self._lengths(self.built_in) if self.built_in and self._has_usual_lengths else iter(())

    def _allocation(self) -> Cases:
        key, span = self.make(self.pair(self.random_scalar())), self.driver.span
        digest, signature = span(self.rng.randbytes(DIGEST_BYTES)), span(2 * self.curve.order_bytes)
        yield {}
        allocates_nothing(key, "TrySignHash", digest, signature, OUT)
        yield {}
        allocates_nothing(key, "VerifyHash", digest, signature)
        same(key.VerifyHash(digest, signature), True)
