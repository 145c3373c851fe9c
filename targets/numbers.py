"""Parses numbers as people write them: hex, decimal, arithmetic, and sizes with a unit."""

import re

from limbsmith.targets.errors import BadInputError, quoted

MIN_BITS = 8
MAX_BITS = 8192
# 2^8192 - 1 passes through a value that is one bit over the limit.
_WORKING_BITS = MAX_BITS + 1
_MAX_DEPTH = 50
_MAX_TOKENS = 4096
_TOKEN = re.compile(r"0x[0-9a-f]+|[0-9]+|\*\*|\S")
_UNITS = {"": 1, "b": 1, "k": 1 << 10, "kb": 1 << 10, "kib": 1 << 10, "m": 1 << 20, "mb": 1 << 20, "mib": 1 << 20}


def parse_size(text: str | int) -> int:
    if isinstance(text, int) and text.bit_length() > MAX_BITS:
        raise _too_large()
    match = re.fullmatch(r"([0-9]{1,12})\s*([a-z]*)", str(text).strip().lower())
    if not match or match[2] not in _UNITS:
        raise BadInputError(f"Cannot read the size {quoted(text)}; write it like 24576, 24k or 24 KiB.")
    return int(match[1]) * _UNITS[match[2]]


def parse_integer(text: str) -> int:
    """Hex with 0x or with a letter in it, decimal, or an expression in + - * ^ and brackets."""
    lowered = text.lower().replace("\N{MINUS SIGN}", "-")
    digits = re.sub(r"[\s_:]", "", lowered)
    if re.fullmatch(r"(0x)?[0-9a-f]+", digits):
        is_hex = ":" in lowered or not digits.isdigit()
        value = _literal("0x" + digits.removeprefix("0x") if is_hex else digits)
    else:
        value = _Expression(text, _TOKEN.findall(lowered)).evaluate()
    if value.bit_length() > MAX_BITS:
        raise _too_large()
    return value


def _too_large() -> BadInputError:
    return BadInputError(f"The number is larger than the limit of {MAX_BITS} bits.")


def _literal(token: str) -> int:
    digits = token.removeprefix("0x").lstrip("0") or "0"
    if len(digits) > _WORKING_BITS // 3:
        raise _too_large()
    return _limited(int(digits, 16 if token.startswith("0x") else 10))


def _limited(value: int) -> int:
    if value.bit_length() > _WORKING_BITS:
        raise _too_large()
    return value


class _Expression:
    def __init__(self, text: str, tokens: list[str]) -> None:
        if len(tokens) > _MAX_TOKENS:
            raise BadInputError(f"The expression is longer than the limit of {_MAX_TOKENS} numbers and signs.")
        self._text = text
        self._pending = tokens[::-1]

    def evaluate(self) -> int:
        value = self._sum(0)
        if self._pending:
            raise self._unreadable()
        return value

    def _unreadable(self) -> BadInputError:
        return BadInputError(
            f"Cannot read the number {quoted(self._text)}; write hex (0xfb), decimal, or an expression (2^255-19)."
        )

    def _accept(self, *tokens: str) -> str | None:
        return self._pending.pop() if self._pending and self._pending[-1] in tokens else None

    def _sum(self, depth: int) -> int:
        value = -self._product(depth) if self._accept("-") else self._product(depth)
        while sign := self._accept("+", "-"):
            term = self._product(depth)
            value = _limited(value + term if sign == "+" else value - term)
        return value

    def _product(self, depth: int) -> int:
        value = self._power(depth)
        while self._accept("*"):
            value = _limited(value * self._power(depth))
        return value

    def _power(self, depth: int) -> int:
        if depth > _MAX_DEPTH:
            raise BadInputError(f"The expression nests deeper than the limit of {_MAX_DEPTH} levels.")
        base = self._operand(depth)
        if not self._accept("^", "**"):
            return base
        exponent = self._power(depth + 1)
        if exponent < 0:
            raise self._unreadable()
        if max(base.bit_length() - 1, 1) * exponent > _WORKING_BITS:
            raise _too_large()
        return _limited(base**exponent)

    def _operand(self, depth: int) -> int:
        if self._accept("("):
            value = self._sum(depth + 1)
            if self._accept(")"):
                return value
        elif self._pending and self._pending[-1][0] in "0123456789":
            return _literal(self._pending.pop())
        raise self._unreadable()
