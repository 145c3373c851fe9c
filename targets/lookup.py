"""The contract of a lookup: one entry of a table, chosen by a secret index."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from limbsmith.targets.contract import Contract, Operation, shared_fields
from limbsmith.targets.errors import BadInputError, quoted

INDEX = "index"
# The index must fit the narrowest limb.
MAX_ENTRIES = 256
OPERATIONS = {"lookup": Operation("out = entry `index` of the table a", ("a",), selector=INDEX)}


@dataclass(frozen=True)
class LookupContract(Contract):
    """`bits` is the size of one entry. The table holds `entries` of them, one after another."""

    entries: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if type(self.entries) is not int or not 1 <= self.entries <= MAX_ENTRIES:
            raise BadInputError(f"A table has 1 to {MAX_ENTRIES} entries, not {quoted(self.entries)}.")

    @property
    def kind(self) -> Operation:
        return OPERATIONS[self.operation]

    @property
    def arrays(self) -> dict[str, int]:
        return {"out": self.limbs, "a": self.entries * self.limbs}

    @property
    def in_place_inputs(self) -> tuple[str, ...]:
        return ()

    @property
    def precondition(self) -> str:
        bound = f"{INDEX} < {self.entries}"
        return bound if self.limb_bits == 8 * self.limb_bytes else f"{bound}; {super().precondition}"

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"entries": self.entries}

    @staticmethod
    def from_json(row: Mapping[str, Any]) -> "LookupContract":
        return LookupContract(**shared_fields(row), entries=row["entries"])

    def expected(self, inputs: Mapping[str, int]) -> tuple[int | None, int | None]:
        return inputs["a"] >> inputs[INDEX] * self.limbs * self.limb_bits & self.capacity - 1, None
