"""report.json: what was checked, and enough of what was asked to check it again."""

import importlib.metadata
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from limbsmith.targets.contract import Contract, check_identifier
from limbsmith.targets.contracts import contract_from_json
from limbsmith.targets.curve import find_curve
from limbsmith.targets.documents import read_text
from limbsmith.targets.errors import BadInputError
from limbsmith.targets.features import ECDH, Library, Suite
from limbsmith.targets.target import Target, target_from_table
from limbsmith.verify.families import toolchain_for, trusts_compiler
from limbsmith.verify.findings import PROOF_CHECKS
from limbsmith.verify.toolchain import tool_version
from limbsmith.verify.verdict import FunctionVerdict, KernelVerdict

FORMAT = 1
REPORT = "report.json"
_OWN_FILE = re.compile(r"(src/)?\w+\.\w+")
_ASSUMED_OF_BYTES = (
    "The core runs each instruction as its manual says, and the decoder and the verifier are right.",
    "The instructions that the verifier accepts take the same time for all data.",
)
_ASSUMED_OF_TEXT = (
    "The compiler is trusted: the proof covers the C text, not the machine code that is made from it.",
    "The compiler adds no branch or address that depends on the data, and the core multiplies in constant time.",
    "An int has 16 or 32 bits, and the parser and the verifier are right.",
)
_ASSUMED = (
    "The caller keeps to each kernel's input range, overlap rule and limb alignment.",
    "Power, electromagnetic and fault attacks are out of scope.",
)


@dataclass(frozen=True)
class KernelEntry:
    """`fallback` is the kernel's own target, where it must also run on older processors than the folder's."""

    contract: Contract
    parameters: Mapping[str, str | int]
    command: str
    fallback: Target | None = None


@dataclass
class Manifest:
    """What a folder is meant to hold. `files` has the SHA-256 of each file that Limbsmith wrote."""

    target: Target
    kernels: list[KernelEntry]
    library: Library | None = None
    files: dict[str, str] = field(default_factory=dict)

    @property
    def dispatches(self) -> bool:
        return any(entry.fallback for entry in self.kernels)


@dataclass
class Report:
    manifest: Manifest
    kernels: list[KernelVerdict]
    functions: list[FunctionVerdict] = field(default_factory=list)
    flash: int = 0
    static_ram: int = 0
    notes: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not any(self.problems())

    @property
    def trusts_compiler(self) -> bool:
        return trusts_compiler(self.manifest.target)

    def problems(self) -> Iterator[str]:
        for kernel in self.kernels:
            yield from (f"{kernel.contract.symbol} fails the {failure}." for failure in kernel.failures)
            yield from _failing_input(kernel.failing_input)
        for function in self.functions:
            if function.failure:
                yield f"{function.symbol} fails: {function.failure}."
                yield from _failing_input(function.failing_input)

    def to_json(self) -> dict[str, Any]:
        manifest = self.manifest
        document = {
            "format": FORMAT,
            "generated_by": "Limbsmith",
            "target": manifest.target.name,
            "ok": self.ok,
            "kernels": [_kernel_json(*pair) for pair in zip(manifest.kernels, self.kernels, strict=True)],
            "functions": [_function_json(function, self.flash) for function in self.functions],
            "flash": self.flash,
            "static_ram": self.static_ram,
            "emulator": self.kernels[0].emulator,
            "cycle_basis": self.kernels[0].cycle_basis,
            "proved_from": "source text" if self.trusts_compiler else "assembled bytes",
            "assumed": [*_kernel_assumptions(manifest), *_library_assumptions(manifest)],
            "commands": list(dict.fromkeys(entry.command for entry in manifest.kernels)),
            "target_definition": manifest.target.to_table(),
            "tools": _tool_versions(manifest.target),
            "files": dict(sorted(manifest.files.items())),
        }
        if library := manifest.library:
            document["library"] = {
                "prefix": library.prefix,
                "with": [f"ecdh-{curve.name}" for curve in library.curves],
                "lookups": "direct" if library.direct_lookups else "scan",
                "dispatch": "cpuid" if manifest.dispatches else None,
            }
        return document


def _failing_input(values: Mapping[str, str] | None) -> Iterator[str]:
    if values:
        yield "  Failing input: " + ", ".join(f"{name} = {value}" for name, value in values.items())


def _kernel_assumptions(manifest: Manifest) -> Iterator[str]:
    yield from _ASSUMED_OF_TEXT if trusts_compiler(manifest.target) else _ASSUMED_OF_BYTES
    yield from _ASSUMED
    if public := [entry.contract.symbol for entry in manifest.kernels if entry.contract.public_data]:
        yield f"No operand of {', '.join(public)} is secret (--public-data), so its time may depend on the data."


def _library_assumptions(manifest: Manifest) -> Iterator[str]:
    if manifest.library:
        yield "Your C compiler adds no branch on a secret to the runtime, which was tested with the one named here."
        if trusts_compiler(manifest.target):
            yield "Your compiler's frames fit the stack that the library wipes (KERNEL_STACK_BYTES, in its config.h)."
        if manifest.library.direct_lookups and manifest.target.cached_ram:
            yield "Secrets index a table in cached RAM (--lookups direct), so the key may leak through cache timing."
        elif manifest.library.direct_lookups:
            yield "RAM is not cached, so a secret may index a table there. Otherwise build with --lookups scan."


def _tool_versions(target: Target) -> dict[str, str]:
    packages = ("limbsmith", "capstone", "unicorn", "z3-solver", "cryptography")
    versions = {name: importlib.metadata.version(name) for name in packages}
    return versions | {name: tool_version(toolchain_for(target).tool(name)) for name in ("gcc", "as")}


def _kernel_json(entry: KernelEntry, verdict: KernelVerdict) -> dict[str, Any]:
    contract = entry.contract
    checks = {name: "proved" if name in verdict.passed else "not proved" for name in PROOF_CHECKS}
    return {
        **contract.to_json(),
        "parameters": dict(entry.parameters),
        "command": entry.command,
        **({"target_definition": entry.fallback.to_table()} if entry.fallback else {}),
        "proved": verdict.proved,
        "claim": "proved" if verdict.proved else "failed",
        "checks": checks | {"emulation": "tested" if "emulation" in verdict.passed else "failed"},
        "cases": verdict.cases,
        "cycles": verdict.cycles,
        "flash": verdict.flash,
        "stack": verdict.stack,
        "sha256": verdict.sha256,
    }


def _function_json(verdict: FunctionVerdict, flash: int) -> dict[str, Any]:
    return {
        "symbol": verdict.symbol,
        "ok": verdict.failure is None,
        "claim": "failed" if verdict.failure else "tested",
        "tests": verdict.tests,
        "cycles": verdict.cycles,
        "flash": flash,
        "stack": verdict.stack,
    }


def read_manifest(folder: Path) -> Manifest:
    path = folder / REPORT
    text = read_text(path)
    try:
        document = json.loads(text)
        if document["format"] != FORMAT:
            raise BadInputError(f"this release reads format {FORMAT}, not {document['format']!r}.")
        return _manifest(document)
    except BadInputError as error:
        raise BadInputError(f"{path} cannot be used: {error}") from error
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise BadInputError(f"{path} is not a whole Limbsmith report ({type(error).__name__}: {error}).") from error


def _manifest(document: Mapping[str, Any]) -> Manifest:
    target = target_from_table(document["target_definition"], "target_definition")
    kernels = []
    for row in document["kernels"]:
        contract = contract_from_json(row)
        own = row.get("target_definition")
        fallback = target_from_table(own, "a kernel's target_definition") if own else None
        if fallback and (fallback.isa != target.isa or not fallback.core.features <= target.core.features):
            raise ValueError("a kernel's own target is not an older form of the folder's")
        if contract.limb_bits not in target.core.limb_sizes:
            raise ValueError("a kernel's limbs do not suit its target")
        kernels.append(KernelEntry(contract, dict(row["parameters"]), str(row["command"]), fallback))
    if not kernels:
        raise ValueError("it lists no kernel")
    if not all(map(_OWN_FILE.fullmatch, document["files"])):
        raise ValueError("it lists a file outside its folder")
    manifest = Manifest(target, kernels, files=dict(document["files"]))
    if library := document.get("library"):
        curves = tuple(curve for name in library["with"] if (curve := find_curve(name.removeprefix("ecdh-"))))
        if len(curves) != len(library["with"]):
            raise ValueError("it names an unknown curve")
        manifest.library = Library(
            check_identifier(library["prefix"], "prefix"),
            tuple(Suite(curve, frozenset([ECDH])) for curve in curves),
            library["lookups"] == "direct",
            revision=1,
        )
    return manifest
