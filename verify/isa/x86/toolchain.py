"""The host's compiler on an x86-64 machine, and a cross compiler elsewhere. Either also builds for i386."""

import platform

from limbsmith.targets.target import Target
from limbsmith.verify.toolchain import Toolchain

_LAYOUT = ("-fno-stack-protector", "-static", "-no-pie", "-Wl,-Ttext-segment=0x10000000,--build-id=none")


def pointer_bits(target: Target) -> int:
    return 64 if "long-mode" in target.core.features else 32


def x86_toolchain(target: Target) -> Toolchain:
    prefix, package = ("", "gcc") if platform.machine() == "x86_64" else ("x86_64-linux-gnu-", "gcc-x86-64-linux-gnu")
    if pointer_bits(target) == 64:
        return Toolchain(prefix, package, (), "-O2", _LAYOUT)
    # The 32-bit libgcc needs multilib, and nothing calls it.
    return Toolchain(prefix, package, ("-m32", "-march=i686"), "-O2", (*_LAYOUT, "-fno-pie"), libraries=())
