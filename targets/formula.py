"""Point formulas, held in formulas/ as lists of steps on named slots. The verifier proves what is made of them."""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from limbsmith.targets.documents import read_toml
from limbsmith.targets.errors import BadInputError, quoted, unknown
from limbsmith.targets.expressions import OPERANDS, in_operands, names_in, parse

_SHIPPED = Path(__file__).parent / "formulas"


@dataclass(frozen=True)
class Step:
    """`expression` is written in a, b and c, which stand for the `sources`."""

    targets: tuple[str, ...]
    expression: str
    sources: tuple[str, ...]
    # Written with `~` for `=`: its sums and differences need only be below 2N.
    loose: bool = False

    def __str__(self) -> str:
        right = re.sub(r"[a-z]", lambda name: self.sources[OPERANDS.index(name[0])], self.expression)
        return f"{', '.join(self.targets)} = {right}"


def read_step(text: str) -> Step:
    left, _, right = (side.strip() for side in text.replace("~", "=").partition("="))
    targets, sources = tuple(name.strip() for name in left.split(",")), names_in(right)
    if len(targets) != len(parse(right)):
        raise BadInputError(f"The step {quoted(text)} needs a slot for each result.")
    return Step(targets, in_operands(right), tuple(sources), "~" in text)


@functools.cache
def load_formula(name: str) -> Mapping[str, tuple[Step, ...]]:
    """Its steps, by variant. Every formula has `plain`, which only multiplies, adds and subtracts."""
    files = {path.stem: path for path in _SHIPPED.glob("*.toml")}
    if name not in files:
        raise unknown("formula", name, files)
    return {variant: tuple(map(read_step, steps)) for variant, steps in read_toml(files[name]).items()}
