"""The few SSE2 instructions that a table lookup uses. A vector register is two lanes of 64 bits."""

from limbsmith.targets.contract import Contract
from limbsmith.targets.target import Target
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.graph import Datum, Logic, Unknown
from limbsmith.verify.isa.x86.lifter import X86Lifter
from limbsmith.verify.lifter import Decoder, UnsupportedError

_NAMES = [f"xmm{index}" for index in range(16)]
_IN_MEMORY = "xmmword ptr "
Lanes = tuple[Datum, Datum]


class VectorLifter(X86Lifter):
    """None of these touches the flags, and System V has a callee keep no vector register.

    Only MOVDQU may name memory: the others fault unless the address is a multiple of 16, which no contract promises.
    """

    def __init__(self, contract: Contract, target: Target, decode: Decoder) -> None:
        super().__init__(contract, target, decode)
        self._forget_vectors("on entry")

    def _forget_vectors(self, when: str) -> None:
        self._vectors: dict[str, Lanes] = {x: (Unknown(f"{x} {when}"), Unknown(f"{x} {when}")) for x in _NAMES}

    def hand_over(self, count: int) -> list[Datum]:
        self._forget_vectors("after a call")
        return super().hand_over(count)

    def _vector(self, name: str) -> str:
        if name not in self._vectors:
            raise UnsupportedError
        if "long-mode" not in self.target.core.features:
            raise NotProvedError("instructions", f"this needs SSE2, which {self.target.name} may not have")
        return name

    def _lanes(self, name: str) -> Lanes:
        return self._vectors[self._vector(name)]

    def _lane_addresses(self, operand: str) -> Lanes:
        address = self._address(operand.removeprefix(_IN_MEMORY))
        return address, self.moved(address, 8)

    def op_movdqa(self, target: str, source: str) -> None:
        self._vectors[self._vector(target)] = self._lanes(source)

    def op_movdqu(self, target: str, source: str) -> None:
        if target.startswith(_IN_MEMORY):
            for address, lane in zip(self._lane_addresses(target), self._lanes(source), strict=True):
                self.memory.store(address, 8, lane)
        elif source.startswith(_IN_MEMORY):
            low, high = (self.memory.load(address, 8) for address in self._lane_addresses(source))
            self._vectors[self._vector(target)] = low, high
        else:
            self.op_movdqa(target, source)

    def op_movq(self, target: str, source: str) -> None:
        self._vectors[self._vector(target)] = self._whole(source), 0

    def op_punpcklqdq(self, target: str, source: str) -> None:
        self._vectors[target] = self._lanes(target)[0], self._lanes(source)[0]

    def _lane_logic(self, operation: Logic, target: str, source: str) -> None:
        pairs = zip(self._lanes(target), self._lanes(source), strict=True)
        low, high = (self.graph.logic(operation, x, y, 64) for x, y in pairs)
        self._vectors[target] = low, high

    def op_pand(self, target: str, source: str) -> None:
        self._lane_logic("and", target, source)

    def op_por(self, target: str, source: str) -> None:
        self._lane_logic("or", target, source)

    def op_pxor(self, target: str, source: str) -> None:
        self._lane_logic("xor", target, source)
