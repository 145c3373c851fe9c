"""Camellia on x86-64. Its S-boxes are AES's between affine maps, so no secret indexes memory."""

from limbsmith.generator.ciphers.engine import Engine, EngineRequest, engine_of
from limbsmith.generator.isa.x86.camellia_block import KEYS_AT, MOST_ROUNDS, crypt, substitute
from limbsmith.generator.isa.x86.camellia_bytes import ByteListing
from limbsmith.generator.isa.x86.camellia_counter import run
from limbsmith.generator.isa.x86.camellia_keys import STATE_BYTES, arrange, refresh
from limbsmith.targets.cipher import (
    ARRANGE,
    CAMELLIA,
    DECRYPT,
    ENCRYPT,
    REFRESH,
    RUN,
    SUBSTITUTE,
    Design,
    schedule_bytes,
)

_AESNI = ("ssse3", "aes")
# What each method of counter mode needs, fastest first.
_COUNTER_METHODS = {"vaes": (*_AESNI, "avx2", "vaes"), "avx2": (*_AESNI, "avx2"), "aesni": _AESNI}


def engines(request: EngineRequest) -> list[Engine]:
    if not request.streams:
        return [_block_engine(request, "aesni")]
    return [_counter_engine(request, method, needs) for method, needs in _COUNTER_METHODS.items()]


def _block_engine(request: EngineRequest, method: str) -> Engine:
    state_bytes = KEYS_AT + schedule_bytes(CAMELLIA, MOST_ROUNDS)
    design = request.design(method, state_bytes=state_bytes, keys_at=KEYS_AT, needs=_AESNI)
    listings = {SUBSTITUTE: substitute(), ENCRYPT: crypt(decrypting=False), DECRYPT: crypt(decrypting=True)}
    return _engine(request, method, design, listings)


def _counter_engine(request: EngineRequest, method: str, needs: tuple[str, ...]) -> Engine:
    cached = request.reaches("rd2")
    sliced = run(ByteListing(lanes=2 if "avx2" in needs else 1, wide_aes="vaes" in needs), cached)
    design = request.design(
        method,
        state_bytes=STATE_BYTES,
        keys_at=KEYS_AT,
        arranges=True,
        cache="rd2" if cached else "none",
        batch=sliced.vector_bytes,
        needs=needs,
    )
    listings = {SUBSTITUTE: substitute(), ARRANGE: arrange(), **({REFRESH: refresh()} if cached else {}), RUN: sliced}
    return _engine(request, method, design, listings)


def _engine(request: EngineRequest, method: str, design: Design, listings: dict[str, ByteListing]) -> Engine:
    # Engines share the constants of every kernel but `run`.
    routines = {
        role: listing.finished(request, f"{method if role == RUN else 'sse'}_{role}_constants")
        for role, listing in listings.items()
    }
    return engine_of(method, design, request.target, routines)
