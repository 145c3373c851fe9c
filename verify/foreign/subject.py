"""The function under examination, in the memory image of the linked file that holds it."""

import dataclasses
import difflib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection

from limbsmith.targets.errors import BadInputError, quoted
from limbsmith.verify.elf_files import MAX_BYTES
from limbsmith.verify.image import Image, Segment

# What the image and the contract call the function. Its own name could be anything, or one that the verifier trusts.
ENTRY = "subject"
# Only the loader writes to these.
_RELOCATED_CONSTANTS = (".data.rel.ro", ".got", ".got.plt")
# The dynamic relocations that give a symbol's address or the file's own, by machine.
_ADDRESS_RELOCATIONS = {"EM_X86_64": (1, 6, 7, 8), "EM_386": (6, 7, 8), "EM_ARM": (21, 22, 23)}


class Symbol(NamedTuple):
    name: str
    address: int
    has_thumb_bit: bool
    size: int
    kind: str
    is_local: bool


@dataclass(frozen=True)
class Subject:
    file: Path
    name: str
    image: Image
    symbols: Sequence[Symbol]
    # The place of each reference to something that the file does not define, and its name.
    unresolved: Mapping[int, str]
    # The same for the references that a loader fills in, which are taken to mean the file's own definitions.
    bound: Mapping[int, str]
    # On AVR the linker puts constants among the variables, so that the file cannot tell which is which.
    initialised: Sequence[Segment]
    notes: Sequence[str]

    @property
    def entry(self) -> int:
        return self.image.address_of(ENTRY)

    def require_resolved(self, address: int, size: int) -> None:
        for place in range(address, address + size) if self.unresolved else ():
            if name := self.unresolved.get(place):
                raise BadInputError(
                    f"{quoted(self.name)} needs {quoted(name)}, which is unresolved in {self.file}; "
                    "link the files statically, and give the result."
                )

    def label(self, address: int) -> str:
        """The address, as an offset from the nearest symbol below it, or from the function that holds it."""
        start, size = self.image.symbols[ENTRY]
        if 0 <= address - start < size:
            return f"{self.name}+{address - start:#x}"
        below = (each for each in self.symbols if each.address <= address and not each.name.startswith("$"))
        # The linker's own symbols, which start with an underscore, often share an address with the user's.
        ranked = ((each.address, each.name == self.name, each.name[0] != "_", each.name) for each in below)
        base, _, _, name = max(ranked, default=(0, False, False, ""))
        return f"{name}+{address - base:#x}" if name else hex(address)


def find_subject(elf: ELFFile, linked: Path, file: Path, name: str) -> Subject:
    """`elf` is the file `linked`, which was made from the user's `file`."""
    tables = [*elf.iter_sections("SHT_SYMTAB")] or [*elf.iter_sections("SHT_DYNSYM")]
    entries = [each for table in tables for each in table.iter_symbols() if each.name]
    is_arm, is_avr = elf["e_machine"] == "EM_ARM", elf["e_machine"] == "EM_AVR"
    symbols = []
    for each in entries:
        kind, is_local = each["st_info"]["type"], each["st_info"]["bind"] == "STB_LOCAL"
        if kind not in ("STT_FILE", "STT_SECTION", "STT_TLS") and each["st_shndx"] not in ("SHN_UNDEF", "SHN_ABS"):
            thumb_bit = each["st_value"] & (is_arm and kind == "STT_FUNC")
            address = each["st_value"] - thumb_bit
            symbols.append(Symbol(each.name, address, bool(thumb_bit), each["st_size"], kind, is_local))
    if all(each.name != name for each in symbols):
        mentioned = any(each.name == name and each["st_shndx"] == "SHN_UNDEF" for each in entries)
        raise _missing(file, name, symbols, mentioned)
    symbol = _only(file, [each for each in symbols if each.name == name])
    sections = dict(_sections(elf, file))
    unresolved, bound = _relocate(elf, sections)
    segments = [dataclasses.replace(each, content=bytes(content)) for each, content in sections.items()]
    entry = symbol.address
    pointer_bytes = 2 if is_avr else elf.elfclass // 8
    image = Image(linked, segments, {ENTRY: (entry, symbol.size)}, {}, 0, 0, pointer_bytes=pointer_bytes)
    if symbol.kind == "STT_LOOS":
        raise BadInputError(f"{quoted(name)} in {file} is an ifunc; name the function that it would choose.")
    if symbol.kind == "STT_OBJECT" or not image.code_at(entry, 1):
        raise BadInputError(f"{quoted(name)} in {file} is data, not a function.")
    notes = _thumb_notes(file, symbol, symbols) if is_arm else []
    initialised = [each for each in segments if is_avr and each.writable and each.stored_bytes]
    return Subject(file, name, image, symbols, unresolved, bound, initialised, notes)


def _missing(file: Path, name: str, symbols: Sequence[Symbol], mentioned: bool) -> BadInputError:
    if mentioned:
        return BadInputError(f"{file} refers to {quoted(name)}, but does not define it.")
    if not symbols:
        return BadInputError(f"{file} has no symbols; give a copy that is not stripped.")
    names = sorted({each.name for each in symbols if each.kind != "STT_OBJECT" and not each.name.startswith("$")})
    by_lower_case = {each.lower(): each for each in names}
    near = [by_lower_case[each] for each in difflib.get_close_matches(name[:200].lower(), by_lower_case, n=3)]
    near = near or [each for each in names if name and name in each][:3]
    if near:
        return BadInputError(f"{file} has no symbol {quoted(name)}; did you mean {' or '.join(map(quoted, near))}?")
    listed = [quoted(each) for each in names if not each.startswith("_")]
    advice = f"; it has {', '.join(listed[:8])}{' and more' * (len(listed) > 8)}" if listed else ""
    return BadInputError(f"{file} has no symbol {quoted(name)}{advice}.")


def _only(file: Path, namesakes: Sequence[Symbol]) -> Symbol:
    candidates = [each for each in namesakes if not each.is_local] or namesakes
    if (count := len({each.address for each in candidates})) > 1:
        name = quoted(candidates[0].name)
        raise BadInputError(f"{file} has {count} symbols called {name}; give the object that holds the one you mean.")
    return candidates[0]


def _thumb_notes(file: Path, symbol: Symbol, symbols: Sequence[Symbol]) -> list[str]:
    """Without the Thumb bit, the assembler's mapping symbols say what is at the address."""
    if symbol.has_thumb_bit:
        return []
    marks = [
        (each.address, each.name[:2])
        for each in symbols
        if each.name.startswith("$") and each.address <= symbol.address
    ]
    mark = max(marks, default=(0, "$t"))[1]
    if mark == "$a" or (symbol.kind == "STT_FUNC" and mark != "$t"):
        raise BadInputError(f"{quoted(symbol.name)} in {file} is A32 code, and a Cortex-M runs only Thumb.")
    if mark == "$d":
        raise BadInputError(f"{quoted(symbol.name)} in {file} is data, not a function.")
    return ["The symbol is not marked as a Thumb function, so a call through a pointer would fault. Add .thumb_func."]


def _sections(elf: ELFFile, file: Path) -> Iterator[tuple[Segment, bytearray]]:
    loaded = [each for each in elf.iter_sections() if each["sh_flags"] & SH_FLAGS.SHF_ALLOC and each["sh_size"]]
    if sum(each["sh_size"] for each in loaded) > MAX_BYTES:
        raise BadInputError(f"{file} needs more than the limit of {MAX_BYTES >> 20} MiB of memory.")
    for section in loaded:
        flags = section["sh_flags"]
        if not flags & SH_FLAGS.SHF_TLS:
            stored = 0 if section["sh_type"] == "SHT_NOBITS" else section["sh_size"]
            writable = bool(flags & SH_FLAGS.SHF_WRITE) and section.name not in _RELOCATED_CONSTANTS
            executable = bool(flags & SH_FLAGS.SHF_EXECINSTR)
            yield Segment(section["sh_addr"], b"", stored, executable, writable), bytearray(section.data())


def _relocate(elf: ELFFile, sections: Mapping[Segment, bytearray]) -> tuple[dict[int, str], dict[int, str]]:
    """Does what a loader would, with the file at its own addresses. Returns `unresolved` and `bound`."""
    unresolved, bound, size = {}, {}, elf.elfclass // 8
    for table in elf.iter_sections():
        if not isinstance(table, RelocationSection):
            continue
        is_dynamic = table["sh_flags"] & SH_FLAGS.SHF_ALLOC
        if not is_dynamic and not elf.get_section(table["sh_info"])["sh_flags"] & SH_FLAGS.SHF_ALLOC:
            continue
        names = elf.get_section(table["sh_link"])
        for each in table.iter_relocations():
            place, symbol = each["r_offset"], names.get_symbol(each["r_info_sym"]) if each["r_info_sym"] else None
            if symbol and symbol["st_shndx"] == "SHN_UNDEF":
                unresolved[place] = symbol.name
            elif is_dynamic and each["r_info_type"]:
                plain = each["r_info_type"] in _ADDRESS_RELOCATIONS.get(elf["e_machine"], ())
                if not plain or (symbol and symbol["st_info"]["type"] == "STT_LOOS"):
                    unresolved[place] = symbol.name if symbol else "an ifunc"
                elif symbol or each.is_RELA():
                    if symbol:
                        bound[place] = symbol.name
                    value = (symbol["st_value"] if symbol else 0) + (each["r_addend"] if each.is_RELA() else 0)
                    for segment, content in sections.items():
                        if 0 <= (start := place - segment.address) <= len(content) - size:
                            content[start : start + size] = (value % (1 << 8 * size)).to_bytes(size, "little")
    return unresolved, bound
