"""Register allocation for straight-line code: gives each operand a register, loading and spilling as it goes.

Loads, stores and moves never touch the carry, so they may fall inside a chain.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from limbsmith.generator.ir import (
    ARGUMENT,
    CALL,
    HOLD,
    STORE,
    Buffer,
    Cell,
    Immediate,
    Instruction,
    Operand,
    Register,
    Slot,
    Value,
)
from limbsmith.generator.register_pool import SPILLS, Allocation, Moves, RegisterFile, RegisterPool
from limbsmith.generator.schedule import Schedule


def allocate(
    code: Sequence[Instruction],
    registers: RegisterFile,
    moves: Moves,
    arrivals: Mapping[Value, Register],
    pointers: Mapping[Buffer, Value],
    schedule: Schedule | None = None,
) -> Allocation:
    """`arrivals` are in registers on entry. A buffer in `pointers` is reached through that value."""
    return _Allocator(code, RegisterPool(code, registers, moves, arrivals, pointers, schedule or Schedule())).run()


class _Allocator:
    def __init__(self, code: Sequence[Instruction], pool: RegisterPool) -> None:
        self._source = code
        self._pool = pool

    def run(self) -> Allocation:
        for position, step in enumerate(self._source):
            self._pool.position, self._pool.locked = position, set()
            if step.mnemonic == STORE:
                self._store(step)
            elif step.mnemonic == CALL:
                self._call(step)
            else:
                self._assign(self._commuted(step) if step.commutes else step)
        return self._without_unread_spills()

    def _without_unread_spills(self) -> Allocation:
        """A pointer is saved whenever it leaves its register, though often nothing asks for it again."""
        accesses: dict[Cell, int] = defaultdict(int)
        for step in self._pool.result.code:
            if (cell := step.cell()) and cell.buffer is SPILLS:
                accesses[cell] += 1
        self._pool.result.code = [
            step for step in self._pool.result.code if not (c := step.cell()) or accesses.get(c) != 1
        ]
        return self._pool.result

    # One instruction

    def _store(self, step: Instruction) -> None:
        (value,), cell = step.reads(), step.cell()
        assert cell is not None
        register = self._fetch(value)
        for alias in cell.aliases():
            tenant = self._pool.tenant.pop(alias, None)
            if tenant and self._pool.uses[tenant] and self._pool.home.get(tenant) == alias:
                self._pool.locked.discard(self._fetch(tenant))
                self._pool.locked.add(register)
                del self._pool.home[tenant]
        self._pool.result.code.append(self._pool.moves.store(self._addressed(cell), register))
        if value.constant is None and value not in self._pool.home:
            self._pool.set_home(value, cell)
        self._retire(step)

    def _call(self, step: Instruction) -> None:
        """Pointers are kept in registers that survive the call, so setting one argument never disturbs another."""
        surviving = [
            each
            for each in self._pool.file.order
            if each in self._pool.file.callee_saved and each != self._pool.file.link
        ]
        self._pool.locked = set(self._pool.file.order) - set(surviving)
        for register in self._pool.file.order:
            if register not in surviving and register in self._pool.holder:
                self._pool.relocate_or_evict(register)
        for position, span in enumerate(step.spans()):
            self._pool.locked = set(self._pool.file.order) - set(surviving)
            cell = self._addressed(Cell(span.buffer, span.start))
            self._pool.result.code.append(Instruction(ARGUMENT, (Immediate(position), cell)))
        self._pool.result.code.append(step)
        self._pool.result.touched.update(filter(None, [self._pool.file.link]))

    def _commuted(self, step: Instruction) -> Instruction:
        """Overwrite whichever of the first two operands is cheaper to lose."""
        target, source, *rest = step.operands
        if not (isinstance(target, Slot) and isinstance(source, Slot) and target.reads and source.reads):
            return step

        def loss(value: Value) -> tuple[bool, bool, float]:
            # The other register comes free, which helps most if its partner does so soon.
            register = self._pool.register_of.get(value)
            return (
                self._pool.outlives(value),
                register is None and source.memory_ok,
                -self._pool.partner_leaves(register),
            )

        if loss(source.reads) >= loss(target.reads):
            return step
        swapped = Slot(source.reads, target.writes), Slot(target.reads, memory_ok=source.memory_ok)
        return step.with_operands(*swapped, *rest)

    def _assign(self, step: Instruction) -> None:
        operands: list[Operand] = list(step.operands)
        slots = [(index, slot) for index, slot in enumerate(operands) if isinstance(slot, Slot)]
        for _, slot in sorted(slots, key=lambda item: item[1].allowed is None):
            if slot.reads and slot.allowed and not slot.writes:
                self._fetch(slot.reads, slot.allowed)
            elif slot.reads in self._pool.register_of:
                self._pool.locked.add(self._pool.register_of[slot.reads])
        for index, slot in slots:
            if slot.reads and not slot.writes:
                in_memory = (
                    slot.memory_ok and slot.reads not in self._pool.register_of and slot.reads in self._pool.home
                )
                home = self._pool.home.get(slot.reads)
                operands[index] = self._addressed(home) if in_memory and home else self._fetch(slot.reads, slot.allowed)
        claimed: dict[Register, Value] = {}
        for index, slot in slots:
            if slot.reads and slot.writes:
                operands[index] = register = self._consume(slot.reads, slot.allowed, claimed)
                claimed[register] = slot.writes
        self._retire(step)

        self._pool.locked = set(claimed)
        for register, value in claimed.items():
            self._pool.vacate(register)
            self._pool.bind(value, register)
        fresh = [(index, slot) for index, slot in slots if not slot.reads]
        pair = self._pool.free_pair() if step.wants_pair else None
        for order, (index, slot) in enumerate(fresh):
            assert slot.writes is not None
            operands[index] = register = pair[order] if pair else self._pool.acquire(slot.writes, slot.allowed)
            self._pool.bind(slot.writes, register)
        if step.mnemonic != HOLD:
            self._pool.result.code.append(step.with_operands(*operands))
        for value in step.writes():
            if not self._pool.uses[value]:
                self._pool.vacate(self._pool.register_of[value])

    def _consume(self, value: Value, allowed: Collection[Register] | None, claimed: Collection[Register]) -> Register:
        """A register that holds the value and may be overwritten."""
        own = self._pool.register_of.get(value)
        if own is None:
            register = self._pool.acquire(value, self._loadable(value, allowed))
            self._fill(register, value)
            if allowed is None or register in allowed:
                return register
            own = register
        elif own not in claimed and (allowed is None or own in allowed):
            if not self._pool.outlives(value):
                return own
            if not self._pool.free(allowed) and self._pool.urge_to_evict(value, after=True) >= self._pool.best_urge(
                allowed
            ):
                self._pool.back_up(value)
                return own
        register = self._pool.acquire(value, allowed)
        self._pool.result.code.append(self._pool.moves.move(register, own))
        return register

    def _retire(self, step: Instruction) -> None:
        for value in dict.fromkeys(step.reads()):
            uses = self._pool.uses[value]
            uses.pop()
            if not uses and value in self._pool.register_of:
                self._pool.vacate(self._pool.register_of[value])

    # Getting values into registers

    def _fetch(self, value: Value, allowed: Collection[Register] | None = None) -> Register:
        register = self._pool.register_of.get(value)
        if register is None:
            register = self._pool.acquire(value, self._loadable(value, allowed))
            self._fill(register, value)
            self._pool.bind(value, register)
        self._pool.locked.add(register)
        if allowed is not None and register not in allowed:
            source, register = register, self._pool.acquire(value, allowed)
            self._pool.result.code.append(self._pool.moves.move(register, source))
            self._pool.vacate(source)
            self._pool.locked.discard(source)
            self._pool.bind(value, register)
        return register

    def _loadable(self, value: Value, allowed: Collection[Register] | None) -> Collection[Register] | None:
        settable = None if value.constant is None else self._pool.moves.constant_registers(value.constant)
        if settable is None or allowed is None:
            return settable or allowed
        return [register for register in allowed if register in settable] or settable

    def _fill(self, register: Register, value: Value) -> None:
        if value.constant is not None:
            self._pool.result.code += self._pool.moves.constant(register, value.constant)
        else:
            locked = set(self._pool.locked)
            self._pool.result.code.append(self._pool.moves.load(register, self._addressed(self._pool.home[value])))
            self._pool.locked = locked

    def _addressed(self, cell: Cell) -> Cell:
        pointer = self._pool.pointers.get(cell.buffer)
        return Cell(cell.buffer, cell.index, self._fetch(pointer)) if pointer else cell
