"""Runs as many cases of each check as the work allowed for a function pays for."""

import enum
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from limbsmith.verify.emulator import EmulationError, Run
from limbsmith.verify.library.client import Call, Client, MismatchError
from limbsmith.verify.tracer import Tracer
from limbsmith.verify.verdict import FunctionVerdict

# Each step of such a generator is one case, which raises MismatchError if it fails.
Cases = Iterator[None]
ALL = sys.maxsize
SAME_STACK, SAME_CYCLES = "leaves the same bytes on the stack for every key", "takes the same cycles for every key"


class Purse(enum.Enum):
    """Checks that share a purse take turns until it is empty."""

    TIMING = enum.auto()
    CASES = enum.auto()
    VECTORS = enum.auto()


@dataclass(frozen=True)
class Check:
    """`least` cases run whatever they cost."""

    function: str
    name: str
    cases: Cases
    least: int = 0
    purse: Purse = Purse.CASES
    # Whether the mean of its cases is the function's cycle count.
    timed: bool = False
    # Whether its cases differ in secrets alone, so that neither their time nor the stack may tell them apart.
    uniform: bool = False


@dataclass(frozen=True)
class Allowance:
    """Cycles for each purse of each function. A call that is not timed is charged `flat_rate`."""

    cases: int = ALL
    timing: int = ALL
    flat_rate: int = 0

    def of(self, purse: Purse) -> int:
        return self.timing if purse is Purse.TIMING else self.cases


@dataclass
class Outcome:
    verdict: FunctionVerdict
    runs: list[Run] = field(default_factory=list)


@dataclass
class _Progress:
    check: Check
    done: int = 0
    finished: bool = False
    calls: list[Call] = field(default_factory=list)

    @property
    def counted(self) -> int:
        return min(self.done, len(self.calls)) if self.check.uniform else self.done


def run_checks(
    client: Client, function: str, checks: Iterable[Check], allowance: Allowance, tracer: Tracer | None = None
) -> Outcome:
    """With a `tracer` on the client's machine, the traces of uniform cases are compared too."""
    runner = _Runner(client, function, allowance, tracer)
    progress = [_Progress(check) for check in checks if check.function == function]
    try:
        for purse in Purse:
            runner.spend([each for each in progress if each.check.purse is purse], allowance.of(purse))
    except (MismatchError, EmulationError):
        return runner.outcome
    finally:
        client.calls = None
        if tracer:
            tracer.follow(None)
    for each in progress:
        runner.conclude(each)
    return runner.outcome


class _Runner:
    def __init__(self, client: Client, function: str, allowance: Allowance, tracer: Tracer | None) -> None:
        self._client = client
        self._tracer = tracer
        self._allowance = allowance
        self._verdict = FunctionVerdict(client.symbol(function))
        self.outcome = Outcome(self._verdict)

    def spend(self, progress: Sequence[_Progress], left: int) -> None:
        for each in progress:
            while each.counted < each.check.least and not each.finished:
                cost = self._step(each)
                # A check that always runs whole is cheap, even where a flat rate would say otherwise.
                left -= cost if each.check.least != ALL else 0
        while left > 0 and not all(each.finished for each in progress):
            # Those with the fewest cases go first, so that a small allowance is spread over many kinds of case.
            left -= self._step(min((each for each in progress if not each.finished), key=lambda each: each.done))

    def _step(self, progress: _Progress) -> int:
        calls: list[Call] = []
        self._client.calls = calls
        if self._tracer:
            self._tracer.follow(self._verdict.symbol if progress.check.uniform else None)
        try:
            next(progress.check.cases)
        except StopIteration:
            progress.finished = True
            return 0
        except (MismatchError, EmulationError) as error:
            other = f"in {calls[-1].symbol}, " if calls and calls[-1].symbol != self._verdict.symbol else ""
            self._verdict.failure = f"test '{progress.check.name}': {other}{error}"
            self._verdict.failing_input = calls[-1].inputs if calls else None
            raise
        progress.done += 1
        self._verdict.tests[progress.check.name] = self._verdict.tests.get(progress.check.name, 0) + 1
        own = [call for call in calls if call.symbol == self._verdict.symbol]
        # That a random candidate was thrown away is public, and its cost is left out of the figures.
        progress.calls += [call for call in own if call.draws <= 1]
        self.outcome.runs += [call.run for call in own if call.run]
        return sum(call.run.cycles or self._allowance.flat_rate for call in calls if call.run)

    def conclude(self, progress: _Progress) -> None:
        verdict, runs = self._verdict, [call.run for call in progress.calls if call.run]
        cycles = [run.cycles for run in runs if run.cycles]
        if progress.check.timed and cycles:
            verdict.cycles = round(sum(cycles) / len(cycles))
        if not progress.check.uniform or len(runs) < 2 or verdict.failure:
            return
        for call, run in zip(progress.calls, runs, strict=True):
            difference = self._tracer.difference(runs[0], run) if self._tracer else None
            if run.cycles != runs[0].cycles:
                verdict.failure = f"its cycle count depends on the key: {run.cycles} here, but also {runs[0].cycles}"
                verdict.failure += f"; {difference}" * bool(difference)
            elif difference:
                verdict.failure = difference
            if verdict.failure:
                verdict.failing_input = call.inputs
                return
        # After the traces, whose complaint names an instruction.
        for call, run in zip(progress.calls, runs, strict=True):
            if run.stack != runs[0].stack:
                verdict.failure, verdict.failing_input = "what it leaves on the stack depends on the key", call.inputs
                return
        traced = self._tracer.tests if self._tracer else []
        # The big-endian machine's stack cannot be seen.
        for name in [SAME_STACK] * bool(runs[0].stack) + [SAME_CYCLES] * bool(cycles) + traced:
            verdict.tests[name] = verdict.tests.get(name, 0) + len(runs)
