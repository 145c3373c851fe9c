"""The C side of a library: the runtime's files and the generated headers, renamed for a prefix and a curve."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from limbsmith.pipeline.configuration import BuildRequest
from limbsmith.pipeline.render import PACKAGE, render
from limbsmith.targets.contract import Contract
from limbsmith.targets.curve import Curve
from limbsmith.targets.status import MEANINGS

FIELD_OPERATIONS = ("modmul", "modsqr", "modadd", "modsub")
NUMBER_OPERATIONS = ("sub", "select", "compare")
_OWN_NAME = re.compile(r"\b(ls|LS)_(?!status\b|OK\b|ERR_)(curve|CURVE)?|\blimbsmith(?=\.h)")


def runtime_files(
    request: BuildRequest, contracts: Mapping[Curve, Sequence[Contract]], kernel_stack: int
) -> dict[str, str]:
    """`contracts` has each curve's kernels. Where an operation has two, CPUID picks one."""
    library = request.library
    shared = {path.name: path.read_text() for path in sorted((PACKAGE / "runtime").glob("ls_*.[ch]"))}
    detection = {name: shared.pop(name) for name in ("ls_cpu.c", "ls_cpu.h")}
    shared["ls_config.h"] = render(
        "ls_config.h",
        limb_bits=request.target.limb_bits,
        direct_lookups=library.direct_lookups,
        kernel_stack=kernel_stack,
    )
    files = {}
    for curve, kernels in contracts.items():
        counts = Counter(kernel.renamed(f"ls_curve_{kernel.operation}") for kernel in kernels)
        (r_bits,) = {kernel.r_bits for kernel in kernels if kernel.kind.scaled}
        sources = dict(shared)
        for name in ("ls_curve.h", "ls_curve_constants.c"):
            constants = _constants(curve, r_bits)
            sources[name] = render(name, curve=curve, contracts=list(counts), constants=constants, r_bits=r_bits)
        if doubled := [contract for contract, count in counts.items() if count > 1]:
            sources |= detection | {"ls_curve_dispatch.c": render("ls_curve_dispatch.c", contracts=doubled)}
        for name, text in sources.items():
            body = _renamed(text, library.prefix, curve)
            files[_renamed(name, library.prefix, curve)] = render("runtime", command=request.command, body=body)
    files[public_header(library.prefix)] = render(
        "limbsmith.h", command=request.command, prefix=library.prefix, curves=library.curves, statuses=MEANINGS
    )
    return files


def public_header(prefix: str) -> str:
    return "limbsmith.h" if prefix == "ls" else f"{prefix}_limbsmith.h"


def _renamed(text: str, prefix: str, curve: Curve) -> str:
    def replacement(match: re.Match[str]) -> str:
        if match[1] is None:
            return public_header(prefix).removesuffix(".h")
        name = f"{prefix}_{curve.name if match[2] else ''}"
        return name.upper() if match[1] == "LS" else name

    return _OWN_NAME.sub(replacement, text)


def _constants(curve: Curve, r_bits: int) -> dict[str, int]:
    p = curve.p
    return {
        "zero": 0,
        "one": 1,
        "p": p,
        "p_minus_2": p - 2,
        "n": curve.n,
        "gx": curve.gx,
        "gy": curve.gy,
        "r_squared": pow(4, r_bits, p),
        "scaled_a": (curve.a << r_bits) % p,
        "scaled_b": (curve.b << r_bits) % p,
    }
