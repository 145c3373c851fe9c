"""Plants one fault in a kernel's source."""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from limbsmith.generator.kernel import Kernel
from limbsmith.pipeline.mutation.dialects import Rewrite, dialect_for
from limbsmith.pipeline.render import render_kernel
from limbsmith.targets.cipher import CipherContract
from limbsmith.targets.routine import RoutineContract

SECRET_BRANCH, FOREIGN_INSTRUCTION = "branch on a secret", "instruction that the core lacks"
# These are faults even where every result is right.
NEVER_PROVED = (SECRET_BRANCH, FOREIGN_INSTRUCTION)
# A small kernel has only so many mutants. This many repeats in a row show that it has run out.
_PATIENCE = 200

# New text for some lines, by their index.
Edit = dict[int, str]


@dataclass(frozen=True)
class Mutant:
    kind: str
    change: str
    source: str


class Mutator:
    def __init__(self, kernel: Kernel, rng: random.Random) -> None:
        self._contract, self._rng = kernel.contract, rng
        self._dialect = dialect = dialect_for(kernel.backend.target)
        self.source = render_kernel(kernel, "", None)
        self._raw = self.source.split("\n")
        self._lines = {
            index: text
            for index, line in enumerate(self._raw)
            if line.startswith("    ") and re.fullmatch(dialect.instruction, text := " ".join(line.split()))
        }
        self._kinds: dict[str, Callable[[], Edit | None]] = {
            "lost carry": lambda: self._rewritten(dialect.lost_carries),
            "dropped instruction": lambda: {self._any_line(): ""},
            "swapped instructions": self._swapped,
            "off-by-one address": self._slipped_address,
            "wrong register": self._wrong_register,
            "wrong constant": lambda: self._renumbered(dialect.constant, self._nearby),
            "unsaved register": self._unsaved_register,
            SECRET_BRANCH: self._secret_branch,
            FOREIGN_INSTRUCTION: lambda: self._before(self._any_line(), rng.choice(dialect.foreign)),
        }

    def mutants(self) -> Iterator[Mutant]:
        """All different. The kinds take turns, in a new order each time round."""
        seen, repeats = {self.source}, 0
        while repeats < _PATIENCE:
            for kind in self._rng.sample(list(self._kinds), len(self._kinds)):
                edit = self._kinds[kind]() or {}
                edit = {index: text for index, text in edit.items() if text != self._lines[index]}
                source = "\n".join(edit.get(index, line) for index, line in enumerate(self._raw))
                repeats = repeats + 1 if source in seen else 0
                if source not in seen:
                    seen.add(source)
                    changes = (f"line {index + 1}, {self._lines[index]!r} to {text!r}" for index, text in edit.items())
                    yield Mutant(kind, "; ".join(changes), source)

    def _any_line(self) -> int:
        return self._rng.choice(list(self._lines))

    def _any_match(self, pattern: str) -> tuple[int, re.Match[str]] | None:
        found = [(index, match) for index, text in self._lines.items() for match in re.finditer(pattern, text)]
        return self._rng.choice(found) if found else None

    def _before(self, index: int, text: str) -> Edit:
        return {index: f"{text}\n{self._lines[index]}"}

    def _rewritten(self, rewrites: Sequence[Rewrite]) -> Edit | None:
        lines = self._lines.items()
        edits = [
            {index: re.sub(old, new, text)} for old, new in rewrites for index, text in lines if re.search(old, text)
        ]
        return self._rng.choice(edits) if edits else None

    def _swapped(self) -> Edit | None:
        index = self._any_line()
        if index + 1 not in self._lines:
            return None
        return {index: self._lines[index + 1], index + 1: self._lines[index]}

    def _renumbered(self, pattern: str, change: Callable[[int], int]) -> Edit | None:
        if not (found := self._any_match(pattern)):
            return None
        index, match = found
        number = change(int(match[1] or "0", 0))
        spelt = hex(number) if "x" in match[1] else str(number)
        return {index: match.string[: match.start(1)] + spelt + match.string[match.end(1) :]}

    def _nearby(self, number: int) -> int:
        return self._rng.choice(
            (number + 1, abs(number - 1), number ^ 1 << self._rng.randrange(number.bit_length() or 1))
        )

    def _slipped_address(self) -> Edit | None:
        step = self._rng.choice(self._dialect.offset_steps)
        edits = self._renumbered(self._dialect.offset, step.__add__), self._rewritten(self._dialect.address_slips)
        return self._rng.choice([each for each in edits if each] or [{}])

    def _wrong_register(self) -> Edit | None:
        if not (found := self._any_match("|".join(self._dialect.registers))):
            return None
        index, match = found
        alike = next(pattern for pattern in self._dialect.registers if re.fullmatch(pattern, match[0]))
        others = sorted(set(re.findall(alike, "\n".join(self._lines.values()))) - {match[0]})
        other = self._rng.choice(others or [match[0]])
        return {index: match.string[: match.start()] + other + match.string[match.end() :]}

    def _unsaved_register(self) -> Edit | None:
        if not self._dialect.clobbers:
            return None
        clobber = self._before(min(self._lines), self._rng.choice(self._dialect.clobbers))
        return self._rng.choice((clobber, self._rewritten(self._dialect.lost_restores) or clobber))

    def _secret_branch(self) -> Edit | None:
        dialect, branch = self._dialect, self._rng.choice(self._dialect.branches)
        source = dialect.secret_mix if isinstance(self._contract, CipherContract) else dialect.secret_load
        # What a routine loads is a pointer or a step of its table, and never an operand.
        if not isinstance(self._contract, RoutineContract) and (found := self._any_match(f"^(?:{source})$")):
            index, match = found
            return {index: f"{match.string}\n{branch.format(match[1])}"}
        if isinstance(self._contract, RoutineContract | CipherContract):
            load, register = dialect.first_load
            return self._before(min(self._lines), f"{load}\n{branch.format(register)}")
        return None
