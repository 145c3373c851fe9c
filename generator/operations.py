"""Writes each operation from the algorithms that its parameters name."""

from collections.abc import Mapping

from limbsmith.generator import reduction
from limbsmith.generator.algorithms import basic
from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Buffer
from limbsmith.generator.products import Products
from limbsmith.targets.contract import Contract


def write_operation(m: Builder, contract: Contract, products: Products, buffers: Mapping[str, Buffer]) -> None:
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
        case "mul" | "sqr":
            m.store(buffers["out"], products.whole_routine(a, b, buffers["out"]))
        case _:
            m.store(buffers["out"], reduction.modular_result(m, contract, products, buffers, a, b))
