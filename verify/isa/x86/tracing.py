"""Runs x86 code on Unicorn, since QEMU's user mode gives no trace. Unicorn has ADX and AES-NI, but no AVX."""

from collections.abc import Sequence

import unicorn
from unicorn import x86_const

from limbsmith.verify.counter import CountedEmulator
from limbsmith.verify.emulator import ARGUMENT_COUNT, BROKE_CONVENTION, EmulationError, Outcome
from limbsmith.verify.image import Image

# Images are linked at _CODE.
_CODE, _CODE_SIZE = 0x10000000, 1 << 24
_RAM, _RAM_SIZE = 0x20000000, 1 << 16
_RETURN = _CODE + _CODE_SIZE - 16
_ARENA_SIZE = 1 << 15
# The bits of CR4 by which an operating system allows SSE.
_ALLOWS_SSE = 0x600
_MODELS = {
    "Broadwell": x86_const.UC_CPU_X86_BROADWELL,
    "Nehalem": x86_const.UC_CPU_X86_NEHALEM,
    "Opteron_G1": x86_const.UC_CPU_X86_OPTERON_G1,
    "pentium2": x86_const.UC_CPU_X86_PENTIUM2,
}


def _registers(names: str) -> list[int]:
    return [getattr(x86_const, f"UC_X86_REG_{name}") for name in names.upper().split()]


class X86TracingEmulator(CountedEmulator):
    name = "Unicorn"
    cycle_basis = "not modelled"

    def __init__(self, image: Image, model: str) -> None:
        is_long = image.pointer_bytes == 8
        core = unicorn.Uc(unicorn.UC_ARCH_X86, unicorn.UC_MODE_64 if is_long else unicorn.UC_MODE_32)
        core.ctl_set_cpu_model(_MODELS[model])
        core.mem_map(_CODE, _CODE_SIZE)
        core.mem_map(_RAM, _RAM_SIZE, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
        core.reg_write(x86_const.UC_X86_REG_CR4, core.reg_read(x86_const.UC_X86_REG_CR4) | _ALLOWS_SSE)
        self._pc, self._sp, self._result = _registers("rip rsp rax" if is_long else "eip esp eax")
        self._arguments = _registers("rdi rsi rdx rcx r8 r9" if is_long else "")
        self._saved = _registers("rbx rbp r12 r13 r14 r15" if is_long else "ebx ebp esi edi")
        self._scratch = _registers("rax r10 r11" if is_long else "eax ecx edx")
        self._scratch += _registers(" ".join(f"xmm{number}" for number in range(16 * is_long)))
        super().__init__(image, core, None, self._pc, _RAM)
        for segment in image.segments:
            self.write(segment.address, segment.content)
        self.arena = range(_RAM, _RAM + _ARENA_SIZE)

    def execute(self, entry: int, arguments: Sequence[int], limit: int, watched: int | None) -> Outcome:
        assert len(arguments) == ARGUMENT_COUNT
        size, core = self.image.pointer_bytes, self._core
        words = [word % (1 << 8 * size) for word in arguments]
        kept = {register: 0x5AFE0000 + register for register in self._saved}
        # Scratch registers are set too: what an earlier call left there might be pushed, and pass for a leak.
        given = dict.fromkeys(self._scratch, 0) | dict(zip(self._arguments, words, strict=False))
        for register, value in {**kept, **given, self._sp: self.arena.stop - size}.items():
            core.reg_write(register, value)
        stacked = _RETURN, *words[len(self._arguments) :]
        self.write(self.arena.stop - size, b"".join(word.to_bytes(size, "little") for word in stacked))
        self._run(entry, _RETURN, limit, None, 0)
        if core.reg_read(self._sp) != self.arena.stop:
            raise EmulationError(BROKE_CONVENTION)
        changed = any(core.reg_read(register) != value for register, value in kept.items())
        return Outcome(core.reg_read(self._result), None, None, changed)
