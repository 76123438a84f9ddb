"""Banner tables: each code's share in the total and in every group, with bases and letters."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from regbayes._types import Floats, Ints
from regbayes.errors import RegBayesWarning, counted, listing
from regbayes.formats.answers import QUESTION, WAVE
from regbayes.formats.column_types import with_types
from regbayes.formats.records import OTHER_NAMES
from regbayes.logic.codebook import Codebook
from regbayes.shares.breakdowns import Breakdown
from regbayes.shares.groups import MISSING, Groups
from regbayes.shares.prevalence import ALL, whole
from regbayes.study.banner_layout import (
    BannerVariable,
    Heading,
    codes_in_order,
    headings_of,
    only,
    sources_of,
)
from regbayes.study.cases import Cases
from regbayes.study.labels import label_of
from regbayes.study.letters import effective_size, letter_of, letters

LOW_BASE, FEWEST_SHOWN = 30, 5
TOTAL = "Total"
COUNTED_AND_CORRECTED = (
    "The data files hold each answer's codes: a person's where the answer was coded by hand, and "
    "the model's elsewhere. Counting them, with the weights if there are any, gives the counted "
    "share. A corrected share also allows for the mistakes that the model made in a random sample "
    "of hand-coded answers, so it differs from the count, and is the one to publish. A share that "
    "is marked as uncorrected is the counted one."
)
"""Why a count of the SPSS or Excel file is not the share in the tables."""


class Cell(NamedTuple):
    """One code in one column. Shares run from 0 to 1, and are weighted if the cases are."""

    share: float
    """The share to publish: corrected, if it can be."""
    low: float
    high: float
    """The ends of its 95% interval."""
    is_corrected: bool
    counted: float
    """The share of the codes as they stand in the data file."""
    n: int
    """Its base, which is smaller than the column's if the codebook of a wave lacked the code."""
    letters: str = ""
    """The columns under the same heading whose share is lower, such as "A c"."""


class Column(NamedTuple):
    heading: str
    """What it shares with its neighbours, such as "Region". Empty for the total."""
    group: str
    letter: str
    """Its name in `Cell.letters`. Letters start again under each heading; the total has none."""
    base: int
    weighted_base: float
    effective_base: float
    """Kish's: the size of an unweighted sample that would be as precise."""
    is_low: bool
    """Its effective base is under 30, or it has under 3 clusters. It is in no test."""
    measure: Literal["corrected", "uncorrected", "mixed", ""]
    """Whether its cells are corrected. Empty if it has none."""
    key: tuple[str, str, str] = ("", ALL, ALL)
    """The wave that it lies inside, if any, and its `by` and `group` as in prevalence.csv."""


class BannerRow(NamedTuple):
    code: str
    depth: int
    """The number of nets that it stands under."""
    is_net: bool
    cells: list[Cell | None]
    """One for each column. None for a base under 5, or a code that the wave's codebook lacked."""


class Banner(NamedTuple):
    title: str
    """The question's wording, or what else the table covers."""
    question: str
    """Empty unless the table is of one question."""
    unit: str
    """What the bases count: "respondents" or "answers"."""
    base: str
    """Who is in the table, as a sentence."""
    weights: str
    """The name of the column of weights, or empty."""
    columns: list[Column]
    """The total first."""
    rows: list[BannerRow]
    """Commonest first, with each net above its codes."""
    notes: list[str]
    """How to read the table, to be printed below it."""

    @property
    def headings(self) -> list[tuple[str, int]]:
        """Each heading, with the number of columns that it spans."""
        return [(x, len(list(own))) for x, own in groupby(x.heading for x in self.columns)]


def banners_of(answers: Cases, respondents: Cases | None, codebook: Codebook) -> list[Banner]:
    """Make a study's banners: of respondents and then of each question, or else of answers."""
    if respondents is None:
        return [banner_of(answers, codebook)]
    found = [banner_of(respondents, codebook)]
    asked = answers.splits.groups.get(QUESTION)
    questions = list(asked.members()) if asked else [""]
    if len(answers) == len(respondents) and len(questions) == 1:
        title = _title_of(questions[0], answers.frame.attrs.get(OTHER_NAMES, {}))
        return [found[0]._replace(title=title)]
    return found + [banner_of(answers, codebook, question=x) for x in questions]


def banner_of(
    cases: Cases,
    codebook: Codebook,
    groups: Mapping[str, Groups] | None = None,
    question: str = "",
) -> Banner:
    """Make one banner, by the study's columns or by `groups` from `read_groups` or `crossed`.

    With several waves, each column is shown again inside each wave. `question` keeps only the
    answers to that one.
    """
    own = {name: x for name, x in cases.splits.groups.items() if x is not None}
    is_inside = np.ones(len(cases), bool)
    if question:
        is_inside = np.asarray(own[QUESTION].labels == question)
    groups = {
        k: x
        for k, x in (own if groups is None else groups).items()
        if not question or k != QUESTION
    }
    waves = own[WAVE] if cases.splits.waves is not None else None
    sources = [BannerVariable("", ALL, whole(len(cases))), *sources_of(groups, waves)]
    sources = [x._replace(groups=only(x.groups, is_inside)) for x in sources]
    with warnings.catch_warnings(action="ignore", category=RegBayesWarning):  # the table says it
        plain = replace(cases, tones=cases.tones[[]])
        measured = plain.measure({str(k): x.groups for k, x in enumerate(sources)})

    weights, wordings = weights_as_given(cases), cases.frame.attrs.get(OTHER_NAMES, {})
    is_counted = cases.codes.notna().any(axis=1).to_numpy() & (weights > 0)
    codes, columns, cells = list(map(str, cases.codes)), list[Column](), list[list[Cell | None]]()
    notes = []
    for source, breakdown in zip(sources, measured.by_column, strict=True):
        members = {k: x[is_counted[x]] for k, x in source.groups.members().items()}
        members = {k: x for k, x in members.items() if len(x)}
        figures = _figures(breakdown)
        headings, note = headings_of(source, members, wordings)
        notes.append(note)
        for heading in headings:
            block = _columns(heading, source, members, weights, breakdown.thin)
            for column, its_cells in _with_cells(block, codes, figures):
                columns.append(column)
                cells.append(its_cells)
    if not columns:
        columns, cells = [Column("", TOTAL, "", 0, 0, 0, True, "")], [[None] * len(codes)]

    by_code = dict(zip(codes, map(list, zip(*cells, strict=True)), strict=True))
    totals = {name: x.share if (x := own[0]) else -1 for name, own in by_code.items()}
    rows = [BannerRow(*x, by_code[x[0]]) for x in codes_in_order(totals, codebook)]
    title, base = _title_and_base(cases, question, wordings, columns[0].base)
    weighted_by = "" if cases.splits.weights is None else str(cases.splits.weights.name)
    banner = Banner(title, question, cases.unit, base, weighted_by, columns, rows, [])
    return banner._replace(notes=[*_notes(banner, groups), *filter(None, dict.fromkeys(notes))])


def banner_table(banners: Sequence[Banner]) -> pd.DataFrame:
    """The table of banner.csv: a row for each table, code and column."""
    lines = [
        (
            *(banner.unit, banner.question, *column.key, column.letter, code, row.is_net),
            *("corrected" if cell.is_corrected else "uncorrected", cell.share, cell.low, cell.high),
            *(cell.counted, cell.n, cell.letters, column.base, column.weighted_base),
            *(column.effective_base, column.is_low),
        )
        for banner in banners
        for code, row in {x.code: x for x in banner.rows}.items()
        for column, cell in zip(banner.columns, row.cells, strict=True)
        if cell is not None
    ]
    names = (
        "unit question wave by group letter code is_net measure estimate low high counted n "
        "higher_than base weighted_base effective_base is_low_base"
    )
    return pd.DataFrame(lines, columns=names.split())


def weights_as_given(cases: Cases) -> Floats:
    """Return the weights on the file's own scale. Those of `splits` are divided by the largest."""
    if (weights := cases.splits.weights) is None:
        return np.ones(len(cases))
    given = with_types(cases.frame[[weights.name]], numbers=[str(weights.name)]).iloc[:, 0]
    return weights.to_numpy() * (given.max() / weights.max())


def _figures(breakdown: Breakdown) -> dict[tuple[str, str], tuple[Cell, float]]:
    """Map each code and group to its cell, corrected if possible, and its effective sample size."""
    found: dict[tuple[str, str], tuple[Cell, float]] = {}
    for x in breakdown.table.itertuples():  # the corrected rows come last
        is_corrected, plain = x.measure == "corrected", breakdown.uncorrected[x.name][x.group]
        share = breakdown.corrected[x.name][x.group] if is_corrected else plain
        cell = Cell(x.estimate, x.low, x.high, is_corrected, plain.estimate, plain.n)
        if plain.n >= FEWEST_SHOWN:
            found[x.name, x.group] = cell, effective_size(share) * (plain.n >= LOW_BASE)
    return found


def _columns(
    heading: Heading,
    source: BannerVariable,
    members: Mapping[str, Ints],
    weights: Floats,
    thin: Sequence[str],
) -> Iterator[Column]:
    for place, (group, shown) in enumerate(heading.groups.items()):
        w = weights[members[group]]
        effective = float(w.sum() ** 2 / (w @ w))
        is_low = round(effective, 6) < LOW_BASE or group in thin
        names = (shown, letter_of(place)) if heading.text else (TOTAL, "")
        key = source.wave, source.by, group
        yield Column(heading.text, *names, len(w), float(w.sum()), effective, is_low, "", key)


def _with_cells(
    columns: Iterable[Column],
    codes: Sequence[str],
    figures: Mapping[tuple[str, str], tuple[Cell, float]],
) -> Iterator[tuple[Column, list[Cell | None]]]:
    """Fill the columns under one heading, and test them against each other."""
    columns = list(columns)
    found = [[figures.get((code, x.key[2])) for x in columns] for code in codes]
    numbers = np.array(
        [[(x[0].share, x[1], x[0].is_corrected) if x else (0, 0, 0) for x in row] for row in found]
    )
    shares, sizes, kinds = np.moveaxis(numbers, 2, 0)
    # A rare code's variance is a rough one, so it may shrink the effective base but not raise it.
    sizes = np.minimum(sizes, [0 if x.is_low else x.effective_base for x in columns])
    marks = letters(shares, sizes, kinds > 0)
    for k, column in enumerate(columns):
        cells = [
            x[0]._replace(letters=own[k]) if (x := row[k]) else None
            for row, own in zip(found, marks, strict=True)
        ]
        yield column._replace(measure=_measure(cells)), cells


def _measure(cells: Iterable[Cell | None]) -> Literal["corrected", "uncorrected", "mixed", ""]:
    kinds = {x.is_corrected for x in cells if x}
    if len(kinds) != 1:
        return "mixed" if kinds else ""
    return "corrected" if kinds.pop() else "uncorrected"


def _title_and_base(
    cases: Cases, question: str, wordings: Mapping[str, str], n: int
) -> tuple[str, str]:
    if cases.unit == "respondents":
        who = counted(n, "respondent")
        return "Mentioned in any answer", f"Base: {who} who answered at least one question."
    what = counted(n, "answer") + " to this question" * bool(question)
    return _title_of(question, wordings), f"Base: {what}, without blanks and non-answers."


def _title_of(question: str, wordings: Mapping[str, str]) -> str:
    if question in ("", MISSING):
        return "Answers with no question" if question else "All answers"
    name = f"Question {question}" if question.isdecimal() else question
    return name if wordings.get(question, question) == question else f"{name}: {wordings[question]}"


def _notes(banner: Banner, groups: Mapping[str, Groups]) -> Iterator[str]:
    measures = {x.measure for x in banner.columns} - {""}
    if len(banner.columns) > 1:
        yield (
            "A letter names a column under the same heading whose share is lower, by a two-sided "
            "z-test of proportions at 95%. A small letter passes by itself, so one test in twenty "
            "may give one by chance. A capital passes after allowing for all the tests under the "
            "heading. The tests allow for weights, clusters and the error of a correction."
        )
    if any(x.is_low for x in banner.columns):
        yield (
            f"A low base has an effective size under {LOW_BASE}, or under 3 clusters, and is in no "
            f"test. A base under {FEWEST_SHOWN} has no figures."
        )
    if banner.weights:
        yield (
            f"Shares are weighted by '{banner.weights}'. The effective base is the size of an "
            "unweighted sample that would be as precise."
        )
    if any(x.is_net for x in banner.rows):
        yield "A net counts those who have any of the codes below it, each of them once."
    total = banner.columns[0].base
    if late := {label_of(x.code): None for x in banner.rows if (y := x.cells[0]) and y.n < total}:
        yield f"The shares of {listing(late)} are of the waves whose codebook had the code."
    if measures <= {"uncorrected"}:
        yield "The shares are uncorrected: they do not allow for the model's mistakes."
    else:
        yield COUNTED_AND_CORRECTED
    if len(measures) > 1 or "mixed" in measures:
        yield (
            "A share is uncorrected where too few of its answers were coded by hand. It is never "
            "tested against a corrected one, and the two may differ for that reason alone."
        )
    for name, own in groups.items():
        if own.choices:
            yield f"The groups of '{name}' overlap, which makes their tests cautious."
        if own.partial:
            yield f"The data covers only a part of {listing(own.partial)}."
