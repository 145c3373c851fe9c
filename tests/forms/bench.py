"""Assembles a core's forms into one image, and runs them on its emulator from given states.

A state is one integer: the bytes of a frame that holds the registers, the flags, two arrays and a stack.
"""

import functools
import os
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from limbsmith.targets.target import load_target
from limbsmith.verify.arguments import Address
from limbsmith.verify.families import family_for

# How a state is shown to a lifter. Constants are folded by other code than symbols go through.
SYMBOLS, CONSTANTS, MIXED = MODES = "symbols", "constants", "mixed"
# Raise it, to 72 at most, for a longer run.
STATES_PER_FORM = int(os.environ.get("LIMBSMITH_FORM_STATES", 6))
_STATES_PER_MODE = 24
_STACK_WORDS = 32

_LOOP = """
#include <stdint.h>
extern volatile uint8_t frame[];
void enter_form(void (*form)(void));
void run(uint8_t *states, unsigned count, void (*form)(void)) {
    for (; count; count--, states += SIZE) {
        for (unsigned at = 0; at < SIZE; at++) frame[at] = states[at];
        enter_form(form);
        for (unsigned at = 0; at < SIZE; at++) states[at] = frame[at];
    }
}
"""


class Field(NamedTuple):
    """Some bits of a frame."""

    start: int
    bits: int

    def of(self, state):
        return state >> self.start & (1 << self.bits) - 1

    def part(self, start, bits):
        return Field(self.start + start, bits)

    def replaced(self, state, value):
        return state ^ (self.of(state) ^ value % (1 << self.bits)) << self.start


@dataclass(frozen=True)
class Core:
    target: str
    word: int
    # In the frame's order. "flags" follows them, then the vectors.
    registers: Sequence[str]
    # The registers of each address and of a cipher's count, lowest byte first.
    pointers: Mapping[str, Sequence[str]]
    count: Sequence[str]
    flags: Mapping[str, int]
    array_bytes: int
    # Given the byte offset of each field: `enter_form` loads the frame and jumps, and `leave_form` stores it.
    wrapper: Callable[[Mapping[str, int]], Iterable[str]]
    to_leave: str
    # Straight code that changes no address, so that any of it may follow any other.
    data_forms: Sequence[str]
    other_forms: Sequence[str]
    # No lifter may accept these.
    refused: Sequence[str]
    vectors: int = 0
    fixed_flags: int = 0


@dataclass(frozen=True, eq=False)
class Case:
    mode: str
    state: int


class Bench:
    def __init__(self, core, folder, forms=None, emulator=None):
        self.core, self.target = core, load_target(core.target)
        self.forms = list(dict.fromkeys(forms or [*core.data_forms, *core.other_forms, *core.refused]))
        self._numbers = {form: number for number, form in enumerate(self.forms)}
        self._lay_out()
        family = family_for(self.target)
        (folder / "forms.S").write_text("\n".join(self._source()) + "\n")
        (folder / "loop.c").write_text(f"#define SIZE {self.size}\n{_LOOP}")
        self.image = family.toolchain.link([folder / "forms.S", folder / "loop.c"], folder / "forms.elf", "run")
        self.emulator = (emulator or family.emulator)(self.image, self.target)
        self._frame = self.emulator.pointer_to("frame")
        rng = random.Random(core.target)
        self._cases = {mode: [Case(mode, self._state(rng)) for _ in range(_STATES_PER_MODE)] for mode in MODES}
        self._outcomes = {}

    def _lay_out(self):
        core, self.fields, self.size = self.core, {}, 0
        sizes = dict.fromkeys([*core.registers, "flags"], core.word) | {f"ymm{n}": 32 for n in range(core.vectors)}
        sizes |= {"a": core.array_bytes, "out": core.array_bytes, "stack": _STACK_WORDS * core.word}
        for name, size in sizes.items():
            self.size += -self.size % min(size & -size, 32)
            self.fields[name] = Field(8 * self.size, 8 * size)
            self.size += size
        self.fields |= {name: self.fields["flags"].part(bit, 1) for name, bit in core.flags.items()}
        # Where each region's offset 0 is in the frame, and how far from there its register points.
        self.origins = {name: self.fields[name].start // 8 for name in ("a", "out")}
        self.origins["stack"] = self.size - 3 * core.word
        self.aims = {"a": core.array_bytes // 3, "out": core.array_bytes // 3, "stack": -(core.word == 1)}

    def _source(self):
        yield from self.core.wrapper({name: field.start // 8 for name, field in self.fields.items()})
        yield from (".balign 256", ".global table", ".type table, %object", "table:")
        yield from (f".byte {byte}" for byte in random.Random(0).randbytes(1024))
        yield ".size table, . - table"
        for number, form in enumerate(self.forms):
            for name, lines in (f"form{number}", form), (f"end{number}", self.core.to_leave):
                yield from (f".global {name}", f".type {name}, %function", f"{name}:", *lines.split(";"))
        # On AVR a small step from the address in `out` then carries into its high byte.
        skew = (-2 - self.origins["out"] - self.aims["out"]) % 256 * (self.core.word == 1)
        yield from (".data", ".global constants", "constants: .byte 0x5a, 0xc3")
        yield from (".section .bss", ".balign 256", f".skip {256 + skew}", ".global frame", ".type frame, %object")
        yield from (f"frame: .skip {self.size}", "saved: .skip 16")

    def _state(self, rng):
        core, bits = self.core, 8 * self.core.word
        top, half = 1 << bits, 1 << bits // 2
        edges = [0, 0, 1, 2, top - 1, top - 1, top - 2, top // 2, top // 2 - 1, half, half - 1, half // 2, 31, 32, 33]
        # Few values in a state make equal operands, and sums of exactly zero, likely.
        few = [rng.choice(edges), word := rng.getrandbits(bits), rng.choice([top - 1 - word, -word % top])]
        choices = rng.choice([None, edges, edges, few, few[:2]])
        words = (rng.choice(choices) if choices else rng.getrandbits(bits) for _ in range(self.size // core.word))
        state = sum(word << bits * index for index, word in enumerate(words))
        flags = {name: rng.getrandbits(1) for name in core.flags if name != "interrupts"}
        # A lifter keeps these two as one result.
        flags["negative"] &= 1 - flags["zero"]
        if "signed less" in flags:
            flags["signed less"] = flags["negative"] ^ flags["overflow"]
        status = sum(bit << core.flags[name] for name, bit in flags.items())
        state = self.fields["flags"].replaced(state, status | core.fixed_flags)
        values = {names: self.address(region, self.aims[region]) for region, names in core.pointers.items()}
        for names, value in (values | {core.count: rng.choice([1, 1, 2, 255])}).items():
            for index, name in enumerate(names):
                state = self.fields[name].replaced(state, value >> bits * index)
        return state

    def address(self, region, offset):
        return self._frame + self.origins[region] + offset

    @functools.cache  # noqa: B019
    def cell(self, region, offset, size):
        return Field(8 * (self.origins[region] + offset), 8 * size)

    def span(self, form):
        return tuple(self.image.address_of(f"{edge}{self._numbers[form]}") for edge in ("form", "end"))

    def cases(self, form, count=STATES_PER_FORM):
        """The modes take turns."""
        rng = random.Random(form)
        drawn = (rng.sample(self._cases[mode], _STATES_PER_MODE)[: count // len(MODES)] for mode in MODES)
        return [case for turn in zip(*drawn, strict=True) for case in turn]

    def emulated(self, form, cases):
        """The state that the form leaves in each case. Only cases that a lifter accepts are safe to run."""
        if fresh := [case for case in cases if (form, case) not in self._outcomes]:
            frames = bytearray(b"".join(case.state.to_bytes(self.size, "little") for case in fresh))
            self.emulator.call("run", frames, len(fresh), Address(f"form{self._numbers[form]}"))
            for index, case in enumerate(fresh):
                self._outcomes[form, case] = int.from_bytes(frames[index * self.size :][: self.size], "little")
        return [self._outcomes[form, case] for case in cases]
