"""Reads the TOML and JSON files that users hand in, whichever editor saved them."""

import codecs
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from limbsmith.targets.errors import BadInputError, unknown

MAX_FILE_BYTES = 1 << 20
_KIND_NAMES = {
    str: "a quoted string",
    int: "a whole number",
    bool: "true or false",
    list: "a list of strings",
    dict: "a table",
}


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise BadInputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > MAX_FILE_BYTES:
        raise BadInputError(f"{path} is larger than the limit of 1 MiB.")
    utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadInputError(f"{path} is not UTF-8 text (byte {error.start}); save it as UTF-8.") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise BadInputError(f"{path} is not valid TOML: {error}.") from error


def check_keys(table: Mapping[str, Any], kinds: Mapping[str, type | tuple[type, ...]], source: object) -> None:
    """Refuse a key that `kinds` lacks, or a value of another type."""
    for key, value in table.items():
        if key not in kinds:
            raise BadInputError(f"{source}: {unknown('key', key, kinds)}")
        kind = kinds[key]
        allowed = kind if isinstance(kind, tuple) else (kind,)
        if type(value) not in allowed or (isinstance(value, list) and not all(type(item) is str for item in value)):
            raise BadInputError(f"{source}: '{key}' must be {' or '.join(_KIND_NAMES[each] for each in allowed)}.")
