"""Types the expressions of a cipher's kernel for one width of int, and spells out each conversion (C99 6.3.1)."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pycparser import c_ast

from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.isa.c.integers import Type
from limbsmith.verify.isa.c.lifter import CONSTANT, type_name
from limbsmith.verify.isa.c.source import Syntax
from limbsmith.verify.lifter import UnsupportedError

ELEMENT_BYTES = {"uint8_t": 1, "uint16_t": 2, "uint32_t": 4, "uint64_t": 8}
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_ARITHMETIC = {"+": "sum", "-": "sum", "*": "product", "&": "logic", "|": "logic", "^": "logic"}
# Holds any count or index that is written as a constant, so that its type does not tell the widths of int apart.
_WIDEST = Type(64)


class PointerType(NamedTuple):
    element_bytes: int


class Node(NamedTuple):
    """The machine evaluates it with its method for `operation`. No node has a side effect."""

    operation: str
    type: Any
    operands: tuple[Any, ...]


class Variable(NamedTuple):
    """`type` is a scalar's name in C, or a pointer's type. An array's name is the region that it points to."""

    name: str
    type: str | PointerType
    is_array: bool = False


def declared_type(declared: Syntax) -> str | PointerType:
    if isinstance(declared, c_ast.PtrDecl) and set(declared.quals) <= {"const"}:
        return pointer_to(declared.type)
    if (name := type_name(declared)) not in (*ELEMENT_BYTES, "int", "unsigned"):
        raise UnsupportedError
    return name


def pointer_to(element: Syntax) -> PointerType:
    if (name := type_name(element)) not in ELEMENT_BYTES:
        raise UnsupportedError
    return PointerType(ELEMENT_BYTES[name])


def literal(syntax: Syntax) -> int:
    if not isinstance(syntax, c_ast.Constant) or not (match := CONSTANT.fullmatch(syntax.value)):
        raise UnsupportedError
    return int(match[1], 0)


class Expressions:
    """A variable of type int or unsigned is stored in 32 bits, whichever width it has."""

    def __init__(self, int_bits: int, variables: Mapping[str, Variable]) -> None:
        self._int = Type(int_bits, signed=True)
        self._variables = variables

    def assignment(self, place: Syntax | Variable, value: Syntax) -> tuple[str | Node, Node]:
        """A variable's name or an address, and what is stored there."""
        if isinstance(place, c_ast.ID):
            place = self._variable(place)
        if not isinstance(place, Variable):
            address = self._address(place)
            return address, _converted(self.value(value), Type(8 * address.type.element_bytes))
        if place.is_array:
            raise UnsupportedError
        return place.name, _converted(_converted(self.value(value), self._type(place.type)), _stored_type(place.type))

    def value(self, syntax: Syntax | Variable) -> Node:
        if isinstance(syntax, c_ast.ID):
            syntax = self._variable(syntax)
        match syntax:
            case Variable(name, kind, is_array):
                stored = Node("array" if is_array else "variable", _stored_type(kind), (name,))
                return _converted(stored, self._type(kind))
            case c_ast.Constant():
                return self._constant(syntax)
            case c_ast.Cast():
                return _converted(self.value(syntax.expr), self._type(declared_type(syntax.to_type.type)))
            case c_ast.ArrayRef() | c_ast.UnaryOp(op="*"):
                address = self._address(syntax)
                return Node("load", Type(8 * address.type.element_bytes), address.operands)
            case c_ast.UnaryOp(op="&"):
                return self._address(syntax.expr)
            case c_ast.UnaryOp(op="~"):
                operand = self._promoted(self.value(syntax.expr))
                return Node("complement", operand.type, (operand,))
            case c_ast.UnaryOp(op="-"):
                return self._binary("-", _number(0, self._int), self.value(syntax.expr))
            case c_ast.UnaryOp(op="!"):
                return self._binary("==", self.value(syntax.expr), _number(0, self._int))
            case c_ast.BinaryOp():
                return self._binary(syntax.op, self.value(syntax.left), self.value(syntax.right))
        raise UnsupportedError

    def _variable(self, syntax: Syntax) -> Variable:
        if syntax.name not in self._variables:
            raise NotProvedError("instructions", f"{syntax.name} is no variable or table")
        return self._variables[syntax.name]

    def _type(self, kind: str | PointerType) -> Type | PointerType:
        return Type(self._int.bits, kind == "int") if kind in ("int", "unsigned") else _stored_type(kind)

    def _constant(self, syntax: Syntax) -> Node:
        """C99 6.4.4.1. Whichever width long has, the first type that fits has the same width."""
        value, text = literal(syntax), syntax.value.lower()
        for bits in (self._int.bits, 32, 64):
            if not text.endswith("u") and value >> bits - 1 == 0:
                return _number(value, Type(bits, signed=True))
            if (text.endswith("u") or text.startswith("0x")) and value >> bits == 0:
                return _number(value, Type(bits))
        raise NotProvedError("instructions", "this constant fits no type")

    def _address(self, syntax: Syntax) -> Node:
        if isinstance(syntax, c_ast.ArrayRef):
            return _moved(self.value(syntax.name), self.value(syntax.subscript), 1)
        if isinstance(syntax, c_ast.UnaryOp) and syntax.op == "*":
            return _moved(self.value(syntax.expr), _number(0, _WIDEST), 1)
        raise UnsupportedError

    def _promoted(self, node: Node) -> Node:
        return _converted(node, self._int) if _integer(node).type.bits < self._int.bits else node

    def _binary(self, operator: str, x: Node, y: Node) -> Node:
        if isinstance(x.type, PointerType):
            if operator in COMPARISONS and x.type == y.type:
                return Node("comparison", self._int, (operator, x, y))
            if operator not in ("+", "-"):
                raise UnsupportedError
            return _moved(x, y, 1 if operator == "+" else -1)
        x, y = self._promoted(x), self._promoted(y)
        if operator in ("<<", ">>"):
            return Node("shift", x.type, (operator, x, _as_count(y)))
        # The usual arithmetic conversions: the wider type wins, and unsigned wins a tie.
        kind = max(x.type, y.type, key=lambda each: (each.bits, not each.signed))
        operands = operator, _converted(x, kind), _converted(y, kind)
        if operator in COMPARISONS:
            return Node("comparison", self._int, operands)
        if operator not in _ARITHMETIC:
            raise UnsupportedError
        return Node(_ARITHMETIC[operator], kind, operands)


def _stored_type(kind: str | PointerType) -> Type | PointerType:
    return kind if isinstance(kind, PointerType) else Type(8 * ELEMENT_BYTES.get(kind, 4), kind == "int")


def _number(value: int, kind: Type) -> Node:
    return Node("number", kind, (value,))


def _integer(node: Node) -> Node:
    if not isinstance(node.type, Type):
        raise NotProvedError("value", "an address is used as data")
    return node


def _as_count(node: Node) -> Node:
    return _converted(node, _WIDEST) if node.operation == "number" else _integer(node)


def _moved(pointer: Node, index: Node, direction: int) -> Node:
    if not isinstance(pointer.type, PointerType):
        raise UnsupportedError
    return Node("moved", pointer.type, (pointer, _as_count(index), direction))


def _converted(node: Node, kind: Type | PointerType) -> Node:
    if node.type == kind:
        return node
    if isinstance(kind, PointerType):
        raise NotProvedError("memory", "a pointer is made from another type")
    if node.operation == "number" and node.operands[0] >> kind.bits - kind.signed == 0:
        return _number(node.operands[0], kind)
    return Node("conversion", kind, (_integer(node),))
