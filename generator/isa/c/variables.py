"""Gives each value a local variable. Variables are reused, so that the frame stays small even when not optimised."""

import heapq
from collections import defaultdict
from collections.abc import Sequence

from limbsmith.generator.ir import CALL, STORE, Cell, Immediate, Instruction, Operand, Register, Slot, Value
from limbsmith.generator.isa.c.builder import COPY, DIFFERENCE, LOADED, PRODUCT, SUM
from limbsmith.generator.passes import remove_dead_code, store_early

TEMPORARY = Register("t")


def assign_variables(code: Sequence[Instruction]) -> tuple[list[Instruction], list[Register]]:
    """The live code with a variable, a cell or a constant for each slot, and the variables that hold words."""
    steps = store_early(remove_dead_code(_without_idle_arrays(_copy_before_overwriting(code))))
    last_read = {value: position for position, step in enumerate(steps) for value in step.reads()}
    variables: list[Register] = []
    free: list[int] = []
    number_of: dict[Value, int] = {}

    def place(operand: Operand) -> Operand:
        if not isinstance(operand, Slot):
            return operand
        value = operand.reads or operand.writes
        assert value is not None
        if value.constant is not None:
            return Immediate(value.constant)
        return value.home or (variables[number_of[value]] if value in number_of else TEMPORARY)

    assigned = []
    for position, step in enumerate(steps):
        for value in set(step.reads()):
            if last_read[value] == position and value in number_of:
                heapq.heappush(free, number_of[value])
        if step.mnemonic not in (SUM, DIFFERENCE, PRODUCT):
            for value in step.writes():
                if not free:
                    free.append(len(variables))
                    variables.append(Register(f"x{len(variables)}"))
                number_of[value] = heapq.heappop(free)
        assigned.append(step.with_operands(*map(place, step.operands)))
    return assigned, variables


def _without_idle_arrays(code: Sequence[Instruction]) -> list[Instruction]:
    """Compilers warn of a local array that is written and never read."""
    read = {value.home.buffer for step in code for value in step.reads() if value.home}
    read |= {span.buffer for step in code for span in step.spans()}
    cells = ((step, step.cell() if step.mnemonic == STORE else None) for step in code)
    return [step for step, cell in cells if not cell or cell.buffer.argument is not None or cell.buffer in read]


def _copy_before_overwriting(code: Sequence[Instruction]) -> list[Instruction]:
    """A loaded value is read from its cell until something may write there. Unread copies are dead code."""
    tenants: dict[Cell, list[Value]] = defaultdict(list)
    copies: dict[Value | None, Slot] = {}
    result = []
    for step in code:
        if step.mnemonic == LOADED:
            for value in step.reads():
                assert value.home is not None
                tenants[value.home].append(value)
            continue
        operands = [copies.get(each.reads, each) if isinstance(each, Slot) else each for each in step.operands]
        for alias in (alias for cell in _written(step) for alias in cell.aliases()):
            for value in tenants.pop(alias, ()):
                copies[value] = Slot(copy := Value(value.limit))
                result.append(Instruction(COPY, (Slot(writes=copy), Slot(value))))
        result.append(step.with_operands(*operands))
    return result


def _written(step: Instruction) -> list[Cell]:
    if step.mnemonic == CALL:
        return step.spans()[0].cells()
    return [cell] if step.mnemonic == STORE and (cell := step.cell()) else []
