"""Published vectors, each given to the classes that it has an answer for."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TypeVar

from limbsmith.targets.cipher import BLOCK
from limbsmith.verify.cipher_vectors import Block, Message
from limbsmith.verify.library.checks.published import Files
from limbsmith.verify.library.reference import digest_of
from limbsmith.verify.managed.ciphers import CipherChecks
from limbsmith.verify.managed.ecdh import EcdhChecks
from limbsmith.verify.managed.ecdsa import EcdsaChecks
from limbsmith.verify.managed.keys import KeyChecks
from limbsmith.verify.managed.runner import BAD_CRYPTOGRAPHY, Cases, Checks, require, same, throws
from limbsmith.verify.vectors import Exchange, KeyPair, KoreanSignature, PublicKey, Signature, Vector

_Record = TypeVar("_Record")


def _sample(records: Sequence[_Record], most: int | None) -> Sequence[_Record]:
    """Spread over the file, whose sections differ in hash or direction."""
    if most is None or len(records) <= most:
        return records
    return [records[index * len(records) // most] for index in range(most)]


def cipher_file_checks(
    checks: CipherChecks, files: Mapping[str, Sequence[Block | Message]], most: int | None
) -> Checks:
    return {name: partial(_cipher_cases, checks, _sample(records, most)) for name, records in files.items()}


def curve_file_checks(checks: KeyChecks, files: Files, most: int | None) -> Checks:
    usable = {name: records for name, records in files.items() if not isinstance(records[0], KoreanSignature)}
    return {name: partial(_curve_cases, checks, _sample(records, most)) for name, records in usable.items()}


def _cipher_cases(checks: CipherChecks, records: Sequence[Block | Message]) -> Cases:
    driver, algorithm = checks.driver, checks.keyed(records[0].key)
    for message in (each for each in records if isinstance(each, Message)):
        yield vars(message)
        transform = checks.keyed(message.key).CreateCtr(driver.span(message.counter))
        same(checks.through(transform.Xor, message.plaintext), message.ciphertext)

    # Blocks that share a key go in one call.
    batches: dict[tuple[bytes, int], list[Block]] = {}
    for block in (each for each in records if isinstance(each, Block)):
        batches.setdefault((block.key, block.steps), []).append(block)
    for (key, steps), blocks in batches.items():
        algorithm.set_Key(key)
        buffer, results = driver.span(b"".join(block.plaintext for block in blocks)), []
        for method in ("EncryptBlocks", "DecryptBlocks"):
            driver.repeat(steps, algorithm, method, buffer, buffer)
            results.append(buffer.read())
        for index, block in enumerate(blocks):
            yield vars(block)
            for result, expected in zip(results, (block.ciphertext, block.plaintext), strict=True):
                same(result[index * BLOCK : (index + 1) * BLOCK], expected)


def _curve_cases(checks: KeyChecks, records: Sequence[Vector]) -> Cases:
    for record in records:
        if isinstance(record, KeyPair):
            yield vars(record)
            same(checks.public_of(checks.make(checks.parameters(None, record.private))), record.public)
        elif isinstance(record, PublicKey):
            yield vars(record)
            if record.valid:
                same(checks.public_of(checks.make(checks.parameters(record.public))), record.public)
            else:
                throws(BAD_CRYPTOGRAPHY, checks.make, checks.parameters(record.public))
        elif isinstance(record, Exchange) and isinstance(checks, EcdhChecks):
            yield vars(record)
            _exchange(checks, record)
        elif isinstance(record, Signature) and isinstance(checks, EcdsaChecks):
            yield vars(record)
            _signature(checks, record)


def _exchange(checks: EcdhChecks, record: Exchange) -> None:
    """NIST says only that an exchange is invalid, so the reference says which part of it is."""
    reference, parameters = checks.reference, checks.parameters(record.public, record.private)
    if not record.valid and not (
        0 < record.private < checks.curve.n and reference.public(record.private) == record.public
    ):
        throws(BAD_CRYPTOGRAPHY, checks.make, parameters)
    elif not record.valid and not reference.in_group(record.peer):
        throws(BAD_CRYPTOGRAPHY, checks.secret, checks.make(parameters), checks.point(record.peer))
    else:
        secret = checks.secret(checks.make(parameters), checks.point(record.peer))
        same(
            secret, reference.coordinate(record.secret) if record.valid else reference.ecdh(record.private, record.peer)
        )
        require(record.valid or secret != reference.coordinate(record.secret), "the file calls this exchange invalid")


def _signature(checks: EcdsaChecks, record: Signature) -> None:
    """The class takes no nonce, so a signature by the file's key is checked, and not compared with the file's."""
    digest = digest_of(record.hash_name, record.message)
    key = checks.make(checks.parameters(record.public, record.private))
    same(key.VerifyHash(digest, record.signature), record.valid)
    if record.private:
        checks.require_valid(record.private, digest, key.SignHash(digest))
