import json
import shlex

import pytest
from support import contents, proved_kernel, read_report, run

MUL = ("kernel", "mul", "--target", "cortex-m4", "--bits", "64")


def test_targets_are_listed():
    assert "nrf52840" in run("targets").out
    assert {"atmega128", "x86-64"} <= {target["name"] for target in json.loads(run("targets", "--json").out)}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("kernl", "did you mean 'kernel'"),
        ("kernel mul --target atmega127 --bits 64", "did you mean 'atmega128'"),
        ("kernel modmull --target x86-64 --modulus 7", "did you mean 'modmul'"),
        ("kernel modmul --target x86-64 --modulus p265", "did you mean 'p256'"),
        ("kernel modmul --target x86-64 --modulus 100 --modulus-form montgomery", "odd modulus"),
        ("kernel modmul --target x86-64 --modulus 1", "2 or more"),
        ("kernel modmul --target x86-64 --bits 64", "needs a --modulus"),
        ("kernel modmul --target x86-64 --modulus p256 --bits 128", "more than --bits 128"),
        ("kernel mul --target x86-64", "needs --bits"),
        ("kernel mul --target x86-64 --bits 8200", "limit of 8 to 8192"),
        ("kernel mul --target x86-64 --bits 0", "limit of 8 to 8192"),
        ("kernel mul --target x86-64 --bits many", "--bits"),
        ("kernel mul --target x86-64 --bits 64 --modulus 7", "not --modulus"),
        ("kernel mul --target x86-64 --bits 64 --name 'k; rm -rf'", "must start with a letter"),
        ("kernel mul --target x86-64 --bits 64 --name int", "reserved"),
        ("kernel mul --target x86-64 --bits 64 --method lazy-doubling", "only squares"),
        ("kernel mul --target cortex-m4 --bits 512 --hybrid-width 30", "use 1 to"),
        ("kernel add --target x86-64 --bits 64 --karatsuba-depth 1", "does not apply"),
        ("kernel mul --target absent.toml --bits 64", "Cannot read absent.toml"),
        ("kernel mul --target i386 --bits 64 --name i386", "reserved"),
        ("kernel mul --target c --bits 64 --name INT8_MAX", "reserved"),
        ("kernel mul --target atmega328p --bits 8192", "for its arguments alone"),
        ("build", "No target"),
        ("build --target x86-64 --with ecdh-p255", "did you mean 'ecdh-p256'"),
        ("build --target x86-64 --lookups scna", "did you mean 'scan'"),
        ("build --target x86-64 --prefix ../x", "must start with a letter"),
        ("build --target x86-64 --flash lots", "Cannot read the size"),
        ("build --target cortex-m4 --flash 1k", "bytes of flash"),
    ],
)
def test_bad_input_gets_one_sentence_and_writes_nothing(tmp_path, monkeypatch, command, message):
    monkeypatch.chdir(tmp_path)
    outcome = run(*shlex.split(command), "-o", "deep/out")
    assert outcome.status == 2
    assert message in outcome.error
    assert outcome.error.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_a_missing_compiler_names_its_package(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    outcome = run(*MUL, "-o", tmp_path / "out")
    assert outcome.status == 3
    assert "apt-get install gcc-arm-none-eabi" in outcome.error
    assert not list(tmp_path.iterdir())


def test_an_unwritable_folder_is_named(tmp_path):
    (tmp_path / "file").touch()
    for folder in (tmp_path / "file" / "out", "/proc/limbsmith"):
        outcome = run(*MUL, "-o", folder)
        assert outcome.status == 2
        assert f"Cannot write to {folder}" in outcome.error


def test_the_command_in_a_file_remakes_the_same_bytes(tmp_path):
    proved_kernel(tmp_path / "first", "modsqr", "atmega128", modulus="2^89-1")
    command = shlex.split((tmp_path / "first" / "k.S").read_text().splitlines()[1].strip(" *"))
    assert run(*command[1:-1], tmp_path / "a second folder").status == 0
    assert contents(tmp_path / "first") == contents(tmp_path / "a second folder")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_users_own_target(tmp_path, encoding):
    text = 'extends = "atmega328p"\r\ndescription = "<script>*/"\r\nram = "1k"\r\n'
    (tmp_path / "mine.toml").write_bytes(text.encode(encoding))
    proved_kernel(tmp_path / "out", "mul", tmp_path / "mine.toml", 32)
    (tmp_path / "mine.toml").unlink()
    assert read_report(tmp_path / "out")["target"] == "mine"
    assert "<script>" not in (tmp_path / "out" / "report.html").read_text()
    assert run("verify", tmp_path / "out").status == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('extends = "atmega128"\nflsh = 1', "did you mean 'flash'"),
        ('isa = "avr"', "'cpu' is missing"),
        ('isa = "avr"\ncpu = "atmega128 -fplugin=x"', "'cpu' must be"),
        ('extends = "x86-64"\ncached-ram = "yes"', "true or false"),
        ('format = 2\nextends = "x86-64"', "format 1"),
        ("extends = ", "not valid TOML"),
        ("#" * 2**20 + "\n", "limit of 1 MiB"),
    ],
    ids=len,
)
def test_a_bad_target_file(tmp_path, text, message):
    (tmp_path / "t.toml").write_text(text)
    outcome = run("kernel", "mul", "--bits", 8, "--target", tmp_path / "t.toml", "-o", tmp_path / "out")
    assert outcome.status == 2
    assert message in outcome.error


def test_bench_writes_the_rows_asked_for(tmp_path):
    assert run("bench", "--target", "cortex-m4f", "--only", "p256-modsqr", "-o", tmp_path / "b.json").status == 0
    (row,) = json.loads((tmp_path / "b.json").read_text())["rows"]
    assert row["value"] == proved_kernel(tmp_path / "k", "modsqr", "cortex-m4f", modulus="p256").cycles
