"""Reads any kind of contract from its row of a report."""

from collections.abc import Mapping
from typing import Any

from limbsmith.targets import cipher, fused, inversion, lookup, routine
from limbsmith.targets.contract import Contract

_KINDS: dict[str, type[Contract]] = {
    **dict.fromkeys(cipher.OPERATIONS, cipher.CipherContract),
    **dict.fromkeys(inversion.OPERATIONS, inversion.InversionContract),
    **dict.fromkeys(lookup.OPERATIONS, lookup.LookupContract),
    **dict.fromkeys(routine.LAWS, routine.RoutineContract),
    fused.FUSED: fused.FusedContract,
}


def contract_from_json(row: Mapping[str, Any]) -> Contract:
    return _KINDS.get(row["operation"], Contract).from_json(row)
