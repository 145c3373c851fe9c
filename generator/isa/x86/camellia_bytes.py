"""Affine maps of the bytes in a vector, each as two PSHUFB look-ups in a register: one for each half of a byte."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from limbsmith.generator.backend import Function
from limbsmith.generator.ciphers.engine import EngineRequest
from limbsmith.generator.ciphers.fields import IDENTITY, Affine
from limbsmith.generator.ir import Address, Immediate, Register, Table, TableAddress
from limbsmith.generator.isa.x86.vector_listing import LANE_BYTES, Memory, VectorListing, low_lane

# An index that makes PSHUFB write zero.
NOTHING = 0x80
WORD_BYTES = 4
# The bytes that one byte of a result adds up: where each lies, and the map that it goes through.
Sum = Sequence[tuple[int, Affine]]
_UNFINISHED = Table("", (), 8, 1)


def beyond(address: Address, count: int) -> Address:
    return Address(address.base, address.offset + count)


class ByteListing(VectorListing):
    """One kernel and its constants. Callers own `work` and `spare`, and any method may overwrite the rest."""

    def __init__(self, lanes: int = 1, wide_aes: bool = False) -> None:
        super().__init__(lanes)
        self._wide_aes = wide_aes
        self._constants: dict[tuple[int, ...], int] = {}
        self.work, self.spare = list(self.registers[:8]), self.registers[8:11]
        self._nibble_mask, self._low, self._high, self._image, self._scratch = self.registers[11:]
        self.move(self._nibble_mask, self.constant([0x0F] * LANE_BYTES))

    def constant(self, content: Iterable[int], padding: int = NOTHING) -> TableAddress:
        """A whole vector, or the start of a lane that every lane repeats."""
        row = tuple(content)
        if len(row) <= LANE_BYTES:
            row = (row + (padding,) * (LANE_BYTES - len(row))) * self.lanes
        return TableAddress(_UNFINISHED, self._constants.setdefault(row, len(self._constants) * self.vector_bytes))

    def finished(self, request: EngineRequest, name: str) -> tuple[Function, list[Table]]:
        """Returns from the kernel, with nothing left in the vector registers."""
        self.clear_vectors()
        self.emit("ret")
        content = [byte for row in self._constants for byte in row]
        table = request.table(name, content, 8, self.vector_bytes, indexed=False)
        self.code = [
            step.with_operands(
                *(self.table(table, each.offset) if isinstance(each, TableAddress) else each for each in step.operands)
            )
            for step in self.code
        ]
        return self.routine()

    def load_half(self, target: Register, source: Address) -> None:
        """Eight bytes, and zeros above them."""
        self.vector("movq", low_lane(target), source)

    def load_repeated(self, target: Register, source: Address) -> None:
        """One word, all over the vector."""
        if self.vex:
            self.vector("pbroadcastd", target, source)
        else:
            self.vector("movd", target, source)
            self.vector("pshufd", target, target, Immediate(0))

    def store_repeated(self, target: Address, source: Register) -> None:
        """Each byte of the low lane fills a word, for `load_repeated`."""
        for start in range(0, WORD_BYTES * LANE_BYTES, LANE_BYTES):
            self.shuffle(self._scratch, source, [(start + place) // WORD_BYTES for place in range(LANE_BYTES)])
            self.move(beyond(target, start), low_lane(self._scratch))

    def add_stored(self, target: Register, source: Address) -> None:
        if self.vex:
            self.update("pxor", target, source)
        else:
            self.move(self._scratch, source)
            self.update("pxor", target, self._scratch)

    def shuffle(self, target: Register, source: Register, places: Iterable[int]) -> None:
        self.operate("pshufb", target, source, self.constant(places))

    def last_round(self, mnemonic: str, target: Register, key: Register) -> None:
        """AESENCLAST or AESDECLAST, with a key that is the same in every lane."""
        if self.lanes == 1 or self._wide_aes:
            self.update(mnemonic, target, key)
            return
        upper = low_lane(self._scratch)
        self.emit("vextracti128", upper, target, Immediate(1))
        for lane in low_lane(target), upper:
            self.update(mnemonic, lane, low_lane(key))
        self.emit("vinserti128", target, target, upper, Immediate(1))

    def by_map(self, maps: Sequence[Affine]) -> Iterator[int]:
        """The place of each map that changes anything. Until the next is given, `transform` applies that map."""
        for each in dict.fromkeys(maps):
            if each != IDENTITY:
                for register, table in zip((self._low, self._high), self._nibble_tables(each), strict=True):
                    self.move(register, table)
                yield from (place for place, other in enumerate(maps) if other == each)

    def transform(self, vector: Register) -> None:
        self._split(vector, self._scratch, vector)
        self.operate("pshufb", self._image, self._low, vector)
        self.operate("pshufb", vector, self._high, self._scratch)
        self.update("pxor", vector, self._image)

    def transform_each(self, vectors: Sequence[Register], maps: Sequence[Affine]) -> None:
        for place in self.by_map(maps):
            self.transform(vectors[place])

    def combine(self, target: Register, source: Register, sums: Sequence[Sum], adding: bool = False) -> None:
        """Byte i of the target becomes sum i of the source's bytes, or gains it. The two must differ."""
        places: defaultdict[Affine, list[list[int]]] = defaultdict(lambda: [[] for _ in sums])
        for index, terms in enumerate(sums):
            for place, each in terms:
                places[each][index].append(place)
        if set(places) != {IDENTITY}:
            self._split(self._low, self._high, source)
        for each, rows in places.items():
            image = source if each == IDENTITY else self._image_of(each)
            for turn in range(max(map(len, rows))):
                chosen = [row[turn] if turn < len(row) else NOTHING for row in rows]
                self.shuffle(self._scratch if adding else target, image, chosen)
                if adding:
                    self.update("pxor", target, self._scratch)
                adding = True

    def _image_of(self, each: Affine) -> Register:
        parts = zip((self._image, self._scratch), self._nibble_tables(each), (self._low, self._high), strict=True)
        for register, table, nibbles in parts:
            self.move(register, table)
            self.update("pshufb", register, nibbles)
        self.update("pxor", self._image, self._scratch)
        return self._image

    def _split(self, low: Register, high: Register, source: Register) -> None:
        self.operate("psrlw", high, source, Immediate(4))
        self.operate("pand", low, source, self._nibble_mask)
        self.update("pand", high, self._nibble_mask)

    def _nibble_tables(self, each: Affine) -> tuple[Memory, Memory]:
        nibbles = range(LANE_BYTES)
        return self.constant(map(each, nibbles)), self.constant(each(nibble << 4) ^ each.offset for nibble in nibbles)
