"""Passes that run between the builder and register allocation."""

from collections import defaultdict

from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import STORE, Carry, Cell, Instruction, Value


def prepare(builder: Builder) -> list[Instruction]:
    return preserve_carries(store_early(remove_dead_code(builder.code)), builder)


def remove_dead_code(code: list[Instruction]) -> list[Instruction]:
    live: set[Value | Carry] = set()
    kept = []
    for step in reversed(code):
        if step.pinned or not live.isdisjoint((*step.writes(), *step.carries_out)):
            live.update(step.reads(), step.carries_in)
            kept.append(step)
    return kept[::-1]


def store_early(code: list[Instruction]) -> list[Instruction]:
    """Move each store up to where its value is made, but below any use of what it may overwrite."""
    made_at: dict[Value, int] = {}
    busy_until: dict[Cell, int] = {}
    stores_after: dict[int, list[Instruction]] = defaultdict(list)
    for position, step in enumerate(code):
        place = position
        if step.mnemonic == STORE:
            (value,), cell = step.reads(), step.cell()
            assert cell is not None
            place = max(made_at.get(value, position), *(busy_until.get(alias, 0) for alias in cell.aliases()))
            stores_after[place].append(step)
            busy_until[cell] = place
        busy_until.update((cell, position) for span in step.spans() for cell in span.cells())
        made_at.update(dict.fromkeys(step.writes(), position))
        busy_until.update((value.home, position) for value in step.reads() if value.home)
    moved = []
    for position, step in enumerate(code):
        if step.mnemonic != STORE:
            moved.append(step)
        moved += stores_after.get(position, ())
    return moved


def preserve_carries(code: list[Instruction], builder: Builder) -> list[Instruction]:
    """Park in a register each carry that another instruction would overwrite before it is used."""
    in_flags: dict[str, Carry] = {}
    saves: dict[Carry, Instruction] = {}
    restored = []
    for step in code:
        for carry in step.carries_in:
            if in_flags.get(carry.flag) is not carry:
                assert carry not in saves, "a parked carry is used once"
                saves[carry], restore = builder.save_carry(carry)
                restored.append(restore)
                in_flags = {carry.flag: carry}
        if step.clobbers_flags:
            in_flags = {}
        in_flags.update((carry.flag, carry) for carry in step.carries_out)
        restored.append(step)

    result: list[Instruction] = []
    waiting: list[Instruction] = []
    for step in restored:
        # Stores go first: they free the register that the carry takes.
        if step.mnemonic != STORE:
            result += waiting
            waiting = [saves.pop(carry) for carry in step.carries_out if carry in saves]
        result.append(step)
    return result
