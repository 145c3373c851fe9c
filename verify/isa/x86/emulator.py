"""Runs x86 code under QEMU user mode, on the oldest CPU model that the target allows."""

from pathlib import Path

from limbsmith.targets.target import Target
from limbsmith.verify.emulator import DrivenEmulator
from limbsmith.verify.image import Image
from limbsmith.verify.isa.x86.toolchain import x86_toolchain
from limbsmith.verify.toolchain import build_driver, find_tool


class X86Emulator(DrivenEmulator):
    name = "QEMU user mode"
    cycle_basis = "modelled"

    def __init__(self, image: Image, target: Target) -> None:
        source = Path(__file__).parent / "driver.c"
        driver = build_driver(x86_toolchain().tool("gcc"), source, ("-static",), "libc6-dev")
        super().__init__(image, [find_tool("qemu-x86_64", "qemu-user"), "-cpu", target.cpu.capitalize(), driver])
        for segment in image.segments:
            self.load_code(segment.address, segment.content)
