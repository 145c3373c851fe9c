"""Runs a cipher's kernels from their C text. Variables are the registers, and none may be read before it is set.

A statement whose types depend on the width of int is evaluated for each width, and must do the same in both. So one run
proves both.
"""

import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from limbsmith.targets.cipher import BLOCK, IN, OUT, STATE, CipherContract
from limbsmith.targets.target import Target
from limbsmith.verify.ciphers.code import CipherCode
from limbsmith.verify.ciphers.machine import Machine, Setting
from limbsmith.verify.ciphers.memory import ENTRIES
from limbsmith.verify.ciphers.tables import StoredTable
from limbsmith.verify.ciphers.terms import Bits, constant, invert, value_of, widened, xor
from limbsmith.verify.ciphers.values import Count, Place, Value, bits_of
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.image import Image
from limbsmith.verify.isa.c.cipher_expressions import COMPARISONS, Node, PointerType
from limbsmith.verify.isa.c.cipher_integers import added, converted, multiplied, number_of, shifted
from limbsmith.verify.isa.c.cipher_source import KernelText, read_kernel
from limbsmith.verify.isa.c.cipher_steps import Step
from limbsmith.verify.isa.c.integers import Type
from limbsmith.verify.lifter import Decoded

_UNSET = Place("unset")
_COMPARE = dict(
    zip(COMPARISONS, (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge), strict=True)
)
# Addresses are made up: kernels and tables lie so far apart that no jump or index reaches from one to the next.
_SPACING = 1 << 80


class _Program:
    """Each kernel starts with a step that takes its arguments."""

    def __init__(self, image: Image) -> None:
        self.texts: list[KernelText] = []
        self.tables: dict[str, StoredTable] = {}
        self._numbers: dict[str, int] = {}
        self._faults: dict[str, NotProvedError] = {}
        for symbol, contract in image.kernels.items():
            if isinstance(contract, CipherContract):
                try:
                    self._add(symbol, read_kernel(contract, image.sources))
                except NotProvedError as fault:
                    self._faults[symbol] = fault

    def _add(self, symbol: str, text: KernelText) -> None:
        self._numbers[symbol] = len(self.texts)
        self.texts.append(text)
        for name, content in text.tables.items():
            # Where a constant lies is up to the compiler, so it cannot be shown to be in RAM.
            self.tables.setdefault(name, StoredTable(name, _SPACING * (len(self.tables) + 1), content, in_ram=False))

    def entry(self, symbol: str) -> int:
        if symbol not in self._numbers:
            raise self._faults.get(symbol) or NotProvedError("instructions", f"{symbol} is no kernel of this build")
        return _SPACING * self._numbers[symbol]

    def step_at(self, address: int) -> tuple[KernelText, Step]:
        text = self.texts[address // _SPACING]
        return text, text.steps[address % _SPACING]

    def decode(self, address: int) -> Decoded:
        return Decoded(address, 1, self.step_at(address)[1].action, ())

    def place(self, address: int) -> str:
        text, step = self.step_at(address)
        return f"'{text.lines[step.line - 1].strip()[:100]}' at {text.name}:{step.line}"

    def content(self, symbol: str) -> bytes:
        """Without the comments and the layout."""
        return " ".join(" ".join(self.texts[self._numbers[symbol]].lines).split()).encode()


class CCipherMachine(Machine):
    def __init__(self, program: _Program, setting: Setting) -> None:
        super().__init__(setting, {})
        self._program = program

    def enter(self, arguments: Sequence[Place | Count]) -> None:
        self._arguments = arguments
        self._later = Count(-1) in arguments

    def check_convention(self) -> None:
        """The heading has been held to the prototype, and the rest is the compiler's."""

    def forget(self, *names: str) -> None:
        self.registers.update({name: _UNSET for name in names if name in self.registers})

    def perform(self, step: Decoded) -> None:
        self._text, statement = self._program.step_at(step.address)
        # A byte that was never written holds anything, but the same thing for both widths of int.
        self._loaded: dict[Place, Value] = {}
        try:
            self._perform(statement)
        except RecursionError:
            raise NotProvedError("instructions", "the expression is nested too deeply") from None

    def _perform(self, step: Step) -> None:
        if step.action == "assign":
            self._assign(*_agreed((self._destination(to), self._value(value)) for to, value in step.meanings))
        elif step.action == "enter":
            self.registers.update(zip(self._text.parameters, self._arguments, strict=True))
        elif step.action == "unset":
            self.forget(*step.meanings)
        elif step.action == "return":
            self.next_address = None
        elif step.action == "jump" or _agreed(self.known(self._value(each)) for each in step.meanings):
            assert step.destination and step.destination.address is not None
            self.next_address = self.address - self.address % _SPACING + step.destination.address

    def _destination(self, destination: str | Node) -> str | Place:
        if isinstance(destination, str):
            return destination
        place = self._pointer(destination)
        return self._element(place) if place.region in self._text.arrays else place

    def _assign(self, destination: str | Place, value: Value) -> None:
        if isinstance(destination, str):
            self.registers[destination] = value
        else:
            size = len(bits_of(value)) // 8
            self.memory.store(destination, size, 1, value)

    def _element(self, place: Place) -> str:
        if (name := self._text.arrays[place.region].get(place.offset)) is None:
            raise NotProvedError("memory", f"byte {place.offset} is outside the array {_in_c(place.region)}")
        return name

    # Expressions: a method for each operation of a node.

    def _value(self, node: Node) -> Value:
        value: Value = getattr(self, f"_{node.operation}")(node.type, *node.operands)
        return value

    def _bits(self, node: Node) -> Bits:
        return bits_of(self._value(node))

    def _pointer(self, node: Node) -> Place:
        place = self._value(node)
        assert isinstance(place, Place)
        return place

    def _number(self, kind: Type, value: int) -> Value:
        return _constant(value, kind.bits)

    def _array(self, kind: PointerType, name: str) -> Value:
        return Place(name)

    def _variable(self, kind: Type | PointerType, name: str) -> Value:
        if (value := self.registers.get(name, _UNSET)) is _UNSET:
            raise NotProvedError("value", f"{_in_c(name)} is read before it is set, or cannot be followed round a loop")
        return value

    def _conversion(self, kind: Type, operand: Node) -> Value:
        """Every type holds any count that can still be tested."""
        value = self._value(operand)
        return value if isinstance(value, Count) else converted(bits_of(value), operand.type, kind)

    def _complement(self, kind: Type, operand: Node) -> Value:
        return invert(self._bits(operand))

    def _logic(self, kind: Type, sign: str, x: Node, y: Node) -> Value:
        combine = xor if sign == "^" else self.terms.conjunction if sign == "&" else self.terms.disjunction
        return combine(self._bits(x), self._bits(y))

    def _shift(self, kind: Type, sign: str, operand: Node, count: Node) -> Value:
        return shifted(self._bits(operand), kind, self._known_number(count), left=sign == "<<")

    def _sum(self, kind: Type, sign: str, x: Node, y: Node) -> Value:
        first, second = self._value(x), self._bits(y)
        if isinstance(first, Count) and (sign, value_of(second)) == ("-", 1):
            return Count(first.offset - 1)
        return added(self.terms, bits_of(first), second, kind, subtract=sign == "-")

    def _product(self, kind: Type, sign: str, x: Node, y: Node) -> Value:
        return multiplied(self.terms, self._bits(x), self._bits(y), kind)

    def _comparison(self, kind: Type, sign: str, x: Node, y: Node) -> Value:
        first, second = self._value(x), self._value(y)
        if isinstance(first, Count) and self.known(second) == 0:
            numbers: Sequence[int | None] = int(not self.is_zero(first)), 0
        elif isinstance(first, Place) and isinstance(second, Place) and first.region == second.region:
            numbers = first.offset, second.offset
        else:
            numbers = [number_of(each, x.type) if isinstance(each, tuple) else None for each in (first, second)]
        if numbers[0] is None or numbers[1] is None:
            raise NotProvedError("timing", "a comparison, and so perhaps a branch, depends on the data")
        return _constant(int(_COMPARE[sign](numbers[0], numbers[1])), kind.bits)

    def _known_number(self, node: Node) -> int | None:
        return node.operands[0] if node.operation == "number" else number_of(self._bits(node), node.type)

    # Pointers

    def _load(self, kind: Type, pointer: Node, index: Node, direction: int) -> Value:
        size, start = kind.bits // 8, self._pointer(pointer)
        if start.region in self._text.tables:
            address = self._program.tables[start.region].address + start.offset
            if (known := self._known_number(index)) is not None:
                return self.setting.tables.load(self.terms, address + size * known, (0,), size, size)
            return self.setting.tables.load(self.terms, address, self._unknown_offset(index, size), size, size)
        place = self._moved(pointer.type, pointer, index, direction)
        if place.region in self._text.arrays:
            return self._variable(kind, self._element(place))
        if place not in self._loaded:
            self._loaded[place] = self.memory.load(place, size, 1)
        return self._loaded[place]

    def _unknown_offset(self, index: Node, size: int) -> Bits:
        bits = self._bits(index)
        if index.type.signed and bits[-1]:
            raise NotProvedError("memory", "the index may be negative")
        return (0,) * (size.bit_length() - 1) + bits

    def _moved(self, kind: PointerType, pointer: Node, index: Node, direction: int) -> Place:
        place, size = self._pointer(pointer), kind.element_bytes
        if (known := self._known_number(index)) is not None:
            place = Place(place.region, place.offset + direction * size * known)
        elif place.region == STATE and direction > 0:
            place = self._entry(place, self._unknown_offset(index, size))
        else:
            raise NotProvedError("timing", "the address depends on the data")
        least, most = self._extent(place.region, size)
        if not least <= place.offset <= most:
            raise NotProvedError("memory", f"a pointer to byte {place.offset} is outside {_in_c(place.region)}")
        return place

    def _entry(self, state: Place, offset: Bits) -> Place:
        """The offset may be that of a counter byte's entry, plus a constant."""
        design, kind = self.setting.design, Type(len(offset) + 16, signed=True)
        for byte, entry in self.counter_bytes if design.entry_bytes else ():
            scaled = widened((0,) * (design.entry_bytes.bit_length() - 1) + byte, kind.bits)
            rest = number_of(self.terms.add(widened(offset, kind.bits), invert(scaled), 1)[0], kind)
            if rest is not None:
                return Place(ENTRIES, state.offset + rest - design.table_at + entry)
        raise NotProvedError("timing", "the address depends on the data")

    def _extent(self, region: str, size: int) -> tuple[int, int]:
        """Where a pointer may point, even if it is never used (C99 6.5.6)."""
        design, text = self.setting.design, self._text
        # Once it is known that another batch follows, that one's bytes exist too.
        blocks = design.blocks_of(text.contract.role) * (1 + (self._later or self.is_last_batch is False))
        if region in (IN, OUT):
            return 0, BLOCK * blocks
        if region == ENTRIES:
            return -design.table_at, design.entry_bytes * blocks
        if region == STATE:
            return 0, design.state_bytes
        return 0, len(text.tables[region]) if region in text.tables else size * len(text.arrays[region])


_constant: Callable[[int, int], Bits] = functools.lru_cache(maxsize=4096)(constant)


def _agreed(results: Iterable[Any]) -> Any:  # noqa: ANN401
    first, *others = results
    if any(each != first for each in others):
        raise NotProvedError("value", "what this does depends on whether int has 16 bits or 32")
    return first


def _in_c(name: str) -> str:
    """A variable's name without the number that sets it apart."""
    return name.partition("#")[0]


def cipher_code(target: Target, image: Image) -> CipherCode:
    program = _Program(image)
    machine, tables = functools.partial(CCipherMachine, program), list(program.tables.values())
    return CipherCode([machine], program.decode, tables, program.entry, program.place, program.content)
