"""Which engines a target gets."""

from limbsmith.generator.ciphers import sliced_aes, sliced_camellia, table_aes, table_camellia
from limbsmith.generator.ciphers.engine import Engine, EngineRequest
from limbsmith.generator.isa.avr import aes as avr_aes
from limbsmith.generator.isa.avr import camellia as avr_camellia
from limbsmith.generator.isa.thumb import aes as thumb_aes
from limbsmith.generator.isa.x86 import aes as x86_aes
from limbsmith.generator.isa.x86 import camellia as x86_camellia
from limbsmith.targets.cipher import AES, CAMELLIA

_VECTOR = {AES: x86_aes.engines, CAMELLIA: x86_camellia.engines}
_SLICED = {AES: sliced_aes.engines, CAMELLIA: sliced_camellia.engines}
_TABLE = {AES: table_aes.engines, CAMELLIA: table_camellia.engines}
# Table engines that are written for one ISA.
_NATIVE = {("avr", AES): avr_aes.engines, ("avr", CAMELLIA): avr_camellia.engines, ("thumb", AES): thumb_aes.engines}


def engines_for(request: EngineRequest) -> list[Engine]:
    """Fastest first. The last runs on any processor of the target, and the others need what their designs say."""
    target, cipher = request.target, request.cipher
    plain = _SLICED[cipher] if request.lookups is None else _NATIVE.get((target.isa, cipher), _TABLE[cipher])
    vectors = _VECTOR[cipher](request) if "long-mode" in target.core.features else []
    return [*vectors, *plain(request)]
