"""Multiplies and squares by the method that the parameters name: in line, or through calls when operands are long."""

import dataclasses
from collections.abc import Sequence

from limbsmith.generator.algorithms import karatsuba, lazy_doubling, schoolbook
from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Buffer, Span, Word
from limbsmith.generator.parameters import Parameters
from limbsmith.targets.contract import Contract

METHODS = ("schoolbook", "lazy-doubling")


class Products:
    """`helpers` collects the routines that the code calls, which the caller must generate too."""

    def __init__(self, m: Builder, contract: Contract, parameters: Parameters) -> None:
        self.parameters = parameters
        self.helpers: dict[Contract, Parameters] = {}
        self._m = m
        self._contract = contract
        self._width = parameters.hybrid_width or 1
        self._depth = parameters.karatsuba_depth or 0

    def unrolls(self, limbs: int) -> bool:
        return limbs <= max((self.parameters.unroll or 0) // self._m.limb_bits, 1)

    def multiply(self, a: Sequence[Word], b: Sequence[Word]) -> list[Word]:
        """a * b, for any lengths. Passing one list twice squares it."""
        length = max(len(a), len(b))
        if not self.unrolls(min(len(a), len(b))):
            return self._call(a, b, self._depth)[: len(a) + len(b)]
        self._m.comment(f"A product of {len(a)} by {len(b)} limbs")
        if a is b and self.parameters.method == "lazy-doubling":
            return karatsuba.square(self._m, a, self._depth, lambda x: lazy_doubling.square(self._m, x, self._width))
        return karatsuba.multiply(self._m, a, b, self._depth if len(a) == len(b) == length else 0, self._leaf)

    def _leaf(self, a: Sequence[Word], b: Sequence[Word], addend: Sequence[Word]) -> list[Word]:
        return schoolbook.multiply(self._m, a, b, self._width, addend)

    def whole_routine(self, a: Sequence[Word], b: Sequence[Word], out: Buffer) -> list[Word]:
        """The body of `mul` or `sqr`. Long operands are halved once here, and again in each routine that this calls."""
        if self.unrolls(len(a)):
            return self.multiply(a, b)
        m, half = self._m, len(a) // 2
        # The products of the low halves and of the high halves come first, and go straight to their places.
        places = [Span(out, 2 * half, out.limbs - 2 * half), Span(out, 0, 2 * half)]

        def call(x: Sequence[Word], y: Sequence[Word]) -> list[Word]:
            return self._call(x, y, max(self._depth - 1, 0), places.pop() if places else None)

        if self._depth and a is b:
            return karatsuba.square(m, a, 1, lambda x: call(x, x))
        if self._depth:
            return karatsuba.multiply(m, a, b, 1, lambda x, y, addend: m.add(call(x, y), addend)[0])
        a0, a1 = a[:half], a[half:]
        b0, b1 = (a0, a1) if a is b else (b[:half], b[half:])
        total = call(a0, b0) + call(a1, b1)
        cross = call(a0, b1)
        for words in (cross, cross if a is b else call(a1, b0)):
            total[half:], _ = m.add(total[half:], words)
        return total

    def _call(self, a: Sequence[Word], b: Sequence[Word], depth: int, output: Span | None = None) -> list[Word]:
        limbs = max(len(a), len(b))
        helper = self._contract.helper("sqr" if a is b else "mul", limbs * self._m.limb_bits)
        self.helpers[helper] = dataclasses.replace(self.parameters, karatsuba_depth=depth)
        operands = ([*words, *[0] * (limbs - len(words))] for words in ([a] if a is b else [a, b]))
        self._m.comment(f"A product of {len(a)} by {len(b)} limbs")
        return self._m.call(helper.symbol, output or Span(Buffer("product", 2 * limbs), 0, 2 * limbs), *operands)
