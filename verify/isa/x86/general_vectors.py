"""The SSE2 instructions with which compilers clear, copy and select limbs."""

from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.graph import Datum, Logic, Pointer
from limbsmith.verify.isa.x86.vectors import Lanes, VectorLifter
from limbsmith.verify.lifter import UnsupportedError, number
from limbsmith.verify.memory import STACK

_IN_MEMORY = "xmmword ptr "


class GeneralVectors(VectorLifter):
    def _require_aligned(self, operand: str) -> None:
        """On entry the stack pointer is 8 past a multiple of 16."""
        address = self._lane_addresses(operand)[0]
        if isinstance(address, Pointer):
            aligned = address.region == STACK and address.offset % 16 == 8
        else:
            aligned = not isinstance(address, int) or address % 16 == 0
        if not aligned:
            raise NotProvedError("memory", "the address may not be a multiple of 16")

    def _source(self, operand: str) -> Lanes:
        if not operand.startswith(_IN_MEMORY):
            return self._lanes(operand)
        self._require_aligned(operand)
        low, high = (self.memory.load(address, 8) for address in self._lane_addresses(operand))
        return low, high

    def op_movdqa(self, target: str, source: str) -> None:
        if target.startswith(_IN_MEMORY):
            self._require_aligned(target)
            self.op_movdqu(target, source)
        else:
            self._vectors[self._vector(target)] = self._source(source)

    op_movaps = op_movdqa
    op_movups = VectorLifter.op_movdqu

    def op_movq(self, target: str, source: str) -> None:
        lane = self._lanes(source)[0] if source in self._vectors else self._get(source, 64)
        if target in self._vectors:
            self._vectors[self._vector(target)] = lane, 0
        elif self._width(target) == 64 and source in self._vectors:
            self._set(target, lane)
        else:
            raise UnsupportedError

    def op_movd(self, target: str, source: str) -> None:
        self._vectors[self._vector(target)] = self._get(source, 32), 0

    def op_movhps(self, target: str, source: str) -> None:
        if target in self._vectors:
            self._vectors[target] = self._lanes(target)[0], self._get(source, 64)
        else:
            self._set(target, self._lanes(source)[1])

    def op_pshufd(self, target: str, source: str, order: str) -> None:
        lanes, picks = self._source(source), [number(order) >> shift & 3 for shift in (0, 2, 4, 6)]

        def lane(low: int, high: int) -> Datum:
            if (low % 2, high) == (0, low + 1):
                return lanes[low // 2]
            first, second = (self.graph.split(((1, lanes[pick // 2]),), 32)[pick % 2] for pick in (low, high))
            return self.graph.exact(((1, first), (1 << 32, second)), 64)

        self._vectors[self._vector(target)] = lane(*picks[:2]), lane(*picks[2:])

    def _lane_logic(self, operation: Logic, target: str, source: str) -> None:
        pairs = zip(self._lanes(target), self._source(source), strict=True)
        low, high = (self.graph.logic(operation, x, y, 64) for x, y in pairs)
        self._vectors[target] = low, high

    def op_pandn(self, target: str, source: str) -> None:
        pairs = zip(self._lanes(target), self._source(source), strict=True)
        low, high = (self.graph.logic("and", self.graph.invert(x, 64), y, 64) for x, y in pairs)
        self._vectors[target] = low, high

    op_andnps = op_pandn
    op_andps, op_orps, op_xorps = VectorLifter.op_pand, VectorLifter.op_por, VectorLifter.op_pxor
