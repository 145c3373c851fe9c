"""Long Montgomery products on x86-64.

A strip is up to eight words of one factor, which stay in memory, and as many accumulators, which stay in registers. The
other factor streams past it a row at a time. Blocks of rows are subroutines that work through three pointers, so that
the code fits the processor's cache of decoded instructions at any size.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

from limbsmith.generator.backend import Function
from limbsmith.generator.ir import COMMENT, LABEL, Address, Doubled, Immediate, Register
from limbsmith.generator.isa.x86.registers import RAX, RBP, RBX, RCX, RDI, RDX, RSI, RSP, SYSTEM_V, R, sized
from limbsmith.generator.listing import Listing, even_runs

_SUMS = tuple(R.values())
# The high half of one product, on its way to the next.
_HIGH = RBX
# They point at the streamed factor, the strip and the total. A block moves the first and the last past its rows.
_STREAM, _STRIP, _TOTAL = RSI, RCX, RDI
_ZERO = Immediate(0)
# The frame starts with these words. A strip that the kernel makes itself, of 2a or of the quotient, goes in _MADE.
_OUT, _A, _B, _MODULUS, _INVERSE, _CARRY, _MADE = range(7)
_TOTAL_START = _MADE + len(_SUMS)


@dataclass(frozen=True)
class _Row:
    """addend + sums + factor * ys. Its lowest word goes to `result`, its highest to `top`, and the rest stay."""

    sums: Sequence[Register]
    ys: Sequence[Register | Address]
    top: Register
    addend: Address | None = None
    result: Address | None = None


def _word(base: Register, index: int) -> Address:
    return Address(base, 8 * index)


def _slot(index: int) -> Address:
    return _word(RSP, index)


def _words(base: Register, count: int) -> list[Address]:
    return [_word(base, index) for index in range(count)]


def _window(width: int, row: int) -> list[Register]:
    """The accumulators, lowest first. Each row's lowest becomes its highest, so they come round in `width` rows."""
    return [_SUMS[(row + index) % width] for index in range(width)]


class _Writer(Listing, ABC):
    # Where a row wants its one word.
    factor: Register

    def __init__(self, limbs: int, squares: bool) -> None:
        super().__init__()
        self._limbs, self._squares = limbs, squares
        self._strips = even_runs(range(limbs), len(_SUMS))
        self._frame = _TOTAL_START + 2 * limbs

    @abstractmethod
    def _write(self, row: _Row) -> None: ...

    def function(self) -> Function:
        saved = SYSTEM_V.callee_saved
        for register in saved:
            self.emit("push", register)
        self.emit("sub", RSP, Immediate(8 * self._frame))
        slots = (_OUT, _A, _MODULUS) if self._squares else (_OUT, _A, _B, _MODULUS)
        for slot, register in zip(slots, SYSTEM_V.arguments, strict=False):
            self.emit("mov", _slot(slot), register)
        self.emit("mov", RAX, _word(SYSTEM_V.arguments[len(slots) - 1], self._limbs))
        self.emit("mov", _slot(_INVERSE), RAX)
        if self._squares:
            self.emit("lea", _STRIP, _slot(_MADE))
        for strip in self._strips:
            (self._square_strip if self._squares else self._product_strip)(strip)
            for index, register in enumerate(_SUMS[: len(strip)], _TOTAL_START + self._limbs + strip.start):
                self.emit("mov", _slot(index), register)
        if not self._squares:
            self.emit("lea", _STRIP, _slot(_MADE))
        for strip in self._strips:
            self._reduce_strip(strip)
        self._reduce_once()
        self.emit("add", RSP, Immediate(8 * self._frame))
        for register in reversed(saved):
            self.emit("pop", register)
        self.emit("ret")
        self.place_subroutines()
        return Function(self.code, [register.name for register in saved], self._steps_run(0))

    def _steps_run(self, start: int) -> int:
        """From this position to the next return. No emulator counts x86 cycles, so plans are weighed by this."""
        count = 1
        for step in takewhile(lambda each: each.mnemonic != "ret", self.code[start:]):
            count += step.mnemonic not in (COMMENT, LABEL)
            if step.mnemonic == "call":
                count += self._steps_run(self.position(step.operands[0]))
        return count

    def _clear(self, register: Register) -> None:
        """Also clears both carries."""
        self.emit("xor", sized(register, 32), sized(register, 32))

    def _call(self, title: str, rows: int, width: int, row: Callable[[int], None]) -> None:
        def block() -> None:
            self.comment(title)
            for index in range(rows):
                row(index)
            self._turn_back(_window(width, rows))
            for pointer in (_STREAM, _TOTAL):
                self.emit("lea", pointer, _word(pointer, rows))
            self.emit("ret")

        self.emit("call", self.subroutine(title, block))

    def _turn_back(self, window: list[Register]) -> None:
        """After a short block, move the accumulators to where every block expects them."""
        for place, home in enumerate(_SUMS[: len(window)]):
            if window[place] is not home:
                if home in window:
                    spare = next(each for each in (RAX, *_SUMS) if each not in (*window, *_SUMS[:place]))
                    self.emit("mov", spare, home)
                    window[window.index(home)] = spare
                self.emit("mov", home, window[place])
                window[place] = home

    # Rows

    def _stream(self, width: int, rows: int, adds: bool = True) -> None:
        for done in range(0, rows, width):
            count = min(width, rows - done)
            title = f"{'Add' if adds else 'Write'} {count} rows of {width} products"
            self._call(title, count, width, partial(self._plain_row, width, adds))

    def _plain_row(self, width: int, adds: bool, index: int) -> None:
        sums, total = _window(width, index), _word(_TOTAL, index)
        self.emit("mov", self.factor, _word(_STREAM, index))
        self._write(_Row(sums, _words(_STRIP, width), sums[0], total if adds else None, total))

    def _diagonal_row(self, width: int, adds: bool, index: int) -> None:
        """The strip holds words of 2a. Word j of a meets those below j, itself, and the bit carried into word j."""
        window, total = _window(width, index), _word(_TOTAL, index)
        bit, top = window[index], window[(index + 1) % width]
        if index or adds:
            self.emit("mov", bit, _word(_STREAM, index - 1))
            self.emit("shr", bit, Immediate(63))
        else:
            self._clear(bit)
        self.emit("mov", self.factor, _word(_STREAM, index))
        self.emit("lea", RAX, Doubled(bit, self.factor))
        self.emit("mov", _word(_STRIP, index), RAX)
        self.emit("imul", bit, self.factor)
        self._write(
            _Row(window[: index + 1], [*_words(_STRIP, index), self.factor], top, total if adds else None, total)
        )

    def _clearing_row(self, width: int, index: int) -> None:
        sums = _window(width, index)
        self.emit("mov", self.factor, _word(_STRIP, _INVERSE - _MADE))
        self.emit("imul", self.factor, sums[0])
        self.emit("mov", _word(_STRIP, index), self.factor)
        self._write(_Row(sums, _words(_STREAM, width), sums[0]))

    # Phases

    def _point(self, pointer: Register, argument: int, index: int) -> None:
        self.emit("mov", pointer, _slot(argument))
        if index:
            self.emit("lea", pointer, _word(pointer, index))

    def _product_strip(self, strip: range) -> None:
        self.comment(f"Multiply a by words {strip.start} to {strip.stop - 1} of b")
        self._point(_STREAM, _A, 0)
        self._point(_STRIP, _B, strip.start)
        self.emit("lea", _TOTAL, _slot(_TOTAL_START + strip.start))
        for register in _SUMS[: len(strip)]:
            self._clear(register)
        self._stream(len(strip), self._limbs, adds=strip.start > 0)

    def _square_strip(self, strip: range) -> None:
        self.comment(f"Multiply a, from word {strip.start} up, by words {strip.start} to {strip.stop - 1} of 2a")
        adds = strip.start > 0
        if adds:
            self._point(_STREAM, _A, strip.start)
        self.emit("lea", _TOTAL, _slot(_TOTAL_START + 2 * strip.start))
        title = f"{'Add' if adds else 'Write'} the square of {len(strip)} words"
        self._call(title, len(strip), len(strip), partial(self._diagonal_row, len(strip), adds))
        self._stream(len(strip), self._limbs - strip.stop, adds)

    def _reduce_strip(self, strip: range) -> None:
        self.comment(f"Add the multiple of N that clears words {strip.start} to {strip.stop - 1}")
        width, sums = len(strip), _SUMS[: len(strip)]
        self._point(_STREAM, _MODULUS, 0)
        self.emit("lea", _TOTAL, _slot(_TOTAL_START + strip.start))
        for index, register in enumerate(sums, _TOTAL_START + strip.start):
            self.emit("mov", register, _slot(index))
        self._call(f"Find {width} words of the quotient", width, width, partial(self._clearing_row, width))
        self._stream(width, self._limbs - width)
        self._clear(RAX)
        if strip.start:
            self.emit("cmp", RAX, _slot(_CARRY))
        for index, register in enumerate(sums, _TOTAL_START + self._limbs + strip.start):
            self.emit("adc", register, _slot(index))
            self.emit("mov", _slot(index), register)
        self.emit("adc", RAX, _ZERO)
        if strip.stop < self._limbs:
            self.emit("mov", _slot(_CARRY), RAX)

    def _reduce_once(self) -> None:
        """RAX holds the top bit, and the accumulators the words below it. Each is replaced by its difference."""
        self.comment("The total is below 2N. Subtract N")
        upper, last = _TOTAL_START + self._limbs, self._strips[-1]
        self._point(RSI, _MODULUS, 0)
        self._point(RDI, _OUT, 0)
        summed = dict(zip(last, _SUMS, strict=False))
        holders = dict(zip(range(last.start), (RBX, RCX, RBP), strict=False)) | summed
        for index in range(self._limbs):
            word = holders.get(index, RDX)
            if index not in summed:
                self.emit("mov", word, _slot(upper + index))
            self.emit("sbb" if index else "sub", word, _word(RSI, index))
            if index not in holders:
                self.emit("mov", _slot(_TOTAL_START + index), word)
        self.emit("sbb", RAX, _ZERO)
        self.comment("Keep the total if that went below zero")
        self.emit("and", RAX, Immediate(1))
        self.emit("neg", RAX)
        for index in range(self._limbs):
            word = holders.get(index, RDX)
            if index not in holders:
                self.emit("mov", word, _slot(_TOTAL_START + index))
            self.emit("cmovb", word, _slot(upper + index))
            self.emit("mov", _word(RDI, index), word)


class _AdxWriter(_Writer):
    factor = RDX

    def _write(self, row: _Row) -> None:
        """One flag adds the low halves, and the other the high ones."""
        zero, last = RBP, len(row.ys) - 1
        self._clear(zero)
        if row.addend:
            self.emit("adox", row.sums[0], row.addend)
        for index, (total, y) in enumerate(zip(row.sums, row.ys, strict=True)):
            self.emit("mulx", _HIGH if index < last else row.top, RAX, y)
            self.emit("adcx", total, RAX)
            if row.result and not index:
                self.emit("mov", row.result, total)
            if index < last:
                self.emit("adox", row.sums[index + 1], _HIGH)
        if row.addend or last:
            self.emit("adox", row.top, zero)
        self.emit("adcx", row.top, zero)


class _ClassicWriter(_Writer):
    factor = RBP

    def _write(self, row: _Row) -> None:
        for index, (total, y) in enumerate(zip(row.sums, row.ys, strict=True)):
            self.emit("mov", RAX, y)
            self.emit("mul", self.factor)
            for addend in (RAX, _HIGH if index else row.addend):
                if addend:
                    self.emit("add", total, addend)
                    self.emit("adc", RDX, _ZERO)
            if row.result and not index:
                self.emit("mov", row.result, total)
            self.emit("mov", _HIGH if index + 1 < len(row.ys) else row.top, RDX)


def montgomery_product(limbs: int, squares: bool, has_adx: bool) -> Function:
    return (_AdxWriter if has_adx else _ClassicWriter)(limbs, squares).function()
