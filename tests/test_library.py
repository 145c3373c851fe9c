"""`build`, and the folder that it writes."""

import re
import shutil
import subprocess

import pytest
from support import ROOT, contents, edit, read_report, run, shared_file

from limbsmith import api
from limbsmith.pipeline.check import check_functions, link, load_vectors, silent
from limbsmith.pipeline.report import read_manifest

GENERATED = ROOT / "generated"
BOARDS = sorted(path.name for path in GENERATED.iterdir() if path.is_dir())
STRICT = ["-Wall", "-Wextra", "-Werror"]


def tested_functions(board, work, vectors=None, flags=()):
    manifest = read_manifest(GENERATED / board)
    image = link(manifest, GENERATED / board, work / "image.elf", [*STRICT, *flags])
    verdicts = check_functions(manifest, image, load_vectors(manifest, vectors), silent)
    assert [verdict.failure for verdict in verdicts] == [None, None]
    return verdicts


tested_functions.__test__ = False


@pytest.fixture
def library(tmp_path):
    return shutil.copytree(GENERATED / "nrf52840", tmp_path / "library")


@pytest.mark.parametrize("board", BOARDS)
def test_the_committed_sources_are_current(tmp_path, board):
    assert api.build_library(api.Configuration(board), tmp_path).ok
    assert contents(tmp_path / "src") == contents(GENERATED / board / "src"), f"run: make {board}"


@pytest.mark.parametrize("board", BOARDS)
def test_nist_cdh_vectors(tmp_path, board):
    for verdict in tested_functions(board, tmp_path, shared_file("vectors/ecdh/KAS_ECC_CDH_PrimitiveTest.txt")):
        assert verdict.tests["NIST's CDH vectors"] == 25


@pytest.mark.parametrize("board", ["atmega128", "nrf52840", "x86-64"])
@pytest.mark.parametrize("level", ["-O0", "-O3"])
def test_no_key_leaks_at_other_optimisation_levels(tmp_path, board, level):
    for verdict in tested_functions(board, tmp_path, flags=[level]):
        assert verdict.tests["leaves the same bytes on the stack for every key"] > 1


def test_verify_names_the_edited_kernel(library):
    assert run("verify", library).status == 0
    edit(library / "src" / "ls_p256_modadd.S", "adcs", "adds", which=2)
    outcome = run("verify", library)
    assert outcome.status == 1
    assert "ls_p256_modadd fails the value check" in outcome.error
    assert "modmul" not in outcome.error


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("point", "ls_p256_compare(square, cubic) == 0", "1", "not on the curve"),
        ("point", "ls_p256_compare(p->x, ls_p256_p) >= 0", "0", "not on the curve"),
        ("point", "(unsigned)ls_p256_compare(sum->z, ls_p256_zero)", "1", "agrees with OpenSSL"),
        ("point", "negate_unless(sum, odd,", "if (!odd) negate_unless(sum, odd,", "cycle count depends on the key"),
        ("ecdh", "ls_wipe(work, sizeof *work);", "", "on the stack depends on the key"),
        ("ecdh", "ls_wipe_stack();", "", "on the stack depends on the key"),
        ("ecdh", "ls_wipe(output, output_len);", "", "its output is 5a5a"),
    ],
)
def test_verify_catches_a_broken_runtime(library, name, old, new, message):
    path = library / "src" / f"ls_p256_{name}.c"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    outcome = run("verify", library)
    assert outcome.status == 1
    assert message in outcome.error


def test_two_prefixes_link_into_one_cpp_program(tmp_path):
    (tmp_path / "limbsmith.toml").write_bytes(
        b'\xef\xbb\xbftarget = "x86-64"\r\nwith = ["ECDH-P-256"]\r\nprefix = "no"\r\n'
    )
    assert (
        run("build", tmp_path / "limbsmith.toml", "--prefix", "acme_", "--lookups", "direct", "-o", tmp_path).status
        == 0
    )
    assert "may leak through cache timing" in " ".join(read_report(tmp_path)["assumed"])
    assert all(name.startswith("acme_") for name in contents(tmp_path / "src"))
    (tmp_path / "main.cpp").write_text("""
        #include <cstring>
        #include "acme_limbsmith.h"
        #include "limbsmith.h"
        int main() {
            uint8_t a[32] = {1}, b[32] = {2}, pub_a[65], pub_b[65], secret[32];
            if (ls_p256_public_key(pub_a, a) || acme_p256_public_key(pub_b, b)) return 1;
            if (ls_p256_ecdh(secret, a, nullptr, 65) != LS_ERR_NULL) return 2;
            if (ls_p256_ecdh(secret, a, pub_b, 65) || acme_p256_ecdh(b, b, pub_a, 65)) return 3;
            return std::memcmp(secret, b, 32) ? 4 : 42;
        }
    """)
    folders = [tmp_path / "src", GENERATED / "x86-64" / "src"]
    sources = [path for folder in folders for path in folder.glob("*.[cS]")]
    includes = [f"-I{folder}" for folder in folders]
    subprocess.run(["gcc", *STRICT, *includes, "main.cpp", *sources, "-o", "main"], cwd=tmp_path, check=True)
    assert subprocess.run(["qemu-x86_64", "-cpu", "Broadwell", tmp_path / "main"]).returncode == 42


def test_ignoring_a_status_draws_a_warning(tmp_path):
    (tmp_path / "main.c").write_text('#include "limbsmith.h"\nvoid f(uint8_t *p) { ls_p256_public_key(p, p); }')
    command = ["gcc", "-c", f"-I{GENERATED / 'x86-64' / 'src'}", "main.c"]
    assert re.search("unused-result", subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr)
