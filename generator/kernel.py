"""Generates one kernel: checks the parameters, writes the operation and finishes it for the target."""

import dataclasses
import importlib
from dataclasses import dataclass

from limbsmith.generator.backend import Backend, Function
from limbsmith.generator.ir import COMMENT, Buffer
from limbsmith.generator.operations import write_operation
from limbsmith.generator.parameters import Parameters, halvings
from limbsmith.generator.products import METHODS, Products
from limbsmith.generator.reduction import settle_form
from limbsmith.targets.contract import Contract
from limbsmith.targets.errors import BadInputError, unknown
from limbsmith.targets.numbers import MAX_BITS
from limbsmith.targets.target import Target

_SQUARINGS = ("sqr", "modsqr")


@dataclass(frozen=True)
class Kernel:
    """`helpers` are the routines that it calls, directly or not, largest first. They go in the same file."""

    contract: Contract
    parameters: Parameters
    backend: Backend
    function: Function
    helpers: tuple["Kernel", ...] = ()

    def least_flash(self) -> int:
        """No instruction is shorter than two bytes, bar a few on x86."""
        return 2 * sum(step.mnemonic != COMMENT for each in (self, *self.helpers) for step in each.function.code)

    def lines(self) -> list[str]:
        return [self.backend.format(step) for step in self.function.code]


def backend_for(target: Target) -> Backend:
    backend: Backend = importlib.import_module(f"limbsmith.generator.isa.{target.isa}.backend").backend_for(target)
    return backend


def plan_kernel(wanted: Contract, target: Target, requested: Parameters) -> tuple[Contract, Parameters]:
    """The contract with its scaling filled in, and every parameter settled."""
    parameters = _settle(wanted, backend_for(target), requested)
    form, r_bits = settle_form(wanted, requested.modulus_form)
    return dataclasses.replace(wanted, r_bits=r_bits), dataclasses.replace(parameters, modulus_form=form)


def generate(contract: Contract, target: Target, parameters: Parameters) -> Kernel:
    """Takes what `plan_kernel` returns."""
    backend = backend_for(target)
    routines: dict[Contract, Kernel] = {}
    waiting = {contract: parameters}
    while waiting:
        wanted = next(iter(waiting))
        routines[wanted], calls = _routine(wanted, backend, waiting.pop(wanted))
        waiting |= {helper: chosen for helper, chosen in calls.items() if helper not in routines}
    kernel, *helpers = routines.values()
    return dataclasses.replace(kernel, helpers=tuple(helpers))


def _routine(contract: Contract, backend: Backend, parameters: Parameters) -> tuple[Kernel, dict[Contract, Parameters]]:
    buffers = {name: Buffer(name, limbs, position) for position, (name, limbs) in enumerate(contract.arrays.items())}
    if "out" in buffers:
        buffers["out"].is_output = True
        buffers["out"].may_equal = tuple(buffers[name] for name in contract.in_place_inputs)
    builder = backend.new_builder(contract)
    products = Products(builder, contract, parameters)
    write_operation(builder, contract, products, buffers)
    return Kernel(contract, parameters, backend, backend.finish(builder, list(buffers.values()))), products.helpers


def _settle(contract: Contract, backend: Backend, requested: Parameters) -> Parameters:
    """Every parameter that shapes the products, checked, with the best known values for those left out."""
    operation, target = contract.operation, backend.target
    defaults = Parameters(limb_bits=contract.limb_bits)
    multiplies = contract.kind.scaled or operation in ("mul", "sqr")
    if multiplies:
        method = "lazy-doubling" if operation in _SQUARINGS else "schoolbook"
        defaults = defaults.over(backend.best_parameters(contract)).over(Parameters(method=method))
    for name in requested.given().keys() - defaults.given().keys():
        if name != "modulus_form" or not contract.kind.modular:
            raise BadInputError(f"--{name.replace('_', '-')} does not apply to '{operation}'.")
    chosen = requested.over(defaults)
    if not multiplies:
        return chosen
    if chosen.method not in METHODS:
        raise unknown("method", str(chosen.method), METHODS)
    if chosen.method == "lazy-doubling" and operation not in _SQUARINGS:
        raise BadInputError(f"lazy-doubling only squares; for '{operation}' use schoolbook.")
    widest, deepest = backend.widest_row(contract), halvings(contract.limbs, 1)
    _require("hybrid-width", chosen.hybrid_width, 1, widest, f"does not fit the registers of {target.name}")
    _require("karatsuba-depth", chosen.karatsuba_depth, 0, deepest, f"cannot work on {contract.limbs} limbs")
    _require("unroll", chosen.unroll, contract.limb_bits, MAX_BITS, "is less than a limb or more than any operand")
    return chosen


def _require(flag: str, value: int | None, least: int, most: int, reason: str) -> None:
    if value is None or not least <= value <= most:
        raise BadInputError(f"--{flag} {value} {reason}; use {least} to {most}.")
