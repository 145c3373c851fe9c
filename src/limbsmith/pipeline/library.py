"""`limbsmith build`: kernels and the C runtime, as a folder that needs no Python."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from limbsmith.generator.kernel import Kernel, generate, plan_kernel
from limbsmith.generator.parameters import Parameters
from limbsmith.pipeline.check import (
    Progress,
    check_functions,
    check_kernels,
    link,
    load_vectors,
    require_fit,
    require_same_kernels,
    silent,
)
from limbsmith.pipeline.configuration import BuildRequest, Configuration, resolve
from limbsmith.pipeline.export import Destination, check_writable, write_files, writing_to
from limbsmith.pipeline.render import render_kernel
from limbsmith.pipeline.report import KernelEntry, Manifest, Report
from limbsmith.pipeline.runtime import FIELD_OPERATIONS, NUMBER_OPERATIONS, runtime_files
from limbsmith.targets.contract import Contract
from limbsmith.targets.curve import Curve
from limbsmith.targets.errors import BadInputError
from limbsmith.verify.families import toolchain_for
from limbsmith.verify.verdict import KernelVerdict

Kernels = Mapping[Curve, Sequence[Kernel]]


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
    for kernel in (kernel for group in kernels.values() for kernel in group):
        manifest.kernels.append(KernelEntry(kernel.contract, kernel.parameters.given(), request.command))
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
    def kernel(curve: Curve, operation: str) -> Kernel:
        symbol, target = f"{request.library.prefix}_{curve.name}_{operation}", request.target
        modulus = curve.p if operation in FIELD_OPERATIONS else 0
        wanted = Contract(symbol, operation, curve.p.bit_length(), target.limb_bits, modulus)
        contract, parameters = plan_kernel(wanted, target, Parameters())
        return generate(contract, target, parameters)

    operations = (*FIELD_OPERATIONS, *NUMBER_OPERATIONS)
    return {curve: [kernel(curve, operation) for operation in operations] for curve in request.library.curves}


def library_files(request: BuildRequest, kernels: Kernels, verdicts: Sequence[KernelVerdict]) -> dict[str, bytes]:
    """The verdicts add each kernel's figures to its comment, and tell the runtime how much stack to wipe."""
    measured = {verdict.contract.symbol: verdict for verdict in verdicts}
    contracts = {curve: [kernel.contract for kernel in group] for curve, group in kernels.items()}
    files = runtime_files(request, contracts, max((verdict.stack or 0 for verdict in verdicts), default=0))
    for kernel in (kernel for group in kernels.values() for kernel in group):
        symbol = kernel.contract.symbol
        files[f"{symbol}.S"] = render_kernel(kernel, request.command, measured.get(symbol))
    return {f"src/{name}": text.encode() for name, text in files.items()}
