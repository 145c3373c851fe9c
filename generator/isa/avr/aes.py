"""AES on AVR, from tables. The kernels read the standard round keys.

A cache holds what the rest of the counter and the round key add to a byte. It then takes the round key's place in the
next SubBytes, so adding it is free.
"""

from collections.abc import Callable, Sequence

from limbsmith.generator.ciphers.engine import Engine, EngineRequest, engine_of
from limbsmith.generator.ir import Address, Immediate, Register
from limbsmith.generator.isa.avr.aes_rounds import BOXED, MIXED, ROWS, SPARE, AesRounds, shares, shifted
from limbsmith.generator.isa.avr.cipher_listing import BATCHES, IN, OUT, STATE, Lookup, Routine
from limbsmith.generator.isa.avr.pointers import add_to_pointer
from limbsmith.generator.isa.avr.registers import PRODUCT_HIGH, PRODUCT_LOW, R, X, Y, Z, argument, high
from limbsmith.targets.cipher import (
    AES,
    BLOCK,
    DECRYPT,
    ENCRYPT,
    FILL,
    HEADER_BYTES,
    LAST_COUNTER_BYTE,
    REFRESH,
    ROUNDS,
    ROUNDS_AT,
    RUN,
    RUN_TABLED,
    SUBSTITUTE,
    Design,
    schedule_bytes,
)

_METHOD = "table"
_FEWEST_ROUNDS, _MOST_ROUNDS = min(ROUNDS[AES].values()), max(ROUNDS[AES].values())
# With rd0, the cache is the first three columns after the first key. From rd1 on, it opens with the first column after
# round 1. The other columns follow, after round 2's SubBytes (rd1), or else the whole block after round 2.
_CACHE_BYTES = {"none": 0, "rd0": 12, "rd1": BLOCK, "rd2": 4 + BLOCK, "rd1+": 4 + BLOCK}
_FIRST_COLUMN_AT, _REST_AT = HEADER_BYTES, HEADER_BYTES + 4
# An entry of rd1+ is the first column after round 2's SubBytes.
_ENTRY_BYTES = 4
_FIRST_COLUMN = SPARE[:4]
_OTHER_COLUMNS = [BOXED[shifted(place)] for place in range(4, BLOCK)]
# The count of batches waits on the stack.
_ROUNDS_LEFT = BATCHES


def engines(request: EngineRequest) -> list[Engine]:
    cache = request.cache if request.streams else "none"
    keys_at, entry_bytes = HEADER_BYTES + _CACHE_BYTES[cache], _ENTRY_BYTES * (cache == "rd1+")
    design = request.design(
        _METHOD,
        state_bytes=keys_at + schedule_bytes(AES, _MOST_ROUNDS) + 256 * entry_bytes,
        keys_at=keys_at,
        cache=cache,
        entry_bytes=entry_bytes,
        lookups=request.lookups,
    )
    writers: dict[str, Callable[[_Kernel], Routine]] = {
        SUBSTITUTE: lambda kernel: kernel.substitute(kernel.sbox),
        ENCRYPT: _Kernel.encrypt,
        DECRYPT: _Kernel.decrypt,
        REFRESH: _Kernel.refresh,
        RUN: _Kernel.run,
        FILL: _Kernel.fill,
        RUN_TABLED: lambda kernel: kernel.run(tabled=True),
    }
    routines = {role: writers[role](_Kernel(request, design)) for role in design.roles}
    return [engine_of(_METHOD, design, request.target, routines)]


class _Kernel(AesRounds):
    def __init__(self, request: EngineRequest, design: Design) -> None:
        super().__init__(request)
        self._design = design

    def _key(self, number: int) -> int:
        return self._design.keys_at + BLOCK * number

    def encrypt(self) -> Routine:
        self.take_state()
        self.emit("movw", X, IN)
        self.read_block(MIXED)
        self._finish(0, unrolled=False)
        return self.routine()

    def decrypt(self) -> Routine:
        self.take_state()
        self.emit("movw", X, IN)
        self.load(_ROUNDS_LEFT, ROUNDS_AT)
        self.comment("Keys are counted back from the last, which lies 16 bytes a round further on")
        self.emit("mov", SPARE[0], _ROUNDS_LEFT)
        self.emit("swap", SPARE[0])
        self.emit("add", Y, SPARE[0])
        self.emit("adc", high(Y), R[1])
        self.read_block(MIXED)
        self.aim(self._key(-1))
        self.add_key(MIXED, self._key(0))
        self.label("round")
        self.inverse_sub_bytes()
        self.add_key(BOXED, self._key(-1))
        self.emit("dec", _ROUNDS_LEFT)
        self.emit("brne", self.ahead("mix"))
        self.emit("rjmp", self.ahead("done"))
        self.label("mix")
        self.inverse_mix_columns()
        self.aim(self._key(-2))
        self.emit("rjmp", self.behind("round"))
        self.label("done")
        self.emit("movw", Z, OUT)
        self.write_block(BOXED, None, SPARE)
        return self.routine()

    def run(self, tabled: bool = False) -> Routine:
        starts = {"none": self._start_plain, "rd0": self._start_rd0, "rd1": self._start_rd1}
        self.emit("movw", X, IN)
        with self.each_batch():
            self.take_state()
            boxed_rounds = self._start_tabled() if tabled else starts.get(self._design.cache, self._start_rd2)()
            self._finish(boxed_rounds, unrolled=not self.request.compact)
            self.emit("movw", OUT, Z)
        return self.routine()

    def _finish(self, done: int, unrolled: bool) -> None:
        """After SubBytes of `done` rounds. The last round in the code is a loop, which longer keys take more often."""
        looped = _FEWEST_ROUNDS - 1 if unrolled else done
        self.load(_ROUNDS_LEFT, ROUNDS_AT)
        if looped:
            self.emit("subi", _ROUNDS_LEFT, Immediate(looped))
        for number in range(done, looped):
            if number:
                self.mix_columns()
            self.sub_bytes(self._key(number))
        # The loop moves Y before SubBytes, and leaves the last key within reach.
        self.reach(self._key(looped - 1) if looped else 0, 2 * BLOCK)
        if not looped:
            self.emit("rjmp", self.ahead("first round"))
        self.label("round")
        self.mix_columns()
        self.code += add_to_pointer(Y, BLOCK)
        self.aimed_at += BLOCK * bool(looped)
        if not looped:
            self.label("first round")
        self.sub_bytes(self._key(looped))
        self.emit("dec", _ROUNDS_LEFT)
        self.repeat_unless_zero("round")
        self.emit("movw", Z, OUT)
        self.write_block(BOXED, self._key(looped + 1), SPARE)

    # Each start returns how many rounds it has taken through SubBytes.

    def _start_plain(self) -> int:
        self.load_all(MIXED, 0)
        self.advance_counter(MIXED[LAST_COUNTER_BYTE])
        return 0

    def _start_rd0(self) -> int:
        self.comment("Round 1, with three columns from the cache")
        cached = _CACHE_BYTES["rd0"]
        self.load_all(SPARE[:4], cached)
        self.advance_counter(SPARE[3])
        lookups = [Lookup(BOXED[shifted(place)], [], HEADER_BYTES + place) for place in range(cached)]
        for place, byte in enumerate(SPARE[:4], cached):
            lookups.append(Lookup(BOXED[shifted(place)], [byte], self._key(0) + place))
        self.look_up(self.sbox, lookups)
        return 1

    def _start_rd1(self) -> int:
        self._first_column([BOXED[shifted(row)] for row in ROWS])
        self.load_all(_OTHER_COLUMNS, _REST_AT)
        return 2

    def _start_rd2(self) -> int:
        self._first_column(_FIRST_COLUMN)
        return self._spread_first_column()

    def _start_tabled(self) -> int:
        self._aim_at_entry()
        for row in ROWS:
            self.emit("ldd", _FIRST_COLUMN[row], Address(Z, row))
        return self._spread_first_column()

    def _first_column(self, targets: Sequence[Register]) -> None:
        self.comment("The counter's last byte reaches only the first column of round 1")
        byte, doubled = SPARE[4], SPARE[3]
        self.load(byte, LAST_COUNTER_BYTE)
        self.advance_counter(byte)
        self.look_up(self.sbox, [Lookup(byte, [byte], self._key(0) + LAST_COUNTER_BYTE)])
        self.double(doubled, byte)
        sources = shares(LAST_COUNTER_BYTE % 4, byte, doubled)
        self.look_up(self.sbox, (Lookup(targets[row], sources[row], _FIRST_COLUMN_AT + row) for row in ROWS))

    def _spread_first_column(self) -> int:
        self.comment("Each byte of that column reaches one column of round 2")
        lookups = []
        for row, byte in enumerate(_FIRST_COLUMN):
            top = shifted(row) - row
            self.double(doubled := BOXED[shifted(top + row)], byte)
            for place, sources in enumerate(shares(row, byte, doubled), top):
                lookups.append(Lookup(BOXED[shifted(place)], sources, _REST_AT + place))
        self.look_up(self.sbox, lookups)
        return 3

    def _aim_at_entry(self) -> None:
        """Points Z at the counter's entry in the table, and advances the counter."""
        size, byte = SPARE[:2]
        self.load(byte, LAST_COUNTER_BYTE)
        self.advance_counter(byte)
        self.emit("ldi", size, Immediate(_ENTRY_BYTES))
        self.emit("mul", byte, size)
        self.emit("movw", Z, STATE)
        self.emit("add", Z, PRODUCT_LOW)
        self.emit("adc", high(Z), PRODUCT_HIGH)
        self.code += add_to_pointer(Z, self._design.table_at)
        self.forget_page()

    def refresh(self) -> Routine:
        """MixColumns is linear, so the bytes that vary are left out as zeros."""
        self.take_state()
        if self._design.cache == "rd0":
            for place in range(_CACHE_BYTES["rd0"]):
                self.load(SPARE[-1], place)
                self.add_key(SPARE[-1:], self._key(0) + place)
                self.store(HEADER_BYTES + place, SPARE[-1])
            return self.routine()
        self.load_all(MIXED, 0)
        self._call_sub_bytes(0)
        self._call_mix_columns(without=[LAST_COUNTER_BYTE])
        self._cache(_FIRST_COLUMN_AT, MIXED[:4], 1)
        self._call_sub_bytes(1)
        if self._design.cache == "rd1":
            self.take_state()
            self.store_all(_REST_AT, _OTHER_COLUMNS)
        else:
            self._call_mix_columns(without=ROWS)
            self._cache(_REST_AT, MIXED, 2)
        return self.routine()

    def _cache(self, offset: int, registers: Sequence[Register], key_number: int) -> None:
        self.add_key(registers, self._key(key_number))
        self.take_state()
        self.store_all(offset, registers)

    def _call_sub_bytes(self, key_number: int) -> None:
        def body() -> None:
            self.forget_page()
            self.sub_bytes(self.aimed_at)
            self.emit("ret")

        self.aim(self._key(key_number))
        self.emit("rcall", self.subroutine("SubBytes", body))

    def _call_mix_columns(self, without: Sequence[int]) -> None:
        def body() -> None:
            self.forget_page()
            self.mix_columns()
            self.emit("ret")

        for place in without:
            self.emit("clr", BOXED[shifted(place)])
        self.emit("rcall", self.subroutine("MixColumns", body))

    def fill(self) -> Routine:
        diagonal = [place for place in range(BLOCK) if shifted(place) < 4]
        self.take_state()
        self.emit("mov", BATCHES, argument(1))
        with self.each_batch():
            for place in diagonal:
                self.load(byte := BOXED[shifted(place)], place)
                self.look_up(self.sbox, [Lookup(byte, [byte], self._key(0) + place)])
            self.mix_column(0)
            # The multiplication for the entry's address overwrites the first column's registers.
            entry = BOXED[4:8]
            self.look_up(self.sbox, (Lookup(entry[row], [MIXED[row]], self._key(1) + row) for row in ROWS))
            self._aim_at_entry()
            for row in ROWS:
                self.emit("std", Address(Z, row), entry[row])
        return self.routine()
