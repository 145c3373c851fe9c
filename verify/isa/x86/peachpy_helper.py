"""Encodes instructions with PeachPy. It is a script for whichever Python has PeachPy, and imports nothing of ours.

It writes PeachPy's version, then answers each line of JSON with another: for a list of instructions, every encoding of
each. An instruction is a mnemonic and its operands, and an operand is a register's name, a number or an address.
"""

import itertools
import json
import sys
from collections.abc import Iterator
from typing import Any

import peachpy
from peachpy import x86_64
from peachpy.x86_64 import instructions, operand, registers

# The choices that leave an instruction's meaning alone, by the keyword that PeachPy's encoders take.
_CHOICES = {"rex": (False, True), "sib": (False, True), "min_disp": (0, 1, 4), "vex3": (False, True)}


def _register(name: str | None) -> object:
    found = getattr(registers, name, None) if name else None
    if name and not isinstance(found, registers.Register):
        raise ValueError(name)
    return found


def _operand(given: str | int | dict[str, Any]) -> object:
    if not isinstance(given, dict):
        return _register(given) if isinstance(given, str) else given
    if given["base"] != "rip":
        base, index = _register(given["base"]), _register(given["index"])
        address = operand.MemoryAddress(base, index, given["scale"] if index else None, given["offset"])
    else:
        address = operand.RIPRelativeOffset(given["offset"])
    return address if given["branch"] else operand.MemoryOperand(address, given["size"])


def _encodings(mnemonic: str, operands: list[Any]) -> Iterator[str]:
    kind: Any = getattr(x86_64, mnemonic.upper(), None)
    if not (isinstance(kind, type) and issubclass(kind, instructions.Instruction)):
        return
    instruction = kind(*map(_operand, operands))
    for _, encode in instruction._filter_encodings():
        names = encode.__code__.co_varnames[1 : encode.__code__.co_argcount]
        for values in itertools.product(*(_CHOICES[name] for name in names)):
            yield bytes(encode(instruction.operands, *values)).hex()


def _all_encodings(mnemonic: str, operands: list[Any]) -> list[str]:
    try:
        return sorted(set(_encodings(mnemonic, operands)))
    except (AssertionError, KeyError, SyntaxError, TypeError, ValueError):
        # These are PeachPy's ways to say that it has no such form.
        return []


if __name__ == "__main__":
    print(json.dumps(peachpy.__version__), flush=True)
    for line in sys.stdin:
        print(json.dumps([_all_encodings(*each) for each in json.loads(line)]), flush=True)
