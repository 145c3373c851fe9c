"""Keys, secrets and signatures cross both ways with the `openssl` command, on every shipped curve."""

import random
import shutil
import subprocess

import pytest
from libraries import SHIPPED_CURVES

from limbsmith.targets.status import Status
from limbsmith.verify.library.client import Rng

MESSAGE = b"Limbsmith and OpenSSL"
OPENSSL_NAMES = {"secp192r1": "prime192v1", "secp256r1": "prime256v1"}


class OpenSsl:
    """A fresh key pair of its own."""

    def __init__(self, folder, curve):
        self._folder = folder
        name = OPENSSL_NAMES.get(curve.sec_name, curve.sec_name)
        self.run("ecparam", "-name", name, "-genkey", "-noout", "-out", "own.pem")
        info, length = self.run("pkey", "-in", "own.pem", "-pubout", "-outform", "DER"), 1 + 2 * curve.field_bytes
        self._heading, self.pub = info[:-length], info[-length:]

    def run(self, *words, **files):
        for name, content in files.items():
            (self._folder / name).write_bytes(content)
        return subprocess.run(["openssl", *words], cwd=self._folder, capture_output=True, check=True).stdout

    def compressed_pub(self, length):
        return self.run("ec", "-in", "own.pem", "-pubout", "-conv_form", "compressed", "-outform", "DER")[-length:]

    def derive(self, pub):
        words = "pkeyutl", "-derive", "-inkey", "own.pem", "-peerkey", "peer", "-peerform", "DER"
        return self.run(*words, peer=self._heading + pub)

    def sign(self, hash_name):
        return self.run("dgst", f"-{hash_name}", "-sign", "own.pem", "message", message=MESSAGE)

    def verify(self, pub, hash_name, der):
        words = "dgst", f"-{hash_name}", "-verify", "peer", "-keyform", "DER", "-signature", "der", "message"
        return self.run(*words, peer=self._heading + pub, der=der, message=MESSAGE)


@pytest.mark.skipif(shutil.which("openssl") is None, reason="the openssl command is absent")
@pytest.mark.parametrize("curve", SHIPPED_CURVES)
def test_both_ways(host, tmp_path, curve):
    api, rng = host.client(curve), random.Random(curve)
    openssl, size = OpenSsl(tmp_path, api.curve), api.curve.order_bytes
    priv, pub = api.call("keygen", Rng(api.reference.scalar(rng.randrange(1, api.curve.n)))).outputs
    short = openssl.compressed_pub(1 + api.curve.field_bytes)
    assert api.call("compress", openssl.pub).output == short
    assert api.call("decompress", short).output == openssl.pub
    assert api.call("ecdh", priv, openssl.pub).output == api.call("ecdh", priv, short).output == openssl.derive(pub)

    for hash_name, function in ("sha1", "ecdsa_sign"), ("sha512", "ecdsa_sign_deterministic"):
        digest = api.call("hash_digest", hash_name, MESSAGE).output
        ours = api.call(function, priv, digest, Rng(rng.randbytes(size)) if function == "ecdsa_sign" else hash_name)
        assert openssl.verify(pub, hash_name, api.call("ecdsa_to_der", ours.output).output) == b"Verified OK\n"
        theirs = api.call("ecdsa_from_der", openssl.sign(hash_name)).output
        assert api.call("ecdsa_verify", short, digest, theirs).status == Status.LS_OK
        assert api.call("ecdsa_verify", pub, digest, theirs).status == Status.LS_ERR_SIGNATURE
