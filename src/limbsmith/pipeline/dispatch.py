"""An x86-64 library holds ADX kernels and baseline ones, and picks between them by CPUID."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from limbsmith.targets.target import Target, load_target
from limbsmith.verify.emulator import Emulator
from limbsmith.verify.verdict import FunctionVerdict

ADX, BASELINE = "adx", "baseline"
# What runtime/ls_cpu.h caches. With ciphers, the word's higher bits name other extensions.
_LEVELS = {ADX: 2, BASELINE: 1}
_LEVEL_BYTES = 4


@dataclass(frozen=True)
class Processor:
    """One of QEMU's models, and the kernels that it should be given."""

    model: str
    kernels: str

    def running(self, target: Target) -> Target:
        return dataclasses.replace(target, cpu=self.model.lower())


# Haswell has MULX but no ADX.
PROCESSORS = (Processor("Broadwell", ADX), Processor("Haswell", BASELINE), Processor("Nehalem", BASELINE))


def fallback_for(target: Target) -> Target | None:
    """The target of the second set of kernels, for a library that has one."""
    return load_target("x86-64-baseline") if ADX in target.core.features else None


def check_choice(emulator: Emulator, prefix: str, processor: Processor, verdicts: Sequence[FunctionVerdict]) -> None:
    """After the functions have run. Their answers alone would not show that the faster kernels are ever used."""
    symbol, level = f"{prefix}_cpu_level", None
    if all(verdict.failure is None for verdict in verdicts):
        if symbol in emulator.image.symbols:
            level = int.from_bytes(emulator.read(emulator.image.address_of(symbol), _LEVEL_BYTES), "little")
            level &= sum(_LEVELS.values())
        if level != _LEVELS[processor.kernels]:
            verdicts[-1].failure = f"it does not pick the {processor.kernels} kernels"


def merged(verdicts: Sequence[FunctionVerdict]) -> FunctionVerdict:
    """One function's verdicts on each of the processors, as one."""
    whole = dataclasses.replace(verdicts[0], tests=dict(verdicts[0].tests))
    for processor, verdict in zip(PROCESSORS, verdicts, strict=True):
        if verdict.failure:
            return dataclasses.replace(verdict, failure=f"on {processor.model}, {verdict.failure}")
        whole.tests[f"passes all of these on QEMU's {processor.model}, with the {processor.kernels} kernels"] = sum(
            verdict.tests.values()
        )
    return whole
