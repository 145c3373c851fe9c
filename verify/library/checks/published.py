"""Published vectors, each given to the functions that it has an answer for."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from limbsmith.targets.status import Status
from limbsmith.verify.library.checks.eckcdsa import begun, verification
from limbsmith.verify.library.client import Client, CurveClient, require
from limbsmith.verify.library.reference import digest_of
from limbsmith.verify.library.runner import ALL, Cases, Check, Purse
from limbsmith.verify.vectors import Exchange, KeyPair, KoreanSignature, Ladder, PublicKey, Signature, Vector

Case = Callable[[], None]
Files = Mapping[str, Sequence[Vector]]
# What each entry for fixed nonces stands in for. They exist only with -DLIMBSMITH_FIXED_NONCES.
FIXED_NONCES = {"ecdsa_sign_with_nonce": "ecdsa_sign", "eckcdsa_sign_end_with_nonce": "eckcdsa_sign_end"}


def published_checks(api: Client, files: Files, whole: bool = False) -> Iterator[Check]:
    for name, vectors in files.items():
        cases: dict[str, list[Case]] = {}
        for vector in _mixed(vectors):
            for function, case in _cases(api, vector):
                cases.setdefault(function, []).append(case)
        for function, listed in cases.items():
            yield Check(function, name, _each(listed), ALL if whole else 1, Purse.VECTORS)


def _mixed(vectors: Sequence[Vector]) -> list[Vector]:
    """So that the first few have each hash, and both answers."""
    seen: dict[object, int] = {}
    ranks = []
    for vector in vectors:
        kind = getattr(vector, "hash_name", None), getattr(vector, "valid", None)
        seen[kind] = seen.get(kind, 0) + 1
        ranks.append(seen[kind])
    return [vector for _, vector in sorted(zip(ranks, vectors, strict=True), key=lambda pair: pair[0])]


def _each(cases: Sequence[Case]) -> Cases:
    for case in cases:
        case()
        yield


def _cases(api: Client, vector: Vector) -> Iterator[tuple[str, Case]]:
    if isinstance(vector, Ladder):
        yield "x25519", lambda: api.call("x25519", vector.scalar, vector.u).gives(vector.result)
        return
    assert isinstance(api, CurveClient)
    if isinstance(vector, Exchange):
        yield "ecdh", partial(_exchange, api, vector)
        yield "public_key", partial(_own_key, api, vector)
    elif isinstance(vector, KeyPair):
        yield "public_key", partial(_derive, api, "public_key", vector.private, vector.public)
    elif isinstance(vector, PublicKey):
        yield "check_public_key", partial(_validate, api, vector)
    elif isinstance(vector, KoreanSignature):
        yield from _korean_cases(api, vector) if vector.hash_name in api.hashes else ()
    else:
        yield from _ecdsa_cases(api, vector)


def _derive(api: CurveClient, function: str, private: int, public: tuple[int, int]) -> None:
    api.call(function, api.reference.scalar(private)).gives(api.reference.encode(public))


def _exchange(api: CurveClient, vector: Exchange) -> None:
    """NIST says only that an exchange is invalid, so the reference says which part of it is."""
    reference = api.reference
    result = api.call("ecdh", reference.scalar(vector.private), reference.encode(vector.peer))
    if vector.valid:
        result.gives(reference.coordinate(vector.secret))
    elif not reference.in_group(vector.peer):
        result.returns(Status.LS_ERR_POINT)
    elif not 0 < vector.private < api.curve.n:
        result.returns(Status.LS_ERR_PRIVATE_KEY)
    else:
        result.gives(reference.ecdh(vector.private, vector.peer))
        agrees = result.output == reference.coordinate(vector.secret)
        require(not agrees or reference.public(vector.private) != vector.public, "the file calls this exchange invalid")


def _own_key(api: CurveClient, vector: Exchange) -> None:
    if vector.valid or 0 < vector.private < api.curve.n:
        public = vector.public if vector.valid else api.reference.public(vector.private)
        _derive(api, "public_key", vector.private, public)
    else:
        api.call("public_key", api.reference.scalar(vector.private)).returns(Status.LS_ERR_PRIVATE_KEY)


def _validate(api: CurveClient, vector: PublicKey) -> None:
    size = max(api.curve.field_bytes, (max(vector.public).bit_length() + 7) // 8)
    result = api.call("check_public_key", b"\x04" + b"".join(each.to_bytes(size, "big") for each in vector.public))
    result.accepts(vector.valid, Status.LS_ERR_POINT if size == api.curve.field_bytes else Status.LS_ERR_LENGTH)


def _ecdsa_cases(api: CurveClient, vector: Signature) -> Iterator[tuple[str, Case]]:
    reference, digest = api.reference, digest_of(vector.hash_name, vector.message)

    def verify() -> None:
        public = vector.public or reference.public(vector.private or 0)
        api.call("ecdsa_verify", reference.encode(public), digest, vector.signature).accepts(vector.valid)

    def sign(function: str, how: bytes | str) -> tuple[str, Case]:
        priv = reference.scalar(vector.private or 0)
        return function, lambda: api.call(function, priv, digest, how).gives(vector.signature)

    yield "ecdsa_verify", verify
    if vector.nonce is not None:
        yield sign("ecdsa_sign_with_nonce", reference.scalar(vector.nonce))
    elif vector.private is not None and vector.hash_name in api.hashes:
        yield sign("ecdsa_sign_deterministic", vector.hash_name)


def _korean_cases(api: CurveClient, vector: Signature) -> Iterator[tuple[str, Case]]:
    reference, private, nonce = api.reference, vector.private, vector.nonce
    public = vector.public or reference.eckcdsa_public(private or 0)

    def verify(function: str) -> None:
        case = public, vector.hash_name, vector.message, vector.signature
        verification(api, function, case).accepts(vector.valid)

    def sign(private: int, nonce: int) -> None:
        state = begun(api, reference.encode(public), vector.hash_name, vector.message)
        result = api.call("eckcdsa_sign_end_with_nonce", reference.scalar(private), state, reference.scalar(nonce))
        result.gives(vector.signature)

    yield from ((function, partial(verify, function)) for function in ("eckcdsa_verify", "eckcdsa_verify_end"))
    if private is not None and vector.public:
        yield "eckcdsa_public_key", partial(_derive, api, "eckcdsa_public_key", private, public)
    if private is not None and nonce is not None:
        yield "eckcdsa_sign_end_with_nonce", partial(sign, private, nonce)
