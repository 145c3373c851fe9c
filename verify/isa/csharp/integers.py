"""C#'s integer arithmetic on symbols, unchecked (ECMA-334: Numeric promotions, Shift operators, Conversions).

A signed value is held as its two's complement. Only widening and a right shift can tell the difference, and the rest is
the arithmetic of C's unsigned types.
"""

from typing import NamedTuple

from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.graph import Graph, Logic
from limbsmith.verify.isa.c.integers import Arithmetic, Integer, Number, Sum, Type, integer

BITS = {"byte": 8, "ushort": 16, "int": 32, "uint": 32, "long": 64, "ulong": 64}
_SIGNED = ("int", "long")
# Overload resolution takes the first of these that both operands convert to.
_OPERAND_TYPES = ("int", "uint", "long", "ulong")
_LITERAL_TYPES = {"": _OPERAND_TYPES, "u": ("uint", "ulong"), "l": ("long", "ulong"), "ul": ("ulong",)}
_LOGIC: dict[str, Logic] = {"&": "and", "|": "or", "^": "xor"}


class Value(NamedTuple):
    """Only a constant expression is `constant`. A variable is not, whatever it holds, and converts less freely."""

    type: str
    pattern: Integer
    constant: bool = False


def value_of(kind: str, number: Number) -> Value:
    return Value(kind, integer(Type(BITS[kind]), number))


def literal(number: int, suffix: str) -> Value:
    for kind in _LITERAL_TYPES[suffix]:
        if number >> _magnitude_bits(kind) == 0:
            return value_of(kind, number)._replace(constant=True)
    raise NotProvedError("instructions", "this constant fits no type")


def _magnitude_bits(kind: str) -> int:
    return BITS[kind] - (kind in _SIGNED)


def known(x: Value) -> int | None:
    total, bits = x.pattern.total, BITS[x.type]
    if total.least != total.most:
        return None
    number = total.least % (1 << x.pattern.bits)
    return number - (1 << bits) if number >> _magnitude_bits(x.type) else number


def _converts_implicitly(x: Value, kind: str) -> bool:
    if _magnitude_bits(x.type) <= _magnitude_bits(kind) and (kind in _SIGNED or x.type not in _SIGNED):
        return True
    number = known(x) if x.constant and (x.type == "int" or (x.type, kind) == ("long", "ulong")) else None
    return number is not None and number >= 0 and number >> _magnitude_bits(kind) == 0


class ManagedArithmetic:
    def __init__(self, graph: Graph, limb_bits: int) -> None:
        self.unsigned = Arithmetic(graph, BITS["int"], limb_bits)

    def evaluate(self, x: Value) -> Number:
        return self.unsigned.evaluate(x.pattern)

    def cast(self, x: Value, kind: str) -> Value:
        pattern = self.unsigned.convert(x.pattern, Type(BITS[kind]))
        if x.type in _SIGNED and BITS[kind] > BITS[x.type]:
            pattern = self._extended(pattern, self._sign(x), BITS[x.type])
        return Value(kind, pattern, x.constant)

    def implicit(self, x: Value, kind: str) -> Value:
        if not _converts_implicitly(x, kind):
            raise NotProvedError("instructions", f"a value of type {x.type} needs a cast to become {kind}")
        return self.cast(x, kind)

    def unary(self, operator: str, x: Value) -> Value:
        x = self._promoted(x)
        if operator == "~":
            ones = value_of(x.type, (1 << BITS[x.type]) - 1)._replace(constant=True)
            return self.binary("-", ones, x)
        if x.type not in _SIGNED:
            # It would be an error, or of a type that depends on how the operand is spelled.
            raise NotProvedError("instructions", "the verifier does not accept the negation of an unsigned value")
        return self.binary("-", literal(0, ""), x)

    def binary(self, operator: str, x: Value, y: Value) -> Value:
        constant = x.constant and y.constant
        if operator in ("<<", ">>"):
            x = self._promoted(x)
            return Value(x.type, self._shift(x, self.implicit(y, "int"), left=operator == "<<"), constant)
        kind = self._operand_type(x, y)
        first, second = self.cast(x, kind).pattern, self.cast(y, kind).pattern
        if operator == "&" and kind == "ulong" and y.constant and known(self.cast(y, kind)) == 0xFFFFFFFF:
            # As a cast, it shares its cut with a shift of the same word by 32.
            return self.cast(self.cast(Value(kind, first, constant), "uint"), kind)
        if operator in _LOGIC:
            return Value(kind, self.unsigned.logic(_LOGIC[operator], first, second), constant)
        if operator == "*":
            return Value(kind, self.unsigned.multiply(first, second), constant)
        return Value(kind, self.unsigned.add(first, second, 1 if operator == "+" else -1), constant)

    def _operand_type(self, *operands: Value) -> str:
        for kind in _OPERAND_TYPES:
            if all(_converts_implicitly(each, kind) for each in operands):
                return kind
        raise NotProvedError("instructions", "no operator takes a ulong and a signed value")

    def _promoted(self, x: Value) -> Value:
        return self.cast(x, self._operand_type(x))

    def _shift(self, x: Value, amount: Value, left: bool) -> Integer:
        if (count := known(amount)) is None:
            raise NotProvedError("timing", "the length of a shift depends on the data")
        bits = BITS[x.type]
        count %= bits
        shifted = self.unsigned.shift(x.pattern, integer(Type(32), count), left)
        if left or x.type not in _SIGNED or count == 0:
            return shifted
        sign = self.unsigned.evaluate(shifted) if count == bits - 1 else self._sign(x)
        return self._extended(shifted, sign, bits - count)

    def _sign(self, x: Value) -> Number:
        top = integer(Type(32), BITS[x.type] - 1)
        return self.unsigned.evaluate(self.unsigned.shift(x.pattern, top, left=False))

    def _extended(self, low: Integer, sign: Number, bits: int) -> Integer:
        """The low `bits`, with copies of their top one above them."""
        if sign == 0:
            return low
        if bits == 1:
            return Integer(low.type, Sum.of(sign).times(-1), low.type.bits)
        total = Sum.of(self.unsigned.evaluate(low)).plus(Sum.of(sign).times(-1 << bits))
        return Integer(low.type, total, low.type.bits)
