"""`limbsmith prove` on small functions that no generator wrote: each outcome, each option, and bad input."""

import json
import subprocess

import pytest
from support import run

from limbsmith import api
from limbsmith.targets.target import load_target
from limbsmith.verify.families import toolchain_for
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.foreign import judge, proof, unicorn_machine
from limbsmith.verify.foreign.trials import Trials

AVR, THUMB, X86, I386 = "atmega328p", "cortex-m4", "x86-64", "i386"
HEADS = {"avr": "", "thumb": ".syntax unified; .thumb; .thumb_func;", "x86": ""}
# Far from where the emulators of generated code put things.
PLACES = {"avr": ["-Wl,-Ttext=0x400"], "thumb": ["-Wl,-Ttext=0x8000400"], "x86": ["-Wl,-Ttext-segment=0x400000"]}

# The sum of two 64-bit numbers (128-bit on x86-64), with its carry.
ADD = {
    AVR: """
        push r28
        push r29
        movw r28, r24
        movw r26, r22
        movw r30, r20
        ldi r18, 8
        clr r24
        clr r25
        clc
    1:  ld r0, X+
        ld r19, Z+
        adc r0, r19
        st Y+, r0
        dec r18
        brne 1b
        rol r24
        pop r29
        pop r28
        ret
    """,
    THUMB: """
        push {r4, lr}
        ldrd r3, r4, [r1]
        ldrd r1, r2, [r2]
        adds r3, r3, r1
        adcs r4, r4, r2
        strd r3, r4, [r0]
        mov r0, #0
        adc r0, r0, #0
        pop {r4, pc}
    """,
    X86: """
        push %rbx
        mov (%rsi), %rbx
        mov 8(%rsi), %rcx
        xor %eax, %eax
        add (%rdx), %rbx
        adc 8(%rdx), %rcx
        mov %rbx, (%rdi)
        mov %rcx, 8(%rdi)
        adc $0, %eax
        pop %rbx
        ret
    """,
    I386: """
        push %ebx
        mov 12(%esp), %eax
        mov 16(%esp), %edx
        mov (%eax), %ebx
        mov 4(%eax), %ecx
        xor %eax, %eax
        add (%edx), %ebx
        adc 4(%edx), %ecx
        mov 8(%esp), %edx
        mov %ebx, (%edx)
        mov %ecx, 4(%edx)
        adc $0, %eax
        pop %ebx
        ret
    """,
}
BITS = {AVR: 64, THUMB: 64, X86: 128, I386: 64}
# A line of ADD, and what takes its place.
LOST_CARRY = {AVR: ("adc r0", "add r0"), THUMB: ("adcs", "adds"), X86: ("adc 8", "add 8"), I386: ("adc 4", "add 4")}
BRANCH = {
    AVR: ("rol r24", "brcc 2f\n inc r24\n2:"),
    THUMB: ("adc r0, r0, #0", "bcc 2f\n adds r0, #1\n2:"),
    X86: ("adc $0, %eax", "jnc 2f\n inc %eax\n2:"),
    I386: ("adc $0, %eax", "jnc 2f\n inc %eax\n2:"),
}
# Harmless, and without a meaning in the verifier.
UNKNOWN = {AVR: "in r19, 0x1e", THUMB: "mrs r12, primask", X86: "fnop", I386: "fnop"}
FOREVER = {AVR: "rjmp 9b", THUMB: "b 9b", X86: "jmp 9b", I386: "jmp 9b"}
CALL = {AVR: "call {}", THUMB: "push {{r4, lr}}\n bl {}\n pop {{r4, lr}}", X86: "call {}"}
RETURN = {AVR: "ret", THUMB: "bx lr", X86: "ret"}


@pytest.fixture(autouse=True)
def _fewer_tests(monkeypatch):
    monkeypatch.setattr(judge, "TESTS", (40, 100_000))
    monkeypatch.setattr(judge, "SEARCH", (40, 100_000))


def changed(body, old, new):
    assert body.count(old) == 1
    return body.replace(old, new)


def source(folder, target, body, name="f.S", head=None):
    """The label is on line 1, so that line n of the file is line n of the body."""
    head = (
        f"{HEADS[load_target(target).isa]} .global f;".replace(";", "$" if target == AVR else ";")
        if head is None
        else head
    )
    (folder / name).write_text(f"{head} f: {body}\n")
    return folder / name


def built(path, target, form, *flags):
    if form == "source":
        return path
    chip = load_target(target)
    toolchain, output = toolchain_for(chip), path.with_suffix(f".{form}")
    static = ["-static", "-no-pie", *PLACES[chip.isa]] if chip.isa == "x86" else PLACES[chip.isa]
    how = {"o": ["-c"], "elf": ["-Wl,-e,f", *static], "so": ["-shared"], "pie": ["-Wl,-e,f", "-pie"]}[form]
    command = [toolchain.tool("gcc"), *toolchain.chip_flags, "-nostdlib", "-Wa,--gdwarf-2", *how, *flags]
    subprocess.run([*command, path, "-o", output], check=True, capture_output=True)
    return output


def prove(folder, target, body, operation="add", form="source", **options):
    options.setdefault("bits", None if "modulus" in options else BITS.get(target))
    return api.prove_function(built(source(folder, target, body), target, form), target, "f", operation, **options)


def command(path, target, *words):
    return run("prove", path, "--target", target, "--symbol", "f", "add", "--bits", BITS.get(target, 64), *words)


def line_of(body, text):
    return f"f.S:{body[: body.index(text)].count(chr(10)) + 1}"


@pytest.mark.parametrize("form", ["source", "o", "elf"])
@pytest.mark.parametrize("target", ADD)
class TestOutcomes:
    def test_proved(self, tmp_path, target, form):
        verdict = prove(tmp_path, target, ADD[target], form=form)
        assert (verdict.outcome, verdict.tests_passed, verdict.notes) == ("proved", 40, [])

    def test_wrong(self, tmp_path, target, form):
        verdict = prove(tmp_path, target, changed(ADD[target], *LOST_CARRY[target]), form=form)
        assert verdict.outcome == "wrong"
        total = sum(verdict.failing_input.values()) % (1 << BITS[target])
        assert verdict.reason.endswith(f", not {total:#x}")

    def test_not_constant_time(self, tmp_path, target, form):
        body = changed(ADD[target], *BRANCH[target])
        verdict = prove(tmp_path, target, body, form=form)
        assert verdict.outcome == "not constant-time"
        assert verdict.place.instruction.split()[0] in ("brcc", "blo", "jae")
        assert verdict.place.source == line_of(body, " 2f")
        carries = {sum(inputs.values()) >> BITS[target] for inputs in verdict.differing_inputs}
        assert carries == {0, 1}

    def test_undecided(self, tmp_path, target, form):
        verdict = prove(tmp_path, target, f"\n{UNKNOWN[target]}{ADD[target]}", form=form)
        assert (verdict.outcome, verdict.tests_passed, verdict.failing_input) == ("undecided", 80, None)
        assert (verdict.place.label, verdict.place.source) == ("f+0x0", "f.S:2")


@pytest.mark.parametrize(
    ("body", "first_words", "status"),
    [
        (ADD[X86], "PROVED", 0),
        (changed(ADD[X86], *LOST_CARRY[X86]), "WRONG", 1),
        (changed(ADD[X86], *BRANCH[X86]), "NOT CONSTANT-TIME", 1),
        (f"fnop{ADD[X86]}", "UNDECIDED", 1),
    ],
    ids=lambda value: value if str(value).isupper() else "",
)
def test_the_first_line_the_json_and_the_status_agree(tmp_path, monkeypatch, body, first_words, status):
    monkeypatch.chdir(tmp_path)
    path = source(tmp_path, X86, body)
    text, data = command(path, X86), command(path, X86, "--json")
    assert (text.status, data.status, text.error) == (status, status, "")
    assert text.out.startswith(f"{first_words}: f: ")
    found = json.loads(data.out)
    assert (found["outcome"], found["proved"], found["contract"]["symbol"]) == (first_words.lower(), not status, "f")
    assert all(value in text.out for value in (found["failing_input"] or {}).values())
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("target", "old", "new", "reason"),
    [
        (AVR, "clc", "clc\n clr r16", "did not restore the registers"),
        (AVR, "clc", "clc\n ldd r0, Z+8", "byte 8 is outside the 8 bytes of b"),
        (AVR, "clc", "clc\n ld r0, Z\n st Z, r0", "the input b is written to"),
        (AVR, "rol r24", "rol r24\n st Y, r1", "wrote outside its arguments"),
        (AVR, "clc", "clc\n cli", "interrupts are left disabled"),
        (AVR, "pop r29", "", "returns to something other"),
        (THUMB, "mov r0, #0", "mov r0, #0\n mov r8, r0", "r8 is not restored"),
        (THUMB, "mov r0, #0", "str r3, [r0, #8]\n mov r0, #0", "writes byte 8, outside the 8 bytes of out"),
        (THUMB, "push", "ldr r3, [r1, #-4]\n push", "reads byte -4, outside the 8 bytes of a"),
        (THUMB, "push", "str r3, [sp]\n push", "its caller's frame"),
        (THUMB, "push", "str r3, [sp, #-16]\n push", "stack offset -16 is outside"),
        (X86, "pop %rbx", "pop %rcx", "rbx is not restored"),
        (X86, "pop %rbx", "", "returns to an address that holds no code"),
        (X86, "pop %rbx", "pop %rbx\n std", "direction flag"),
        (X86, "pop %rbx", "pop %rbx\n orq $0, (%rsi)", "writes to its input a"),
        (X86, "pop %rbx", "pop %rbx\n mov 12(%rdx), %rcx", "reads byte 16, outside the 16 bytes of b"),
        (X86, "pop %rbx", "pop %rbx\n mov 8, %rcx", "reads 0x8, which is not in an argument"),
        (X86, "xor %eax, %eax", "", "it returns"),
        (I386, "pop %ebx", "pop %ebx\n inc %esi", "esi is not restored"),
    ],
)
def test_a_broken_convention_or_a_stray_access_is_wrong(tmp_path, target, old, new, reason):
    verdict = prove(tmp_path, target, changed(ADD[target], old, new))
    assert verdict.outcome == "wrong"
    assert reason in verdict.reason


def test_a_name_earns_no_exemption_from_the_convention(tmp_path):
    path = source(tmp_path, AVR, f"_k__mul64: clr r16{ADD[AVR]}")
    assert api.prove_function(path, AVR, "_k__mul64", "add", bits=64).outcome == "wrong"


def test_an_instruction_that_the_core_lacks_is_wrong(tmp_path):
    body = f"mulx %rcx, %r8, %r9{ADD[X86]}"
    assert prove(tmp_path, X86, body).proved
    verdict = prove(tmp_path, "x86-64-baseline", body, bits=128)
    assert (verdict.outcome, verdict.place.instruction.split()[0]) == ("wrong", "mulx")


@pytest.mark.parametrize(
    ("instructions", "note"),
    [("mov $39, %eax\n syscall", "system call"), ("vpmullq %ymm0, %ymm1, %ymm2", "no AVX"), ("int $0x80", "exception")],
)
def test_what_the_emulator_cannot_run_is_undecided(tmp_path, instructions, note):
    verdict = prove(tmp_path, X86, instructions + ADD[X86])
    assert (verdict.outcome, verdict.tests_passed) == ("undecided", 0)
    assert note in verdict.notes[-1]


@pytest.mark.parametrize("target", [AVR, THUMB, X86])
def test_a_function_that_never_returns_ends_at_the_budget(tmp_path, target):
    verdict = prove(tmp_path, target, f"9: {FOREVER[target]}")
    assert verdict.outcome == "undecided"
    assert (
        f"has not returned after {'4,000,000 cycles' if target == AVR else '2,000,000 instructions'}" in verdict.reason
    )


@pytest.mark.parametrize(
    ("body", "budget"), [("9: mov (%rsi), %rax\n jmp 9b", "1,000 accesses"), ("9: call 9b", "1,024 KiB of stack")]
)
def test_other_ways_never_to_return(tmp_path, monkeypatch, body, budget):
    monkeypatch.setattr(unicorn_machine, "_MAX_ACCESSES", 1000)
    monkeypatch.setattr(judge, "_STEPS_WITHOUT_RETURN", 1000)
    verdict = prove(tmp_path, X86, body)
    assert verdict.outcome == "undecided"
    assert budget in verdict.reason


BYTES = "movw r26, r22\n ld r18, X\n movw r26, r20\n ld r19, X\n movw r26, r24\n {}\n ret"


@pytest.mark.parametrize(
    ("operation", "right", "mistake", "options"),
    [
        ("mul", "mul r18, r19\n st X+, r0\n st X, r1\n clr r1", ("X, r1", "X, r0"), {"bits": 8}),
        ("sub", "sub r18, r19\n st X, r18\n ldi r25, 0\n ldi r24, 0\n rol r24", ("rol", "lsl"), {"bits": 8}),
        ("modadd", "add r18, r19\n andi r18, 15\n st X, r18", ("15", "31"), {"modulus": 16}),
        ("modsub", "sub r18, r19\n andi r18, 15\n st X, r18", ("sub", "eor"), {"modulus": 16}),
        ("modmul", "mul r18, r19\n ldi r18, 15\n and r0, r18\n st X, r0\n clr r1", ("15", "31"), {"modulus": 16}),
    ],
)
def test_z3_alone_proves_and_refutes(tmp_path, monkeypatch, operation, right, mistake, options):
    def give_up(*_):
        raise NotProvedError("value", "the algebra gave up")

    monkeypatch.setattr(proof, "_prove", give_up)
    monkeypatch.setattr(Trials, "sample", lambda *_: None)
    assert prove(tmp_path, AVR, BYTES.format(right), operation, **options).proved
    verdict = prove(tmp_path, AVR, BYTES.format(changed(right, *mistake)), operation, **options)
    assert verdict.outcome == "wrong"
    assert verdict.failing_input


def test_compare_and_select(tmp_path):
    compare = "mov (%rdi), %rcx\n xor %eax, %eax\n cmp (%rsi), %rcx\n seta %al\n sbb $0, %al\n ret"
    assert prove(tmp_path, X86, compare, "compare", bits=64, result_bits=8).proved
    assert prove(tmp_path, X86, compare, "compare", bits=64).reason == "it returns 255, not -1"
    select = "mov (%rdi), %rax\n test %edx, %edx\n cmovne (%rsi), %rax\n mov %rax, (%rdi)\n ret"
    options = {"bits": 64, "arguments": "out=a,b,pick_b"}
    assert prove(tmp_path, X86, select, "select", **options).proved
    rare = changed(select, "test %edx, %edx", "test $0xffbfffff, %edx")
    assert prove(tmp_path, X86, rare, "select", **options).failing_input["pick_b"] == 1 << 22


def test_a_fault_that_no_test_meets_is_found_by_z3(tmp_path):
    # Flips a bit of the sum when the low word of a has one value.
    trap = "movabs $0x1234567811223344, %r8\n xor (%rsi), %r8\n sub $1, %r8\n sbb %r8, %r8\n and $4, %r8\n"
    verdict = prove(tmp_path, X86, trap + changed(ADD[X86], "pop %rbx", "xor %r8, (%rdi)\n pop %rbx"))
    assert (verdict.outcome, verdict.tests_passed) == ("wrong", 40)
    assert verdict.failing_input["a"] % 2**64 == 0x1234567811223344


@pytest.mark.parametrize("target", [AVR, THUMB, X86])
def test_the_emulator_finds_a_leak_beyond_where_the_proof_stops(tmp_path, target):
    body = UNKNOWN[target] + changed(ADD[target], *BRANCH[target])
    verdict = prove(tmp_path, target, body)
    assert (verdict.outcome, verdict.place.source) == ("not constant-time", line_of(body, " 2f"))


def test_a_conditional_instruction_is_no_branch(tmp_path):
    assert prove(tmp_path, THUMB, changed(ADD[THUMB], "adc r0, r0, #0", "ite cs\n movcs r0, #1\n movcc r0, #0")).proved


def test_an_unknown_instruction_is_not_skipped_in_an_it_block(tmp_path):
    """BKPT runs whatever its condition."""
    assert prove(tmp_path, THUMB, f"movs r3, #0\n it ne\n nopne{ADD[THUMB]}").proved
    assert not prove(tmp_path, THUMB, f"movs r3, #0\n it ne\n bkpt{ADD[THUMB]}").proved


def test_a_signed_branch_after_restoring_the_status_register_is_not_proved(tmp_path):
    """It is taken for one value of a's three lowest bytes, which no test meets."""
    body = """
        movw r30, r22
        ld r18, Z+
        ld r19, Z+
        ld r26, Z+
        subi r18, 0x37
        sbci r19, 0x5b
        sbci r26, 0x9d
        subi r18, 1
        sbci r19, 0
        sbci r26, 0x80
        in r0, 0x3f
        out 0x3f, r0
        brge 2f
        ret
    2:"""
    verdict = prove(tmp_path, AVR, body + ADD[AVR])
    assert (verdict.outcome, verdict.place.source) == ("undecided", line_of(body, "brge"))


def test_stores_in_an_it_block_are_emulated_rightly(tmp_path):
    stores = "ittee cs\n strcs r3, [r0]\n strcs r4, [r0, #4]\n strcc r3, [r0]\n strcc r4, [r0, #4]"
    body = changed(ADD[THUMB], "strd r3, r4, [r0]", f"{stores}\n b 3f\n3:")
    verdict = prove(tmp_path, THUMB, body, public_data=True)
    assert verdict.outcome != "wrong"
    assert verdict.tests_passed >= 40


def test_an_address_from_the_data_is_not_constant_time(tmp_path):
    verdict = prove(tmp_path, X86, f"mov (%rsi), %rax\n and $8, %rax\n mov (%rdx,%rax), %rax{ADD[X86]}")
    assert (verdict.outcome, verdict.place.source) == ("not constant-time", "f.S:3")


def test_public_data_allows_a_variable_time_multiply_but_proves_no_branch(tmp_path):
    body = "ldr r1, [r1]\n ldr r2, [r2]\n umull r1, r2, r1, r2\n stm r0, {r1, r2}\n bx lr"
    assert prove(tmp_path, "cortex-m3", body, "mul", bits=32).outcome == "not constant-time"
    assert prove(tmp_path, "cortex-m3", body, "mul", bits=32, public_data=True).proved
    assert prove(tmp_path, X86, changed(ADD[X86], *BRANCH[X86]), public_data=True).outcome == "undecided"


# Ways of calling


@pytest.mark.parametrize(
    ("target", "arguments", "start"),
    [
        (AVR, "a,b,out", "movw r18, r20\n movw r20, r22\n movw r22, r24\n movw r24, r18"),
        (AVR, "out=a,b", "movw r20, r22\n movw r22, r24"),
        (AVR, "out,_,b,_,a", "movw r22, r16"),
        (THUMB, "_,a,b,7,out", "ldr r0, [sp]"),
        (THUMB, "out=b,a", "mov r2, r0"),
        (X86, "_,a,b,_,_,_,out", "mov 8(%rsp), %rdi"),
        (X86, "out=a,b", "mov %rsi, %rdx\n mov %rdi, %rsi"),
    ],
)
def test_other_arguments(tmp_path, target, arguments, start):
    assert prove(tmp_path, target, start + ADD[target], arguments=arguments).proved
    assert prove(tmp_path, target, ADD[target], arguments=arguments).outcome == "wrong"


def test_a_length_that_is_an_argument(tmp_path):
    body = changed(ADD[AVR], "ldi r18, 8", "")
    assert prove(tmp_path, AVR, body, arguments="out,a,b,3", bits=24).proved
    assert prove(tmp_path, AVR, body, arguments="out,a,b,2", bits=24).outcome == "wrong"
    assert not prove(tmp_path, AVR, body, arguments="out,a,b,_", bits=24).proved


@pytest.mark.parametrize("arguments", ["out,a,b", "out=a,b"])
def test_overlap_is_required_unless_waived(tmp_path, arguments):
    copy = (
        "ldr r3, [r1]\n str r3, [r0]\n ldr r1, [r2]"
        if arguments == "out,a,b"
        else "ldr r3, [r0]\n str r1, [r0]\n ldr r1, [r1]"
    )
    body = f"{copy}\n subs r3, r1\n str r3, [r0]\n bx lr"
    options = {"bits": 32, "arguments": arguments, "result_bits": 0}
    verdict = prove(tmp_path, THUMB, body, "sub", **options)
    assert (verdict.outcome, verdict.same_array) == ("wrong", ("out", "b"))
    assert "--no-overlap" in verdict.notes[0]
    assert prove(tmp_path, THUMB, body, "sub", overlap=False, **options).proved


def test_results_that_are_missing_or_one_byte(tmp_path):
    nothing = source(tmp_path, AVR, changed(ADD[AVR], "rol r24", ""), "nothing.S")
    byte = source(tmp_path, AVR, changed(ADD[AVR], "clr r25", ""), "byte.S")
    assert "--ignore-result" in command(nothing, AVR).out
    assert command(nothing, AVR, "--ignore-result").out.startswith("PROVED: f: out = a + b mod 2^64,")
    assert command(nothing, AVR, "--byte-result").out.startswith("WRONG")
    assert command(byte, AVR).out.startswith("WRONG")
    assert command(byte, AVR, "--byte-result").status == 0


def test_a_long_sum_without_a_result(tmp_path):
    body = changed(ADD[AVR], "ldi r18, 8", "ldi r18, 128")
    assert prove(tmp_path, AVR, body, bits=1024, result_bits=0).proved


def test_a_short_argument_leaves_the_rest_of_its_register_unknown(tmp_path):
    body = """
        mov (%rsi), %eax
        mov (%rdx), %edx
        mov (%rcx), %ecx
        add %rdx, %rax
        mov %rax, %rdx
        sub %rcx, %rdx
        cmovnc %rdx, %rax
        shr $32, %r8
        add %r8, %rax
        mov %eax, (%rdi)
        ret
    """
    options = {"modulus": "runtime", "bits": 32, "limb_bits": 32, "arguments": "out,a,b,n,n0"}
    assert prove(tmp_path, X86, f"mov %r8d, %r8d{body}", "modadd", **options).proved
    assert prove(tmp_path, X86, body, "modadd", **options).outcome == "undecided"


def test_limbs_of_another_size(tmp_path):
    body = "mov (%rsi), %eax\n mull (%rdx)\n mov %eax, (%rdi)\n mov %edx, 4(%rdi)\n ret"
    assert prove(tmp_path, X86, body, "mul", bits=32, limb_bits=32).proved
    assert prove(tmp_path, X86, body, "mul", bits=32).outcome == "wrong"


# Moduli, constants and calls

N = 2**64 - 59
N0 = -pow(N, -1, 2**64) % 2**64
# One word of Montgomery's product, with N in rcx and -1/N in r8.
MONTGOMERY = """
        mov (%rsi), %rax
        mulq (%rdx)
        mov %rax, %r9
        mov %rdx, %r10
        imul %r8, %rax
        mul %rcx
        xor %esi, %esi
        add %r9, %rax
        adc %r10, %rdx
        adc $0, %rsi
        sub %rcx, %rdx
        sbb $0, %rsi
        and %rsi, %rcx
        add %rcx, %rdx
        mov %rdx, (%rdi)
        ret
"""
CONSTANTS = f"""
        mov prime(%rip), %rcx
        mov prime+8(%rip), %r8
        {MONTGOMERY}
        .section .rodata
prime:  .quad {N}, {N0}
"""


@pytest.mark.parametrize("form", ["source", "elf", "pie", "so"])
def test_a_modulus_in_read_only_data(tmp_path, form):
    verdict = prove(tmp_path, X86, CONSTANTS, "modmul", form, modulus=N)
    assert (verdict.outcome, verdict.contract.r_bits, verdict.assumptions) == ("proved", 64, [])


def test_a_modulus_that_the_program_could_change_is_not_trusted(tmp_path):
    verdict = prove(tmp_path, X86, changed(CONSTANTS, ".section .rodata", ".data"), "modmul", modulus=N)
    assert (verdict.outcome, verdict.tests_passed) == ("undecided", 80)


def test_the_right_scaling_is_named(tmp_path):
    verdict = prove(tmp_path, X86, CONSTANTS, "modmul", modulus=N, r_bits=0)
    assert (verdict.outcome, verdict.other_r_bits) == ("wrong", 64)
    assert "With --r-bits 64 it is proved" in verdict.notes[0]
    assert prove(tmp_path, X86, CONSTANTS, "modmul", modulus=N - 2).other_r_bits is None


def test_a_missing_final_subtraction_is_wrong(tmp_path):
    verdict = prove(tmp_path, X86, changed(CONSTANTS, "sbb $0, %rsi", "dec %rsi"), "modmul", modulus=N)
    assert verdict.outcome == "wrong"


@pytest.mark.parametrize(
    ("arguments", "start"),
    [(None, "mov 8(%rcx), %r8"), ("out,a,b,n,n0", ""), ("out,a,b,n,n0_pointer,1", "mov (%r8), %r8")],
)
def test_a_modulus_that_comes_at_run_time(tmp_path, arguments, start):
    options = {"modulus": "runtime", "bits": 64, "arguments": arguments}
    assert prove(tmp_path, X86, f"{start}\n mov (%rcx), %rcx{MONTGOMERY}", "modmul", **options).proved
    verdict = prove(tmp_path, X86, f"{start}\n mov 8(%rcx), %r8\n mov 16(%rcx), %rcx{MONTGOMERY}", "modmul", **options)
    assert verdict.outcome == "wrong"
    assert f"outside the {8 if arguments else 16} bytes of modulus" in verdict.reason


MODSUB = {
    AVR: """
        movw r26, r22
        ld r18, X
        movw r26, r20
        ld r19, X
        {}
        sub r18, r19
        sbc r19, r19
        and r19, r20
        add r18, r19
        movw r26, r24
        st X, r18
        ret
    """,
    THUMB: """
        ldr r1, [r1]
        ldr r2, [r2]
        {}
        subs r1, r2
        sbcs r2, r2
        ands r2, r3
        add r1, r2
        str r1, [r0]
        bx lr
    """,
}


@pytest.mark.parametrize(
    ("target", "load", "constant", "is_assumed"),
    [
        (AVR, "lds r20, prime", ".section .rodata\nprime: .byte 251", True),
        (AVR, "ldi r30, lo8(prime)\n ldi r31, hi8(prime)\n lpm r20, Z", "prime: .byte 251, 0", False),
        (THUMB, "ldr r3, =prime\n ldr r3, [r3]", ".section .rodata\n.balign 4\nprime: .word 251", False),
    ],
)
def test_constants_on_microcontrollers(tmp_path, target, load, constant, is_assumed):
    body = f"{MODSUB[target].format(load)}\n{constant}"
    verdict = prove(tmp_path, target, body, "modsub", modulus=251)
    assert verdict.proved
    assert ["prime" in each for each in verdict.assumptions] == [True] * is_assumed
    assert prove(tmp_path, target, body, "modsub", modulus=241).outcome == "wrong"


@pytest.mark.parametrize(("target", "form"), [(AVR, "o"), (THUMB, "elf"), (X86, "source"), (X86, "so")])
def test_calls_within_the_file(tmp_path, target, form):
    head = HEADS[load_target(target).isa].replace(";", "\n")
    body = f"{CALL[target].format('inner')}\n {RETURN[target]}\n.global inner\n{head}\ninner: {ADD[target]}"
    verdict = prove(tmp_path, target, body, form=form)
    assert verdict.proved
    assert verdict.assumptions == ["the loader takes inner from this file"] * (form == "so")


# Files


def refusal(path, target, *words):
    outcome = command(path, target, *words)
    assert (outcome.status, outcome.out, outcome.error.count("\n")) == (2, "", 1)
    assert "limbsmith-" not in outcome.error
    return outcome.error


@pytest.mark.parametrize(("target", "form"), [(AVR, "o"), (THUMB, "source"), (X86, "o"), (X86, "so")])
def test_an_unresolved_symbol_matters_only_if_the_function_needs_it(tmp_path, target, form):
    call = ".hidden elsewhere\n" * (form == "o") + CALL[target].format("elsewhere")
    assert prove(tmp_path, target, f"{ADD[target]}\n{call}", form=form).proved
    path = built(source(tmp_path, target, call + ADD[target]), target, form)
    assert "needs 'elsewhere', which is unresolved" in refusal(path, target)


def test_unresolved_data(tmp_path):
    path = source(tmp_path, THUMB, f"{UNKNOWN[THUMB]}\n ldr r3, =prime\n ldr r3, [r3]{ADD[THUMB]}")
    assert "needs 'prime'" in refusal(path, THUMB)


def test_a_local_thumb_function_without_its_type(tmp_path):
    outcome = command(source(tmp_path, THUMB, ADD[THUMB], head=".syntax unified; .thumb;"), THUMB)
    assert outcome.status == 0
    assert ".thumb_func" in outcome.out


@pytest.mark.parametrize("name", ["-o a b.S", "@list.s"])
def test_awkward_names_and_a_relative_include(tmp_path, monkeypatch, name):
    (folder := tmp_path / "a folder").mkdir()
    (folder / "body.inc").write_text(ADD[X86])
    source(folder, X86, '.include "body.inc"', name)
    monkeypatch.chdir(folder)
    assert command(name, X86).status == 0
    monkeypatch.chdir(tmp_path)
    assert api.prove_function(f"a folder/{name}", X86, "f", "add", bits=128).proved


def test_files_that_cannot_be_used(tmp_path):
    path = source(tmp_path, THUMB, ADD[THUMB])
    thumb = built(path, THUMB, "o").read_bytes()
    contents = {
        "is not an ELF file: it is empty": b"",
        "is not an ELF file: it looks like an archive": b"!<arch>\n",
        "is not an ELF file.": b"f: bx lr\n",
        "is truncated: it has 20 bytes": thumb[:20],
        f"is truncated: it has {len(thumb) - 1:,} bytes": thumb[:-1],
        "damaged": thumb[:4] + b"\x09" + thumb[5:],
        "big-endian": built(path, THUMB, "o", "-mbig-endian").read_bytes(),
        "built for Armv8-M Mainline": built(path, "cortex-m33", "o").read_bytes(),
        "built for AVR": built(source(tmp_path, AVR, "ret"), AVR, "o").read_bytes(),
        "built for x86-64": built(source(tmp_path, X86, "ret"), X86, "elf").read_bytes(),
        "has no symbols": built(source(tmp_path, THUMB, "bx lr"), THUMB, "elf", "-s").read_bytes(),
    }
    for message, content in contents.items():
        (tmp_path / "given").write_bytes(content)
        assert message in refusal(tmp_path / "given", THUMB)
    assert "No such file" in refusal(tmp_path / "absent.S", THUMB)
    assert "is a folder" in refusal(tmp_path, THUMB)
    assert "compile it" in refusal(source(tmp_path, THUMB, "", "f.c"), THUMB)
    assert "built for avr5" in refusal(built(source(tmp_path, AVR, "ret"), AVR, "o"), "atmega2560")
    assert "does not assemble: f.S:2: Error" in refusal(source(tmp_path, THUMB, "nop\n frobnicate r0"), THUMB)


@pytest.mark.parametrize(
    ("target", "text", "message"),
    [
        (X86, "F: ret", "has no symbol 'f'; did you mean 'F'?"),
        (X86, "square: ret", "has no symbol 'f'; it has 'square'"),
        (X86, "g: jmp f", "refers to 'f', but does not define it"),
        (X86, ".data\nf: .quad 1", "is data"),
        (AVR, ".type f, @object\nf: .word 1", "is data"),
        (THUMB, "nop\nf: .word 1", "is data"),
        (THUMB, ".cpu arm7tdmi\n.arm\nf: bx lr", "is A32 code"),
    ],
)
def test_symbols_that_cannot_be_used(tmp_path, target, text, message):
    (tmp_path / "f.s").write_text(text + "\n")
    assert message in refusal(tmp_path / "f.s", target)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--arguments out,a", "lacks b"),
        ("--arguments out=a,a,b", "repeats a"),
        ("--arguments out,a,b,n", "'n' is no argument of this add"),
        ("--arguments out,a,b,65536", "16-bit word"),
        ("--arguments out,a,b,1,2,3,4,5,6,7", "the limit is 9"),
        ("--r-bits 64", "does not apply to 'add'"),
        ("--limb-bits 32", "no limbs of 32 bits"),
        ("--target c", "reads machine code"),
    ],
)
def test_options_that_cannot_work(tmp_path, words, message):
    assert message in refusal(source(tmp_path, AVR, "ret"), AVR, *words.split())
