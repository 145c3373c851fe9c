"""Finds and runs the compilers. Commands are lists of arguments and never pass through a shell."""

import functools
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from limbsmith.targets.errors import CheckFailedError, MissingToolError
from limbsmith.verify.image import Image, read_image

_C_FLAGS = ("-std=c99", "-ffreestanding", "-ffunction-sections", "-fdata-sections", "-Wall", "-Wextra")


class BuildError(CheckFailedError):
    """The compiler, assembler or linker refused the files."""


def find_tool(name: str, package: str) -> str:
    if path := shutil.which(name):
        return path
    raise MissingToolError(f"{name} is not installed; on Debian run: sudo apt-get install {package}")


def run_tool(*command: str | Path, folder: Path | None = None) -> str:
    environment = {**os.environ, "LC_ALL": "C"}
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", cwd=folder, env=environment)
    if done.returncode:
        lines = done.stderr.splitlines() or [f"{command[0]} ended with status {done.returncode}"]
        telling = [line for line in lines if re.search(r"error:|undefined|overflow|not fit|not within", line, re.I)]
        raise BuildError((telling or lines)[0].strip())
    return done.stdout


@functools.cache
def tool_version(path: str) -> str:
    return run_tool(path, "--version").splitlines()[0]


@dataclass(frozen=True)
class Toolchain:
    prefix: str
    package: str
    chip_flags: tuple[str, ...]
    optimization: str
    link_flags: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ("-lgcc",)

    def tool(self, name: str) -> str:
        return find_tool(self.prefix + name, self.package)

    def link(self, sources: Sequence[Path], output: Path, entry: str, c_flags: Sequence[str] = ()) -> Image:
        """Build the sources into one bare image, with line numbers for messages."""
        flags = (*self.chip_flags, self.optimization, *_C_FLAGS, *c_flags, "-g", "-Wa,--gdwarf-2", "-nostdlib")
        linking = (*self.link_flags, f"-Wl,-e,{entry}", *self.libraries, "-o", str(output))
        run_tool(self.tool("gcc"), *flags, *(source.resolve() for source in sources), *linking)
        return read_image(output)

    def source_line(self, image: Image, address: int) -> str | None:
        place = run_tool(self.tool("addr2line"), "-s", "-e", image.path, hex(address)).split(" (")[0].strip()
        return None if "?" in place else place


def build_driver(compiler: str, source: Path, flags: Sequence[str], packages: str) -> Path:
    """Compile an emulator driver, once for each version of its source, into the user's cache."""
    shared = Path(__file__).parent / "driver.h"
    digest = hashlib.sha256(repr((source.read_bytes(), shared.read_bytes(), flags, tool_version(compiler))).encode())
    program = cache_folder() / f"{source.parent.name}-{digest.hexdigest()[:16]}"
    if not program.exists():
        with tempfile.TemporaryDirectory(dir=program.parent) as folder:
            fresh = Path(folder) / "driver"
            try:
                run_tool(compiler, "-O2", "-I", shared.parent, source, *flags, "-o", fresh)
            except BuildError as error:
                advice = f"on Debian run: sudo apt-get install {packages}"
                raise MissingToolError(f"Cannot build the emulator's driver ({error}); {advice}") from error
            fresh.replace(program)
    return program


@functools.cache
def _fallback_cache() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="limbsmith-")


def cache_folder() -> Path:
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "limbsmith"
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    except (OSError, RuntimeError):
        pass
    return Path(_fallback_cache().name)
