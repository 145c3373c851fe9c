"""Long Montgomery products on x86-64.

A strip is up to eight words of one factor, which stay in memory, and as many accumulators, which stay in registers. The
other factor streams past it a row at a time. Blocks of rows are subroutines that work through three pointers, so that
the code fits the processor's cache of decoded instructions at any size.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial

from limbsmith.generator.backend import Function
from limbsmith.generator.ir import Address, Immediate, Register
from limbsmith.generator.isa.x86.registers import RAX, RBP, RBX, RCX, RDI, RDX, RSI, RSP, SYSTEM_V, R, sized
from limbsmith.generator.listing import Listing, even_runs

Source = Register | Address

_SUMS = tuple(R.values())
_LOW = RBX
# They point at the streamed factor, the strip and the total. A block moves the first and the last past its rows.
_STREAM, _STRIP, _TOTAL = RSI, RCX, RDI
_ZERO = Immediate(0)
# The frame starts with these words.
_OUT, _A, _B, _MODULUS, _INVERSE, _CARRY, _QUOTIENT = range(7)
_RETURN_ADDRESS = 1
_INLINE = 0


def strips_of(limbs: int) -> list[range]:
    return even_runs(range(limbs), len(_SUMS))


def _word(base: Register, index: int) -> Address:
    return Address(base, 8 * index)


def _words(base: Register, count: int, first: int = 0) -> list[Address]:
    return [_word(base, index) for index in range(first, first + count)]


class _Writer(Listing, ABC):
    # Where a row wants its one word.
    factor: Register

    def __init__(self, limbs: int, squares: bool) -> None:
        super().__init__()
        self._limbs, self._squares = limbs, squares
        self._strips = strips_of(limbs)
        self._total = _QUOTIENT + len(_SUMS)
        # Only a square has these two arrays.
        self._doubled = self._total + 2 * limbs
        self._corrections = self._doubled + limbs
        self._frame = self._doubled + 2 * limbs * squares
        self._depth = 0

    @abstractmethod
    def _row(self, addend: Address | None, sums: Sequence[Source], ys: Sequence[Source]) -> None:
        """_LOW + W * _SUMS = addend + sums + factor * ys. Only the last of `sums` may be other than its accumulator."""

    def function(self) -> Function:
        saved = SYSTEM_V.callee_saved
        for register in saved:
            self.emit("push", register)
        self.emit("sub", RSP, Immediate(8 * self._frame))
        slots = (_OUT, _A, _MODULUS) if self._squares else (_OUT, _A, _B, _MODULUS)
        for slot, register in zip(slots, SYSTEM_V.arguments, strict=False):
            self.emit("mov", self._slot(slot), register)
        self.emit("mov", RAX, _word(SYSTEM_V.arguments[len(slots) - 1], self._limbs))
        self.emit("mov", self._slot(_INVERSE), RAX)
        if self._squares:
            self._double()
        for strip in self._strips:
            (self._square_strip if self._squares else self._product_strip)(strip)
            for index, register in enumerate(_SUMS[: len(strip)], self._total + self._limbs + strip.start):
                self.emit("mov", self._slot(index), register)
        for strip in self._strips:
            self._reduce_strip(strip)
        self._reduce_once()
        self.emit("add", RSP, Immediate(8 * self._frame))
        for register in reversed(saved):
            self.emit("pop", register)
        self.emit("ret")
        self._depth = _RETURN_ADDRESS
        self.place_subroutines()
        return Function(self.code, [register.name for register in saved])

    def _slot(self, index: int) -> Address:
        return _word(RSP, index + self._depth)

    def _clear(self, register: Register) -> None:
        """Also clears both carries."""
        self.emit("xor", sized(register, 32), sized(register, 32))

    def _call(self, title: str, rows: int, row: Callable[[int], None]) -> None:
        def block() -> None:
            self.comment(title)
            for index in range(rows):
                row(index)
            for pointer in (_STREAM, _TOTAL):
                self.emit("lea", pointer, _word(pointer, rows))

        def subroutine() -> None:
            block()
            self.emit("ret")

        if self._limbs <= _INLINE:
            block()
        else:
            self.emit("call", self.subroutine(title, subroutine))

    # Rows

    def _stream(self, width: int, blocks: Sequence[range], adds: bool = True) -> None:
        for block in blocks:
            title = f"{'Add' if adds else 'Write'} {len(block)} rows of {width} products"
            self._call(title, len(block), partial(self._plain_row, width, adds))

    def _plain_row(self, width: int, adds: bool, index: int) -> None:
        self.emit("mov", self.factor, _word(_STREAM, index))
        self._row(_word(_TOTAL, index) if adds else None, _SUMS[:width], _words(_STRIP, width))
        self.emit("mov", _word(_TOTAL, index), _LOW)

    def _diagonal_row(self, adds: bool, index: int) -> None:
        """The strip holds words of 2a. Word j of a meets those below j, itself, and the bit carried into word j."""
        self.emit("mov", self.factor, _word(_STREAM, index))
        sums: list[Source] = [*_SUMS[:index], _word(_STRIP, self._corrections - self._doubled + index)]
        self._row(_word(_TOTAL, index) if adds else None, sums, [*_words(_STRIP, index), self.factor])
        self.emit("mov", _word(_TOTAL, index), _LOW)

    def _clearing_row(self, width: int, index: int) -> None:
        self.emit("mov", self.factor, self._slot(_INVERSE))
        self.emit("imul", self.factor, _SUMS[0])
        self.emit("mov", self._slot(_QUOTIENT + index), self.factor)
        self._row(None, _SUMS[:width], _words(_STREAM, width))

    # Phases

    def _double(self) -> None:
        self.comment("Double a. Keep each word that a bit is carried into, and zero for the others")
        self._clear(RAX)
        for index in range(self._limbs):
            self.emit("mov", RAX, _word(RSI, index))
            self.emit("mov", sized(RDX, 32), _ZERO)
            if index:
                self.emit("cmovb", RDX, RAX)
            self.emit("mov", self._slot(self._corrections + index), RDX)
            if index + 1 < self._limbs:
                self.emit("adc", RAX, RAX)
                self.emit("mov", self._slot(self._doubled + index), RAX)

    def _point(self, pointer: Register, argument: int, index: int) -> None:
        self.emit("mov", pointer, self._slot(argument))
        if index:
            self.emit("lea", pointer, _word(pointer, index))

    def _product_strip(self, strip: range) -> None:
        self.comment(f"Multiply a by words {strip.start} to {strip.stop - 1} of b")
        self._point(_STREAM, _A, 0)
        self._point(_STRIP, _B, strip.start)
        self.emit("lea", _TOTAL, self._slot(self._total + strip.start))
        for register in _SUMS[: len(strip)]:
            self._clear(register)
        self._stream(len(strip), self._strips, adds=strip.start > 0)

    def _square_strip(self, strip: range) -> None:
        self.comment(f"Multiply a, from word {strip.start} up, by words {strip.start} to {strip.stop - 1} of 2a")
        adds = strip.start > 0
        if adds:
            self._point(_STREAM, _A, strip.start)
        self.emit("lea", _STRIP, self._slot(self._doubled + strip.start))
        self.emit("lea", _TOTAL, self._slot(self._total + 2 * strip.start))
        title = f"{'Add' if adds else 'Write'} the square of {len(strip)} words"
        self._call(title, len(strip), partial(self._diagonal_row, adds))
        self._stream(len(strip), [block for block in self._strips if block.start >= strip.stop], adds)

    def _reduce_strip(self, strip: range) -> None:
        self.comment(f"Add the multiple of N that clears words {strip.start} to {strip.stop - 1}")
        width, sums = len(strip), _SUMS[: len(strip)]
        self._point(_STREAM, _MODULUS, 0)
        self.emit("lea", _STRIP, self._slot(_QUOTIENT))
        self.emit("lea", _TOTAL, self._slot(self._total + strip.start))
        for index, register in enumerate(sums, self._total + strip.start):
            self.emit("mov", register, self._slot(index))
        self._call(f"Find {width} words of the quotient", width, partial(self._clearing_row, width))
        self._stream(width, [block for block in self._strips if block != strip])
        self._clear(RAX)
        if strip.start:
            self.emit("cmp", RAX, self._slot(_CARRY))
        for index, register in enumerate(sums, self._total + self._limbs + strip.start):
            self.emit("adc", register, self._slot(index))
            self.emit("mov", self._slot(index), register)
        self.emit("adc", RAX, _ZERO)
        if strip.stop < self._limbs:
            self.emit("mov", self._slot(_CARRY), RAX)

    def _reduce_once(self) -> None:
        """RAX holds the top bit, and the accumulators the words below it. Each is replaced by its difference."""
        self.comment("The total is below 2N. Subtract N")
        upper, last = self._total + self._limbs, self._strips[-1]
        self._point(RSI, _MODULUS, 0)
        self._point(RDI, _OUT, 0)
        holders = dict(zip(last, _SUMS, strict=False))
        for index in range(self._limbs):
            word = holders.get(index, RDX)
            if index not in holders:
                self.emit("mov", word, self._slot(upper + index))
            self.emit("sbb" if index else "sub", word, _word(RSI, index))
            if index not in holders:
                self.emit("mov", self._slot(self._total + index), word)
        self.emit("sbb", RAX, _ZERO)
        self.comment("Keep the total if that went below zero")
        self.emit("and", RAX, Immediate(1))
        self.emit("neg", RAX)
        for index in range(self._limbs):
            word = holders.get(index, RDX)
            if index not in holders:
                self.emit("mov", word, self._slot(self._total + index))
            self.emit("cmovb", word, self._slot(upper + index))
            self.emit("mov", _word(RDI, index), word)


class _AdxWriter(_Writer):
    factor = RDX

    def _row(self, addend: Address | None, sums: Sequence[Source], ys: Sequence[Source]) -> None:
        """One flag adds the old sums to the high halves, and the other adds the low halves."""
        zero = RBP
        self._clear(zero)
        self.emit("mov", _LOW, addend or sums[0])
        for index, y in enumerate(ys):
            below = _SUMS[index - 1] if index else _LOW
            if index or addend:
                self.emit("adox", below, sums[index])
            self.emit("mulx", _SUMS[index], RAX, y)
            self.emit("adcx", below, RAX)
        if addend or len(ys) > 1:
            self.emit("adox", _SUMS[len(ys) - 1], zero)
        self.emit("adcx", _SUMS[len(ys) - 1], zero)


class _ClassicWriter(_Writer):
    factor = RBP

    def _row(self, addend: Address | None, sums: Sequence[Source], ys: Sequence[Source]) -> None:
        self.emit("mov", _LOW, addend or sums[0])
        for index, y in enumerate(ys):
            self.emit("mov", RAX, y)
            self.emit("mul", self.factor)
            if index or addend:
                self.emit("add", RAX, sums[index])
                self.emit("adc", RDX, _ZERO)
            self.emit("add", _SUMS[index - 1] if index else _LOW, RAX)
            self.emit("adc", RDX, _ZERO)
            self.emit("mov", _SUMS[index], RDX)


def montgomery_product(limbs: int, squares: bool, has_adx: bool) -> Function:
    return (_AdxWriter if has_adx else _ClassicWriter)(limbs, squares).function()
