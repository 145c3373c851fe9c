"""Writes each operation from the algorithms that its parameters name."""

from collections.abc import Mapping, Sequence

from limbsmith.generator.algorithms import (
    basic,
    karatsuba,
    lazy_doubling,
    modular,
    montgomery,
    schoolbook,
    sparse_montgomery,
)
from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Buffer, Word
from limbsmith.generator.parameters import Parameters
from limbsmith.targets.contract import Contract


def write_operation(m: Builder, contract: Contract, parameters: Parameters, buffers: Mapping[str, Buffer]) -> None:
    a = m.load(buffers["a"])
    b = m.load(buffers["b"]) if "b" in buffers else a
    match contract.operation:
        case "compare":
            m.return_word(basic.compare(m, a, b), signed=True)
        case "select":
            m.store(buffers["out"], basic.select(m, a, b, m.selector_mask(len(buffers))))
        case "add" | "sub":
            out, carry = m.chain(a, b, None, subtract=contract.operation == "sub")
            m.store(buffers["out"], out)
            assert carry is not None
            result = m.logic("and", m.borrow_mask(carry), 1) if carry.is_borrow else m.add_word(0, 0, carry)[0]
            m.return_word(result, signed=False)
        case "modadd":
            m.store(buffers["out"], modular.add(m, a, b, contract.modulus))
        case "modsub":
            m.store(buffers["out"], modular.subtract(m, a, b, contract.modulus))
        case _:
            value = a if contract.operation == "reduce" else _product(m, a, b, parameters)
            m.store(buffers["out"], _reduce(m, value, contract.modulus, parameters) if contract.modulus else value)


def _product(m: Builder, a: Sequence[Word], b: Sequence[Word], parameters: Parameters) -> list[Word]:
    width, depth = parameters.hybrid_width, parameters.karatsuba_depth
    assert width is not None and depth is not None
    m.comment(f"The {2 * len(a)}-limb product")
    if parameters.method == "lazy-doubling":
        return karatsuba.square(m, a, depth, lambda x: lazy_doubling.square(m, x, width))
    return karatsuba.multiply(m, a, b, depth, lambda x, y, addend: schoolbook.multiply(m, x, y, width, addend))


def _reduce(m: Builder, value: Sequence[Word], modulus: int, parameters: Parameters) -> list[Word]:
    assert parameters.hybrid_width is not None
    limbs = len(value) // 2
    terms = sparse_montgomery.find_terms(modulus, m.limb_bits, limbs, m.cheap_multiply)
    if terms and m.column_group and len(terms) <= min(6, limbs // 2):
        return sparse_montgomery.reduce(m, value, modulus, terms, m.column_group)
    return montgomery.reduce(m, value, modulus, parameters.hybrid_width)
