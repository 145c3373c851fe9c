"""Builds the functions in tests/subjects, which are written in styles unlike the generator's."""

import subprocess
from pathlib import Path
from typing import NamedTuple

SUBJECTS = Path(__file__).parent / "subjects"
OPERATIONS = {
    "add_wide": "add",
    "add_compare": "add",
    "sub_wide": "sub",
    "sub_compare": "sub",
    "mul_rows": "mul",
    "mul_columns": "mul",
    "sqr_unrolled": "sqr",
    "select_masked": "select",
    "modadd_select": "modadd",
    "modsub_masked": "modsub",
    "montgomery": "modmul",
}
LIMBS = 4
# Odd numbers that fill four limbs, by the width of a limb.
MODULI = {
    8: 0xE95E4A5F,
    16: 0xE95E4A5F737059DD,
    32: 0xE95E4A5F737059DC60DFC7AD95B3D813,
    64: 0xA9FB57DBA1EEA9BC3E660A909D838D726E3BF623D52620282013481D1F6E5377,
}


class Compiler(NamedTuple):
    target: str
    limb_bits: int
    command: tuple[str, ...]


_STATIC = ("-static", "-fno-stack-protector")
COMPILERS = {
    "avr": Compiler("atmega128", 8, ("avr-gcc", "-mmcu=atmega128")),
    "m0": Compiler("cortex-m0", 16, ("arm-none-eabi-gcc", "-mthumb", "-mcpu=cortex-m0")),
    "m3": Compiler("cortex-m3", 16, ("arm-none-eabi-gcc", "-mthumb", "-mcpu=cortex-m3")),
    "m4": Compiler("cortex-m4", 32, ("arm-none-eabi-gcc", "-mthumb", "-mcpu=cortex-m4")),
    "gcc": Compiler("x86-64", 64, ("gcc", *_STATIC)),
    "clang": Compiler("x86-64", 64, ("clang", *_STATIC)),
}


def build(compiler, source, output, *flags):
    command = [*compiler.command, "-g", "-nostdlib", "-Wl,-e,0", *flags, SUBJECTS / source, "-lgcc", "-o", output]
    subprocess.run(command, check=True, capture_output=True)
    return output


def build_portable(compiler, level, output, fault=False, modulus=None):
    bits = compiler.limb_bits
    modulus = modulus or MODULI[bits]
    limbs = ",".join(hex(modulus >> bits * index & (1 << bits) - 1) for index in range(LIMBS))
    macros = {"BITS": bits, "MODULUS": limbs, "INVERSE": f"{-pow(modulus, -1, 1 << bits) % (1 << bits):#x}U"}
    flags = [f"-D{name}={value}" for name, value in {**macros, "FAULT": int(fault)}.items()]
    return build(compiler, "portable.c", output, level, "-std=gnu99", "-ffreestanding", *flags)
