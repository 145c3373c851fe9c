"""Large products in layers: modmul and modsqr call a multiplier and `redc`, and those call shorter multipliers."""

import dataclasses

from limbsmith.targets.contract import MODULUS, Contract
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.lifter import MULTIPLIERS, Lifter


def is_layer(contract: Contract) -> bool:
    return type(contract) is Contract and contract.operation in (*MULTIPLIERS, "mulhigh", "redc")


def may_call(caller: Contract, callee: Contract) -> bool:
    """Only downwards, so that no proof waits for itself."""
    if type(caller) is not Contract or not is_layer(callee) or caller.limb_bits != callee.limb_bits:
        return False
    if callee.public_data and not caller.public_data:
        return False
    # Only the proof of `redc` checks the precondition.
    if callee.operation == "mulhigh":
        return caller.operation == "redc"
    if caller.operation in ("modmul", "modsqr"):
        return caller.runtime_modulus
    return callee.operation in MULTIPLIERS and (
        caller.operation in ("redc", "mulhigh") or (caller.operation in MULTIPLIERS and callee.bits < caller.bits)
    )


def prove_reduced_product(lifter: Lifter) -> None:
    """The output must be what `redc` made of the inputs' whole product, which is below N^2 as it requires."""
    contract, lifted = lifter.contract, lifter.lifted()
    reduction = next((each for each in lifter.reductions if each.output == lifted.output), None)
    if reduction is None:
        raise NotProvedError("value", "out is not the result of a reduction")
    names = {"symbol": contract.symbol, "operation": contract.operation}
    rights = {"private": contract.private, "public_data": contract.public_data}
    if dataclasses.replace(reduction.callee, **names, **rights) != contract:  # type: ignore[arg-type]
        raise NotProvedError("value", f"{reduction.callee.symbol} has another size, scaling or set of constants")
    if reduction.inputs[MODULUS] != lifted.inputs[MODULUS]:
        raise NotProvedError("value", f"{reduction.callee.symbol} is not given the modulus")
    a = lifted.inputs["a"]
    factors = [(1, (wire,)) for wire in (*a, *lifted.inputs.get("b", a))]
    products = (node for node in lifted.graph.nodes if node.operation == "product" and node.terms == factors)
    if not any(node.limbs == reduction.inputs["a"] for node in products):
        raise NotProvedError("value", f"{reduction.callee.symbol} is not given the product of the inputs")
