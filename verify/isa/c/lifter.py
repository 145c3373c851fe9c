"""Runs a strict subset of C on symbols: declarations, assignments, calls of proved helpers, and a return."""

import dataclasses
import re
from collections.abc import Mapping
from typing import NamedTuple

from pycparser import c_ast

from limbsmith.targets.contract import Contract
from limbsmith.targets.target import Target
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.graph import Datum, Logic, Pointer, Unknown
from limbsmith.verify.isa.c.integers import Arithmetic, Integer, Number, Sum, Type, integer
from limbsmith.verify.isa.c.source import EXACT_TYPES, Source, Syntax
from limbsmith.verify.lifter import Decoded, Lifted, Lifter, UnsupportedError
from limbsmith.verify.memory import STACK

_LOGIC: dict[str, Logic] = {"&": "and", "|": "or", "^": "xor"}
_BRANCHING_OPERATORS = ("&&", "||", "!", "==", "!=", "<", "<=", ">", ">=")
_BRANCHES = (c_ast.If, c_ast.For, c_ast.While, c_ast.DoWhile, c_ast.Switch, c_ast.Goto, c_ast.TernaryOp)
CONSTANT = re.compile(r"(0x[0-9a-f]+|0|([1-9][0-9]*))(u?)", re.I)
# Unlike any macro or type of stdint.h, and any helper.
NAME = re.compile(r"[a-z](_?[a-z0-9])*(?<!_t)")


class Array(NamedTuple):
    start: Pointer
    limbs: int


class CLifter(Lifter):
    """Expressions have no side effects in this subset, so their order of evaluation cannot matter."""

    def __init__(
        self,
        contract: Contract,
        target: Target,
        source: Source,
        int_bits: int,
        neighbours: Mapping[int, Contract] | None = None,
    ) -> None:
        super().__init__(contract, target, source.decode)
        self._source = source
        self._functions = {kernel.symbol: address for address, kernel in (neighbours or {}).items()} | source.functions
        self._int_bits = int_bits
        self._limb = Type(8 * contract.limb_bytes)
        self._arithmetic = Arithmetic(self.graph, int_bits, contract.limb_bits)
        self._types: dict[str, Type] = {}
        self._values: dict[str, Integer] = {}
        self._arrays: dict[str, Array] = {}
        self._arguments: list[Datum] = []
        self._returns: Type | None = None
        self._result: Datum = Unknown("a return that has no value")

    def perform(self, step: Decoded) -> None:
        syntax = self._source.statements[step.address].syntax
        try:
            self._statement(syntax)
        except RecursionError:
            raise NotProvedError("instructions", "the expression is nested too deeply") from None

    def check_convention(self) -> None:
        """The heading has been held to the prototype, and the rest is the compiler's."""

    def returned(self) -> list[Datum]:
        return [self._result]

    def hand_over(self, count: int) -> list[Datum]:
        return self._arguments

    def lifted(self) -> Lifted:
        return dataclasses.replace(super().lifted(), int_bits=self._int_bits)

    # Statements

    def _statement(self, syntax: Syntax) -> None:
        if isinstance(syntax, c_ast.Assignment) and syntax.op == "=":
            self._assign(syntax.lvalue, self._value(syntax.rvalue))
        elif isinstance(syntax, c_ast.FuncDef):
            self._enter(syntax.decl)
        elif isinstance(syntax, c_ast.Decl):
            self._declare(syntax)
        elif isinstance(syntax, c_ast.FuncCall):
            self._call(syntax)
        elif isinstance(syntax, c_ast.Return):
            self._return(syntax.expr)
        elif isinstance(syntax, c_ast.Cast) and type_name(syntax.to_type.type) == "void":
            self._array(syntax.expr)
        elif not isinstance(syntax, c_ast.EmptyStatement):
            raise _refusal(syntax)

    def _enter(self, heading: Syntax) -> None:
        contract, function = self.contract, heading.type
        parameters = require_heading(heading, contract)
        for parameter, (region, limbs) in zip(parameters, contract.arrays.items(), strict=False):
            self._arrays[self._new_name(parameter)] = Array(Pointer(region, 0), limbs)
        for wire in self.selector(1, self._int_bits):
            self._types[name := self._new_name(parameters[-1])] = Type(self._int_bits)
            self._values[name] = integer(self._types[name], wire)
        if contract.kind.returns != "void":
            self._returns = self._type(function.type)

    def _new_name(self, declaration: Syntax) -> str:
        name: str = declaration.name or ""
        if name in self._types or name in self._arrays or not NAME.fullmatch(name):
            raise NotProvedError("instructions", f"the name '{name}' is in use, or could be a macro, type or helper")
        return name

    def _declare(self, declaration: Syntax) -> None:
        name, declared = self._new_name(declaration), declaration.type
        if declaration.storage or declaration.funcspec:
            raise UnsupportedError
        if isinstance(declared, c_ast.ArrayDecl):
            if declaration.init or not isinstance(declared.dim, c_ast.Constant):
                raise UnsupportedError
            if self._type(declared.type) != self._limb:
                raise NotProvedError("memory", f"{name} is not an array of limbs")
            limbs = self._index(declared.dim)
            self.memory.move_stack(self.memory.stack_floor - limbs * self.contract.limb_bytes)
            self._arrays[name] = Array(Pointer(STACK, self.memory.stack_floor), limbs)
            return
        self._types[name] = self._type(declared)
        if declaration.init:
            self._assign(c_ast.ID(name), self._value(declaration.init))

    def _assign(self, place: Syntax, value: Integer) -> None:
        if isinstance(place, c_ast.ArrayRef):
            address = self._element(place.name, self._index(place.subscript), 1)
            self.memory.store(address, self.contract.limb_bytes, self._normalised(value))
        elif isinstance(place, c_ast.ID) and place.name in self._types:
            kind = self._types[place.name]
            value = self._arithmetic.convert(value, kind)
            if kind == self._limb:
                value = integer(kind, self._arithmetic.evaluate(value))
            self._values[place.name] = value
        else:
            raise UnsupportedError

    def _normalised(self, value: Integer) -> Number:
        """The contracts, the helpers' too, speak of arrays whose limbs are below the radix."""
        limb = self._arithmetic.evaluate(self._arithmetic.convert(value, self._limb))
        if not Sum.of(limb).fits(self.contract.limb_bits):
            raise NotProvedError("range", f"the stored limb may have more than {self.contract.limb_bits} bits")
        return limb

    def _call(self, call: Syntax) -> None:
        name = call.name.name if isinstance(call.name, c_ast.ID) else ""
        address = None if name in self._types or name in self._arrays else self._functions.get(name)
        if address is None or (callee := self.callees.get(address) or self.link(address)) is None:
            raise NotProvedError("instructions", "it calls a function that has not been proved")
        arguments, lengths = call.args.exprs if call.args else [], callee.contract.arrays.values()
        if len(arguments) != len(lengths):
            raise UnsupportedError
        self._arguments = []
        for argument, limbs in zip(arguments, lengths, strict=True):
            moved = isinstance(argument, c_ast.BinaryOp) and argument.op == "+"
            array, start = (argument.left, self._index(argument.right)) if moved else (argument, 0)
            self._arguments.append(self._element(array, start, limbs))
        self.call_by_contract(address)

    def _return(self, expression: Syntax) -> None:
        if expression is not None:
            if self._returns is None:
                raise UnsupportedError
            self._result = self._arithmetic.evaluate(self._arithmetic.convert(self._value(expression), self._returns))
        self.next_address = None

    # Expressions

    def _type(self, declared: Syntax) -> Type:
        name = type_name(declared)
        if name in EXACT_TYPES:
            return Type(EXACT_TYPES[name])
        if name not in ("int", "unsigned"):
            raise UnsupportedError
        return Type(self._int_bits, signed=name == "int")

    def _array(self, syntax: Syntax) -> Array:
        if not isinstance(syntax, c_ast.ID) or syntax.name not in self._arrays:
            raise UnsupportedError
        return self._arrays[syntax.name]

    def _index(self, syntax: Syntax) -> int:
        value = self._value(syntax)
        if value.total.least != value.total.most:
            raise NotProvedError("timing", "the address depends on the data")
        return value.total.least % (1 << value.bits) if value.wraps else value.total.least

    def _element(self, syntax: Syntax, index: int, limbs: int) -> Datum:
        array = self._array(syntax)
        if not 0 <= index <= array.limbs - limbs:
            outside = index if index < 0 else index + limbs - 1
            raise NotProvedError("memory", f"index {outside} is outside the {array.limbs} limbs of {syntax.name}")
        return self.moved(array.start, index * self.contract.limb_bytes)

    def _value(self, syntax: Syntax) -> Integer:
        arithmetic = self._arithmetic
        if isinstance(syntax, c_ast.ID) and syntax.name in self._types:
            if syntax.name not in self._values:
                raise NotProvedError("value", f"{syntax.name} is read before it is set")
            return self._values[syntax.name]
        if isinstance(syntax, c_ast.Cast):
            return arithmetic.convert(self._value(syntax.expr), self._type(syntax.to_type.type))
        if isinstance(syntax, c_ast.Constant) and (match := CONSTANT.fullmatch(syntax.value)):
            return arithmetic.constant(int(match[1], 0), unsigned=bool(match[3]), decimal=bool(match[2]))
        if isinstance(syntax, c_ast.ArrayRef):
            address = self._element(syntax.name, self._index(syntax.subscript), 1)
            limb = self.memory.load(address, self.contract.limb_bytes)
            if not isinstance(limb, Number):
                raise NotProvedError("value", f"a limb of {syntax.name.name} is read before it is set")
            return integer(self._limb, limb)
        if isinstance(syntax, c_ast.BinaryOp) and syntax.op in ("+", "-", "*", "<<", ">>", *_LOGIC):
            x, y = self._value(syntax.left), self._value(syntax.right)
            if syntax.op in ("+", "-"):
                return arithmetic.add(x, y, 1 if syntax.op == "+" else -1)
            if syntax.op in _LOGIC:
                return arithmetic.logic(_LOGIC[syntax.op], x, y)
            return arithmetic.multiply(x, y) if syntax.op == "*" else arithmetic.shift(x, y, left=syntax.op == "<<")
        raise _refusal(syntax)


def require_heading(heading: Syntax, contract: Contract) -> list[Syntax]:
    """Returns the parameters, if they and the rest of the heading are the contract's."""
    function = heading.type
    if not isinstance(function, c_ast.FuncDecl) or heading.funcspec:
        raise UnsupportedError
    parameters = function.args.params if function.args else []
    limb = f"uint{8 * contract.limb_bytes}_t *"
    wanted = [f"const {limb}" if name in contract.input_arrays else limb for name in contract.arrays]
    wanted += ["unsigned"] * bool(contract.kind.selector)
    storage = ["static"] * ("__" in contract.symbol)
    found = heading.storage, type_name(function.type), [parameter_type(each) for each in parameters]
    if found != (storage, contract.kind.returns, wanted):
        prototype = " ".join([*storage, contract.kind.returns, f"{contract.symbol}({', '.join(wanted)})"])
        raise NotProvedError("abi", f"the function is not declared as {prototype}")
    return list(parameters)


def _refusal(syntax: Syntax) -> Exception:
    if isinstance(syntax, _BRANCHES) or getattr(syntax, "op", None) in _BRANCHING_OPERATORS:
        return NotProvedError("timing", "the code may branch here")
    return UnsupportedError()


def type_name(declared: Syntax) -> str:
    """Of a plain type, without const or volatile, which change no value."""
    if not isinstance(declared, c_ast.TypeDecl) or not isinstance(declared.type, c_ast.IdentifierType):
        raise UnsupportedError
    if not set(declared.quals) <= {"const", "volatile"}:
        raise UnsupportedError
    return " ".join(declared.type.names).replace("unsigned int", "unsigned")


def parameter_type(parameter: Syntax) -> str:
    """`restrict` would forbid overlaps that the contract allows, and an array's length could hide a side effect."""
    if not isinstance(parameter, c_ast.Decl) or parameter.storage:
        raise UnsupportedError
    declared = parameter.type
    is_array = isinstance(declared, c_ast.ArrayDecl) and isinstance(declared.dim, c_ast.Constant)
    if (is_array and not declared.dim_quals) or (isinstance(declared, c_ast.PtrDecl) and not declared.quals):
        name = type_name(declared.type)
        return " ".join([*declared.type.quals, name, "*"])
    return type_name(declared)
