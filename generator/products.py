"""Multiplies and squares by the method that the parameters name: in line, or through calls when operands are long."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from limbsmith.generator.algorithms import (
    carry_catcher,
    comba,
    hybrid,
    karatsuba,
    lazy_doubling,
    operand_caching,
    schoolbook,
)
from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Buffer, Span, Word
from limbsmith.generator.parameters import Parameters
from limbsmith.targets.contract import Contract


@dataclass(frozen=True)
class Method:
    """`multiply` takes the builder, a, b, the width and an addend."""

    multiply: Callable[[Builder, Sequence[Word], Sequence[Word], int, Sequence[Word]], list[Word]]
    # Operand words and accumulators that must stay in registers, for each unit of width; 0 if it has no width.
    registers_per_width: int
    square: Callable[[Builder, Sequence[Word], int], list[Word]] | None = None


METHODS = {
    "schoolbook": Method(schoolbook.multiply, 2),
    "comba": Method(lambda m, a, b, _width, addend: comba.multiply(m, a, b, addend), 0),
    "hybrid": Method(hybrid.multiply, 3),
    "carry-catcher": Method(carry_catcher.multiply, 5),
    "operand-caching": Method(operand_caching.multiply, 2),
    "lazy-doubling": Method(schoolbook.multiply, 2, lazy_doubling.square),
}


class Products:
    """`helpers` collects the routines that the code calls, which the caller must generate too."""

    def __init__(
        self,
        m: Builder,
        contract: Contract,
        parameters: Parameters,
        helper: Callable[[str, int], Contract] | None = None,
    ) -> None:
        """`helper` names the routine for an operation and a size, where that is not one of the kernel's own."""
        self.parameters = parameters
        self.helpers: dict[Contract, Parameters] = {}
        self._m = m
        self._helper = helper or contract.helper
        self._method = METHODS[parameters.method or "schoolbook"]
        self._width = parameters.hybrid_width or 1
        self._depth = parameters.karatsuba_depth or 0

    def unrolls(self, limbs: int) -> bool:
        return limbs <= max((self.parameters.unroll or 0) // self._m.limb_bits, 1)

    def multiply(self, a: Sequence[Word], b: Sequence[Word]) -> list[Word]:
        """a * b, for any lengths. Passing one list twice squares it."""
        if not self.unrolls(min(len(a), len(b))):
            return self._call(a, b, self._depth)[: len(a) + len(b)]
        self._m.comment(f"A product of {len(a)} by {len(b)} limbs")
        if a is b:
            return list(karatsuba.square(self._m, a, self._depth, self._square_leaf))
        return list(karatsuba.multiply(self._m, a, b, self._depth if len(a) == len(b) else 0, self._leaf))

    def _leaf(self, a: Sequence[Word], b: Sequence[Word], addend: Sequence[Word]) -> list[Word]:
        return self._method.multiply(self._m, a, b, self._width, addend)

    def _square_leaf(self, a: Sequence[Word]) -> list[Word]:
        return self._method.square(self._m, a, self._width) if self._method.square else self._leaf(a, a, ())

    def whole_routine(
        self, a: Sequence[Word], b: Sequence[Word], out: Buffer, gaps_in_place: bool = False
    ) -> list[Word]:
        """The body of `mul` or `sqr`. Long operands are halved once here, and again in each routine that this calls."""
        if self.unrolls(len(a)):
            return self.multiply(a, b)
        m, half = self._m, len(a) // 2
        depth = max(self._depth - 1, 0)
        a0, a1 = a[:half], a[half:]
        b0, b1 = (a0, a1) if a is b else (b[:half], b[half:])
        # These two go straight to their places. Coming first, they also show the prover each half as one number.
        low = self._call(a0, b0, depth, Span(out, 0, 2 * half))
        high = self._call(a1, b1, depth, Span(out, 2 * half, 2 * len(a1)))

        def product(x: Sequence[Word], y: Sequence[Word]) -> list[Word]:
            return low if x[0] is a0[0] else high if x[0] is a1[0] else self._call(x, y, depth)

        if self._depth and a is b:
            return list(karatsuba.square(m, a, 1, lambda x: product(x, x)))
        if self._depth:
            _, group = karatsuba.plan(m, len(a))

            def leaf(x: Sequence[Word], y: Sequence[Word], addend: Sequence[Word]) -> Iterable[Word]:
                return karatsuba.add(m, product(x, y), addend, group)

            return list(karatsuba.multiply(m, a, b, 1, leaf, gaps_in_place=gaps_in_place))
        total, cross = low + high, self._call(a0, b1, depth)
        for words in (cross, cross if a is b else self._call(a1, b0, depth)):
            total[half:], _ = m.add(total[half:], words)
        return total

    def _call(self, a: Sequence[Word], b: Sequence[Word], depth: int, output: Span | None = None) -> list[Word]:
        limbs = max(len(a), len(b))
        helper = self._helper("sqr" if a is b else "mul", limbs * self._m.limb_bits)
        self.helpers[helper] = dataclasses.replace(self.parameters, karatsuba_depth=depth)
        operands = ([*words, *[0] * (limbs - len(words))] for words in ([a] if a is b else [a, b]))
        self._m.comment(f"A product of {len(a)} by {len(b)} limbs")
        return self._m.call(helper.symbol, output or Span(Buffer("product", 2 * limbs), 0, 2 * limbs), *operands)
