"""Output with no report to list it. Each text file opens with its command and ends with its own checksum."""

import os
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from limbsmith.pipeline.export import MARK, backup_name, check_writable, digest, move_all, writing_to
from limbsmith.targets.documents import MAX_FILE_BYTES
from limbsmith.targets.errors import BadInputError

_OWNER_ONLY, _USUAL = 0o600, 0o666


def checksum(content: bytes) -> str:
    return digest(content)[:16]


def sealed(text: str, comment: str) -> bytes:
    """`comment` is a line with {} for its words."""
    words = f"Checksum of the lines above: {checksum(text.encode())}"
    return f"{text}{comment.format(words)}\n".encode()


def _is_unedited(content: bytes) -> bool:
    seal = re.fullmatch(rb"(?s:(.*\n)).* above: ([0-9a-f]{16})(?: \*/)?\n", content)
    return seal is not None and checksum(seal[1]).encode() == seal[2]


class LooseFiles:
    """Made before the work starts, so that a name that is taken is refused at once.

    A binary file is ours if one of our text files gives its checksum.
    """

    def __init__(self, folder: Path, names: Iterable[str], command: str) -> None:
        self._folder, self._names, self._command = folder, list(names), f"limbsmith {command} ".encode()
        self._nearest = check_writable(folder)

    def refuse_taken(self) -> None:
        with writing_to(self._folder):
            list(self._earlier({}))

    def publish(self, files: Mapping[str, bytes], private: Collection[str] = ()) -> list[str]:
        """Write them all or none. Returns a note on each edited file that was set aside."""
        notes = []
        with writing_to(self._folder), tempfile.TemporaryDirectory(dir=self._nearest, prefix=".limbsmith-") as staging:
            moves: list[tuple[Path, Path]] = []
            for path, unedited in self._earlier(files):
                aside = Path(staging, f"old-{len(moves)}") if unedited else backup_name(path)
                notes += [f"{path} had been edited; that version is kept as {aside.name}."] * (not unedited)
                moves.append((path, aside))
            for name, content in files.items():
                fresh = Path(staging, f"new-{len(moves)}")
                _create(fresh, content, _OWNER_ONLY if name in private else _USUAL)
                moves.append((fresh, self._folder / name))
            move_all(moves)
        return notes

    def _earlier(self, files: Mapping[str, bytes]) -> Iterator[tuple[Path, bool]]:
        """Each file that is in the way, and whether it is as it was written."""
        paths = [self._folder / name for name in self._names]
        found = {path: _content(path) for path in paths if os.path.lexists(path)}
        texts = [each for each in found.values() if each and MARK in each[:200] and self._command in each[:200]]
        for path, content in found.items():
            if content in texts:
                yield path, _is_unedited(content)
            elif content and (content == files.get(path.name) or checksum(content).encode() in b"".join(texts)):
                yield path, True
            else:
                raise BadInputError(
                    f"{path} is not a file that `{self._command.decode().strip()}` wrote; "
                    "move it away, or choose another name."
                )


def _content(path: Path) -> bytes:
    """Nothing, if it cannot be one of ours."""
    if path.is_symlink() or not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        return b""
    return path.read_bytes()


def _create(path: Path, content: bytes, mode: int) -> None:
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(content)
