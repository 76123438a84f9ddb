"""Turn the rows of a survey's file, wide or long, into a row for each answer."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd

from regbayes._types import Ints
from regbayes.errors import RegBayesError, listing
from regbayes.formats.columns import cell_text, column_named, loosely
from regbayes.formats.corpus_file import CorpusFile, batch_of, find_column, read_frames

QUESTION, RESPONDENT, WAVE = "question", "respondent", "wave"
ORIGINAL = "original {}"
"""What a file's own column is called, if the answers have one of its name."""
_NOBODY = ("", "NA", "N/A", "n/a", "#N/A")


class AnswerColumns(msgspec.Struct, frozen=True):
    """The columns of a file that hold its answers, and say whose they are."""

    text: tuple[str, ...] = ("text",)
    """Joined into one answer a row. They are not read if there are `questions`."""
    id_column: str | None = None
    keep: tuple[str, ...] = ()
    questions: tuple[str, ...] = ()
    """In a wide file: each cell of these is an answer."""
    respondent: str | None = None
    """In a long file: the column that ties a respondent's rows together."""

    @property
    def with_text(self) -> tuple[str, ...]:
        return self.questions or self.text

    @property
    def has_respondents(self) -> bool:
        return bool(self.questions or self.respondent)

    @property
    def answers_a_row(self) -> int:
        return len(self.questions) or 1


def read_rows(
    path: Path, text: Sequence[str], sheet: str | None, encoding: str | None, delimiter: str | None
) -> pd.DataFrame:
    """A file's rows as they are. The columns `text` tell its header from the titles above it."""
    frames, _ = read_frames(
        path, () if list(text) == ["text"] else text, sheet, encoding, delimiter
    )
    return pd.concat([frame for _, frame in frames], ignore_index=True)


def answers_of(
    rows: pd.DataFrame, columns: AnswerColumns, path: Path, n_earlier: int = 0
) -> CorpusFile:
    """A row for each answer, blank ones too, in the order of the rows and then of the questions.

    A wide file's answer has the id `ROW_ID:COLUMN`, and the columns `text`, `question` and
    `respondent`. Row numbers, which stand in for ids, start after `n_earlier`.
    """
    text = [find_column(x, rows, path, "--question") for x in columns.questions] or [*columns.text]
    read = batch_of(rows.copy(), path, text, columns.id_column, (), n_earlier)
    frame, text, ids = read.frame, read.text_columns, read.labels["id"]
    if columns.respondent is not None:
        name = find_column(columns.respondent, frame, path, "--respondent")
        if name in text:
            raise RegBayesError(f"'{name}' cannot be both the text and the respondent.")
        frame = with_shared_values(frame, people := numbered(frame[name]), text)
        ids = _told_apart(ids, people)
    if columns.questions:
        frame, text = _stacked(frame, text, ids, columns.respondent is None), ["text"]
        ids = frame["id"]
    labels = pd.DataFrame({"id": ids}, dtype=object)
    for wanted in columns.keep:
        own = files_own(wanted, frame) if columns.questions else wanted
        name = find_column(own, frame, path, "--keep")
        if name not in labels:
            labels[name] = frame[name].map(cell_text)
    return CorpusFile(frame, text, labels)


def respondents_of(rows: pd.DataFrame, columns: AnswerColumns, path: Path) -> Ints:
    """Number each answer's respondent from 0, in the order in which they first appear."""
    people: Ints = np.arange(len(rows))
    if columns.respondent is not None:
        people = numbered(rows[find_column(columns.respondent, rows, path, "--respondent")])
    return np.repeat(people, columns.answers_a_row)


def files_own(name: str, answers: pd.DataFrame) -> str:
    """Return the column of a wide file's answers that holds the file's own column `name`.

    The answers have their own `id`, `text` and `respondent`, so the file's are renamed. `question`
    always means the answers' column.
    """
    if loosely(name) not in ("id", "text", RESPONDENT):
        return name
    return column_named(ORIGINAL.format(name), answers.columns, {}) or name


def making_way(frame: pd.DataFrame, *names: str) -> pd.DataFrame:
    """Rename the file's own columns of these names, such as `wave` to `original wave`."""
    return frame.rename(columns=lambda x: ORIGINAL.format(x) if loosely(str(x)) in names else x)


def numbered(respondents: pd.Series) -> Ints:
    """Number the respondents from 0. A row with a blank is a respondent by itself."""
    names = respondents.map(cell_text).str.strip()
    return pd.factorize(np.where(is_nobody(names), np.arange(len(names)), names.to_numpy(object)))[
        0
    ]


def is_nobody(respondents: pd.Series) -> pd.Series:
    """Tell which cells, which must be text, name no respondent."""
    return respondents.str.strip().isin(_NOBODY)


def with_shared_values(frame: pd.DataFrame, people: Ints, text: Sequence[str]) -> pd.DataFrame:
    """Where a respondent's rows have only one value in a column, give it to their blank rows."""
    for place, (name, cells) in enumerate(list(frame.items())):
        if name in text or loosely(str(name)) in ("id", QUESTION):
            continue
        written = cells.map(cell_text).str.strip()
        if (is_blank := written == "").any():
            is_single = written.mask(is_blank).groupby(people).transform("nunique") == 1
            shared = cells.mask(is_blank).groupby(people).transform("first")
            frame.isetitem(place, cells.mask(is_blank & is_single, shared).astype(object))
    return frame


def _told_apart(ids: pd.Series, people: Ints) -> pd.Series:
    """If the ids are those of respondents, add each row's number among its respondent's."""
    if ids.is_unique or pd.Series(people).groupby(ids.to_numpy()).nunique().max() > 1:
        return ids
    return (ids + ":" + (ids.groupby(ids).cumcount() + 1).astype(str)).astype(object)


def _stacked(
    frame: pd.DataFrame, questions: list[str], ids: pd.Series, is_row_respondent: bool
) -> pd.DataFrame:
    if twice := [x for x in dict.fromkeys(questions) if questions.count(x) > 1]:
        raise RegBayesError(f"--question names {listing(twice)} twice.")
    others = making_way(frame.drop(columns=questions), "id", "text", QUESTION)
    if is_row_respondent:
        others = making_way(others, RESPONDENT).assign(**{RESPONDENT: ids})
    own = {
        "id": [f"{row}:{name}" for row in ids for name in questions],
        QUESTION: questions * len(frame),
        "text": frame[questions].to_numpy(object).ravel(),
    }
    repeated = others.iloc[np.repeat(np.arange(len(frame)), len(questions))].reset_index(drop=True)
    stacked = pd.concat([pd.DataFrame(own, dtype=object), repeated], axis=1)
    stacked.attrs = frame.attrs
    return stacked
