"""What the lifters for other people's code share: all four flags, comparisons of pointers, and stricter blame."""

import dataclasses
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from limbsmith.targets.contract import Contract
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.general.graph import DataAddress, SimplifyingGraph
from limbsmith.verify.general.memory import GeneralMemory
from limbsmith.verify.general.steps import joined_steps
from limbsmith.verify.graph import Datum, Graph, Pointer, Unknown, Wire, live_nodes
from limbsmith.verify.lifter import CODE, Lifted, Lifter, UnsupportedError

# By Arm's names. Each condition on the right is the opposite of the one on its left.
OPPOSITES = {"eq": "ne", "lo": "hs", "mi": "pl", "vs": "vc", "hi": "ls", "lt": "ge", "le": "gt"}
OPPOSITES |= {second: first for first, second in OPPOSITES.items()}
_MOST_MASKS = 2


@dataclass(eq=False, slots=True)
class Deferred(Unknown):
    """A flag that is seldom read, and so is worked out only then."""

    compute: Callable[[], Datum]


def resolved(flag: Datum) -> Datum:
    return flag.compute() if isinstance(flag, Deferred) else flag


class GeneralLifter(Lifter):
    """Fails the check "timing" only for what depends on the data, and never for what is merely unknown."""

    graph: SimplifyingGraph
    memory: GeneralMemory
    pointer_bits: int
    budget_check = "instructions"

    def new_state(self, contract: Contract) -> tuple[SimplifyingGraph, GeneralMemory]:
        self.negative: Datum = Unknown("the sign flag on entry")
        self.overflow: Datum = Unknown("the overflow flag on entry")
        # The operands of each subtraction, by its borrow and its result.
        self._compared: dict[tuple[Datum, Datum], tuple[Datum, Datum, int]] = {}
        graph = SimplifyingGraph()
        red_zone = 128 if "long-mode" in self.target.core.features else 0
        return graph, GeneralMemory(contract, graph, self.target.isa, red_zone)

    def call_by_contract(self, destination: int) -> bool:
        """Every call is followed."""
        return False

    def known(self, datum: Datum) -> int:
        if isinstance(datum, DataAddress):
            raise NotProvedError("timing", "the branch depends on the data")
        if isinstance(datum, Unknown | Pointer):
            cause = datum.origin if isinstance(datum, Unknown) else f"the address of {datum.region}"
            raise NotProvedError("instructions", f"the branch depends on {cause}, which the verifier does not know")
        return super().known(datum)

    def return_to(self, destination: Datum, caller: Datum) -> None:
        if isinstance(destination, Wire):
            self.known(destination)
        super().return_to(destination, caller)

    def moved(self, pointer: Datum, amount: int) -> Datum:
        if isinstance(pointer, int):
            return (pointer + amount) % (1 << self.pointer_bits)
        if isinstance(pointer, Pointer) and pointer.region != CODE:
            half = 1 << self.pointer_bits - 1
            return Pointer(pointer.region, (pointer.offset + amount + half) % (2 * half) - half)
        return self.graph.add(pointer, amount % (1 << self.pointer_bits), 0, self.pointer_bits)[0]

    def lifted(self) -> Lifted:
        lifted = Lifter.lifted(self)
        results = [word for word in (*lifted.output, *lifted.result) if isinstance(word, Wire)]
        masks = self._masks(results)[-_MOST_MASKS:] if self.contract.kind.modular else []
        cases = [bit for mask in masks for bit in self.graph.deciding_bits(mask)]
        graph = Graph(joined_steps(self.graph.nodes, [*results, *cases]))
        return dataclasses.replace(lifted, graph=graph, cases=frozenset(cases))

    def _masks(self, results: list[Wire]) -> list[Wire]:
        """The bits that scale a word or a constant, or that go into more sums than a carry does."""
        masks: dict[Wire, None] = {}
        uses = Counter[Wire]()
        for node in live_nodes(self.graph.nodes, results)[0]:
            operands = [(wire, len(wires) > 1 or abs(scale) > 2) for scale, wires in node.terms for wire in wires]
            if any(self.graph.most(wire) > 1 for wire, _ in operands):
                uses.update(wire for wire, _ in operands)
                bits = ((wire, scales) for wire, scales in operands if self.graph.most(wire) == 1)
                masks |= {wire: None for wire, scales in bits if scales or uses[wire] > 2}
        return list(masks)

    def sum_of(self, x: Datum, y: Datum, carry: Datum, bits: int, subtract: bool) -> tuple[Datum, Datum]:
        """x + y + carry and its carry, or x - y - carry and its borrow."""
        result, carry_out = (self.graph.subtract if subtract else self.graph.add)(x, y, carry, bits)
        if bits == self.pointer_bits and isinstance(carry, int):
            if isinstance(y, Pointer) and not subtract:
                x, y = y, x
            if isinstance(x, Pointer) and isinstance(y, int):
                result = self.moved(x, -y - carry if subtract else y + carry)
            elif subtract and isinstance(x, Pointer) and isinstance(y, Pointer) and x.region == y.region != CODE:
                distance = x.offset - y.offset - carry
                result = distance % (1 << bits)
                if self.memory.holds(x) and self.memory.holds(y):
                    carry_out = int(distance < 0)
        if subtract and carry == 0 and isinstance(result, Wire):
            self._compared[carry_out, result] = x, y, bits
        return result, carry_out

    def top_bit(self, word: Datum, bits: int) -> Datum:
        return self.graph.split(((1, word),), bits - 1)[1] if bits > 1 else word

    def note_sign(self, result: Datum, bits: int) -> None:
        self.negative = Deferred("the sign flag", lambda: self.top_bit(result, bits))

    def note_overflow(self, x: Datum, y: Datum, result: Datum, carry_out: Datum, bits: int) -> None:
        """The carries or borrows into the top bit and out of it differ."""

        def overflow() -> Datum:
            flag = carry_out
            for word in (x, y, result):
                flag = self.graph.logic("xor", flag, self.top_bit(word, bits), 1)
            return flag

        self.overflow = Deferred("the overflow flag", overflow)

    def is_zero(self, word: Datum) -> Datum:
        bits = word.bits if isinstance(word, Wire) else 64
        return self.graph.invert(self.graph.subtract(0, word, 0, bits)[1], 1)

    def borrow(self) -> Datum:
        """The carry flag, as a subtraction that borrows would set it."""
        return self.carry

    def condition(self, name: str) -> Datum:
        match name:
            case "eq":
                return self.is_zero(self.tested)
            case "lo":
                return self.borrow()
            case "mi":
                return resolved(self.negative)
            case "vs":
                return resolved(self.overflow)
            case "lt":
                return self.graph.logic("xor", resolved(self.negative), resolved(self.overflow), 1)
            case "le":
                return self.graph.logic("or", self.condition("lt"), self.condition("eq"), 1)
            case "hi" if operands := self._compared.get((self.borrow(), self.tested)):
                x, y, bits = operands
                return self.graph.subtract(y, x, 0, bits)[1]
            case "hi":
                return self.graph.logic("and", self.condition("hs"), self.condition("ne"), 1)
        if name not in OPPOSITES:
            raise UnsupportedError
        return self.graph.invert(self.condition(OPPOSITES[name]), 1)

    def holds(self, condition: str) -> bool:
        return self.known(self.condition(condition)) == 1

    def sign_extended(self, word: Datum, bits: int, wider: int) -> Datum:
        return self.graph.exact(((1, word), ((1 << wider) - (1 << bits), self.top_bit(word, bits))), wider)

    def low_bits(self, word: Datum, bits: int) -> Datum:
        return self.graph.split(((1, word),), bits)[0]

    def shifted(self, kind: str, word: Datum, places: int, bits: int) -> tuple[Datum, Datum]:
        """By Arm's names, and by 1 to `bits` - 1 places. The second result is the last bit out, deferred."""
        cut = bits - places if kind == "lsl" else places
        lower, upper = self.graph.split(((1, word),), cut)
        if kind == "lsl":
            result = self.graph.exact(((1 << places, lower),), bits)
            return result, upper if places == 1 else Deferred("a shift", lambda: self.low_bits(upper, 1))
        if kind == "asr":
            upper = self.graph.exact(((1, upper), ((1 << bits) - (1 << bits - cut), self.top_bit(word, bits))), bits)
        elif kind == "ror":
            upper = self.graph.exact(((1, upper), (1 << bits - cut, lower)), bits)
        elif kind != "lsr":
            raise UnsupportedError
        return upper, lower if places == 1 else Deferred("a shift", lambda: self.top_bit(lower, places))
