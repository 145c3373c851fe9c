"""Weighs the proof and the tests. A proof that stops is no evidence of a fault, unless what stopped it is one."""

import contextlib
import dataclasses
import hashlib
import re

from limbsmith.targets.target import Target
from limbsmith.verify.families import Family
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.foreign.avr_machine import AvrMachine
from limbsmith.verify.foreign.contract import ForeignContract
from limbsmith.verify.foreign.machine import Machine, NoReturnError
from limbsmith.verify.foreign.proof import Attempt, attempt_proof
from limbsmith.verify.foreign.subject import Subject
from limbsmith.verify.foreign.trials import Trials, separated
from limbsmith.verify.foreign.unicorn_machine import UnicornMachine
from limbsmith.verify.foreign.verdict import ForeignVerdict, Outcome, Place
from limbsmith.verify.lifter import MAX_STEPS
from limbsmith.verify.toolchain import BuildError

# Cases, and the instructions that all of them may take: for any function, and then for one that is not proved.
TESTS = 200, 10_000_000
SEARCH = 4000, 50_000_000
# Where the emulator saw no return, the proof goes only far enough to find the loop, or a branch on the data.
_STEPS_WITHOUT_RETURN = 20_000

# What the lifters say when a value that comes from the operands decides a branch, an address or a duration.
_LEAK = re.compile(r"(depends on|of) the data")
# Faults on the one path that every input takes. The lifters see these where simavr cannot.
_BREACH = re.compile(
    r"byte -?\d+ is outside the|the input \w+ is written to|stack offset -\d+ is outside|left disabled"
)
# On AVR no argument is on the stack. Elsewhere a function may write to those that are, and Unicorn sees the rest.
_AVR_BREACH = re.compile(r"stack offset \d+ is outside")
# These are faults if the emulator too finds that the function goes no further.
_DERAILED = re.compile(r"does not have|returns to something other|stack pointer rises")


class Judge:
    def __init__(self, subject: Subject, target: Target, family: Family) -> None:
        self._subject, self._target, self._family = subject, target, family
        self._decode = family.decoder(subject.image)

    def judge(self, contract: ForeignContract) -> ForeignVerdict:
        verdict = self._examine(contract)
        if (r_bits := verdict.other_r_bits) is not None:
            other = self._examine(dataclasses.replace(contract, r_bits=r_bits))
            passes = other.outcome == "undecided"
            result = f"passes {other.tests_passed:,} tests, but is not proved" if passes else f"is {other.outcome}"
            verdict.notes.insert(0, f"Its results are scaled by 2^-{r_bits}. With --r-bits {r_bits} it {result}.")
        return verdict

    def _machine(self) -> Machine:
        if self._target.isa == "avr":
            return AvrMachine(self._subject, self._target)
        return UnicornMachine(self._subject, self._target, self._decode)

    def _examine(self, contract: ForeignContract) -> ForeignVerdict:
        with contextlib.closing(self._machine()) as machine:
            trials = Trials(contract, machine, self._target.int_bits)
            trials.sample(1, 0)
            trials.sample(TESTS[0] - 1, TESTS[1])
            other_r_bits = trials.scaling() if trials.counterexample and contract.kind.scaled else None
            steps = _STEPS_WITHOUT_RETURN if isinstance(trials.obstacle, NoReturnError) else MAX_STEPS
            attempt = attempt_proof(self._subject, contract, self._target, steps)
            if attempt.stop:
                _search(contract, attempt, attempt.stop, trials)
        verdict = ForeignVerdict("proved", self._subject.name, self._target.name, contract, machine.name)
        verdict.tests_passed, verdict.other_r_bits = trials.passed, other_r_bits
        self._decide(verdict, attempt, trials)
        verdict.notes += self._subject.notes
        return verdict

    def _decide(self, verdict: ForeignVerdict, attempt: Attempt, trials: Trials) -> None:
        contract, stop, obstacle = verdict.contract, attempt.stop, trials.obstacle
        secret = not contract.public_data
        leak = stop if stop and stop.check == "timing" and _LEAK.search(stop.reason) else None

        def find(outcome: Outcome, reason: str, address: int | None) -> None:
            verdict.outcome, verdict.reason, verdict.place = outcome, reason, self._place(address)

        if example := trials.counterexample:
            sharing = f" when {' and '.join(example.shared)} are one array" if example.shared else ""
            find("wrong", example.reason + sharing, example.address)
            verdict.failing_input, verdict.same_array = separated(contract, example.inputs), example.shared
            verdict.notes += _advice(contract, example.reason, example.shared)
        elif stop and self._is_fault(stop, tests_stopped=obstacle is not None):
            find("wrong", f"{stop.reason}, whatever the input", stop.address)
        elif secret and leak:
            find("not constant-time", leak.reason, leak.address)
        elif secret and trials.divergence:
            find("not constant-time", trials.divergence.reason, trials.divergence.address)
        elif stop and isinstance(obstacle, NoReturnError) and "has not returned" in stop.reason:
            find("undecided", obstacle.reason, stop.address)
            return
        elif stop:
            # The prover words its doubts as faults, and no test bore this one out.
            reason = stop.reason.replace("a carry is lost", "cannot show that no carry is lost")
            find("undecided", reason + (", and the proof follows only one path" if leak else ""), stop.address)
        else:
            self._describe_proof(verdict, attempt)

        if verdict.outcome == "not constant-time" and trials.divergence:
            verdict.differing_inputs = [separated(contract, each) for each in trials.divergence.inputs]
        elif verdict.outcome == "not constant-time":
            verdict.notes.append("This follows from the flow of data. The emulator saw no two inputs run differently.")
        is_told = verdict.outcome == "undecided" or (stop and stop.reason in (verdict.reason or ""))
        if stop and not is_told and verdict.other_r_bits is None:
            verdict.notes.append(f"The proof stopped: {self._told(stop.reason, stop.address)}.")
        if obstacle:
            verdict.notes.append(f"The tests stopped: {self._told(obstacle.reason, obstacle.address)}.")

    def _is_fault(self, stop: NotProvedError, tests_stopped: bool) -> bool:
        patterns = [_BREACH, *[_AVR_BREACH] * (self._target.isa == "avr"), *[_DERAILED] * tests_stopped]
        return any(pattern.search(stop.reason) for pattern in patterns)

    def _describe_proof(self, verdict: ForeignVerdict, attempt: Attempt) -> None:
        places = sorted({(step.address, step.size) for step in attempt.trace})
        verdict.sha256 = hashlib.sha256(b"".join(self._subject.image.code_at(*each) for each in places)).hexdigest()
        verdict.instructions, verdict.stack = len(attempt.trace), attempt.stack
        verdict.assumptions = sorted(attempt.assumptions)

    def _told(self, reason: str, address: int | None) -> str:
        return reason if address is None else f"{reason}; {self._place(address)}"

    def _place(self, address: int | None) -> Place | None:
        if address is None:
            return None
        step, source = self._decode(address), None
        with contextlib.suppress(BuildError):
            source = self._family.toolchain.source_line(self._subject.image, address)
        return Place(str(step) if step else None, self._subject.label(address), source)


def _search(contract: ForeignContract, attempt: Attempt, stop: NotProvedError, trials: Trials) -> None:
    """Looks for an input that shows why the proof stopped. z3 may find instead that there is none."""
    trials.run(stop.suspects)
    if attempt.meaning and not trials.counterexample:
        from limbsmith.verify.foreign import solver  # z3 is slow to import

        if solver.is_within_reach(contract, attempt.meaning):
            with contextlib.suppress(NotProvedError):
                if (suspect := solver.find_counterexample(contract, attempt.meaning)) is None:
                    attempt.stop = None
                    return
                trials.run([suspect])
    trials.sample(*SEARCH)


def _advice(contract: ForeignContract, reason: str, shared: tuple[str, ...]) -> list[str]:
    if "out" in shared:
        return ["If the function does not promise that out may be an input, add --no-overlap."]
    if reason.startswith("it returns"):
        nothing = "; if it returns nothing, --ignore-result" * (contract.operation != "compare")
        return [] if contract.byte_result else [f"If the function returns one byte, add --byte-result{nothing}."]
    return []
