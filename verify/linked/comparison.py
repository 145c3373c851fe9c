"""Holds one linked copy to its piece: the same bytes, and each address leading to the proved kernel or table."""

from collections.abc import Callable, Container
from dataclasses import dataclass

from limbsmith.verify.linked import avr, thumb
from limbsmith.verify.linked.firmware import Firmware
from limbsmith.verify.linked.pieces import DifferenceError, Piece, Reference
from limbsmith.verify.linked.relocations import KINDS, Site

CHANGED = "differs from the proved bytes"


@dataclass
class Comparison:
    firmware: Firmware
    piece: Piece
    address: int
    # The pieces that are compared too. Nothing else may be referred to.
    known: Container[str]
    # Whether the proof allowed a call of this kernel to change r12.
    may_change_r12: Callable[[str], bool]
    flash: int | None
    # Set by `run`.
    relaxed: bool = False
    has_veneers: bool = False

    def run(self) -> None:
        """Raises DifferenceError."""
        if self.firmware.machine == "EM_AVR" and self.piece.is_code:
            self._compare_avr_code()
            return
        start = 0
        for offset, reference in sorted(self.piece.references.items()):
            self._require_same(start, offset, self.address + start)
            if self.firmware.machine == "EM_ARM" and reference.kind in thumb.BRANCHES:
                start = offset + self._compare_thumb_call(offset, reference)
            else:
                start = offset + self._compare_field(offset, reference, self.address + offset)
        self._require_same(start, len(self.piece.content), self.address + start)

    def _require_same(self, start: int, stop: int, place: int) -> None:
        expected, found = self.piece.content[start:stop], self.firmware.read(place, stop - start)
        if found != expected:
            same = next((at for at, byte in enumerate(found) if byte != expected[at]), len(found))
            raise self._changed(start + same, place + same)

    def _changed(self, offset: int, place: int) -> DifferenceError:
        return DifferenceError(f"{CHANGED} at offset {offset} (address {place:#x})")

    def _values(self, reference: Reference) -> list[int]:
        if reference.symbol is None:
            return [self.address + reference.inside]
        if reference.symbol not in self.known:
            raise DifferenceError(f"refers to {reference.symbol or 'a local section'}, which is no kernel or table")
        if definitions := self.firmware.definitions(reference.symbol):
            return [each.value for each in definitions]
        raise DifferenceError(f"needs {reference.symbol}, which the firmware's symbols do not name")

    def _word_at(self, offset: int, place: int, size: int) -> tuple[int, int]:
        """The assembler's, and the firmware's."""
        found = self.firmware.read(place, size)
        if len(found) != size:
            raise self._changed(offset, place)
        return int.from_bytes(self.piece.content[offset : offset + size], "little"), int.from_bytes(found, "little")

    def _compare_field(self, offset: int, reference: Reference, place: int) -> int:
        kind = KINDS[self.firmware.machine].get(reference.kind)
        if kind is None or (self.firmware.machine == "EM_AVR" and reference.symbol is None):
            raise DifferenceError(f"has a relocation of type {reference.kind} at offset {offset}, which is not checked")
        field, found = self._word_at(offset, place, kind.size)
        if all(found != kind.fill(Site(field, value, reference.addend, place)) for value in self._values(reference)):
            wanted = reference.symbol or "its own code"
            raise DifferenceError(f"does not lead to {wanted} at offset {offset} (address {place:#x})")
        return kind.size

    def _misdirected(self, offset: int, wanted: str | None, destination: int) -> DifferenceError:
        reached = self.firmware.name_at(destination)
        return DifferenceError(f"goes to {reached} at offset {offset}, not to {wanted or 'the proved place'}")

    def _compare_thumb_call(self, offset: int, reference: Reference) -> int:
        place = self.address + offset
        field, found = self._word_at(offset, place, 4)
        if (field ^ found) & thumb.OPCODE_MASK:
            raise self._changed(offset, place)
        wanted = [(value & ~1) + thumb.branch_distance(field) + 4 for value in self._values(reference)]
        destination = (place + 4 + thumb.branch_distance(found)) % (1 << 32)
        if destination not in wanted and reference.symbol and (veneer := thumb.veneer_at(self.firmware, destination)):
            if veneer.changes_r12 and not self.may_change_r12(reference.symbol):
                raise DifferenceError(f"calls {reference.symbol} through a veneer that changes r12, which it may need")
            destination, self.has_veneers = veneer.destination, True
        if destination not in wanted:
            raise self._misdirected(offset, reference.symbol, destination)
        return 4

    def _compare_avr_code(self) -> None:
        content, offset, place = self.piece.content, 0, self.address
        # Where each instruction went, and each branch's offset with its linked destination.
        moved: dict[int, int] = {}
        branches: list[tuple[int, avr.Branch, int]] = []
        skippable = False
        while offset < len(content):
            moved[offset] = place
            code = content[offset : offset + 4]
            if (branch := avr.branch_in(code, offset)) is None:
                size = 4 if avr.has_address_word(code) else 2
                for part in range(0, size, 2):
                    self._compare_avr_word(offset + part, place + part)
                offset, place = offset + size, place + size
            else:
                found = avr.branch_in(self.firmware.read(place, 4), place)
                # A call before a return may become a jump, and the return may then go if nothing else reaches it.
                ends = content.startswith(avr.RETURN, offset + branch.size)
                actions = (avr.CALL, avr.JUMP) if ends and branch.action == avr.CALL else (branch.action,)
                if found is None or found.action not in actions:
                    raise self._changed(offset, place)
                branches.append((offset, branch, found.destination))
                self.relaxed |= (found.action, found.size) != (branch.action, branch.size)
                offset, place = offset + branch.size, place + found.size
                if ends and found.action == avr.JUMP and not skippable and self.firmware.read(place, 2) != avr.RETURN:
                    offset += len(avr.RETURN)
            skippable = avr.skips(code)
        for offset, branch, destination in branches:
            self._compare_avr_destination(offset, branch, destination, moved)

    def _compare_avr_word(self, offset: int, place: int) -> None:
        if reference := self.piece.references.get(offset):
            self._compare_field(offset, reference, place)
        else:
            self._require_same(offset, offset + 2, place)

    def _compare_avr_destination(self, offset: int, branch: avr.Branch, reached: int, moved: dict[int, int]) -> None:
        reference = self.piece.references.get(offset)
        if reference is None:
            # An absolute address that no relocation follows stays as it is.
            wanted = [branch.destination if branch.size == 4 else moved.get(branch.destination)]
        elif reference.kind not in avr.BRANCHES or (reference.symbol and reference.addend):
            raise DifferenceError(f"has a branch at offset {offset} whose relocation is not checked")
        elif reference.symbol is None:
            wanted = [moved.get(reference.inside + (reference.addend or 0))]
        else:
            wanted = [*self._values(reference)]
        # The program counter wraps around a flash whose size is a power of two.
        if self.flash and self.flash.bit_count() == 1 and reached < 0:
            reached += self.flash
        if reached not in wanted:
            raise self._misdirected(offset, reference.symbol if reference else None, reached)
