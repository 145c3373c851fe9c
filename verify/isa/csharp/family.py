"""How C# is built, lifted and run."""

from limbsmith.targets.target import Target
from limbsmith.verify.families import SourceFamily
from limbsmith.verify.isa.csharp import primitives
from limbsmith.verify.isa.csharp.emulator import ManagedEmulator
from limbsmith.verify.isa.csharp.program import CSharpProgram
from limbsmith.verify.isa.csharp.toolchain import SUFFIX, ManagedToolchain


def describe(target: Target) -> SourceFamily:
    return SourceFamily(ManagedToolchain(), ManagedEmulator, CSharpProgram, SUFFIX, (primitives.FILE,))
