"""The errors and warnings that regbayes raises for things a user can mend."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from difflib import get_close_matches


class RegBayesError(ValueError):
    """The input is bad, and the message says why. A command prints it and exits with status 2."""


class RuleError(RegBayesError):
    """A rule that cannot be read or run. `line` and `column` count from 1, where known.

    `reason` is the message without its place and its excerpt of the rule text.
    """

    def __init__(self, message: str, line: int | None = None, column: int | None = None) -> None:
        super().__init__(message)
        self.reason = message
        self.line = line
        self.column = column


class ModelFileError(RegBayesError):
    """A saved model that is damaged, or that a later version wrote."""


class RegBayesWarning(UserWarning):
    """Something about the data or the rules that the user should read."""


class RuleWarning(RegBayesWarning):
    """A rule that did not hold. The arguments are its name, its status and the reason."""

    def __str__(self) -> str:
        rule, status, reason = self.args
        return f"The rule '{rule}' is {status.replace('_', ' ')}. {reason}"


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    """Suggest the nearest choice in a sentence with a leading space, or return ""."""
    by_folded = {choice.casefold(): choice for choice in choices}
    near = get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean '{by_folded[near[0]]}'?" if near else ""


def counted(n: int, noun: str) -> str:
    """Write a number with its noun, as in "1 code" and "1,200 codes"."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listing(items: Iterable[object], limit: int = 8) -> str:
    """Items for a message: "a, b, c", or "a, b and 5 more" past the limit."""
    names = [str(item) for item in items]
    shown = ", ".join(names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit} more"


def each_once(warning_by_code: Mapping[str, str]) -> list[str]:
    """List each distinct warning once, after the names of its codes unless all codes have it."""
    about = defaultdict(list)
    for code, warning in warning_by_code.items():
        about[warning].append(code)
    return [
        text if len(codes) == len(warning_by_code) else f"{listing(codes)}: {text}"
        for text, codes in about.items()
        if text
    ]
