"""The meaning of x86 instructions, and the System V calling conventions of x86-64 and i386."""

import functools
import re

import capstone

from limbsmith.targets.contract import Contract
from limbsmith.targets.target import Target
from limbsmith.verify.decoding import capstone_decoder
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.graph import Datum, Logic, Pointer, Unknown, Wire
from limbsmith.verify.image import Image
from limbsmith.verify.isa.x86.prefixes import PrefixCheck
from limbsmith.verify.isa.x86.toolchain import pointer_bits
from limbsmith.verify.lifter import CODE, Decoded, Decoder, Lifted, Lifter, UnsupportedError, number
from limbsmith.verify.memory import STACK
from limbsmith.verify.moves import without_moves

_LEGACY = ("ax", "bx", "cx", "dx", "si", "di", "bp", "sp")
# Each name's full register, and its width.
REGISTERS = {
    **{prefix + name: ("r" + name, bits) for name in _LEGACY for prefix, bits in (("r", 64), ("e", 32))},
    **{f"r{index}{suffix}": (f"r{index}", bits) for index in range(8, 16) for suffix, bits in (("", 64), ("d", 32))},
}
# By the width of a pointer. On i386 the arguments are on the stack, and the registers go by their 64-bit names here.
ARGUMENTS = ("rdi", "rsi", "rdx", "rcx", "r8", "r9")
SAVED = {64: ("rbx", "rbp", "r12", "r13", "r14", "r15"), 32: ("rbx", "rbp", "rsi", "rdi")}
_NEEDS_FEATURE = {"mulx": "bmi2", "adcx": "adx", "adox": "adx"}
_MEMORY = re.compile(r"(?:(qword|dword) ptr )?\[(\w+)(?: \+ ([a-z]\w+)(?:\*(\d))?)?(?: ([+-]) (\d\w*))?]")
_DOUBLED = re.compile(r"\[(\w+) \+ (\w+)\*2]")
_TRANSFER_OPCODES = {0x0F, *range(0x70, 0x80), 0xC3, 0xE3, 0xE8, 0xE9, 0xEB, 0xFF}
_VEX_OPCODES = {0xC4, 0xC5}


def x86_decoder(target: Target, image: Image) -> Decoder:
    mode = capstone.CS_MODE_64 if pointer_bits(target) == 64 else capstone.CS_MODE_32
    plain = capstone_decoder(image, capstone.CS_ARCH_X86, mode)
    hides_prefix = PrefixCheck(mode).hides_prefix

    @functools.cache
    def decode(address: int) -> Decoded | None:
        """A size prefix on a jump, call or return changes what it does, but not how it is printed.

        Nor does the text show that a vector instruction has AVX-512's encoding.
        """
        step = plain(address)
        if step and hides_prefix(image.code_at(address, step.size)):
            return step._replace(mnemonic=f"prefixed {step.mnemonic}")
        transfers = step is not None and step.mnemonic.startswith(("j", "call", "ret"))
        if step and transfers and image.code_at(address, 1)[0] not in _TRANSFER_OPCODES:
            return step._replace(mnemonic=f"prefixed {step.mnemonic}")
        if step and step.mnemonic.startswith("v") and image.code_at(address, 1)[0] not in _VEX_OPCODES:
            return step._replace(mnemonic=f"prefixed {step.mnemonic}")
        return step

    return decode


class X86Lifter(Lifter):
    def __init__(self, contract: Contract, target: Target, decode: Decoder) -> None:
        super().__init__(contract, target, decode)
        self._bits = bits = pointer_bits(target)
        self.call_bytes = bits // 8
        self.registers: dict[str, Datum] = {name: Unknown(f"{name} on entry") for name, _ in REGISTERS.values()}
        self.registers["rsp"] = Pointer(STACK, 0)
        self._return_address = Unknown("the return address")
        self.memory.receive([self._return_address], self.call_bytes)
        arguments = [word for (word,) in self.arguments(1, bits)]
        in_registers = ARGUMENTS if bits == 64 else ()
        self.registers |= dict(zip(in_registers, arguments, strict=False))
        self.memory.receive([], self.call_bytes, arguments[len(in_registers) :])
        self._on_entry = dict(self.registers)
        self.overflow: Datum = Unknown("the overflow flag on entry")
        self._cuts: dict[tuple[Datum, int], tuple[Datum, Datum]] = {}

    def perform(self, step: Decoded) -> None:
        if (feature := _NEEDS_FEATURE.get(step.mnemonic)) and feature not in self.target.core.features:
            reason = f"{step.mnemonic.upper()} needs {feature.upper()}, which {self.target.name} does not have"
            raise NotProvedError("instructions", reason)
        self.dispatch(step.mnemonic, step.operands)

    def check_convention(self) -> None:
        for name in () if self.contract.private else SAVED[self._bits]:
            if self.registers[name] is not self._on_entry[name]:
                raise NotProvedError("abi", f"{name if self._bits == 64 else 'e' + name[1:]} is not restored")
        if self.memory.stack_floor != self.call_bytes:
            raise NotProvedError("abi", "the stack pointer is not restored")

    def hand_over(self, count: int) -> list[Datum]:
        if self._bits == 64:
            arguments = [self.registers[name] for name in ARGUMENTS[:count]]
        else:
            arguments = [self.memory.load(self.moved(self.registers["rsp"], 4 * index), 4) for index in range(count)]
            output, slots_end = arguments[0], self.memory.stack_floor + 4 * count
            if isinstance(output, Pointer) and output.region == STACK and output.offset < slots_end:
                raise NotProvedError("memory", "the callee's output covers its own arguments")
        for name in self.registers.keys() - {"rsp", *SAVED[self._bits]}:
            self.registers[name] = Unknown(f"{name} after a call")
        self.overflow = Unknown("the flags after a call")
        return arguments

    def forget_saved_registers(self) -> None:
        for name in SAVED[self._bits]:
            self.registers[name] = Unknown(f"{name} after a call")

    def returned(self) -> list[Datum]:
        return [self._get("eax", 32)]

    def lifted(self) -> Lifted:
        """A kernel for a run-time modulus may end in conditional moves."""
        lifted = super().lifted()
        return without_moves(lifted)[0] if self.contract.runtime_modulus else lifted

    # Operands

    def _width(self, operand: str) -> int:
        if operand in REGISTERS:
            return REGISTERS[operand][1]
        if (match := _MEMORY.fullmatch(operand)) and match[1]:
            return 64 if match[1] == "qword" else 32
        raise UnsupportedError

    def _address(self, operand: str) -> Datum:
        match = _MEMORY.fullmatch(operand)
        if not match:
            raise UnsupportedError
        _, base, index, scale, sign, displacement = match.groups()
        count = self._whole(index) if index else 0
        start = self._whole(base)
        if not isinstance(count, int):
            return count if isinstance(count, Wire) else Unknown("an index")
        offset = count * int(scale or 1) + (number(sign + displacement) if sign else 0)
        return self.moved(start, _signed(offset, self._bits))

    def _whole(self, operand: str) -> Datum:
        """What a register as wide as a pointer holds."""
        name, bits = REGISTERS.get(operand, ("", 0))
        if bits != self._bits:
            raise UnsupportedError
        return self.registers[name]

    def _get(self, operand: str, bits: int) -> Datum:
        if operand[0] in "-0123456789":
            return number(operand) % (1 << bits)
        if self._width(operand) != bits:
            raise UnsupportedError
        if operand not in REGISTERS:
            return self.memory.load(self._address(operand), bits // 8)
        datum = self.registers[REGISTERS[operand][0]]
        fits = bits == self._bits or (isinstance(datum, Wire) and datum.bits <= bits)
        return datum if fits else self.graph.split(((1, datum),), bits)[0]

    def _set(self, operand: str, datum: Datum) -> None:
        if operand not in REGISTERS:
            self.memory.store(self._address(operand), self._width(operand) // 8, datum)
            return
        name = REGISTERS[operand][0]
        if name == "rsp":
            if not isinstance(datum, Pointer) or datum.region != STACK:
                raise NotProvedError("abi", "the stack pointer leaves the stack")
            self.memory.move_stack(datum.offset)
        self.registers[name] = datum

    def _both(self, target: str, source: str) -> tuple[Datum, Datum, int]:
        bits = self._width(target)
        x = self._get(target, bits)
        return x, x if source == target else self._get(source, bits), bits

    # Moving data

    def op_nop(self, *_unread: str) -> None:
        pass

    def op_endbr64(self) -> None:
        pass

    op_endbr32 = op_endbr64

    def op_mov(self, target: str, source: str) -> None:
        self._set(target, self._get(source, self._width(target)))

    op_movabs = op_mov

    def _move_if(self, bit: Datum, wanted: int, target: str, source: str) -> None:
        """A source in memory is read either way."""
        x, y, bits = self._both(target, source)
        if_clear, if_set = (x, y) if wanted else (y, x)
        self._set(target, self.graph.split(((1, if_clear), (-1, bit, if_clear), (1, bit, if_set)), bits)[0])

    def _is_not_zero(self) -> Datum:
        bits = self.tested.bits if isinstance(self.tested, Wire) else 64
        return self.graph.add(self.tested, (1 << bits) - 1, 0, bits)[1]

    def op_cmovb(self, target: str, source: str) -> None:
        self._move_if(self.carry, 1, target, source)

    def op_cmove(self, target: str, source: str) -> None:
        self._move_if(self._is_not_zero(), 0, target, source)

    def op_cmovne(self, target: str, source: str) -> None:
        self._move_if(self._is_not_zero(), 1, target, source)

    def op_lea(self, target: str, source: str) -> None:
        if self._width(target) != self._bits:
            raise UnsupportedError
        address = self._address(source)
        self._set(target, address if isinstance(address, Pointer) else self._doubled(source))

    def _doubled(self, operand: str) -> Datum:
        """Of the sums that are no address, only a bit plus twice a word. It shares its cut with the word's shifts."""
        if not (match := _DOUBLED.fullmatch(operand)):
            raise UnsupportedError
        bit, word = map(self._whole, match.groups())
        if not (bit in (0, 1) or (isinstance(bit, Wire) and bit.bits == 1)):
            raise UnsupportedError
        return self.graph.exact(((1, bit), (2, self._cut(word, self._bits - 1)[0])), self._bits)

    def _push(self, datum: Datum) -> None:
        self._set("rsp", self.moved(self.registers["rsp"], -self.call_bytes))
        self.memory.store(self.registers["rsp"], self.call_bytes, datum)

    def _pop(self) -> Datum:
        datum = self.memory.load(self.registers["rsp"], self.call_bytes)
        self._set("rsp", self.moved(self.registers["rsp"], self.call_bytes))
        return datum

    def op_push(self, source: str) -> None:
        # The text of a pushed constant does not show its width.
        self._push(self._whole(source))

    def op_pop(self, target: str) -> None:
        self._whole(target)
        self._set(target, self._pop())

    # Arithmetic

    def _sum(self, x: Datum, y: Datum, bits: int, carry: Datum, subtract: bool) -> Datum:
        result, self.carry = (self.graph.subtract if subtract else self.graph.add)(x, y, carry, bits)
        if isinstance(x, Pointer) and isinstance(y, int) and carry == 0:
            result = self.moved(x, -_signed(y, bits) if subtract else _signed(y, bits))
        self.overflow, self.tested = Unknown("the signed overflow flag"), result
        return result

    def op_add(self, target: str, source: str) -> None:
        self._set(target, self._sum(*self._both(target, source), 0, subtract=False))

    def op_adc(self, target: str, source: str) -> None:
        self._set(target, self._sum(*self._both(target, source), self.carry, subtract=False))

    def op_sub(self, target: str, source: str) -> None:
        self._set(target, self._sum(*self._both(target, source), 0, subtract=True))

    def op_sbb(self, target: str, source: str) -> None:
        self._set(target, self._sum(*self._both(target, source), self.carry, subtract=True))

    def op_cmp(self, x: str, y: str) -> None:
        self._sum(*self._both(x, y), 0, subtract=True)

    def op_neg(self, target: str) -> None:
        bits = self._width(target)
        self._set(target, self._sum(0, self._get(target, bits), bits, 0, subtract=True))

    def op_dec(self, target: str) -> None:
        carry = self.carry
        self.op_sub(target, "1")
        self.carry = carry

    def op_adcx(self, target: str, source: str) -> None:
        x, y, bits = self._both(target, source)
        result, self.carry = self.graph.add(x, y, self.carry, bits)
        self._set(target, result)

    def op_adox(self, target: str, source: str) -> None:
        x, y, bits = self._both(target, source)
        result, self.overflow = self.graph.add(x, y, self.overflow, bits)
        self._set(target, result)

    def _product(self, implied: str, source: str) -> tuple[Datum, Datum]:
        bits = self._width(source)
        x = self._get(("r" if bits == 64 else "e") + implied, bits)
        return self.graph.split(((1, x, self._get(source, bits)),), bits)

    def op_mulx(self, high: str, low: str, source: str) -> None:
        lower, upper = self._product("dx", source)
        # When both name one register, the high half wins.
        self._set(low, lower)
        self._set(high, upper)

    def op_mul(self, source: str) -> None:
        self.registers["rax"], self.registers["rdx"] = self._product("ax", source)
        self._forget_flags()

    def op_imul(self, target: str, source: str) -> None:
        x, y, bits = self._both(target, source)
        self._set(target, self.graph.split(((1, x, y),), bits)[0])
        self._forget_flags()

    def _forget_flags(self, cause: str = "a product") -> None:
        self.carry, self.overflow, self.tested = (Unknown(f"the flags of {cause} of the data") for _ in range(3))

    # Bits

    def _logic(self, operation: Logic, target: str, source: str) -> Datum:
        self.tested = self.graph.logic(operation, *self._both(target, source))
        self.carry = self.overflow = 0
        return self.tested

    def op_and(self, target: str, source: str) -> None:
        self._set(target, self._logic("and", target, source))

    def op_or(self, target: str, source: str) -> None:
        self._set(target, self._logic("or", target, source))

    def op_xor(self, target: str, source: str) -> None:
        self._set(target, self._logic("xor", target, source))

    def op_test(self, x: str, y: str) -> None:
        self._logic("and", x, y)

    def op_not(self, target: str) -> None:
        bits = self._width(target)
        self._set(target, self.graph.invert(self._get(target, bits), bits))

    def _shift(self, target: str, count: str, left: bool = False, signed: bool = False) -> None:
        """By a constant only. Shifts either way share one cut, so that the prover sees the parts of one word."""
        bits, places = self._width(target), number(count)
        if not 0 < places < bits:
            raise UnsupportedError
        word = self._get(target, bits)
        if left:
            result = self.graph.exact(((1 << places, self._cut(word, bits - places)[0]),), bits)
        else:
            result = self._cut(word, places)[1]
        if signed:
            result = self.graph.exact(
                ((1, result), ((1 << bits) - (1 << bits - places), self._cut(word, bits - 1)[1])), bits
            )
        self._set(target, result)
        self._forget_flags("a shift")

    def _cut(self, word: Datum, bits: int) -> tuple[Datum, Datum]:
        if (word, bits) not in self._cuts:
            self._cuts[word, bits] = self.graph.split(((1, word),), bits)
        return self._cuts[word, bits]

    def op_shl(self, target: str, count: str) -> None:
        self._shift(target, count, left=True)

    def op_shr(self, target: str, count: str) -> None:
        self._shift(target, count)

    def op_sar(self, target: str, count: str) -> None:
        self._shift(target, count, signed=True)

    def op_clc(self) -> None:
        self.carry = 0

    def op_stc(self) -> None:
        self.carry = 1

    # Control

    def _branch(self, destination: str, taken: bool) -> None:
        if taken:
            self.next_address = number(destination)

    def op_jmp(self, destination: str) -> None:
        self._branch(destination, taken=True)

    def op_call(self, destination: str) -> None:
        if self.call_by_contract(number(destination)):
            return
        assert self.next_address is not None
        self._push(Pointer(CODE, self.next_address))
        self._branch(destination, taken=True)

    def op_ret(self) -> None:
        self.return_to(self._pop(), self._return_address)

    def op_je(self, destination: str) -> None:
        self._branch(destination, self.known(self.tested) == 0)

    def op_jne(self, destination: str) -> None:
        self._branch(destination, self.known(self.tested) != 0)

    def op_jb(self, destination: str) -> None:
        self._branch(destination, self.known(self.carry) == 1)

    def op_jae(self, destination: str) -> None:
        self._branch(destination, self.known(self.carry) == 0)


def _signed(value: int, bits: int) -> int:
    half = 1 << bits - 1
    return (value + half) % (2 * half) - half
