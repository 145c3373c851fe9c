"""The C that firmware would bring, for images that are only run here."""

import shutil
from pathlib import Path

from limbsmith.targets.features import Library

_HARNESS = Path(__file__).parent / "harness.c"
_CIPHER_HARNESS = Path(__file__).parent / "cipher_harness.c"


def write_progress(library: Library, work: Path) -> Path:
    """An empty callback."""
    path, name = work / "progress.c", f"{library.prefix}_progress"
    path.write_text(f"void {name}(void);\nvoid {name}(void) {{}}\n")
    return path


def write_harness(library: Library, sources: Path, work: Path) -> Path:
    """Beside copies of the library's headers, so that no path of the user's appears in C."""
    for header in sources.glob("*.h"):
        shutil.copyfile(header, work / header.name)
    name = "limbsmith.h" if library.prefix == "ls" else f"{library.prefix}_limbsmith.h"
    path = work / _HARNESS.name
    texts = [f'#include "{name}"\n#line 1\n', _HARNESS.read_text()]
    if library.ciphers:
        texts.append(_CIPHER_HARNESS.read_text())
    for mode in library.ciphers:
        stem, kind = f"{library.prefix}_{mode.name}", "STREAM" if mode.streams else "BLOCK"
        texts.append(f'#include "{stem}.h"\n{kind}_HARNESS(limbsmith_harness_{mode.name}, {stem}, {stem.upper()})\n')
    path.write_text("".join(texts))
    return path
