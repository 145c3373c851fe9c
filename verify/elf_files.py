"""Opens an ELF file that came from outside, and says plainly why one cannot be used."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError
from elftools.elf.elffile import ELFFile

from limbsmith.targets.errors import BadInputError
from limbsmith.targets.target import Target

MAX_BYTES = 256 << 20
_MAGIC = b"\x7fELF"
_LOOKALIKES = {
    b"!<arch>": "an archive; take the object out with `ar x`",
    b":": "Intel HEX, which has no symbols; give the ELF file that it was made from",
    b"MZ": "a Windows program",
    b"\xcf\xfa\xed\xfe": "Mach-O",
    b"BC\xc0\xde": "LLVM bitcode; build it without -flto",
}
_MACHINES = {
    ("EM_AVR", 32): "AVR",
    ("EM_ARM", 32): "Arm",
    ("EM_X86_64", 64): "x86-64",
    ("EM_X86_64", 32): "x32",
    ("EM_386", 32): "i386",
    ("EM_AARCH64", 64): "AArch64",
}
# By Tag_CPU_arch: the name, and the shipped cores that lack some of its instructions.
_V6M = ("cortex-m0", "cortex-m0plus")
_V7M = (*_V6M, "cortex-m3", "cortex-m4", "cortex-m7")
_ARM_ARCHITECTURES = {
    10: ("Armv7-M", _V6M),
    13: ("Armv7E-M", (*_V6M, "cortex-m3")),
    16: ("Armv8-M Baseline", _V7M),
    17: ("Armv8-M Mainline", _V7M),
    21: ("Armv8.1-M", _V7M),
}
# In e_flags. avr6 has a three-byte program counter, and from 100 on come AVRtiny and XMEGA.
_AVR_ARCHITECTURE, _AVR6, _FIRST_OTHER_AVR = 0x7F, 6, 100


def read_bytes(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise BadInputError(f"{path} is {'a folder' if path.is_dir() else 'not a regular file'}.")
        if path.stat().st_size > MAX_BYTES:
            raise BadInputError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB.")
        return path.read_bytes()
    except OSError as error:
        raise BadInputError(f"Cannot read {path}: {error.strerror}.") from None


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """pyelftools reads lazily, so any use of a damaged file can fail, and in many ways."""
    try:
        yield
    except (ELFError, ConstructError, ArithmeticError, AssertionError, LookupError, TypeError, ValueError) as error:
        raise BadInputError(f"{path} is a damaged ELF file: {str(error)[:100] or 'it does not parse'}.") from None


def read_elf(path: Path, target: Target) -> ELFFile:
    """An object, program or shared object that is whole and is for the target's core. It is held in memory."""
    content = read_bytes(path)
    if not content.startswith(_MAGIC):
        kinds = (f": it looks like {kind}" for start, kind in _LOOKALIKES.items() if content.startswith(start))
        raise BadInputError(f"{path} is not an ELF file{next(kinds, '' if content else ': it is empty')}.")
    with parsing(path):
        _require_length(path, content, 64 if content[4:5] == b"\2" else 52)
        elf = _whole(path, content)
        if elf["e_type"] not in ("ET_REL", "ET_EXEC", "ET_DYN"):
            raise BadInputError(f"{path} is neither an object nor a linked program.")
        if built_for := _other_core(elf, target):
            raise BadInputError(f"{path} is for another core: it is built for {built_for}, not for {target.name}.")
        if not elf.little_endian:
            raise BadInputError(f"{path} has another byte order: it is big-endian, and {target.name} little-endian.")
    return elf


def _require_length(path: Path, content: bytes, needed: int) -> None:
    if len(content) < needed:
        raise BadInputError(f"{path} is truncated: it has {len(content):,} bytes, and needs at least {needed:,}.")


def _whole(path: Path, content: bytes) -> ELFFile:
    # pyelftools reads the section names as it opens the file, so the tables' ends are found without it.
    word, big = 8 if content[4] == 2 else 4, content[5] == 2

    def field(offset: int, size: int) -> int:
        return int.from_bytes(content[offset : offset + size], "big" if big else "little")

    for table in range(2):
        start, sizes = field(24 + word * (1 + table), word), 30 + 3 * word + 4 * table
        _require_length(path, content, start + field(sizes, 2) * field(sizes + 2, 2))
    elf = ELFFile(io.BytesIO(content))
    for segment in elf.iter_segments("PT_LOAD"):
        _require_length(path, content, segment["p_offset"] + segment["p_filesz"] if segment["p_filesz"] else 0)
    for section in elf.iter_sections():
        if section["sh_type"] not in ("SHT_NOBITS", "SHT_NULL"):
            _require_length(path, content, section["sh_offset"] + section["sh_size"])
    return elf


def _other_core(elf: ELFFile, target: Target) -> str | None:
    """What the file is built for, if the target cannot run that. Code for a lesser core of the family is accepted."""
    machine = _MACHINES.get((elf["e_machine"], elf.elfclass), str(elf["e_machine"]).removeprefix("EM_"))
    x86 = "x86-64" if "long-mode" in target.core.features else "i386"
    if machine != {"avr": "AVR", "thumb": "Arm", "x86": x86}.get(target.isa):
        return machine
    if machine == "AVR":
        number = elf["e_flags"] & _AVR_ARCHITECTURE
        if number >= _FIRST_OTHER_AVR:
            return "XMEGA or AVRtiny"
        return f"avr{number}" if (number == _AVR6) != target.cpu.startswith("atmega256") else None
    if machine == "Arm":
        tags = _arm_attributes(elf)
        if (profile := tags.get("TAG_CPU_ARCH_PROFILE")) in (ord("A"), ord("R")):
            return f"Cortex-{chr(profile)}"
        name, lacking = _ARM_ARCHITECTURES.get(tags.get("TAG_CPU_ARCH", 0), ("", ()))
        return name if target.cpu in lacking else None
    return None


def _arm_attributes(elf: ELFFile) -> dict[str, int]:
    return {
        attribute.tag: attribute.value
        for section in elf.iter_sections("SHT_ARM_ATTRIBUTES")
        for subsection in section.iter_subsections("aeabi")
        for group in subsection.iter_subsubsections()
        for attribute in group.iter_attributes()
    }
