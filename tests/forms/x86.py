"""x86 forms. rsi points into the input `a`, rdi into `out`, and ebp is a cipher's count.

A name such as %ax stands for the register as wide as an address.
"""

import functools

from forms.bench import Core
from limbsmith.verify.isa.x86.cipher_lanes import BINARY, PICKS, SHIFTS, UNARY

_LEGACY = ("rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp", "rsp")
_CONDITIONS = ("e", "ne", "b", "ae", "be", "a", "s", "ns", "o", "no", "l", "ge", "le", "g", "p", "np")

# QEMU 7.2 gets these wrong.
ON_HOST = [
    *(f"{name} eax, {source}" for name in ("adcx", "adox") for source in ("eax", "ecx")),
    *(f"v{name} ymm0, ymm1, ymm2" for name in BINARY if name.startswith("aes")),
]


def wrapper(names, vectors, at):
    spelled = {name: name if vectors else "e" + name[1:] for name in names}
    size, kept = "qword" if vectors else "dword", [spelled[name] for name in names if name != "rsp"]
    yield from (".intel_syntax noprefix", '.section .note.GNU-stack,"",%progbits', ".text", ".global enter_form")
    yield from (
        "enter_form:",
        *(["mov [saved + 8], rdi"] if vectors else ["mov eax, [esp + 4]", "mov [saved + 8], eax"]),
    )
    yield from (*(f"push {name}" for name in kept), f"mov [saved], {spelled['rsp']}")
    yield from (f"push {size} ptr [frame + {at['flags']}]", "popf")
    yield from (f"vmovdqu ymm{n}, [frame + {at[f'ymm{n}']}]" for n in range(vectors))
    yield from (*(f"mov {spelled[name]}, [frame + {at[name]}]" for name in names), f"jmp {size} ptr [saved + 8]")
    yield from ("leave_form:", *(f"mov [frame + {at[name]}], {spelled[name]}" for name in names))
    yield from (f"vmovdqu [frame + {at[f'ymm{n}']}], ymm{n}" for n in range(vectors))
    yield from (f"mov {spelled['rsp']}, [saved]", "pushf", f"pop {size} ptr [frame + {at['flags']}]")
    yield from (*(f"pop {name}" for name in reversed(kept)), "ret")


def data_forms(wide):
    pairs = [("eax", "ecx"), ("ecx", "ecx"), ("edx", "-3"), ("eax", "1"), ("ax", "cx"), ("ah", "cl"), ("al", "ch")]
    pairs += [("cl", "200"), ("%dx", "[%si + 8]"), ("WORD [%di]", "%ax"), ("WORD [%di + 8]", "-128")]
    pairs += [("rax", "rcx"), ("rdx", "rdx"), ("rcx", "-3"), ("r8d", "eax"), ("rax", "r15"), ("r9b", "al")] * wide
    for name in ("add", "adc", "sub", "sbb", "cmp", "and", "or", "xor", "test", "mov"):
        yield from (f"{name} {target}, {source}" for target, source in pairs)
    for target in ("eax", "cx", "ah", "dl", "WORD [%di]", *("rcx", "r8d") * wide):
        yield from (f"{name} {target}" for name in ("inc", "dec", "not", "neg", "mul", "imul"))
        for name in ("shl", "shr", "sar", "rol", "ror", "rcl", "rcr"):
            yield from (f"{name} {target}, {count}" for count in (1, 7))
    for x, y, z, bits in [("eax", "ecx", "edx", 32), *[("rax", "rcx", "rdx", 64)] * wide]:
        for count in (0, bits // 2, bits - 1, bits, bits + 1, "cl"):
            yield from (f"{name} {x}, {count}" for name in ("shl", "shr", "sar", "rol", "ror"))
            yield from (f"{name} {x}, {z}, {count}" for name in ("shld", "shrd"))
        yield from (f"imul {x}, {y}", f"imul {z}, {z}", f"imul {x}, {y}, -77", f"imul {y}, {x}, 19", f"mul {z}")
        yield from (f"mul {x}", f"bswap {x}", f"xchg {x}, {y}", f"xchg {z}, {z}", f"xadd {x}, {y}")
        yield from (f"{name} {x}, {bit}" for name in ("bt", "bts", "btr") for bit in (0, bits - 1, bits + 1, y))
        yield from (
            f"{name} {x}, {source}"
            for name in ("movzx", "movsx")
            for source in ("cl", "ch"[: 2 * (bits == 32)] or "dl", "cx")
        )
        sums = ("%cx + %dx", "%cx + %dx*8 - 9", "%cx*4 + 1", "%cx - 1", "%cx + %cx*2", "%cx + %dx*2", "ecx + edx")
        yield from (f"lea {x}, [{each}]" for each in sums)
        yield from (f"cmov{condition} {x}, {y}" for condition in _CONDITIONS)
        if wide:
            # QEMU 7.2 lets the upper halves into a sum of 32 bits. ON_HOST has those cases.
            cleared = f"mov {x}, {x}; mov {y}, {y}; " * (bits == 32)
            yield from (f"{cleared}{name} {x}, {source}" for name in ("adcx", "adox") for source in (x, y, "[rsi]"))
            yield from (f"mulx {x}, {y}, {z}", f"mulx {x}, {x}, {y}", f"mulx {z}, {y}, [rsi]", f"andn {x}, {y}, {z}")
            yield from (f"rorx {x}, {y}, 13", *(f"{name} {x}, {y}, {z}" for name in ("shlx", "shrx", "sarx")))
    yield from (f"set{condition} {target}" for condition in _CONDITIONS for target in ("al", "ch"))
    yield from ("movzx ax, cl", "xchg al, ah", "lea ax, [%cx + 1]", "shr %cx, 31; and ecx, 1; lea %ax, [%cx + %dx*2]")
    yield from (
        "clc",
        "stc",
        "cmc",
        "cdq",
        "cwde",
        "nop",
        "nop dword ptr [%ax + %ax]",
        "xchg ax, ax",
        "endbr32",
        "endbr64",
    )
    if wide:
        yield from ("movabs rax, 0xfedcba9876543210", "mov eax, 0x80000000", "and rax, -0x80000000", "cqo", "cdqe")
        yield from ("movsxd rax, ecx", "xchg eax, eax", "xchg r8d, eax", "mov eax, [rsi + 4]", "mov [rdi + 4], eax")


def other_forms():
    for place in ("%di", "%di - 8", "%di + %cx", "%cx + %di", "%di + %cx*2 + 8", "%di + %dx*8"):
        for use in ("mov %ax, [{}]", "mov [{}], %ax", "lea %ax, [{}]", "lea eax, [{}]"):
            yield f"mov ecx, 8; mov %dx, -1; {use.format(place)}"
    for part, size in ("al", "byte"), ("ah", "byte"), ("ax", "word"), ("eax", "dword"):
        yield from (f"mov {part}, [%si + 4]", f"mov [%di + 4], {part}", f"mov {size} ptr [%di], -2")
        yield from (f"push %cx; mov [%sp], {part}; pop %dx", f"push %cx; mov {part}, [%sp]")
    yield from (f"{name} eax, {size} ptr [%si + 2]" for name in ("movzx", "movsx") for size in ("byte", "word"))
    yield from (
        "add %di, 8",
        "sub %di, -8",
        "add edi, 8",
        "dec %di",
        "inc %di",
        "mov eax, edi",
        "neg %di",
        "mov di, ax",
    )
    yield from ("mov eax, 8; add %ax, %di", "adc %di, 8", "sbb %di, 8", "sub %di, %di", "xor edi, edi", "test %di, %di")
    for pair in ("%ax, %di", "%di, %ax"):
        yield from (f"lea %ax, [%di + 8]; {name} {pair}" for name in ("cmp", "sub", "xchg", "cmovb"))
        yield f"lea %ax, [%si + 8]; cmp {pair.replace('%di', '%si')}"
    yield from ("push %ax", "push %ax; push %di; pop %cx", "push %sp; pop %ax", "push -2; pop %ax", "push ax; pop cx")
    yield from ("push WORD [%si]", "push %ax; pop WORD [%di]", "push %ax; push WORD [%sp]", "pushw 5")
    yield from ("push %ax; push %cx; pop WORD [%sp]", "lea %ax, [%sp - 32]; push %ax; pop %sp", "mov [%sp - 8], %ax")
    yield from ("sub %sp, 24; mov [%sp + 8], %ax; add %sp, 8", "push %bp; mov %bp, %sp; push %ax; leave")
    yield from ("cmovb %ax, [%si]", "imul %ax, [%si]", "xchg [%di], %ax", "mov ecx, 2; rep movsb", "movsd", "stosd")
    for setter in ("nop", "cmp %ax, %cx", "add eax, ecx", "cmp al, ch", "test eax, eax", "dec %ax", "sar eax, 1"):
        yield from (f"{setter}; j{condition} 1f; not %dx; 1:" for condition in _CONDITIONS)
        yield from (f"{setter}; cmov{condition} %dx, %bx" for condition in _CONDITIONS[:14])
    for count in (
        "dec ebp",
        "sub ebp, 1",
        "cmp ebp, 1",
        "lea eax, [%bp - 1]; test eax, eax",
        "push %bp; pop %ax; dec eax",
    ):
        yield f"{count}; jne 1f; not %dx; 1:"
    yield from ("jmp 1f; not %dx; 1:", "{disp32} jne 1f; not %dx; 1:", "call 1f; not %dx; 1:", "jecxz 1f; not %dx; 1:")
    yield from (f"push %ax; call 1f; jmp 2f; 1: {back}; not %dx; 2:" for back in ("ret", "rep ret", "ret 4"))
    yield from ("mov ecx, 3; 1: add %ax, %dx; dec ecx; jnz 1b", "call 1f; 1: pop %ax; add %ax, 5")
    yield from ("mov ecx, 3; 1: add %ax, %dx; loop 1b", "xor ecx, ecx; j%cxz 1f; not %dx; 1:", "j%cxz 1f; not %dx; 1:")
    yield from (f"mov eax, offset 1f; {name} %ax; not %dx; 1:" for name in ("jmp", "call"))
    yield from (f"mov ecx, 3; rep {name}" for name in ("stosb", "stosd", "movsd"))
    yield from (f"push {value}" for value in (127, -129, 0x8000, 0x12345678, -0x80000000))
    yield "mov ecx, offset table; movzx eax, al; mov edx, [%cx + %ax*4]"


def vector_forms():
    for name in BINARY:
        # A comparison has a meaning only with zero, or with itself.
        before, first = ("vpxor xmm0, xmm0, xmm0; ", 0) if name == "pcmpgtb" else ("", 1)
        second = 0 if name.startswith("pcmpeq") else 2
        yield from (f"{before}{name} xmm0, xmm{second}", f"{name} xmm9, xmm9", f"{name} xmm0, [rsi]")
        width = "xmm" if name.startswith("aes") else "ymm"
        yield f"{before}v{name} {width}0, {width}{first if second else 0}, {width}{second}"
    for name in SHIFTS:
        yield from (f"{name} xmm0, 5", f"v{name} ymm0, ymm1, 11", f"v{name} xmm0, xmm1, 200")
    for name in PICKS:
        yield from (f"{name} xmm0, xmm1, 0x9c", f"v{name} ymm0, [rdi + 1], 0x27")
    for name in UNARY:
        yield from (f"{name} xmm0, xmm1", f"v{name} xmm0, [rdi + 3]")
    for letter, scalar in zip("bwdq", ("eax", "eax", "eax", "rax"), strict=True):
        for place in scalar, "[rdi + 5]":
            yield from (f"vpinsr{letter} xmm0, xmm1, {place}, 19", f"vpextr{letter} {place}, xmm1, 19")
            yield from (f"pinsr{letter} xmm0, {place}, 7", f"pextr{letter} {place}, xmm1, 1")
        yield from (f"vpbroadcast{letter} ymm0, xmm1", f"vpbroadcast{letter} xmm0, [rdi + 5]")
    for move, scalar in ("movd", "eax"), ("vmovd", "eax"), ("movq", "rax"), ("vmovq", "rax"):
        for place in scalar, "[rdi + 8]":
            yield from (f"{move} xmm0, {place}", f"{move} {place}, xmm1")
    for move in ("movdqa", "movdqu", "movaps", "movups"):
        for spelled, one, other in (move, "xmm0", "xmm15"), (f"v{move}", "xmm0", "xmm1"), (f"v{move}", "ymm0", "ymm1"):
            yield from (f"{spelled} {pair}" for pair in (f"{one}, {other}", f"{one}, [rsi]", f"[rdi], {one}"))
        yield from (f"{move} xmm0, [rsi + 8]", f"{move} [rdi + 1], xmm0")
    yield from ("movq xmm0, xmm1", "palignr xmm0, xmm1, 5", "vpalignr ymm0, ymm1, ymm2, 21", "psrlw xmm0, xmm1")
    yield from ("vinserti128 ymm0, ymm1, xmm2, 1", "vextracti128 xmm0, ymm1, 1", "vbroadcasti128 ymm0, [rdi + 7]")
    yield from ("vperm2i128 ymm0, ymm1, ymm2, 0x21", "vperm2i128 ymm0, ymm1, ymm2, 0x83", "vzeroupper", "vzeroall")
    yield from ("movdqu xmm0, [rip + table]; pshufb xmm0, xmm1", "movdqu xmm1, [rip + table]; pshufb xmm0, xmm1")
    yield from (f"{name}ps xmm0, xmm1" for name in ("xor", "and", "andn", "or"))
    for name in ("movdqa", "movaps", "pxor", "pandn"):
        yield from (f"movups [rsp - {at}], xmm1; {name} xmm0, [rsp - {at}]" for at in (24, 32))
    yield from ("movaps [rsp - 24], xmm1", "movhps [rdi], xmm1", "pshufd xmm0, xmm1, 0x4e", "mov ecx, 3; rep stosq")
    yield from ("movhps xmm0, [rsi]", "movhlps xmm0, xmm1", "pmuludq xmm0, xmm1")


def refused(wide):
    yield from ("cpuid", "rdtsc", "rdrand eax", "int3", "ud2", "hlt", "std", "div ecx", "fld1", "pxor mm0, mm1")
    for segment in ("fs", "gs"):
        yield from (f"mov %ax, {segment}:[%si]", f"add {segment}:[%di], %ax", f"push WORD {segment}:[%si]")
    yield from (f"lock {rest}" for rest in ("add [%di], %ax", "adc [%di], %ax", "not WORD [%di]", "dec WORD [%di]"))
    yield from ("mov ax, ds", "mov ds, ax", "push fs", "mov %ax, cr0", "jmp %ax", "call [%si]", "retf")
    # A prefix that the instruction does not define. Several are left out of the decoder's text.
    for prefix in (0xF0, 0xF2, 0xF3):
        yield from (
            f".byte {prefix}; {rest}" for rest in ("add %ax, %cx", "mov %ax, [%si]", "mov [%di], %ax", "mul %cx")
        )
    yield from (".byte 0x66; jmp 1f; 1:", ".byte 0x66; jne 1f; 1:", "call 1f; jmp 2f; 1: .byte 0x66; ret; 2:")
    yield from (".byte 0x67; mov %ax, [%si]", ".byte 0x67; mov [%di], %ax", "call 1f; jmp 2f; 1: .byte 0xf0; ret; 2:")
    if wide:
        yield from ("syscall", "movdqu xmm0, fs:[rsi]", "movdqu xmm0, [esi]", "{evex} vpshufb ymm3, ymm2, ymm1")
        yield from (".byte 0xf0; pxor xmm0, xmm1", ".byte 0x66; mulx rax, rcx, rdx", ".byte 0x48; mulx rax, rcx, rdx")
        yield from (".byte 0xf3; pxor xmm0, xmm1", ".byte 0xf2; adcx rax, rcx", ".byte 0xf3; adcx rax, rcx")
    else:
        yield "pxor xmm0, xmm0"


def core(target, wide):
    def spelled(forms):
        size = "qword ptr" if wide else "dword ptr"
        return [form.replace("%", "r" if wide else "e").replace("WORD", size) for form in forms]

    names, vectors = (*_LEGACY, *(f"r{index}" for index in range(8, 16) if wide)), 16 * wide
    return Core(
        target,
        word=8 if wide else 4,
        registers=names,
        pointers={"a": ("rsi",), "out": ("rdi",), "stack": ("rsp",)},
        count=("rbp",),
        flags={"carry": 0, "zero": 6, "negative": 7, "overflow": 11},
        array_bytes=96 if wide else 48,
        wrapper=functools.partial(wrapper, names, vectors),
        to_leave="jmp leave_form",
        data_forms=spelled(data_forms(wide)),
        other_forms=spelled([*other_forms(), *(vector_forms() if wide else ())]),
        refused=spelled(refused(wide)),
        vectors=vectors,
    )
