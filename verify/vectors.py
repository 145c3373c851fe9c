"""Reads NIST's ECC CDH primitive test file."""

import re
from dataclasses import dataclass
from pathlib import Path

from limbsmith.targets.curve import Curve
from limbsmith.targets.documents import read_text
from limbsmith.targets.errors import BadInputError

_FIELDS = ("diut", "qiutx", "qiuty", "qcavsx", "qcavsy", "ziut")


@dataclass(frozen=True)
class Exchange:
    private: int
    public: tuple[int, int]
    peer: tuple[int, int]
    secret: int


def read_cdh_vectors(path: Path, curve: Curve) -> list[Exchange]:
    records: list[dict[str, int]] = []
    inside = False
    for number, raw in enumerate(read_text(path).splitlines(), 1):
        line = raw.partition("#")[0].strip().lower()
        if line.startswith("["):
            inside = line.strip("[] ") == curve.nist_name.lower()
        elif inside and line:
            match = re.fullmatch(rf"(\w+)\s*=\s*([0-9a-f]{{1,{2 * curve.field_bytes}}})", line)
            if not match or not (records or match[1] == "count"):
                raise BadInputError(f"{path}, line {number}: expected 'COUNT = n' or 'name = hex'.")
            if match[1] == "count":
                records.append({})
            records[-1][match[1]] = int(match[2], 16)
    if not records or any(name not in record for record in records for name in _FIELDS):
        raise BadInputError(f"{path} does not hold whole [{curve.nist_name}] records of NIST's CDH primitive test.")
    values = ([record[name] for name in _FIELDS] for record in records)
    return [Exchange(private, (x, y), (peer_x, peer_y), secret) for private, x, y, peer_x, peer_y, secret in values]
