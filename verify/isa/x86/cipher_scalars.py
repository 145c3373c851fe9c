"""The meaning, on terms, of the general-purpose instructions of i386 and x86-64."""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

from limbsmith.targets.cipher import STATE
from limbsmith.verify.ciphers.machine import CALLER, Machine, Setting
from limbsmith.verify.ciphers.memory import STACK
from limbsmith.verify.ciphers.terms import (
    Bits,
    constant,
    invert,
    joined,
    rotate_left,
    shift_left,
    shift_right,
    split,
    widened,
    xor,
)
from limbsmith.verify.ciphers.values import Count, Place, Value, bits_of
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.isa.x86.lifter import ARGUMENTS, REGISTERS, SAVED
from limbsmith.verify.isa.x86.toolchain import pointer_bits
from limbsmith.verify.lifter import CODE, Decoded, UnsupportedError, number

# In a flag or a vector register: anything. No branch accepts it.
FORGOTTEN = Place("forgotten")
# RESULT holds the value that the zero and sign flags describe. Nothing here reads the other flags.
_RESULT, _CARRY = "the result", "the carry flag"
_COUNT_BITS = 32

# Each name's full register, its width and its lowest bit.
_PARTS = {
    **{name: (whole, bits, 0) for name, (whole, bits) in REGISTERS.items()},
    **{name[1:]: (whole, 16, 0) for name, (whole, _) in REGISTERS.items() if name[0] == "e"},
    **{f"{letter}{half}": (f"r{letter}x", 8, low) for letter in "abcd" for half, low in (("l", 0), ("h", 8))},
    **{f"{name}l": (f"r{name}", 8, 0) for name in ("si", "di", "bp")},
    **{f"r{index}{suffix}": (f"r{index}", bits, 0) for index in range(8, 16) for suffix, bits in (("w", 16), ("b", 8))},
}
_SIZES = {"byte": 8, "word": 16, "dword": 32, "qword": 64, "xmmword": 128, "ymmword": 256}
_MEMORY = re.compile(
    rf"(?:({'|'.join(_SIZES)}) ptr )?\["
    r"(?:([a-z]\w+)(?![\w*]))?(?:(?: \+ )?([a-z]\w+)(?:\*([1248]))?)?(?:(?: ([+-]) )?(\d\w*))?]"
)


class Reference(NamedTuple):
    """An operand in memory. LEA's has no `bits`."""

    bits: int | None
    base: str | None
    scaled: str | None
    shift: int
    offset: int


@functools.lru_cache(maxsize=4096)
def reference(operand: str) -> Reference:
    if not (match := _MEMORY.fullmatch(operand)):
        raise UnsupportedError
    size, base, index, scale, sign, digits = match.groups()
    offset = number((sign or "") + digits) if digits else 0
    return Reference(_SIZES.get(size), base, index, int(scale or 1).bit_length() - 1, offset)


def width_of(operand: str) -> int:
    if (bits := _PARTS[operand][1] if operand in _PARTS else reference(operand).bits) is None:
        raise UnsupportedError
    return bits


class ScalarMachine(Machine):
    """A register that holds a count has it in its low 32 bits, and anything above them."""

    def __init__(self, setting: Setting) -> None:
        self._bits = pointer_bits(setting.target)
        self.call_bytes = self._bits // 8
        names = [whole for name, (whole, _) in REGISTERS.items() if name[0] == "e" or self._bits == 64]
        super().__init__(setting, dict.fromkeys(names, self._bits))
        self.forget(_RESULT, _CARRY)

    def forget(self, *names: str) -> None:
        for name in names:
            self.registers[name] = self.terms.fresh(self._bits) if name in self.on_entry else FORGOTTEN

    def enter(self, arguments: Sequence[Place | Count]) -> None:
        self.registers["rsp"] = Place(STACK)
        self.memory.receive(CALLER, self.call_bytes)
        if self._bits == 64:
            self.registers |= dict(zip(ARGUMENTS, arguments, strict=False))
        else:
            for argument in arguments:
                self.memory.receive(argument, self.call_bytes)

    def perform(self, step: Decoded) -> None:
        self.dispatch(step.mnemonic, step.operands)

    def check_convention(self) -> None:
        self.require_kept(*SAVED[self._bits])
        if self.registers["rsp"] != Place(STACK, self.call_bytes):
            raise NotProvedError("abi", "the stack pointer is not restored")

    # Operands

    def read(self, operand: str, bits: int) -> Value:
        if operand[0] in "-0123456789":
            return constant(number(operand), bits)
        if width_of(operand) != bits:
            raise UnsupportedError
        if operand not in _PARTS:
            return self.read_memory(operand, bits)
        whole, _, low = _PARTS[operand]
        value = self.registers[whole]
        if bits == self._bits or (isinstance(value, Count) and bits == _COUNT_BITS):
            return value
        return bits_of(value)[low : low + bits]

    def write(self, operand: str, value: Value) -> None:
        bits = width_of(operand)
        if operand not in _PARTS:
            self.write_memory(operand, bits, value)
            return
        whole, _, low = _PARTS[operand]
        if bits < 32:
            old = self.registers[whole]
            kept = old if isinstance(old, tuple) else self.terms.fresh(self._bits)
            value = kept[:low] + bits_of(value) + kept[low + bits :]
        elif bits < self._bits and not isinstance(value, Count):
            value = widened(bits_of(value), self._bits)
        if whole == "rsp":
            self.memory.move_stack(value)
        self.registers[whole] = value

    def read_memory(self, operand: str, bits: int, alignment: int = 1) -> Value:
        base, index, offset = self._address(operand, bits)
        return self.load(base, bits // 8, index=index, offset=offset, alignment=alignment)

    def write_memory(self, operand: str, bits: int, value: Value, alignment: int = 1) -> None:
        base, index, offset = self._address(operand, bits)
        self.store(base, bits // 8, value, index=index, offset=offset, alignment=alignment)

    def _address(self, operand: str, bits: int | None) -> tuple[Value, Value | None, int]:
        parts = reference(operand)
        if parts.bits != bits:
            raise UnsupportedError
        if parts.base == "rip":
            assert self.next_address is not None
            base: Value = constant(self.next_address, self._bits)
        else:
            base = self._number(parts.base or "0", self._bits)
        index = self._number(parts.scaled, self._bits) if parts.scaled else None
        if index is not None and parts.shift:
            index = shift_left(bits_of(index), parts.shift)
        return base, index, parts.offset

    def _number(self, operand: str, bits: int) -> Value:
        """i386 code finds its tables by adding to the address that a call pushed."""
        value = self.read(operand, bits)
        return constant(value.offset, bits) if isinstance(value, Place) and value.region == CODE else value

    def _data(self, target: str, source: str) -> tuple[Bits, Bits]:
        bits = width_of(target)
        return bits_of(self.read(target, bits)), bits_of(self.read(source, bits))

    # Moving data

    def op_nop(self, *_unread: str) -> None:
        pass

    def op_endbr64(self) -> None:
        pass

    op_endbr32 = op_endbr64

    def op_mov(self, target: str, source: str) -> None:
        self.write(target, self.read(source, width_of(target)))

    op_movabs = op_mov

    def op_movzx(self, target: str, source: str) -> None:
        self.write(target, widened(bits_of(self.read(source, width_of(source))), width_of(target)))

    def op_xchg(self, first: str, second: str) -> None:
        if first not in _PARTS or second not in _PARTS:
            raise UnsupportedError
        x, y = (self.read(each, width_of(first)) for each in (first, second))
        self.write(first, y)
        self.write(second, x)

    def op_lea(self, target: str, source: str) -> None:
        bits = width_of(target)
        base, index, offset = self._address(source, None)

        def cut(value: Value) -> Value:
            return value[:bits] if isinstance(value, tuple) else value

        total = cut(base) if index is None else self._plus(cut(base), cut(index), bits)
        self.write(target, self._plus(total, constant(offset, bits), bits))

    def _push(self, value: Value) -> None:
        self._move_stack(-self.call_bytes)
        self.store(self.registers["rsp"], self.call_bytes, value)

    def _pop(self) -> Value:
        value = self.load(self.registers["rsp"], self.call_bytes)
        self._move_stack(self.call_bytes)
        return value

    def _move_stack(self, amount: int) -> None:
        self.registers["rsp"] = self._plus(self.registers["rsp"], constant(amount, self._bits), self._bits)
        self.memory.move_stack(self.registers["rsp"])

    def op_push(self, source: str) -> None:
        # The text of a pushed constant does not show its width.
        self._push(self.read(source, self._pointer_wide(source)))

    def op_pop(self, target: str) -> None:
        self._pointer_wide(target)
        self.write(target, self._pop())

    def _pointer_wide(self, operand: str) -> int:
        if width_of(operand) != self._bits:
            raise UnsupportedError
        return self._bits

    # Arithmetic

    def _plus(self, x: Value, y: Value, bits: int) -> Value:
        if isinstance(x, tuple) and isinstance(y, tuple):
            return self.terms.add(x, y)[0]
        if isinstance(x, tuple):
            x, y = y, x
        if not isinstance(x, Place | Count) or bits != (_COUNT_BITS if isinstance(x, Count) else self._bits):
            raise NotProvedError("value", "an address or a count is used at the wrong width")
        return self.moved(x, bits_of(y))

    def _flagged(self, result: Value, carry: int | None = None) -> Value:
        self.registers[_RESULT], self.registers[_CARRY] = result, FORGOTTEN if carry is None else (carry,)
        return result

    def op_add(self, target: str, source: str) -> None:
        bits = width_of(target)
        x, y = self._number(target, bits), self._number(source, bits)
        if isinstance(x, tuple) and isinstance(y, tuple):
            self.write(target, self._flagged(*self.terms.add(x, y)))
        else:
            self.write(target, self._flagged(self._plus(x, y, bits)))

    def _difference(self, first: str, second: str) -> Value:
        bits = width_of(first)
        x, y = self._number(first, bits), self._number(second, bits)
        if isinstance(x, Place) and isinstance(y, Place) and x.region == y.region:
            # Addresses are in the order of their offsets only inside one array.
            ordered = self._is_inside(x) and self._is_inside(y)
            return self._flagged(constant(x.offset - y.offset, bits), int(x.offset < y.offset) if ordered else None)
        if isinstance(x, tuple):
            result, carry = self.terms.add(x, invert(bits_of(y)), 1)
            return self._flagged(result, carry ^ 1)
        return self._flagged(self._plus(x, self.terms.add(constant(0, bits), invert(bits_of(y)), 1)[0], bits))

    def _is_inside(self, place: Place) -> bool:
        if place.region == STACK:
            return self.memory.stack_floor <= place.offset <= 0
        return place.region == STATE and 0 <= place.offset <= self.setting.design.state_bytes

    def op_sub(self, target: str, source: str) -> None:
        self.write(target, self._difference(target, source))

    def op_cmp(self, first: str, second: str) -> None:
        self._difference(first, second)

    def op_inc(self, target: str) -> None:
        self._step_by(target, "1")

    def op_dec(self, target: str) -> None:
        self._step_by(target, "-1")

    def _step_by(self, target: str, amount: str) -> None:
        carry = self.registers[_CARRY]
        self.op_add(target, amount)
        self.registers[_CARRY] = carry

    def op_neg(self, target: str) -> None:
        x, zero = self._data(target, "0")
        self.write(target, self._flagged(self.terms.add(zero, invert(x), 1)[0]))

    def op_imul(self, target: str, source: str, factor: str) -> None:
        self.write(target, self.terms.multiply(bits_of(self.read(source, width_of(target))), number(factor)))
        self.forget(_RESULT, _CARRY)

    # Bits

    def op_and(self, target: str, source: str) -> None:
        self.write(target, self._flagged(self.terms.conjunction(*self._data(target, source)), 0))

    def op_or(self, target: str, source: str) -> None:
        self.write(target, self._flagged(self.terms.disjunction(*self._data(target, source)), 0))

    def op_xor(self, target: str, source: str) -> None:
        clears = target == source
        self.write(
            target, self._flagged(constant(0, width_of(target)) if clears else xor(*self._data(target, source)), 0)
        )

    def op_test(self, first: str, second: str) -> None:
        bits = width_of(first)
        if first != second:
            self._flagged(self.terms.conjunction(*self._data(first, second)), 0)
        else:
            self._flagged(self._plus(self._number(first, bits), constant(0, bits), bits), 0)

    def op_not(self, target: str) -> None:
        self.write(target, invert(bits_of(self.read(target, width_of(target)))))

    def op_bswap(self, target: str) -> None:
        if width_of(target) < 32:
            raise UnsupportedError
        self.write(target, joined(reversed(split(bits_of(self.read(target, width_of(target)))))))

    def _shifting(self, target: str, count: str) -> tuple[Bits, int]:
        """By a constant only, which the processor takes as it stands."""
        bits, places = width_of(target), number(count)
        if not 0 < places < bits:
            raise UnsupportedError
        return bits_of(self.read(target, bits)), places

    def op_shl(self, target: str, count: str) -> None:
        word, places = self._shifting(target, count)
        self.write(target, self._flagged(shift_left(word, places), word[-places]))

    def op_shr(self, target: str, count: str) -> None:
        word, places = self._shifting(target, count)
        self.write(target, self._flagged(shift_right(word, places), word[places - 1]))

    def op_sar(self, target: str, count: str) -> None:
        word, places = self._shifting(target, count)
        self.write(target, self._flagged(shift_right(word, places, signed=True), word[places - 1]))

    def op_rol(self, target: str, count: str) -> None:
        self.write(target, rotate_left(*self._shifting(target, count)))
        self.forget(_CARRY)

    def op_ror(self, target: str, count: str) -> None:
        word, places = self._shifting(target, count)
        self.write(target, rotate_left(word, -places))
        self.forget(_CARRY)

    # Control

    def _branch(self, destination: str, taken: bool) -> None:
        if taken:
            self.next_address = number(destination)

    def op_jmp(self, destination: str) -> None:
        self._branch(destination, taken=True)

    def op_call(self, destination: str) -> None:
        assert self.next_address is not None
        self._push(Place(CODE, self.next_address))
        self._branch(destination, taken=True)

    def op_ret(self) -> None:
        self.return_to(self._pop())

    def _is_zero(self) -> bool:
        return self.is_zero(self.registers[_RESULT])

    def _carries(self) -> bool:
        return self.known(self.registers[_CARRY]) == 1

    def _is_negative(self) -> bool:
        result = self.registers[_RESULT]
        return self.known(result[-1:] if isinstance(result, tuple) else result) == 1

    def op_je(self, destination: str) -> None:
        self._branch(destination, self._is_zero())

    def op_jne(self, destination: str) -> None:
        self._branch(destination, not self._is_zero())

    def op_jb(self, destination: str) -> None:
        self._branch(destination, self._carries())

    def op_jae(self, destination: str) -> None:
        self._branch(destination, not self._carries())

    def op_jbe(self, destination: str) -> None:
        self._branch(destination, self._carries() or self._is_zero())

    def op_ja(self, destination: str) -> None:
        self._branch(destination, not (self._carries() or self._is_zero()))

    def op_js(self, destination: str) -> None:
        self._branch(destination, self._is_negative())

    def op_jns(self, destination: str) -> None:
        self._branch(destination, not self._is_negative())
