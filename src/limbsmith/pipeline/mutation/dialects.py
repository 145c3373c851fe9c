"""What the faults need to know of each instruction set's text. Patterns see a line with single spaces."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from limbsmith.targets.target import Target

# A pattern, and what replaces its match.
Rewrite = tuple[str, str]


@dataclass(frozen=True)
class Dialect:
    instruction: str
    # Registers that one pattern matches can stand in for each other.
    registers: Sequence[str]
    # The first group of each is a number.
    constant: str
    offset: str
    offset_steps: Sequence[int]
    address_slips: Sequence[Rewrite]
    lost_carries: Sequence[Rewrite]
    # Lines whose first group then holds a secret: a load from an operand, and in a cipher an exclusive or.
    secret_load: str
    secret_mix: str
    # Each branches on the register {0} and changes no result, unless it overwrites flags that are live.
    branches: Sequence[str]
    # Loads from the first argument at the entry, and names the register that it loaded.
    first_load: tuple[str, str]
    # Instructions that the core lacks. Most would change nothing if it had them.
    foreign: Sequence[str]
    # Ways to lose a register that the caller keeps: an instruction to add, and a restore that goes astray.
    clobbers: Sequence[str] = ()
    lost_restores: Sequence[Rewrite] = ()


def _renamings(mnemonics: Mapping[str, str]) -> list[Rewrite]:
    return [(rf"^{old}\b", new) for old, new in mnemonics.items()]


def _avr(_target: Target) -> Dialect:
    xch, las, des, eijmp, eicall = 0x9204, 0x9205, 0x940B, 0x9419, 0x9519
    return Dialect(
        instruction=r"[a-z]+( .*)?",
        registers=[r"\br\d+\b", r"\b[XYZ]\b"],
        constant=r", (0x[0-9a-f]+|\d+)$",
        offset=r"(?:[YZ]\+|^(?:adiw|sbiw) r\d+, )(0x[0-9a-f]+|\d+)",
        offset_steps=(1, -1),
        address_slips=[(r"([XYZ])\+(?!\d)", r"\1"), (r"-([XYZ])", r"\1"), (r"\b(?<!-)([XYZ])\b(?!\+)", r"\1+")],
        lost_carries=_renamings({"adc": "add", "sbc": "sub", "sbci": "subi", "cpc": "cp", "rol": "lsl", "ror": "lsr"}),
        # Y may point at the frame, where pointers wait.
        secret_load=r"ldd? (r\d+), -?[XZ].*",
        secret_mix=r"eor (r\d+), (?!\1$).*",
        branches=["sbrc {0}, 0\nrjmp 99f\n99:", "cpse {0}, r1\nrjmp 99f\n99:", "tst {0}\nbreq 99f\n99:"],
        first_load=("movw r30, r24\nld r0, Z", "r0"),
        foreign=[f".word {encoding:#x}" for encoding in (xch, las, des, eijmp, eicall)],
        clobbers=[f"mov r{number}, r24" for number in (*range(2, 18), 28, 29)],
        lost_restores=[(r"^pop r\d+", "pop r0")],
    )


def _thumb(target: Target) -> Dialect:
    # As encodings, since the assembler would refuse them too.
    thumb2 = {"mov.w r0, r0": 0xEA4F0000, "addw r1, r1, #0": 0xF2010100, "eor r2, r2, #0": 0xF0820200}
    dsp = {"pkhbt r0, r0, r0": 0xEAC00000, "umaal r4, r5, r6, r7": 0xFBE64567}
    others = {"vmov s0, r0": 0xEE000A10, "tt r12, r0": 0xE840FC00}
    features = target.core.features
    foreign = others | ({} if "dsp" in features else dsp) | ({} if "thumb2" in features else thumb2)
    return Dialect(
        instruction=r"[a-z][a-z0-9.]*( .*)?",
        registers=[r"\b(?:r\d+|lr)\b"],
        constant=r"#(0x[0-9a-f]+|\d+)$",
        offset=r"(?:\[\w+, |^(?:add|sub)[sw]? (?:sp|r[0-2]), (?:\w+, )?)#(0x[0-9a-f]+|\d+)",
        offset_steps=(4, -4, 1),
        address_slips=[("!", "")],
        lost_carries=_renamings(
            {"adcs": "adds", "adc": "add", "sbcs": "subs", "sbc": "sub", "adds": "add", "subs": "sub"}
            | {"umaal": "umlal", "umlal": "umull"}
        ),
        secret_load=r"(?:ldr[dh]? |ldm r\d+!?, \{)(r\d+)(?!.*\b(?:sp|pc)\b)(?:}|, r|, \[).*",
        secret_mix=r"eors? (r\d+), (?!\1$)r.*",
        branches=["cmp {0}, #0\nbeq 99f\nmov r8, r8\n99:", "cbz {0}, 99f\nmov r8, r8\n99:"][
            : 1 + ("thumb2" in features)
        ],
        first_load=("ldr r3, [r0]", "r3"),
        foreign=[f".inst.w {encoding:#x} /* {text} */" for text, encoding in foreign.items()],
        clobbers=[f"mov r{number}, r0" for number in range(4, 12)],
        lost_restores=[(r"^pop \{r4,", "pop {r3,")],
    )


def _x86(target: Target) -> Dialect:
    wide = "long-mode" in target.core.features
    foreign = ["vpxorq %zmm7, %zmm7, %zmm7", "kmovw %eax, %k1", "sha1msg1 %xmm7, %xmm7"]
    if "bmi2" not in target.core.features:
        x, y = ("%rax", "%rcx") if wide else ("%eax", "%ecx")
        foreign += [f"rorx $0, {x}, {x}", f"mulx {x}, {y}, {y}", f"adox {x}, {y}", f"adcx {x}, {y}"]
    if not wide:
        foreign += ["pxor %xmm7, %xmm7", "movd %eax, %xmm7"]
    saved = ("rbx", "rbp", "r12", "r13", "r14", "r15") if wide else ("ebx", "ebp", "esi", "edi")
    whole, half = r"%r(?:[a-d]x|[sd]i|bp|\d+)\b", r"%(?:e(?:[a-d]x|[sd]i|bp)|r\d+d)\b"
    return Dialect(
        instruction=r"[a-z][a-z0-9]*( .*)?",
        registers=[whole, half, r"%xmm\d+"],
        constant=r"\$(-?(?:0x[0-9a-f]+|\d+))",
        offset=r"(?<= )(-?(?:0x[0-9a-f]+|\d+)|)\(%",
        offset_steps=(8, -8, 1) if wide else (4, -4, 1),
        address_slips=[],
        lost_carries=_renamings({"adc": "add", "sbb": "sub", "adcx": "add", "adox": "add", "adcq": "addq"}),
        secret_load=rf"(?:mov|add|adc|sub|sbb|and|xor) -?\w*\(%(?![er][si]p)\w+\), ({whole}|{half})",
        secret_mix=rf"xor (?!\$)(?=\S+, ({whole}|{half})$)(?!\1,).*",
        branches=["test {0}, {0}\nje 99f\nnop\n99:", "cmp $1, {0}\njb 99f\nnop\n99:"],
        first_load=("mov (%rdi), %eax", "%eax") if wide else ("mov 4(%esp), %eax\nmov (%eax), %eax", "%eax"),
        foreign=foreign,
        clobbers=[f"mov $1, %{register}" for register in saved],
        lost_restores=[(r"^pop %([er])\w+", r"pop %\1cx")],
    )


def _c(_target: Target) -> Dialect:
    """A statement stands for an instruction, a variable for a register, and one compiler's extension for a foreign
    instruction. Saving registers is the compiler's job."""
    return Dialect(
        instruction=r"(?!(?:const |__)?u?int\d+_t |unsigned |extern |void )[a-z].*;",
        registers=[r"\b[a-z]\d+\b"],
        constant=r"(?<![\w\[])(0x[0-9a-fA-F]+|\d+)(?=U|\)|;)",
        offset=r"(?:\[|workspace \+ )(\d+)",
        offset_steps=(1, -1),
        address_slips=[],
        lost_carries=[(r" [+-] x\d+;", ";"), (r"\(t >> \d+\)", "0U")],
        secret_load=r"(\w+) = .*\b[ab]\[\d+].*",
        secret_mix=r"(\w+) (?:\^=|= .* \^) .*",
        branches=["if ({0} & 1U) {{ {0} |= 1U; }}", "{0} = {0} ? {0} : 0U;", "{0} = {0} * ({0} && 1U);"],
        first_load=("", "workspace[0]"),
        foreign=['__asm__("");', "__builtin_prefetch(0);"],
    )


def dialect_for(target: Target) -> Dialect:
    return {"avr": _avr, "thumb": _thumb, "x86": _x86, "c": _c}[target.isa](target)
