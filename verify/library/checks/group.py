"""The functions of one group, and the bad input that they all refuse alike."""

import functools
from collections.abc import Iterator

from limbsmith.targets.blob import Field, pack, value_record
from limbsmith.targets.blob import Kind as BlobKind
from limbsmith.targets.group_schemes import GroupSchemes
from limbsmith.targets.status import Status
from limbsmith.verify.library.checks import group_dsa, group_kcdsa
from limbsmith.verify.library.checks.group_client import GroupClient
from limbsmith.verify.library.checks.group_keys import key_checks
from limbsmith.verify.library.checks.group_stored import bare_blob, encoded, stored_checks
from limbsmith.verify.library.checks.shared import call_with, pointer_checks
from limbsmith.verify.library.client import Input, Machine, Rng
from limbsmith.verify.library.part import KnownAnswers, Part
from limbsmith.verify.library.prototypes import Kind
from limbsmith.verify.library.runner import ALL, Cases, Check

_SHORT_DER = bytes.fromhex("3006020101020102")


def part_of(offering: GroupSchemes, machine: Machine, prefix: str, _known: KnownAnswers) -> Part:
    api, functions = GroupClient(machine, prefix, offering), offering.own_functions()
    checks = [*key_checks(api), *stored_checks(api)]
    if offering.verifies:
        checks += *group_dsa.dsa_checks(api), *group_kcdsa.kcdsa_checks(api)
    for function in functions:
        sample = _Sample(api, function)
        checks += pointer_checks(api, function, sample)
        checks.append(Check(function, "refuses wrong lengths, and keys out of range", _refuses(api, function), ALL))
    return Part(offering.title, api, functions, checks, offering.p_bits)


class _Sample:
    """Makes inputs that a function accepts."""

    def __init__(self, api: GroupClient, function: str) -> None:
        self._api, self._function = api, function

    @functools.cached_property
    def _values(self) -> dict[str, Input]:
        api, function = self._api, self._function
        if function in ("load", "import"):
            return dict(zip(("blob", "p", "q", "g"), (bare_blob(api), *encoded(api)), strict=True))
        key = api.keys("sample")[0]
        priv = key.to_bytes(api.offering.private_bytes, "big")
        values: dict[str, Input] = {"priv": priv, "rng": Rng(priv), "der": _SHORT_DER, "group": api.blob}
        if function.startswith("kcdsa"):
            public, values["hash"], values["message"], values["sig"] = group_kcdsa.signed(api, key)
        elif function.startswith("dsa"):
            public, values["digest"], values["sig"] = group_dsa.signed(api, key)
            values["hash"] = api.usual_hash
        else:
            public = api.reference.public(key)
        return values | dict.fromkeys(("pub", "peer"), api.reference.element(public))

    def _state(self) -> Input:
        if self._function == "kcdsa_begin":
            return self._api.state()
        pub, message = self._values["pub"], self._values["message"]
        assert isinstance(pub, bytes) and isinstance(message, bytes)
        return self._api.begun(int.from_bytes(pub, "big"), self._api.usual_hash, message)

    def __call__(self) -> list[Input]:
        inputs = (each for each in self._api.prototypes[self._function] if not each.is_output)
        return [self._state() if each.kind is Kind.STATE else self._values[each.name] for each in inputs]


def _refuses(api: GroupClient, function: str) -> Cases:
    sample = _Sample(api, function)
    inputs = (each for each in api.prototypes[function] if not each.is_output)
    for parameter, good in zip(inputs, sample(), strict=True):
        if isinstance(good, bytes):
            for bad, status in _spoiled(api, parameter.name, parameter.kind is Kind.SIZED_INPUT, good):
                call_with(api, function, sample, **{parameter.name: bad}).returns(status)
                yield


def _spoiled(api: GroupClient, name: str, is_sized: bool, good: bytes) -> Iterator[tuple[bytes, Status]]:
    reference = api.reference
    lengths: tuple[bytes, ...] = ()
    if name in ("pub", "peer", "sig") and is_sized:
        lengths = b"", good[1:], b"\0" + good
    elif name in ("digest", "priv") and is_sized:
        lengths = b"", *[bytes(reference.p_bytes) + b"\x01"] * (name == "priv")
    yield from ((each, Status.LS_ERR_LENGTH) for each in lengths)
    if name in ("pub", "peer"):
        numbers = 0, 1, reference.p - 1, reference.p, (1 << 8 * reference.p_bytes) - 1
        yield from ((reference.element(each), Status.LS_ERR_RANGE) for each in numbers)
    elif name == "priv" and not is_sized:
        scalars = bytes(len(good)), reference.scalar(reference.q), b"\xff" * len(good)
        yield from ((each, Status.LS_ERR_PRIVATE_KEY) for each in scalars)
    elif name == "group":
        shorter = (Field.P, reference.p >> 1 | 1), (Field.Q, reference.q >> 1 | 1), (Field.G, 2)
        yield pack(BlobKind.GROUP, (value_record(*each) for each in shorter)), Status.LS_ERR_KEY
        yield pack(BlobKind.RSA_PUBLIC, []), Status.LS_ERR_KEY
