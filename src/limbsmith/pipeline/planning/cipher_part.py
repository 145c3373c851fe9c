"""What the runtime sees of a cipher in one mode: its engines, and the context that holds their state."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from limbsmith.pipeline.planning.engines import EngineGroup
from limbsmith.targets.cipher import ARRANGE, BLOCK, REFRESH
from limbsmith.targets.cipher_modes import CipherMode

_WORD = 4


class Field(NamedTuple):
    name: str
    width: int
    length: int = 1


@dataclass(frozen=True)
class CipherPart:
    """The `engines` come fastest first, and the last needs nothing of the processor."""

    stem: str
    mode: CipherMode
    engines: Sequence[EngineGroup]

    @property
    def title(self) -> str:
        return self.mode.title

    @property
    def sources(self) -> list[str]:
        driver = "ls_cipher_stream" if self.mode.streams else "ls_cipher_block"
        return ["ls_cipher", driver, f"ls_{self.mode.cipher}_schedule"]

    @property
    def roles(self) -> list[str]:
        """Those that the runtime calls. Where an engine lacks one, the call does nothing."""
        found = (role for engine in self.engines for role in engine.design.roles)
        return list(dict.fromkeys([*found, ARRANGE, *[REFRESH] * self.mode.streams]))

    @property
    def fields(self) -> list[Field]:
        designs = [engine.design for engine in self.engines]
        arrays = [Field("state", _WORD, max(design.state_bytes for design in designs) // _WORD)]
        if not self.mode.streams:
            small = [Field("engine", 1), Field("unused", 1, 3)]
        else:
            stream = Field("stream", _WORD, max(design.batch for design in designs) * BLOCK // _WORD)
            single = (Field(name, 1) for name in ("engine", "last", "has_stream", "has_cache"))
            counts = Field("at", 2), Field("streamed", 2)
            small = [*single, *counts, Field("has_table", 1), Field("unused", 1, 3), Field("first", 1, BLOCK)]
            arrays.insert(0, stream)
        # Vector kernels gain from a state that is aligned as the context is; small cores, from fields that are near.
        return [*arrays, *small] if self.engines[0].target.isa == "x86" else [*small, *arrays]

    @property
    def context_bytes(self) -> int:
        """No field needs padding."""
        return sum(field.width * field.length for field in self.fields)

    @property
    def ram_bytes(self) -> int:
        return self.context_bytes + sum(engine.ram_table_bytes for engine in self.engines)

    @property
    def flash_bytes(self) -> int:
        return sum(engine.flash_bytes for engine in self.engines)
