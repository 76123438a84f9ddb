"""The project's hand codes as a record, as a file for the command line, and read from a file."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import pandas as pd

from regbayes.errors import RegBayesError
from regbayes.formats.columns import loosely
from regbayes.hand_codes.files import read_record
from regbayes.hand_codes.matching import DocumentIndex
from regbayes.hand_codes.record import HOW, Judgement, Record
from regbayes.hand_codes.settled import HandCodes
from regbayes.hand_codes.tables import open_file
from regbayes.study.waves import hand_codes_by
from regbayes.workbench.database import now
from regbayes.workbench.hand_codes import LogEntry
from regbayes.workbench.state import ProjectState
from regbayes.workbench.versions import Version

_COLUMNS = ["id", "coder", "entered_by", "entered_at", "how_drawn", "not_asked"]
_COLUMNS += ["draw_probability", "draw"]
_PASSAGE = "coded_passage"


def record_of(project: ProjectState, version: Version) -> Record:
    """The hand codes and the draws of all the waves, in a version's terms."""
    with project.database.lock:
        said = [x for row in project.hand.rows() for x in project.hand.judgements(row, version)]
        said += [x for _, x in _in_bulk(project, version)]
        return Record([x for x in said if x.codes], project.sample.drawn)


def _in_bulk(project: ProjectState, version: Version) -> Iterator[tuple[LogEntry, Judgement]]:
    """Yield each bulk entry with the present answers for the concepts that it was about."""

    @cache
    def about(number: int, unjudged: tuple[str, ...]) -> tuple[list[str], frozenset[str]]:
        keys = project.versions.all[number].facts((), unjudged).denied
        names = [x for x, own in version.keys.items() if own & keys]
        return names, version.names.not_asked(names)

    for row in project.hand.bulk_rows():
        stands = project.hand.in_bulk(row, version)
        for entry in project.hand.bulk_entries(row):
            names, left = about(entry.version, entry.unjudged)
            if codes := {x: stands[x] for x in names if x in stands}:
                yield entry, Judgement(row, entry.coder, codes, left, {}, entry.how, entry.at)


def record_in(span: range, record: Record) -> Record:
    """Keep the part of a record that is about one wave, and number its rows from 0."""
    return Record(
        [x._replace(row=x.row - span.start) for x in record.judgements if x.row in span],
        [x._replace(row=x.row - span.start) for x in record.draws if x.row in span],
    )


def hand_codes_of(project: ProjectState, version: Version) -> HandCodes | None:
    """What the command line would make of `hand_code_table`; None if no row is coded."""
    return hand_codes_by(record_of(project, version), version.codebook, len(project.documents))


def hand_code_table(project: ProjectState, version: Version, wave: int = -1) -> pd.DataFrame:
    """Make a line for each judgement, in order, and a blank one for each uncoded drawn row.

    A code's tone stands in the place of its 1. It is of one wave, since ids may recur in the next.
    """
    ids, hand, lines = project.documents.ids, project.hand, list[tuple[object, ...]]()

    def line(entry: LogEntry, x: Judgement, design: tuple[str, str]) -> tuple[object, ...]:
        left = "; ".join(name for name in version.keys if name in x.not_asked)
        who = ids[x.row], x.coder, entry.author, x.at, HOW[x.how], left
        answers = ((name, x.codes.get(name)) for name in version.keys)
        marks = (y if y is None else x.tones.get(name, int(y)) for name, y in answers)
        return *who, *design, *marks, entry.passage or None

    with project.database.lock:
        span, listed = project.documents.spans[wave], set[int]()
        drawn = [x for x in project.sample.drawn if x.row in span]
        chosen = [(x, None) for x in hand.rows() if x in span and not project.sample.is_drawn[x]]
        for row, draw in [*((x.row, x) for x in drawn), *chosen]:
            design = (repr(draw.probability), draw.draw) if draw else ("", "")
            said = list(zip(hand.entries(row), hand.judgements(row, version), strict=True))
            if row in listed or not said:
                lines.append((ids[row], *[""] * 5, *design, *[None] * len(version.keys), None))
                continue
            listed.add(row)
            lines += [line(entry, x, design) for entry, x in said]
        lines += [line(y, x, ("", "")) for y, x in _in_bulk(project, version) if x.row in span]
    table = pd.DataFrame(lines, columns=[*_COLUMNS, *version.concepts, _PASSAGE], dtype=object)
    return table if table.iloc[:, -1].notna().any() else table.iloc[:, :-1]


def has_codes(table: pd.DataFrame) -> bool:
    return bool(table.iloc[:, len(_COLUMNS) :].notna().any(axis=None))


def import_hand_codes(
    project: ProjectState, path: Path, author: str, is_random_sample: bool, wave: int = -1
) -> int:
    """Add a file's hand codes and draws to a wave. Returns the number of documents it codes."""
    version, span = project.versions.current, project.documents.spans[wave]
    frame, first = project.documents.frame[span.start : span.stop], project.place_of(span.start)
    if not version.concepts:
        raise RegBayesError("Hand codes need a codebook with concepts.")
    documents = DocumentIndex(frame["id"].tolist(), lambda: frame["text"])
    judgements, draws = read_record([open_file(path)], documents, version.names, is_random_sample)
    if not judgements and not draws:
        raise RegBayesError(f"No row of {path} is coded yet.")
    named = [x._replace(coder=path.stem) if x.coder == str(path) else x for x in judgements]
    with project.database.lock:
        project.check_place(span.start, first)
        add_record(project, Record(named, draws), version, span, author)
    return len({x.row for x in judgements})


def add_record(
    project: ProjectState, record: Record, version: Version, span: range, author: str
) -> None:
    """Add the hand codes and draws of the wave that has these rows."""
    entries = []
    for x in (own._replace(row=span[own.row]) for own in record.judgements):
        stored = *project.hand.entries(x.row), *project.hand.bulk_entries(x.row)
        known = {(loosely(y.coder), y.how, y.at) for y in stored}
        if x.how != "file" and (loosely(x.coder), x.how, x.at) in known:
            continue  # it was exported from here, and must not overrule what came after it
        codes = tuple(name for name in version.keys if x.codes.get(name))
        unjudged = tuple(name for name in version.keys if name not in x.codes)
        left = tuple(name for name in version.keys if name in x.not_asked)
        said = codes, unjudged, x.how, _time(x.at), tuple(x.tones.items()), left
        entries.append(LogEntry(x.row, x.coder, author, version.number, *said, is_from_file=True))
    project.sample.add([x._replace(row=span[x.row]) for x in record.draws])
    project.hand.add(entries)


def _time(typed: str) -> str:
    """Read an exported entry's time, which a spreadsheet may have rewritten, or else take now."""
    try:
        return datetime.fromisoformat(typed).astimezone(UTC).isoformat(timespec="seconds")
    except (ValueError, OverflowError):
        return now()
