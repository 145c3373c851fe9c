"""How C# is built, lifted and run."""

from limbsmith.targets.target import Target
from limbsmith.verify.families import SourceFamily
from limbsmith.verify.isa.csharp import primitives
from limbsmith.verify.isa.csharp.emulator import ManagedEmulator
from limbsmith.verify.isa.csharp.program import CSharpProgram
from limbsmith.verify.isa.csharp.toolchain import SUFFIX, ManagedToolchain

ASSUMED = (
    "The C# compiler and the JIT are trusted: the proof covers the C# text, not the IL or the machine code.",
    "They add no branch or address that depends on the data, and the processor multiplies in constant time.",
    "The primitives in Limb.cs do what their comments say. They are pinned by a digest and tested, not proved.",
    "No other file that is compiled with these adds to the class Kernels, or declares a type that the kernels name.",
    "The runtime's intrinsics do as they are documented to, and the parser and the verifier are right.",
)


def describe(target: Target) -> SourceFamily:
    return SourceFamily(ManagedToolchain(), ManagedEmulator, CSharpProgram, SUFFIX, (primitives.FILE,))
