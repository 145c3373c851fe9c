"""What an arithmetic lifter and a cipher machine have in common, as the thing under test."""

import contextlib
from abc import ABC, abstractmethod
from typing import NamedTuple

from forms.bench import MODES, STATES_PER_FORM
from limbsmith.verify.findings import NotProvedError

# No form takes more.
MOST_STEPS = 100


class Result(NamedTuple):
    # The handlers that ran in the cases that were accepted. Empty if the form was refused.
    used: set
    disagreements: list
    refusals: list


class Subject(ABC):
    def __init__(self, bench, kind):
        self.bench, self.kind = bench, kind
        self._used = used = set()
        # Wrong meanings by mnemonic, for the tests of this check itself. None does nothing.
        self.planted = planted = {}

        class Watched(kind):
            def perform(self, step):
                used.add(step.mnemonic)
                if planted.get(step.mnemonic, True) is not None:
                    super().perform(step)

            def dispatch(self, name, operands):
                used.add(name)
                if name not in planted:
                    super().dispatch(name, operands)
                elif planted[name]:
                    planted[name](self, *operands)

        self.watched = Watched

    @property
    def handlers(self):
        return {name.removeprefix("op_") for name in dir(self.kind) if name.startswith("op_")}

    @abstractmethod
    def claims(self, case, start, end):
        """Runs the code, and lists a name, a field of the frame and its value for all that it then claims to know."""

    def accepts(self, form):
        """In any mode."""
        for case in self.bench.cases(form, len(MODES)):
            with contextlib.suppress(NotProvedError):
                self.claims(case, *self.bench.span(form))
                return True
        return False

    def hold(self, form, count=STATES_PER_FORM):
        """The form is run on the emulator only in the cases that are accepted."""
        result, claimed, span = Result(set(), [], []), {}, self.bench.span(form)
        for case in self.bench.cases(form, count):
            self._used.clear()
            try:
                claimed[case] = self.claims(case, *span)
            except NotProvedError as refusal:
                result.refusals.append(refusal.check)
                if not claimed and result.refusals == ["instructions"] * len(MODES):
                    break
            else:
                result.used.update(self._used)
        for (case, claims), after in zip(claimed.items(), self.bench.emulated(form, list(claimed)), strict=True):
            result.disagreements.extend(
                f"{form}: on {case.mode}, {name} goes from {field.of(case.state):#x} to {field.of(after):#x}, "
                f"not {value:#x}"
                for name, field, value in claims
                if field.of(after) != value
            )
        return result
