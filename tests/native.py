"""Loads a built library into this process, for the same client that drives the emulators."""

import ctypes
import pickle
import subprocess

from limbsmith.pipeline.linking import library_sources
from limbsmith.verify.arguments import Address, Opaque, Pointers, Size, stored
from limbsmith.verify.emulator import Run
from limbsmith.verify.library.client import Client, CurveClient
from limbsmith.verify.library.firmware import write_harness
from limbsmith.verify.library.plan import KnownAnswers, fixed_nonce_parts, parts_of
from limbsmith.verify.library.runner import Allowance, run_checks

STRICT = ["-Wall", "-Wextra", "-Werror"]
_WORD = ctypes.sizeof(ctypes.c_size_t)
_LIBC = ctypes.CDLL(None)
_LIBC.malloc.restype, _LIBC.malloc.argtypes, _LIBC.free.argtypes = ctypes.c_void_p, [ctypes.c_size_t], [ctypes.c_void_p]


def library_in(folder):
    return pickle.loads((folder / "library.pickle").read_bytes())


def compile_shared(folder, output, flags=("-O2",)):
    work = output.with_suffix(".harness")
    work.mkdir()
    harness = write_harness(library_in(folder), folder / "src", work)
    command = ["gcc", "-std=c99", "-pedantic", *STRICT, *flags, "-DLIMBSMITH_FIXED_NONCES", "-shared", "-fPIC"]
    subprocess.run([*command, "-Wl,-Bsymbolic", *library_sources(folder), harness, "-o", output], check=True)


class NativeLibrary:
    room = 1 << 20

    def __init__(self, folder, shared_object):
        self.folder = folder
        self.library = library_in(folder)
        self._code = ctypes.CDLL(str(shared_object))
        self.symbols = self

    def __contains__(self, symbol):
        return hasattr(self._code, symbol)

    def client(self, curve_name=None):
        if curve_name is None:
            return Client(self, self.library.prefix)
        return CurveClient(self, self.library.prefix, {curve.name: curve for curve in self.library.curves}[curve_name])

    def parts(self, known=None):
        known = known or KnownAnswers()
        return [*parts_of(self.library, self, known), *fixed_nonce_parts(self.library, self, known)]

    def call(self, symbol, arguments):
        """Each object gets a block that ends where it does, for a sanitizer to guard. Bytes start at an odd address."""
        objects = stored(arguments)
        starts = {key: int(isinstance(value, bytearray)) for key, value in objects.items()}
        sizes = {key: len(_content(value, lambda _: 0)) for key, value in objects.items()}
        places = {key: _LIBC.malloc(starts[key] + sizes[key]) + starts[key] for key in objects}

        def word(value):
            if isinstance(value, Address):
                return ctypes.cast(self._code[value.symbol], ctypes.c_void_p).value
            return places.get(id(value)) or value or 0

        for key, value in objects.items():
            ctypes.memmove(places[key], _content(value, word), sizes[key])
        result = getattr(self._code, symbol)(*(ctypes.c_size_t(word(each)) for each in arguments))
        for key, value in objects.items():
            content = ctypes.string_at(places[key], sizes[key])
            _LIBC.free(places[key] - starts[key])
            if isinstance(value, Size):
                value.value = int.from_bytes(content, "little")
            elif not isinstance(value, Pointers):
                (value.content if isinstance(value, Opaque) else value)[:] = content
        return Run(result, None, b"")


def _content(value, word):
    if isinstance(value, Pointers | Size):
        members = value.members if isinstance(value, Pointers) else [value.value]
        return b"".join(word(member).to_bytes(_WORD, "little") for member in members)
    return bytes(value.content if isinstance(value, Opaque) else value)


def passed_tests(part, checks=None):
    """Runs every case, with no allowance to stop it. Gives the counts by function and by test."""
    counts = {}
    for function in part.functions:
        verdict = run_checks(part.api, function, part.checks if checks is None else checks, Allowance()).verdict
        assert verdict.failure is None, verdict
        counts[function] = verdict.tests
    return counts
