"""Arithmetic written as text, such as `a*b - 2*c`, which can be evaluated in any ring."""

import ast
import functools
import operator
import re
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

from limbsmith.targets.errors import BadInputError, quoted

OPERANDS = "abc"
_LONGEST = 100
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
}


@functools.cache
def parse(text: str) -> tuple[ast.expr, ...]:
    """One tree for each expression of a list with commas. Only `+`, `-`, `*`, `^2` and `/2` are allowed."""
    try:
        body = ast.parse(text.replace("^", "**"), mode="eval").body if len(text) <= _LONGEST else None
    except (SyntaxError, ValueError):
        body = None
    trees = tuple(body.elts) if isinstance(body, ast.Tuple) else (body,) if body else ()
    if not trees or not all(map(_is_arithmetic, trees)):
        raise BadInputError(f"Cannot read {quoted(text)}; use names, whole numbers, brackets, +, -, *, ^2 and /2.")
    return trees


def _is_arithmetic(tree: ast.expr) -> bool:
    match tree:
        case ast.BinOp(left, ast.Pow() | ast.Div(), ast.Constant(int(2))):
            return _is_arithmetic(left)
        case ast.BinOp(left, sign, right):
            return type(sign) in _OPERATORS and _is_arithmetic(left) and _is_arithmetic(right)
        case ast.Constant(value):
            return type(value) is int
    return isinstance(tree, ast.Name)


def names_in(text: str) -> list[str]:
    """In order of first appearance."""
    return list(_names_in(text))


@functools.cache
def _names_in(text: str) -> tuple[str, ...]:
    names = [node for tree in parse(text) for node in ast.walk(tree) if isinstance(node, ast.Name)]
    return tuple(dict.fromkeys(node.id for node in sorted(names, key=lambda node: node.col_offset)))


def in_operands(text: str) -> str:
    """With its names changed to a, b and c, in order of first appearance."""
    names = names_in(text)
    if len(names) > len(OPERANDS):
        raise BadInputError(f"{quoted(text)} has more than {len(OPERANDS)} operands.")
    return re.sub(r"[A-Za-z]\w*", lambda name: OPERANDS[names.index(name[0])], text)


def is_linear(text: str) -> bool:
    """Whether each of its terms is a multiple of one name. If so, it means the same at every scaling."""
    return all(_degrees(tree) == {1} for tree in parse(text))


def _degrees(tree: ast.expr) -> set[int]:
    match tree:
        case ast.BinOp(left, ast.Add() | ast.Sub(), right):
            return _degrees(left) | _degrees(right)
        case ast.BinOp(left, sign, right):
            factor = left if isinstance(sign, ast.Pow) else right
            return {first + second for first in _degrees(left) for second in _degrees(factor)}
    return {int(isinstance(tree, ast.Name))}


def evaluate(text: str, values: Mapping[str, Any], number: Callable[[Fraction], Any] = Fraction) -> list[Any]:
    """`number` brings a constant into the ring of the values."""

    def value(tree: ast.expr) -> Any:  # noqa: ANN401
        match tree:
            case ast.BinOp(left, ast.Pow()):
                base = value(left)
                return base * base
            case ast.BinOp(left, ast.Div()):
                return value(left) * number(Fraction(1, 2))
            case ast.BinOp(left, sign, right):
                return _OPERATORS[type(sign)](value(left), value(right))
            case ast.Constant(int(whole)):
                return number(Fraction(whole))
        assert isinstance(tree, ast.Name)
        return values[tree.id]

    return [value(tree) for tree in parse(text)]


def residue(value: Fraction, modulus: int) -> int:
    return value.numerator * pow(value.denominator, -1, modulus) % modulus
