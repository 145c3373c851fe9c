"""The contracts of the kernels that make one batch of Bernstein and Yang's divsteps, for modular inversion.

A divstep maps (delta, f, g) to (1 - delta, g, (g - f) / 2) if delta > 0 and g is odd, and otherwise to
(1 + delta, f, (g + (g mod 2) * f) / 2). The kernels keep delta as the integer z = -delta - 1/2.

A signed number is the operand's limbs and one more, in two's complement. A pair is two of them, end to end.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from limbsmith.targets.contract import Contract, Operation, shared_fields
from limbsmith.targets.errors import BadInputError

OPERATIONS = {
    "divstep_matrix": Operation(
        "out = (u, v, q, r, z) after {k} divsteps from the pair a = (f, g) and the z of state, "
        "which end at {sign}(u * f + v * g, q * f + r * g) / 2^{k}",
        ("a", "state"),
    ),
    "divstep_fg": Operation(
        "out = floor((x * f + y * g) / 2^{k}), for the pair a = (f, g) and row = (x, y)", ("a", "row")
    ),
    "divstep_de": Operation(
        "out = (x * d + y * e + t * N) / 2^{k}, for the pair a = (d, e), row = (x, y) "
        "and the signed t of {k} bits that leaves no remainder",
        ("a", "row"),
        modular=True,
    ),
}

# Enough for z to count every step of the longest inversion.
COUNTER_BITS = 16
_MOST_ENTRY_LIMBS = 4


def signed(value: int, bits: int) -> int:
    """The low bits of the value, read in two's complement."""
    half = 1 << bits - 1
    return (value + half) % (2 * half) - half


def most_steps(entry_bits: int, rounds: int) -> int:
    """With more rounds, that many numbers share a word: each entry needs a sign, and three need room for a sum too."""
    return 3 * ((entry_bits - 4) // 3) if rounds == 3 else entry_bits - rounds


@dataclass(frozen=True)
class InversionContract(Contract):
    """`steps` is the power of two that a batch divides by. The matrix's entries are signed, and results wrap.

    After k steps an entry is above -2^k and at most 2^k, so its negation fits k + 1 bits. Each of the `rounds` that
    make up a batch therefore negates the matrix. That is harmless, since divsteps treat (-f, -g) as they do (f, g).
    """

    steps: int = 1
    entry_limbs: int = 1
    rounds: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.entry_limbs <= _MOST_ENTRY_LIMBS or self.entry_limbs > self.limbs:
            raise BadInputError(f"A matrix entry takes 1 to {_MOST_ENTRY_LIMBS} limbs, and no more than an operand.")
        if self.rounds not in (1, 2, 3) or self.steps % self.rounds or (self.rounds > 1 and self.entry_limbs > 1):
            raise BadInputError("A batch of divsteps is one round, or two or three equal ones on entries of one limb.")
        most = most_steps(self.entry_bits, self.rounds) if self.operation == "divstep_matrix" else self.entry_bits
        if not 1 <= self.steps <= most:
            raise BadInputError(f"Entries of {self.entry_bits} bits allow 1 to {most} divsteps, not {self.steps}.")
        if self.operation == "divstep_de" and self.steps != self.entry_bits:
            raise BadInputError("A combination modulo N divides by a whole entry.")
        if self.runtime_modulus or (self.kind.modular and self.modulus % 2 == 0):
            raise BadInputError("Inversion by divsteps needs a fixed, odd modulus.")

    @property
    def kind(self) -> Operation:
        return OPERATIONS[self.operation]

    @property
    def entry_bits(self) -> int:
        return self.entry_limbs * self.limb_bits

    @property
    def signed_limbs(self) -> int:
        return self.limbs + 1

    @property
    def counter_limbs(self) -> int:
        return -(-COUNTER_BITS // self.limb_bits)

    @property
    def arrays(self) -> dict[str, int]:
        if self.operation == "divstep_matrix":
            state = 4 * self.entry_limbs + self.counter_limbs
            return {"out": state, "a": 2 * self.signed_limbs, "state": state}
        return {"out": self.signed_limbs, "a": 2 * self.signed_limbs, "row": 2 * self.entry_limbs}

    @property
    def in_place_inputs(self) -> tuple[str, ...]:
        return ("state",) if self.operation == "divstep_matrix" else ()

    @property
    def equation(self) -> str:
        return self.kind.equation.format(k=self.steps, sign="-" * (self.rounds % 2))

    @property
    def precondition(self) -> str:
        if self.operation == "divstep_matrix":
            return "f is odd"
        return "the top limb of each number in a is zero or all ones"

    @property
    def overlap(self) -> str:
        if self.in_place_inputs:
            return "out may be the same pointer as state, but must not overlap otherwise"
        return "out must not overlap a or row"

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"steps": self.steps, "entry_limbs": self.entry_limbs, "rounds": self.rounds}

    @staticmethod
    def from_json(row: Mapping[str, Any]) -> "InversionContract":
        batch = {name: row[name] for name in ("steps", "entry_limbs", "rounds")}
        if any(type(size) is not int for size in batch.values()):
            raise ValueError("a batch's sizes are not valid")
        return InversionContract(**shared_fields(row), **batch)

    def expected(self, inputs: Mapping[str, int]) -> tuple[int | None, int | None]:
        if self.operation == "divstep_matrix":
            return self._after_divsteps(inputs), None
        total = self.combination(inputs)
        if self.modulus:
            total += self.quotient(total) * self.modulus
        return (total >> self.steps) % (1 << self.signed_limbs * self.limb_bits), None

    def combination(self, inputs: Mapping[str, int]) -> int:
        """The row times the pair."""
        (x, y), (f, g) = _two(inputs["row"], self.entry_bits), _two(inputs["a"], self.signed_limbs * self.limb_bits)
        return x * f + y * g

    def quotient(self, total: int) -> int:
        """The t of the equation."""
        return signed(-total * pow(self.modulus, -1, 1 << self.steps), self.steps)

    def _after_divsteps(self, inputs: Mapping[str, int]) -> int:
        entry_bits, counter_bits = self.entry_bits, self.counter_limbs * self.limb_bits
        f, g = _two(inputs["a"], self.signed_limbs * self.limb_bits)
        z = signed(inputs["state"] >> 4 * entry_bits, counter_bits)
        u = r = (-1) ** self.rounds
        v = q = 0
        for _ in range(self.steps):
            if z < 0 and g % 2:
                z, f, g, u, v, q, r = ~z, g, g - f, q, r, q - u, r - v
            elif g % 2:
                g, q, r = g + f, q + u, r + v
            z, g, u, v = signed(z - 1, counter_bits), g >> 1, 2 * u, 2 * v
        matrix = sum(entry % (1 << entry_bits) << entry_bits * index for index, entry in enumerate((u, v, q, r)))
        return matrix | z % (1 << counter_bits) << 4 * entry_bits


def _two(array: int, bits: int) -> tuple[int, int]:
    return signed(array, bits), signed(array >> bits, bits)
