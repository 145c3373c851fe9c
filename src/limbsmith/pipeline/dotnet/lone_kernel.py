"""The files of `limbsmith kernel` for C#, which has no headers."""

from limbsmith.generator.kernel import Kernel
from limbsmith.pipeline.dotnet.kernels import kernel_files
from limbsmith.pipeline.render import render
from limbsmith.targets.csharp_names import constants_class, kernel_constants
from limbsmith.targets.managed import NAMESPACE
from limbsmith.targets.techniques import Techniques


def lone_kernel_files(kernel: Kernel, techniques: Techniques, command: str) -> dict[str, str]:
    """SYMBOL.cs, which ends with the kernel's constants, and the primitives."""
    contract = kernel.contract
    files = kernel_files([kernel], NAMESPACE, techniques, command, public=True)
    files[f"{contract.symbol}.cs"] += render(
        "kernel_constants.cs",
        contract=contract,
        namespace_name=NAMESPACE,
        class_name=constants_class(contract.symbol),
        constants=kernel_constants(contract),
    )
    return files
