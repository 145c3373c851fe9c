"""Kernels in C#. The steps are those of portable C, and printer.py spells them."""

from collections.abc import Sequence

from limbsmith.generator.backend import Backend, Function
from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Buffer, Instruction, Operand
from limbsmith.generator.isa.c.builder import PortableBuilder
from limbsmith.generator.isa.c.variables import assign_variables
from limbsmith.generator.isa.csharp.builder import ManagedBuilder, without_unread_results
from limbsmith.generator.isa.csharp.printer import Printer
from limbsmith.generator.parameters import Parameters, halvings
from limbsmith.targets.contract import Contract
from limbsmith.targets.target import Target
from limbsmith.targets.techniques import Techniques

# The JIT stops inlining in a method with about a thousand locals, and each primitive brings a few.
_UNROLLED_LIMBS = 9
_WIDEST_ROW = 16


class CSharpBackend(Backend):
    """Serves one kernel and its helpers. It formats with the default techniques; a `Printer` takes any."""

    def new_builder(self, contract: Contract) -> Builder:
        self._printer = Printer(contract.limb_bits, Techniques())
        return ManagedBuilder() if contract.limb_bits == 64 else PortableBuilder(contract.limb_bits)

    def best_parameters(self, contract: Contract) -> Parameters:
        depth = halvings(contract.limbs, _UNROLLED_LIMBS)
        return Parameters(unroll=_UNROLLED_LIMBS * contract.limb_bits, hybrid_width=4, karatsuba_depth=depth)

    def widest_row(self, contract: Contract) -> int:
        """The JIT spills what does not fit."""
        return _WIDEST_ROW

    def finish(self, builder: Builder, arguments: Sequence[Buffer]) -> Function:
        return Function(assign_variables(list(without_unread_results(builder.code)))[0], [])

    def format_operand(self, operand: Operand) -> str:
        return self._printer.operand(operand)

    def format(self, step: Instruction) -> str:
        return self._printer.statement(step)


def backend_for(target: Target) -> Backend:
    return CSharpBackend(target)
