"""The kernels of one field, generated as its routines ask for them."""

import dataclasses

from limbsmith.generator.kernel import Kernel, can_roll, generate, plan_kernel
from limbsmith.generator.parameters import Parameters
from limbsmith.generator.reduction import fastest_form, settle_form
from limbsmith.generator.sequence import Tier, sequencer_for
from limbsmith.targets.contract import Contract
from limbsmith.targets.errors import BadInputError
from limbsmith.targets.formula import Step
from limbsmith.targets.fused import EXPRESSIONS
from limbsmith.targets.numbers import MIN_BITS
from limbsmith.targets.target import Target

_OPERATIONS = {expression: operation for operation, expression in EXPRESSIONS.items()}


class Field:
    """`kernels` holds those generated so far. `product` is the contract of its multiplication, as C sees it."""

    def __init__(
        self, stem: str, suffix: str, modulus: int, tier: Tier, form: str | None, public_data: bool, target: Target
    ) -> None:
        self.tier, self.target, self.modulus = tier, target, modulus
        self.kernels: dict[str, Kernel] = {}
        self._stem, self._suffix = stem, suffix
        if modulus % 2 == 0:
            raise BadInputError("A field needs an odd modulus, and this one is even.")
        bits = max(modulus.bit_length(), MIN_BITS)
        wanted = Contract(self.symbol("modmul"), "modmul", bits, target.limb_bits, modulus)
        if tier == "rolled":
            wanted, form = dataclasses.replace(wanted, modulus=0, runtime_modulus=True), "montgomery"
        self.form, r_bits = settle_form(wanted, form or fastest_form(wanted, target))
        self.product = dataclasses.replace(wanted, r_bits=r_bits, public_data=public_data)
        self._private = tier == "fast" and sequencer_for(target).wrapper(target, wanted) is not None

    def symbol(self, name: str) -> str:
        return f"{self._stem}_{name}{self._suffix}"

    def contract(self, operation: str) -> Contract:
        """Of a kernel that C may call."""
        r_bits = self.product.r_bits if operation in ("modmul", "modsqr") else 0
        return dataclasses.replace(self.product, symbol=self.symbol(operation), operation=operation, r_bits=r_bits)

    def public_kernels(self) -> dict[str, Contract]:
        """The kernel that does the work of each operation that C may call. A private one needs a wrapper."""
        operations = ["modmul", *["modsqr"] * (self.tier == "fast"), "modadd", "modsub"]
        return {operation: self._ordinary(operation) for operation in operations}

    def kernel_for(self, step: Step) -> tuple[Contract, tuple[str, ...]]:
        """What to call for this step, and on which slots."""
        if step.expression == "a^2" and self.tier != "fast":
            return self._ordinary("modmul"), step.sources * 2
        if step.expression == "a + a":
            return self._ordinary("modadd"), step.sources * 2
        return self._ordinary(_OPERATIONS[step.expression]), step.sources

    def _ordinary(self, operation: str) -> Contract:
        contract = self.contract(operation)
        if self._private:
            contract = dataclasses.replace(contract, symbol=self.symbol(f"{operation}_inner"), private=True)
        if contract.symbol not in self.kernels:
            planned, parameters = plan_kernel(contract, self.target, self._parameters(contract))
            self.kernels[contract.symbol] = generate(planned, self.target, parameters)
        return contract

    def _parameters(self, contract: Contract) -> Parameters:
        if self.tier == "rolled" and can_roll(self.target):
            return Parameters(unroll=0)
        if not contract.kind.scaled:
            return Parameters()
        return Parameters(modulus_form=self.form, unroll=None if self.tier == "fast" else 128)
