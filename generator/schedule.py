"""Choices that change a kernel's order and registers but not its arithmetic. The tuner searches them."""

import re
from collections.abc import Mapping, Sequence

from limbsmith.targets.errors import BadInputError, quoted


class Schedule:
    """Written as "name=value,name=value". A name that the kernel never asks about has no effect."""

    def __init__(self, text: str | None = None) -> None:
        if not re.fullmatch(r"([a-z][a-z0-9-]{0,30}=[0-9]{1,6}(,|$))*", text or ""):
            raise BadInputError(f"Cannot read the schedule {quoted(text)}; `limbsmith tune` prints ones like group8=4.")
        self.chosen = {name: int(value) for name, value in re.findall(r"([^,=]+)=(\d+)", text or "")}
        # Every choice that was asked about, with its options, the default first.
        self.offered: dict[str, Sequence[int]] = {}

    def choose(self, name: str, *options: int) -> int:
        self.offered[name] = options
        value = self.chosen.get(name, options[0])
        if value not in options:
            raise BadInputError(f"The schedule's {name} cannot be {value}; use {', '.join(map(str, sorted(options)))}.")
        return value


def schedule_text(chosen: Mapping[str, int]) -> str | None:
    return ",".join(f"{name}={value}" for name, value in sorted(chosen.items())) or None
