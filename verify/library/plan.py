"""Which functions a library has, and the checks of each."""

import importlib
from collections.abc import Iterator

from limbsmith.targets.features import X25519, Library, Suite
from limbsmith.verify.library.checks.cipher import cipher_part
from limbsmith.verify.library.checks.der import der_checks
from limbsmith.verify.library.checks.ecdsa import ecdsa_checks
from limbsmith.verify.library.checks.eckcdsa import eckcdsa_checks
from limbsmith.verify.library.checks.hashes import hash_checks
from limbsmith.verify.library.checks.keys import key_checks
from limbsmith.verify.library.checks.published import FIXED_NONCES, published_checks
from limbsmith.verify.library.checks.refusals import refusal_checks
from limbsmith.verify.library.checks.x25519 import x25519_checks
from limbsmith.verify.library.client import Client, CurveClient, Machine
from limbsmith.verify.library.part import KnownAnswers, Part
from limbsmith.verify.library.prototypes import HASH_PROTOTYPES, HMAC_PROTOTYPES, X25519_PROTOTYPES

_X25519_BITS = 255


def parts_of(library: Library, machine: Machine, known: KnownAnswers) -> Iterator[Part]:
    api = Client(machine, library.prefix)
    hashing = [*HASH_PROTOTYPES] * bool(library.hashes) + [*HMAC_PROTOTYPES] * library.hmac
    if hashing:
        yield Part("the hashes", api, hashing, list(hash_checks(api)))
    for suite in library.suites:
        yield _curve_part(library, suite, CurveClient(machine, library.prefix, suite.curve), known)
    for offering in library.offerings:
        module = importlib.import_module(f"limbsmith.verify.library.checks.{offering.topic}")
        yield module.part_of(offering, machine, library.prefix, known)
    for mode in library.ciphers:
        yield cipher_part(mode, machine, library.prefix, known)
    if library.x25519:
        checks = [*x25519_checks(api), *published_checks(api, known.vectors.get(X25519, {}), known.whole)]
        yield Part("X25519", api, list(X25519_PROTOTYPES), checks, _X25519_BITS)


def _curve_part(library: Library, suite: Suite, api: CurveClient, known: KnownAnswers) -> Part:
    functions = library.functions(suite)
    checks = [*key_checks(api), *ecdsa_checks(api), *der_checks(api), *eckcdsa_checks(api)]
    for function in functions:
        checks += refusal_checks(api, function, takes_compressed=library.revision > 1)
    checks += published_checks(api, known.for_curve(suite.curve), known.whole)
    return Part(suite.curve.nist_name, api, functions, checks, suite.curve.p.bit_length())


def fixed_nonce_parts(library: Library, machine: Machine, known: KnownAnswers) -> Iterator[Part]:
    """For a machine whose library was compiled with -DLIMBSMITH_FIXED_NONCES."""
    for suite in library.suites:
        api = CurveClient(machine, library.prefix, suite.curve)
        checks = list(published_checks(api, known.for_curve(suite.curve), known.whole))
        functions = [entry for entry, function in FIXED_NONCES.items() if function in library.functions(suite)]
        yield Part(f"{suite.curve.nist_name} with fixed nonces", api, functions, checks, suite.curve.p.bit_length())
