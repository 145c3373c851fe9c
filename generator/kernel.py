"""Generates one kernel: checks the parameters, writes the operation and finishes it for the target."""

import dataclasses
from dataclasses import dataclass

from limbsmith.generator.algorithms import karatsuba
from limbsmith.generator.backend import Backend, Function
from limbsmith.generator.ir import COMMENT, Buffer
from limbsmith.generator.isa.avr.backend import AvrBackend
from limbsmith.generator.isa.thumb.backend import ThumbBackend
from limbsmith.generator.isa.x86.backend import X86Backend
from limbsmith.generator.operations import write_operation
from limbsmith.generator.parameters import Parameters
from limbsmith.targets.contract import Contract
from limbsmith.targets.errors import BadInputError, unknown
from limbsmith.targets.target import Target

_BACKENDS: dict[str, type[Backend]] = {"avr": AvrBackend, "thumb": ThumbBackend, "x86": X86Backend}
METHODS = ("schoolbook", "lazy-doubling")
MODULUS_FORMS = ("montgomery",)
_SQUARINGS = ("sqr", "modsqr")
_PRODUCTS = ("mul", "modmul", *_SQUARINGS)


@dataclass(frozen=True)
class Kernel:
    contract: Contract
    parameters: Parameters
    backend: Backend
    function: Function

    def least_flash(self) -> int:
        """No instruction is shorter than two bytes, bar a few on x86."""
        return 2 * sum(step.mnemonic != COMMENT for step in self.function.code)

    def lines(self) -> list[str]:
        return [self.backend.format(step) for step in self.function.code]


def plan_kernel(wanted: Contract, target: Target, requested: Parameters) -> tuple[Contract, Parameters]:
    """The contract with its scaling filled in, and every parameter settled."""
    parameters = _settle(wanted, _BACKENDS[target.isa](target), requested)
    if parameters.modulus_form == "montgomery" and wanted.modulus % 2 == 0:
        raise BadInputError("Montgomery form needs an odd modulus, and this one is even.")
    r_bits = wanted.limbs * wanted.limb_bits if wanted.kind.scaled else 0
    return dataclasses.replace(wanted, r_bits=r_bits), parameters


def generate(contract: Contract, target: Target, parameters: Parameters) -> Kernel:
    """Takes what `plan_kernel` returns."""
    backend = _BACKENDS[target.isa](target)
    buffers = {name: Buffer(name, limbs, position) for position, (name, limbs) in enumerate(contract.arrays.items())}
    if "out" in buffers:
        buffers["out"].is_output = True
        buffers["out"].may_equal = tuple(buffers[name] for name in contract.in_place_inputs)
    builder = backend.new_builder(contract)
    write_operation(builder, contract, parameters, buffers)
    return Kernel(contract, parameters, backend, backend.finish(builder, list(buffers.values())))


def _settle(contract: Contract, backend: Backend, requested: Parameters) -> Parameters:
    """Every parameter that shapes this operation, checked, with the best known values for those left out."""
    operation, target = contract.operation, backend.target
    best = backend.best_parameters(contract)
    multiplies = operation in _PRODUCTS
    defaults = Parameters(
        method=("lazy-doubling" if operation in _SQUARINGS else "schoolbook") if multiplies else None,
        modulus_form="montgomery" if contract.kind.scaled else None,
        limb_bits=target.limb_bits,
        hybrid_width=best.hybrid_width if multiplies or contract.kind.scaled else None,
        karatsuba_depth=best.karatsuba_depth if multiplies else None,
    )
    for name in requested.given().keys() - defaults.given().keys():
        if name != "modulus_form" or not contract.kind.modular:
            raise BadInputError(f"--{name.replace('_', '-')} does not apply to '{operation}'.")
    chosen = requested.over(defaults)
    if chosen.method is not None and chosen.method not in METHODS:
        raise unknown("method", chosen.method, METHODS)
    if chosen.method == "lazy-doubling" and operation not in _SQUARINGS:
        raise BadInputError(f"lazy-doubling only squares; for '{operation}' use schoolbook.")
    if chosen.modulus_form is not None and chosen.modulus_form not in MODULUS_FORMS:
        raise unknown("modulus form", chosen.modulus_form, MODULUS_FORMS)
    if chosen.limb_bits != target.limb_bits:
        raise BadInputError(f"--limb-bits {chosen.limb_bits} cannot work on {target.name}; use {target.limb_bits}.")
    if chosen.hybrid_width is not None and not 1 <= chosen.hybrid_width <= backend.widest_row():
        raise BadInputError(
            f"--hybrid-width {chosen.hybrid_width} does not fit the registers of {target.name}; "
            f"use 1 to {backend.widest_row()}."
        )
    deepest = karatsuba.deepest(contract.limbs)
    if chosen.karatsuba_depth is not None and not 0 <= chosen.karatsuba_depth <= deepest:
        raise BadInputError(
            f"--karatsuba-depth {chosen.karatsuba_depth} cannot work on {contract.limbs} limbs; use 0 to {deepest}."
        )
    return chosen
