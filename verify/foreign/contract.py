"""A kernel's contract, with the ways in which other people's functions differ in how they are called."""

import dataclasses
import re
from dataclasses import dataclass

from limbsmith.targets.contract import MODULUS, Contract, Operation
from limbsmith.targets.errors import BadInputError, quoted

# -1/N modulo one limb, as Montgomery's reduction takes it.
INVERSE = "n0"
IGNORED = "_"
# As many as avr-gcc passes in registers.
MAX_ARGUMENTS = 9
_BARE_MODULUS, _INVERSE_POINTER = "n", "n0_pointer"


@dataclass(frozen=True)
class ForeignContract(Contract):
    order: tuple[str | int, ...] = ()
    # The input that `out` holds on entry, and that has no argument of its own.
    updates: str | None = None
    may_overlap: bool = True
    # How much of the returned register counts. Zero for none of it.
    result_bits: int = 0
    inverse_by_value: bool = False

    @property
    def plain(self) -> Contract:
        """What is computed, however it is called."""
        return Contract(**{field.name: getattr(self, field.name) for field in dataclasses.fields(Contract)})

    @property
    def kind(self) -> Operation:
        kind = super().kind
        returns = kind.returns if self.result_bits else "void"
        return dataclasses.replace(kind, in_place=kind.in_place and self.may_overlap, returns=returns)

    @property
    def in_place_inputs(self) -> tuple[str, ...]:
        return tuple(name for name in super().in_place_inputs if name != self.updates)

    @property
    def byte_result(self) -> bool:
        return self.result_bits == 8

    @property
    def arrays(self) -> dict[str, int]:
        """Where N and its inverse come apart, they are two arrays, so that a read past either is seen."""
        return super().arrays | ({MODULUS: self.limbs, INVERSE: 1} if INVERSE in self.order else {})

    @property
    def arguments(self) -> tuple[str | int, ...]:
        return self.order

    @property
    def by_value(self) -> tuple[str, ...]:
        return (INVERSE,) if self.inverse_by_value else ()

    @property
    def drops_carry(self) -> bool:
        return self.operation in ("add", "sub") and not self.result_bits

    @property
    def equation(self) -> str:
        if self.drops_carry:
            return f"out = a {'+' if self.operation == 'add' else '-'} b mod 2^{self.limbs * self.limb_bits}"
        return super().equation.replace(" * 2^-0 ", " ")

    @property
    def precondition(self) -> str:
        if INVERSE not in self.order:
            return super().precondition
        return f"{self.plain.without_constants().precondition}; {INVERSE} is -1/N mod 2^{self.limb_bits}"

    @property
    def overlap(self) -> str:
        if not self.updates:
            return super().overlap
        others = [name for name in self.kind.inputs if name != self.updates]
        rule = "may be the same pointer as" if self.in_place_inputs else "must not overlap"
        return f"out holds {self.updates} on entry" + "".join(f", and {rule} {name}" for name in others)


def called_as(
    contract: Contract, arguments: str | None, word_bits: int, may_overlap: bool, result_bits: int
) -> ForeignContract:
    """`arguments` is the text of --arguments. `word_bits` is the size of a pointer."""
    words = list(map(str, contract.arguments)) if arguments is None else arguments.replace(" ", "").lower().split(",")
    if len(words) > MAX_ARGUMENTS:
        raise BadInputError(f"--arguments lists {len(words)} arguments, and the limit is {MAX_ARGUMENTS}.")
    meanings = _meanings(contract)
    order: list[str | int] = []
    updates = None
    for word in words:
        if re.fullmatch(r"0x[0-9a-f]{1,16}|0|[1-9][0-9]{0,19}", word):
            if int(word, 0) >> word_bits:
                raise BadInputError(f"The argument {word} does not fit the target's {word_bits}-bit word.")
            order.append(int(word, 0))
            continue
        if word not in meanings:
            choices = ", ".join(meanings)
            raise BadInputError(
                f"{quoted(word)} is no argument of this {contract.operation}; use {choices} or a number."
            )
        order.append(meanings[word])
        updates = word.partition("=")[2] or updates
    for name in (*contract.arguments, INVERSE):
        times = order.count(name) + (name == updates)
        if times > 1 or (times == 0 and name != INVERSE):
            raise BadInputError(f"--arguments {'repeats' if times else 'lacks'} {name}.")
    if INVERSE in order and _BARE_MODULUS not in words:
        raise BadInputError(f"'{MODULUS}' already holds -1/N; with '{INVERSE}', call the modulus '{_BARE_MODULUS}'.")
    if _BARE_MODULUS in words:
        contract = dataclasses.replace(contract, inverse_limbs=int(INVERSE in order))
    return ForeignContract(
        **vars(contract),
        order=tuple(order),
        updates=updates,
        may_overlap=may_overlap,
        result_bits=result_bits,
        inverse_by_value=INVERSE in words,
    )


def _meanings(contract: Contract) -> dict[str, str]:
    """Each word that --arguments may hold, and the argument that it stands for."""
    meanings = {str(name): str(name) for name in contract.arguments}
    if contract.kind.output_width >= contract.kind.input_width:
        meanings |= {f"out={name}": "out" for name in contract.kind.inputs}
    if contract.runtime_modulus:
        meanings |= {_BARE_MODULUS: MODULUS, INVERSE: INVERSE, _INVERSE_POINTER: INVERSE}
    return meanings | {IGNORED: IGNORED}
