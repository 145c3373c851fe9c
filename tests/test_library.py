"""`build`, and the folder that it writes."""

import re
import shutil
import subprocess

import pytest
from support import ROOT, contents, edit, read_report, run, shared_file

from limbsmith import api
from limbsmith.pipeline import library as library_pipeline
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


@pytest.fixture(scope="module")
def dispatching(tmp_path_factory):
    folder = tmp_path_factory.mktemp("x86-64")
    assert api.build_library(api.Configuration("x86-64"), folder).ok
    return folder


def test_an_x86_library_holds_both_sets_of_kernels(dispatching):
    report = read_report(dispatching)
    targets = {row["symbol"]: row.get("target_definition", {"name": "x86-64"})["name"] for row in report["kernels"]}
    assert (targets["ls_p256_modmul_adx"], targets["ls_p256_modmul_baseline"]) == ("x86-64", "x86-64-baseline")
    assert targets["ls_p256_select"] == "x86-64-baseline"
    assert "mulx" in (dispatching / "src" / "ls_p256_modmul_adx.S").read_text()
    assert report["static_ram"] <= 8
    for function in report["functions"]:
        assert all(model in " ".join(function["tests"]) for model in ("Nehalem", "Haswell", "Broadwell"))


def test_a_baseline_kernel_is_held_to_its_own_target(dispatching, tmp_path):
    folder = shutil.copytree(dispatching, tmp_path / "library")
    with_adx = (folder / "src" / "ls_p256_modmul_adx.S").read_text()
    (folder / "src" / "ls_p256_modmul_baseline.S").write_text(with_adx.replace("modmul_adx", "modmul_baseline"))
    outcome = run("verify", folder)
    assert outcome.status == 1
    assert "ls_p256_modmul_baseline fails the instructions check" in outcome.error


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("ls_cpu.c", "bit_BMI2 | bit_ADX", "bit_BMI2", "on Haswell"),
        ("ls_cpu.c", "has_leaf &&", "!has_leaf &&", "on Broadwell, it does not pick the adx kernels"),
        ("ls_p256_dispatch.c", "        ls_p256_modsqr_baseline(", "        ls_p256_modsqr_adx(", "on Haswell"),
    ],
)
def test_a_wrong_choice_of_kernels_is_caught(dispatching, tmp_path, name, old, new, message):
    folder = shutil.copytree(dispatching, tmp_path / "library")
    path = folder / "src" / name
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    manifest = read_manifest(folder)
    image = link(manifest, folder, tmp_path / "image.elf")
    assert message in check_functions(manifest, image, load_vectors(manifest, None), silent)[0].failure


@pytest.mark.parametrize("form", ["solinas", "p256-shifted"])
def test_the_runtime_follows_the_scaling_of_any_form(tmp_path, monkeypatch, form):
    monkeypatch.setattr(library_pipeline, "fastest_form", lambda contract, target: form)
    report = api.build_library(api.Configuration("x86-64-baseline"), tmp_path)
    assert report.manifest.kernels[0].parameters["modulus_form"] == form
    assert [function.failure for function in report.functions] == [None, None]


def test_a_library_in_portable_c(tmp_path):
    folder = tmp_path / "library"
    assert run("build", "--target", "c", "-o", folder).status == 0
    assert {path.suffix for path in (folder / "src").iterdir()} == {".c", ".h"}
    manifest = read_manifest(folder)
    image = link(manifest, folder, tmp_path / "image.elf", [*STRICT, "-pedantic", "-O0"])
    verdicts = check_functions(manifest, image, load_vectors(manifest, None), silent)
    assert [verdict.failure for verdict in verdicts] == [None, None]


def test_ignoring_a_status_draws_a_warning(tmp_path):
    (tmp_path / "main.c").write_text('#include "limbsmith.h"\nvoid f(uint8_t *p) { ls_p256_public_key(p, p); }')
    command = ["gcc", "-c", f"-I{GENERATED / 'x86-64' / 'src'}", "main.c"]
    assert re.search("unused-result", subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr)
