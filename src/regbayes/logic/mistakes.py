"""Errors in rule text: where, what, and how to mend it."""

from __future__ import annotations

import regex

from regbayes.errors import RuleError, did_you_mean
from regbayes.logic.typography import plain_signs

EXAMPLES = {
    "concept": 'concept health: medicare, hospital*, "health care"',
    "define": 'define billing: "Charges, invoices and refunds."',
    "example": 'example billing: "They took the money twice."',
    "parent": "parent money = billing, returns",
    "otherwise": "otherwise other",
    "exactly_one": "exactly_one billing, delivery",
    "at_most_one": "at_most_one billing, delivery",
    "always": "always charges: charge* unless battery, phone -> billing",
    "never": 'never gates: "bill gates" -> billing',
    "tone": "tone billing, delivery",
    "praise": 'praise: spotless, "on the dot"',
    "complaint": 'complaint delivery: soaked, "left outside"',
    "neutral": "neutral: wait, waiting",
    "seed": "seed prices: price, worth -> value",
    "docseed": 'docseed gop: party == "R" and year >= 1990 -> taxes',
    "must_link": "must_link cast: acting, performance @ 0.9",
    "cannot_link": "cannot_link film_movie: film, movie",
    "inclusion": "inclusion needs: space -> health",
    "exclusion": "exclusion apart: cheap, dear",
    "rule": "rule fees: forall i: word(i, fee) -> topic(i, money)",
    "topics": "topics cheap, dear, other",
    "group": "group value = cheap, dear",
    "words": "words negation = not, no, never",
    "ignore": "ignore applause, laughter",
}
_WIDTH = 88  # of the excerpt that an error shows


class Mistake(Exception):
    """An error at a name in a rule, raised by code that does not have the rule's text."""

    def __init__(self, message: str, at: object) -> None:
        super().__init__(message)
        self.at = at

    def in_text(self, text: str, source: str) -> RuleError:
        """Convert to a `RuleError` that quotes the line at fault.

        `text` is as it was typed. Columns count in its `plain_signs` form, so that is quoted.
        """
        line, column = getattr(self.at, "line", None), getattr(self.at, "column", None)
        if line is None or column is None:
            return RuleError(str(self))
        return located_error(str(self), plain_signs(text), source, line, column)


def located_error(message: str, text: str, source: str, line: int, column: int) -> RuleError:
    """An error that quotes its line, with a caret under the column."""
    skip = max(0, column - _WIDTH + 20)
    excerpt = text.split("\n")[line - 1].replace("\t", " ")[skip : skip + _WIDTH]
    place = f"{source}, line" if source else "Line"
    caret = " " * (column - 1 - skip) + "^"
    error = RuleError(
        f"{place} {line}, column {column}: {message}\n    {excerpt}\n    {caret}", line, column
    )
    error.reason = message
    return error


def explain_syntax(text: str, position: int, expected: set[str]) -> str:
    """Say why the parser stopped at `position`, with a remedy. `expected` names terminals."""
    start = max((m.end() for m in regex.finditer(r"\n(?=\S)", text[: position + 1])), default=0)
    start = start if start <= position else text.rfind("\n", 0, position) + 1
    before, after = text[start:position], text[position:].split("\n")[0]
    found = regex.match(r"\w+|\S*", after)[0]
    if not before.strip():
        kinds = did_you_mean(found, EXAMPLES) or f" Start with one of {', '.join(EXAMPLES)}."
        return f"'{found}' does not start a statement.{kinds} To continue a line, indent this one."

    problem = f"Unexpected '{found}'." if found else "The statement ends too soon."
    kind = regex.match(r"\s*(\w*)", before)[1]
    return f"{problem} {_remedy(kind, before, after, expected)}"


def _remedy(kind: str, before: str, after: str, expected: set[str]) -> str:
    first_word = regex.match(r"\w*", after)[0]
    if after[:1] in ('"', "`") and after.count(after[0]) == 1:
        return f"Close the quotation with {after[0]} on the same line."
    if first_word in EXAMPLES and regex.search(r"\n\s+$", before):
        return "An indented line continues the one above. Remove the indent to start a statement."
    if kind in ("define", "example") and ":" in before:
        return f"Put the text in double quotes, and write any inside it twice: {EXAMPLES[kind]}"
    if kind in ("always", "never") and regex.search(r",\s*unless\s+$", before):
        return "Remove the comma before 'unless'."
    if kind == "tone":
        return f"It stands alone, for all concepts, or lists some: {EXAMPLES[kind]}"
    if kind == "otherwise":
        return f"It takes one name, and nothing else: {EXAMPLES[kind]}"
    if "KEEP" in expected:
        return "The options are 'keep', 'focus 0.5', 'focus off' and 'focus sentence'."
    if regex.search(r"\s@", before) and ";" not in before:
        return "Write a belief as '@ 0.9', '@ = 0.9' or '@ <= 0.2', and several as '@ 0.9, 0.7'."
    if regex.search(r"[<>=]\s*-?[0-9]+$", before) and regex.match(r",[0-9]", after):
        return "Write a number with a decimal point and no thousands separator, as in 1234.5."
    if after.startswith("=") and "SAME" in expected:
        return "Compare with '=='."
    if before.count("(") > before.count(")") and (not after.strip() or after[0] in "@;"):
        return "Close the open bracket with ')'."
    if first_word and "COLON" in expected and ":" not in before and ":" in after:
        return "Put a name with spaces in backticks, as in `Billing & refunds`."
    if first_word and "COMMA" in expected and kind not in ("rule", "docseed"):
        return 'Put commas between items, and double quotes around a phrase: "health care".'
    return f"Write it like this: {EXAMPLES.get(kind, EXAMPLES['concept'])}"
