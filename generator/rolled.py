"""Rolled kernels, which `--unroll 0` asks for: what can be rolled, and each operation from its algorithm."""

import importlib

from limbsmith.generator.algorithms import rolled
from limbsmith.generator.defaults import multiplies
from limbsmith.generator.loops import Loops
from limbsmith.generator.parameters import Parameters
from limbsmith.targets.contract import MODULUS, Contract
from limbsmith.targets.errors import BadInputError
from limbsmith.targets.target import Target

_ISAS = ("avr", "thumb", "x86")
_OPERATIONS = ("mul", "sqr", "add", "sub", "modmul", "modsqr", "modadd", "modsub", "select")


def can_roll(target: Target) -> bool:
    return target.isa in _ISAS


def loops_for(contract: Contract, target: Target) -> Loops:
    loops: Loops = importlib.import_module(f"limbsmith.generator.isa.{target.isa}.loops").loops_for(target)
    loops.m.private = contract.private
    return loops


def rolled_parameters(contract: Contract, target: Target, requested: Parameters) -> Parameters:
    """Refuses what cannot be rolled."""
    if not can_roll(target):
        raise BadInputError(f"--unroll 0 does not work for {target.name}, whose proof does not follow loops.")
    if contract.operation not in _OPERATIONS:
        raise BadInputError(f"--unroll 0 does not work for '{contract.operation}', only for {', '.join(_OPERATIONS)}.")
    if contract.modulus:
        raise BadInputError("--unroll 0 reads the modulus from memory; use --modulus runtime with --bits.")
    if contract.limb_bits != target.limb_bits:
        raise BadInputError(f"--unroll 0 needs limbs of {target.limb_bits} bits on {target.name}.")
    most = loops_for(contract, target).most_multiplied_limbs
    if multiplies(contract) and contract.limbs > most:
        raise BadInputError(
            f"With --unroll 0, a product of more than {most * contract.limb_bits} bits runs too long to be proved on "
            f"{target.name}; give --unroll a size, which splits it into calls."
        )
    if stray := sorted(requested.given().keys() - {"unroll", "limb_bits", "modulus_form", "schedule"}):
        raise BadInputError(f"--{stray[0].replace('_', '-')} does not apply with --unroll 0.")
    return requested.over(Parameters(limb_bits=contract.limb_bits))


def write_rolled(loops: Loops, contract: Contract) -> None:
    m, count = loops.m, contract.limbs
    arrays = {name: loops.array_argument(position) for position, name in enumerate(contract.arrays)}
    operands = arrays["out"], arrays["a"], arrays.get("b") or loops.variable(arrays["a"])
    match contract.operation:
        case "select":
            rolled.select(loops, count, *operands, loops.variable(m.selector_mask(len(arrays))))
        case "add":
            m.return_word(rolled.add_or_subtract(loops, count, *operands, subtract=False), signed=False)
        case "sub":
            borrow = rolled.add_or_subtract(loops, count, *operands, subtract=True)
            m.return_word(m.add_word(0, borrow, None, subtract=True)[0], signed=False)
        case "modadd":
            rolled.modular_add(loops, count, *operands, arrays[MODULUS])
        case "modsub":
            rolled.modular_subtract(loops, count, *operands, arrays[MODULUS])
        case "mul" | "sqr":
            rolled.multiply(loops, count, _strip(loops), *operands)
        case _:
            rolled.montgomery_multiply(loops, count, _strip(loops), *operands, arrays[MODULUS])


def _strip(loops: Loops) -> int:
    """How many limbs of a row one turn covers."""
    return loops.m.schedule.choose("strip", *range(1, loops.widest_strip + 1))
