"""The peers, and how to compile against each."""

import json
import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from limbsmith.peers.work import BIG_KINDS, STREAM_KINDS
from limbsmith.targets.errors import MissingToolError
from limbsmith.verify.toolchain import BuildError, find_tool, run_tool

_AWS_LC_SYS = "0.48.0"
_MANIFEST = f"""\
[package]
name = "limbsmith-peer"
version = "0.0.0"
edition = "2021"
[lib]
path = "empty.rs"
[dependencies]
aws-lc-sys = "={_AWS_LC_SYS}"
[workspace]
"""


@dataclass(frozen=True)
class Peer:
    """`source` wraps it as contestant.h says. `flags` raises a LimbsmithError if it is not to be had."""

    name: str
    source: str
    operations: tuple[str, ...]
    flags: Callable[[], list[str]]


def _installed(package: str, *modules: str) -> Callable[[], list[str]]:
    def flags() -> list[str]:
        try:
            return shlex.split(run_tool(find_tool("pkg-config", "pkgconf"), "--cflags", "--libs", *modules))
        except BuildError:
            raise MissingToolError(f"it is not installed; on Debian run: sudo apt-get install {package}") from None

    return flags


def _aws_lc() -> list[str]:
    """Debian has no aws-lc, so cargo builds its makers' crate, once, in the user's cache."""
    cargo = find_tool("cargo", "cargo")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = cache / "limbsmith" / f"aws-lc-sys-{_AWS_LC_SYS}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in (("Cargo.toml", _MANIFEST), ("empty.rs", "")):
            (folder / name).write_text(text)
    except OSError as error:
        raise MissingToolError(f"it cannot be built in {folder}: {error.strerror}") from error
    try:
        output = run_tool(cargo, "build", "--release", "--message-format=json", folder=folder)
    except BuildError as error:
        raise MissingToolError(f"cargo could not build aws-lc-sys {_AWS_LC_SYS} ({error})") from error
    messages = (json.loads(line) for line in output.splitlines() if line.startswith("{"))
    for built in (Path(message["out_dir"]) for message in messages if "out_dir" in message):
        for archive in built.rglob("libaws_lc_*crypto.a"):
            return ["-isystem", str(built / "include"), str(archive), "-pthread"]
    raise MissingToolError(f"cargo built no library from aws-lc-sys {_AWS_LC_SYS}")


_PRODUCTS = ("mul", "sqr")
_NIST = ("p256-ecdh", "p192-ecdh", "p256-ecdsa-sign", "p256-ecdsa-verify")
_USUAL = (*_PRODUCTS, *_NIST, "brainpoolp256r1-ecdh")
PEERS = (
    Peer("GMP", "gmp.c", _PRODUCTS, _installed("libgmp-dev", "gmp")),
    Peer("OpenSSL", "openssl.c", _USUAL, _installed("libssl-dev", "libcrypto")),
    Peer("Nettle", "nettle.c", _NIST, _installed("nettle-dev libgmp-dev", "hogweed", "nettle", "gmp")),
    Peer("libgcrypt", "gcrypt.c", _USUAL, _installed("libgcrypt20-dev", "libgcrypt")),
    Peer("Botan", "botan.c", (*_USUAL, "p256-eckcdsa-sign"), _installed("libbotan-2-dev", "botan-2")),
    Peer("aws-lc", "openssl.c", _USUAL, _aws_lc),
    Peer("OpenSSL", "openssl_big.c", BIG_KINDS, _installed("libssl-dev", "libcrypto")),
    Peer("aws-lc", "openssl_big.c", BIG_KINDS, _aws_lc),
    Peer("OpenSSL", "openssl_stream.c", STREAM_KINDS, _installed("libssl-dev", "libcrypto")),
    Peer("Nettle", "nettle_stream.c", STREAM_KINDS, _installed("nettle-dev", "nettle")),
    Peer("libgcrypt", "gcrypt_stream.c", STREAM_KINDS, _installed("libgcrypt20-dev", "libgcrypt")),
    Peer("aws-lc", "openssl_stream.c", ("aes-ctr",), _aws_lc),
)
