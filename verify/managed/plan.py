"""Which checks each class of a C# library gets."""

from collections.abc import Iterator
from functools import partial

from limbsmith.targets.curve import Curve
from limbsmith.targets.features import ECDH, ECDSA, Library
from limbsmith.targets.techniques import Techniques
from limbsmith.verify.library.part import KnownAnswers
from limbsmith.verify.managed.ciphers import CipherChecks, class_of
from limbsmith.verify.managed.driver import Driver
from limbsmith.verify.managed.ecdh import EcdhChecks
from limbsmith.verify.managed.ecdsa import EcdsaChecks
from limbsmith.verify.managed.published import cipher_file_checks, curve_file_checks
from limbsmith.verify.managed.runner import Checks, Subject

_SCHEMES: dict[str, type[EcdsaChecks | EcdhChecks]] = {ECDSA: EcdsaChecks, ECDH: EcdhChecks}
# Of each published file, unless it is to be run whole.
_SAMPLE = 12


def subjects_of(library: Library, techniques: Techniques, known: KnownAnswers) -> Iterator[Subject]:
    most = None if known.whole else _SAMPLE
    # Without stackalloc, temporaries are meant to be on the heap.
    is_frugal = techniques.stackalloc

    def of_cipher(cipher: str, driver: Driver) -> Checks:
        checks = CipherChecks(driver, cipher)
        return {**checks.all(is_frugal), **cipher_file_checks(checks, known.ciphers.get(cipher, {}), most)}

    def of_curve(scheme: str, curve: Curve, driver: Driver) -> Checks:
        checks = _SCHEMES[scheme](driver, curve)
        return {**checks.all(is_frugal), **curve_file_checks(checks, known.for_curve(curve), most)}

    for mode in library.ciphers:
        yield Subject(class_of(mode.cipher), partial(of_cipher, mode.cipher))
    for suite in library.suites:
        for scheme in (each for each in _SCHEMES if each in suite.schemes):
            title = f"Managed{_SCHEMES[scheme].base} on {suite.curve.nist_name}"
            yield Subject(title, partial(of_curve, scheme, suite.curve))
