"""The stored form of RSA keys and groups. It is the same for every target, and every number in it is big-endian.

A blob is "LS", the version, the kind and its whole length in two bytes, and then records in any order. A record is a
field, a form, a parameter in two bytes, a length in two bytes, and that many bytes. Readers skip unknown records.
"""

import enum
import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

VERSION = 1
_HEADER, _RECORD = struct.Struct(">2sBBH"), struct.Struct(">BBHH")


class Kind(enum.IntEnum):
    RSA_PUBLIC = 1
    RSA_PRIVATE = 2
    GROUP = 3


class Field(enum.IntEnum):
    N = 1
    E = 2
    P = 3
    Q = 4
    DP = 5
    DQ = 6
    Q_INVERSE = 7
    G = 8


class Form(enum.IntEnum):
    """The field X itself, or something precomputed, which a build that wants another parameter computes again."""

    VALUE = 0
    # -1/X modulo 2^parameter
    NEGATED_INVERSE = 1
    # 2^parameter modulo X
    POWER_OF_TWO = 2
    # 2^-parameter modulo X
    POWER_OF_HALF = 3


class Record(NamedTuple):
    field: Field
    form: Form
    parameter: int
    content: bytes


def value_record(field: Field, value: int, length: int | None = None) -> Record:
    return Record(field, Form.VALUE, 0, value.to_bytes(length or -(-value.bit_length() // 8), "big"))


def modulus_records(
    field: Field, modulus: int, length: int, inverse_bits: int, powers: Iterable[int]
) -> Iterator[Record]:
    """An odd modulus of `length` bytes, with its constants. A power may be negative."""
    yield value_record(field, modulus, length)
    if inverse_bits:
        inverse = -pow(modulus, -1, 1 << inverse_bits) % (1 << inverse_bits)
        yield Record(field, Form.NEGATED_INVERSE, inverse_bits, inverse.to_bytes(inverse_bits // 8, "big"))
    for power in sorted(set(powers) - {0}):
        form = Form.POWER_OF_TWO if power > 0 else Form.POWER_OF_HALF
        yield Record(field, form, abs(power), pow(2, power, modulus).to_bytes(length, "big"))


def pack(kind: Kind, records: Iterable[Record]) -> bytes:
    body = b"".join(_RECORD.pack(*each[:3], len(each.content)) + each.content for each in records)
    return _HEADER.pack(b"LS", VERSION, kind, _HEADER.size + len(body)) + body


def group_blob(p: int, q: int, g: int) -> bytes:
    """With the constants that Montgomery's and the folded products take, for limbs of any size."""
    p_records, q_records = _constants(Field.P, p), _constants(Field.Q, q)
    return pack(Kind.GROUP, [*p_records, *q_records, value_record(Field.G, g, -(-p.bit_length() // 8))])


def _constants(field: Field, modulus: int) -> Iterator[Record]:
    widths = [-(-modulus.bit_length() // limb_bits) * limb_bits for limb_bits in (8, 32, 64)]
    powers = [power for width in widths for power in (2 * width, -width // 2)]
    return modulus_records(field, modulus, widths[0] // 8, widths[-1], powers)
