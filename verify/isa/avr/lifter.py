"""The meaning of AVR instructions, and avr-gcc's calling convention."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from limbsmith.targets.contract import Contract
from limbsmith.targets.target import Target
from limbsmith.verify.decoding import caching_decoder, split_operands
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.graph import Datum, Logic, Pointer, Unknown, Wire
from limbsmith.verify.image import Image
from limbsmith.verify.isa.avr.operands import (
    SAVED,
    SPH,
    SPL,
    SREG,
    access_of,
    destination_of,
    register_index,
    return_address_bytes,
)
from limbsmith.verify.lifter import CODE, Decoded, Decoder, Lifter, UnsupportedError, number
from limbsmith.verify.memory import STACK
from limbsmith.verify.toolchain import find_tool, run_tool

# A routine that only its own kernel calls need not keep any register.
_HELPER = re.compile(r"__(mul|sqr)\d+$")
_LINE = re.compile(r"^ *([0-9a-f]+):\t([0-9a-f ]+)\t(\S+)([^;\n]*)", re.MULTILINE)
_CHUNK = 1 << 15


def avr_decoder(image: Image) -> Decoder:
    def sweep(start: int) -> Iterable[Decoded]:
        code = image.code_at(start, _CHUNK)
        if start % 2 or len(code) < 2:
            return
        raw = image.path.with_suffix(".bin")
        raw.write_bytes(code)
        options = ("-D", "-z", "-b", "binary", "-m", "avr:6")
        for offset, encoding, mnemonic, operands in _LINE.findall(
            run_tool(find_tool("avr-objdump", "binutils-avr"), *options, raw)
        ):
            size = len(encoding.split())
            # The second word of the last instruction may lie beyond this chunk.
            if int(offset, 16) + 4 <= _CHUNK:
                yield Decoded(start + int(offset, 16), size, mnemonic, split_operands(operands))

    return caching_decoder(sweep)


@dataclass(eq=False, slots=True)
class _Status(Unknown):
    """A copy of SREG."""

    carry: Datum
    tested: Datum
    interrupts_masked: bool


@dataclass(eq=False, slots=True)
class _AddressBorrow(Unknown):
    """The borrow out of subtracting `amount` from the low byte of `pointer`."""

    pointer: Pointer
    amount: int


class AvrLifter(Lifter):
    def __init__(self, contract: Contract, target: Target, decode: Decoder) -> None:
        super().__init__(contract, target, decode)
        self.registers: list[Datum] = [Unknown(f"r{index} on entry") for index in range(32)]
        self.registers[1] = 0
        for position, word in enumerate(self.arguments(2, 8)):
            self.registers[24 - 2 * position : 26 - 2 * position] = word
        self._on_entry = list(self.registers)
        self._address_bytes = return_address_bytes(target)
        self._return_address: list[Datum] = [Unknown("the return address") for _ in range(self._address_bytes)]
        self.memory.receive(self._return_address, 1)
        self.call_bytes = self._address_bytes
        self._interrupts_masked = False
        # The first instruction at which an interrupt can arrive, after SREG is restored.
        self._quiet_until = 0
        self._half_stack_pointer: dict[int, Datum] = {}

    def perform(self, step: Decoded) -> None:
        self.dispatch(step.mnemonic, step.operands)
        if self._half_stack_pointer and not self._interrupts_masked and len(self.trace) >= self._quiet_until:
            raise NotProvedError("abi", "an interrupt here would see half of the new stack pointer")

    def check_convention(self) -> None:
        for index in () if self.contract.private or _HELPER.search(self.contract.symbol) else SAVED:
            if self.registers[index] is not self._on_entry[index]:
                raise NotProvedError("abi", f"r{index} is not restored")
        if self.registers[1] != 0:
            raise NotProvedError("abi", "r1 is not zero on return")
        if self._interrupts_masked:
            raise NotProvedError("abi", "interrupts are left disabled")
        if self.memory.stack_floor != self._address_bytes:
            raise NotProvedError("abi", "the stack pointer is not restored")

    def hand_over(self, count: int) -> list[Datum]:
        self._require_whole_stack_pointer()
        if self.registers[1] != 0:
            raise NotProvedError("abi", "r1 is not zero at a call")
        arguments = [self._pair(24 - 2 * position) for position in range(count)]
        for index in {0, *range(2, 32)} - {*SAVED}:
            self.registers[index] = Unknown(f"r{index} after a call")
        return arguments

    def forget_saved_registers(self) -> None:
        for index in SAVED:
            self.registers[index] = Unknown(f"r{index} after a call")

    def returned(self) -> list[Datum]:
        return self.registers[24:26]

    # Operands

    def _get(self, name: str) -> Datum:
        return self.registers[register_index(name)]

    def _set_result(self, name: str, result: Datum) -> None:
        self.registers[register_index(name)] = self.tested = result

    @staticmethod
    def _joined(low: Datum, high: Datum) -> Datum:
        if isinstance(low, Pointer) and isinstance(high, Pointer) and (low.part, high.part) == (0, 1):
            # The low byte of an address says nothing about which 256-byte page it is in.
            if low.region == high.region and (low.offset - high.offset) % 256 == 0:
                return Pointer(high.region, high.offset)
        elif isinstance(low, int) and isinstance(high, int):
            return low | high << 8
        return next((half for half in (low, high) if isinstance(half, Wire)), Unknown("a mismatched register pair"))

    def _pair(self, index: int) -> Datum:
        return self._joined(*self.registers[index : index + 2])

    def _set_pair(self, index: int, pointer: Datum) -> None:
        if not isinstance(pointer, Pointer):
            raise UnsupportedError
        self.registers[index : index + 2] = pointer, Pointer(pointer.region, pointer.offset, 1)

    def _access(self, operand: str, register: str, writing: bool) -> None:
        base, offset, step = access_of(operand, register)
        index, address = register_index(register), self.moved(self._pair(base), offset)
        if writing:
            self.memory.store(address, 1, self.registers[index])
        else:
            self.registers[index] = self.memory.load(address, 1)
        if step:
            self._set_pair(base, address if step < 0 else self.moved(address, 1))

    # Moving data

    def op_nop(self) -> None:
        pass

    def op_mov(self, target: str, source: str) -> None:
        self.registers[register_index(target)] = self._get(source)

    def op_movw(self, target: str, source: str) -> None:
        to, start = register_index(target), register_index(source)
        self.registers[to : to + 2] = self.registers[start : start + 2]

    def op_ldi(self, target: str, constant: str) -> None:
        self.registers[register_index(target)] = number(constant)

    def op_ld(self, target: str, address: str) -> None:
        self._access(address, target, writing=False)

    def op_st(self, address: str, source: str) -> None:
        self._access(address, source, writing=True)

    op_ldd, op_std = op_ld, op_st

    # Arithmetic

    def _add(self, target: str, y: Datum, carry: Datum) -> None:
        result, self.carry = self.graph.add(self._get(target), y, carry, 8)
        self._set_result(target, result)

    def _subtract(self, target: str, y: Datum, chained: bool, keep: bool = True) -> None:
        x, borrow, earlier = self._get(target), self.carry if chained else 0, self.tested
        result, self.carry = self.graph.subtract(x, y, borrow, 8)
        if isinstance(x, Pointer) and x.region != CODE and isinstance(y, int):
            if x.part == 0 and not chained:
                result, self.carry = Pointer(x.region, x.offset - y), _AddressBorrow("an address", x, y)
            elif (
                x.part == 1
                and isinstance(borrow, _AddressBorrow)
                and isinstance(self._joined(borrow.pointer, x), Pointer)
            ):
                offset = x.offset - borrow.amount - (y << 8)
                result = Pointer(x.region, (offset + 0x8000) % 0x10000 - 0x8000, 1)
        if keep:
            self.registers[register_index(target)] = result
        # A chained subtraction can clear the zero flag but never set it.
        if not chained or (isinstance(result, int) and result):
            self.tested = result
        else:
            self.tested = earlier if result == 0 else result if isinstance(result, Unknown) else Unknown("the data")

    def op_add(self, target: str, source: str) -> None:
        self._add(target, self._get(source), 0)

    def op_adc(self, target: str, source: str) -> None:
        self._add(target, self._get(source), self.carry)

    def op_sub(self, target: str, source: str) -> None:
        self._subtract(target, self._get(source), chained=False)

    def op_sbc(self, target: str, source: str) -> None:
        self._subtract(target, self._get(source), chained=True)

    def op_subi(self, target: str, constant: str) -> None:
        self._subtract(target, number(constant), chained=False)

    def op_sbci(self, target: str, constant: str) -> None:
        self._subtract(target, number(constant), chained=True)

    def op_cp(self, x: str, y: str) -> None:
        self._subtract(x, self._get(y), chained=False, keep=False)

    def op_cpc(self, x: str, y: str) -> None:
        self._subtract(x, self._get(y), chained=True, keep=False)

    def op_cpi(self, x: str, constant: str) -> None:
        self._subtract(x, number(constant), chained=False, keep=False)

    def op_neg(self, target: str) -> None:
        result, self.carry = self.graph.subtract(0, self._get(target), 0, 8)
        self._set_result(target, result)

    def op_inc(self, target: str) -> None:
        self._set_result(target, self.graph.add(self._get(target), 1, 0, 8)[0])

    def op_dec(self, target: str) -> None:
        self._set_result(target, self.graph.subtract(self._get(target), 1, 0, 8)[0])

    def _add_to_pair(self, target: str, amount: int) -> None:
        index = register_index(target)
        self._set_pair(index, self.moved(self._pair(index), amount))
        self.carry, self.tested = Unknown("an address"), Unknown("an address")

    def op_adiw(self, target: str, constant: str) -> None:
        self._add_to_pair(target, number(constant))

    def op_sbiw(self, target: str, constant: str) -> None:
        self._add_to_pair(target, -number(constant))

    def op_mul(self, x: str, y: str) -> None:
        self.registers[0:2] = self.graph.split(((1, self._get(x), self._get(y)),), 8)
        self.carry, self.tested = Unknown("the carry flag after mul"), Unknown("the flags of a product of the data")

    # Bits

    def _logic(self, operation: Logic, target: str, y: Datum) -> None:
        self._set_result(target, self.graph.logic(operation, self._get(target), y, 8))

    def op_and(self, target: str, source: str) -> None:
        self._logic("and", target, self._get(source))

    def op_or(self, target: str, source: str) -> None:
        self._logic("or", target, self._get(source))

    def op_eor(self, target: str, source: str) -> None:
        self._logic("xor", target, self._get(source))

    def op_andi(self, target: str, constant: str) -> None:
        self._logic("and", target, number(constant))

    def op_ori(self, target: str, constant: str) -> None:
        self._logic("or", target, number(constant))

    def op_com(self, target: str) -> None:
        self._set_result(target, self.graph.invert(self._get(target), 8))
        self.carry = 1

    def op_lsr(self, target: str) -> None:
        result, self.carry = self.graph.shift_right(self._get(target), 1, 8)
        self._set_result(target, result)

    def op_asr(self, target: str) -> None:
        result, self.carry = self.graph.shift_right(self._get(target), 1, 8, signed=True)
        self._set_result(target, result)

    def op_ror(self, target: str) -> None:
        top = self.carry
        shifted, self.carry = self.graph.shift_right(self._get(target), 1, 8)
        self._set_result(target, self.graph.exact(((1, shifted), (128, top)), 8))

    def op_sec(self) -> None:
        self.carry = 1

    def op_clc(self) -> None:
        self.carry = 0

    # The stack and the status register

    def _push(self, datum: Datum) -> None:
        self._require_whole_stack_pointer()
        self.memory.move_stack(self.memory.stack_floor - 1)
        self.memory.store(Pointer(STACK, self.memory.stack_floor), 1, datum)

    def _pop(self) -> Datum:
        self._require_whole_stack_pointer()
        datum = self.memory.load(Pointer(STACK, self.memory.stack_floor), 1)
        self.memory.move_stack(self.memory.stack_floor + 1)
        return datum

    def _require_whole_stack_pointer(self) -> None:
        if self._half_stack_pointer:
            raise NotProvedError("abi", "only half of the stack pointer has been set")

    def op_push(self, source: str) -> None:
        self._push(self._get(source))

    def op_pop(self, target: str) -> None:
        self.registers[register_index(target)] = self._pop()

    def op_cli(self) -> None:
        self._interrupts_masked = True

    def op_in(self, target: str, port: str) -> None:
        datum: Datum
        if number(port) == SREG:
            datum = _Status("the status register", self.carry, self.tested, self._interrupts_masked)
        elif number(port) in (SPL, SPH):
            self._require_whole_stack_pointer()
            datum = Pointer(STACK, self.memory.stack_floor - 1, number(port) - SPL)
        else:
            raise UnsupportedError
        self.registers[register_index(target)] = datum

    def op_out(self, port: str, source: str) -> None:
        datum = self._get(source)
        if number(port) == SREG and isinstance(datum, _Status):
            if self._interrupts_masked:
                self._quiet_until = len(self.trace) + 1
            self.carry, self.tested, self._interrupts_masked = datum.carry, datum.tested, datum.interrupts_masked
        elif number(port) in (SPL, SPH):
            self._half_stack_pointer[number(port)] = datum
            if len(self._half_stack_pointer) == 2:
                pointer = self._joined(self._half_stack_pointer.pop(SPL), self._half_stack_pointer.pop(SPH))
                if not isinstance(pointer, Pointer) or pointer.region != STACK:
                    raise NotProvedError("abi", "the stack pointer leaves the stack")
                self.memory.move_stack(pointer.offset + 1)
        else:
            raise UnsupportedError

    # Control

    def _branch(self, operand: str, taken: bool) -> None:
        if taken:
            self.next_address = destination_of(operand, self.next_address)

    def op_rjmp(self, destination: str) -> None:
        self._branch(destination, taken=True)

    def op_rcall(self, destination: str) -> None:
        if self.call_by_contract(destination_of(destination, self.next_address)):
            return
        assert self.next_address is not None
        for part in range(self._address_bytes):
            self._push(Pointer(CODE, self.next_address, part))
        self._branch(destination, taken=True)

    op_jmp, op_call = op_rjmp, op_rcall

    def op_breq(self, destination: str) -> None:
        self._branch(destination, self.known(self.tested) == 0)

    def op_brne(self, destination: str) -> None:
        self._branch(destination, self.known(self.tested) != 0)

    def op_brcs(self, destination: str) -> None:
        self._branch(destination, self.known(self.carry) == 1)

    def op_brcc(self, destination: str) -> None:
        self._branch(destination, self.known(self.carry) == 0)

    def _skip(self, taken: bool) -> None:
        if taken:
            self.skip_instruction()

    def op_cpse(self, x: str, y: str) -> None:
        self._skip(self.known(self._get(x)) == self.known(self._get(y)))

    def op_sbrc(self, source: str, bit: str) -> None:
        self._skip(self.known(self._get(source)) >> number(bit) & 1 == 0)

    def op_sbrs(self, source: str, bit: str) -> None:
        self._skip(self.known(self._get(source)) >> number(bit) & 1 == 1)

    def op_ret(self) -> None:
        popped = [self._pop() for _ in range(self._address_bytes)]
        low = popped[-1]
        pushed = [Pointer(CODE, low.offset, part) for part in range(len(popped))] if isinstance(low, Pointer) else []
        whole = popped in (self._return_address, pushed[::-1])
        self.return_to(low if whole else 0, self._return_address[-1])
