"""Converted keys and stored blobs, compiled with a library."""

import hashlib
import subprocess

import pytest
from libraries import write_sources
from native import STRICT
from sample_keys import GROUP, SECRET, dsa_pem, ec_key, openssl, pem, rsa_key, sequence, x25519_key
from support import ROOT, contents, run

from limbsmith import api
from limbsmith.pipeline.linking import library_sources

STORED = ROOT / "tests" / "stored" / "format1" / "blobs"
DIGEST = hashlib.sha256(b"message").digest()


def convert(folder, name, content, output):
    (folder / f"{name}.pem").write_bytes(content)
    return api.convert_key(folder / f"{name}.pem", name, output, prefix="acme")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    write_sources(api.Configuration("c", "rsa-1024,dsa-1024-160", prefix="acme", optimize="size"), folder)
    keys = {"device": pem(rsa_key()), "legacy": dsa_pem(), "curve": pem(ec_key()), "agreed": pem(x25519_key())}
    for name, content in keys.items():
        assert not any("cannot take" in each for each in convert(folder, name, content, folder / "src").warnings)
    sources = [*library_sources(folder), ROOT / "tests" / "key_calls.c"]
    command = ["gcc", "-std=c99", "-I", folder / "src", *sources, "-o", folder / "firmware"]
    subprocess.run(command, check=True)
    return folder


def call(folder, given, *words):
    return subprocess.check_output([folder / "firmware", *words], input=given)


@pytest.mark.parametrize(("name", "command"), [("device", "sign"), ("legacy", "dsa")])
def test_a_converted_key_signs_and_openssl_verifies(folder, tmp_path, name, command):
    signature = call(folder, DIGEST, command)
    assert call(folder, DIGEST, command, folder / "src" / f"{name}.bin") == signature
    if command == "dsa":
        signature = sequence(int.from_bytes(signature[:20]), int.from_bytes(signature[20:]))
    (tmp_path / "signature").write_bytes(signature)
    verify = f"dgst -sha256 -prverify {folder / name}.pem -signature {tmp_path / 'signature'}"
    assert openssl(verify, b"message") == b"Verified OK\n"


def test_blobs_of_the_first_format_still_load(folder):
    n = rsa_key().public_key().public_numbers().n
    assert call(folder, SECRET.to_bytes(128), "raw", STORED / "rsa1024.bin") == pow(SECRET, 65537, n).to_bytes(128)
    power = pow(GROUP.g, SECRET, GROUP.p).to_bytes(128)
    assert call(folder, SECRET.to_bytes(20), "power", STORED / "group1024_160.bin") == power


@pytest.mark.parametrize(
    "compiler", ["gcc -std=c99", "g++ -x c++", "avr-gcc -mmcu=atmega128 -std=c99", "avr-g++ -mmcu=atmega128 -x c++"]
)
def test_keys_compile_as_c_and_as_cpp_and_stay_in_flash_on_avr(folder, tmp_path, compiler):
    for name in "device", "legacy", "curve", "agreed":
        command = [*compiler.split(), "-pedantic", *STRICT, "-c", folder / "src" / f"{name}.c", "-o", tmp_path / "k.o"]
        subprocess.run(command, check=True)
        rows = [
            line.split()
            for line in subprocess.check_output(["objdump", "-t", tmp_path / "k.o"], text=True).splitlines()
        ]
        assert {name, f"{name}_public"} <= {row[-1] for row in rows if row[1:2] == ["g"]}
        if compiler.startswith("avr") and name in ("device", "legacy"):
            assert {row[-3] for row in rows if row and row[-1].endswith("_blob")} == {".progmem.data"}


def test_a_library_without_the_size_is_named_and_a_verifier_gets_no_secret(tmp_path):
    write_sources(api.Configuration("c", "rsa-verify-512", prefix="acme", optimize="size"), tmp_path)
    command = ["gcc", *STRICT, "-I", tmp_path / "src", "-c", tmp_path / "k.c", "-o", tmp_path / "k.o"]
    assert "until it has --with rsa-1024" in convert(tmp_path, "k", pem(rsa_key()), tmp_path).warnings[-1]
    assert "build it with --with rsa-1024" in subprocess.run(command, capture_output=True, text=True).stderr
    convert(tmp_path, "k", pem(rsa_key(512)), tmp_path)
    subprocess.run(command, check=True)
    numbers, compiled = rsa_key(512).private_numbers(), (tmp_path / "k.o").read_bytes()
    assert numbers.public_numbers.n.to_bytes(64) in compiled
    assert numbers.p.to_bytes(32) not in compiled


def test_a_library_with_keys_in_its_folders_is_built_again_and_verified(tmp_path):
    library = tmp_path / "library"
    build = "build", "--target", "cortex-m4", "--with", "sha256", "-o", library
    assert run(*build).status == 0
    for place in library, library / "src":
        convert(tmp_path, "k", pem(ec_key()), place)
    before = contents(library)
    assert (run(*build).status, run("verify", library).status) == (0, 0)
    assert contents(library) == before
    assert (library / "src" / "k.c").stat().st_mode & 0o077 == 0
