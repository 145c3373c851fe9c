"""The C# files of arithmetic kernels."""

from collections.abc import Iterable
from typing import NamedTuple

from limbsmith.generator.isa.csharp.printer import Printer
from limbsmith.generator.kernel import Kernel
from limbsmith.pipeline.dotnet.piece import ManagedRequest, runtime_source, with_banner
from limbsmith.pipeline.render import render
from limbsmith.targets.contract import Contract
from limbsmith.targets.csharp_names import KEYWORDS
from limbsmith.targets.errors import BadInputError, quoted
from limbsmith.targets.techniques import Techniques

PRIMITIVES = "Limb.cs"
# Names that a kernel's file uses, and the methods that every class inherits.
_TAKEN = "Kernels Limb MethodImpl Span Equals Finalize GetHashCode GetType MemberwiseClone ReferenceEquals ToString"


class _Method(NamedTuple):
    contract: Contract
    signature: str
    lines: list[str]


def kernel_files(
    kernels: Iterable[Kernel], namespace: str, techniques: Techniques, command: str, public: bool = False
) -> dict[str, str]:
    """A file for each kernel, and the primitives that they share. `public` opens the class to other assemblies."""
    files: dict[str, str] = {}
    for kernel in kernels:
        symbol = kernel.contract.symbol
        # Some file systems would take limb.cs for the primitives.
        if symbol in KEYWORDS.union(_TAKEN.split()) or f"{symbol}.cs".lower() == PRIMITIVES.lower():
            raise BadInputError(f"The symbol {quoted(symbol)} is reserved in C#; choose another.")
        request = ManagedRequest(namespace, techniques, False, kernel.backend.target, command)
        if not files:
            files[PRIMITIVES] = runtime_source(PRIMITIVES, request)
        helpers = sorted(kernel.helpers, key=lambda helper: (helper.contract.bits, helper.contract.operation))
        body = render(
            "kernel.cs",
            kernel=kernel,
            method=_method(kernel, techniques),
            helpers=[_method(helper, techniques) for helper in helpers],
            namespace_name=namespace,
            techniques=techniques,
            public=public,
        )
        files[f"{symbol}.cs"] = with_banner(body, request)
    return files


def _method(kernel: Kernel, techniques: Techniques) -> _Method:
    printer = Printer(kernel.contract.limb_bits, techniques)
    return _Method(kernel.contract, printer.signature(kernel.contract), list(printer.body(kernel.function.code)))
