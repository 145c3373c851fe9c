"""The AVR instructions and ways with addresses that compilers and people use, beyond those of generated kernels."""

from dataclasses import dataclass

from limbsmith.verify.general.graph import DataAddress
from limbsmith.verify.general.machine import Deferred, GeneralLifter, resolved
from limbsmith.verify.graph import Datum, Pointer, Unknown, Wire
from limbsmith.verify.isa.avr.lifter import AvrLifter
from limbsmith.verify.isa.avr.operands import SREG, access_of, register_index
from limbsmith.verify.lifter import CODE, Decoded, UnsupportedError, number

_BRANCHES = {"breq": "eq", "brne": "ne", "brcs": "lo", "brcc": "hs", "brmi": "mi", "brpl": "pl"}
_BRANCHES |= {"brvs": "vs", "brvc": "vc", "brlt": "lt", "brge": "ge"}
_Z = 30


@dataclass(eq=False, slots=True)
class _AddressCarry(Unknown):
    """Out of the sum or the difference of two low bytes, of which one at least is of an address."""

    x: Datum
    y: Datum
    subtract: bool


class GeneralAvrLifter(GeneralLifter, AvrLifter):
    pointer_bits = 16
    _transfer_bit: Datum = Unknown("the T flag on entry")

    def perform(self, step: Decoded) -> None:
        super().perform(step)
        if step.mnemonic == "out" and number(step.operands[0]) == SREG:
            # One each, since an unknown cancels against itself.
            flags = (Unknown("a flag restored from the status register") for _ in range(3))
            self.negative, self.overflow, self._transfer_bit = flags

    def dispatch(self, name: str, operands: tuple[str, ...]) -> None:
        if name in _BRANCHES and len(operands) == 1:
            self._branch(operands[0], self.holds(_BRANCHES[name]))
        else:
            super().dispatch(name, operands)

    # Operands

    def _set_result(self, name: str, result: Datum) -> None:
        """Leaves the overflow flag clear, as logic does."""
        super()._set_result(name, result)
        self.note_sign(result, 8)
        self.overflow = 0

    def _word(self, low: Datum, high: Datum) -> Datum:
        if isinstance(low, Pointer) and isinstance(high, Pointer):
            return self._joined(low, high)
        return self.graph.exact(((1, low), (256, high)), 16)

    def _bytes(self, word: Datum) -> tuple[Datum, Datum]:
        if isinstance(word, Pointer):
            return word, Pointer(word.region, word.offset, 1)
        return self.graph.split(((1, word),), 8)

    def _pair(self, index: int) -> Datum:
        return self._word(*self.registers[index : index + 2])

    def _set_pair(self, index: int, pointer: Datum) -> None:
        self.registers[index : index + 2] = self._bytes(pointer)

    # Arithmetic

    def _sum(self, x: Datum, y: Datum, carry: Datum, subtract: bool) -> Datum:
        """Sets every flag but zero."""
        result, self.carry = self.sum_of(x, y, carry, 8, subtract)
        if isinstance(carry, _AddressCarry) and carry.subtract == subtract:
            whole, self.carry = self.sum_of(self._word(carry.x, x), self._word(carry.y, y), 0, 16, subtract)
            result = self._bytes(whole)[1]
        elif (
            carry == 0
            and not isinstance(self.carry, int)
            and all(isinstance(e, int) or _is_low_byte(e) for e in (x, y))
        ):
            result = self._bytes(self.sum_of(x, y, 0, 16, subtract)[0])[0]
            self.carry = _AddressCarry("an address", x, y, subtract)
        self.note_sign(result, 8)
        self.note_overflow(x, y, result, self.carry, 8)
        return result

    def _add(self, target: str, y: Datum, carry: Datum) -> None:
        self.registers[register_index(target)] = self.tested = self._sum(self._get(target), y, carry, subtract=False)

    def _subtract(self, target: str, y: Datum, chained: bool, keep: bool = True) -> None:
        result = self._sum(self._get(target), y, self.carry if chained else 0, subtract=True)
        if keep:
            self.registers[register_index(target)] = result
        # A chained subtraction can clear the zero flag but never set it.
        known = [each for each in (self.tested, result) if isinstance(each, int) and each]
        self.tested = result if not chained else known[0] if known else self.graph.logic("or", self.tested, result, 8)

    def op_neg(self, target: str) -> None:
        self.registers[register_index(target)] = self.tested = self._sum(0, self._get(target), 0, subtract=True)

    def _count(self, target: str, subtract: bool) -> None:
        carry = self.carry
        self.registers[register_index(target)] = self.tested = self._sum(self._get(target), 1, 0, subtract)
        self.carry = carry

    def op_inc(self, target: str) -> None:
        self._count(target, subtract=False)

    def op_dec(self, target: str) -> None:
        self._count(target, subtract=True)

    def _add_to_pair(self, target: str, amount: int) -> None:
        index, subtract = register_index(target), amount < 0
        low = self._sum(self.registers[index], abs(amount), 0, subtract)
        high = self._sum(self.registers[index + 1], 0, self.carry, subtract)
        self.registers[index : index + 2] = low, high
        self.tested = self.graph.logic("or", low, high, 8)

    def op_mul(self, x: str, y: str) -> None:
        low, high = self.registers[0:2] = self.graph.split(((1, self._get(x), self._get(y)),), 8)
        self.carry, self.tested = self.top_bit(high, 8), self.graph.logic("or", low, high, 8)

    # Bits

    def _shift_right(self, target: str, top: Datum) -> None:
        lost, rest = self.graph.split(((1, self._get(target)),), 1)
        self._set_result(target, self.graph.exact(((1, rest), (128, top)), 8))
        self.carry, self.overflow = lost, Deferred("the overflow flag", lambda: self.graph.logic("xor", top, lost, 1))

    def op_lsr(self, target: str) -> None:
        self._shift_right(target, 0)

    def op_asr(self, target: str) -> None:
        self._shift_right(target, self.top_bit(self._get(target), 8))

    def op_ror(self, target: str) -> None:
        self._shift_right(target, resolved(self.carry))

    def op_swap(self, target: str) -> None:
        self.registers[register_index(target)] = self.shifted("ror", self._get(target), 4, 8)[0]

    def _around(self, name: str, place: str) -> tuple[Datum, Datum, Datum]:
        """What is below a bit of a register, the bit, and what is above it."""
        below, rest = (
            self.graph.split(((1, self._get(name)),), number(place)) if number(place) else (0, self._get(name))
        )
        return below, *self.graph.split(((1, rest),), 1)

    def op_bst(self, source: str, place: str) -> None:
        self._transfer_bit = self._around(source, place)[1]

    def op_bld(self, target: str, place: str) -> None:
        below, _, above = self._around(target, place)
        terms = (1, below), (1 << number(place), self._transfer_bit), (2 << number(place), above)
        self.registers[register_index(target)] = self.graph.exact(terms, 8)

    def op_set(self) -> None:
        self._transfer_bit = 1

    def op_clt(self) -> None:
        self._transfer_bit = 0

    # Constants

    def op_lds(self, target: str, address: str) -> None:
        self.registers[register_index(target)] = self.memory.load(number(address), 1)

    def op_lpm(self, target: str = "r0", address: str = "Z") -> None:
        step, place = access_of(address, target).step, self._pair(_Z)
        if isinstance(place, Wire | DataAddress):
            self.memory.load(place, 1)
        if not isinstance(place, int):
            raise UnsupportedError
        self.registers[register_index(target)] = self.memory.constant(place, 1)
        self._set_pair(_Z, self.moved(place, step))

    # Control

    def op_cpse(self, x: str, y: str) -> None:
        first, second = self._get(x), self._get(y)
        bits = 16 if _is_low_byte(first) and _is_low_byte(second) else 8
        self._skip(self.known(self.sum_of(first, second, 0, bits, subtract=True)[0]) % 256 == 0)

    def op_sbrc(self, source: str, bit: str) -> None:
        self._skip(self.known(self._around(source, bit)[1]) == 0)

    def op_sbrs(self, source: str, bit: str) -> None:
        self._skip(self.known(self._around(source, bit)[1]) == 1)

    def op_ijmp(self) -> None:
        """Z counts words."""
        self.next_address = 2 * self.known(self._pair(_Z))


def _is_low_byte(datum: Datum) -> bool:
    return isinstance(datum, Pointer) and datum.part == 0 and datum.region != CODE
