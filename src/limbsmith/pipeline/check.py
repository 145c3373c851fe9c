"""Assembles the sources in a folder and holds them to their manifest."""

import dataclasses
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from limbsmith.pipeline import dispatch
from limbsmith.pipeline.export import digest
from limbsmith.pipeline.report import Manifest, Report, read_manifest
from limbsmith.targets.contract import Contract
from limbsmith.targets.errors import BadInputError, CheckFailedError
from limbsmith.targets.features import Library
from limbsmith.targets.target import Target
from limbsmith.verify.ecdh import check_ecdh
from limbsmith.verify.emulator import Emulator
from limbsmith.verify.families import family_for, toolchain_for, trusts_compiler
from limbsmith.verify.image import Image
from limbsmith.verify.kernel import prove_kernel
from limbsmith.verify.toolchain import BuildError
from limbsmith.verify.trials import emulate_kernel
from limbsmith.verify.vectors import Exchange, read_cdh_vectors
from limbsmith.verify.verdict import FunctionVerdict, KernelVerdict

Progress = Callable[[str], None]
Vectors = Mapping[str, Sequence[Exchange]]


def silent(_message: str) -> None:
    pass


def source_name(contract: Contract, target: Target) -> str:
    return contract.symbol + family_for(target).suffix


def link(manifest: Manifest, folder: Path, output: Path, c_flags: Sequence[str] = ()) -> Image:
    if manifest.library:
        sources = sorted(path for path in (folder / "src").glob("*") if path.suffix in (".c", ".S"))
    else:
        sources = [folder / source_name(entry.contract, manifest.target) for entry in manifest.kernels]
    try:
        image = toolchain_for(manifest.target).link(sources, output, manifest.kernels[0].contract.symbol, c_flags)
    except BuildError as error:
        raise CheckFailedError(f"The sources do not build: {error}") from error
    return dataclasses.replace(image, kernels={entry.contract.symbol: entry.contract for entry in manifest.kernels})


def require_fit(what: str, needed: int | None, room: int | None, memory: str) -> None:
    if needed is not None and room is not None and needed > room:
        raise BadInputError(f"{what} needs {needed} bytes of {memory}, past the limit of {room}.")


def check_kernels(manifest: Manifest, image: Image, progress: Progress) -> list[KernelVerdict]:
    require_fit("The code", image.flash, manifest.target.flash, "flash")
    verdicts = []
    for position, entry in enumerate(manifest.kernels, 1):
        contract, target = entry.contract, entry.fallback or manifest.target
        progress(f"Proving and emulating {contract.symbol} ({position} of {len(manifest.kernels)})")
        verdict, suspects = prove_kernel(contract, target, image)
        if verdict.proved:
            arguments = sum(contract.arrays.values()) * contract.limb_bytes
            require_fit(contract.symbol, (verdict.stack or 0) + arguments, target.ram, "RAM")
        if contract.symbol in image.symbols:
            emulate_kernel(verdict, target, image, suspects)
        verdicts.append(verdict)
    return verdicts


def require_same_kernels(manifest: Manifest, proved: Image, final: Image) -> None:
    """The final sources add measured figures to what was proved. That must not have changed a byte of a kernel."""
    for entry in manifest.kernels:
        symbol = entry.contract.symbol
        if trusts_compiler(manifest.target):
            name = source_name(entry.contract, manifest.target)
            same = proved.sources[name] == final.sources[name]
        else:
            same = proved.code_at(*proved.symbols[symbol]) == final.code_at(*final.symbols[symbol])
        if not same:
            raise CheckFailedError(f"The final source of {symbol} is not the code that was proved.")


def load_vectors(manifest: Manifest, path: Path | None) -> Vectors:
    curves = manifest.library.curves if manifest.library else ()
    return {curve.name: read_cdh_vectors(path, curve) if path else [] for curve in curves}


def check_functions(manifest: Manifest, image: Image, vectors: Vectors, progress: Progress) -> list[FunctionVerdict]:
    library, target = manifest.library, manifest.target
    if library is None:
        return []
    if not manifest.dispatches:
        with family_for(target).emulator(image, target) as emulator:
            return _run_functions(library, emulator, emulator.name, vectors, progress)
    runs = []
    for processor in dispatch.PROCESSORS:
        with family_for(target).emulator(image, processor.running(target)) as emulator:
            runs.append(_run_functions(library, emulator, f"{emulator.name} ({processor.model})", vectors, progress))
            dispatch.check_choice(emulator, library.prefix, processor, runs[-1])
    return [dispatch.merged(verdicts) for verdicts in zip(*runs, strict=True)]


def _run_functions(
    library: Library, emulator: Emulator, where: str, vectors: Vectors, progress: Progress
) -> list[FunctionVerdict]:
    verdicts: list[FunctionVerdict] = []
    for curve in library.curves:
        nist = " and NIST's vectors" if vectors[curve.name] else ""
        progress(f"Running {curve.nist_name} key exchange in {where} against OpenSSL{nist}")
        verdicts += check_ecdh(emulator, library.prefix, curve, vectors[curve.name])
    return verdicts


def verify_folder(folder: str | Path, *, vectors: str | Path | None = None, progress: Progress = silent) -> Report:
    """Check the files as they now stand against the contracts in their report. Changes nothing on disk."""
    folder = Path(folder)
    manifest = read_manifest(folder)
    known_answers = load_vectors(manifest, Path(vectors) if vectors else None)
    notes = []
    for name, recorded in manifest.files.items():
        if not (folder / name).is_file():
            if not name.endswith(".html"):
                raise CheckFailedError(f"{folder / name} is missing.")
        elif digest((folder / name).read_bytes()) != recorded:
            unchecked = name.endswith(".html") or (name.endswith(".h") and not manifest.library)
            notes.append(f"{name} has changed since it was generated" + (", and is not checked." if unchecked else "."))
    with tempfile.TemporaryDirectory(prefix="limbsmith-") as work:
        image = link(manifest, folder, Path(work, "image.elf"))
        report = Report(manifest, check_kernels(manifest, image, progress), [], image.flash, image.static_ram, notes)
        if report.ok:
            report = dataclasses.replace(report, functions=check_functions(manifest, image, known_answers, progress))
    return report
