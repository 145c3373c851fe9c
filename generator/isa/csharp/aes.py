"""AES by .NET's x86 intrinsics, as the bodies of C# methods. .NET 10 has them for one block a register only.

`keys`, `input`, `output` and `table` are pointers to blocks, or without pointers spans of them. Decryption takes the
keys of FIPS 197's equivalent inverse cipher.
"""

from collections.abc import Sequence

from limbsmith.generator.isa.csharp.words import INDENT
from limbsmith.targets.cipher import AES, ROUNDS

# Two units, each of which takes four cycles, need this many independent blocks.
IN_FLIGHT = 8
CACHED_ROUNDS = 2
_FEWEST_ROUNDS, *_MORE_ROUNDS = sorted(ROUNDS[AES].values())


class IntrinsicAes:
    def __init__(self, pointers: bool) -> None:
        self._pointers = pointers

    def blocks(self, verb: str, lanes: int) -> list[str]:
        """ECB. The verb is Encrypt or Decrypt."""
        lines = ["var key = keys[0];"]
        lines += [f"var x{lane} = {self._at('input', lane)} ^ key;" for lane in range(lanes)]
        lines += _middle_rounds(verb, lanes, 1)
        return lines + [f"{self._at('output', lane)} = X86.Aes.{verb}Last(x{lane}, last);" for lane in range(lanes)]

    def chained(self) -> list[str]:
        """CBC encryption, with the previous block in `chain`."""
        lines = [f"var x0 = chain ^ ({self._at('input', 0)} ^ keys[0]);", "Vector128<byte> key;"]
        lines += _middle_rounds("Encrypt", 1, 1)
        return [*lines, f"{self._at('output', 0)} = chain = X86.Aes.EncryptLast(x0, last);"]

    def counted(self, lanes: int) -> list[str]:
        """Counter mode. A block's entry in `table`, plus `cache`, is its state after the cached rounds."""
        lines = [f"var x{lane} = {self._at('table', lane)} ^ cache;" for lane in range(lanes)]
        lines += ["Vector128<byte> key;", *_middle_rounds("Encrypt", lanes, CACHED_ROUNDS + 1)]
        return lines + [
            f"{self._at('output', lane)} = X86.Aes.EncryptLast(x{lane}, last ^ {self._at('input', lane)});"
            for lane in range(lanes)
        ]

    def _at(self, array: str, lane: int) -> str:
        return f"{array}[{lane}]" if self._pointers else f"{array}[at + {lane}]"


def _rounds(verb: str, lanes: int, numbers: range) -> list[str]:
    steps = [f"x{lane} = X86.Aes.{verb}(x{lane}, key);" for lane in range(lanes)]
    return [line for number in numbers for line in (f"key = keys[{number}];", *steps)]


def _middle_rounds(verb: str, lanes: int, first: int) -> list[str]:
    def further(done: int, counts: Sequence[int]) -> list[str]:
        if not counts:
            return []
        inner = _rounds(verb, lanes, range(done, counts[0])) + further(counts[0], counts[1:])
        return [f"if (rounds > {done})", "{", *(INDENT + line for line in inner), "}"]

    return _rounds(verb, lanes, range(first, _FEWEST_ROUNDS)) + further(_FEWEST_ROUNDS, _MORE_ROUNDS)
