import random
import subprocess
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature, encode_dss_signature
from support import ROOT

from limbsmith.targets.target import load_target
from limbsmith.verify.families import family_for

FOLDER = ROOT / "runtime" / "der"
SOURCES = sorted(FOLDER.glob("*.c"))
WARNINGS = ("-Wall", "-Wextra", "-pedantic", "-Werror")
# Around each size at which a length changes its form.
HALVES = [1, 4, 21, 32, 48, 60, 61, 62, 66, 124, 125, 126, 127, 128]


@pytest.fixture(scope="module")
def convert(tmp_path_factory):
    program = tmp_path_factory.mktemp("der") / "convert"
    flags = ("-std=c99", "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", *WARNINGS)
    main = Path(__file__).with_name("der_calls.c")
    subprocess.run(["gcc", *flags, "-I", FOLDER, *SOURCES, main, "-o", program], check=True)

    def run(action, half, inputs):
        lines = "".join(f"{action[0]} {half} {len(each)} {each.hex()}\n" for each in inputs)
        out = subprocess.check_output([program], input=lines, text=True, env={"ASAN_OPTIONS": "detect_leaks=0"})
        return [None if line == "refused" else bytes.fromhex(line) for line in out.splitlines()]

    return run


def pairs(half, rng):
    top = 256**half
    edges = [0, 1, 0x7F, 0x80, top // 512, top // 256 - 1, top // 256, top // 2 - 1, top // 2, top - 1]
    random_pairs = [[rng.getrandbits(rng.randint(1, 8 * half)) for _ in "rs"] for _ in range(40)]
    return [(r, s) for r in edges for s in edges] + random_pairs


def raw(half, r, s):
    return r.to_bytes(half) + s.to_bytes(half)


def expected_of(half, der):
    """The encoding is unique, so strict means that it encodes back to the same bytes."""
    try:
        r, s = decode_dss_signature(der)
        return raw(half, r, s) if encode_dss_signature(r, s) == der else None
    except (ValueError, OverflowError):
        return None


def mutated(der, rng):
    data = bytearray(der)
    second = der.rfind(2)
    for _ in range(rng.randint(1, 3)):
        at = rng.choice([rng.randrange(9), second + rng.randrange(4), rng.randrange(len(der) + 1)])
        byte = rng.choice([0, 1, 2, 0x7F, 0x80, 0x81, 0x82, 0xFF, rng.randrange(256)])
        data[at : at + rng.randrange(2)] = [byte] * rng.randrange(2)
    # With the outer length mended, the damage reaches the integers.
    if rng.randrange(2) and len(data) > 3:
        start = {0x81: 3, 0x82: 4}.get(data[1], 2)
        data[start - 1] = (len(data) - start) % 256
    return bytes(data)


@pytest.mark.parametrize("half", HALVES)
def test_both_ways_match_cryptography(convert, half):
    numbers = pairs(half, random.Random(half))
    signatures, encodings = [raw(half, *pair) for pair in numbers], [encode_dss_signature(*pair) for pair in numbers]
    assert convert("encode", half, signatures) == encodings
    assert convert("decode", half, encodings) == signatures


@pytest.mark.parametrize("half", HALVES)
def test_damaged_encodings_are_judged_as_cryptography_judges_them(convert, half):
    rng = random.Random(half)
    encodings = [encode_dss_signature(*pair) for pair in pairs(half, rng)]
    longest = max(encodings, key=len)
    damaged = [mutated(der, rng) for der in encodings for _ in range(20)]
    damaged += [longest[:end] for end in range(len(longest))]
    expected = [expected_of(half, der) for der in damaged]
    assert 0.05 < expected.count(None) / len(expected) < 0.95
    assert convert("decode", half, damaged) == expected


LOOSE = {
    "long form for a short sequence": "3081 06 020101 020101",
    "long form for a short integer": "3007 02810101 020101",
    "two length bytes where one would do": "30820086 028180" + "01" * 128 + "020101",
    "three length bytes": "3083000006 020101 020101",
    "length 128 in the short form": "3080 027b" + "01" * 123 + "020101",
    "indefinite length": "3080 020101 020101 0000",
    "padded r": "3007 02020001 020101",
    "padded zero": "3007 020101 02020000",
    "twice padded s": "3008 020101 0203000080",
    "negative r": "3006 020180 020101",
    "negative s": "3006 020101 0201ff",
    "empty r": "3005 0200 020101",
    "empty s": "3005 020101 0200",
    "empty sequence": "3000",
    "oversized r": "308187 028181" + "01" * 129 + "020101",
    "one integer": "3003 020101",
    "three integers": "3009 020101 020101 020101",
    "a byte after the sequence": "3006 020101 020101 00",
    "a byte after s": "3007 020101 020101 00",
    "s runs past the end": "3006 020101 020201",
    "a length that is cut short": "3006 020101 028201",
    "a set": "3106 020101 020101",
    "a bit string": "3006 030101 020101",
}


def test_every_loose_form_is_refused(convert):
    results = convert("decode", 128, [bytes.fromhex(text) for text in LOOSE.values()])
    assert dict(zip(LOOSE, results, strict=True)) == dict.fromkeys(LOOSE)


@pytest.mark.parametrize("name", ["atmega128", "cortex-m0", "c"])
def test_emulated_at_odd_addresses(name, tmp_path):
    target, rng = load_target(name), random.Random(name)
    family = family_for(target)
    with family.emulator(family.toolchain.link(SOURCES, tmp_path / "der.elf", "ls_der_encode", WARNINGS), target) as on:

        def decode(half, der):
            out = bytearray(2 * half)
            run = on.call("ls_der_decode", out, half, bytearray(der), len(der), misalign=1)
            return out if run.result & 0xFFFF else None

        for half in 21, 66, 128:
            for pair in pairs(half, rng)[::11]:
                der = encode_dss_signature(*pair)
                out, damaged = bytearray(len(der)), mutated(der, rng)
                run = on.call("ls_der_encode", out, bytearray(raw(half, *pair)), half, misalign=1)
                assert (run.result & 0xFFFF, out) == (len(der), der)
                assert decode(half, der) == raw(half, *pair)
                assert decode(half, damaged) == expected_of(half, damaged)
        assert [cause for cause, text in LOOSE.items() if decode(128, bytes.fromhex(text))] == []


@pytest.mark.parametrize("optimization", ["-Os", "-O3"])
def test_no_loop_becomes_a_call_to_libc(tmp_path, optimization):
    flags = (optimization, "-x", "c++", "-fno-stack-protector", "-nostdlib", "-r", *WARNINGS)
    subprocess.run(["g++", *flags, *SOURCES, "-o", tmp_path / "der.o"], check=True)
    assert subprocess.check_output(["nm", "-u", tmp_path / "der.o"], text=True) == ""
