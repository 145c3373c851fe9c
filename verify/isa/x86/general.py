"""The x86 instructions and operands that compilers and people use, beyond those of generated kernels."""

import re

from limbsmith.targets.contract import Contract
from limbsmith.targets.target import Target
from limbsmith.verify.general.graph import Partial
from limbsmith.verify.general.machine import GeneralLifter, resolved
from limbsmith.verify.graph import Datum, Logic, Pointer, Unknown, Wire
from limbsmith.verify.isa.x86.general_vectors import GeneralVectors
from limbsmith.verify.isa.x86.lifter import REGISTERS
from limbsmith.verify.isa.x86.toolchain import pointer_bits
from limbsmith.verify.lifter import CODE, Decoded, Decoder, UnsupportedError, number

_REGISTERS = {
    **REGISTERS,
    **{name: ("r" + name, 16) for name in ("ax", "bx", "cx", "dx", "si", "di", "bp")},
    **{letter + "l": (f"r{letter}x", 8) for letter in "abcd"},
    **{name + "l": ("r" + name, 8) for name in ("si", "di", "bp")},
    **{f"r{index}{suffix}": (f"r{index}", bits) for index in range(8, 16) for suffix, bits in (("w", 16), ("b", 8))},
}
_WIDTHS = {"byte": 8, "word": 16, "dword": 32, "qword": 64}
_MEMORY = re.compile(r"(?:(\w+) ptr )?\[([^]]+)]")
_CONDITIONAL = re.compile("(j|set|cmov)(e|ne|b|ae|a|be|s|ns|o|no|l|ge|le|g)")
_CONDITIONS = {"e": "eq", "b": "lo", "ae": "hs", "a": "hi", "be": "ls", "s": "mi", "ns": "pl"}
_CONDITIONS |= {"o": "vs", "no": "vc", "l": "lt", "g": "gt"}


class GeneralX86Lifter(GeneralLifter, GeneralVectors):
    def __init__(self, contract: Contract, target: Target, decode: Decoder) -> None:
        super().__init__(contract, target, decode)
        self.pointer_bits = pointer_bits(target)

    def perform(self, step: Decoded) -> None:
        if not (match := _CONDITIONAL.fullmatch(step.mnemonic)):
            super().perform(step)
            return
        condition = _CONDITIONS.get(match[2], match[2])
        match match[1], step.operands:
            case "j", (destination,):
                self._branch(destination, self.holds(condition))
            case "set", (target,):
                self._set(target, self.condition(condition))
            case "cmov", (target, source):
                self._set(target, self.graph.choose(self.condition(condition), *self._both(target, source)[:2]))
            case _:
                raise UnsupportedError

    def arguments(self, pieces: int, bits: int) -> list[list[Datum]]:
        """System V promises nothing of a register's upper half when it holds a 32-bit argument."""

        def passed(word: Datum) -> Datum:
            if isinstance(word, Wire) and word.bits < bits:
                return Partial("the upper bits of an argument", word, word.bits)
            return word

        return [[passed(word)] for (word,) in super().arguments(pieces, bits)]

    def borrow(self) -> Datum:
        return resolved(self.carry)

    # Operands

    def _width(self, operand: str) -> int:
        if operand in _REGISTERS:
            return _REGISTERS[operand][1]
        if (match := _MEMORY.fullmatch(operand)) and match[1] in _WIDTHS:
            return _WIDTHS[match[1]]
        raise UnsupportedError

    def _address(self, operand: str) -> Datum:
        return self._effective(operand, self._bits)

    def _effective(self, operand: str, bits: int) -> Datum:
        """The low bits of what the brackets add up to."""
        if not (match := _MEMORY.fullmatch(operand)):
            raise UnsupportedError
        constant, terms = 0, list[tuple[int, Datum]]()
        for part in match[2].replace(" - ", " + -").split(" + "):
            name, _, scale = part.partition("*")
            if name == "rip":
                constant += self.next_address or 0
            elif name not in REGISTERS:
                constant += number(part)
            elif REGISTERS[name][1] != self._bits:
                raise UnsupportedError
            elif isinstance(datum := self._register(REGISTERS[name][0], bits), int):
                constant += datum * number(scale or "1")
            else:
                terms.append((number(scale or "1"), datum))
        match terms:
            case [(1, Pointer() as pointer)]:
                return self.moved(pointer, constant)
        return self.graph.split([*terms, (1, constant % (1 << bits))], bits)[0]

    def _register(self, name: str, bits: int) -> Datum:
        datum = self.registers[name]
        return datum if bits == self._bits else self.low_bits(datum, bits)

    def _get(self, operand: str, bits: int) -> Datum:
        if operand[0] in "-0123456789":
            return number(operand) % (1 << bits)
        if self._width(operand) != bits:
            raise UnsupportedError
        if operand in _REGISTERS:
            return self._register(_REGISTERS[operand][0], bits)
        return self.memory.load(self._address(operand), bits // 8)

    def _set(self, operand: str, datum: Datum) -> None:
        if operand in REGISTERS or operand not in _REGISTERS:
            super()._set(operand, datum)
            return
        name, bits = _REGISTERS[operand]
        old = self.registers[name]
        upper = self.graph.split(((1, old),), bits)[1] if isinstance(old, int | Wire) else None
        if upper is None or not isinstance(datum, int | Wire):
            self.registers[name] = Partial(f"the upper bits of {name}", datum, bits)
        else:
            self.registers[name] = self.graph.exact(((1, datum), (1 << bits, upper)), self._bits)

    # Moving data

    def op_lea(self, target: str, source: str) -> None:
        self._set(target, self._effective(source, self._width(target)))

    def op_movzx(self, target: str, source: str) -> None:
        self._set(target, self._get(source, self._width(source)))

    def op_movsx(self, target: str, source: str) -> None:
        bits = self._width(source)
        self._set(target, self.sign_extended(self._get(source, bits), bits, self._width(target)))

    def op_movsxd(self, target: str, source: str) -> None:
        if self._width(target) != 64:
            raise UnsupportedError
        self.op_movsx(target, source)

    def op_cdqe(self) -> None:
        self.op_movsx("rax", "eax")

    def op_cdq(self) -> None:
        self._set("edx", self.shifted("asr", self._get("eax", 32), 31, 32)[0])

    def op_cqo(self) -> None:
        self._set("rdx", self.shifted("asr", self._get("rax", 64), 63, 64)[0])

    def op_xchg(self, first: str, second: str) -> None:
        if first not in _REGISTERS and second not in _REGISTERS:
            raise UnsupportedError
        x, y, _ = self._both(first, second)
        # Memory first, since its address may use the register.
        for operand, datum in sorted(((first, y), (second, x)), key=lambda pair: pair[0] in _REGISTERS):
            self._set(operand, datum)

    def op_leave(self) -> None:
        if self._decode_size() != 1:
            raise UnsupportedError
        self._set("rsp", self.registers["rbp"])
        self.registers["rbp"] = self._pop()

    def _decode_size(self) -> int:
        """A prefix can change an instruction's width without changing its text."""
        return self.trace[-1].size

    def op_push(self, source: str) -> None:
        if source[0] in "-0123456789":
            # Only the two encodings that have no prefix.
            if self._decode_size() not in (2, 5) or (self._decode_size() == 5 and -0x8000 <= number(source) <= 0xFFFF):
                raise UnsupportedError
            if self._bits == 64 and 1 << 31 <= number(source) < 1 << 32:
                raise UnsupportedError
        self._push(self._get(source, self._bits))

    def _repeat(self, operands: tuple[str, ...]) -> None:
        """The calling convention has the direction flag clear, and nothing here sets it."""
        count, destination, origin = (("r" if self._bits == 64 else "e") + name for name in ("cx", "di", "si"))
        target, source = (operand.replace("es:", "") for operand in operands)
        if not target.endswith(f"[{destination}]"):
            raise UnsupportedError
        size = self._width(target) // 8
        for _ in range(self.known(self._whole(count))):
            self.op_mov(target, source)
            for name in (destination,) if source in _REGISTERS else (destination, origin):
                self._set(name, self.moved(self._whole(name), size))
        self._set(count, 0)

    def dispatch(self, name: str, operands: tuple[str, ...]) -> None:
        if re.fullmatch("rep (stos|movs)[bdq]", name) and len(operands) == 2:
            self._repeat(operands)
        else:
            super().dispatch("ret" if name == "repz ret" else name, operands)

    # Arithmetic

    def _sum(self, x: Datum, y: Datum, bits: int, carry: Datum, subtract: bool) -> Datum:
        result, self.carry = self.sum_of(x, y, resolved(carry), bits, subtract)
        self.tested = result
        self.note_sign(result, bits)
        self.note_overflow(x, y, result, self.carry, bits)
        return result

    def op_inc(self, target: str) -> None:
        carry = self.carry
        self.op_add(target, "1")
        self.carry = carry

    def op_adcx(self, target: str, source: str) -> None:
        self.carry = resolved(self.carry)
        super().op_adcx(target, source)

    def op_adox(self, target: str, source: str) -> None:
        self.overflow = resolved(self.overflow)
        super().op_adox(target, source)

    def op_mul(self, source: str) -> None:
        if self._width(source) < 32:
            raise UnsupportedError
        super().op_mul(source)

    def op_imul(self, target: str, source: str, constant: str | None = None) -> None:
        bits = self._width(target)
        x, y = self._get(constant or target, bits), self._get(source, bits)
        self._set(target, self.graph.split(((1, x, y),), bits)[0])
        self._forget_flags()

    def _forget_flags(self, cause: str = "a product") -> None:
        self.carry, self.overflow, self.tested, self.negative = (Unknown(f"the flags of {cause}") for _ in range(4))

    # Bits

    def _logic(self, operation: Logic, target: str, source: str) -> Datum:
        result = super()._logic(operation, target, source)
        self.note_sign(result, self._width(target))
        return result

    def _places(self, count: str, bits: int) -> int:
        places = self._get(count, 8)
        if not isinstance(places, int) or not 0 < (places := places % max(bits, 32)) < bits:
            raise UnsupportedError
        return places

    def _set_shifted(self, target: str, result: Datum, carry: Datum) -> None:
        self._set(target, result)
        self.carry, self.tested, self.overflow = carry, result, Unknown("the overflow flag of a shift")
        self.note_sign(result, self._width(target))

    def _shift(self, target: str, count: str, left: bool = False, signed: bool = False) -> None:
        bits, kind = self._width(target), "lsl" if left else "asr" if signed else "lsr"
        self._set_shifted(target, *self.shifted(kind, self._get(target, bits), self._places(count, bits), bits))

    def _shift_pair(self, kinds: tuple[str, str], target: str, source: str, count: str) -> None:
        x, y, bits = self._both(target, source)
        places = self._places(count, bits)
        kept, carry = self.shifted(kinds[0], x, places, bits)
        filling = self.shifted(kinds[1], y, bits - places, bits)[0]
        self._set_shifted(target, self.graph.exact(((1, kept), (1, filling)), bits), carry)

    def op_shld(self, target: str, source: str, count: str) -> None:
        self._shift_pair(("lsl", "lsr"), target, source, count)

    def op_shrd(self, target: str, source: str, count: str) -> None:
        self._shift_pair(("lsr", "lsl"), target, source, count)

    def op_bt(self, word: str, place: str) -> None:
        bits = self._width(word)
        datum, places = self._get(word, bits), number(place) % bits
        self.carry = self.low_bits(self.graph.split(((1, datum),), places)[1] if places else datum, 1)
        self.overflow, self.negative = Unknown("the flags of bt"), Unknown("the flags of bt")

    def op_cmc(self) -> None:
        self.carry = self.graph.invert(self.borrow(), 1)

    # Control

    def _destination(self, operand: str) -> str:
        """A shared object calls its own functions through a table of addresses."""
        return operand if operand[0].isdigit() else str(self.known(self._get(operand, self._bits)))

    def op_jmp(self, destination: str) -> None:
        self._branch(self._destination(destination), taken=True)

    def op_call(self, destination: str) -> None:
        destination = self._destination(destination)
        assert self.next_address is not None
        self._push(Pointer(CODE, self.next_address))
        self._branch(destination, taken=True)

    def op_jrcxz(self, destination: str) -> None:
        self._branch(destination, self.known(self._get("rcx", 64)) == 0)

    def op_loop(self, destination: str) -> None:
        if self._decode_size() != 2:
            raise UnsupportedError
        self.registers["rcx"] = self.moved(self.known(self.registers["rcx"]), -1)
        self._branch(destination, self.registers["rcx"] != 0)
