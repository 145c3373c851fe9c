"""Runs an arithmetic lifter on a case, and evaluates its graph."""

import contextlib
import math
import random

from forms.bench import CONSTANTS, MIXED
from forms.subject import MOST_STEPS, Subject
from limbsmith.targets.contract import Contract
from limbsmith.verify.families import family_for
from limbsmith.verify.general.lifters import general_lifter
from limbsmith.verify.general.machine import resolved
from limbsmith.verify.graph import LOGIC, Pointer, Wire
from limbsmith.verify.lifter import CODE
from limbsmith.verify.memory import STACK, TABLE

# A lifter's attributes that hold one flag each. `tested` holds the result that the zero flag describes.
FLAGS = {"carry": "carry", "overflow": "overflow", "negative": "negative", "_transfer_bit": "T"}


class _FinishedError(Exception):
    pass


def evaluate(nodes, values):
    """Adds the value of each wire that the nodes make."""
    for node in nodes:
        terms = [factor * math.prod(values[wire] for wire in wires) for factor, wires in node.terms]
        if node.operation == "split":
            rest, values[node.low] = divmod(sum(terms), 1 << node.low.bits)
            values[node.high] = node.high_sign * rest
        else:
            values[node.low] = sum(terms) if node.operation == "exact" else LOGIC[node.operation](*terms)


class Arithmetic(Subject):
    def __init__(self, bench):
        self._contract = Contract("forms", "add", 8 * bench.core.array_bytes, 8 * bench.core.word)
        kind, self._decode = self._lifter_and_decoder(bench)
        super().__init__(bench, kind)
        self._starts = {}

    def _lifter_and_decoder(self, bench):
        family = family_for(bench.target)
        return family.lifter, family.decoder(bench.image)

    def _constant_at(self, address, size):
        segments = self.bench.image.segments
        places = ((each.content[: each.stored_bytes], address - each.address) for each in segments)
        return next((content[at : at + size] for content, at in places if 0 <= at < len(content)), b"")

    def claims(self, case, start, end):
        def decode(address):
            if address == end:
                raise _FinishedError
            return self._decode(address)

        lifter = self.watched(self._contract, self.bench.target, decode)
        lifter.memory.read_table = self._constant_at
        values = self._load(lifter, case)
        with contextlib.suppress(_FinishedError):
            lifter.run(start, MOST_STEPS)
        given, held = len(values), list(self._held(lifter))
        evaluate(lifter.graph.nodes, values)
        # The prover relies on the bounds of every wire.
        most = getattr(lifter.graph, "most", lambda wire: (1 << wire.bits) - 1)
        for wire, value in list(values.items())[given:]:
            assert 0 <= value <= most(wire) < 1 << wire.bits, f"{value:#x} is out of bounds in {lifter.trace}"
        claims = []
        for name, field, datum in held:
            if isinstance(datum, int | Wire):
                value = values[datum] if isinstance(datum, Wire) else datum
                claims.append((name, field, int(value == 0) if name == "zero" else value))
            elif isinstance(datum, Pointer) and field.bits > 1 and datum.region in (CODE, TABLE, *self.bench.origins):
                claims.append((name, field, (self._address(datum) >> 8 * datum.part) % (1 << field.bits)))
        return claims

    def _address(self, pointer):
        if pointer.region == CODE:
            return {"avr": pointer.offset // 2, "thumb": pointer.offset | 1}.get(self.bench.target.isa, pointer.offset)
        return pointer.offset if pointer.region == TABLE else self.bench.address(pointer.region, pointer.offset)

    def _keys(self, lifter):
        """Each register's name, and its key in the lifter."""
        names = self.bench.core.registers
        keys = names if isinstance(lifter.registers, dict) else range(len(lifter.registers))
        return zip(names, keys, strict=False)

    def _start(self, case):
        """A datum for each name or limb, and the value of each wire among them."""
        bench, core, rng = self.bench, self.bench.core, random.Random(case.state)
        data, values = {}, {}

        def shown(value, bits):
            if case.mode == CONSTANTS or (case.mode == MIXED and rng.getrandbits(1)):
                return value
            narrow = case.mode == MIXED and rng.getrandbits(1)
            values[wire := Wire(max(value.bit_length(), 1) if narrow else bits)] = value
            return wire

        fields = {name: bench.fields[name] for name in (*core.registers, *core.flags)}
        fields |= {("out", at): bench.cell("out", at, core.word) for at in range(0, core.array_bytes, core.word)}
        for index in range(core.vectors):
            fields |= {(index, lane): bench.fields[f"ymm{index}"].part(64 * lane, 64) for lane in (0, 1)}
        data = {name: shown(field.of(case.state), field.bits) for name, field in fields.items()}
        zero, negative = (fields[name].of(case.state) for name in ("zero", "negative"))
        data["tested"] = shown(1 - zero | negative << 8 * core.word - 1, 8 * core.word)
        for region, names in core.pointers.items():
            data |= {name: Pointer(region, bench.aims[region], part) for part, name in enumerate(names)}
        return data, values

    def _load(self, lifter, case):
        if case not in self._starts:
            self._starts[case] = self._start(case)
        (data, values), core = self._starts[case], self.bench.core
        for name, key in self._keys(lifter):
            lifter.registers[key] = data[name]
        for attribute, name in (FLAGS | {"tested": "tested"}).items():
            if hasattr(lifter, attribute):
                setattr(lifter, attribute, data[name])
        for index in range(core.vectors):
            lifter._vectors[f"xmm{index}"] = data[index, 0], data[index, 1]
        values = dict(values)
        for at, wire in zip(range(0, core.array_bytes, core.word), lifter.inputs["a"], strict=True):
            lifter.memory._cells["out"][at] = core.word, data["out", at]
            values[wire] = self.bench.cell("a", at, core.word).of(case.state)
        return values

    def _held(self, lifter):
        bench, core, fields = self.bench, self.bench.core, self.bench.fields
        yield from ((name, fields[name], lifter.registers[key]) for name, key in self._keys(lifter))
        for attribute, name in (FLAGS | {"tested": "zero"}).items():
            if hasattr(lifter, attribute):
                yield name, fields[name], resolved(getattr(lifter, attribute))
        if "interrupts" in fields:
            yield "interrupts", fields["interrupts"], int(not lifter._interrupts_masked)
        for part, name in enumerate(core.pointers[STACK]):
            yield name, fields[name], Pointer(STACK, lifter.memory.stack_floor + bench.aims[STACK], part)
        for index in range(core.vectors):
            for lane, datum in enumerate(lifter._vectors[f"xmm{index}"]):
                yield (f"xmm{index}", lane), fields[f"ymm{index}"].part(64 * lane, 64), datum
        for region in bench.origins:
            for at, (size, datum) in lifter.memory._cells[region].items():
                # The frame does not hold what the caller passed on the stack.
                if region != STACK or at < 0:
                    yield (region, at), bench.cell(region, at, size), datum


class General(Arithmetic):
    """The lifter for other people's code."""

    def _lifter_and_decoder(self, bench):
        lifter = general_lifter(self._contract, bench.target, bench.image)
        return type(lifter), lifter._decode
