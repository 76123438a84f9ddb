"""Choose and order the documents that a list shows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
import regex

from regbayes._types import Bools, Floats, Ints
from regbayes.constraints.documents.matching import RowMatcher
from regbayes.corpus.tokens import tokenize
from regbayes.errors import RegBayesError
from regbayes.hand_codes.tones import TONES, Tones
from regbayes.logic.formulas import Term
from regbayes.workbench.changes import Changes, changes_between
from regbayes.workbench.documents import search_terms
from regbayes.workbench.likeness import likeness_to
from regbayes.workbench.passages import text_as_read
from regbayes.workbench.project import Project
from regbayes.workbench.results import Result

KINDS = {
    "": "All documents",
    "uncoded": "With no code",
    "doubtful": "In doubt",
    "hand": "Coded by hand",
    "bulk": "Coded in a selection",
    "mistaken": "Model differs from hand",
    "changed": "Changed by the last refit",
}
NEAREST = 25, 50, 100, 250, 500
_DOUBTFUL = 0.25
_ALTERNATIVE = regex.compile(r'(?:["“][^"“”]*["”]?|[^"“,，、])+')


class Filters(NamedTuple):
    """The parameters of a list's address. An empty one lets every row through."""

    search: str = ""
    code: str = ""
    kind: str = ""
    column: str = ""
    group: str = ""
    rule: str = ""
    failed: str = ""
    """Only the rule's exceptions."""
    words: str = ""
    """As in a code's form."""
    tone: str = ""
    wave: str = ""
    """The key of the wave to show."""
    meaning: str = ""
    """A text. Only the `nearest` different texts to it in meaning are shown."""
    like: str = ""
    """A row, whose text stands for `meaning`."""
    nearest: str = ""
    same: str = ""
    """A row. Only those with its text pass."""


def select(project: Project, result: Result | None, filters: Filters) -> Ints:
    """The rows that pass, by their `sort_keys` and then in their own order."""
    rows = np.flatnonzero(_passing(project, result, filters))
    keys = sort_keys(project, result, filters)
    rows = rows[np.argsort(keys[rows], kind="stable")]
    if not (filters.like or filters.meaning):
        return rows
    n = int(filters.nearest) if filters.nearest in map(str, NEAREST) else NEAREST[0]
    rows = rows[(keys[rows] < 0) & (project.documents.text_numbers[rows] >= 0)]
    return rows[pd.factorize(project.documents.text_numbers[rows])[0] < n]


def sort_keys(project: Project, result: Result | None, filters: Filters) -> Floats:
    """Give each row its sort key, lowest first: by nearness in meaning or by doubt, if asked."""
    if filters.meaning:
        return -likeness_to(project, filters.meaning)
    if filters.like:
        return -likeness_to(project, text_as_read(project, row_named(project, filters.like)))
    if result is not None and filters.kind == "doubtful":
        return -result.doubt.astype(float)
    return np.zeros(len(project.documents))


def shown_result(project: Project) -> Result | None:
    """The last result, unless every code has been deleted since, which no refit follows."""
    return project.results.current if project.versions.current.concepts else None


def row_named(project: Project, typed: str) -> int:
    if not (typed.isdecimal() and len(typed) < 12 and int(typed) < len(project.documents)):
        raise RegBayesError("There is no such document. Its wave may have been removed.")
    return int(typed)


def _passing(project: Project, result: Result | None, filters: Filters) -> Bools:
    documents = project.documents
    passes = _searched(project, filters.search) & documents.is_listed
    if filters.same:
        passes &= documents.text_numbers == documents.text_numbers[row_named(project, filters.same)]
    if filters.wave:
        passes &= documents.in_wave(project.waves.place_of(filters.wave))
    if filters.group:
        _check(filters.column, documents.outline.group_columns, "column")
        groups = documents.groups(filters.column)
        _check(filters.group, list(groups.dtype.categories), "group")
        passes &= _marked(groups.members().get(filters.group, np.zeros(0, int)), passes)
    if filters.words:
        passes &= _marked(project.matches.rows(project.matches.terms(filters.words)), passes)
    if result is None:
        return passes

    if filters.rule:
        _check(filters.rule, list(result.verdicts), "rule")
        passes &= _marked(result.rows_of(filters.rule, bool(filters.failed)), passes)
    if filters.code:
        _check(filters.code, result.summary.columns, "code")
    column = result.summary.columns.index(filters.code) if filters.code else None
    passes &= _of_kind(project, result, filters.kind, column)
    if filters.tone:
        _check(filters.tone, list(TONES), "tone")
        passes &= _with_tone(project, result, filters.tone, filters.code)
    return passes


def last_changes(project: Project) -> Changes | None:
    kept = project.results.kept
    return changes_between(kept[0], kept[1], project.versions) if len(kept) == 2 else None


def shown_codes(project: Project, result: Result, row: int) -> list[str]:
    """A row's concepts, with any hand codes that the result has not yet seen."""
    given = result.arrays.codes[row]
    if project.is_coded_since(result, row):
        given = result.arrays.unseen_codes[row]
    version = project.versions.all[result.summary.inputs.version]
    by_hand = project.hand.fixed(row, version)
    return [x for x, has in zip(result.concepts, given, strict=False) if by_hand.get(x, has)]


def shown_tones(project: Project, result: Result, row: int) -> Tones:
    """The tones of `shown_codes`, with any hand tones that the result has not yet seen."""
    if not result.summary.toned:
        return {}
    version = project.versions.all[result.summary.inputs.version]
    tones = result.tones_of(row) | project.hand.settled_tones(row, version)
    shown = set(shown_codes(project, result, row)) & set(result.summary.toned)
    return {name: tone for name, tone in tones.items() if name in shown}


def _searched(project: Project, query: str) -> Bools:
    """Mark the rows that fit any part between commas: all its words, and none after a minus.

    A minus and a word alone between commas take that word out of the others, as in a codebook.
    report/documents.js searches alike.
    """
    parts = [terms for x in _ALTERNATIVE.findall(query) if (terms := search_terms(x))]
    wanted = [x for x in parts if len(x) > 1 or not x[0].is_excluded]
    taken_out = [Term(x[0].text, excluded=True) for x in parts if x not in wanted]
    is_found = np.zeros(len(project.documents), bool)
    for terms in wanted or [[x for part in parts for x in part]]:
        fits = np.ones_like(is_found)
        for text, is_excluded in terms:
            rows = _rows_with(project, [Term(text), *([] if is_excluded else taken_out)])
            fits &= _marked(rows, fits) != is_excluded
        is_found |= fits
    return is_found


def _rows_with(project: Project, terms: list[Term]) -> Ints:
    """Find the rows with these words, also among the non-answers, which a codebook does not see."""
    written = project.fitter.corpus().non_answers
    texts = list(set(written.values()))
    tokens = tokenize(texts)
    found = {texts[k] for k in tokens.document[RowMatcher(tokens).positions(terms)]}
    non_answers = np.array([row for row, text in written.items() if text in found], int)
    return np.concatenate([project.matches.rows(terms), non_answers])


def _of_kind(project: Project, result: Result, kind: str, column: int | None) -> Bools:
    """Mark the rows of a kind. With a code, "doubtful", "mistaken" and "changed" refer to it."""
    arrays, n_concepts = result.arrays, len(result.concepts)
    own = slice(n_concepts) if column is None else slice(column, column + 1)
    match kind:
        case "doubtful" if column is None:
            return (result.doubt >= _DOUBTFUL) & ~project.hand.is_coded
        case "doubtful":
            is_near = abs(arrays.probabilities[:, column] - 0.5) <= 0.5 - _DOUBTFUL
            return is_near & arrays.has_text & ~project.hand.is_coded
        case "mistaken":
            wrong = arrays.hand_codes[:, own] == ~arrays.unseen_codes[arrays.hand_rows, own]
            return _marked(arrays.hand_rows[wrong.any(axis=1)], arrays.has_text)
        case "changed":
            if (changes := last_changes(project)) is None:
                return np.zeros_like(arrays.has_text)
            if column is not None and column < n_concepts:
                return changes.before[:, column] != arrays.codes[:, column]
            return changes.is_changed & _having(project, result, column)
        case "uncoded":
            return _having(project, result, column) & _uncoded(project, result)
        case "bulk":
            return _having(project, result, column) & _marked(
                np.array(project.hand.bulk_rows(), int), arrays.has_text
            )
        case "hand":
            return _having(project, result, column) & project.hand.is_coded
    return _having(project, result, column)


def _having(project: Project, result: Result, column: int | None) -> Bools:
    if column is None:
        return np.ones_like(result.arrays.has_text)
    codebook = project.versions.all[result.summary.inputs.version].codebook
    if (name := result.summary.columns[column]) == codebook.otherwise:
        return _uncoded(project, result)
    has_code, below = result.arrays.codes[:, column].copy(), {*codebook.parents.get(name, [name])}
    for row in project.coded_since(result):
        has_code[row] = not below.isdisjoint(shown_codes(project, result, row))
    return has_code


def _with_tone(project: Project, result: Result, tone: str, code: str) -> Bools:
    """The rows that have this tone for the code or, without one, for any."""
    codebook, toned = (
        project.versions.all[result.summary.inputs.version].codebook,
        result.summary.toned,
    )
    if not toned:
        return np.zeros_like(result.arrays.has_text)
    names = codebook.concepts_of([code] if code else toned)
    has_tone = (result.arrays.tones[:, [x in names for x in toned]] == TONES.index(tone)).any(
        axis=1
    )
    for row in project.coded_since(result):
        has_tone[row] = tone in map(shown_tones(project, result, row).get, names)
    return has_tone


def _uncoded(project: Project, result: Result) -> Bools:
    is_uncoded = result.is_uncoded.copy()
    for row in project.coded_since(result):
        is_uncoded[row] = not shown_codes(project, result, row)
    return is_uncoded


def _marked(rows: Ints, like: Bools) -> Bools:
    is_marked = np.zeros_like(like)
    is_marked[rows] = True
    return is_marked


def _check(name: str, known: list[str], what: str) -> None:
    if name not in known:
        raise RegBayesError(f"There is no {what} '{name}'. It may have been renamed or deleted.")
