"""C's operators on bits that may be unknown. What is undefined, or up to the compiler, is refused."""

from limbsmith.verify.ciphers.terms import Bits, Terms, constant, invert, shift_left, shift_right, value_of
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.isa.c.integers import Type


def extended(bits: Bits, kind: Type, width: int) -> Bits:
    return bits + (bits[-1] if kind.signed else 0,) * (width - len(bits))


def narrowed(exact: Bits, kind: Type) -> Bits:
    """`exact` is in two's complement, and wider than the type."""
    if kind.signed and len(set(exact[kind.bits - 1 :])) > 1:
        raise NotProvedError("value", f"a signed value of {kind.bits} bits may overflow")
    return exact[: kind.bits]


def number_of(bits: Bits, kind: Type) -> int | None:
    number = value_of(bits)
    return number if number is None or not kind.signed else number - (bits[-1] << kind.bits)


def converted(bits: Bits, source: Type, kind: Type) -> Bits:
    return narrowed(extended(bits, source, max(source.bits, kind.bits) + 1), kind)


def added(terms: Terms, x: Bits, y: Bits, kind: Type, subtract: bool) -> Bits:
    x, y = (extended(each, kind, kind.bits + kind.signed) for each in (x, y))
    return narrowed(terms.add(x, invert(y) if subtract else y, int(subtract))[0], kind)


def multiplied(terms: Terms, x: Bits, y: Bits, kind: Type) -> Bits:
    width = kind.bits << kind.signed
    for bits, factor in (x, number_of(y, kind)), (y, number_of(x, kind)):
        if factor is not None:
            if (number := number_of(bits, kind)) is not None:
                return narrowed(constant(number * factor, width), kind)
            # Any other product may take a time that depends on the data.
            if factor > 0 and factor & factor - 1 == 0:
                return narrowed(shift_left(extended(bits, kind, width), factor.bit_length() - 1), kind)
    raise NotProvedError("timing", "the verifier accepts a product of data only with a power of two")


def shifted(bits: Bits, kind: Type, count: int | None, left: bool) -> Bits:
    if count is None:
        raise NotProvedError("timing", "the length of a shift depends on the data")
    if not 0 <= count < kind.bits:
        raise NotProvedError("value", f"a shift by {count} is undefined on a type of {kind.bits} bits")
    if kind.signed and any(bits[-1 - count * left :]):
        raise NotProvedError("value", f"a shift may reach the sign of a value of {kind.bits} bits")
    return shift_left(bits, count) if left else shift_right(bits, count)
