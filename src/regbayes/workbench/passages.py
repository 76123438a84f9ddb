"""Passages that a person selected in a text and gave a code, which the text then has too."""

from __future__ import annotations

from typing import NamedTuple

import pandas as pd
import regex

from regbayes.corpus.reading import Reading
from regbayes.errors import RegBayesError
from regbayes.workbench.bulk import answers_for, entry_for, is_contradicted
from regbayes.workbench.hand_codes import LogEntry
from regbayes.workbench.state import ProjectState


class SelectedPassage(NamedTuple):
    code: str
    start: int
    end: int
    """Like `start`, in the text as read."""
    entry: LogEntry


def code_passage(
    project: ProjectState, row: int, words: str, n_before: int, code: str, author: str
) -> int:
    """Code an occurrence of `words`, skipping `n_before` earlier ones. Returns the entry's number.

    It judges only this code. Where someone has read the text and said no, it is a correction.
    """
    with project.database.lock:
        text, version = text_as_read(project, row), project.versions.current
        if not (found := _places(text, words.strip().strip("…"))):
            raise RegBayesError("Those words are not in this document. Select them again.")
        start, end = found[min(n_before, len(found) - 1)]
        entry = entry_for(row, answers := answers_for(version, code, True), version, author)
        if is_contradicted(project, row, answers):
            entry = entry._replace(how="chosen", not_asked=entry.unjudged)
        return project.hand.add([entry._replace(passage=text[start:end], passage_start=start)])[0]


def passages_of(project: ProjectState, row: int, text: str) -> list[SelectedPassage]:
    """List a row's hand-coded passages in order, for the codes it still has, by today's names."""
    hand, now, passages = project.hand, project.versions.current, []
    for entry in (x for x in (*hand.entries(row), *hand.bulk_entries(row)) if x.passage):
        said = now.read(project.versions.all[entry.version].facts(entry.codes, entry.unjudged))
        places = sorted(_places(text, entry.passage), key=lambda x: abs(x[0] - entry.passage_start))
        start, end = places[0] if places else (0, 0)  # other settings may read the text otherwise
        codes = (x for x, has in hand.fixed(row, now).items() if has and said[x])
        passages += [SelectedPassage(code, start, end, entry) for code in codes]
    return sorted(passages, key=lambda x: x.start)


def rows_with_passages(project: ProjectState) -> list[int]:
    query = "SELECT DISTINCT row FROM hand_codes WHERE passage != '' AND NOT is_undone ORDER BY 1"
    return [row for (row,) in project.database.rows(query)]


def passage_table(project: ProjectState) -> pd.DataFrame:
    ids = project.documents.ids
    lines = [
        (project.wave_of(row).name, ids[row], code, start, end, x.passage, x.author, x.at)
        for row in rows_with_passages(project)
        for code, start, end, x in passages_of(project, row, text_as_read(project, row))
    ]
    columns = ["wave", "id", "code", "start", "end", "passage", "coder", "entered_at"]
    return pd.DataFrame(lines, columns=columns)


def text_as_read(project: ProjectState, row: int) -> str:
    reading = result.summary.reading if (result := project.results.current) else Reading()
    return reading.read((project.documents.at([row])[0].text,))[0]


def _places(text: str, words: str) -> list[tuple[int, int]]:
    """Find the spans of `words`, with any spacing, since a browser may send other spaces."""
    pattern = r"\s+".join(map(regex.escape, words.split()))
    return [x.span() for x in regex.finditer(pattern, text)] if pattern else []
