"""Finds and runs the compilers. Commands are lists of arguments and never pass through a shell."""

import contextlib
import functools
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from limbsmith.targets.errors import CheckFailedError, MissingToolError
from limbsmith.verify.callgraph import Dialect
from limbsmith.verify.image import Image, read_image
from limbsmith.verify.objects import Compiled, fingerprint, recall, remember

_C_FLAGS = ("-std=c99", "-ffreestanding", "-ffunction-sections", "-fdata-sections", "-Wall", "-Wextra")
_TELLING = re.compile(r"error:|undefined|not defined|overflow|not fit|not within", re.IGNORECASE)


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
        telling = [line for line in lines if _TELLING.search(line)]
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
    dialect: Dialect | None = None
    # Link flags that lift the chip's limits, so that code too large for it can still be measured.
    unbounded_flags: tuple[str, ...] = ()

    def tool(self, name: str) -> str:
        return find_tool(self.prefix + name, self.package)

    def require(self) -> None:
        """Before the work starts, so that a missing compiler is reported at once."""
        self.tool("gcc")

    def versions(self) -> dict[str, str]:
        return {name: tool_version(self.tool(name)) for name in ("gcc", "as")}

    def left_out(self) -> list[str]:
        """A sentence for each check that an optional tool would add."""
        return []

    def link(self, sources: Sequence[Path], output: Path, entry: str, c_flags: Sequence[str] = ()) -> Image:
        """Build the sources into one bare image, with line numbers for messages."""
        if len(sources) > 1:
            compiled = self.compile(sources, c_flags)
            with tempfile.TemporaryDirectory(prefix="limbsmith-") as folder, contextlib.suppress(BuildError):
                self.link_objects(write_objects(compiled, Path(folder)), output, entry, c_flags)
                return read_image(output)
        # After a failed link this gives the message, since a remembered object may name a folder that is gone.
        self.link_objects([source.resolve() for source in sources], output, entry, c_flags)
        return read_image(output)

    def link_objects(self, inputs: Sequence[Path], output: Path, entry: str, flags: Sequence[str] = ()) -> None:
        run_tool(*self._command(flags), *inputs, f"-Wl,-e,{entry}", *self.libraries, "-o", output)

    def compile(self, sources: Sequence[Path], c_flags: Sequence[str] = ()) -> list[Compiled]:
        """In parallel, and only those files that this process has not already compiled."""
        command, paths = self._command(c_flags), [source.resolve() for source in sources]
        keys = [fingerprint(path, command) for path in paths]
        results, pool = [], ThreadPoolExecutor(os.cpu_count())
        try:
            jobs = [recall(key) or pool.submit(_compile, command, path) for key, path in zip(keys, paths, strict=True)]
            for key, job in zip(keys, jobs, strict=True):
                results.append(job if isinstance(job, Compiled) else job.result())
                remember(key, results[-1])
        finally:
            pool.shutdown(cancel_futures=True)
        return results

    def _command(self, c_flags: Sequence[str]) -> tuple[str, ...]:
        flags = (*self.chip_flags, self.optimization, *_C_FLAGS, *c_flags, "-g", "-Wa,--gdwarf-2", "-nostdlib")
        return self.tool("gcc"), *flags, *self.link_flags

    def source_line(self, image: Image, address: int) -> str | None:
        place = run_tool(self.tool("addr2line"), "-s", "-e", image.path, hex(address)).split(" (")[0].strip()
        return None if "?" in place else place


def _compile(command: Sequence[str], source: Path) -> Compiled:
    with tempfile.TemporaryDirectory(prefix="limbsmith-") as folder:
        output = Path(folder, f"{source.stem}.o")
        by_products = ("-fstack-usage", "-save-temps=obj") if source.suffix == ".c" else ()
        run_tool(*command, *by_products, "-c", source, "-o", output)
        assembly, stack_usage = (
            output.with_suffix(suffix).read_text(errors="replace") if by_products else "" for suffix in (".s", ".su")
        )
        return Compiled(source.name, output.read_bytes(), assembly, stack_usage)


def write_objects(compiled: Sequence[Compiled], folder: Path) -> list[Path]:
    paths = [folder / f"{position}-{each.name}.o" for position, each in enumerate(compiled)]
    for path, each in zip(paths, compiled, strict=True):
        path.write_bytes(each.object_code)
    return paths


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
