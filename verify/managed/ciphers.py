"""ManagedAes and ManagedCamellia, against OpenSSL and the built-in Aes."""

import itertools
import random
from collections.abc import Callable, Iterator

from limbsmith.targets.cipher import BLOCK, ROUNDS
from limbsmith.verify.library.cipher_client import COUNTERS, encrypted, streamed
from limbsmith.verify.managed.driver import OUT, Driver, Remote
from limbsmith.verify.managed.runner import (
    BAD_ARGUMENT,
    BAD_CRYPTOGRAPHY,
    DISPOSED,
    Cases,
    Checks,
    allocates_nothing,
    require,
    same,
    throws,
)

_MODES = ("ECB", "CBC")
_PADDINGS = ("None", "PKCS7", "Zeros", "ANSIX923", "ISO10126")
# Engines take up to 16 blocks at a time, and counter mode caches rounds for 256.
_BLOCK_COUNTS = (*range(18), 31, 33, 67)
_LONG = 600 * BLOCK + 5
_ZEROS = bytes(BLOCK)


def class_of(cipher: str) -> str:
    return f"Managed{cipher.capitalize()}"


def _filler(padding: str, length: int) -> bytes:
    """ISO 10126 leaves all but the last byte open."""
    count = BLOCK - length % BLOCK
    if padding in ("None", "Zeros"):
        return bytes(count % BLOCK)
    return bytes([count] * count) if padding == "PKCS7" else bytes(count - 1) + bytes([count])


def _final(transform: Remote, data: bytes) -> bytes:
    return bytes(transform.TransformFinalBlock(data, 0, len(data)))


def _unpadded(algorithm: Remote, padding: str, block: bytes) -> bytes:
    algorithm.set_Padding("None")
    ciphertext = _final(algorithm.CreateEncryptor(), block)
    algorithm.set_Padding(padding)
    return _final(algorithm.CreateDecryptor(), ciphertext)


def _misuses() -> Iterator[tuple[str, str, Callable[[Remote], object]]]:
    """Each with what the built-in Aes of .NET throws."""

    def call(method: str, *arguments: object) -> Callable[[Remote], object]:
        return lambda algorithm: getattr(algorithm, method)(*arguments)

    def transform(*arguments: object) -> Callable[[Remote], object]:
        return lambda algorithm: algorithm.CreateEncryptor().TransformBlock(*arguments)

    for size in (0, 8, 15, 17, 31, 33, 64):
        yield f"Key of {size} bytes", BAD_CRYPTOGRAPHY, call("set_Key", bytes(size))
        yield f"IV of {size} bytes", BAD_CRYPTOGRAPHY, call("set_IV", bytes(size))
        for maker in ("CreateEncryptor", "CreateDecryptor"):
            yield f"{maker} with a key of {size} bytes", BAD_ARGUMENT, call(maker, bytes(size), _ZEROS)
            yield f"{maker} with an IV of {size} bytes", BAD_ARGUMENT, call(maker, _ZEROS, bytes(size))
    yield "a null Key", BAD_CRYPTOGRAPHY, call("set_Key", None)
    yield "CreateEncryptor with a null key", BAD_ARGUMENT, call("CreateEncryptor", None, _ZEROS)
    yield "CBC with a null IV", BAD_CRYPTOGRAPHY, call("CreateEncryptor", _ZEROS, None)
    yield "KeySize of 160", BAD_CRYPTOGRAPHY, call("set_KeySize", 160)
    yield "BlockSize of 256", BAD_CRYPTOGRAPHY, call("set_BlockSize", 256)
    yield "TransformBlock on part of a block", BAD_ARGUMENT, transform(_ZEROS, 0, 15, _ZEROS, 0)
    yield "TransformBlock past its input", BAD_ARGUMENT, transform(_ZEROS, 1, BLOCK, _ZEROS, 0)
    yield "TransformBlock before its input", BAD_ARGUMENT, transform(_ZEROS, -1, BLOCK, _ZEROS, 0)
    yield "TransformBlock past its output", BAD_ARGUMENT, transform(_ZEROS, 0, BLOCK, _ZEROS, 1)
    yield "TransformBlock at the largest offset", BAD_ARGUMENT, transform(_ZEROS, 2**31 - 1, BLOCK, _ZEROS, 0)
    yield "TransformBlock into null", BAD_ARGUMENT, transform(_ZEROS, 0, BLOCK, None, 0)
    yield "part of a block to decrypt", BAD_CRYPTOGRAPHY, lambda each: _final(each.CreateDecryptor(), bytes(17))
    yield "part of a block without padding", BAD_CRYPTOGRAPHY, lambda each: _unpadded(each, "None", bytes(17))
    endings = [(padding, bytes([last])) for padding in ("PKCS7", "ANSIX923", "ISO10126") for last in (0, 17, 255)]
    for padding, ending in (*endings, ("PKCS7", b"\2\3\3"), ("PKCS7", b"\x10"), ("ANSIX923", b"\1\0\3")):
        yield f"{padding} that ends in {ending.hex()}", BAD_CRYPTOGRAPHY, _bad_padding(padding, ending)


def _bad_padding(padding: str, ending: bytes) -> Callable[[Remote], object]:
    return lambda algorithm: _unpadded(algorithm, padding, ending.rjust(BLOCK, b"\0"))


class CipherChecks:
    def __init__(self, driver: Driver, cipher: str) -> None:
        self.driver, self.cipher = driver, cipher
        self._rng = random.Random(cipher)

    def all(self, is_frugal: bool) -> Checks:
        return {
            "encrypts and decrypts blocks as OpenSSL does, with each key size, apart and in place": self._blocks,
            "has ECB and CBC with each padding and key size": self._transforms,
            "has the same in one shot": self._one_shots,
            "works in a CryptoStream that is written in odd pieces": self._streams,
            "has counter mode with each key size, in odd pieces and after a seek": self._counts,
            "carries the counter across each of its 16 bytes": self._carries,
            "refuses bad lengths and padding": lambda: self._refusals(self.driver.own(class_of(self.cipher))),
            "refuses what the built-in Aes does, with the same exceptions": self._built_in_refusals,
            "refuses spans of the wrong length, and leaves them alone": self._span_refusals,
            "refuses use after Dispose": self._disposal,
            "leaves nothing that depends on the key after Dispose": self._wiping,
            **({"allocates nothing for blocks or counter mode": self._allocation} if is_frugal else {}),
        }

    def keyed(self, key: bytes, mode: str = "ECB", padding: str = "None", iv: bytes = _ZEROS) -> Remote:
        algorithm = self.driver.own(class_of(self.cipher))()
        algorithm.set_Key(key)
        algorithm.set_IV(iv)
        algorithm.set_Mode(mode)
        algorithm.set_Padding(padding)
        return algorithm

    def through(self, method: Callable[..., object], data: bytes) -> bytes:
        output = self.driver.span(len(data))
        method(self.driver.span(data), output)
        return output.read()

    def _keys(self) -> list[bytes]:
        return [self._rng.randbytes(size) for size in ROUNDS[self.cipher]]

    def _expected(self, key: bytes, mode: str, iv: bytes, padded: bytes) -> bytes:
        if mode == "ECB":
            return encrypted(self.cipher, key, padded)
        chain = iv
        for start in range(0, len(padded), BLOCK):
            mixed = int.from_bytes(chain[-BLOCK:]) ^ int.from_bytes(padded[start : start + BLOCK])
            chain += encrypted(self.cipher, key, mixed.to_bytes(BLOCK))
        return chain[BLOCK:]

    def _blocks(self) -> Cases:
        # One object throughout, so that round keys which outlive their key are caught.
        algorithm = self.keyed(_ZEROS)
        for key in self._keys():
            algorithm.set_Key(key)
            for count in _BLOCK_COUNTS:
                plaintext = self._rng.randbytes(count * BLOCK)
                yield {"key": key, "plaintext": plaintext}
                ciphertext, buffer = encrypted(self.cipher, key, plaintext), self.driver.span(plaintext)
                same(self.through(algorithm.EncryptBlocks, plaintext), ciphertext)
                same(self.through(algorithm.DecryptBlocks, ciphertext), plaintext)
                for method, expected in (algorithm.EncryptBlocks, ciphertext), (algorithm.DecryptBlocks, plaintext):
                    method(buffer, buffer)
                    same(buffer.read(), expected)
        yield {"key": "from GenerateKey"}
        algorithm.GenerateKey()
        same(self.through(algorithm.EncryptBlocks, _ZEROS), encrypted(self.cipher, algorithm.get_Key(), _ZEROS))

    def _messages(self, lengths: tuple[int, ...], crypt: Callable[[Remote, str, bytes], bytes]) -> Cases:
        """`crypt` takes the algorithm, "Encrypt" or "Decrypt", and the data."""
        for key, mode, padding in itertools.product(self._keys(), _MODES, _PADDINGS):
            iv = self._rng.randbytes(BLOCK)
            algorithm = self.keyed(key, mode, padding, iv)
            for length in (each for each in lengths if padding != "None" or each % BLOCK == 0):
                message = self._rng.randbytes(length)
                yield {"key": key, "mode": mode, "padding": padding, "iv": iv, "message": message}
                padded = message + _filler(padding, length)
                expected, found = self._expected(key, mode, iv, padded), crypt(algorithm, "Encrypt", message)
                same(crypt(algorithm, "Decrypt", expected), padded if padding == "Zeros" else message)
                if padding == "ISO10126":
                    opened = _final(self.keyed(key, mode, "None", iv).CreateDecryptor(), found)
                    same((opened[:length], opened[len(padded) - 1 :]), (message, padded[-1:]))
                    expected = self._expected(key, mode, iv, opened)
                same(found, expected)

    def _transforms(self) -> Cases:
        def crypt(algorithm: Remote, way: str, data: bytes) -> bytes:
            transform = getattr(algorithm, f"Create{way}or")()
            # After a final block, a transform starts again from its IV.
            _final(transform, data)
            return _final(transform, data)

        return self._messages((0, 1, 15, 16, 19 * BLOCK), crypt)

    def _one_shots(self) -> Cases:
        def crypt(algorithm: Remote, way: str, data: bytes) -> bytes:
            mode, padding, output = algorithm.get_Mode(), algorithm.get_Padding(), self.driver.span(len(data) + BLOCK)
            method, source = getattr(algorithm, f"Try{way}{mode.capitalize()}"), self.driver.span(data)

            def attempt(room: int) -> tuple[bool, int]:
                if mode == "ECB":
                    return tuple(method(source, output.part(0, room), padding, OUT))
                return tuple(method(source, self.driver.span(algorithm.get_IV()), output.part(0, room), OUT, padding))

            _, written = attempt(output.length)
            if written:
                same(attempt(written - 1), (False, 0))
            same(attempt(written), (True, written))
            return output.read()[:written]

        return self._messages((0, 17, 9 * BLOCK), crypt) if self.driver.is_dotnet else iter(())

    def _pieces(self, length: int) -> Iterator[tuple[int, int]]:
        start = 0
        while start < length:
            size = min(self._rng.choice((0, 1, 7, 16, 17, 45, 131, length // 3)), length - start)
            yield start, size
            start += size

    def _streamed(self, transform: Remote, data: bytes) -> bytes:
        sink = self.driver.system("MemoryStream", "System.IO")()
        stream, array = self.driver.system("CryptoStream")(sink, transform, "Write"), self.driver.ask("hold", data)
        for start, size in self._pieces(len(data)):
            stream.Write(array, start, size)
        stream.FlushFinalBlock()
        return bytes(sink.ToArray())

    def _streams(self) -> Cases:
        yield from self._messages(
            (12 * BLOCK, 211), lambda algorithm, way, data: self._streamed(getattr(algorithm, f"Create{way}or")(), data)
        )
        for key in self._keys():
            counter, message = self._rng.randbytes(BLOCK), self._rng.randbytes(211)
            yield {"key": key, "counter": counter, "message": message}
            transform = self.keyed(key).CreateCtr(self.driver.span(counter))
            same(self._streamed(transform, message), streamed(self.cipher, key, counter, message))

    def _counts(self) -> Cases:
        for key in self._keys():
            counter, message = self._rng.randbytes(BLOCK), self._rng.randbytes(_LONG)
            yield {"key": key, "counter": counter}
            transform, buffer = self.keyed(key).CreateCtr(self.driver.span(counter)), self.driver.span(message)
            for piece in self._pieces(_LONG):
                transform.Xor(buffer.part(*piece), buffer.part(*piece))
            same(buffer.read(), streamed(self.cipher, key, counter, message))
            for offset in (4099, 0, 15, 16, 2**32 + 1, 2**36 - 100, 2**63 - 1000):
                yield {"key": key, "counter": counter, "offset": offset}
                transform.Seek(offset)
                part = message[:300]
                same(self.through(transform.Xor, part), streamed(self.cipher, key, counter, part, offset))

    def _carries(self) -> Cases:
        for key, width in itertools.product(self._keys(), range(8, 8 * BLOCK + 1, 8)):
            boundary = (self._rng.getrandbits(8 * BLOCK) | 1) << width
            counter = ((boundary - self._rng.randrange(1, 20)) % COUNTERS).to_bytes(BLOCK)
            yield {"key": key, "counter": counter}
            transform, message = self.keyed(key).CreateCtr(self.driver.span(counter)), bytes(40 * BLOCK + 3)
            expected = streamed(self.cipher, key, counter, message)
            same(self.through(transform.Xor, message), expected)
            transform.Seek(21 * BLOCK)
            same(self.through(transform.Xor, _ZEROS), expected[21 * BLOCK : 22 * BLOCK])

    def _refusals(self, make: Callable[[], Remote]) -> Cases:
        for misuse, exception, action in _misuses():
            yield {"misuse": misuse}
            throws(exception, action, make())

    def _built_in_refusals(self) -> Cases:
        return self._refusals(self.driver.system("Aes").Create) if self.driver.is_dotnet else iter(())

    def _span_refusals(self) -> Cases:
        algorithm, span = self.keyed(_ZEROS), self.driver.span
        transform = algorithm.CreateCtr(span(BLOCK))
        misuses = [(transform, "Xor", 17, 16, BAD_ARGUMENT), (transform, "Xor", 1, 0, BAD_ARGUMENT)]
        for method in ("EncryptBlocks", "DecryptBlocks"):
            misuses += (algorithm, method, 17, 32, BAD_CRYPTOGRAPHY), (algorithm, method, 32, 31, BAD_ARGUMENT)
        for receiver, method, given, room, exception in misuses:
            yield {"method": method, "input bytes": given, "output bytes": room}
            output = span(room)
            throws(exception, getattr(receiver, method), span(given), output)
            same(output.read(), bytes(room))
        for size in (0, 15, 17):
            yield {"counter bytes": size}
            throws(BAD_ARGUMENT, algorithm.CreateCtr, span(size))
        yield {"offset": -1}
        throws(BAD_ARGUMENT, transform.Seek, -1)

    def _used(self, key: bytes) -> dict[str, tuple[Remote, dict[str, tuple[object, ...]]]]:
        """An object of each kind with calls of its methods, which have been made once."""
        algorithm, span = self.keyed(key, "CBC"), self.driver.span
        blocks, array = (span(20 * BLOCK), span(20 * BLOCK)), self.driver.ask("hold", bytes(20 * BLOCK))
        arrays = (array, 0, 20 * BLOCK, self.driver.ask("hold", bytes(20 * BLOCK)), 0)
        counting: dict[str, tuple[object, ...]] = {"Seek": (5,), "Xor": (span(_LONG), span(_LONG))}
        objects: dict[str, tuple[Remote, dict[str, tuple[object, ...]]]] = {
            "an encryptor": (algorithm.CreateEncryptor(), {"TransformBlock": arrays}),
            "a decryptor": (algorithm.CreateDecryptor(), {"TransformBlock": arrays}),
            "a CtrTransform": (algorithm.CreateCtr(span(BLOCK)), counting | {"TransformBlock": arrays}),
            "the algorithm": (algorithm, {"EncryptBlocks": blocks, "DecryptBlocks": blocks}),
        }
        for receiver, calls in objects.values():
            for method, arguments in calls.items():
                getattr(receiver, method)(*arguments)
        return objects

    def _disposal(self) -> Cases:
        for kind, (receiver, calls) in self._used(_ZEROS).items():
            receiver.Dispose()
            receiver.Dispose()
            for method, arguments in calls.items():
                yield {"object": kind, "method": method}
                throws(DISPOSED, getattr(receiver, method), *arguments)

    def _wiping(self) -> Cases:
        for keys in zip(self._keys(), self._keys(), strict=True):
            first, second = map(self._used, keys)
            for kind in first:
                yield {"object": kind, "key": keys[0], "other key": keys[1]}
                pair = first[kind][0], second[kind][0]
                one, other = map(self.driver.watch, pair)
                require(one() != other(), "its key is not in managed memory, where it could be watched")
                for each in pair:
                    each.Dispose()
                require(one() == other(), "what it held still depends on the key")

    def _allocation(self) -> Cases:
        for key in self._keys():
            for kind, (receiver, calls) in self._used(key).items():
                for method, arguments in calls.items():
                    yield {"object": kind, "key": key}
                    allocates_nothing(receiver, method, *arguments)
