"""`limbsmith bench`: builds, verifies and measures each row of targets/benchmarks.toml."""

import fnmatch
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from limbsmith.generator.parameters import Parameters
from limbsmith.peers import work
from limbsmith.peers.libraries import PEERS
from limbsmith.peers.race import Racetrack
from limbsmith.pipeline.check import Progress, silent
from limbsmith.pipeline.configuration import Configuration
from limbsmith.pipeline.kernel import make_kernel
from limbsmith.pipeline.library import build_library
from limbsmith.pipeline.render import PACKAGE
from limbsmith.pipeline.report import Report
from limbsmith.targets.documents import read_toml
from limbsmith.targets.errors import BadInputError
from limbsmith.targets.target import load_target
from limbsmith.verify.isa.x86.timing import host_can_run, host_field

FORMAT = 1
Recipe = Mapping[str, Any]
Row = dict[str, Any]


def run_benchmarks(target: str | None = None, only: str | None = None, progress: Progress = silent) -> dict[str, Any]:
    """The contents of benchmarks.json. `only` is part of an operation's name, or a shell pattern.

    A row that this machine cannot measure goes under "not_measured", with its "reason".
    """
    wanted = load_target(target).name if target else None
    chosen = [
        (name, operation, recipe)
        for name, recipes in read_toml(PACKAGE / "targets" / "benchmarks.toml").items()
        for operation, recipe in recipes.items()
        if wanted in (None, name) and fnmatch.fnmatch(operation, f"*{only or ''}*")
    ]
    if not chosen:
        raise BadInputError("No benchmark matches that target and pattern.")
    rows = []
    with tempfile.TemporaryDirectory(prefix="limbsmith-") as scratch:
        track = Racetrack(Path(scratch), PEERS, progress)
        for position, (name, operation, recipe) in enumerate(chosen, 1):
            progress(f"Measuring {operation} on {name} ({position} of {len(chosen)})")
            folder = Path(scratch, f"row{position}")
            row = _raced(name, operation, recipe, folder, track) if "peer" in recipe else _counted(name, recipe, folder)
            for peer, reason in row.get("missing_peers", {}).items():
                progress(f"{peer} is missing from {operation}: {reason}")
            if "reason" in row:
                progress(f"{operation} on {name} is not measured: {row['reason']}")
            rows.append({"target": name, "operation": operation, **row})
    return {
        "format": FORMAT,
        "generated_by": "Limbsmith",
        "rows": [row for row in rows if "value" in row],
        "not_measured": [row for row in rows if "value" not in row],
    }


def _build(target: str, recipe: Recipe, folder: Path) -> Report:
    if "kernel" not in recipe:
        return build_library(Configuration(target, recipe["with"], lookups=recipe["lookups"]), folder)
    flags = {key: value for key, value in recipe.items() if key not in ("kernel", "bits", "modulus", "peer")}
    bits, modulus = recipe.get("bits"), recipe.get("modulus")
    return make_kernel(
        recipe["kernel"], target, folder, bits=bits, modulus=modulus, parameters=Parameters.from_flags(flags)
    )


def _cycles_and_stack(report: Report, recipe: Recipe) -> tuple[int | None, int | None]:
    if "kernel" in recipe:
        return report.kernels[0].cycles, report.kernels[0].stack
    return next((each.cycles, each.stack) for each in report.functions if each.symbol == recipe["function"])


def _costs(report: Report, recipe: Recipe) -> Row:
    ram = (_cycles_and_stack(report, recipe)[1] or 0) + report.static_ram
    return {"flash": report.flash, "ram": ram, "command": report.manifest.kernels[0].command}


def _counted(target: str, recipe: Recipe, folder: Path) -> Row:
    report = _build(target, recipe, folder)
    cycles, _ = _cycles_and_stack(report, recipe)
    return {"value": cycles, "unit": f"cycles, {report.kernels[0].cycle_basis}", **_costs(report, recipe)}


def _raced(target: str, operation: str, recipe: Recipe, folder: Path, track: Racetrack) -> Row:
    if not host_can_run(load_target(target)):
        return {"reason": f"this machine cannot run code for {target}"}
    report = _build(target, recipe, folder)
    if "kernel" in recipe:
        task, symbol = work.product(recipe["kernel"], recipe["bits"]), report.kernels[0].contract.symbol
    else:
        task, symbol = {"p256-ecdh": work.key_exchange}[operation](), recipe["function"]
    outcome = track.race(task, symbol, sorted(folder.rglob("*.[cS]")))
    details = {
        "cpu": f"{host_field('model name')} (family {host_field('cpu family')}, model {host_field('model')})",
        "nanoseconds": outcome.ours,
        "peers": {
            name: {
                "version": time.version,
                "nanoseconds": time.nanoseconds,
                "ratio": round(time.nanoseconds / outcome.ours, 3),
            }
            for name, time in outcome.peers.items()
        },
        "missing_peers": outcome.missing,
    }
    if recipe["peer"] not in outcome.peers:
        return {"reason": f"it is held against {recipe['peer']}, which is missing", **details}
    fastest = min(outcome.peers, key=lambda name: outcome.peers[name].nanoseconds)
    without = f" (without {', '.join(outcome.missing)})" if outcome.missing else ""
    return {
        "value": round(outcome.peers[fastest].nanoseconds / outcome.ours, 3),
        "unit": f"times as fast as {fastest}{without}",
        **_costs(report, recipe),
        **details,
    }
