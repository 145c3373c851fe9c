"""Remembers compiled files within this process, since a search builds many libraries that differ in a few."""

import hashlib
import re
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

_CAPACITY = 1000
# The last group is empty for a name that only the preprocessor or assembler can work out.
_INCLUDE = re.compile(rb'#[ \t]*include(?:[ \t]*["<]([^">\n]+)[">])?|\.include\b|\.incbin\b|__has_include')
# These change what an #include finds, or add one.
_SEARCH_FLAGS = ("-include", "-imacros", "-iquote", "-isystem", "-idirafter", "-Wp,", "@")


@dataclass(frozen=True, eq=False)
class Compiled:
    """`assembly` and `stack_usage` are the compiler's own output, and empty for a file that is not C."""

    name: str
    object_code: bytes
    assembly: str
    stack_usage: str


_known: OrderedDict[bytes, Compiled] = OrderedDict()


def recall(key: bytes | None) -> Compiled | None:
    if key is None or key not in _known:
        return None
    _known.move_to_end(key)
    return _known[key]


def remember(key: bytes | None, compiled: Compiled) -> None:
    if key is not None:
        _known[key] = compiled
        while len(_known) > _CAPACITY:
            _known.popitem(last=False)


def fingerprint(source: Path, command: Sequence[str]) -> bytes | None:
    """Covers the command, the file and every header it may include, but not their folder. None if that is unsure."""
    if any(flag.startswith(_SEARCH_FLAGS) or flag == "-I" for flag in command):
        return None
    folders = [Path(flag.removeprefix("-I")) for flag in command if flag.startswith("-I")]
    digest = hashlib.sha256(repr(command).encode())
    waiting, seen = [source], {source}
    while waiting:
        path = waiting.pop()
        try:
            text = path.read_bytes()
        except OSError:
            return None
        digest.update(repr((path.name, len(text))).encode() + text)
        for name in _INCLUDE.findall(text):
            if not name:
                return None
            for header in (folder / name.decode(errors="surrogateescape") for folder in (path.parent, *folders)):
                if header.is_file() and (header := header.resolve()) not in seen:
                    seen.add(header)
                    waiting.append(header)
    return digest.digest()
