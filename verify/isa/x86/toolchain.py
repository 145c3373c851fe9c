"""The host's compiler on an x86-64 machine, and a cross compiler elsewhere."""

import platform

from limbsmith.verify.toolchain import Toolchain

_LAYOUT = ("-fno-stack-protector", "-static", "-no-pie", "-Wl,-Ttext-segment=0x10000000,--build-id=none")


def x86_toolchain() -> Toolchain:
    prefix, package = ("", "gcc") if platform.machine() == "x86_64" else ("x86_64-linux-gnu-", "gcc-x86-64-linux-gnu")
    return Toolchain(prefix, package, (), "-O2", _LAYOUT)
