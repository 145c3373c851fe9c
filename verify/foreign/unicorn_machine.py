"""Runs a foreign Thumb or x86 function on Unicorn, at the addresses that it was linked for.

QEMU's user mode, which runs the generated x86 kernels, would hand a stranger's system calls to the host.
"""

import itertools
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import unicorn
from unicorn import arm_const, x86_const

from limbsmith.targets.errors import BadInputError
from limbsmith.targets.target import Target
from limbsmith.verify.foreign.machine import (
    ADDRESS_DIFFERS,
    BRANCH_DIFFERS,
    Array,
    Call,
    CannotRunError,
    Machine,
    MisbehavedError,
    NoReturnError,
    StoppedError,
)
from limbsmith.verify.foreign.subject import Subject
from limbsmith.verify.isa.x86.toolchain import pointer_bits
from limbsmith.verify.lifter import MAX_STEPS, Decoder

# A call that is followed closely is followed this far.
_CLOSE_STEPS = 50_000
# Each one is checked in Python, so an endless loop over an array meets this before it meets MAX_STEPS.
_MAX_ACCESSES = 300_000
_PAGE = 0x1000
# Offsets in the memory that is added to the image: arrays, thread storage, the stack and the caller's frame and code.
_SLOT, _THREAD, _STACK, _FRAME, _CALLER, _END = 0x8000, 0x80000, 0x100000, 0x200000, 0x201000, 0x202000
_DIRECTION_FLAG = 0x400
_IT_STATE = 0x0600FC00
_IF_THEN = re.compile("it[te]{0,3}")
_X86_MODELS = {"opteron": "OPTERON_G1"}


@dataclass(frozen=True)
class _Core:
    architecture: int
    mode: int
    model: int
    word_bytes: int
    # Registers. The first that is not saved holds the result.
    arguments: Sequence[int]
    saved: Mapping[str, int]
    scratch: Sequence[int]
    stack_pointer: int
    program_counter: int
    flags: int
    arithmetic_flags: int
    link_register: int | None = None


def _thumb(target: Target) -> _Core:
    r = [getattr(arm_const, f"UC_ARM_REG_R{number}") for number in range(13)]
    model = getattr(arm_const, "UC_CPU_ARM_" + target.cpu.removesuffix("plus").upper().replace("-", "_"))
    saved = {f"r{number}": r[number] for number in range(4, 12)}
    special = arm_const.UC_ARM_REG_SP, arm_const.UC_ARM_REG_PC, arm_const.UC_ARM_REG_APSR_NZCV
    mode = unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB
    return _Core(*mode, model, 4, r[:4], saved, [*r[:4], r[12]], *special, 0xF0000000, arm_const.UC_ARM_REG_LR)


def _x86(target: Target) -> _Core:
    def named(names: str) -> dict[str, int]:
        return {name: getattr(x86_const, f"UC_X86_REG_{name.upper()}") for name in names.split()}

    if pointer_bits(target) == 64:
        mode, size, passed = unicorn.UC_MODE_64, 8, "rdi rsi rdx rcx r8 r9"
        saved, others = "rbx rbp r12 r13 r14 r15", f"rax r10 r11 {passed} rsp rip eflags"
    else:
        mode, size, passed = unicorn.UC_MODE_32, 4, ""
        saved, others = "ebx ebp esi edi", "eax ecx edx esp eip eflags"
    model = getattr(x86_const, "UC_CPU_X86_" + _X86_MODELS.get(target.cpu, target.cpu.upper()))
    *scratch, stack, counter, flags = named(others).values()
    arguments = [*named(passed).values()]
    return _Core(unicorn.UC_ARCH_X86, mode, model, size, arguments, named(saved), scratch, stack, counter, flags, 0x8D5)


class UnicornMachine(Machine):
    name = "Unicorn"

    def __init__(self, subject: Subject, target: Target, decode: Decoder) -> None:
        self._subject, self._decode = subject, decode
        self._is_thumb = target.isa == "thumb"
        self._has_it = "thumb2" in target.core.features
        self._core = _thumb(target) if self._is_thumb else _x86(target)
        self._base = self._free_address()
        self._random = random.Random(0)
        self._arrays: dict[int, Array] = {}
        self._stacked_bytes = self._accesses = 0
        self._trace: list[tuple[int, ...]] = []
        self._conditional = range(0)
        self._stop: Exception | None = None
        # Hooks are compiled into the translated code, so each set of them has an engine of its own.
        try:
            self._engines = {closely: self._engine(closely) for closely in (False, True)}
        except unicorn.UcError as error:
            raise BadInputError(f"{subject.file} cannot be loaded at its addresses: {error}.") from None

    def close(self) -> None:
        self._engines = {}

    def _free_address(self) -> int:
        taken = [(each.address, each.address + len(each.content)) for each in self._subject.image.segments]
        bases = itertools.count(0x30000000, 2 * _END)
        return next(base for base in bases if all(end <= base or base + _END <= start for start, end in taken))

    def _engine(self, closely: bool) -> unicorn.Uc:
        engine, base = unicorn.Uc(self._core.architecture, self._core.mode), self._base
        engine.ctl_set_cpu_model(self._core.model)
        for start, size, rights in self._pages():
            engine.mem_map(start, size, rights)
        for segment in self._subject.image.segments:
            engine.mem_write(segment.address, segment.content)
        engine.mem_map(base, _CALLER, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
        engine.mem_map(base + _CALLER, _END - _CALLER, unicorn.UC_PROT_EXEC)
        access = unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE
        engine.hook_add(access, self._in_arrays, begin=base, end=base + _THREAD - 1)
        engine.hook_add(access, self._in_callers_frame, begin=base + _FRAME, end=base + _CALLER - 1)
        engine.hook_add(access, self._below_stack, begin=base + _THREAD + 2 * _PAGE, end=base + _STACK - 1)
        engine.hook_add(unicorn.UC_HOOK_MEM_INVALID, self._refused)
        if self._core.word_bytes == 8:
            # Where a stack protector finds its canary.
            engine.reg_write(x86_const.UC_X86_REG_FS_BASE, base + _THREAD + _PAGE)
        for instruction in () if self._is_thumb else (x86_const.UC_X86_INS_SYSCALL, x86_const.UC_X86_INS_SYSENTER):
            engine.hook_add(unicorn.UC_HOOK_INSN, self._system_call, aux1=instruction)
        if closely:
            engine.hook_add(unicorn.UC_HOOK_CODE, self._step)
            engine.hook_add(access, self._note_access)
        return engine

    def _pages(self) -> Iterator[tuple[int, int, int]]:
        rights: dict[int, int] = {}
        for each in self._subject.image.segments:
            wanted = unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC | unicorn.UC_PROT_WRITE * each.writable
            for page in range(each.address // _PAGE, -(-(each.address + len(each.content)) // _PAGE)):
                rights[page] = rights.get(page, 0) | wanted
        runs = itertools.groupby(enumerate(sorted(rights)), lambda pair: (pair[1] - pair[0], rights[pair[1]]))
        for (_, granted), run in runs:
            pages = [page for _, page in run]
            yield pages[0] * _PAGE, len(pages) * _PAGE, granted

    def call(self, arguments: Sequence[Array | int], closely: bool) -> Call:
        if not closely:
            return self._call(arguments, closely)
        arrays = {each: bytes(each.content) for each in arguments if isinstance(each, Array)}
        try:
            return self._call(arguments, closely)
        except NoReturnError:
            start = self._trace
        for array, content in arrays.items():
            array.content[:] = content
        return Call(self._call(arguments, closely=False).result, MAX_STEPS, start)

    def difference(self, first: Call, second: Call) -> tuple[str, int | None] | None:
        previous = None
        for one, other in zip(first.steps, second.steps, strict=False):
            if one != other:
                return (ADDRESS_DIFFERS, one[0]) if one[0] == other[0] else (BRANCH_DIFFERS, previous)
            previous = one[0]
        return None if first.work == second.work else (BRANCH_DIFFERS, previous)

    def _call(self, arguments: Sequence[Array | int], closely: bool) -> Call:
        engine, core = self._engines[closely], self._core
        kept = self._enter(engine, arguments)
        self._trace, self._conditional, self._accesses, self._stop = [], range(0), 0, None
        finish = self._base + _CALLER
        try:
            engine.emu_start(self._subject.entry | self._is_thumb, finish, count=_CLOSE_STEPS if closely else MAX_STEPS)
        except unicorn.UcError as error:
            invalid = error.errno == unicorn.UC_ERR_INSN_INVALID
            reason = "the emulated core refuses this instruction" if invalid else "it raises an exception"
            self._stop = self._stop or CannotRunError(reason, engine.reg_read(core.program_counter))
        if self._stop:
            raise self._stop
        if (reached := engine.reg_read(core.program_counter)) != finish:
            raise NoReturnError(f"it has not returned after {MAX_STEPS:,} instructions", reached)
        for name, (register, value) in kept.items():
            if engine.reg_read(register) != value:
                raise MisbehavedError(f"{name} is not restored")
        if not self._is_thumb and engine.reg_read(core.flags) & _DIRECTION_FLAG:
            raise MisbehavedError("the direction flag is left set")
        for address, array in self._arrays.items():
            array.content[:] = engine.mem_read(address, len(array.content))
        return Call(engine.reg_read(core.scratch[0]), len(self._trace) or None, self._trace)

    def _enter(self, engine: unicorn.Uc, arguments: Sequence[Array | int]) -> dict[str, tuple[int, int]]:
        """Sets up a call, with noise in all that a caller leaves undefined. Returns what must hold afterwards."""
        core, size = self._core, self._core.word_bytes
        arrays = dict.fromkeys(each for each in arguments if isinstance(each, Array))
        places = {array: self._base + slot * _SLOT + _SLOT // 2 for slot, array in enumerate(arrays)}
        self._arrays = {address: array for array, address in places.items()}
        for array, address in places.items():
            engine.mem_write(address, bytes(array.content))
        words = [places[each] if isinstance(each, Array) else each for each in arguments]
        frame, caller = self._base + _FRAME, self._base + _CALLER
        stacked = b"".join(word.to_bytes(size, "little") for word in words[len(core.arguments) :])
        self._stacked_bytes = len(stacked)
        engine.mem_write(frame - _PAGE, self._random.randbytes(_PAGE) + stacked)
        values = {register: self._random.getrandbits(8 * size) for register in (*core.saved.values(), *core.scratch)}
        values |= zip(core.arguments, words, strict=False)
        values[core.flags] = self._random.getrandbits(32) & core.arithmetic_flags
        if core.link_register is None:
            engine.mem_write(frame - size, caller.to_bytes(size, "little"))
            values[core.stack_pointer] = frame - size
        else:
            values |= {core.link_register: caller | 1, core.stack_pointer: frame}
        for register, value in values.items():
            engine.reg_write(register, value)
        kept = {name: (register, values[register]) for name, register in core.saved.items()}
        return kept | {"the stack pointer": (core.stack_pointer, frame)}

    # Hooks. An exception cannot pass through Unicorn, so they leave it for `_call` to raise.

    def _halt(self, engine: unicorn.Uc, kind: type[StoppedError], reason: str) -> None:
        self._stop = self._stop or kind(reason, engine.reg_read(self._core.program_counter))
        engine.emu_stop()

    def _forget_it_state(self, engine: unicorn.Uc) -> None:
        """Before a memory hook Unicorn stores the state of an IT block, which would then govern the next block too."""
        if self._has_it and (status := engine.reg_read(arm_const.UC_ARM_REG_CPSR)) & _IT_STATE:
            engine.reg_write(arm_const.UC_ARM_REG_CPSR, status & ~_IT_STATE)

    def _in_arrays(self, engine: unicorn.Uc, access: int, address: int, size: int, *_: object) -> None:
        self._forget_it_state(engine)
        start = self._base + (address - self._base) // _SLOT * _SLOT + _SLOT // 2
        verb = "writes" if access == unicorn.UC_MEM_WRITE else "reads"
        self._accesses += 1
        if self._accesses > _MAX_ACCESSES:
            self._halt(engine, NoReturnError, f"it has not returned after {_MAX_ACCESSES:,} accesses to its arguments")
        if (array := self._arrays.get(start)) is None:
            self._halt(engine, MisbehavedError, f"it {verb} far outside its arguments")
            return
        offset, length = address - start, len(array.content)
        if not 0 <= offset <= length - size:
            byte = offset if offset < 0 else max(offset, length)
            self._halt(engine, MisbehavedError, f"it {verb} byte {byte}, outside the {length} bytes of {array.name}")
        elif verb == "writes" and not array.writable:
            self._halt(engine, MisbehavedError, f"it writes to its input {array.name}")

    def _in_callers_frame(self, engine: unicorn.Uc, access: int, address: int, size: int, *_: object) -> None:
        self._forget_it_state(engine)
        if address + size > self._base + _FRAME + self._stacked_bytes:
            verb = "writes to" if access == unicorn.UC_MEM_WRITE else "reads"
            self._halt(engine, MisbehavedError, f"it {verb} its caller's frame, beyond any argument that is there")

    def _below_stack(self, engine: unicorn.Uc, *_: object) -> None:
        self._halt(engine, NoReturnError, f"it has not returned within {(_FRAME - _STACK) >> 10:,} KiB of stack")

    def _refused(self, engine: unicorn.Uc, access: int, address: int, *_: object) -> bool:
        if access in (unicorn.UC_MEM_FETCH_UNMAPPED, unicorn.UC_MEM_FETCH_PROT):
            last = self._trace[-1][0] if self._trace else None
            self._stop = self._stop or MisbehavedError("it jumps or returns to an address that holds no code", last)
        elif self._core.word_bytes == 4 and not self._is_thumb and address < _PAGE:
            self._halt(engine, CannotRunError, "it may be reading thread storage, which the emulator lacks")
        else:
            verb = "writes to" if access in (unicorn.UC_MEM_WRITE_UNMAPPED, unicorn.UC_MEM_WRITE_PROT) else "reads"
            self._halt(engine, MisbehavedError, f"it {verb} {address:#x}, which is not in an argument or its stack")
        return False

    def _system_call(self, engine: unicorn.Uc, _: object) -> None:
        self._halt(engine, CannotRunError, "it makes a system call")

    def _step(self, engine: unicorn.Uc, address: int, size: int, _: object) -> None:
        # Unicorn does not report an instruction whose condition fails, so a whole IT block counts as one step.
        if address not in self._conditional:
            self._trace.append((address,))
            self._conditional = self._governed(address)
        if step := self._decode(address):
            self._require_resolved(engine, address, step.size)
            # Unicorn runs some of these as the SSE instruction with the same opcode, and gets them wrong.
            if not self._is_thumb and step.mnemonic.removeprefix("prefixed ").startswith("v"):
                self._halt(engine, CannotRunError, "the emulator has no AVX")

    def _governed(self, address: int) -> range:
        """The addresses of the instructions that this one makes conditional."""
        step = self._decode(address)
        if not (step and self._is_thumb and _IF_THEN.fullmatch(step.mnemonic)):
            return range(0)
        start = end = address + step.size
        for _ in step.mnemonic[1:]:
            end += following.size if (following := self._decode(end)) else 0
        return range(start, end)

    def _note_access(self, engine: unicorn.Uc, _access: int, address: int, size: int, *_: object) -> None:
        self._forget_it_state(engine)
        self._trace[-1] += (address,)
        self._require_resolved(engine, address, size)

    def _require_resolved(self, engine: unicorn.Uc, address: int, size: int) -> None:
        try:
            self._subject.require_resolved(address, size)
        except BadInputError as error:
            self._stop = self._stop or error
            engine.emu_stop()
