"""Reads from the compiler's assembly output what each C function calls, and whose addresses are taken."""

import functools
import re
from dataclasses import dataclass, field

from limbsmith.verify.objects import Compiled

_NAME = re.compile(r"(?<![\w.%$@])\$?([A-Za-z_][\w.]*)")
_LABEL = re.compile(r"([A-Za-z_][\w.]*):")
_POINTER_DIRECTIVES = (".word", ".long", ".quad", ".4byte")
# gcc numbers the copies that it specialises, and some releases leave the numbers out of the stack usage.
_COPY_NUMBER = re.compile(r"\.\d+")


@dataclass(frozen=True)
class Dialect:
    """How an instruction set spells what matters to the stack. Patterns match a whole instruction."""

    call: str
    jump: str
    indirect_call: str
    indirect_jump: str
    comment: str
    # For disassembled libgcc routines: bytes for each register in a push, and a subtraction from the stack pointer.
    register_bytes: int
    reserve: str
    return_address_bytes: int = 0
    # What a function that calls nothing may use below the stack pointer.
    red_zone: int = 0
    # libgcc routines that build a C function's frame, which its stack usage already counts.
    frame_helpers: tuple[str, ...] = ()


@dataclass
class Function:
    """`frame` includes the return address, and is None if its size is not bounded."""

    frame: int | None
    calls: set[str] = field(default_factory=set)
    jumps: set[str] = field(default_factory=set)
    calls_indirectly: bool = False
    jumps_indirectly: bool = False


@dataclass
class Unit:
    """One C file."""

    functions: dict[str, Function] = field(default_factory=dict)
    defined: set[str] = field(default_factory=set)
    exported: set[str] = field(default_factory=set)
    # Every name that is used other than by calling it.
    mentioned: set[str] = field(default_factory=set)


def _frames(stack_usage: str) -> dict[str, int | None]:
    frames: dict[str, int | None] = {}
    for place, size, kind in re.findall(r"^(.*)\t(\d+)\t([a-z,]+)$", stack_usage, re.MULTILINE):
        name = _COPY_NUMBER.sub("", place.rpartition(":")[2])
        other = frames.get(name, 0)
        frames[name] = None if kind == "dynamic" or other is None else max(int(size), other)
    return frames


@functools.lru_cache(maxsize=1000)
def read_unit(compiled: Compiled, dialect: Dialect) -> Unit:
    unit, frames = Unit(), _frames(compiled.stack_usage)
    # The debugging sections come last, and mention everything.
    text = re.split(r"\.section\s+\.debug_info", compiled.assembly)[0]
    names = set(re.findall(r"\.type\s+([\w.]+), *[%@]function", text))
    current = Function(0)
    for line in text.splitlines():
        line = " ".join(line.partition(dialect.comment)[0].split())
        mnemonic, _, operands = line.partition(" ")
        if label := _LABEL.fullmatch(line):
            unit.defined.add(label[1])
            if label[1] in names:
                # A cold part runs in its function's frame.
                name = re.sub(r"\.cold(\.\d+)?$", "", label[1])
                plain = _COPY_NUMBER.sub("", name)
                frame = frames.get(plain, frames.get(plain.partition(".")[0]))
                current = unit.functions.setdefault(name, Function(frame))
        elif mnemonic in (".global", ".globl", ".weak"):
            unit.exported.add(operands)
        elif mnemonic in (".set", ".thumb_set") and (alias := re.fullmatch(r"([\w.]+), ?([A-Za-z_][\w.]*)", operands)):
            # gcc merges functions that came out the same.
            unit.defined.add(alias[1])
            if alias[2] in names:
                unit.functions[alias[1]] = Function(0, jumps={alias[2]})
        elif re.fullmatch(dialect.indirect_call, line):
            current.calls_indirectly = True
        elif re.fullmatch(dialect.indirect_jump, line):
            current.jumps_indirectly = True
        elif re.fullmatch(dialect.call, line):
            current.calls.update(_NAME.findall(operands)[:1])
        elif re.fullmatch(dialect.jump, line):
            current.jumps.update(name for name in _NAME.findall(operands)[:1] if ".cold" not in name)
        elif mnemonic in _POINTER_DIRECTIVES or not mnemonic.startswith("."):
            unit.mentioned.update(_NAME.findall(operands))
    unit.exported &= unit.defined
    return unit
