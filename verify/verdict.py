"""What was found out about one kernel or function."""

from dataclasses import dataclass, field

from limbsmith.targets.contract import Contract
from limbsmith.verify.findings import PROOF_CHECKS
from limbsmith.verify.lifter import Decoded


@dataclass(frozen=True)
class Failure:
    check: str
    reason: str
    place: str | None = None

    def __str__(self) -> str:
        return f"{self.check} check: {self.reason}" + (f" ({self.place})" if self.place else "")


@dataclass
class Reencoding:
    """What a second tool made of a kernel's decoded instructions, by their addresses. No version means no tool."""

    version: str | None
    matched: set[int] = field(default_factory=set)
    cannot_encode: dict[int, str] = field(default_factory=dict)


@dataclass
class KernelVerdict:
    contract: Contract
    passed: list[str] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    failing_input: dict[str, str] | None = None
    cases: int = 0
    emulator: str | None = None
    cycles: int | None = None
    cycle_basis: str | None = None
    instructions: int = 0
    flash: int | None = None
    stack: int | None = None
    sha256: str | None = None
    # Neither an emulator nor the host has the instructions that it needs.
    cannot_run: bool = False
    # Every instruction that the proof read.
    steps: frozenset[Decoded] = field(default=frozenset(), repr=False, compare=False)
    reencoding: Reencoding | None = field(default=None, repr=False)

    @property
    def proved(self) -> bool:
        return set(self.passed) >= PROOF_CHECKS.keys() and not self.failures

    @property
    def emulation(self) -> str:
        return "tested" if "emulation" in self.passed else "not run" if self.cannot_run else "failed"


@dataclass
class FunctionVerdict:
    symbol: str
    tests: dict[str, int] = field(default_factory=dict)
    failure: str | None = None
    failing_input: dict[str, str] | None = None
    cycles: int | None = None
    stack: int | None = None
    # What linking this function alone takes.
    flash: int | None = None
    static_ram: int | None = None
    # The most cycles between the call, each call of the progress callback, and the return.
    progress_gap: int | None = None
    # Of one typical call: the cycles in each kernel's own instructions, and under None those outside the kernels.
    profile: dict[str | None, int] = field(default_factory=dict)
