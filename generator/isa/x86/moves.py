"""Builders that end a reduction with conditional moves, which are ready four cycles before a masked addition."""

from collections.abc import Sequence

from limbsmith.generator.ir import Carry, Word
from limbsmith.generator.isa.x86.adx import AdxBuilder
from limbsmith.generator.isa.x86.builder import X86Builder
from limbsmith.generator.isa.x86.classic import ClassicBuilder


class _Moving(X86Builder):
    def on_borrow(self, borrow: Carry, if_set: Sequence[Word], if_clear: Sequence[Word]) -> list[Word]:
        results = [self.fresh() for _ in if_clear]
        for result, old, new in zip(results, if_clear, if_set, strict=True):
            self.emit("cmovb", self.update(old, result), self.operand(new), carry_in=borrow)
        return list(results)


class _MovingAdxBuilder(_Moving, AdxBuilder):
    pass


class _MovingClassicBuilder(_Moving, ClassicBuilder):
    pass


def with_moves(builder: X86Builder) -> X86Builder:
    kind = _MovingAdxBuilder if isinstance(builder, AdxBuilder) else _MovingClassicBuilder
    return kind(builder.limb_bits, builder.convention)
