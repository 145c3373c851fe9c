"""libFuzzer on the runtime's parsers, under ASan and UBSan, from seeds that are made here."""

import hashlib
import subprocess

from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature
from host_programs import FUZZ_SECONDS, HOST, SANITIZERS, c_bytes, compile_objects, link_objects, need, tiny_group
from native import library_in
from sample_keys import element, rsa_key

from limbsmith.pipeline.keys.curves import point_encodings
from limbsmith.pipeline.linking import library_sources
from limbsmith.targets import points
from limbsmith.targets.blob import Form, Kind, group_blob, pack
from limbsmith.targets.rsa import private_blob, private_records, public_blob

RUNS = 3000
DIGEST = bytes(20)
_SHA1 = element(0x30, element(6, bytes([0x2B, 14, 3, 2, 26])), element(5))
PKCS1 = b"\0\1" + (b"\0" + element(0x30, _SHA1, element(4, DIGEST))).rjust(62, b"\xff")
NUMBERS = rsa_key(512).private_numbers()
RSA = NUMBERS.public_numbers.n, NUMBERS.public_numbers.e, NUMBERS.p, NUMBERS.q, NUMBERS.d


def sha1(content):
    return hashlib.sha1(content).digest()


def pss(salt):
    hashed = sha1(bytes(8) + DIGEST + salt)
    mask = b"".join(sha1(hashed + counter.to_bytes(4)) for counter in range(3))[:43]
    masked = (int.from_bytes(mask) ^ int.from_bytes(b"\1" + salt)) % 2 ** (43 * 8 - 1)
    return bytes([len(salt)]) + masked.to_bytes(43) + hashed + b"\xbc"


def unsized(blob):
    return blob[:4] + bytes(2) + blob[6:]


def seeds(library):
    """Inputs that must be accepted, by the name of their parser in fuzz.c."""
    group = tiny_group()
    bare_key = pack(Kind.RSA_PRIVATE, [each for each in private_records(*RSA) if each.form == Form.VALUE])
    return {
        "ecdsa_der": [encode_dss_signature(r, s) for r, s in ((1, 0x80), (2**66, 2**64 - 1))],
        "dsa_der": [encode_dss_signature(r, s) for r, s in ((0x7F, 2**128 - 1), (group.q - 1, 1))],
        **{
            f"{curve.name}_point": [
                encoded
                for scalar in (1, 2, curve.n - 1)
                for encoded in point_encodings(curve, points.multiply(curve, scalar, curve.generator))[:2]
            ]
            for curve in library.curves
        },
        "rsa_blob": [private_blob(*RSA), unsized(public_blob(*RSA[:2])), unsized(bare_key)],
        "rsa_numbers": [RSA[0].to_bytes(64) + e for e in (b"\3", b"\0\1\0\1", (RSA[0] - 2).to_bytes(64))],
        "group_blob": [unsized(group_blob(group.p, group.q, group.g))],
        "group_numbers": [group.p.to_bytes(64) + group.q.to_bytes(17) + group.g.to_bytes(64)],
        "oaep": [bytes(21) + sha1(b"") + (b"\1" + bytes(range(size))).rjust(23, b"\0") for size in (0, 7, 22)],
        "signed_padding": [b"\0" + PKCS1, pss(b""), pss(b"salt"), pss(bytes(42))],
    }


def test_the_parsers_hold_and_a_planted_overrun_is_found(libraries, tmp_path):
    need("clang")
    folder, corpus = libraries.folder("parsers"), tmp_path / "corpus"
    inputs = seeds(library_in(folder))
    corpus.mkdir()
    for index, (name, contents) in enumerate(inputs.items()):
        for number, content in enumerate(contents):
            (corpus / f"{name}-{number}").write_bytes(bytes([index]) + content)
    seed_files = sorted(corpus.iterdir())
    macros = {"RSA_BLOB": c_bytes(private_blob(*RSA)), "PKCS1_ENCODING": c_bytes(PKCS1)}
    macros["PARSERS"] = ", ".join(f"PARSER({name})" for name in inputs)
    (tmp_path / "keys.h").write_text("".join(f"#define {name} {value}\n" for name, value in macros.items()))
    flags = [*SANITIZERS, "-fsanitize=fuzzer", "-O1" if FUZZ_SECONDS else "-O0", "-I", folder / "src", "-I", tmp_path]
    # The hooks on comparisons would take most of the time, in loops that copy limbs.
    flags += ["-fno-sanitize-coverage=trace-cmp"]

    def run(*arguments):
        command = [link_objects("clang", flags, tmp_path), "-timeout=10", "-detect_leaks=0", *arguments]
        options = {"ASAN_OPTIONS": "detect_leaks=0:symbolize=0"}
        done = subprocess.run(command, cwd=tmp_path, env=options, capture_output=True, text=True, errors="replace")
        return done, {name: (int(yes), int(no)) for name, yes, no in map(str.split, done.stdout.splitlines())}

    compile_objects("clang", flags, [*library_sources(folder), HOST / "fuzz.c"], tmp_path)
    done, counts = run(*seed_files)
    assert done.returncode == 0, done.stderr[-3000:]
    assert all(counts[name][0] >= len(contents) and not counts[name][1] for name, contents in inputs.items()), counts

    extent = [f"-max_total_time={FUZZ_SECONDS}"] if FUZZ_SECONDS else [f"-runs={RUNS}", "-seed=1"]
    done, counts = run(*extent, "-max_len=1500", corpus)
    assert done.returncode == 0, done.stderr[-3000:]
    assert all(refused for _, refused in counts.values()), counts
    print("accepted and refused:", counts)

    # Without this check, a record's header may lie past the end of its blob.
    source = (folder / "src" / "ls_blob.c").read_text()
    check = "start > end || end - start < LS_BLOB_RECORD_BYTES"
    assert check in source
    (tmp_path / "ls_blob.c").write_text(source.replace(check, "start >= end"))
    compile_objects("clang", flags, [tmp_path / "ls_blob.c"], tmp_path)
    done, _ = run(f"-runs={10 * RUNS}", "-seed=1", corpus)
    assert "heap-buffer-overflow" in done.stderr
