"""What `limbsmith build` is asked for, from flags and from limbsmith.toml."""

import dataclasses
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from limbsmith.targets.contract import check_identifier
from limbsmith.targets.curve import Curve, curve_names, find_curve
from limbsmith.targets.documents import check_keys, read_toml
from limbsmith.targets.errors import BadInputError, unknown
from limbsmith.targets.features import ECDH, Library, Suite
from limbsmith.targets.numbers import parse_size
from limbsmith.targets.target import Target, load_target, target_argument

FORMAT = 1
LOOKUPS = ("auto", "scan", "direct")
_DEFAULT_FEATURES = ("ecdh-p256",)
_KEYS: dict[str, type | tuple[type, ...]] = {
    "format": int,
    "target": str,
    "with": (list, str),
    "flash": (int, str),
    "ram": (int, str),
    "lookups": str,
    "prefix": str,
}


@dataclass(frozen=True)
class Configuration:
    """None leaves a choice to the default. `features` are the names that `--with` takes."""

    target: str | Path | Target | None = None
    features: Sequence[str] | str | None = None
    flash: int | str | None = None
    ram: int | str | None = None
    lookups: str | None = None
    prefix: str | None = None

    def over(self, defaults: "Configuration") -> "Configuration":
        return dataclasses.replace(defaults, **{key: value for key, value in vars(self).items() if value is not None})


def read_configuration(path: str | Path) -> Configuration:
    path = Path(path)
    table = read_toml(path)
    check_keys(table, _KEYS, path)
    if table.pop("format", FORMAT) != FORMAT:
        raise BadInputError(f"{path}: this release reads configuration format {FORMAT} only.")
    if table.get("target", "").lower().endswith(".toml"):
        table["target"] = path.parent / table["target"]
    return Configuration(features=table.pop("with", None), **table)


@dataclass(frozen=True)
class BuildRequest:
    """A configuration that has been checked."""

    target: Target
    library: Library
    flash: int | None
    ram: int | None
    command: str


def resolve(configuration: Configuration) -> BuildRequest:
    if configuration.target is None:
        raise BadInputError("No target is named; pass --target, or set 'target' in the configuration.")
    target = load_target(configuration.target)
    lookups = (configuration.lookups or "auto").lower()
    if lookups not in LOOKUPS:
        raise unknown("lookups", lookups, LOOKUPS)
    prefix = "ls" if configuration.prefix is None else check_identifier(configuration.prefix, "prefix").rstrip("_")
    curves = _curves(_DEFAULT_FEATURES if configuration.features is None else configuration.features)
    library = Library(
        prefix,
        tuple(Suite(curve, frozenset([ECDH])) for curve in curves),
        lookups == "direct" or (lookups == "auto" and not target.cached_ram),
        revision=1,
    )

    words = ["limbsmith", "build", "--target", target_argument(target)]
    words += "--with", ",".join(f"ecdh-{curve.name}" for curve in curves), "--lookups", lookups, "--prefix", prefix
    flash, ram = _tighter(configuration.flash, target.flash), _tighter(configuration.ram, target.ram)
    return BuildRequest(target, library, flash, ram, shlex.join([*words, "-o", "DIR"]))


def _tighter(budget: int | str | None, installed: int | None) -> int | None:
    return installed if budget is None else min(parse_size(budget), installed or parse_size(budget))


def _curves(features: Sequence[str] | str) -> tuple[Curve, ...]:
    listing = features if isinstance(features, str) else ",".join(features)
    curves = {}
    for name in listing.replace(",", " ").split():
        scheme, _, curve_name = name.lower().partition("-")
        curve = find_curve(curve_name) if scheme == "ecdh" else None
        if curve is None:
            raise unknown("feature", name, (f"ecdh-{each}" for each in curve_names()))
        curves[curve.name] = curve
    if not curves:
        raise BadInputError(f"'with' names nothing to build; try {_DEFAULT_FEATURES[0]}.")
    return tuple(curves[name] for name in sorted(curves))
