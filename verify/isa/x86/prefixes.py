"""Finds the prefixes that Capstone reads past without a word."""

import re

import capstone

_LEGACY = rb"\xf0\xf2\xf3\x66\x67\x26\x2e\x36\x3e\x64\x65"
# By Capstone's mode. A REX byte with another prefix after it has no effect.
_PREFIXES = {
    capstone.CS_MODE_32: re.compile(rb"[%b]*" % _LEGACY),
    capstone.CS_MODE_64: re.compile(rb"(?:[%b]|[\x40-\x4f](?=[%b\x40-\x4f]))*" % (_LEGACY, _LEGACY)),
}
_OPERAND_SIZE, _CODE_SEGMENT = 0x66, 0x2E


class PrefixCheck:
    def __init__(self, mode: int) -> None:
        self._prefixes = _PREFIXES[mode]
        self._engine = capstone.Cs(capstone.CS_ARCH_X86, mode)

    def hides_prefix(self, code: bytes) -> bool:
        """Whether an instruction has a prefix without which it would read the same.

        The processor may ignore such a prefix, fault on it, or take the whole for another instruction.
        """
        match = self._prefixes.match(code)
        if not match or not match[0]:
            return False
        text = self._text(code)
        # Assemblers pad with these.
        if text[:1] == ["nop"] and set(match[0]) <= {_OPERAND_SIZE, _CODE_SEGMENT}:
            return False
        return any(self._text(code[:at] + code[at + 1 :]) == text for at in range(match.end()))

    def _text(self, code: bytes) -> list[str]:
        return [part for _, _, *parts in self._engine.disasm_lite(code, 0, 1) for part in parts]
