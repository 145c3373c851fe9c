import base64
import os
import random
import re
import stat
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519
from sample_keys import GROUP, SECRET, dsa_pem, ec_key, openssl, pem, rsa_key, sec1, sequence, x25519_key
from support import contents, run

from limbsmith import api
from limbsmith.pipeline.keys.formats import parse_key
from limbsmith.pipeline.keys.pem import key_structure
from limbsmith.targets.blob import group_blob
from limbsmith.targets.rsa import private_blob, public_blob

RSA, EC, DSA, X25519 = pem(rsa_key()), pem(ec_key()), dsa_pem(), pem(x25519_key())
NUMBERS = rsa_key().private_numbers()
N, E = NUMBERS.public_numbers.n, NUMBERS.public_numbers.e
PKCS1 = [0, N, E, NUMBERS.d, NUMBERS.p, NUMBERS.q, NUMBERS.dmp1, NUMBERS.dmq1, NUMBERS.iqmp]
Y = pow(GROUP.g, SECRET, GROUP.p)
POINT = ec_key().public_key().public_bytes(serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint)
ED25519 = ed25519.Ed25519PrivateKey.from_private_bytes(bytes(32))


def constants(content):
    return {each.suffix: each.content for each in parse_key(key_structure(content)[0]).constants}


def names_in(folder):
    return [path.name for path in folder.iterdir()]


def certificate(key, options="-x509"):
    return openssl(f"req -new -key /dev/stdin -subj /CN=test {options}", key)


def convert(folder, content, *flags):
    (folder / "key").write_bytes(content)
    return run("key", folder / "key", "--name", "k", "-o", folder / "out", *flags)


EXPECTED = {
    "rsa": (RSA, {"": private_blob(N, E, NUMBERS.p, NUMBERS.q, NUMBERS.d), "_public": public_blob(N, E)}),
    "ec": (EC, {"": SECRET.to_bytes(32, "big"), "_public": POINT}),
    "dsa": (
        DSA,
        {"_group": group_blob(GROUP.p, GROUP.q, GROUP.g), "": SECRET.to_bytes(20), "_public": Y.to_bytes(128)},
    ),
    "x25519": (X25519, {"": x25519_key().private_bytes_raw(), "_public": x25519_key().public_key().public_bytes_raw()}),
}


@pytest.mark.parametrize("kind", EXPECTED)
def test_every_format_gives_the_same_constants(kind):
    key, private = EXPECTED[kind]
    public = {"": private["_public"]} if kind == "rsa" else {name: each for name, each in private.items() if name}
    privates, publics = ["pkcs8 -topk8 -nocrypt"], ["pkey -pubout"]
    if kind == "rsa":
        privates, publics = [*privates, "rsa -traditional"], [*publics, "rsa -RSAPublicKey_out"]
    elif kind == "ec":
        options = "", "-no_public", "-param_enc explicit", "-conv_form compressed", "-conv_form hybrid"
        privates += [f"ec {each}" for each in options]
        publics += [f"ec -pubout {each}" for each in options[2:]]
    elif kind == "dsa":
        privates.append("dsa")
    for form in "pem", "der":
        for commands, expected in (privates, private), (publics, public):
            for command in commands:
                assert constants(openssl(f"{command} -outform {form}", key)) == expected, (command, form)
        if kind != "x25519":
            assert constants(certificate(key, f"-x509 -outform {form}")) == public


@pytest.mark.parametrize(
    "curve",
    [
        *("secp160r1", "prime192v1", "secp224r1", "secp256k1", "secp384r1", "secp521r1"),
        *("brainpoolP256r1", "brainpoolP384r1", "secp224k1", "secp128r2"),
    ],
)
def test_each_curve_gives_the_point_that_openssl_does(curve):
    given = sec1(curve, SECRET >> 40)
    public = openssl("ec -inform der -pubout -outform der", given)
    if curve in ("secp224k1", "secp128r2"):
        with pytest.raises(api.BadInputError, match=f"the curve {curve}, which is not built in"):
            constants(given)
        given = openssl("ec -inform der -param_enc explicit", given)
    found = constants(given)
    assert public.endswith(b"\0" + found["_public"])
    assert int.from_bytes(found[""]) == SECRET >> 40


def test_an_untidy_file_loads_like_a_clean_one():
    text = EC.decode()
    untidy = [
        *(text.replace("\n", end).encode() for end in ("\r\n", "\r", " \n\n", " ", "\\n", "\n\t")),
        *(text.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-be")),
        "0 Schl\xfcssel\nBag Attributes\n".encode("cp1252") + EC + b"the end",
        EC.strip(),
        EC + EC,
        openssl("ecparam -name prime256v1") + openssl("ec", EC),
        certificate(RSA) + EC,
        openssl("pkey -pubout", EC) + EC + certificate(EC),
        openssl("ec -text", EC),
        openssl("ec -outform der", EC) + b"\n",
    ]
    assert [constants(each) for each in untidy] == [constants(EC)] * len(untidy)


def test_a_chain_gives_its_first_key_and_says_so(tmp_path):
    assert "2 certificates; this is the key of the first" in convert(tmp_path, certificate(EC) + certificate(RSA)).out
    assert (tmp_path / "out" / "k.bin").read_bytes() == POINT


def changed(index, value):
    return sequence(*PKCS1[:index], value, *PKCS1[index + 1 :])


def refused_files():
    both_forms = {
        "encrypted": ("pkcs8 -topk8 -passout pass:word", RSA),
        "certificate request": ("req -new -key /dev/stdin -subj /CN=test", EC),
        "Diffie-Hellman parameters": (
            "dhparam -in /dev/stdin",
            openssl("genpkey -genparam -algorithm DH -pkeyopt group:ffdhe2048"),
        ),
        "EC parameters": ("ecparam -name prime256v1", b""),
        "an Ed25519 key": ("pkey", pem(ED25519)),
        "PKCS #7": ("crl2pkcs7 -nocrl -certfile /dev/stdin", certificate(EC)),
    }
    for cause, (command, given) in both_forms.items():
        yield from ((cause, openssl(f"{command} -outform {form}", given)) for form in ("pem", "der"))
    ssh = serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
    ssh_public = serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
    public_point = openssl("pkey -pubout -outform der", EC)
    yield from [
        ("encrypted", openssl("rsa -traditional -aes128 -passout pass:word", RSA)),
        ("encrypted", certificate(EC) + openssl("pkcs8 -topk8 -passout pass:word", EC)),
        ("PKCS #12", openssl("pkcs12 -export -nocerts -passout pass:word", EC)),
        ("DSA or Diffie-Hellman parameters", sequence(GROUP.p, GROUP.q, GROUP.g)),
        ("OpenSSH private", ED25519.private_bytes(serialization.Encoding.PEM, *ssh)),
        ("OpenSSH public", rsa_key().public_key().public_bytes(*ssh_public)),
        ("binary curve sect163k1", sec1("sect163k1")),
        ("2 private keys", RSA + EC),
        ("empty", b"\xef\xbb\xbf\n"),
        ("neither PEM", b"hello\n"),
        ("limit of 1 MiB", RSA + bytes(1 << 20)),
        ("truncated", RSA[:300]),
        ("truncated", RSA[300:]),
        ("truncated", certificate(EC) + RSA[:300]),
        ("truncated", RSA.replace(RSA.splitlines(True)[5], b"")),
        ("truncated", sequence(*PKCS1)[:-1]),
        ("base64 is damaged", RSA[:100] + b"!" + RSA[101:]),
        ("4 bytes follow", sequence(*PKCS1) + b"more"),
        ("more than two primes", sequence(1, *PKCS1[1:], 7)),
        ("has 16384 bits", sequence(2**16383 + 1, E)),
        ("a p of 100001 bits", sequence(0, 2**100000 + 1, GROUP.q, GROUP.g, Y, SECRET)),
        ("exponent must be odd", sequence(N, 65536)),
        *(("inconsistent", changed(index, PKCS1[index] + 2)) for index in range(1, 9)),
        ("does not belong", sec1("prime256v1", SECRET + 1, POINT)),
        ("not from 1 to n - 1", sec1("prime256v1", 2**256 - 1)),
        ("not in the curve's group", public_point[:-1] + bytes([public_point[-1] ^ 1])),
        ("does not belong", sequence(0, GROUP.p, GROUP.q, GROUP.g, Y, SECRET + 1)),
        ("not in its group", openssl("pkey -pubout -outform der", DSA).replace(Y.to_bytes(128), (Y + 1).to_bytes(128))),
        ("g does not have order q", sequence(0, GROUP.p, GROUP.q, 2, Y, SECRET)),
    ]


def test_a_file_that_cannot_be_used_is_named_for_what_it_is(tmp_path):
    for cause, content in refused_files():
        outcome = convert(tmp_path, content)
        message = outcome.error.replace(str(tmp_path), "")
        assert (outcome.status, outcome.out, cause in message) == (2, "", True), (cause, message)
        assert not re.search(r"[\w+/]{20}", message)
        assert names_in(tmp_path) == ["key"]


@pytest.mark.parametrize("kind", EXPECTED)
def test_damage_to_any_part_is_an_error_and_never_a_crash(kind):
    rng, key = random.Random(1), EXPECTED[kind][0]
    commands = ["pkcs8 -topk8 -nocrypt", "pkey -pubout", *["ec -param_enc explicit"] * (kind == "ec")]
    refused = 0
    for whole in (openssl(f"{command} -outform der", key) for command in commands):
        for place in {*range(30), *rng.sample(range(len(whole)), 20)}:
            with pytest.raises(api.BadInputError):
                constants(whole[:place])
            try:
                constants(whole[:place] + bytes([whole[place] ^ 1 << rng.randrange(8)]) + whole[place + 1 :])
            except api.BadInputError:
                refused += 1
    assert refused >= 20


def test_a_pasted_key_is_not_repeated(tmp_path):
    body = RSA.decode().splitlines()[1:-1]
    for words in [RSA.decode()], RSA.decode().split(), ["".join(body)], body:
        outcome = run("key", *words, "--name", "k", "-o", tmp_path)
        assert (outcome.status, outcome.error) == (
            2,
            "limbsmith: Give the path of the key's file, not the key itself.\n",
        )


@pytest.mark.parametrize("name", ["", "1k", "../k", "k*/", "class", "limbsmith", "ls_config", "Acme_x", "stdint"])
def test_a_bad_name_is_refused(tmp_path, name):
    outcome = convert(tmp_path, EC, "--prefix", "acme", "--name", name)
    assert (outcome.status, names_in(tmp_path)) == (2, ["key"])
    assert f"The name {name!r}" in outcome.error


def test_secrets_are_private_from_their_creation_and_only_where_they_belong(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "chmod", lambda *_: pytest.fail("a mode was changed afterwards"))
    umask = os.umask(0)
    try:
        for key, private in (openssl("pkey -pubout", RSA), ""), (RSA, "k.bin k.c"), (DSA, "k.c"), (EC, "k.bin k.c"):
            outcome = convert(tmp_path, key)
            modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "out").iterdir()}
            assert modes == {name: 0o600 if name in private else 0o666 for name in ("k.c", "k.h", "k.bin")}
    finally:
        os.umask(umask)
    assert "0x" not in outcome.out + (tmp_path / "out" / "k.h").read_text()


def test_the_same_key_gives_the_same_bytes_from_any_file(tmp_path):
    (tmp_path / "a*").mkdir()
    (tmp_path / "a*" / "b").write_bytes(base64.b64decode(b"".join(RSA.splitlines()[1:-1])))
    converted = api.convert_key(tmp_path / "a*" / "b", "k", tmp_path / "other")
    assert (converted.symbols, converted.feature, len(converted.warnings)) == (("k", "k_public"), "rsa-1024", 1)
    assert convert(tmp_path, RSA).status == 0
    assert contents(tmp_path / "out") == contents(tmp_path / "other")


@pytest.mark.parametrize("name", ["k.c", "k.h", "k.bin"])
def test_a_file_of_the_users_is_never_replaced(tmp_path, name):
    convert(tmp_path, EC)
    (tmp_path / "out" / name).write_text("/* Generated by Limbsmith: limbsmith kernel mul --name k */\n")
    before = contents(tmp_path / "out")
    outcome = convert(tmp_path, RSA)
    assert (outcome.status, contents(tmp_path / "out")) == (2, before)
    assert f"{name} is not a file that `limbsmith key` wrote" in outcome.error


def test_a_link_is_not_followed_and_an_edit_is_kept(tmp_path):
    convert(tmp_path, EC)
    source = tmp_path / "out" / "k.c"
    source.write_text(edited := source.read_text().replace("const", "volatile const"))
    assert "kept as k.c.edited" in convert(tmp_path, RSA).out
    assert source.with_suffix(".c.edited").read_text() == edited
    source.symlink_to(source.rename(tmp_path / "elsewhere.c"))
    assert (convert(tmp_path, EC).status, source.is_symlink()) == (2, True)


@pytest.mark.parametrize("failing", range(6))
def test_a_failed_write_leaves_the_earlier_key_whole(tmp_path, monkeypatch, failing):
    convert(tmp_path, EC)
    before, rename, calls = contents(tmp_path / "out"), Path.rename, iter(range(99))

    def unreliable(source, destination):
        if next(calls) == failing:
            raise OSError(28, "No space left on device")
        return rename(source, destination)

    monkeypatch.setattr(Path, "rename", unreliable)
    assert "No space left" in convert(tmp_path, RSA).error
    assert contents(tmp_path / "out") == before
