"""A kernel's C file, as the proof reads it."""

import hashlib
from collections.abc import Sequence

from limbsmith.targets.contract import Contract
from limbsmith.targets.target import Target
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.image import Image
from limbsmith.verify.isa.c.lifter import CLifter, require_heading
from limbsmith.verify.isa.c.source import Source, Syntax, read_source
from limbsmith.verify.lifter import Lifter, UnsupportedError
from limbsmith.verify.program import Program
from limbsmith.verify.verdict import KernelVerdict

INT_WIDTHS = (32, 16)


class CProgram(Program):
    def __init__(self, contract: Contract, target: Target, image: Image) -> None:
        name = f"{contract.symbol}.c"
        self._source = read_source(name, image.sources.get(name, ""))
        if contract.symbol not in self._source.functions:
            raise NotProvedError("instructions", f"{name} does not define this symbol")
        for function in self._source.functions:
            # Compilers call functions such as memcpy where the text does not.
            if function != contract.symbol and not function.startswith(f"{contract.symbol}__"):
                raise NotProvedError("instructions", f"{name} also defines {function}, which is no helper")
        # They have no statements here, so their addresses are below zero.
        self.neighbours = {
            ~index: _declared_kernel(declaration, self._source, image)
            for index, declaration in enumerate(self._source.declarations)
        }
        self._target = target
        self._tokens = " ".join(" ".join(self._source.lines).split())
        self.entry = self._source.functions[contract.symbol]
        self.helpers = self._source.functions

    def lifters(self, contract: Contract) -> Sequence[Lifter]:
        return [CLifter(contract, self._target, self._source, bits, self.neighbours) for bits in INT_WIDTHS]

    def place(self, address: int) -> str:
        return f"'{self._source.decode(address)}' at {self._source.place(address)}"

    def measure(self, verdict: KernelVerdict, lifter: Lifter) -> None:
        """Cycles, flash and stack are up to the compiler. The hash leaves out the comments and the layout."""
        verdict.sha256 = hashlib.sha256(self._tokens.encode()).hexdigest()


def _declared_kernel(declaration: Syntax, source: Source, image: Image) -> Contract:
    kernel = image.kernels.get(declaration.name)
    if kernel is None or declaration.name in source.functions:
        raise NotProvedError("instructions", f"{source.name} declares {declaration.name}, which is no other kernel")
    try:
        require_heading(declaration, kernel)
    except UnsupportedError:
        raise NotProvedError("abi", f"{source.name} declares {declaration.name} in a way of its own") from None
    return kernel
