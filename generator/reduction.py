"""Chooses a modulus form, and writes the modular operations in it."""

from collections.abc import Mapping, Sequence

from limbsmith.generator.algorithms import modular, montgomery, sparse_montgomery
from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Buffer, Word
from limbsmith.generator.products import Products
from limbsmith.targets.contract import Contract
from limbsmith.targets.errors import BadInputError, unknown
from limbsmith.targets.target import Target

MODULUS_FORMS = ("montgomery",)
_MOST_SPARSE_TERMS = 6


def settle_form(contract: Contract, requested: str | None) -> tuple[str | None, int]:
    """The modulus form to use, and the r of the result's factor 2^-r."""
    form = requested or ("montgomery" if contract.kind.scaled else None)
    if form is not None and form not in MODULUS_FORMS:
        raise unknown("modulus form", form, MODULUS_FORMS)
    if form == "montgomery" and contract.modulus % 2 == 0:
        raise BadInputError("Montgomery form needs an odd modulus, and this one is even.")
    return form, contract.limbs * contract.limb_bits if contract.kind.scaled else 0


def workable_forms(contract: Contract) -> list[str]:
    return [form for form in MODULUS_FORMS if contract.modulus % 2]


def fastest_form(contract: Contract, target: Target) -> str:
    return workable_forms(contract)[0]


def modular_result(
    m: Builder,
    contract: Contract,
    products: Products,
    buffers: Mapping[str, Buffer],
    a: Sequence[Word],
    b: Sequence[Word],
) -> list[Word]:
    modulus, limbs = contract.modulus, contract.limbs
    if not contract.kind.scaled:
        return (modular.add if contract.operation == "modadd" else modular.subtract)(m, a, b, modulus)
    value = a if contract.operation == "reduce" else products.multiply(a, b)
    terms = sparse_montgomery.find_terms(modulus, m.limb_bits, limbs, m.cheap_multiply)
    if terms and m.column_group and len(terms) <= min(_MOST_SPARSE_TERMS, limbs // 2):
        return sparse_montgomery.reduce(m, value, modulus, terms, m.column_group)
    # Two whole products cost about twice as much as reducing word by word, so unroll that for longer.
    if not products.unrolls(-(-limbs // 2)):
        return montgomery.reduce_by_products(m, value, modulus, products.multiply)
    return montgomery.reduce(m, value, modulus, products.parameters.hybrid_width or 1)
