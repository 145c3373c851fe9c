"""Counts the results, for generated/mutants.json and for the terminal."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from limbsmith.pipeline.mutation import testing
from limbsmith.pipeline.mutation.campaign import Fate, Result

FORMAT = 1
_COLUMNS = {
    "mutants": set(Fate),
    "rejected": {Fate.CAUGHT_BY_BOTH, Fate.MISSED_FAULT, Fate.MISSED_UNCONFIRMED},
    "random_tests_missed": {Fate.MISSED_FAULT, Fate.MISSED_UNCONFIRMED},
    "missed_known_faults": {Fate.MISSED_FAULT},
    "proved_equivalent": {Fate.EQUIVALENT},
    "wrongly_proved": {Fate.WRONGLY_PROVED},
    "verifier_crashed": {Fate.VERIFIER_CRASHED},
}
_MEANINGS = {
    "rejected": "the proof failed",
    "random_tests_missed": "of those rejected, the ones that gave right results on uniformly random inputs",
    "missed_known_faults": "of those missed, the ones that the hard test shows wrong, or whose kind is always a fault. "
    "The rest are rarer faults, or right code that the proof cannot follow",
    "proved_equivalent": "proved, and right in the random test and the hard one",
    "wrongly_proved": "proved, yet wrong in a test or of a kind that is always a fault",
    "verifier_crashed": "the proof raised an exception and gave no verdict",
}


def counts(results: Sequence[Result]) -> dict[str, int]:
    return {name: sum(result.fate in fates for result in results) for name, fates in _COLUMNS.items()}


def counts_by(field: str, results: Sequence[Result]) -> dict[str, dict[str, int]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(getattr(result, field), []).append(result)
    return {name: counts(groups[name]) for name in sorted(groups)}


def failures(results: Sequence[Result]) -> list[str]:
    headings = {Fate.WRONGLY_PROVED: "Wrongly proved", Fate.VERIFIER_CRASHED: "The verifier crashed"}
    return [f"{headings[result.fate]}: {result.description}" for result in results if result.fate in headings]


def document(results: Sequence[Result], problems: Sequence[str], seed: int, cpu_seconds: float) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "seed": seed,
        "cpu_seconds": round(cpu_seconds),
        "cases": {
            "random": testing.RANDOM_CASES,
            "hard": testing.HARD_CASES,
            "random_per_cipher_key_size": testing.RANDOM_CIPHER_CASES,
            "hard_per_cipher_key_size": testing.HARD_CIPHER_CASES,
        },
        "meanings": _MEANINGS,
        "total": counts(results),
        **{f"by_{field}": counts_by(field, results) for field in ("isa", "family", "kind")},
        "rejected_by_check": dict(Counter(each.failed_check for each in results if each.failed_check).most_common()),
        "failures": list(problems),
    }


def table(results: Sequence[Result]) -> str:
    rows = counts_by("isa", results) | {"All": counts(results)}
    lines = [" " * 20 + "  ".join(name.replace("_", " ") for name in _COLUMNS)]
    for title, row in rows.items():
        lines.append(title.ljust(20) + "  ".join(str(count).rjust(len(name)) for name, count in row.items()))
    return "\n".join(lines)
