"""A kernel's C# file, as the proof reads it."""

import functools
import hashlib
from collections.abc import Sequence

from limbsmith.targets.contract import Contract
from limbsmith.targets.csharp_names import kernel_constants
from limbsmith.targets.target import Target
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.image import Image
from limbsmith.verify.isa.csharp import primitives
from limbsmith.verify.isa.csharp.lifter import CSharpLifter
from limbsmith.verify.isa.csharp.source import Source, read_source
from limbsmith.verify.isa.csharp.syntax import Heading
from limbsmith.verify.isa.csharp.toolchain import SUFFIX
from limbsmith.verify.lifter import Lifter
from limbsmith.verify.program import Program
from limbsmith.verify.verdict import KernelVerdict


class CSharpProgram(Program):
    """Each other kernel's file is held to the subset by its own proof, so it adds only that kernel and its helpers."""

    def __init__(self, contract: Contract, target: Target, image: Image) -> None:
        self._source = source = read_source(contract.symbol, image.sources.get(contract.symbol + SUFFIX, ""))
        if contract.symbol not in source.functions:
            raise NotProvedError("instructions", f"{source.name} does not define this symbol")
        for method in source.functions:
            if method != contract.symbol and not method.startswith(f"{contract.symbol}__"):
                raise NotProvedError("instructions", f"{source.name} also defines {method}, which is no helper")
        others = tuple(each for each in image.sources.items() if each[0].removesuffix(SUFFIX) not in image.kernels)
        if source.namespace != _checked_namespace(others):
            raise NotProvedError("instructions", f"{source.name} is not in the namespace of {primitives.FILE}")
        if source.constants and source.constants != kernel_constants(contract):
            raise NotProvedError("abi", f"the constants in {source.name} are not those of its contract")
        # They have no statements here, so their addresses are below zero.
        kernels = (kernel for symbol, kernel in image.kernels.items() if symbol not in source.functions)
        self.neighbours = {~index: kernel for index, kernel in enumerate(kernels)}
        self.entry = source.functions[contract.symbol]
        self.helpers = source.functions
        self._target = target
        self._image = image

    def lifters(self, contract: Contract) -> Sequence[Lifter]:
        methods = {kernel.symbol: address for address, kernel in self.neighbours.items()} | self._source.functions
        return [CSharpLifter(contract, self._target, self._source, methods, self._heading_at)]

    def _heading_at(self, address: int) -> Heading:
        if address >= 0:
            return _heading(self._source, address)
        symbol = self.neighbours[address].symbol
        return _kernel_heading(symbol, self._image.sources[symbol + SUFFIX])

    def place(self, address: int) -> str:
        return f"'{self._source.decode(address)}' at {self._source.place(address)}"

    def measure(self, verdict: KernelVerdict, lifter: Lifter) -> None:
        """Cycles, flash and stack are up to the JIT. The hash leaves out the comments and the layout."""
        verdict.sha256 = hashlib.sha256(" ".join(token.text for token in self._source.tokens).encode()).hexdigest()


@functools.lru_cache(maxsize=1)
def _checked_namespace(others: tuple[tuple[str, str], ...]) -> str:
    return primitives.checked_namespace(dict(others))


def _heading(source: Source, address: int) -> Heading:
    heading = source.statements[address][0]
    assert isinstance(heading, Heading)
    return heading


@functools.lru_cache(maxsize=32)
def _kernel_heading(symbol: str, text: str) -> Heading:
    source = read_source(symbol, text)
    return _heading(source, source.functions[symbol])
