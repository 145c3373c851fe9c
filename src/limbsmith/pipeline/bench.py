"""`limbsmith bench`: builds, verifies and measures each row of targets/benchmarks.toml."""

import fnmatch
import tempfile
from pathlib import Path
from typing import Any

from limbsmith.pipeline.check import Progress, silent
from limbsmith.pipeline.configuration import Configuration
from limbsmith.pipeline.kernel import make_kernel
from limbsmith.pipeline.library import build_library
from limbsmith.pipeline.render import PACKAGE
from limbsmith.targets.documents import read_toml
from limbsmith.targets.errors import BadInputError
from limbsmith.targets.target import load_target

FORMAT = 1


def run_benchmarks(target: str | None = None, only: str | None = None, progress: Progress = silent) -> dict[str, Any]:
    """The contents of benchmarks.json. `only` is part of an operation's name, or a shell pattern."""
    wanted = load_target(target).name if target else None
    rows = [
        (name, operation, recipe)
        for name, recipes in read_toml(PACKAGE / "targets" / "benchmarks.toml").items()
        for operation, recipe in recipes.items()
        if wanted in (None, name) and fnmatch.fnmatch(operation, f"*{only or ''}*")
    ]
    if not rows:
        raise BadInputError("No benchmark matches that target and pattern.")
    results = []
    for position, (name, operation, recipe) in enumerate(rows, 1):
        progress(f"Measuring {operation} on {name} ({position} of {len(rows)})")
        results.append({"target": name, "operation": operation, **_measure(name, recipe)})
    return {"format": FORMAT, "generated_by": "Limbsmith", "rows": results}


def _measure(target: str, recipe: dict[str, Any]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(prefix="limbsmith-") as folder:
        if "kernel" in recipe:
            report = make_kernel(
                recipe["kernel"], target, folder, bits=recipe.get("bits"), modulus=recipe.get("modulus")
            )
            cycles, stack = report.kernels[0].cycles, report.kernels[0].stack
        else:
            report = build_library(Configuration(target, recipe["with"], lookups=recipe["lookups"]), Path(folder))
            function = next(each for each in report.functions if each.symbol == recipe["function"])
            cycles, stack = function.cycles, function.stack
    return {
        "value": cycles,
        "unit": f"cycles, {report.kernels[0].cycle_basis}",
        "flash": report.flash,
        "ram": (stack or 0) + report.static_ram,
        "command": report.manifest.kernels[0].command,
    }
