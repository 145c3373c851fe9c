"""AES's rounds on AVR, with a byte in each register. Bytes are numbered as in FIPS 197: row + 4 * column."""

from collections.abc import Sequence

from limbsmith.generator.ciphers.engine import EngineRequest
from limbsmith.generator.ciphers.fields import AES_INVERSE_SBOX, AES_POLYNOMIAL, AES_SBOX, MIX_COLUMN, multiply
from limbsmith.generator.ir import Immediate, Register
from limbsmith.generator.isa.avr.cipher_listing import INDEX, PAGE, CipherListing, Lookup, page_table
from limbsmith.generator.isa.avr.registers import R
from limbsmith.targets.cipher import BLOCK

ROWS = COLUMNS = range(4)
# Where the block lies after SubBytes and ShiftRows.
BOXED = R[:BLOCK]
SPARE = (R[16], R[17], R[19], R[20], R[21])
# Where it lies after MixColumns. Each row but the first takes registers of the row above, so SubBytes can bring
# the rows back from the last to the first, and ShiftRows costs nothing.
MIXED = [
    register
    for column in COLUMNS
    for register in (
        SPARE[column],
        BOXED[4 * column],
        BOXED[4 * column - 3] if column else SPARE[4],
        BOXED[4 * column + 2],
    )
]


def shifted(place: int, direction: int = 1) -> int:
    """Where ShiftRows, or its inverse, takes a byte."""
    return (place - 4 * direction * (place % 4)) % BLOCK


def shares(row: int, byte: Register, doubled: Register) -> list[Sequence[Register]]:
    """What a byte in this row adds to each row of its column in MixColumns."""
    multiples = {1: [byte], 2: [doubled], 3: [byte, doubled]}
    return [multiples[MIX_COLUMN[(other - row) % 4]] for other in ROWS]


class AesRounds(CipherListing):
    def __init__(self, request: EngineRequest) -> None:
        super().__init__(request)
        self.sbox = page_table(request, "sbox", AES_SBOX)
        self._doubles = page_table(request, "doubles", lambda x: multiply(x, 2))
        # Decryption doubles so often that the table takes less flash than the masks.
        self._doubles_by_mask = request.compact and (request.streams or self._doubles.in_ram)

    def sub_bytes(self, key: int) -> None:
        self.comment("AddRoundKey, SubBytes and ShiftRows")
        self.reach(key, BLOCK)
        self.look_up(self.sbox, (Lookup(BOXED[shifted(at)], [MIXED[at]], key + at) for at in range(BLOCK)))

    def inverse_sub_bytes(self) -> None:
        self.comment("InvShiftRows and InvSubBytes")
        table = page_table(self.request, "inverse_sbox", AES_INVERSE_SBOX)
        self.look_up(table, (Lookup(BOXED[shifted(at, -1)], [MIXED[at]], None) for at in range(BLOCK)))

    def double_index(self, target: Register) -> None:
        if not self._doubles_by_mask:
            self.read(target, self._doubles)
            return
        if target is not INDEX:
            self.emit("mov", target, INDEX)
        self.emit("lsl", target)
        self.emit("sbc", PAGE, PAGE)
        self.emit("andi", PAGE, Immediate(AES_POLYNOMIAL & 0xFF))
        self.add(target, PAGE)
        self.forget_page()

    def double(self, target: Register, source: Register) -> None:
        self.emit("mov", INDEX, source)
        self.double_index(target)

    def mix_column(self, column: int) -> None:
        """Three doublings, eleven additions and two moves. With p = a + b, q = c + d and e = a + c:

        row 0 = 2p + (b + q)    row 1 = row 0 + p + 2e
        row 2 = 2q + (d + p)    row 3 = row 2 + q + 2e    and e = (b + q) + (d + p).
        """
        a, b, c, d = BOXED[4 * column : 4 * column + 4]
        first, _, third, _ = MIXED[4 * column : 4 * column + 4]
        self.add(a, b)
        self.add(c, d)
        self.add(b, c)
        self.double(third, c)
        self.double(first, a)
        self.add(first, b)
        self.add(INDEX, d)
        self.add(third, INDEX)
        self.add(INDEX, b)
        self.double_index(INDEX)
        self.add(a, first, INDEX)
        self.add(c, third, INDEX)

    def mix_columns(self) -> None:
        self.comment("MixColumns")
        for column in COLUMNS:
            self.mix_column(column)

    def inverse_mix_columns(self) -> None:
        self.comment("InvMixColumns is MixColumns after a multiplication by 4x^2 + 5")
        for column in COLUMNS:
            for row in ROWS[:2]:
                pair = BOXED[4 * column + row], BOXED[4 * column + row + 2]
                self.form_index(Lookup(INDEX, pair, None))
                self.double_index(INDEX)
                self.double_index(INDEX)
                for register in pair:
                    self.add(register, INDEX)
        self.mix_columns()
