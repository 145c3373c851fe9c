"""Builds what a benchmark's recipe asks for, once, and reads its figures."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from limbsmith.generator.parameters import Parameters
from limbsmith.pipeline.configuration import Configuration, resolve
from limbsmith.pipeline.kernel import make_kernel
from limbsmith.pipeline.library import build_library
from limbsmith.pipeline.report import Report
from limbsmith.verify.families import toolchain_for
from limbsmith.verify.footprint import Footprint

Recipe = Mapping[str, Any]
_LIBRARY_OPTIONS = ("lookups", "optimize", "flash", "ram")


@dataclass(frozen=True)
class Figures:
    """Of one kernel or function: what it alone links and uses."""

    cycles: int | None
    flash: int
    ram: int


@dataclass(frozen=True)
class Build:
    report: Report
    folder: Path
    command: str

    @property
    def sources(self) -> list[Path]:
        return sorted(self.folder.rglob("*.[cS]"))

    @property
    def c_flags(self) -> Sequence[str]:
        library = self.report.manifest.library
        return library.c_flags if library else ()

    def figures(self, function: str | None) -> Figures:
        """None stands for the kernel."""
        report = self.report
        if function is None:
            return Figures(report.kernels[0].cycles, report.flash, (report.kernels[0].stack or 0) + report.static_ram)
        verdict = next(each for each in report.functions if each.symbol == function)
        assert verdict.flash is not None and verdict.stack is not None and verdict.static_ram is not None
        ram = verdict.stack + verdict.static_ram + report.manifest.context_bytes(function)
        return Figures(verdict.cycles, verdict.flash, ram)

    def footprint(self) -> Footprint:
        return Footprint(toolchain_for(self.report.manifest.target), self.sources, self.c_flags)


class Builds:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._count = 0
        self._libraries: dict[str, Build] = {}

    def of(self, target: str, recipe: Recipe) -> Build:
        self._count += 1
        folder = self._folder / f"build{self._count}"
        if "kernel" in recipe:
            flags = {key: value for key, value in recipe.items() if key not in ("kernel", "bits", "modulus", "peer")}
            bits, modulus, parameters = recipe.get("bits"), recipe.get("modulus"), Parameters.from_flags(flags)
            report = make_kernel(recipe["kernel"], target, folder, bits=bits, modulus=modulus, parameters=parameters)
            return Build(report, folder, report.manifest.kernels[0].command)
        options = {key: recipe[key] for key in _LIBRARY_OPTIONS if key in recipe}
        configuration = Configuration(target, recipe["with"], **options)
        # Two commands may ask for the same library, as `auto` and `direct` do on a chip without a data cache.
        request = resolve(configuration)
        key = repr(dataclasses.replace(request, command=""))
        if key not in self._libraries:
            self._libraries[key] = Build(build_library(configuration, folder), folder, request.command)
        return dataclasses.replace(self._libraries[key], command=request.command)
