"""What was found out about a foreign function, as text and as JSON."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from limbsmith.verify.foreign.contract import ForeignContract

FORMAT = 1
Outcome = Literal["proved", "wrong", "not constant-time", "undecided"]


@dataclass(frozen=True)
class Place:
    instruction: str | None
    # A symbol and an offset.
    label: str
    # A file and a line.
    source: str | None

    def __str__(self) -> str:
        where = f"{self.source} ({self.label})" if self.source else self.label
        return f"'{self.instruction}' at {where}" if self.instruction else where


@dataclass
class ForeignVerdict:
    outcome: Outcome
    symbol: str
    target: str
    contract: ForeignContract
    emulator: str
    reason: str | None = None
    place: Place | None = None
    # An input on which the emulator saw the fault, and the arguments that were one array for it.
    failing_input: dict[str, int] | None = None
    same_array: tuple[str, ...] = ()
    # Two inputs on which the emulator saw the function run differently.
    differing_inputs: list[dict[str, int]] = field(default_factory=list)
    tests_passed: int = 0
    # The scaling that fits the function's results, where the one that was asked for does not.
    other_r_bits: int | None = None
    instructions: int | None = None
    stack: int | None = None
    # Of the instructions that were proved, in the order of their addresses.
    sha256: str | None = None
    assumptions: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def proved(self) -> bool:
        return self.outcome == "proved"

    def lines(self) -> list[str]:
        contract = self.contract
        timing = "" if contract.public_data else ", in constant time"
        claim = f"{contract.equation}, for all inputs{timing}" if self.proved else self.reason
        operands = f"{contract.limbs * contract.limb_bits} bits, as {contract.layout}, on {self.target}"
        rows = [("where", self.place), ("input", _listed(self.failing_input or {}))]
        rows += [("input", _listed(inputs)) for inputs in self.differing_inputs]
        rows += [
            ("contract", None if self.proved else contract.equation),
            ("operands", operands),
            ("modulus", hex(contract.modulus) if contract.modulus else None),
            ("given", contract.precondition),
            ("overlap", contract.overlap),
            *(("assumed", each) for each in self.assumptions),
            ("tests", f"{self.tests_passed:,} passed in {self.emulator}"),
            ("size", f"{self.instructions:,} instructions run, {self.stack} bytes of stack" if self.proved else None),
        ]
        details = (f"  {heading + ':':<10}{text}" for heading, text in rows if text)
        return [f"{self.outcome.upper()}: {self.symbol}: {claim}", *details, *self.notes]

    def to_json(self) -> dict[str, Any]:
        contract = self.contract
        calling = {"symbol": self.symbol, "arguments": list(contract.arguments), "result_bits": contract.result_bits}
        return (
            {"format": FORMAT, "proved": self.proved}
            | asdict(self)
            | {
                "contract": contract.to_json() | calling,
                "failing_input": self.failing_input and _in_hex(self.failing_input),
                "same_array": list(self.same_array),
                "differing_inputs": list(map(_in_hex, self.differing_inputs)),
            }
        )


def _in_hex(inputs: dict[str, int]) -> dict[str, str]:
    return {name: hex(value) for name, value in inputs.items()}


def _listed(inputs: dict[str, int]) -> str:
    return ", ".join(f"{name} = {value:#x}" for name, value in inputs.items())
