"""`limbsmith build`: kernels and the C runtime, as a folder that needs no Python."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from limbsmith.generator.kernel import Kernel, generate, plan_kernel
from limbsmith.generator.parameters import Parameters
from limbsmith.generator.reduction import fastest_form
from limbsmith.pipeline.check import (
    Progress,
    check_functions,
    check_kernels,
    link,
    load_vectors,
    require_fit,
    require_same_kernels,
    silent,
    source_name,
)
from limbsmith.pipeline.configuration import BuildRequest, Configuration, resolve
from limbsmith.pipeline.dispatch import ADX, BASELINE, fallback_for
from limbsmith.pipeline.export import Destination, check_writable, write_files, writing_to
from limbsmith.pipeline.render import render_kernel
from limbsmith.pipeline.report import KernelEntry, Manifest, Report
from limbsmith.pipeline.runtime import FIELD_OPERATIONS, NUMBER_OPERATIONS, runtime_files
from limbsmith.targets.contract import Contract
from limbsmith.targets.curve import Curve
from limbsmith.targets.errors import BadInputError
from limbsmith.targets.target import Target
from limbsmith.verify.families import toolchain_for
from limbsmith.verify.verdict import KernelVerdict

Kernels = Mapping[Curve, Sequence[Kernel]]
# The frame of a kernel in C is up to the compiler, so the runtime wipes room for this many operands.
_COMPILED_FRAME_OPERANDS = 32


def build_library(
    configuration: Configuration,
    output: str | Path,
    *,
    vectors: str | Path | None = None,
    keep_image: str | Path | None = None,
    progress: Progress = silent,
) -> Report:
    """Generate and prove the kernels, test the linked library in the emulator, and write it to `output`.

    `vectors` is NIST's CDH test file, to run as well. `keep_image` is where to save the ELF file that was run.
    """
    request = resolve(configuration)
    manifest = Manifest(request.target, [], request.library)
    known_answers = load_vectors(manifest, Path(vectors) if vectors else None)
    destination = Destination(Path(output))
    if destination.earlier and not destination.earlier.library:
        raise BadInputError(f"{destination.folder} holds single kernels; choose another folder.")
    if keep_image:
        check_writable(Path(keep_image).parent)
    toolchain_for(request.target).tool("gcc")

    progress(f"Generating kernels for {request.target.name}")
    kernels = generate_kernels(request)
    for kernel in _flattened(kernels):
        fallback = None if kernel.backend.target == request.target else kernel.backend.target
        manifest.kernels.append(KernelEntry(kernel.contract, kernel.parameters.given(), request.command, fallback))
    with tempfile.TemporaryDirectory(prefix="limbsmith-") as name:
        work = Path(name)
        write_files(work, library_files(request, kernels, []))
        proved = link(manifest, work, work / "proved.elf")
        require_fit("The library", proved.flash, request.flash, "flash")
        verdicts = check_kernels(manifest, proved, progress)

        files = library_files(request, kernels, verdicts)
        write_files(work, files)
        image = link(manifest, work, work / "final.elf")
        require_same_kernels(manifest, proved, image)
        require_fit("The library", image.flash, request.flash, "flash")
        report = Report(manifest, verdicts, flash=image.flash, static_ram=image.static_ram)
        if report.ok:
            report.functions = check_functions(manifest, image, known_answers, progress)
        stack = max((function.stack or 0 for function in report.functions), default=0)
        require_fit("The library", stack + image.static_ram, request.ram, "RAM")
        destination.publish(report, files)
        if keep_image:
            with writing_to(Path(keep_image)):
                Path(keep_image).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(image.path, keep_image)
    return report


def generate_kernels(request: BuildRequest) -> Kernels:
    return {curve: list(_curve_kernels(request, curve)) for curve in request.library.curves}


def _curve_kernels(request: BuildRequest, curve: Curve) -> Iterator[Kernel]:
    target, fallback = request.target, fallback_for(request.target)

    def contract_of(operation: str) -> Contract:
        modulus = curve.p if operation in FIELD_OPERATIONS else 0
        symbol = f"{request.library.prefix}_{curve.name}_{operation}"
        return Contract(symbol, operation, curve.p.bit_length(), target.limb_bits, modulus)

    # One form for every product, on either kind of processor, since they share the runtime's constants.
    form = fastest_form(contract_of("modmul"), target)

    def kernel(wanted: Contract, chip: Target) -> Kernel:
        contract, parameters = plan_kernel(wanted, chip, Parameters(modulus_form=form if wanted.kind.scaled else None))
        return generate(contract, chip, parameters)

    for wanted in map(contract_of, (*FIELD_OPERATIONS, *NUMBER_OPERATIONS)):
        best = kernel(wanted, target)
        if fallback is None:
            yield best
        elif _code(plain := kernel(wanted, fallback)) == _code(best):
            yield plain
        else:
            yield kernel(wanted.renamed(f"{wanted.symbol}_{ADX}"), target)
            yield kernel(wanted.renamed(f"{wanted.symbol}_{BASELINE}"), fallback)


def _code(kernel: Kernel) -> list[list[str]]:
    return [routine.lines() for routine in (kernel, *kernel.helpers)]


def _flattened(kernels: Kernels) -> list[Kernel]:
    return [kernel for group in kernels.values() for kernel in group]


def library_files(request: BuildRequest, kernels: Kernels, verdicts: Sequence[KernelVerdict]) -> dict[str, bytes]:
    """The verdicts add each kernel's figures to its comment, and tell the runtime how much stack to wipe."""
    measured = {verdict.contract.symbol: verdict for verdict in verdicts}
    contracts = {curve: [kernel.contract for kernel in group] for curve, group in kernels.items()}
    files = runtime_files(request, contracts, max(map(_stack_to_wipe, verdicts), default=0))
    for kernel in _flattened(kernels):
        verdict = measured.get(kernel.contract.symbol)
        files[source_name(kernel.contract, request.target)] = render_kernel(kernel, request.command, verdict)
    return {f"src/{name}": text.encode() for name, text in files.items()}


def _stack_to_wipe(verdict: KernelVerdict) -> int:
    return _COMPILED_FRAME_OPERANDS * verdict.contract.operand_bytes if verdict.stack is None else verdict.stack
