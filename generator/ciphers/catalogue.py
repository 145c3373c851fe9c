"""Which engines a target gets."""

import importlib

from limbsmith.generator.ciphers.engine import Engine, EngineRequest
from limbsmith.targets.cipher import AES, CAMELLIA

# Table engines that are written for one ISA.
_NATIVE = {("avr", AES), ("avr", CAMELLIA), ("thumb", AES)}


def engines_for(request: EngineRequest) -> list[Engine]:
    """Fastest first. The last runs on any processor of the target, and the others need what their designs say."""
    isa, cipher = request.target.isa, request.cipher
    if request.lookups is None:
        plain = f"ciphers.sliced_{cipher}"
    else:
        plain = f"isa.{isa}.{cipher}" if (isa, cipher) in _NATIVE else f"ciphers.table_{cipher}"
    vectors = [f"isa.x86.{cipher}"] * ("long-mode" in request.target.core.features)
    modules = (importlib.import_module(f"limbsmith.generator.{name}") for name in (*vectors, plain))
    return [engine for module in modules for engine in module.engines(request)]
