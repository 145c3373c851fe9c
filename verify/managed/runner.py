"""Runs a class's checks on every host, and says what a check may require."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from limbsmith.verify.managed.driver import Driver, Host, MismatchError, Remote, ThrownError
from limbsmith.verify.verdict import FunctionVerdict

# A check yields each case's inputs before it tries them. It yields none on a runtime that it does not apply to.
Cases = Iterator[Mapping[str, object]]
Checks = Mapping[str, Callable[[], Cases]]
BAD_ARGUMENT, BAD_CRYPTOGRAPHY, DISPOSED = "ArgumentException", "CryptographicException", "ObjectDisposedException"
_WARM_UP, _MEASURED = 2, 3


@dataclass(frozen=True)
class Subject:
    title: str
    checks: Callable[[Driver], Checks]


def run_subject(subject: Subject, hosts: Sequence[Host], namespace: str) -> FunctionVerdict:
    verdict = FunctionVerdict(subject.title)
    counts: dict[str, dict[str, int]] = {}
    for host in hosts:
        with host.start(namespace) as driver:
            for name, check in subject.checks(driver).items():
                case: Mapping[str, object] = {}
                try:
                    for count, case in enumerate(check(), 1):  # noqa: B007
                        counts.setdefault(name, {})[host.name] = count
                except MismatchError as error:
                    verdict.failure = f"test '{name}', on {host.name}: {error}"
                    verdict.failing_input = {key: _shown(value) for key, value in case.items()}
                    return verdict
    verdict.tests = {f"{name}, on {_listed([*ran])}": sum(ran.values()) for name, ran in counts.items()}
    return verdict


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _shown(value: object) -> str:
    text = value.hex() or "nothing" if isinstance(value, bytes) else str(value)
    return text if len(text) <= 300 else f"{text[:300]}..."


def require(condition: object, problem: str) -> None:
    if not condition:
        raise MismatchError(problem)


def same(found: object, expected: object) -> None:
    if found != expected:
        raise MismatchError(f"it gives {_shown(found)}, not {_shown(expected)}")


def throws(kind: str, action: Callable[..., object], *arguments: object) -> None:
    """`kind` is the exception's class, or a base of it."""
    try:
        action(*arguments)
    except ThrownError as error:
        require(kind in error.classes, f"{error}, not {kind}")
    else:
        raise MismatchError(f"it does not throw {kind}")


def allocates_nothing(receiver: Remote, method: str, *arguments: object) -> None:
    receiver.driver.repeat(_WARM_UP, receiver, method, *arguments)
    allocated = receiver.driver.repeat(_MEASURED, receiver, method, *arguments)
    require(not allocated, f"{_MEASURED} calls of {method} allocate {allocated} bytes")
