"""The client's copy of a study's report: its findings under their labels, without the workings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby

import pandas as pd
import regex

from regbayes.coding.verdicts import shown_verdicts
from regbayes.formats.answers import QUESTION, WAVE
from regbayes.formats.columns import loosely
from regbayes.formats.records import OTHER_NAMES
from regbayes.report.contents import Contents
from regbayes.report.documents import ListedDocument
from regbayes.report.findings import ByGroup, CodeFindings, Figure, Findings
from regbayes.report.layout import PageWording, render_page
from regbayes.report.study_findings import findings_of, latest_changes, main_drivers
from regbayes.study.banner import FEWEST_SHOWN, Banner, Cell
from regbayes.study.coded import CodedStudy
from regbayes.study.drivers import REMAINDER, TOTAL
from regbayes.study.labels import label_of

_MOST_COLUMNS = 11  # of a banner, beside its total, on a printed page
_MOST_ACCOUNTS, _MOST_PAIRS = 6, 12
_OTHER_CODES = "(other codes)"


def render_client(contents: Contents) -> str:
    """Render the client's page. Everything that comes from the user is escaped."""
    study = contents.study
    if study is None:
        raise ValueError("Only a study has a client's copy.")
    wordings = {k: x for k, x in study.rows.attrs.get(OTHER_NAMES, {}).items() if x != k}

    @cache
    def question(name: str) -> str:
        return str(wordings.get(name) or (f"Question {name}" if name.isdigit() else label_of(name)))

    identifiers = regex.compile(r"\b\L<names>\b", names=[x for x in study.cases.codes if "_" in x])

    def worded(note: str) -> str:
        return str(identifiers.sub(lambda x: label_of(x[0]), note))

    fewest = 0 if contents.quoting == "full" else FEWEST_SHOWN
    findings = findings_of(study, shown_verdicts(contents.model.fit_), _column_label)
    findings = _as_shown(findings, contents.findings, fewest)
    unit, n_cases = study.cases.unit, study.cases.n_counted
    one = "an answer" if study.respondents is None else "a respondent"
    origin = f"{study.title}, {n_cases:,} {unit}."
    return render_page(
        "client.html.jinja",
        _with_labels(replace(contents, findings=findings), question),
        PageWording(origin, unit, one, "answers", label_of, worded, is_client=True),
        title=study.title,
        score=(name := study.columns.score) and (wordings.get(name) or label_of(name)),
        by_question=_by_question(study, contents.findings, question, fewest),
        changes=latest_changes(study, findings),
        main_drivers=main_drivers(study, findings),
        accounts=[] if study.drivers is None else list(_score_change_tables(study.drivers.changes)),
        pairs=list(study.together.query("is_real and lift > 1")[:_MOST_PAIRS].itertuples()),
        banners=[(x, _panels(x, fewest)) for x in study.banners if len(x.columns) > 1],
        question=question,
    )


def _column_label(column: str) -> str:
    """Write a column's name as it reads in a sentence."""
    return " ".join(column.replace("*", " and ").replace("_", " ").split()) or column


def _as_shown(findings: Findings, of_answers: Findings, fewest: int) -> Findings:
    """Keep each code's charts by wave, and by another column only if the groups differ.

    How well a code is coded is always said of answers.
    """
    qualities = {x.name: x.quality for x in of_answers.codes}

    def charts(code: CodeFindings) -> Iterator[ByGroup]:
        for by in code.groups:
            if by.are_waves and len(by.places) > 1:
                yield by
            elif by.change:
                yield by._replace(figures=[x for x in by.figures if x.n >= fewest])

    codes = [
        x._replace(groups=list(charts(x)), quality=qualities.get(x.name)) for x in findings.codes
    ]
    return findings._replace(codes=codes)


def _with_labels(contents: Contents, question: Callable[[str], str]) -> Contents:
    """Put labels in place of the names of questions and fields, and drop the model's reasons."""
    fields, choices = contents.fields, dict(contents.choices)
    if QUESTION in choices:
        choices[QUESTION] = list(map(question, choices[QUESTION]))

    def shown(document: ListedDocument) -> ListedDocument:
        cells = zip(fields, document.fields, strict=True)
        return document._replace(
            fields=tuple(
                question(x) if x and loosely(name) == QUESTION else x for name, x in cells
            ),
            codes=[x._replace(why="") for x in document.codes],
        )

    def heading(field: str) -> str:
        return label_of(_column_label(field))

    return replace(
        contents,
        documents=list(map(shown, contents.documents)),
        fields=list(map(heading, fields)),
        choices={heading(name): own for name, own in choices.items()},
    )


def _by_question(
    study: CodedStudy, of_answers: Findings, question: Callable[[str], str], fewest: int
) -> tuple[dict[str, str], dict[str, Sequence[Figure]]] | None:
    """The questions' wordings, and each code's share of the answers to each of them."""
    groups = study.answers.splits.groups.get(QUESTION)
    if groups is None or study.respondents is None:
        return None
    names = {x: question(x) for x, rows in groups.members().items() if len(rows) >= fewest}
    figures: dict[str, Sequence[Figure]] = {
        x.name: by.figures for x in of_answers.codes for by in x.groups if by.column == QUESTION
    }
    return (names, figures) if len(names) > 1 else None


def _score_change_tables(changes: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Yield for each step between waves, latest first, the codes that explain the most of it."""
    for _, step in reversed(list(changes.groupby(["first", "second"], sort=False))):
        is_sum = step.code.isin([REMAINDER, TOTAL])
        codes = step[~is_sum].sort_values("points", key=abs, ascending=False)
        largest, rest = codes[:_MOST_ACCOUNTS], codes[_MOST_ACCOUNTS:]
        sums = rest[["points", "nps_points"]].sum(min_count=1)
        others = [{"code": _OTHER_CODES, "is_real": False, **sums}] * bool(len(rest))
        rows = [*largest.to_dict("records"), *others, *step[is_sum].to_dict("records")]
        yield pd.DataFrame(rows).assign(first=step["first"].iloc[0], second=step.second.iloc[0])


def _panels(banner: Banner, fewest: int) -> dict[str, list[Banner]]:
    """Cut a banner into tables that fit a page, for all waves ("") and then inside each.

    Each table starts with its total. A heading is cut only if it is too wide by itself.
    """
    columns, places = banner.columns, defaultdict[str, list[list[int]]](lambda: [[]])
    shown = [k for k, x in enumerate(columns) if k and x.base >= fewest]
    for (wave, _), found in groupby(shown, lambda k: (columns[k].key[0], columns[k].heading)):
        own = list(found)
        for part in (own[k : k + _MOST_COLUMNS] for k in range(0, len(own), _MOST_COLUMNS)):
            if len(places[wave][-1]) + len(part) > _MOST_COLUMNS:
                places[wave].append([])
            places[wave][-1] += part

    def panel(wave: str, own: list[int]) -> Banner:
        total = next((k for k, x in enumerate(columns) if x.key == ("", WAVE, wave)), 0)
        first = columns[total]._replace(heading="", letter="")
        rows = [
            x._replace(cells=[_unlettered(x.cells[total]), *(x.cells[k] for k in own)])
            for x in banner.rows
        ]
        return banner._replace(columns=[first, *(columns[k] for k in own)], rows=rows)

    return {wave: [panel(wave, own) for own in parts] for wave, parts in places.items()}


def _unlettered(cell: Cell | None) -> Cell | None:
    return cell and cell._replace(letters="")
