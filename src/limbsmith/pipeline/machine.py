"""A library in an emulator, as the checks call it."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

from limbsmith.verify.arguments import Argument
from limbsmith.verify.emulator import Emulator, Run


@dataclass(frozen=True)
class EmulatedMachine:
    emulator: Emulator
    progress_symbol: str | None = None

    @property
    def symbols(self) -> Container[str]:
        return self.emulator.image.symbols

    @property
    def room(self) -> int:
        return len(self.emulator.arena)

    def call(self, symbol: str, arguments: Sequence[Argument]) -> Run:
        # Odd addresses, since the API promises to take any alignment.
        return self.emulator.call(symbol, *arguments, misalign=1, watch=self.progress_symbol)
