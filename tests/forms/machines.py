"""Runs a cipher machine on a case, and evaluates its terms. Atom n + 1 stands for bit n of the frame."""

import functools
import operator
import random

from forms.bench import CONSTANTS, MIXED
from forms.subject import MOST_STEPS, Subject
from limbsmith.targets.cipher import IN_FLASH, OUT, STATE, Design
from limbsmith.verify.ciphers.code import code_for
from limbsmith.verify.ciphers.machine import Setting
from limbsmith.verify.ciphers.memory import STACK, Memory
from limbsmith.verify.ciphers.tables import Tables
from limbsmith.verify.ciphers.terms import Terms, constant
from limbsmith.verify.ciphers.values import Count, Piece, Place
from limbsmith.verify.lifter import CODE

_REGIONS = {"a": STATE, "out": OUT, "stack": STACK}
_IN_FRAME = {region: name for name, region in _REGIONS.items()}
# What the machines call a flag, or the result that the zero flag describes.
_FLAGS = {"carry": "carry", "the carry flag": "carry", "T": "T"}
_RESULTS = ("tested", "the result")
_COUNT_BITS = 32


class EvaluatedTerms(Terms):
    """Works out the value of each atom as it is made. One that is made from nothing stays unknown."""

    def restart(self, state, bits):
        tables = self._truth_tables, self._affine_maps
        self.__init__()
        self._truth_tables, self._affine_maps = tables
        self._atoms, self._known, self._true = bits, (2 << bits) - 1, state << 1 | 1

    def value(self, bits):
        if functools.reduce(operator.or_, bits) & ~self._known:
            return None
        return sum(((bit & self._true).bit_count() & 1) << place for place, bit in enumerate(bits))

    def _define(self, inputs, function):
        if (value := self.value(inputs)) is not None:
            self._known |= 1 << self._atoms
            self._true |= function(value) << self._atoms

    def _new_product(self, x, y):
        before, product = self._atoms, super()._new_product(x, y)
        if self._atoms > before and not self._known >> self._atoms:
            self._define((x, y), lambda both: both == 3)
        return product

    def _space(self, basis):
        space = super()._space(basis)
        space.basis = basis
        return space

    def _sum_for(self, space, truth):
        before, term = self._atoms, super()._sum_for(space, truth)
        if self._atoms > before:
            self._define(space.basis, lambda point: space.by_atom[self._atoms + 1][1] >> 255 - point & 1)
        return term


class Cipher(Subject):
    def __init__(self, bench):
        code = code_for(bench.target, bench.image)
        super().__init__(bench, code.machines[0])
        needs = ("ssse3", "sse4.1", "aes", "avx2", "vaes") if bench.core.vectors else ()
        design = Design("forms", "aes", False, 320, 32, needs=needs)
        self._terms = EvaluatedTerms()
        self._setting = Setting(design, bench.target, self._terms, Tables(code.tables, IN_FLASH), code.decode)
        self._atoms = tuple(2 << place for place in range(8 * bench.size))
        self._starts = {}
        self._fields = {name: bench.fields[name] for name in bench.core.registers}
        self._fields |= {key: bench.fields[name] for key, name in _FLAGS.items() if name in bench.fields}
        for index in range(bench.core.vectors):
            for lane, name in enumerate((f"xmm{index}", f"the top of ymm{index}")):
                self._fields[name] = bench.fields[f"ymm{index}"].part(128 * lane, 128)

    def _start(self, case):
        """The machine, and a claim for each register and byte that holds for as long as it is unchanged."""
        bench, core, rng = self.bench, self.bench.core, random.Random(case.state)

        def shown(field):
            if case.mode == CONSTANTS or (case.mode == MIXED and rng.getrandbits(1)):
                return constant(field.of(case.state), field.bits)
            return self._atoms[field.start : field.start + field.bits]

        machine = self.watched(self._setting)
        given = {name: shown(field) for name, field in self._fields.items()}
        (zero,), negative = shown(bench.fields["zero"]), shown(bench.fields["negative"])
        given |= dict.fromkeys(_RESULTS, (zero ^ 1, *[0] * (8 * core.word - 2), *negative))
        wholes = {names: Place(_REGIONS[region], bench.aims[region]) for region, names in core.pointers.items()}
        for names, whole in (wholes | {core.count: Count()}).items():
            given |= {name: Piece(whole, at, 2) if len(names) > 1 else whole for at, name in enumerate(names)}
        machine.registers |= {name: value for name, value in given.items() if name in machine.registers}
        sizes = dict.fromkeys((STATE, OUT), core.array_bytes)
        cells = {
            region: {at: shown(bench.cell(_IN_FRAME[region], at, 1)) for at in range(size)}
            for region, size in sizes.items()
        }
        alignments = dict.fromkeys(sizes, 32 if core.vectors else core.word) | {STACK: core.word}
        machine.memory = Memory(self._terms, cells, sizes, sizes, alignments)
        machine.is_last_batch = self._count(case) == 1
        return machine, {
            name: (value, (name, field, field.of(case.state))) for name, field, value in self._held(machine)
        }

    def _count(self, case):
        return self.bench.fields[self.bench.core.count[0]].of(case.state)

    def _held(self, machine):
        registers = machine.registers
        yield from ((name, field, registers[name]) for name, field in self._fields.items() if name in registers)
        for region, name in _IN_FRAME.items():
            for at, byte in machine.memory.cells[region].items():
                yield (name, at), self.bench.cell(name, at, 1), byte

    def claims(self, case, start, end):
        self._terms.restart(case.state, len(self._atoms))
        if case not in self._starts:
            self._starts[case] = self._start(case)
            self._terms.restart(case.state, len(self._atoms))
        first, unchanged = self._starts[case]
        machine, claims = first.copy(), []
        machine.next_address = start
        for _ in range(MOST_STEPS):
            machine.step()
            if machine.next_address == end:
                break
        for name, field, held in self._held(machine):
            if name in unchanged and unchanged[name][0] is held:
                claims.append(unchanged[name][1])
            elif (value := self._value(held, case)) is not None and (field.bits > 1 or isinstance(held, tuple)):
                assert not isinstance(held, tuple) or len(held) == field.bits, f"{name} has the wrong width"
                bits = min(field.bits, _COUNT_BITS) if isinstance(held, Count) else field.bits
                claims.append((name, field.part(0, bits), value % (1 << bits)))
        return [*claims, *self._status(machine, case)]

    def _status(self, machine, case):
        bench, fields = self.bench, self.bench.fields
        name = next(name for name in _RESULTS if name in machine.registers)
        result = machine.registers[name]
        if (isinstance(result, tuple) or result == Count(-1)) and (value := self._value(result, case)) is not None:
            yield "zero", fields["zero"], int(value == 0)
            if name == "the result" and isinstance(result, tuple):
                yield "negative", fields["negative"], value >> len(result) - 1
        if "interrupts" in fields:
            yield "interrupts", fields["interrupts"], 1 - machine.registers["interrupts masked"][0]
        pointer = bench.address("stack", machine.memory.stack_floor + bench.aims["stack"])
        for part, name in enumerate(bench.core.pointers["stack"]):
            yield name, fields[name], (pointer >> 8 * part) % (1 << fields[name].bits)

    def _value(self, held, case):
        if isinstance(held, tuple):
            return self._terms.value(held)
        if isinstance(held, Piece):
            whole = self._value(held.whole, case)
            beyond = isinstance(held.whole, Count) and 8 * held.index >= _COUNT_BITS
            return None if whole is None or beyond else whole >> 8 * held.index & 0xFF
        if isinstance(held, Count):
            return self._count(case) + held.offset
        if held.region == CODE:
            # The pieces of an AVR return address are only ever compared, and have no order.
            return {"avr": None, "thumb": held.offset | 1}.get(self.bench.target.isa, held.offset)
        return self.bench.address(_IN_FRAME[held.region], held.offset) if held.region in _IN_FRAME else None
