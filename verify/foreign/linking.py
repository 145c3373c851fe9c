"""Turns the user's file into a linked ELF file in a scratch folder."""

import contextlib
import re
from pathlib import Path

from elftools.elf.elffile import ELFFile

from limbsmith.targets.errors import BadInputError
from limbsmith.targets.target import Target
from limbsmith.verify.elf_files import parsing, read_bytes, read_elf
from limbsmith.verify.toolchain import BuildError, Toolchain, run_tool

# A symbol that nothing defines matters only if the function reaches it, which the relocations that are kept will show.
_LINK_FLAGS = ("-Wl,--unresolved-symbols=ignore-all,--emit-relocs,--no-warn-mismatch",)


def linked_copy(path: Path, target: Target, toolchain: Toolchain, folder: Path) -> Path:
    """Tools see only absolute paths, which they cannot take for options."""
    if path.suffix in (".c", ".cc", ".cpp"):
        raise BadInputError(
            f"{path} is not assembly or an ELF file; compile it as your build does, and give the object."
        )
    given, linked = folder / "given.o", folder / "linked.elf"
    content = read_bytes(path)
    if path.suffix in (".S", ".s", ".sx") and not content.startswith(b"\x7fELF"):
        _assemble(path, toolchain, given)
        try:
            elf = read_elf(given, target)
        except BadInputError as error:
            raise BadInputError(str(error).replace(str(given), str(path))) from None
    else:
        elf = read_elf(path, target)
        given.write_bytes(content)
    if elf["e_type"] != "ET_REL":
        return given.rename(linked)
    with parsing(path):
        given.write_bytes(_without_hidden_references(elf, given.read_bytes()))
    try:
        toolchain.link_objects([given], linked, "0", _LINK_FLAGS)
    except BuildError as error:
        raise BadInputError(f"{path} does not link for {target.name}: {error}".replace(str(given), str(path))) from None
    return linked


def _without_hidden_references(elf: ELFFile, content: bytes) -> bytes:
    """No flag makes the linker pass over an undefined symbol that is hidden."""
    changed, visibility = bytearray(content), 13 if elf.elfclass == 32 else 5
    for table in elf.iter_sections("SHT_SYMTAB"):
        for index, symbol in enumerate(table.iter_symbols()):
            if symbol["st_shndx"] == "SHN_UNDEF":
                changed[table["sh_offset"] + index * table["sh_entsize"] + visibility] = 0
    return bytes(changed)


def _assemble(path: Path, toolchain: Toolchain, output: Path) -> None:
    source = path.absolute()
    command = toolchain.tool("gcc"), *toolchain.chip_flags, f"-I{source.parent}", "-c", str(source), "-o", str(output)
    # Line numbers are refused where the source brings its own, as a compiler's output may.
    if not re.search(rb"^\s*\.loc\s", read_bytes(path), re.MULTILINE):
        with contextlib.suppress(BuildError):
            run_tool(*command, "-g", "-Wa,--gdwarf-2")
            return
    try:
        run_tool(*command)
    except BuildError as error:
        raise BadInputError(f"{path} does not assemble: {str(error).replace(f'{source.parent}/', '')}") from None
