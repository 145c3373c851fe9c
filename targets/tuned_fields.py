"""The winners of scripts/tune-field, stored in tuning/fields/ with one file for each core."""

import functools
from pathlib import Path

from limbsmith.targets.target import Target
from limbsmith.targets.tuned import Winner, read_winners


def winners_path(target: Target) -> Path:
    return Path(__file__).parent / "tuning" / "fields" / f"{target.core.tuned_as}.toml"


@functools.cache
def field_winners(target: Target) -> dict[str, Winner]:
    return read_winners(winners_path(target))
