"""Compiles portable C twice, once for each byte order."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from limbsmith.targets.target import Target, load_target
from limbsmith.verify.families import toolchain_for
from limbsmith.verify.image import Image
from limbsmith.verify.toolchain import Toolchain

BIG_ENDIAN = Toolchain(
    "sparc64-linux-gnu-",
    "--no-install-recommends gcc-sparc64-linux-gnu libc6-dev-sparc64-cross",
    (),
    "-O2",
    ("-fno-stack-protector", "-fno-pie", "-static", "-no-pie", "-Wl,-Ttext-segment=0x10000000,--build-id=none"),
)


def little_endian_target() -> Target:
    return load_target("x86-64-baseline")


class BothOrdersToolchain(Toolchain):
    def link(self, sources: Sequence[Path], output: Path, entry: str, c_flags: Sequence[str] = ()) -> Image:
        big_endian = BIG_ENDIAN.link(sources, output.with_suffix(".sparc64"), entry, c_flags)
        texts = {source.name: source.read_bytes().decode("utf-8-sig", "replace") for source in sources}
        return dataclasses.replace(super().link(sources, output, entry, c_flags), sources=texts, big_endian=big_endian)


def portable_toolchain() -> Toolchain:
    return BothOrdersToolchain(**vars(toolchain_for(little_endian_target())))
