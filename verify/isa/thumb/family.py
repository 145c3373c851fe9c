"""How Thumb code is built, lifted and run."""

from limbsmith.targets.target import Target
from limbsmith.verify.families import Family
from limbsmith.verify.isa.thumb.emulator import ThumbEmulator
from limbsmith.verify.isa.thumb.lifter import ThumbLifter, thumb_decoder
from limbsmith.verify.toolchain import Toolchain

_LAYOUT = ("-Wl,-Ttext=0x100", "-Wl,-Tdata=0x20000000", "-Wl,-z,max-page-size=256")


def describe(target: Target) -> Family:
    floats = ("-mfloat-abi=hard", f"-mfpu={target.fpu}") if target.fpu else ("-mfloat-abi=soft",)
    toolchain = Toolchain(
        "arm-none-eabi-", "gcc-arm-none-eabi", (f"-mcpu={target.cpu}", "-mthumb", *floats), "-O2", _LAYOUT
    )
    return Family(toolchain, thumb_decoder, ThumbLifter, ThumbEmulator)
