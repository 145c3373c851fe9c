"""Word operations on AVR, whose words are bytes.

Y points at the frame. Pointers live at its start, and Z holds whichever was used last. r26 carries constants.
"""

import functools
from collections.abc import Collection, Iterable

from limbsmith.generator.backend import Function
from limbsmith.generator.ciphers.lowering import Lowering, Place, skipping
from limbsmith.generator.ciphers.program import Name, Op, Program, Routine, Step
from limbsmith.generator.ciphers.tasks import Emit, Kind
from limbsmith.generator.ir import Address, Immediate, Instruction, Register, Symbol, instruction
from limbsmith.generator.isa.avr.backend import find_stack, move_stack
from limbsmith.generator.isa.avr.pointers import REACH, add_to_pointer, frame_address
from limbsmith.generator.isa.avr.registers import CALLEE_SAVED, UPPER, R, Y, Z, argument, high
from limbsmith.targets.target import Target

_LOGIC = {Op.XOR: "eor", Op.AND: "and", Op.OR: "or", Op.ADD: "add"}
_SPARE, _ZERO = R[26], R[1]
_BRANCH_REACH, _JUMP_REACH = 126, 4090
# Stands for Y, as a pointer that Z can be a copy of.
_FRAME = Name()


def lower(program: Program, target: Target) -> Function:
    return _AvrLowering(program).function()


def _plain(mnemonic: str) -> Emit:
    return lambda *registers: [instruction(mnemonic, *registers)]


def _with_constant(op: Op, value: int, target: Register) -> list[Instruction]:
    direct = {Op.COPY: ("ldi", value), Op.AND: ("andi", value), Op.OR: ("ori", value), Op.ADD: ("subi", -value & 0xFF)}
    if op in direct and target in UPPER:
        mnemonic, immediate = direct[op]
        return [instruction(mnemonic, target, Immediate(immediate))]
    return [instruction("ldi", _SPARE, Immediate(value)), instruction(_LOGIC.get(op, "mov"), target, _SPARE)]


def _shifting(left: bool, amount: int, target: Register) -> list[Instruction]:
    nibble = [instruction("swap", target), *_with_constant(Op.AND, 0xF0 if left else 0x0F, target)]
    return nibble * (amount // 4) + [instruction("lsl" if left else "lsr", target)] * (amount % 4)


def _rotating(amount: int, target: Register) -> list[Instruction]:
    """To the right, by the shortest way round."""
    swap = [instruction("swap", target)]
    left = [instruction("lsl", target), instruction("adc", target, _ZERO)]
    right = [
        instruction("bst", target, Immediate(0)),
        instruction("lsr", target),
        instruction("bld", target, Immediate(7)),
    ]
    ways = left * (-amount % 8), right * amount, swap + left * ((4 - amount) % 8), swap + right * ((amount - 4) % 8)
    return min(ways, key=len)


class _AvrLowering(Lowering):
    registers = (*R[18:26], R[27], R[0], *reversed(R[2:18]))

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self._pointers: list[Name] = []
        # While code is emitted: the pointer that Z is a copy of, and how far beyond it Z lies.
        self._in_z: tuple[Name, int] | None = None

    def select(self, step: Step) -> None:
        result = step.results[0] if step.results else None
        match step.op, step.operands:
            case Op.COPY, [Name() as x]:
                self.copy(step.results[0], x)
            case op, [*_, int(value)]:
                self.add(functools.partial(_with_constant, op, value), result, *step.reads, tied=op is not Op.COPY)
            case Op.XOR | Op.AND | Op.OR, _:
                self.add(_plain(_LOGIC[step.op]), result, *step.reads, tied=True, commutes=True)
            case Op.AND_NOT, [Name() as x, Name() as y]:
                self.add(_plain("com"), inverse := Name(), y, tied=True)
                self.add(_plain("and"), result, inverse, x, tied=True)
            case Op.NOT, _:
                self.add(_plain("com"), result, *step.reads, tied=True)
            case Op.SHIFT_LEFT | Op.SHIFT_RIGHT, _:
                self.add(
                    functools.partial(_shifting, step.op is Op.SHIFT_LEFT, step.amount), result, *step.reads, tied=True
                )
            case Op.ROTATE_RIGHT, _:
                self.add(functools.partial(_rotating, step.amount), result, *step.reads, tied=True)
            case Op.LOAD | Op.STORE, [Name() as base, *_]:
                emit = functools.partial(self._access, step.op is Op.STORE, base, step.amount)
                self.add(emit, result, *step.reads[1:], kind=Kind.LOAD if result else Kind.EFFECT)
            case Op.POINT | Op.ENTRY, _:
                self._point(step)
            case Op.LEAVE_IF_ZERO, _:
                self.add(_plain("tst"), None, *step.reads, kind=Kind.LEAVE)
            case _:
                assert step.op is Op.COUNT_DOWN
                self.add(_plain("dec"), result, *step.reads, kind=Kind.LEAVE, tied=True)

    # Pointers

    def forget(self) -> None:
        self._in_z = None

    def _point(self, step: Step) -> None:
        (result,), (base, *added) = step.results, step.reads
        self._pointers += [result] * (result not in self._pointers)

        def emit(*index: Register) -> list[Instruction]:
            code = self._aim(*self._resolved(base, step.amount), reach=0)[0]
            if index and step.size > 1:
                # r0 is an ordinary register here.
                code += [instruction("push", R[0]), instruction("ldi", _SPARE, Immediate(step.size))]
                code += [instruction("mul", _SPARE, *index), instruction("add", Z, R[0])]
                code += [instruction("adc", high(Z), R[1]), instruction("clr", R[1]), instruction("pop", R[0])]
            elif index:
                code += [instruction("add", Z, *index), instruction("adc", high(Z), _ZERO)]
            self._in_z = result, 0
            return code + self._saving(result, Z)

        self.add(emit, None, *added)

    def _home(self, pointer: Name) -> list[Address]:
        start = 2 * self._pointers.index(pointer)
        assert start + 1 < REACH, "too many cursors"
        return [frame_address(start), frame_address(start + 1)]

    def _saving(self, pointer: Name, pair: Register) -> list[Instruction]:
        return [instruction("std", *each) for each in zip(self._home(pointer), (pair, high(pair)), strict=True)]

    def _resolved(self, base: Name, offset: int) -> tuple[Name, int]:
        if base.scratch_at is None:
            return base, offset
        return _FRAME, frame_address(self._scratch_start + base.scratch_at).offset + offset

    def _aim(self, pointer: Name, offset: int, reach: int) -> tuple[list[Instruction], Address]:
        """Code that brings Z within `reach` below this place, and the place's address."""
        code: list[Instruction] = []
        if self._in_z is None or self._in_z[0] is not pointer:
            self._in_z = pointer, 0
            if pointer is _FRAME:
                code.append(instruction("movw", Z, Y))
            else:
                code += (instruction("ldd", *each) for each in zip((Z, high(Z)), self._home(pointer), strict=True))
        if not 0 <= (distance := offset - self._in_z[1]) <= reach:
            self._in_z = pointer, offset - reach // 4
            code += add_to_pointer(Z, distance - reach // 4)
        return code, Address(Z, offset - self._in_z[1])

    def _access(self, stores: bool, base: Name, offset: int, data: Register) -> list[Instruction]:
        pointer, offset = self._resolved(base, offset)
        direct = pointer is _FRAME and offset <= REACH
        code, address = ([], Address(Y, offset)) if direct else self._aim(pointer, offset, REACH)
        return [*code, instruction("std", address, data) if stores else instruction("ldd", data, address)]

    # Control

    def enter(self) -> dict[Name, Register]:
        parameters = self.program.main.parameters
        self._pointers[:0] = [name for name in parameters if name.region]
        return {name: argument(position) for position, name in enumerate(parameters) if not name.region}

    def link(self, routine: Routine) -> None:
        self._pointers += [name for name in routine.parameters if name.region]

    def passed(self, names: Iterable[Name]) -> tuple[Name, ...]:
        return tuple(name for name in names if not name.region)

    def call(self, step: Step, routine: Routine) -> None:
        for parameter, pointer in zip(routine.parameters, step.reads, strict=True):
            if parameter.region:
                self._point(Step(Op.POINT, (parameter,), (pointer,)))
        super().call(step, routine)

    def returning(self, *link: Register) -> list[Instruction]:
        return [instruction("ret")]

    def calling(self, label: Symbol) -> list[Instruction]:
        return [instruction("call", label)]

    def jumping(self, label: Symbol, when_zero: bool | None, distance: int) -> list[Instruction]:
        jump = instruction("rjmp" if distance < _JUMP_REACH else "jmp", label)
        if when_zero is None:
            return [jump]
        if distance < _BRANCH_REACH:
            return [instruction("breq" if when_zero else "brne", label)]
        return skipping("brne" if when_zero else "breq", jump)

    def size(self, step: Instruction) -> int:
        return 4 if step.mnemonic in ("call", "jmp") else 2

    # The frame

    def moving(self, name: Name, target: Place, source: Place) -> list[Instruction]:
        for home, data in (target, source), (source, target):
            if isinstance(home, Address) and isinstance(data, Register):
                return self._access(home is target, _FRAME, home.offset, data)
        return [instruction("mov", target, source)]

    def slot(self, number: int) -> Place:
        return frame_address(2 * len(self._pointers) + number)

    @property
    def _scratch_start(self) -> int:
        return 2 * len(self._pointers) + len(self.traffic)

    def framing(self, touched: Collection[Register]) -> tuple[list[Instruction], list[Instruction], list[str]]:
        saved = [register for register in CALLEE_SAVED if register in (*touched, Y, high(Y))]
        size = self._scratch_start + self.program.scratch_bytes
        entry = [*(instruction("push", register) for register in saved), *find_stack(Y), *move_stack(Y, -size)]
        for position, name in enumerate(self.program.main.parameters):
            entry += self._saving(name, argument(position)) if name.region else []
        leaving = [*move_stack(Y, size), *(instruction("pop", register) for register in reversed(saved))]
        return entry, [*leaving, instruction("ret")], [register.name for register in saved]
