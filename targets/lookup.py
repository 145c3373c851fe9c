"""The contracts of lookup kernels."""

from dataclasses import dataclass

from limbsmith.targets.contract import Contract, Operation

OPERATIONS: dict[str, Operation] = {}


@dataclass(frozen=True)
class LookupContract(Contract):
    pass
