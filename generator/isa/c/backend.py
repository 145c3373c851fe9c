"""Bodies of C99 functions. Every sum starts from a cast to the double-width type, so the width of int never matters."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence

from limbsmith.generator.backend import Backend, Function
from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import (
    CALL,
    COMMENT,
    STORE,
    Buffer,
    Cell,
    Immediate,
    Instruction,
    Operand,
    Register,
    Span,
    Symbol,
    instruction,
)
from limbsmith.generator.isa.c import builder as steps
from limbsmith.generator.isa.c.variables import TEMPORARY, assign_variables
from limbsmith.generator.parameters import Parameters, halvings
from limbsmith.targets.contract import Contract
from limbsmith.targets.target import Target

_DECLARE, _UNUSED = "<declare>", "<unused>"
# Takes a line that words.py has printed.
LINE = "<line>"
# A compiler that sees that a mask is 0 or -1 may branch on it. It cannot see through a volatile variable.
_OPAQUE = Register("opaque")
_OPERATORS = {"and": "&", "or": "|", "xor": "^"}
_UNROLLED_LIMBS = 16


class CBackend(Backend):
    """Serves one kernel and its helpers, which have one size of limb."""

    def new_builder(self, contract: Contract) -> Builder:
        self._bits, stored_bits = contract.limb_bits, 8 * contract.limb_bytes
        self._limb = f"uint{stored_bits}_t"
        self._wide = f"uint{2 * stored_bits}_t" if stored_bits < 64 else "__uint128_t"
        self._radix_mask = f" & {(1 << self._bits) - 1:#x}U" if self._bits < stored_bits else ""
        return steps.PortableBuilder(contract.limb_bits)

    def best_parameters(self, contract: Contract) -> Parameters:
        depth = halvings(contract.limbs, _UNROLLED_LIMBS)
        return Parameters(unroll=_UNROLLED_LIMBS * contract.limb_bits, hybrid_width=4, karatsuba_depth=depth)

    def widest_row(self, contract: Contract) -> int:
        """The compiler spills what does not fit."""
        return _UNROLLED_LIMBS

    def finish(self, builder: Builder, arguments: Sequence[Buffer]) -> Function:
        code, variables = assign_variables(builder.code)
        places = (each for step in code for each in step.operands if isinstance(each, Cell | Span))
        names = {
            buffer: buffer.name if buffer in arguments else f"{buffer.name.replace(' ', '_')}_{number}"
            for number, buffer in enumerate(dict.fromkeys(place.buffer for place in places))
        }
        body = [step.with_operands(*(_named(each, names) for each in step.operands)) for step in code]
        unused = [instruction(_UNUSED, Symbol(buffer.name)) for buffer in arguments if buffer not in names]
        arrays = [f"{name}[{buffer.limbs}]" for buffer, name in names.items() if buffer not in arguments]
        return Function([*self._declarations(body, [each.name for each in variables] + arrays), *unused, *body], [])

    def _declarations(self, body: Sequence[Instruction], words: Sequence[str]) -> Iterator[Instruction]:
        if any(TEMPORARY in step.operands for step in body):
            yield instruction(_DECLARE, Symbol(self._wide), TEMPORARY)
        if any(step.mnemonic == steps.MASK for step in body):
            yield instruction(_DECLARE, Symbol(f"volatile {self._limb}"), _OPAQUE)
        for line in textwrap.wrap(" ".join(words), 80):
            yield instruction(_DECLARE, Symbol(self._limb), *map(Symbol, line.split()))

    def format_operand(self, operand: Operand) -> str:
        match operand:
            case Register(text) | Symbol(text):
                return text
            case Immediate(value):
                return f"{value}U" if value < 10 else f"{value:#x}U"
        raise AssertionError(operand)

    def format(self, step: Instruction) -> str:
        if step.mnemonic == COMMENT:
            return super().format(step)
        first, *rest = map(self.format_operand, step.operands)
        if step.mnemonic == LINE:
            return first
        if step.mnemonic == steps.MASK:
            return f"{_OPAQUE.name} = {self._low(f'(0U - {rest[0]})')}; {first} = {_OPAQUE.name};"
        statements = {
            _DECLARE: f"{first} {', '.join(rest)}",
            _UNUSED: f"(void){first}",
            CALL: f"{first}({', '.join(rest)})",
            STORE: f"{''.join(rest)} = {first}",
            steps.RETURN: f"return (unsigned){first}",
            # Converting a limb of ones to int would be up to the compiler.
            steps.RETURN_SIGNED: f"return (int)({first} & 1U) - (int)({first} & 2U)",
        }
        return (statements.get(step.mnemonic) or f"{first} = {self._expression(step.mnemonic, *rest)}") + ";"

    def _low(self, expression: str) -> str:
        return f"({self._limb}){expression}{self._radix_mask}"

    def _expression(self, mnemonic: str, x: str, *others: str) -> str:
        match mnemonic:
            case steps.SUM:
                return " + ".join([f"({self._wide}){x}", *others])
            case steps.DIFFERENCE:
                return " - ".join([f"({self._wide}){x}", *others])
            case steps.PRODUCT:
                return f"({self._wide}){x} * " + " + ".join(others)
            case steps.LOW:
                return self._low(x)
            case steps.HIGH:
                return f"({self._limb})({x} >> {self._bits})"
            case steps.BORROW:
                return f"({self._limb})({x} >> {self._bits}) & 1U"
            case steps.IS_NONZERO:
                return f"({self._limb})(((uint32_t){x} | (0U - (uint32_t){x})) >> 31)"
            case steps.SHIFT_RIGHT:
                return f"({self._limb})({x} >> {others[0]})"
            case steps.COPY:
                return x
        return f" {_OPERATORS[mnemonic]} ".join([x, *others])


def _named(operand: Operand, names: Mapping[Buffer, str]) -> Operand:
    match operand:
        case Cell(buffer, index):
            return Symbol(f"{names[buffer]}[{index}]")
        case Span(buffer, start):
            return Symbol(names[buffer] + (f" + {start}" if start else ""))
    return operand


def backend_for(target: Target) -> Backend:
    return CBackend(target)
