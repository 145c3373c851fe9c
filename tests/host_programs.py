"""Builds the C programs in host/ against a library, for Valgrind and libFuzzer."""

import os
import platform
import shutil
import subprocess
import tomllib

import pytest
from support import ROOT

from limbsmith.targets.group import configured_groups

HOST = ROOT / "tests" / "host"
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
# `make leaks` and `make fuzz` set these.
IS_THOROUGH = bool(os.environ.get("LIMBSMITH_EVERY_BUILD"))
FUZZ_SECONDS = int(os.environ.get("LIMBSMITH_FUZZ_SECONDS", "0"))


def need(*tools):
    if platform.machine() != "x86_64":
        pytest.skip("this machine cannot run x86-64 code natively")
    for tool in tools:
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")


def compile_objects(compiler, flags, sources, work):
    """Into `work`, where an object replaces any earlier one of its name."""
    for suffix, own_flags in (".c", ["-std=c99", *flags]), (".S", []):
        if chosen := [source for source in sources if source.suffix == suffix]:
            subprocess.run([compiler, *own_flags, "-c", *chosen], cwd=work, check=True)


def link_objects(compiler, flags, work):
    subprocess.run([compiler, *flags, *sorted(work.glob("*.o")), "-o", work / "program"], check=True)
    return work / "program"


def c_bytes(content):
    return ", ".join(map(str, content))


def tiny_group():
    path = ROOT / "tests" / "own_group.toml"
    return configured_groups(tomllib.loads(path.read_text())["groups"], path)["tiny"]
