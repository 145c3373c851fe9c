"""Block ciphers as features of a library: `aes`, `aes-ctr`, `camellia` and `camellia-ctr`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from limbsmith.targets.cipher import CIPHERS, ROUNDS, TITLES
from limbsmith.targets.errors import BadInputError


@dataclass(frozen=True)
class CipherMode:
    """Counter mode, or else single blocks. Either takes all three key sizes."""

    cipher: str
    streams: bool

    @property
    def feature(self) -> str:
        return self.cipher + "-ctr" * self.streams

    @property
    def name(self) -> str:
        """What follows the prefix in the names of its context, files and functions."""
        return self.feature.replace("-", "_")

    @property
    def title(self) -> str:
        return TITLES[self.cipher] + "-CTR" * self.streams

    def functions(self) -> list[str]:
        """Without the prefix."""
        actions = ("xor", "seek", "restart") if self.streams else ("encrypt", "decrypt")
        return [f"{self.name}_{action}" for action in ("init", *actions, "wipe")]


MODES = tuple(CipherMode(cipher, streams) for cipher in CIPHERS for streams in (False, True))
EXAMPLES = tuple(mode.feature for mode in MODES)


def cipher_modes(names: Sequence[str]) -> tuple[tuple[CipherMode, ...], list[str]]:
    """What these features name of the ciphers, and the rest of them. A key size in a name changes nothing."""
    named, rest = set(), []
    for name in names:
        if match := re.fullmatch(rf"({'|'.join(CIPHERS)})(?:-?([0-9]{{1,6}}))?(-?ctr)?", name):
            cipher, bits = match[1], match[2]
            if bits and int(bits) not in (8 * size for size in ROUNDS[cipher]):
                raise BadInputError(f"{TITLES[cipher]} takes a key of 128, 192 or 256 bits, not {bits}.")
            named.add(CipherMode(cipher, bool(match[3])))
        else:
            rest.append(name)
    return tuple(mode for mode in MODES if mode in named), rest
