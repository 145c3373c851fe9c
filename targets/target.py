"""Chips, cores and boards: one TOML file each, shipped in chips/ or written by the user."""

import dataclasses
import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from limbsmith.targets.documents import check_keys, read_toml
from limbsmith.targets.errors import BadInputError, quoted, unknown
from limbsmith.targets.numbers import parse_size

FORMAT = 1
_SHIPPED = Path(__file__).parent / "chips"
_KEYS: dict[str, type | tuple[type, ...]] = {
    "format": int,
    "name": str,
    "extends": str,
    "description": str,
    "isa": str,
    "cpu": str,
    "fpu": str,
    "clock-hz": int,
    "flash": (int, str),
    "ram": (int, str),
    "cached-ram": bool,
}


@dataclass(frozen=True)
class Isa:
    limb_bits: int
    int_bits: int
    cpu_pattern: str
    cpu_advice: str


ISAS = {
    "avr": Isa(8, 16, r"atmega[0-9a-z]+", "an ATmega, such as atmega128"),
    "thumb": Isa(32, 32, r"cortex-m4", "cortex-m4"),
    "x86": Isa(64, 32, r"broadwell", "broadwell (any x86-64 with MULX and ADX)"),
}


@dataclass(frozen=True)
class Target:
    name: str
    isa: str
    cpu: str
    description: str = ""
    fpu: str | None = None
    clock_hz: int | None = None
    flash: int | None = None
    ram: int | None = None
    cached_ram: bool = True

    @property
    def limb_bits(self) -> int:
        return ISAS[self.isa].limb_bits

    @property
    def limb_sizes(self) -> tuple[int, ...]:
        return (self.limb_bits,)

    @property
    def int_bits(self) -> int:
        return ISAS[self.isa].int_bits

    def to_table(self) -> dict[str, Any]:
        """The keys of a target file that needs no other."""
        return {key.replace("_", "-"): value for key, value in dataclasses.asdict(self).items() if value is not None}


def target_from_table(table: Mapping[str, Any], source: object) -> Target:
    check_keys(table, _KEYS, source)
    if table.get("format", FORMAT) != FORMAT:
        raise BadInputError(f"{source}: this release reads target format {FORMAT}, not {table['format']}.")
    inherited = _shipped_target(table["extends"]).to_table() if "extends" in table else {}
    fields = {key.replace("-", "_"): value for key, value in {**inherited, **table}.items()}
    fields.pop("format", None)
    fields.pop("extends", None)
    for key in ("name", "isa", "cpu"):
        if key not in fields:
            raise BadInputError(f"{source}: '{key}' is missing; set it, or set 'extends' to a shipped target.")
    for key in ("flash", "ram"):
        if key in fields:
            fields[key] = parse_size(fields[key])
    target = Target(**fields)
    _check(target, source)
    return target


def _check(target: Target, source: object) -> None:
    if target.isa not in ISAS:
        raise BadInputError(f"{source}: {unknown('isa', target.isa, ISAS)}")
    isa = ISAS[target.isa]
    if not re.fullmatch(isa.cpu_pattern, target.cpu):
        raise BadInputError(f"{source}: 'cpu' must be {isa.cpu_advice}, not {quoted(target.cpu)}.")
    if not re.fullmatch(r"\w[\w .+-]{0,63}", target.name):
        raise BadInputError(f"{source}: the name {quoted(target.name)} may hold letters, digits, spaces and _.+- only.")
    if target.fpu is not None and (target.isa, target.fpu) != ("thumb", "fpv4-sp-d16"):
        raise BadInputError(f"{source}: 'fpu' can only be fpv4-sp-d16, on a Cortex-M4.")
    if target.clock_hz is not None and target.clock_hz <= 0:
        raise BadInputError(f"{source}: 'clock-hz' must be above zero.")


def _read(path: Path) -> Target:
    return target_from_table({"name": path.stem, **read_toml(path)}, path)


@functools.cache
def _shipped_target(name: str) -> Target:
    files = {path.stem: path for path in _SHIPPED.glob("*.toml")}
    wanted = name.strip().lower().replace("_", "-")
    if wanted not in files:
        raise unknown("target", name, files)
    return _read(files[wanted])


def list_targets() -> list[Target]:
    return [_shipped_target(name) for name in sorted(path.stem for path in _SHIPPED.glob("*.toml"))]


def load_target(name: str | Path | Target) -> Target:
    """A shipped target by name, or the user's own by the path of its TOML file."""
    if isinstance(name, Target):
        return name
    if isinstance(name, Path) or name.lower().endswith(".toml"):
        return _read(Path(name))
    return _shipped_target(name)


def target_argument(target: Target) -> str:
    """What to pass as --target to get this one again."""
    return target.name if target in list_targets() else f"{target.name}.toml"
