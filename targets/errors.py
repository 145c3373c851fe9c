"""Errors that reach the user as one sentence and an exit status."""

import difflib
from collections.abc import Iterable


class LimbsmithError(Exception):
    exit_status = 1


class CheckFailedError(LimbsmithError):
    exit_status = 1


class BadInputError(LimbsmithError):
    exit_status = 2


class MissingToolError(LimbsmithError):
    exit_status = 3


def quoted(text: object) -> str:
    """The user's text, safe and short enough to print on one line."""
    shown = str(text)
    return repr(shown if len(shown) <= 60 else shown[:57] + "...")


def unknown(kind: str, name: str, known: Iterable[str]) -> BadInputError:
    choices = sorted(known)
    nearest = difflib.get_close_matches(name[:100].lower(), choices, n=1, cutoff=0.5)
    advice = f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(choices)}."
    return BadInputError(f"Unknown {kind} {quoted(name)}; {advice}")
