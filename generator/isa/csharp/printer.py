"""Spells the steps of a kernel in C#: those of portable C for 32-bit limbs, and those of builder.py for 64."""

import textwrap
from collections.abc import Iterator, Sequence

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
)
from limbsmith.generator.isa.c import builder as steps
from limbsmith.generator.isa.c.variables import TEMPORARY
from limbsmith.generator.isa.csharp import builder as managed
from limbsmith.targets.contract import Contract
from limbsmith.targets.techniques import Techniques

_OPERATORS = {"and": "&", "or": "|", "xor": "^"}
_SHIFTS = {steps.SHIFT_RIGHT: ">>", managed.SHIFT_LEFT: "<<"}
_RETURNS = {"void": "void", "unsigned": "uint", "int": "int"}
_INDENT = "    "


def _argument_name(name: str) -> str:
    """`out` is a keyword."""
    return "output" if name == "out" else name


class Printer:
    """Prints one method."""

    def __init__(self, limb_bits: int, techniques: Techniques) -> None:
        self._bits, self._techniques = limb_bits, techniques
        self._limb, self._suffix = ("ulong", "UL") if limb_bits == 64 else ("uint", "U")
        self._array = f"{self._limb}*" if techniques.pointers else f"Span<{self._limb}>"
        self._temporaries: dict[Buffer, str] = {}

    def signature(self, contract: Contract) -> str:
        parameters = [f"{self._array} {_argument_name(name)}" for name in contract.arrays]
        parameters += [f"uint {contract.kind.selector}"] if contract.kind.selector else []
        return f"{_RETURNS[contract.kind.returns]} {contract.symbol}({', '.join(parameters)})"

    def body(self, code: Sequence[Instruction]) -> Iterator[str]:
        statements = list(map(self.statement, code))
        returning = [statements.pop()] if statements and statements[-1].startswith("return ") else []
        yield from self._variables(code, statements)
        yield from (self._allocation(name, buffer.limbs) for buffer, name in self._temporaries.items())
        yield from ("unchecked", "{")
        yield from (_INDENT + line for line in (*statements, *self._wiping(), *returning))
        yield "}"

    def _variables(self, code: Sequence[Instruction], statements: Sequence[str]) -> Iterator[str]:
        if any(line.startswith("t = ") or "out t)" in line for line in statements):
            yield f"ulong {TEMPORARY.name};"
        written = (each for step in code for each in step.operands[: 1 + (step.mnemonic in managed.WRAPPING)])
        names = dict.fromkeys(each.name for each in written if isinstance(each, Register) and each is not TEMPORARY)
        for line in textwrap.wrap(" ".join(names), 72):
            yield f"{self._limb} {', '.join(line.split())};"

    def _allocation(self, name: str, limbs: int) -> str:
        declaration = f"{self._array} {name}"
        if self._techniques.stackalloc:
            return f"{declaration} = stackalloc {self._limb}[{limbs}];"
        on_heap = f"{declaration} = new {self._limb}[{limbs}]"
        return f"fixed ({on_heap})" if self._techniques.pointers else f"{on_heap};"

    def _wiping(self) -> Iterator[str]:
        """Nothing else can reach a temporary on the heap to clear it."""
        if not self._techniques.stackalloc:
            for buffer, name in self._temporaries.items():
                yield from (f"{name}[{index}] = 0{self._suffix};" for index in range(buffer.limbs))

    def _name(self, buffer: Buffer) -> str:
        if buffer.argument is not None:
            return _argument_name(buffer.name)
        return self._temporaries.setdefault(buffer, f"{buffer.name.replace(' ', '_')}_{len(self._temporaries)}")

    def operand(self, operand: Operand) -> str:
        match operand:
            case Register(text) | Symbol(text):
                return text
            case Immediate(value):
                return f"{value}{self._suffix}" if value < 10 else f"{value:#x}{self._suffix}"
            case Cell(buffer, index):
                return f"{self._name(buffer)}[{index}]"
            case Span(buffer, 0):
                return self._name(buffer)
            case Span(buffer, start):
                return self._name(buffer) + (f" + {start}" if self._techniques.pointers else f".Slice({start})")
        raise AssertionError(operand)

    def statement(self, step: Instruction) -> str:
        first, *rest = map(self.operand, step.operands)
        if step.mnemonic == COMMENT:
            return f"// {first}"
        if step.mnemonic in _SHIFTS:
            places = step.operands[2]
            assert isinstance(places, Immediate)
            return f"{first} = {rest[0]} {_SHIFTS[step.mnemonic]} {places.value};"
        if step.mnemonic in managed.WRAPPING:
            # The JIT treats a local worse once its address is taken, so only the temporary's ever is.
            high, *arguments = rest
            low = high if step.operands[0] is managed.UNREAD else first
            return f"{low} = Limb.{step.mnemonic}({', '.join(arguments)}, out t); {high} = t;"
        statements = {
            CALL: f"{first}({', '.join(rest)})",
            STORE: f"{''.join(rest)} = {first}",
            steps.RETURN: f"return (uint){first}",
            steps.RETURN_SIGNED: f"return (int){first}",
        }
        return (statements.get(step.mnemonic) or f"{first} = {self._expression(step.mnemonic, *rest)}") + ";"

    def _low_half(self, word: str) -> str:
        return f"(uint){word}" if self._techniques.byte_casts else f"(uint)({word} & 0xffffffffUL)"

    def _expression(self, mnemonic: str, x: str, *others: str) -> str:
        match mnemonic:
            case steps.SUM | steps.DIFFERENCE | steps.PRODUCT:
                return _arithmetic(mnemonic, f"(ulong){x}", *others)
            case managed.PLUS | managed.MINUS | managed.TIMES:
                return _arithmetic(mnemonic, x, *others)
            case steps.LOW:
                return x if self._bits == 64 else self._low_half(x)
            case managed.LOW_HALF:
                return self._low_half(x)
            case steps.HIGH:
                return f"(uint)({x} >> 32)"
            case steps.BORROW:
                return f"(uint)({x} >> 32) & 1U"
            case steps.MASK:
                return f"0{self._suffix} - {x}"
            case steps.IS_NONZERO:
                return f"({x} | (0U - {x})) >> 31"
            case steps.COPY:
                return x
        return f" {_OPERATORS[mnemonic]} ".join([x, *others])


def _arithmetic(mnemonic: str, x: str, *others: str) -> str:
    if mnemonic in (steps.PRODUCT, managed.TIMES):
        return f"{x} * " + " + ".join(others)
    return (" + " if mnemonic in (steps.SUM, managed.PLUS) else " - ").join([x, *others])
