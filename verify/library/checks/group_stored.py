"""Loading and importing a group at run time."""

import struct
from collections.abc import Callable, Iterator

from limbsmith.targets.blob import Field, Form, Kind, Record, pack, value_record
from limbsmith.targets.status import Status
from limbsmith.verify.library.checks.group_client import GroupClient
from limbsmith.verify.library.client import require
from limbsmith.verify.library.runner import ALL, Cases, Check

_HEADER_BYTES, _RECORD = 6, struct.Struct(">BBHH")
Numbers = tuple[int, int, int]


def stored_checks(api: GroupClient) -> Iterator[Check]:
    yield Check("load", "takes a group with no constants", _loads(api), least=1, timed=True)
    yield Check("load", "refuses a malformed blob", _refuses_malformed(api), ALL)
    yield Check("load", "refuses a wrong constant", _refuses_constants(api))
    yield Check("import", "stores the numbers, with right constants", _imports(api), least=1, timed=True)
    for function in ("load", "import"):
        yield Check(function, "refuses a g whose order is not q", _refuses(api, function, _wrong_order), least=1)
        yield Check(
            function, "refuses numbers that are even, short or out of range", _refuses(api, function, _unfit), 1
        )


def _values(numbers: Numbers) -> list[Record]:
    return [value_record(field, each) for field, each in zip((Field.P, Field.Q, Field.G), numbers, strict=True)]


def _numbers(api: GroupClient) -> Numbers:
    return api.reference.p, api.reference.q, api.reference.g


def bare_blob(api: GroupClient) -> bytes:
    """Short enough for any chip's RAM."""
    return pack(Kind.GROUP, _values(_numbers(api)))


def encoded(api: GroupClient, numbers: Numbers | None = None) -> list[bytes]:
    p, q, g = numbers or _numbers(api)
    return [api.reference.element(p), api.reference.scalar(q), api.reference.element(g)]


def _loads(api: GroupClient) -> Cases:
    api.call("load", bare_blob(api)).gives()
    yield


def _refuses_malformed(api: GroupClient) -> Cases:
    good, (p, q, _) = bare_blob(api), _values(_numbers(api))
    cut = good[:0], good[:5], good[:-1], good + b"\0", b"X" + good[1:], good[:2] + b"\x02" + good[3:]
    for blob in (*cut, pack(Kind.RSA_PUBLIC, _values(_numbers(api))), pack(Kind.GROUP, [q]), pack(Kind.GROUP, [p, q])):
        api.call("load", blob).returns(Status.LS_ERR_KEY)
        yield


def _imported(api: GroupClient) -> list[Record]:
    blob, records, offset = api.call("import", *encoded(api)).output, [], _HEADER_BYTES
    while offset + _RECORD.size <= len(blob):
        field, form, parameter, length = _RECORD.unpack_from(blob, offset)
        require(field in (Field.P, Field.Q, Field.G) and form in list(Form), "it writes an unknown record")
        offset += _RECORD.size + length
        records.append(Record(Field(field), Form(form), parameter, blob[offset - length : offset]))
    require(pack(Kind.GROUP, records) == blob, "its blob is malformed")
    return records


def _refuses_constants(api: GroupClient) -> Cases:
    records = _imported(api)
    for place, record in enumerate(records):
        if record.form is not Form.VALUE:
            wrong = record._replace(content=record.content[:-1] + bytes([record.content[-1] ^ 2]))
            blob = pack(Kind.GROUP, [*records[:place], wrong, *records[place + 1 :]])
            api.call("load", blob).returns(Status.LS_ERR_KEY)
            yield


def _imports(api: GroupClient) -> Cases:
    numbers, records = dict(zip((Field.P, Field.Q, Field.G), _numbers(api), strict=True)), _imported(api)
    require([each.field for each in records if each.form is Form.VALUE] == list(numbers), "it leaves a number out")
    for field, form, parameter, content in records:
        wanted = numbers[field]
        if form is Form.NEGATED_INVERSE:
            wanted = pow(-wanted, -1, 1 << parameter)
        elif form is not Form.VALUE:
            wanted = pow(2, parameter if form is Form.POWER_OF_TWO else -parameter, wanted)
        require(int.from_bytes(content, "big") == wanted, f"its record of {field.name}, as {form.name}, is wrong")
    yield


def _wrong_order(p: int, q: int, g: int) -> list[Numbers]:
    return [(p, q, p - g), (p, q ^ 2, g), (p ^ 2, q, g)]


def _unfit(p: int, q: int, g: int) -> list[Numbers]:
    return [(p, q, 1), (p - 1, q, g), (p, q - 1, g), (p >> 1 | 1, q, g >> 1), (p, q >> 1 | 1, g), (p, q, 0), (p, q, p)]


def _refuses(api: GroupClient, function: str, spoil: Callable[[int, int, int], list[Numbers]]) -> Cases:
    for numbers in spoil(*_numbers(api)):
        inputs = [pack(Kind.GROUP, _values(numbers))] if function == "load" else encoded(api, numbers)
        api.call(function, *inputs).returns(Status.LS_ERR_KEY)
        yield
