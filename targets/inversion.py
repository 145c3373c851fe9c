"""The contracts of inversion kernels."""

from dataclasses import dataclass

from limbsmith.targets.contract import Contract, Operation

OPERATIONS: dict[str, Operation] = {}


@dataclass(frozen=True)
class InversionContract(Contract):
    pass
