"""The Thumb instructions that compilers and people use, beyond those of generated kernels."""

import functools
import re

import capstone

from limbsmith.targets.contract import Contract
from limbsmith.targets.target import Target
from limbsmith.verify.decoding import split_operands
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.general.graph import Partial
from limbsmith.verify.general.machine import OPPOSITES, Deferred, GeneralLifter, resolved
from limbsmith.verify.graph import Datum, Logic, Unknown
from limbsmith.verify.image import Image
from limbsmith.verify.isa.thumb.lifter import ThumbLifter
from limbsmith.verify.isa.thumb.sums import Sums, Term
from limbsmith.verify.isa.thumb.syntax import LR, SETS_FLAGS, lacks, listed
from limbsmith.verify.lifter import Decoded, Decoder, UnsupportedError, number

_ADDRESS = re.compile(r"\[(\w+)(?:, (#?-?\w+)(?:, (lsl #[123]))?)?](!?)")
_IT = re.compile("it[te]{0,3}")
# These take one cycle whether or not their condition holds.
_ONE_CYCLE = re.compile(
    "(add|adc|sub|sbc|rsb|and|orr|orn|eor|bic|mov|mvn|lsl|lsr|asr|ror)s?|addw|subw|mov[wt]|cm[pn]|tst|teq|[us]xt[bh]|nop"
)

# These show whether their condition held.
_SEEN = re.compile(r"(ld|st)[rm]\w*|push|pop|bl?x?")


def stateless_decoder(image: Image) -> Decoder:
    """Each instruction as it reads outside an IT block. Capstone would remember blocks that control never entered."""

    def fresh() -> capstone.Cs:
        return capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)

    engine = fresh()

    @functools.cache
    def decode(address: int) -> Decoded | None:
        nonlocal engine
        for _, size, mnemonic, operands in list(engine.disasm_lite(image.code_at(address, 4), address, 1)):
            if mnemonic.startswith("it"):
                engine = fresh()
            return Decoded(address, size, mnemonic, split_operands(operands)) if address % 2 == 0 else None
        return None

    return decode


class _PlainSums(Sums):
    """The graph itself keeps track of ranges and cuts."""

    def word(self, *terms: Term) -> tuple[Datum, Datum]:
        return self._graph.split(terms, 32)

    def cut(self, datum: Datum, bits: int) -> tuple[Datum, Datum]:
        return self._graph.split(((1, datum),), bits)

    def logic(self, operation: Logic, x: Datum, y: Datum, limb_bits: int) -> Datum:
        return self._graph.logic(operation, x, y, 32)


class GeneralThumbLifter(GeneralLifter, ThumbLifter):
    pointer_bits = 32

    def __init__(self, contract: Contract, target: Target, decode: Decoder) -> None:
        super().__init__(contract, target, decode)
        self._sums = _PlainSums(self.graph)
        # The conditions of what is left of an IT block.
        self._block: list[str] = []

    def perform(self, step: Decoded) -> None:
        name = step.mnemonic.removesuffix(".w")
        is_block = _IT.fullmatch(name)
        needs = "umaal" if name in ("uxtah", "uxtab") else "cbz" if is_block else name
        if lacks(self._features, needs, step.size):
            raise NotProvedError("instructions", f"{self.target.cpu} does not have this instruction")
        is_branch = name[0] == "b" and name[1:] in OPPOSITES
        if self._block:
            if is_block or is_branch or name in ("cbz", "cbnz"):
                raise UnsupportedError
            self._perform_in_block(step, name, self.condition(self._block.pop(0)))
        elif is_block and len(step.operands) == 1 and (condition := step.operands[0]) in OPPOSITES:
            self._block = [condition if letter == "t" else OPPOSITES[condition] for letter in name[1:]]
        elif is_branch and len(step.operands) == 1:
            self._branch(step.operands[0], self.holds(name[1:]))
        else:
            super().perform(step)

    def _perform_in_block(self, step: Decoded, name: str, holds: Datum) -> None:
        if step.size == 2 and SETS_FLAGS.fullmatch(name):
            # In a block the short encodings leave the flags alone, and that of MOVS between registers is unpredictable.
            if name == "movs" and not step.operands[-1].startswith("#"):
                raise UnsupportedError
            step = step._replace(mnemonic=name[:-1])
        if isinstance(holds, int) or not _ONE_CYCLE.fullmatch(name) or step.operands[:1] in (("pc",), ("sp",)):
            if not isinstance(holds, int) and not (_SEEN.fullmatch(name) or step.operands[:1] == ("pc",)):
                raise UnsupportedError
            following = self.next_address
            if self.known(holds):
                super().perform(step)
            elif not hasattr(self, "op_" + (name[:-1] if SETS_FLAGS.fullmatch(name) else name)):
                # An unknown instruction may run whatever its condition, as BKPT does.
                raise UnsupportedError
            if self._block and self.next_address != following:
                raise UnsupportedError
            return
        registers, flags = list(self.registers), self._flags()
        super().perform(step)
        self.registers[:] = (self.graph.choose(holds, *pair) for pair in zip(registers, self.registers, strict=True))

        def either(old: Datum, new: Datum) -> Datum:
            if old is new:
                return old
            return Deferred("a conditional flag", lambda: self.graph.choose(holds, resolved(old), resolved(new)))

        self.carry, tested, self.negative, self.overflow = map(either, flags, self._flags())
        self.tested = resolved(tested)

    def _flags(self) -> tuple[Datum, Datum, Datum, Datum]:
        return self.carry, self.tested, self.negative, self.overflow

    def borrow(self) -> Datum:
        return self.graph.invert(resolved(self.carry), 1)

    # Operands

    def _set(self, name: str, datum: Datum) -> None:
        super()._set(name, datum)
        if self._sets_flags:
            self.note_sign(datum, 32)

    def _shifted(self, kind: str, datum: Datum, amount_text: str) -> Datum:
        amount = self._get(amount_text)
        if not isinstance(amount, int) or not 0 < amount < 32:
            raise UnsupportedError
        result, self._shifter_carry = self.shifted(kind, datum, amount, 32)
        return result

    def _shift(self, kind: str, target: str, operands: tuple[str, ...]) -> None:
        if len(operands) not in (1, 2):
            raise UnsupportedError
        source, amount = (target, *operands)[-2:]
        self._set_logical(target, self._shifted(kind, self._get(source), amount))

    def op_lsl(self, target: str, *operands: str) -> None:
        self._shift("lsl", target, operands)

    def op_lsr(self, target: str, *operands: str) -> None:
        self._shift("lsr", target, operands)

    def op_asr(self, target: str, *operands: str) -> None:
        self._shift("asr", target, operands)

    def op_ror(self, target: str, *operands: str) -> None:
        self._shift("ror", target, operands)

    # Arithmetic

    def _sum(self, x: Datum, y: Datum, carry: Datum, negate: bool) -> Datum:
        carry = self.graph.invert(resolved(carry), 1) if negate else resolved(carry)
        result, carry_out = self.sum_of(x, y, carry, 32, negate)
        if self._sets_flags:
            self.carry, self.tested = self.graph.invert(carry_out, 1) if negate else carry_out, result
            self.note_sign(result, 32)
            self.note_overflow(x, y, result, carry_out, 32)
        return result

    def op_cmn(self, x: str, y: str, *shift: str) -> None:
        self._sets_flags = True
        self._sum(self._get(x), self._flexible(y, *shift), 0, negate=False)

    def _long_multiply(self, low: str, high: str, x: str, y: str, *addends: Datum, onto: Datum | None = None) -> None:
        factors = self._get(x), self._get(y)
        if "early-multiply" in self._features and any(isinstance(factor, Unknown) for factor in factors):
            raise UnsupportedError
        super()._long_multiply(low, high, x, y, *addends, onto=onto)

    # Bits

    def _test(self, operation: Logic, x: str, operands: tuple[str, ...]) -> None:
        self.tested = self.graph.logic(operation, self._get(x), self._flexible(*operands), 32)
        self.carry = self._shifter_carry
        self.note_sign(self.tested, 32)

    def op_tst(self, x: str, y: str, *shift: str) -> None:
        self._test("and", x, (y, *shift))

    def op_teq(self, x: str, y: str, *shift: str) -> None:
        self._test("xor", x, (y, *shift))

    def op_orn(self, target: str, *operands: str) -> None:
        self._logic("or", target, operands, invert=True)

    def op_uxtb(self, target: str, source: str) -> None:
        self._set(target, self.low_bits(self._get(source), 8))

    def op_sxtb(self, target: str, source: str) -> None:
        self._set(target, self.sign_extended(self.low_bits(self._get(source), 8), 8, 32))

    def op_uxtah(self, target: str, addend: str, source: str) -> None:
        self._set(target, self._sum(self._get(addend), self.low_bits(self._get(source), 16), 0, negate=False))

    def op_uxtab(self, target: str, addend: str, source: str) -> None:
        self._set(target, self._sum(self._get(addend), self.low_bits(self._get(source), 8), 0, negate=False))

    def _field(self, source: str, lowest: str, width: str) -> tuple[Datum, int]:
        start, bits = number(lowest[1:]), number(width[1:])
        if start + bits > 32:
            raise UnsupportedError
        word = self._get(source)
        return self.low_bits(self._sums.cut(word, start)[1] if start else word, bits), bits

    def op_ubfx(self, target: str, source: str, lowest: str, width: str) -> None:
        self._set(target, self._field(source, lowest, width)[0])

    def op_sbfx(self, target: str, source: str, lowest: str, width: str) -> None:
        self._set(target, self.sign_extended(*self._field(source, lowest, width), 32))

    def op_bfi(self, target: str, source: str, lowest: str, width: str) -> None:
        field, bits = self._field(source, "#0", width)
        start, old = number(lowest[1:]), self._get(target)
        if start + bits > 32:
            raise UnsupportedError
        below = self.low_bits(old, start) if start else 0
        above = self._sums.cut(old, start + bits)[1] if start + bits < 32 else 0
        word = self.graph.exact(((1, below), (1 << start, field), (1 << start + bits, above)), 32)
        self._set(target, Partial(word.origin, field, bits) if isinstance(word, Unknown) and not start else word)

    # Moving data

    def _literal_base(self) -> int:
        return self.graph.address + 4 & ~3

    def op_adr(self, target: str, offset: str) -> None:
        self._set(target, self.moved(self._literal_base(), number(offset.removeprefix("#"))))

    def _indexed(self, names: list[str], operand: str, after: str | None, writing: bool, size: int = 4) -> None:
        match = _ADDRESS.fullmatch(operand)
        if not match or ((match[4] or after) and match[1] in (*names, "pc")):
            raise UnsupportedError
        name, offset, shift, before = match.groups()
        base = self._literal_base() if name == "pc" else self._get(name)
        address = self._sum(base, self._flexible(offset or "#0", *[shift] * bool(shift)), 0, negate=False)
        if before:
            self._set(name, address)
        self._transfer(names, address, writing, size)
        if after:
            self._set(name, self._sum(base, self._get(after), 0, negate=False))

    def op_ldrb(self, target: str, address: str, after: str | None = None) -> None:
        self._indexed([target], address, after, writing=False, size=1)

    def op_strb(self, source: str, address: str, after: str | None = None) -> None:
        self._indexed([source], address, after, writing=True, size=1)

    def _multiple_below(self, base: str, listing: str, writing: bool) -> None:
        names, name = listed(listing), base.removesuffix("!")
        if name != base and name in names:
            raise UnsupportedError
        address = self.moved(self._get(name), -4 * len(names))
        if name != base:
            self._set(name, address)
        self._transfer(names, address, writing)

    def op_ldmdb(self, base: str, listing: str) -> None:
        self._multiple_below(base, listing, writing=False)

    def op_stmdb(self, base: str, listing: str) -> None:
        self._multiple_below(base, listing, writing=True)

    def op_mov(self, target: str, source: str, *shift: str) -> None:
        if target == "pc" and not shift:
            self.return_to(self._get(source), self._on_entry[LR])
        else:
            super().op_mov(target, source, *shift)
