"""Gives each function of a curve inputs that it accepts, with one of them changed."""

import functools
from collections.abc import Iterable, Iterator

from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature

from limbsmith.targets.status import Status
from limbsmith.verify.library.checks import inputs
from limbsmith.verify.library.checks.eckcdsa import begun
from limbsmith.verify.library.checks.shared import call_with, input_names, pointer_checks
from limbsmith.verify.library.client import CurveClient, Input, Rng
from limbsmith.verify.library.prototypes import Kind
from limbsmith.verify.library.runner import ALL, Cases, Check


def refusal_checks(api: CurveClient, function: str, takes_compressed: bool) -> Iterator[Check]:
    subject, reference, names = _Subject(api, function), api.reference, input_names(api, function)
    yield from pointer_checks(api, function, subject.sample)
    yield Check(function, "refuses a wrong length", subject.refuses_lengths(takes_compressed), ALL)
    if "priv" in names:
        yield Check(function, "refuses a key outside 1..n-1", subject.refuses_private_keys(), ALL)
    if subject.key_name is None:
        return
    tags = (key for key in inputs.bad_tags(reference) if takes_compressed or len(key) > 1 + api.curve.field_bytes)
    yield Check(function, "refuses a wrong tag", subject.refuses_keys(tags), ALL)
    off_curve = subject.refuses_keys(inputs.bad_points(reference))
    yield Check(function, "refuses a point that is not on the curve", off_curve, ALL)
    forms = reference.encode, reference.compress
    outsiders = (form(point) for point in inputs.outsiders(reference) for form in forms)
    yield Check(function, "refuses a point outside the subgroup", subject.refuses_keys(outsiders), least=1)
    if takes_compressed:
        rootless = subject.refuses_keys(inputs.bad_compressed_points(reference))
        yield Check(function, "refuses a compressed x that no point has", rootless, least=int(function == "decompress"))
        yield Check(function, "takes a compressed key", subject.takes_compressed())


class _Subject:
    def __init__(self, api: CurveClient, function: str) -> None:
        self._api = api
        self._function = function
        self._names = input_names(api, function)
        self.key_name = next((name for name in self._names if name in ("pub", "peer")), None)
        self._korean = function.startswith("eckcdsa")
        rng = inputs.seeded(api.curve, "sample")
        self._key, self._nonce = rng.randrange(1, api.curve.n), rng.randrange(1, api.curve.n)
        self._data = rng.randbytes(inputs.DIGEST_BYTES)
        self._public = (api.reference.eckcdsa_public if self._korean else api.reference.public)(self._key)

    @functools.cached_property
    def _signature(self) -> bytes:
        reference = self._api.reference
        if self._korean:
            return reference.eckcdsa_sign(self._key, self._api.usual_hash, self._data, self._nonce) or b""
        return reference.ecdsa_sign(self._key, self._data, self._nonce) or b""

    def _value(self, name: str) -> Input:
        api, reference = self._api, self._api.reference
        match name:
            case "priv":
                return reference.scalar(self._key)
            case "pub" | "peer":
                return reference.encode(self._public)
            case "rng":
                return Rng(reference.scalar(self._nonce))
            case "hash":
                return api.usual_hash
            case "sig":
                return self._signature
            case "der":
                return encode_dss_signature(*reference.split(self._signature))
            case "state" if self._function == "eckcdsa_begin":
                return api.state()
            case "state":
                return begun(api, reference.encode(self._public), api.usual_hash, self._data)
        return self._data

    def sample(self) -> list[Input]:
        return [self._value(name) for name in self._names]

    def _refuses(self, name: str, values: Iterable[bytes], status: Status) -> Cases:
        for value in values:
            call_with(self._api, self._function, self.sample, **{name: value}).returns(status)
            yield

    def refuses_private_keys(self) -> Cases:
        curve = self._api.curve
        keys = 0, curve.n, curve.n + 1, (1 << 8 * curve.order_bytes) - 1
        # A key that is right but for a bit above the order's length.
        high = self._key | 1 << curve.n.bit_length()
        fitting = [key for key in (*keys, high) if key.bit_length() <= 8 * curve.order_bytes]
        return self._refuses("priv", map(self._api.reference.scalar, fitting), Status.LS_ERR_PRIVATE_KEY)

    def refuses_keys(self, keys: Iterable[bytes]) -> Cases:
        assert self.key_name
        return self._refuses(self.key_name, keys, Status.LS_ERR_POINT)

    def refuses_lengths(self, takes_compressed: bool) -> Cases:
        reference = self._api.reference
        whole, short = reference.encode(self._public), reference.compress(self._public)
        sized = {each.name for each in self._api.prototypes[self._function] if each.kind is Kind.SIZED_INPUT}
        if self.key_name:
            keys = [b"", b"\0", whole[1:], whole[:-1], whole + b"\0", short[:-1], short + b"\0"]
            yield from self._refuses(self.key_name, keys + [short] * (not takes_compressed), Status.LS_ERR_LENGTH)
        if "digest" in sized:
            yield from self._refuses("digest", [b""], Status.LS_ERR_LENGTH)
        if "sig" in sized:
            signatures = b"", self._signature[:-1], self._signature + b"\0"
            yield from self._refuses("sig", signatures, Status.LS_ERR_LENGTH)

    def takes_compressed(self) -> Cases:
        api, function = self._api, self._function
        assert self.key_name
        changes: dict[str, Input] = {self.key_name: api.reference.compress(self._public)}
        if function == "eckcdsa_begin":
            states = api.state(), api.state()
            call_with(api, function, self.sample, state=states[0]).gives()
            call_with(api, function, self.sample, state=states[1], **changes).gives()
            api.call("hash_final", states[1]).gives(api.call("hash_final", states[0]).output)
        else:
            expected = () if "verify" in function else api.call(function, *self.sample()).outputs
            call_with(api, function, self.sample, **changes).gives(*expected)
        yield
