"""Make one header of the two or three rows that survey tools write above the answers."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from itertools import chain, islice, pairwise
from pathlib import Path

import regex

from regbayes.errors import RegBayesWarning
from regbayes.formats.columns import NO_VALUE, loosely
from regbayes.formats.records import IsHeader, Records

_ROWS_SEEN, _FEWEST_ROWS = 30, 5
_IMPORT_ID = regex.compile(r"""\s*\{\s*["']ImportId["']""")
_QUALTRICS = ("startdate", "enddate", "recordeddate", "responseid", "progress", "finished")
_WHOLE_QUESTION = ("", "response", "open-ended response")
"""What SurveyMonkey writes below a question that has a single column."""
_NUMBER_OR_DATE = regex.compile(r"[-+]?\d[-\d.,/: TZ+]*(?:[AP]M)?")
_DATE = regex.compile(r"\d+[-./]\d+[-./]\d")
_DECLINED = regex.compile(
    r"\b(?:refus|declin|skip|prefer not|rather not|(?:don.?t|do not) know|not (?:sure|applic|asked)"
    r"|no (?:answer|response|opinion)|unknown|unsure|missing|dk\b|keine angabe|weiss nicht)"
)


def begins_survey_header(rows: Sequence[Sequence[str]]) -> bool:
    """Tell whether the first two rows are a header as Qualtrics or SurveyMonkey write it."""
    return len(rows) > 1 and (_is_qualtrics(*rows[:3]) or _is_survey_monkey(*rows[:2]))


def with_one_header(records: Records, is_header: IsHeader, path: Path) -> Records:
    """Take any further header rows out of the data. The second gives the columns other names."""
    names, top = records.columns, list(islice(records.rows, _ROWS_SEEN))
    filled = [row for row in top if any(row)]
    if filled and _is_qualtrics(names, *filled[:2]):
        top = filled
    others: list[str] = []
    if top and _is_survey_monkey(names, top[0]):
        others = [x.strip() for x in top.pop(0)]
        names = _with_choices(names, others)
    elif top and not _is_import_ids(top[0]):
        if _is_qualtrics(names, *top[:2]) or _is_wording(names, top, path):
            others = [x.strip() for x in top.pop(0)]
        if is_header(others) and not is_header(names):
            names, others = others, names
    if top and _is_import_ids(top[0]):
        top.pop(0)
    other_names = {name: x for name, x in zip(names, others, strict=False) if x}
    return Records(names, chain(top, records.rows), other_names)


def _is_qualtrics(names: Sequence[str], second: Sequence[str], third: Sequence[str] = ()) -> bool:
    """A CSV file has a third row of import ids. In a workbook, the second repeats some names."""
    if _is_import_ids(third):
        return True
    pairs = list(zip(map(_letters, names), map(_letters, second), strict=False))
    is_repeated = any(name == x in _QUALTRICS for name, x in pairs) or ("v1", "responseid") in pairs
    is_translated = any(
        name == "responseid" and x and not cell.startswith("R_") and below.startswith("R_")
        for (name, x), cell, below in zip(pairs, second, third, strict=False)
    )
    return is_repeated or is_translated


def _letters(name: str) -> str:
    return regex.sub(r"[\W_]", "", name).lower()


def _is_import_ids(cells: Sequence[str]) -> bool:
    return any(map(_IMPORT_ID.match, cells))


def _is_survey_monkey(names: Sequence[str], second: Sequence[str]) -> bool:
    if "Open-Ended Response" in second and "" in second:
        return True
    pairs = list(zip(map(_letters, names), map(str.strip, second), strict=False))
    return ("respondentid", "") in pairs and ("collectorid", "") in pairs


def _with_choices(questions: list[str], choices: list[str]) -> list[str]:
    """Name each column by its question, which stands over the first only, and by its choice."""
    asked = list(questions)
    for k in range(1, len(asked)):
        if choices[k] and not asked[k]:
            asked[k] = asked[k - 1]
    return [
        x if loosely(choice) in _WHOLE_QUESTION or asked.count(x) == 1 else f"{x} - {choice}"
        for x, choice in zip(asked, choices, strict=True)
    ]


def _is_wording(names: list[str], rows: list[Sequence[str]], path: Path) -> bool:
    """Tell whether the first row is another tool's second header, and warn if it is or may be.

    Such a row is full, has words at the top of every column of numbers or dates, and has no cell
    like an answer. A respondent may write words for numbers too, so it also needs a sign of a
    header: a question, a column's name, or words where the tool writes dates or numbers the rows.
    """
    first, *below = rows
    if len(below) < _FEWEST_ROWS or not all(x for x, y in zip(first, names, strict=True) if y):
        return False
    columns = list(zip(*below, strict=True))
    numeric = [k for k, cells in enumerate(columns) if _are_numbers(cells)]
    over_numbers = [first[k] for k in numeric]
    if not over_numbers or not all(map(_is_words, over_numbers)):
        return False
    if any(map(_is_like, first, columns)) or any(_DECLINED.match(loosely(x)) for x in over_numbers):
        return False
    has_sign = any(
        first[k].rstrip().endswith("?")
        or _is_filled_by_tool(columns[k])
        or (len(name := _letters(names[k])) > 1 and name in _letters(first[k]))
        for k in numeric
    )
    are_several = len(set(map(loosely, over_numbers))) > 1
    is_wording = are_several and has_sign
    if are_several or any(cell.rstrip().endswith("?") for cell in first):
        how = "is read as a second header" if is_wording else "is read as data"
        remedy = "If it is data, move it down" if is_wording else "If it is a header, delete it"
        message = f"In {path}, the row below the header ('{over_numbers[0]:.40}') {how}. {remedy}."
        warnings.warn(message, RegBayesWarning, stacklevel=2)
    return is_wording


def _is_like(cell: str, below: Sequence[str]) -> bool:
    """Tell whether a cell recurs below, or differs from all there only in digits, as ids do."""
    shapes = {regex.sub(r"\d+", "0", x) for x in (cell, *below)}
    return bool(cell.strip()) and (cell in below or len(shapes) == 1)


def _is_filled_by_tool(cells: Sequence[str]) -> bool:
    if all(map(str.isdecimal, cells)):
        return all(int(a) < int(b) for a, b in pairwise(cells))
    return all(map(_DATE.match, cells))


def _are_numbers(cells: Sequence[str]) -> bool:
    filled = [x.strip() for x in cells if loosely(x) not in NO_VALUE]
    return len(filled) >= _FEWEST_ROWS and all(map(_NUMBER_OR_DATE.fullmatch, filled))


def _is_words(cell: str) -> bool:
    has_letters = regex.search(r"\p{L}", cell) and not regex.search(r"\d{4}|\d:\d\d", cell)
    return bool(has_letters) and loosely(cell) not in NO_VALUE
