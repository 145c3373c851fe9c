"""What a fused kernel promises: one or two expressions in the field, such as `a^2 - 2*b`."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from limbsmith.targets.contract import Contract, Operation, shared_fields
from limbsmith.targets.errors import BadInputError, quoted
from limbsmith.targets.expressions import OPERANDS, evaluate, names_in, parse, residue

FUSED = "fused"
# The ordinary kernels, in the same terms.
EXPRESSIONS = {"modmul": "a*b", "modsqr": "a^2", "modadd": "a + b", "modsub": "a - b"}


@dataclass(frozen=True)
class FusedContract(Contract):
    """Operands and results are all scaled by 2^r_bits. Two results lie one after the other in `out`."""

    expression: str = "a"
    # Operands are below this multiple of N, and results below that one.
    input_multiple: int = 1
    output_multiple: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        names = "".join(names_in(self.expression))
        if not names or not OPERANDS.startswith(names) or self.kind.output_width > 2:
            raise BadInputError(f"{quoted(self.expression)} must be one or two expressions in a, b and c, in order.")
        if self.modulus % 2 == 0:
            raise BadInputError("A fused kernel needs a fixed, odd modulus.")
        for multiple in (self.input_multiple, self.output_multiple):
            if type(multiple) is not int or not 0 < multiple * self.modulus <= self.capacity:
                raise BadInputError(f"These limbs have no room for a number up to {quoted(multiple)} times N.")

    @property
    def kind(self) -> Operation:
        loosely = f", below {self.output_multiple}N" * (self.output_multiple > 1)
        equation = f"out = {self.expression} mod N{loosely}, on numbers scaled by 2^{{r}}"
        inputs, results = tuple(names_in(self.expression)), len(parse(self.expression))
        return Operation(equation, inputs, output_width=results, modular=True, scaled=True)

    @property
    def input_bound(self) -> int:
        return self.input_multiple * self.modulus

    @property
    def precondition(self) -> str:
        return super().precondition.replace("< N", f"< {self.input_multiple}N".replace(" 1N", " N"))

    def nearest_right(self, inputs: Mapping[str, int], found: int) -> int:
        """The output array by Python's integers. Where a result has several right values, the one that was found."""
        scale = 1 << self.r_bits
        values = {name: Fraction(value, scale) for name, value in inputs.items()}
        out = 0
        for index, result in enumerate(evaluate(self.expression, values)):
            multiple = min(found // self.capacity**index % self.capacity // self.modulus, self.output_multiple - 1)
            out += (residue(result * scale, self.modulus) + multiple * self.modulus) * self.capacity**index
        return out

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {name: getattr(self, name) for name in _OWN_FIELDS}

    @staticmethod
    def from_json(row: Mapping[str, Any]) -> "FusedContract":
        return FusedContract(**shared_fields(row), **{name: row[name] for name in _OWN_FIELDS})


_OWN_FIELDS = ("expression", "input_multiple", "output_multiple")


def expression_of(contract: Contract) -> str | None:
    """What a kernel computes, if a routine can call it."""
    if isinstance(contract, FusedContract):
        return contract.expression
    return EXPRESSIONS.get(contract.operation) if type(contract) is Contract else None


def output_multiple(contract: Contract) -> int:
    return contract.output_multiple if isinstance(contract, FusedContract) else 1
