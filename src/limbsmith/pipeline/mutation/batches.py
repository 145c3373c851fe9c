"""Builds many mutants of one kernel into one image, since starting the tools costs more than a proof."""

import dataclasses
import itertools
import os
import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from limbsmith.generator.kernel import Kernel
from limbsmith.pipeline.linking import source_name
from limbsmith.pipeline.mutation.faults import Mutant
from limbsmith.pipeline.render import render_kernel, render_tables
from limbsmith.targets.cipher import CipherContract
from limbsmith.targets.contract import Contract
from limbsmith.targets.target import Target
from limbsmith.verify.families import family_for, toolchain_for, trusts_compiler
from limbsmith.verify.image import Image, read_image
from limbsmith.verify.isa.c.toolchain import little_endian_target
from limbsmith.verify.toolchain import BuildError

# The x86 driver does not look at saved registers, so each image for it also holds guard.S.
_GUARD = Path(__file__).with_name("guard.S")


def running_target(target: Target) -> Target:
    """C runs in one byte order only."""
    return little_endian_target() if trusts_compiler(target) else target


@dataclass(frozen=True)
class Batch:
    image: Image
    # Each mutant, by its contract in this image.
    mutants: Mapping[Contract, Mutant]
    # The kernel without a fault, if the image has it.
    control: Contract | None


class BatchBuilder:
    """Takes the kernel that is mutated, and then those that it needs."""

    def __init__(self, kernels: Sequence[Kernel], folder: Path) -> None:
        self._contract, self._target = kernels[0].contract, kernels[0].backend.target
        self._folder, self._serial = folder, itertools.count()
        self._contracts = {kernel.contract.symbol: kernel.contract for kernel in kernels}
        self._files = {source_name(each.contract, self._target): render_kernel(each, "", None) for each in kernels}
        self._files |= render_tables(kernels, "")
        # An engine's kernels are proved together under fixed names, so its mutant takes the original's place.
        self.one_at_a_time = isinstance(self._contract, CipherContract)

    def original(self) -> Batch:
        return Batch(self._link(self._files, {}), {}, self._contract)

    def batches(self, mutants: Sequence[Mutant]) -> Iterator[Batch]:
        """Leaves out those that do not assemble."""
        if not mutants:
            return
        named = {self._contract_of(position): mutant for position, mutant in enumerate(mutants)}
        names = {contract: source_name(contract, self._target) for contract in named}
        texts = {names[contract]: self._renamed(mutant.source, contract.symbol) for contract, mutant in named.items()}
        try:
            image = self._link(self._files | texts, {contract.symbol: contract for contract in named})
        except BuildError as error:
            kept = [mutant for contract, mutant in named.items() if names[contract] not in error.args[1]]
            if len(kept) < len(mutants):
                yield from self.batches(kept)
            elif half := len(mutants) // 2:
                yield from itertools.chain(self.batches(mutants[:half]), self.batches(mutants[half:]))
            return
        yield Batch(image, named, None if self.one_at_a_time else self._contract)

    def _contract_of(self, position: int) -> Contract:
        return self._contract if self.one_at_a_time else self._contract.renamed(f"mutant{position}")

    def _renamed(self, source: str, symbol: str) -> str:
        """With its helpers, and with local labels that no other mutant has."""
        source = re.sub(rf"\b{self._contract.symbol}(?=__|\b)", symbol, source)
        return source if self.one_at_a_time else re.sub(r"\.L(?=\w)", f".L{symbol}_", source)

    def _link(self, files: Mapping[str, str], contracts: Mapping[str, Contract]) -> Image:
        """A BuildError's second argument has the files that the tools blamed."""
        machine = running_target(self._target)
        toolchain, stem = toolchain_for(machine), self._folder / f"batch{next(self._serial)}"
        source, output = stem.with_suffix(family_for(self._target).suffix), stem.with_suffix(".elf")
        source.write_text("".join(f'#line 1 "{name}"\n{text}\n' for name, text in files.items()))
        guard = [_GUARD] * (machine.isa == "x86")
        flags = *toolchain.chip_flags, *toolchain.link_flags, "-O0", "-std=c99", "-ffreestanding", "-nostdlib", "-w"
        command: list[str | Path] = [toolchain.tool("gcc"), *flags, f"-Wl,-e,{self._contract.symbol}"]
        command += [source, *guard, "-o", output]
        done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "LC_ALL": "C"})
        if done.returncode:
            raise BuildError(done.stderr, set(re.findall(r"^([\w.]+):[\d:]+ [Ee]rror", done.stderr, re.MULTILINE)))
        return dataclasses.replace(read_image(output), kernels={**self._contracts, **contracts}, sources=files)


def alone(image: Image, contract: Contract) -> Image:
    """Only the code of a kernel that calls no other, which spares the proof decoding its neighbours."""
    start, size = image.symbols[contract.symbol]
    segment = next(each for each in image.segments if 0 <= start - each.address < len(each.content))
    own = dataclasses.replace(segment, address=start, content=image.code_at(start, size), stored_bytes=size)
    return dataclasses.replace(image, segments=[own])
