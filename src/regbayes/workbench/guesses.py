"""Guess what a file's columns are for, from their names and their first rows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import regex

from regbayes.errors import RegBayesError
from regbayes.formats.columns import column_named
from regbayes.formats.numbers import read_numbers
from regbayes.study.scores import read_score
from regbayes.workbench.notices import collected

_PERSON = r"respondent|resp|participant|person|panell?ist|customer|user|patient|case"
_ROW = r"response|record|submission|entry|row|answer|comment|review|doc(?:ument)?|ticket|interview"
_ID = regex.compile(
    rf"(?:{_PERSON}|{_ROW}|unique|serial)? ?(?:id|uuid|no|nr|number)|respondent|record|serial"
)
_WHOSE = regex.compile(rf"(?:{_PERSON}|record) ?(?:id|no|nr|number)|respondent|participant")
_WEIGHTS = regex.compile(r"weight|\b(?:wg?t|wght|gewicht\w*|poids|peso|ponder\w*)\b")
_SCORE = regex.compile(r"\b(?:nps|csat|score|rating|rate|stars?|recommend|satisf\w*|bewertung)\b")
_NO_ANSWERS = regex.compile(r"\b(?:name|e ?mail|address|url|link|date|time\w*|user agent)$")
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{1,2}|(?<![\w/@])\p{L}+")
_ROWS_READ, _START_READ, _FEWEST_WORDS, _VOCABULARY = 1000, 300, 2.5, 40


class Guess(NamedTuple):
    """The guessed columns, under the names of the page's fields."""

    text: list[str]
    id: str | None
    respondent: str | None
    weights: str | None
    score: str | None


def guess(table: pd.DataFrame, wordings: Mapping[str, str]) -> Guess:
    """Guess the columns' roles. `table` has strings, and `wordings` has a survey's questions."""
    top, names = table[:_ROWS_READ], {x: _in_words(x) for x in table}
    ids = sorted((x for x in table if _ID.fullmatch(names[x])), key=lambda x: names[x] != "id")
    text = _questions(top.drop(columns=ids) if len(ids) < len(names) else top, names)
    others = [x for x in table if x not in text]
    ids = [x for x in ids if x in others and (table[x].str.strip() != "").all()]
    id_column = next((x for x in ids if table[x].is_unique), None)
    people = (x for x in ids if _WHOSE.fullmatch(names[x]) and not table[x].is_unique)
    weights = (x for x in others if _WEIGHTS.search(names[x]) and _are_weights(table[x]))
    rated = (x for x in others if _SCORE.search(f"{names[x]} {_in_words(wordings.get(x, ''))}"))
    return Guess(
        text,
        id_column,
        next(people, None) if len(text) == 1 else None,
        next(weights, None),
        next((x for x in rated if _is_scale(table[x])), None),
    )


def _in_words(name: str) -> str:
    """Split a name into words: "ResponseId" and "response_ID" both become "response id"."""
    return " ".join(regex.findall(r"\p{Lu}?\p{Ll}+|\p{Lu}+(?!\p{Ll})|\p{L}+|\d+", name)).casefold()


def _questions(table: pd.DataFrame, names: Mapping[str, str]) -> list[str]:
    """The columns in which people write freely, or else the one with the most different words."""
    if (text := column_named("text", table.columns, {})) is not None:
        return [text]
    found, sizes = [], {}
    for name, cells in table.items():
        filled = cells[cells.str.strip() != ""]
        answers = [_WORD.findall(x[:_START_READ].casefold()) for x in filled.unique()]
        is_about = len(names[name].split()) < 4 and _NO_ANSWERS.search(names[name])
        sizes[name] = 0 if is_about else len({word for x in answers for word in x})
        is_varied = sizes[name] >= min(_VOCABULARY, 2 * len(filled))
        if sizes[name] and is_varied and np.mean(list(map(len, answers))) >= _FEWEST_WORDS:
            found.append(name)
    richest = max(sizes, key=sizes.__getitem__)
    return [x for x in found if sizes[x] >= sizes[richest] / 10] or [richest]


def _are_weights(cells: pd.Series) -> bool:
    """Say whether cells look like survey weights, which lie near 1, unlike those of parcels.

    A few bad cells do not count against them: the start page then names those, and does not pass
    over the weights in silence.
    """
    try:
        with collected():
            numbers = read_numbers(cells, str(cells.name))
    except RegBayesError:
        return False
    return bool(numbers.notna().mean() > 0.5 and 0.3 < numbers.median() < 2)


def _is_scale(cells: pd.Series) -> bool:
    try:
        with collected():
            points = pd.Series(read_score(cells)).dropna().unique()
    except RegBayesError:
        return False
    return 2 < len(points) <= 11 and bool((points % 1 == 0).all())
