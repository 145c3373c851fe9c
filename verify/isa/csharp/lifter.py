"""Runs a subset of C# on symbols: declarations, assignments, calls of primitives or proved methods, a return."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from limbsmith.targets.contract import Contract
from limbsmith.targets.target import Target
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.graph import Datum, Pointer, Unknown
from limbsmith.verify.isa.c.integers import Number
from limbsmith.verify.isa.csharp import primitives, syntax
from limbsmith.verify.isa.csharp.integers import ManagedArithmetic, Value, known, literal, value_of
from limbsmith.verify.isa.csharp.source import Source
from limbsmith.verify.isa.csharp.syntax import POINTER, SPAN, Expression, Statement, TypeName
from limbsmith.verify.lifter import Decoded, Lifter, UnsupportedError
from limbsmith.verify.memory import STACK

_RETURNS = {"void": "void", "unsigned": "uint", "int": "int"}


class Array(NamedTuple):
    start: Pointer
    limbs: int
    type: TypeName


class CSharpLifter(Lifter):
    """A primitive is the whole right side of an assignment, so no other expression has a side effect."""

    def __init__(
        self,
        contract: Contract,
        target: Target,
        source: Source,
        methods: Mapping[str, int],
        heading_at: Callable[[int], syntax.Heading],
    ) -> None:
        super().__init__(contract, target, source.decode)
        self._source = source
        self._methods = methods
        self._heading_at = heading_at
        self._limb = "ulong" if contract.limb_bytes == 8 else "uint"
        self._arithmetic = ManagedArithmetic(self.graph, contract.limb_bits)
        self._types: dict[str, str] = {}
        self._values: dict[str, Value] = {}
        self._arrays: dict[str, Array] = {}
        self._arguments: list[Datum] = []
        self._result: Datum = Unknown("a return that has no value")

    def perform(self, step: Decoded) -> None:
        try:
            self._statement(self._source.statements[step.address][0])
        except RecursionError:
            raise NotProvedError("instructions", "the expression is nested too deeply") from None

    def check_convention(self) -> None:
        """The heading has been held to the contract, and the rest is the runtime's."""

    def returned(self) -> list[Datum]:
        return [self._result]

    def hand_over(self, count: int) -> list[Datum]:
        return self._arguments

    # Statements

    def _statement(self, statement: Statement) -> None:
        match statement:
            case syntax.Assignment(place, "", value):
                self._assign(place, self._right_side(value))
            case syntax.Assignment(place, operator, value):
                self._assign(place, self._value(syntax.Binary(operator, place, value)))
            case syntax.Heading():
                self._enter(statement)
            case syntax.Declaration():
                self._declare(statement)
            case syntax.Call(None, method, arguments):
                self._call(method, arguments)
            case syntax.Return(value):
                self._return(value)
            case _:
                raise UnsupportedError

    def _enter(self, heading: syntax.Heading) -> None:
        contract, kinds = self.contract, [kind for kind, _ in heading.parameters]
        holder = SPAN if kinds and kinds[0].holder == SPAN else POINTER
        wanted = [TypeName(self._limb, holder)] * len(contract.arrays)
        wanted += [TypeName("uint")] * bool(contract.kind.selector)
        if (heading.returns, kinds) != (returns := _RETURNS[contract.kind.returns], wanted):
            signature = f"{returns} {contract.symbol}({', '.join(map(str, wanted))})"
            raise NotProvedError("abi", f"the method is not declared as {signature}")
        for (kind, name), (region, limbs) in zip(heading.parameters, contract.arrays.items(), strict=False):
            self._arrays[self._new_name(name)] = Array(Pointer(region, 0), limbs, kind)
        for wire in self.selector(1, 32):
            self._types[name := self._new_name(heading.parameters[-1][1])] = "uint"
            self._values[name] = value_of("uint", wire)

    def _new_name(self, name: str) -> str:
        if self._is_local(name) or name == primitives.OWNER:
            raise NotProvedError("instructions", f"the name '{name}' is in use")
        return name

    def _is_local(self, name: str) -> bool:
        return name in self._types or name in self._arrays

    def _declare(self, declaration: syntax.Declaration) -> None:
        kind, name, value = declaration.type, self._new_name(declaration.name), declaration.value
        if not kind.holder:
            self._types[name] = kind.element
            if value:
                self._assign(syntax.Name(name), self._right_side(value))
            return
        if not isinstance(value, syntax.Allocation):
            raise UnsupportedError
        if not kind.element == value.element == self._limb or (limbs := self._index(value.length)) < 1:
            raise NotProvedError("memory", f"{name} is not an array of limbs")
        self.memory.move_stack(self.memory.stack_floor - limbs * self.contract.limb_bytes)
        self._arrays[name] = Array(Pointer(STACK, self.memory.stack_floor), limbs, kind)

    def _assign(self, place: syntax.Name | syntax.Element, value: Value) -> None:
        arithmetic = self._arithmetic
        if isinstance(place, syntax.Element):
            address = self._element(place.array, self._index(place.index), 1)
            self.memory.store(address, self.contract.limb_bytes, self._number(value, self._limb))
        elif (kind := self._types.get(place.text)) is None:
            raise UnsupportedError
        elif kind == self._limb:
            self._values[place.text] = value_of(kind, self._number(value, kind))
        else:
            # A wider sum stays whole, so that its two halves become one node of the graph.
            self._values[place.text] = arithmetic.implicit(value, kind)._replace(constant=False)

    def _call(self, method: str, arguments: list[Expression]) -> None:
        address = None if self._is_local(method) else self._methods.get(method)
        if address is None or (callee := self.callees.get(address) or self.link(address)) is None:
            raise NotProvedError("instructions", "it calls a method that has not been proved")
        lengths = callee.contract.arrays.values()
        if len(arguments) != len(lengths):
            raise UnsupportedError
        places = list(map(self._array_argument, arguments))
        # With the very types of the parameters, no overload can be a better match.
        if [self._array(name).type for name, _ in places] != [kind for kind, _ in self._heading_at(address).parameters]:
            raise NotProvedError("abi", f"the arguments do not have the types that {method} takes")
        self._arguments = [self._element(*place, limbs) for place, limbs in zip(places, lengths, strict=True)]
        self.call_by_contract(address)

    def _array_argument(self, argument: Expression) -> tuple[str, int]:
        """An array, and the index at which the callee's view of it starts."""
        match argument:
            case syntax.Name(name):
                return name, 0
            case syntax.Binary("+", syntax.Name(name), start) if self._array(name).type.holder == POINTER:
                return name, self._index(start)
            case syntax.Call(str(name), "Slice", [start]) if self._array(name).type.holder == SPAN:
                return name, self._index(start)
        raise UnsupportedError

    def _return(self, expression: Expression | None) -> None:
        if expression is not None:
            if (kind := _RETURNS[self.contract.kind.returns]) == "void":
                raise UnsupportedError
            self._result = self._number(self._value(expression), kind)
        self.next_address = None

    # Expressions

    def _number(self, value: Value, kind: str) -> Number:
        return self._arithmetic.evaluate(self._arithmetic.implicit(value, kind))

    def _array(self, name: str) -> Array:
        if name not in self._arrays:
            raise UnsupportedError
        return self._arrays[name]

    def _index(self, expression: Expression) -> int:
        value = self._value(expression)
        if (index := known(value)) is None:
            raise NotProvedError("timing", "the address depends on the data")
        if not value.constant:
            raise NotProvedError("instructions", "the verifier accepts only a constant expression as an index")
        return index

    def _element(self, name: str, index: int, limbs: int) -> Datum:
        array = self._array(name)
        if not 0 <= index <= array.limbs - limbs:
            outside = index if index < 0 else index + limbs - 1
            raise NotProvedError("memory", f"index {outside} is outside the {array.limbs} limbs of {name}")
        return self.moved(array.start, index * self.contract.limb_bytes)

    def _right_side(self, expression: Expression) -> Value:
        match expression:
            case syntax.Call(primitives.OWNER, "High", [_, _] as operands):
                return value_of("ulong", self._primitive("Multiply", operands)[1])
            case syntax.Call(primitives.OWNER, method, [*operands, syntax.Out(name)]):
                if self._types.get(name) != "ulong":
                    raise UnsupportedError
                low, high = self._primitive(method, operands)
                self._values[name] = value_of("ulong", high)
                return value_of("ulong", low)
        return self._value(expression)

    def _primitive(self, method: str, operands: list[Expression]) -> tuple[Number, Number]:
        return primitives.apply(self.graph, method, [self._number(self._value(each), "ulong") for each in operands])

    def _value(self, expression: Expression) -> Value:
        match expression:
            case syntax.Name(name) if name in self._types:
                if name not in self._values:
                    raise NotProvedError("value", f"{name} is read before it is set")
                return self._values[name]
            case syntax.Binary(operator, left, right):
                return self._arithmetic.binary(operator, self._value(left), self._value(right))
            case syntax.Literal(number, suffix):
                return literal(number, suffix)
            case syntax.Cast(kind, operand):
                return self._arithmetic.cast(self._value(operand), kind)
            case syntax.Element(name, index):
                limb = self.memory.load(self._element(name, self._index(index), 1), self.contract.limb_bytes)
                if not isinstance(limb, Number):
                    raise NotProvedError("value", f"a limb of {name} is read before it is set")
                return value_of(self._limb, limb)
            case syntax.Unary(operator, operand):
                return self._arithmetic.unary(operator, self._value(operand))
        raise UnsupportedError
