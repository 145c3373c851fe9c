"""AES from tables on Cortex-M, and the meaning that the cipher proof gives to Thumb instructions."""

import random

import pytest
import unicorn
from engines import assert_proved, failures, linked, request_for, verdicts_of
from unicorn import arm_const

from limbsmith.generator.ciphers.fields import AES_SBOX
from limbsmith.generator.isa.thumb.aes import engines
from limbsmith.targets.cipher import CACHE_LEVELS
from limbsmith.targets.target import load_target
from limbsmith.verify.ciphers.machine import Setting
from limbsmith.verify.ciphers.tables import Tables
from limbsmith.verify.ciphers.terms import Terms, constant, value_of
from limbsmith.verify.ciphers.trials import Trial
from limbsmith.verify.families import family_for, toolchain_for
from limbsmith.verify.isa.thumb.cipher_machine import cipher_code

M0, M4 = "cortex-m0", "cortex-m4f"


def engine_for(target, streams=True, lookups="ram", **options):
    (engine,) = engines(request_for(target, "aes", streams, lookups=lookups, **options))
    return engine


@pytest.mark.parametrize("cache", CACHE_LEVELS)
@pytest.mark.parametrize(("target", "compact"), [(M0, False), (M4, False), ("cortex-m0plus", True)])
def test_counter_mode_is_proved_at_every_level(target, compact, cache, tmp_path):
    engine = engine_for(target, cache=cache, compact=compact)
    assert engine.design.cache == cache
    assert not failures(verdicts_of(engine, linked(engine, tmp_path), emulate=cache == "rd1+"))


@pytest.mark.parametrize(
    ("target", "options"),
    [
        (M0, {"streams": False}),
        (M0, {"streams": False, "lookups": "flash"}),
        (M0, {"streams": False, "compact": True}),
        ("cortex-m3", {"streams": False, "lookups": "flash"}),
        ("cortex-m33", {"cache": "rd2", "compact": True}),
    ],
)
def test_other_engines_are_proved_and_run(target, options, tmp_path):
    engine = engine_for(target, **options)
    assert_proved(engine, tmp_path)
    assert {table.in_ram for table in engine.tables} == {"lookups" not in options}


@pytest.mark.parametrize(("target", "cycles_per_byte"), [(M0, 53.5), (M4, 30.8)])
def test_counter_mode_keeps_its_speed(target, cycles_per_byte, tmp_path):
    engine, core = engine_for(target, cache="rd2"), load_target(target)
    with family_for(core).emulator(linked(engine, tmp_path), core) as emulator:
        trial = Trial(emulator, engine.design, 10, 0)
        trial.prepare()
        assert trial.call("run", bytearray(2048), bytearray(2048), 128) <= 2048 * cycles_per_byte


def test_tables_are_refused_where_secrets_may_not_index():
    with pytest.raises(ValueError, match="index"):
        engine_for(M4, lookups=None)


# The low half of an entry in Thumb-2's table.
_BOX = AES_SBOX(0x53)
_ENTRY = f"{_BOX:02x}{_BOX:02x},"


@pytest.mark.parametrize(
    ("target", "file", "old", "new", "reason"),
    [
        (M4, "_run", "ror #8", "ror #16", "as the cipher defines it"),
        (M4, "thumb_mix", _ENTRY, "0000,", "as the cipher defines it"),
        (M4, "_run", "adds    r5, #1", "adds    r5, #2", "as the cipher defines it"),
        (M4, "_run", "subs    r11, #1", "cmp r0, #10", "branch depends on the data"),
        (M4, "_run", "#24", "#23", "unknown bits"),
        (M4, "_run", "ldr     r7, [r8, #12]", "ldrd r6, r7, [r8, #8]", "aligned"),
        (M4, "_run", "subs    r10, #1", "subs r10, #1\ntst r0, r1", "branch depends on the data"),
        (M4, "_run", "subs    r10, #1", "subs r10, #1\nit eq\nmoveq r0, r1", "does not accept"),
        (M0, "_run", "str     r5, [sp, #4]", "", "not a known place"),
        (M0, "_run", "mov     r8, r4", "", "r8 is not restored"),
        (M0, "_run", "ldr     r5, [sp, #12]", ".inst.w 0xf8dd500c", "does not have this instruction"),
        (M0, "_substitute", "ldrb    r3, [r1, r3]", "ldr r3, [r1, r3]", "not aligned"),
    ],
)
def test_a_planted_fault_is_rejected(target, file, old, new, reason, tmp_path):
    def plant(name, text):
        if file not in name:
            return text
        assert old in text
        return text.replace(old, new, 1)

    engine = engine_for(target, cache="rd2", compact=True)
    found = failures(verdicts_of(engine, linked(engine, tmp_path, plant), emulate=False))
    assert any(reason in failure for failure in found), found


def instruction_forms():
    shifts = "", ", lsl #3", ", lsr #32", ", asr #7", ", ror #13"
    for name in ("and", "bic", "orr", "orn", "eor", "add", "adc", "sub", "rsb"):
        for flags in ("", "s"):
            yield from (f"{name}{flags} r0, r1, r2{shift}" for shift in shifts)
            yield f"{name}{flags} r0, r1, #77"
            yield f"{name}{flags} r0, r0, r3"
    for name in ("mov", "movs", "mvn", "mvns", "tst", "cmp"):
        yield from (f"{name} r0, r1{shift}" for shift in shifts)
    for name in ("lsl", "lsr", "asr", "ror"):
        yield from (f"{name}s r0, r3", f"{name} r0, r1, r3", f"{name}s r0, r1, r3", f"{name}s r0, r1, #1")
    for name in ("uxtb", "uxth", "uxtb16"):
        yield from (f"{name} r0, r1", f"{name} r0, r1, ror #8", f"{name} r0, r1, ror #24")
    yield from (f"{name} r0, r1, #5, #11" for name in ("ubfx", "sbfx", "bfi"))
    yield from ("bfc r0, #5, #11", "rev r0, r1", "rev16 r0, r1", "muls r0, r1, r0", "mul r0, r1, r2")
    yield from ("movw r0, #0x1234", "movt r0, #0xfedc", "movs r0, #0", "mvn r0, #0xff00", "and r0, r1, #0xff00ff00")
    yield from ("addw r0, r1, #4001", "subw r0, r1, #4001", "adds r0, #200", "rsbs r0, r1, #0", "add r0, r1")
    yield from ("pkhbt r0, r1, r2", "pkhbt r0, r1, r2, lsl #8", "pkhtb r0, r1, r2, asr #20")


def test_instructions_mean_what_an_emulator_does(tmp_path):
    forms, target, rng = list(instruction_forms()), load_target(M4), random.Random(0)
    source = tmp_path / "forms.S"
    lines = [".syntax unified", ".thumb", ".global forms", ".type forms, %function", "forms:", *forms]
    source.write_text("\n".join([*lines, ".size forms, . - forms\n"]))
    image = toolchain_for(target).link([source], tmp_path / "forms.elf", "forms")
    code = cipher_code(target, image)
    machine = code.machines[0](Setting(engine_for(M4).design, target, Terms(), Tables([], None), code.decode))
    core = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
    core.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M4)
    core.mem_map(0, 1 << 16)
    core.mem_write(address := code.entry("forms"), code.content("forms") + bytes(8))
    for form in forms:
        for amount in (0, 1, 31, 32, 33, 64, 0x108):
            carry, zero = rng.getrandbits(1), rng.getrandbits(1)
            for index, word in enumerate([*(rng.getrandbits(32) for _ in range(3)), amount]):
                core.reg_write(arm_const.UC_ARM_REG_R0 + index, word)
                machine.registers[f"r{index}"] = constant(word, 32)
            core.reg_write(arm_const.UC_ARM_REG_APSR_NZCV, zero << 30 | carry << 29)
            machine.registers.update(carry=(carry,), tested=constant(1 - zero, 32))
            machine.next_address = address
            machine.step()
            core.emu_start(address | 1, machine.next_address)
            flags, found = core.reg_read(arm_const.UC_ARM_REG_APSR_NZCV), machine.registers
            assert value_of(found["r0"]) == core.reg_read(arm_const.UC_ARM_REG_R0), form
            assert (machine.is_zero(found["tested"]), *found["carry"]) == (flags >> 30 & 1, flags >> 29 & 1), form
        address = machine.next_address
