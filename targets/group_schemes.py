"""Diffie-Hellman, DSA and KCDSA as features: `dh-modp2048`, `kcdsa-2048-256` and the like."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from limbsmith.targets.offering import Offering

EXAMPLES: tuple[str, ...] = ()


def group_offerings(
    names: Sequence[str], tables: Mapping[str, Any], source: object
) -> tuple[list[Offering], list[str]]:
    """What these features name of groups, and the rest of them. `tables` are the user's [groups.NAME]."""
    return [], list(names)


def group_tables(offerings: Iterable[Offering]) -> dict[str, Any]:
    """The `tables` that give these offerings again."""
    return {}
