"""Where a library's flash and time go, as measured from its link and in its emulator."""

import bisect
import copy
import io
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from limbsmith.pipeline.machine import EmulatedMachine
from limbsmith.verify.arguments import Argument
from limbsmith.verify.emulator import EmulationError, Run
from limbsmith.verify.image import Image
from limbsmith.verify.verdict import FunctionVerdict

# Repeating a longer call would slow a build noticeably.
_MOST_CYCLES = 100_000_000


def flash_parts(image: Image) -> dict[str, dict[str, int]]:
    """The bytes of each kernel, table and C function, largest first. Statics that share a name are summed."""
    elf = ELFFile(io.BytesIO(image.path.read_bytes()))
    stored = [
        each["sh_type"] == "SHT_PROGBITS" and each["sh_flags"] & SH_FLAGS.SHF_ALLOC for each in elf.iter_sections()
    ]
    symbols = (symbol for table in elf.iter_sections("SHT_SYMTAB") for symbol in table.iter_symbols())
    sized = (
        each for each in symbols if each["st_size"] and isinstance(each["st_shndx"], int) and stored[each["st_shndx"]]
    )
    parts: dict[str, Counter[str]] = {"kernels": Counter(), "tables": Counter(), "c": Counter()}
    end = 0
    for symbol in sorted(sized, key=lambda each: (each["st_value"], -each["st_size"], each.name)):
        is_data = symbol["st_info"]["type"] == "STT_OBJECT"
        start = symbol["st_value"] & ~int(elf["e_machine"] == "EM_ARM" and not is_data)
        # An alias, or a function inside another, is counted once.
        if start >= end:
            kind = "kernels" if symbol.name in image.kernels else "tables" if is_data else "c"
            parts[kind][symbol.name.partition(".")[0]] += symbol["st_size"]
            end = start + symbol["st_size"]
    return {kind: dict(sizes.most_common()) for kind, sizes in parts.items()}


@dataclass(frozen=True)
class ProfilingMachine(EmulatedMachine):
    """Keeps the arguments of the latest call of each length, so that a typical one can be repeated."""

    _calls: dict[str, dict[int, Sequence[Argument]]] = field(default_factory=dict, compare=False)

    def call(self, symbol: str, arguments: Sequence[Argument]) -> Run:
        if self.emulator.cycle_basis == "not modelled":
            return super().call(symbol, arguments)
        given = copy.deepcopy(arguments)
        run = super().call(symbol, arguments)
        if run.cycles:
            self._calls.setdefault(symbol, {})[run.cycles] = given
        return run

    def profile(self, verdict: FunctionVerdict) -> dict[str | None, int]:
        """Of the call that came nearest to the function's mean. Empty unless repeating it takes just as long."""
        calls, mean = self._calls.pop(verdict.symbol, {}), verdict.cycles
        if verdict.failure or not calls or not mean or mean > _MOST_CYCLES:
            return {}
        cycles = min(calls, key=lambda each: abs(each - mean))
        self.emulator.start_profile()
        try:
            repeated = super().call(verdict.symbol, calls[cycles]).cycles
        except EmulationError:
            # What its arguments pointed to, such as a key in flash, may have been replaced since.
            return {}
        spent = self.emulator.end_profile()
        if repeated != cycles or not spent:
            return {}
        kernels = _by_kernel(self.emulator.image, spent)
        return {**dict(kernels.most_common()), None: cycles - kernels.total()}


def _by_kernel(image: Image, spent: Mapping[int, int]) -> Counter[str]:
    places = sorted((*image.symbols[symbol], symbol) for symbol in image.kernels if symbol in image.symbols)
    starts = [start for start, _, _ in places]
    kernels: Counter[str] = Counter()
    for address, cycles in spent.items():
        if after := bisect.bisect_right(starts, address):
            start, size, symbol = places[after - 1]
            if address < start + size:
                kernels[symbol] += cycles
    return kernels
