"""The host's compiler on an x86-64 machine, and a cross compiler elsewhere. Either also builds for i386."""

import platform

from limbsmith.targets.target import Target
from limbsmith.verify.callgraph import Dialect
from limbsmith.verify.toolchain import Toolchain

_LAYOUT = ("-fno-stack-protector", "-static", "-no-pie", "-Wl,-Ttext-segment=0x10000000,--build-id=none")


def pointer_bits(target: Target) -> int:
    return 64 if "long-mode" in target.core.features else 32


def _dialect(word_bytes: int, red_zone: int) -> Dialect:
    return Dialect(
        call=r"call\w? .*",
        jump=r"j\w+ .*",
        indirect_call=r"(?:notrack )?call\w? \*.*",
        indirect_jump=r"(?:notrack )?jmp\w? \*.*",
        comment="#",
        register_bytes=word_bytes,
        reserve=r"sub \$(\w+),%[er]sp",
        return_address_bytes=word_bytes,
        red_zone=red_zone,
    )


def x86_toolchain(target: Target) -> Toolchain:
    prefix, package = ("", "gcc") if platform.machine() == "x86_64" else ("x86_64-linux-gnu-", "gcc-x86-64-linux-gnu")
    if pointer_bits(target) == 64:
        return Toolchain(prefix, package, (), "-O2", _LAYOUT, dialect=_dialect(8, 128), clang_target="x86_64-linux-gnu")
    # The 32-bit libgcc needs multilib, and nothing calls it.
    flags = ("-m32", "-march=i686")
    return Toolchain(prefix, package, flags, "-O2", (*_LAYOUT, "-fno-pie"), libraries=(), dialect=_dialect(4, 0))
