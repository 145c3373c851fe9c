"""An installed copy works outside the checkout."""

import os
import shutil
import subprocess
import sys

import pytest
from support import ROOT, read_report

SHIPPED = ["src", "generator", "verify", "targets", "templates", "runtime"]


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], check=True, capture_output=True, text=True, **options).stdout


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_install_runs_kernel_and_build(tmp_path, route):
    project = tmp_path / "project"
    for name in SHIPPED:
        shutil.copytree(ROOT / name, project / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, project)
    if route == "wheel":
        python("-m", "build", "--no-isolation", "--outdir", tmp_path, project)
        (source,) = tmp_path.glob("*.whl")
    else:
        for command in (["init", "-q"], ["add", "."], ["commit", "-q", "-m", "test"]):
            subprocess.run(
                ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *command], cwd=project, check=True
            )
        source = f"git+{project.as_uri()}"
    site = tmp_path / "site"
    python("-m", "pip", "install", "--no-deps", "--no-index", "--no-build-isolation", "--target", site, source)
    shutil.rmtree(project)
    managed = [path.relative_to(ROOT) for name in SHIPPED[1:] for path in (ROOT / name).rglob("*.cs*")]
    assert managed
    assert [path for path in managed if not (site / "limbsmith" / path).is_file()] == []

    outside = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(site), "XDG_CACHE_HOME": str(tmp_path)}}
    assert python("-c", "import limbsmith.verify as v; print(v.__file__)", **outside).startswith(str(site))
    python(site / "bin" / "limbsmith", "kernel", "mul", "--bits", "64", "--target", "atmega128", "-o", "k", **outside)
    python(site / "bin" / "limbsmith", "build", "--target", "x86-64", "-o", "library", **outside)
    assert read_report(tmp_path / "k")["ok"]
    assert read_report(tmp_path / "library")["functions"][1]["claim"] == "tested"
