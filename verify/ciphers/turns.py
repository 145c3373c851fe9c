"""Runs one kernel on terms. A loop over batches is proved by induction, with an invariant that the code itself gives.

Let H(args) be the machine when it first reaches the loop's head. One batch is run from H(args). If it was the last, the
kernel must return. If not, it must reach the head again as H(args'), where args' are the arguments of a call for the
remaining batches. Whatever differs there is forgotten in H, and the batch is run again without it.
"""

from collections.abc import Container
from dataclasses import dataclass, field

from limbsmith.targets.cipher import STATE
from limbsmith.verify.ciphers.machine import Machine, UndecidedError
from limbsmith.verify.ciphers.memory import STACK
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.lifter import MAX_STEPS, Decoded

# A register's name, or a region and an offset.
Location = str | tuple[str, int]


@dataclass
class Turns:
    """Remembers, for the head of each loop, what its turns do not carry. Forgetting is always sound."""

    forgotten: dict[int, set[Location]] = field(default_factory=dict)
    trace: list[Decoded] = field(default_factory=list)

    def once(self, machine: Machine) -> Machine:
        """A kernel that takes no count."""
        self.trace = []
        self._run(machine, ())
        machine.check_convention()
        return machine

    def every(self, first: Machine, following: Machine) -> tuple[Machine, Machine]:
        """The machine after a last batch, and after any other. Both arguments are about to enter the kernel."""
        while True:
            self.trace, more = [], first.copy()
            try:
                self._run(more, ())
            except UndecidedError:
                pass
            else:
                raise NotProvedError("value", "it returns without counting its batches")
            seen, last = {step.address for step in self.trace}, more.copy()
            last.is_last_batch, more.is_last_batch = True, False
            # Only now is it known that the counter's byte does not wrap on its way to the next batch.
            more.counter_bytes = [*first.counter_bytes, *following.counter_bytes]
            self._run(last, ())
            last.check_convention()
            self._run(more, seen)
            if (head := more.next_address) is None:
                raise NotProvedError("value", "it returns before its last batch")
            fresh = set(_differences(self._at(head, following), more)) - self.forgotten.get(head, set())
            if not fresh:
                return last, more
            self.forgotten.setdefault(head, set()).update(fresh)

    def _at(self, head: int, entering: Machine) -> Machine:
        """The code before the head can touch no data: for this machine the arrays' first batch is out of bounds."""
        machine = entering.copy()
        try:
            if machine.next_address != head:
                Turns(self.forgotten)._run(machine, {head})
        except UndecidedError:
            machine.next_address = None
        if machine.next_address is None:
            raise NotProvedError("value", "its loop has no single head")
        return machine

    def _run(self, machine: Machine, stops: Container[int]) -> None:
        waiting = dict(self.forgotten) if machine.is_last_batch is None else {}
        for _ in range(MAX_STEPS):
            if machine.next_address in waiting:
                _forget(machine, waiting.pop(machine.next_address))
            self.trace.append(machine.step())
            if machine.next_address is None or machine.next_address in stops:
                return
        raise NotProvedError("timing", f"it has not returned after {MAX_STEPS} instructions")


def _forget(machine: Machine, locations: set[Location]) -> None:
    machine.forget(*sorted(each for each in locations if isinstance(each, str)))
    for each in locations:
        if not isinstance(each, str):
            machine.memory.cells[each[0]].pop(each[1], None)


def _differences(wanted: Machine, found: Machine) -> list[Location]:
    if wanted.memory.stack_floor != found.memory.stack_floor:
        raise NotProvedError("abi", "a turn of its loop moves the stack pointer")
    differing: list[Location] = [name for name, value in wanted.registers.items() if found.registers[name] != value]
    for region in STATE, STACK:
        cells = found.memory.cells[region]
        differing += [(region, at) for at, byte in wanted.memory.cells[region].items() if cells.get(at) != byte]
    return differing
