"""The operands and encodings of SSE, AVX2, AES-NI and VAES instructions, on terms. None of them touches the flags."""

from collections.abc import Iterable

from limbsmith.verify.ciphers.machine import Setting
from limbsmith.verify.ciphers.terms import Bits, joined, split, widened
from limbsmith.verify.ciphers.values import bits_of
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.isa.x86.cipher_lanes import BINARY, ELEMENT_BITS, LANE, PICKS, SHIFTS, UNARY, aligned_right
from limbsmith.verify.isa.x86.cipher_scalars import FORGOTTEN, ScalarMachine, width_of
from limbsmith.verify.lifter import Decoded, UnsupportedError, number

# The lanes of each register, by the names that they have in `registers`.
_LANES = {
    **{f"xmm{index}": (f"xmm{index}",) for index in range(16)},
    **{f"ymm{index}": (f"xmm{index}", f"the top of ymm{index}") for index in range(16)},
}
_WHOLE = [lanes for lanes in _LANES.values() if len(lanes) == 2]
_ZERO = (0,) * LANE
# What the SSE spelling needs beyond SSE2. No design can ask for SSE4.1, which one of PEXTRW's encodings is part of.
_EXTENSIONS = {
    **dict.fromkeys(("pshufb", "palignr", "pabsb"), "ssse3"),
    **dict.fromkeys(("pinsrb", "pinsrd", "pinsrq", "pextrb", "pextrw", "pextrd", "pextrq"), "sse4.1"),
}
# Whether each wants its memory aligned.
_MOVES = {"movdqa": True, "movaps": True, "movdqu": False, "movups": False}


class VectorMachine(ScalarMachine):
    """System V has a callee keep no vector register."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.forget(*(lane for lanes in _WHOLE for lane in lanes))
        # Of the instruction that is being performed.
        self._vex = False

    def perform(self, step: Decoded) -> None:
        self._vex, name, operands = step.mnemonic[0] == "v", step.mnemonic.removeprefix("v"), step.operands
        if not self._vex and not any(operand in _LANES for operand in operands):
            super().perform(step)
            return
        self._require_extensions(name, operands)
        terms = self.terms
        if name in BINARY:
            target, first, second = self._spelled_out(operands, 3)
            pairs = zip(self._like(target, first), self._like(target, second), strict=True)
            self._set(target, [BINARY[name](terms, x, y) for x, y in pairs])
        elif name in SHIFTS:
            target, source, count = self._spelled_out(operands, 3)
            self._set(target, [SHIFTS[name](x, _byte(count)) for x in self._like(target, source)])
        elif name in UNARY:
            target, source = _exactly(operands, 2)
            self._set(target, [UNARY[name](terms, x) for x in self._like(target, source)])
        elif name in PICKS:
            target, source, order = _exactly(operands, 3)
            self._set(target, [PICKS[name](x, _byte(order)) for x in self._like(target, source)])
        elif name in _MOVES:
            self._move(_MOVES[name], *_exactly(operands, 2))
        elif name == "palignr":
            target, first, second, count = self._spelled_out(operands, 4)
            pairs = zip(self._like(target, first), self._like(target, second), strict=True)
            self._set(target, [aligned_right(x, y, _byte(count)) for x, y in pairs])
        elif name[:-1] in ("mov", "pinsr", "pextr", "pbroadcast") and name[-1] in ELEMENT_BITS:
            self._transfer(name[:-1], ELEMENT_BITS[name[-1]], operands)
        elif self._vex:
            self.dispatch(step.mnemonic, operands)
        else:
            raise UnsupportedError

    def _require_extensions(self, name: str, operands: tuple[str, ...]) -> None:
        needed = ["avx2"] if self._vex else [_EXTENSIONS[name]] if name in _EXTENSIONS else []
        if name.startswith("aes"):
            needed.append("vaes" if operands[0].startswith("ymm") else "aes")
        for extension in needed:
            if extension not in self.setting.design.needs:
                raise NotProvedError(
                    "instructions", f"this needs {extension.upper()}, which the design does not ask for"
                )

    # Operands

    def _spelled_out(self, operands: tuple[str, ...], count: int) -> tuple[str, ...]:
        """SSE's target is also its first source."""
        return _exactly(operands if self._vex else operands[:1] + operands, count)

    def _get(self, operand: str, lanes: int, alignment: int = 1) -> list[Bits]:
        if operand not in _LANES:
            return split(bits_of(self.read_memory(operand, LANE * lanes, alignment)), LANE)
        if len(_LANES[operand]) != lanes:
            raise UnsupportedError
        for name in _LANES[operand]:
            if self.registers[name] is FORGOTTEN:
                self.registers[name] = self.terms.fresh(LANE)
        return [bits_of(self.registers[name]) for name in _LANES[operand]]

    def _like(self, target: str, source: str) -> list[Bits]:
        """A source as wide as the target. SSE faults unless one in memory is aligned."""
        return self._get(source, _lanes_in(target), 1 if self._vex else LANE // 8)

    def _set(self, target: str, lanes: Iterable[Bits]) -> None:
        """VEX clears the lane above an XMM register, and SSE keeps it."""
        if _lanes_in(target) == 1 and self._vex:
            self.registers[_LANES["y" + target[1:]][1]] = _ZERO
        self.registers.update(zip(_LANES[target], lanes, strict=True))

    # Moving data

    def _move(self, aligned: bool, target: str, source: str) -> None:
        lanes = _lanes_in(target if target in _LANES else source)
        alignment = lanes * LANE // 8 if aligned else 1
        self._put(target, self._get(source, lanes, alignment), alignment)

    def _put(self, target: str, lanes: list[Bits], alignment: int = 1) -> None:
        if target not in _LANES:
            self.write_memory(target, LANE * len(lanes), joined(lanes), alignment)
        elif len(lanes) == _lanes_in(target):
            self._set(target, lanes)
        else:
            raise UnsupportedError

    def _transfer(self, kind: str, bits: int, operands: tuple[str, ...]) -> None:
        """Of one element."""
        if kind == "pinsr":
            target, rest, source, position = self._spelled_out(operands, 4)
            elements = split(self._get(rest, 1)[0], bits)
            elements[_byte(position) % len(elements)] = self._element(source, bits)
            self._put(target, [joined(elements)])
        elif kind == "pextr":
            target, source, position = _exactly(operands, 3)
            elements = split(self._get(source, 1)[0], bits)
            self._write_element(target, elements[_byte(position) % len(elements)])
        else:
            target, source = _exactly(operands, 2)
            element = self._element(source, bits)
            if kind == "pbroadcast":
                self._set(target, [element * (LANE // bits)] * _lanes_in(target))
            elif target in _LANES:
                self._put(target, [widened(element, LANE)])
            else:
                self._write_element(target, element)

    def _element(self, source: str, bits: int) -> Bits:
        if source in _LANES:
            return self._get(source, 1)[0][:bits]
        return bits_of(self.read(source, _scalar_width(source, bits)))[:bits]

    def _write_element(self, target: str, element: Bits) -> None:
        self.write(target, widened(element, _scalar_width(target, len(element))))

    # Whole lanes

    def op_vbroadcasti128(self, target: str, source: str) -> None:
        self._put(target, self._get(source, 1) * 2)

    def op_vinserti128(self, target: str, rest: str, source: str, position: str) -> None:
        lanes = self._get(rest, 2)
        lanes[_byte(position) & 1] = self._get(source, 1)[0]
        self._put(target, lanes)

    def op_vextracti128(self, target: str, source: str, position: str) -> None:
        self._put(target, [self._get(source, 2)[_byte(position) & 1]])

    def op_vperm2i128(self, target: str, first: str, second: str, order: str) -> None:
        lanes = self._get(first, 2) + self._get(second, 2)
        self._put(target, [_ZERO if choice & 8 else lanes[choice & 3] for choice in (_byte(order), _byte(order) >> 4)])

    def op_vzeroupper(self) -> None:
        self.registers |= {top: _ZERO for _, top in _WHOLE}

    def op_vzeroall(self) -> None:
        self.registers |= {lane: _ZERO for lanes in _WHOLE for lane in lanes}


def _exactly(operands: tuple[str, ...], count: int) -> tuple[str, ...]:
    if len(operands) != count:
        raise UnsupportedError
    return operands


def _lanes_in(register: str) -> int:
    if register not in _LANES:
        raise UnsupportedError
    return len(_LANES[register])


def _scalar_width(operand: str, element_bits: int) -> int:
    """An element in memory has its own size. In a register it takes at least 32 bits."""
    bits = element_bits if "[" in operand else max(element_bits, 32)
    if width_of(operand) != bits:
        raise UnsupportedError
    return bits


def _byte(immediate: str) -> int:
    return number(immediate) % 256
