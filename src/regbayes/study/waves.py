"""A wave of a study with the codes that it was given, which then stay as they are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from regbayes.formats.answers import WAVE, AnswerColumns, answers_of, making_way
from regbayes.formats.corpus_file import CorpusFile
from regbayes.hand_codes.matching import texts_of
from regbayes.hand_codes.names import CodeNames
from regbayes.hand_codes.record import Record
from regbayes.hand_codes.settled import HandCodes, settle
from regbayes.logic.codebook import Codebook

MOVED_COLUMNS = [WAVE, "id", "gained", "lost", "text"]


class RowTables(NamedTuple):
    """The model's results for each answer, indexed by the answer's position in its wave."""

    codes: pd.DataFrame
    probabilities: pd.DataFrame
    predicted: pd.DataFrame
    guessed: pd.DataFrame
    """The probabilities and the codes that an answer gets without its own hand code."""
    top_concept: pd.DataFrame
    """One column of that name."""
    tones: pd.DataFrame
    """It has no columns if tone is off."""
    evidence: pd.DataFrame
    passages: pd.DataFrame
    """Like `evidence`, the file of that name without `id`: any number of lines for an answer."""


@dataclass(frozen=True, eq=False)
class Wave:
    name: str
    """Empty in a study that has no waves."""
    rows: pd.DataFrame
    """The file's own rows and columns, as text."""
    codebook: Codebook
    """The codebook that it was coded by."""
    tables: RowTables
    record: Record
    """Its hand codes, by the answer's position in the wave."""
    model_codes: pd.DataFrame | None = None
    """Its model codes, indexed likewise, as `read_model_codes` gives them."""

    def __len__(self) -> int:
        """The number of its answers, with the blank ones."""
        return len(self.tables.codes)

    @cached_property
    def hand(self) -> HandCodes | None:
        return hand_codes_by(self.record, self.codebook, len(self))

    def answers(self, columns: AnswerColumns) -> CorpusFile:
        return answers_in(self.name, self.rows, columns)


def with_wave(name: str, rows: pd.DataFrame) -> pd.DataFrame:
    """A wave's rows, with its name in the column `wave` if it has one."""
    return making_way(rows, WAVE).assign(**{WAVE: name}) if name else rows


def answers_in(name: str, rows: pd.DataFrame, columns: AnswerColumns) -> CorpusFile:
    """Make a wave's table of answers. The labels give the wave, since ids may recur in another."""
    found = answers_of(with_wave(name, rows), columns, Path(f"The wave {name}".strip()))
    if name and WAVE not in found.labels:
        found.labels.insert(1, WAVE, name)
    return found


def hand_codes_by(record: Record, codebook: Codebook, n_answers: int) -> HandCodes | None:
    if not record.judgements:
        return None
    return settle(record, CodeNames.of(codebook), n_answers)


def record_for(record: Record, before: Codebook, after: Codebook) -> Record:
    """Carry hand codes over to another codebook, and mark its new codes as not judged.

    A parent or an `otherwise` code that is made of other concepts than before is new too.
    """
    old, new = ({x: _made_of(x, book) for x in book.code_names} for book in (before, after))
    kept = {name for name, concepts in new.items() if old.get(name) == concepts}
    names = CodeNames.of(after)
    judgements = [
        x._replace(
            codes={name: has for name, has in x.codes.items() if name in kept},
            not_asked=names.not_asked(kept - x.not_asked),
            tones={name: tone for name, tone in x.tones.items() if name in kept},
        )
        for x in record.judgements
    ]
    return Record(judgements, record.draws)


def _made_of(code: str, codebook: Codebook) -> frozenset[str]:
    if code == codebook.otherwise:
        return frozenset(["", *(str(x.name) for x in codebook.concepts)])
    children = codebook.parents.get(code, ())
    return frozenset().union(*(_made_of(x, codebook) for x in children)) or frozenset([code])


def moved(before: Sequence[Wave], after: Sequence[Wave], columns: AnswerColumns) -> pd.DataFrame:
    """The table of moved.csv: each answer that recoding has changed, in the waves of both."""
    earlier, lines = {x.name: x for x in before}, list[tuple[str, ...]]()
    for wave in after:
        if (old := earlier.get(wave.name, wave)) is wave:
            continue
        both = old.tables.codes.astype(float).align(wave.tables.codes.astype(float), axis=1)
        was, now = (x == 1 for x in both)
        names, answers = np.array(now.columns, object), wave.answers(columns)
        ids, texts = answers.labels["id"].tolist(), texts_of(answers)
        gained, lost = (now & ~was).to_numpy(bool), (was & ~now).to_numpy(bool)
        lines += [
            (wave.name, ids[k], "; ".join(names[gained[k]]), "; ".join(names[lost[k]]), texts[k])
            for k in np.flatnonzero((gained | lost).any(axis=1)).tolist()
        ]
    return pd.DataFrame(lines, columns=MOVED_COLUMNS)


def stacked(tables: Sequence[pd.DataFrame], waves: Sequence[Wave]) -> pd.DataFrame:
    """Join a table from each wave, and index it by the answer's position in the whole study."""
    starts = np.cumsum([0, *map(len, waves)])
    parts = [x.set_axis(x.index + start) for x, start in zip(tables, starts, strict=False)]
    columns = list(dict.fromkeys(name for x in reversed(parts) for name in x))
    return pd.concat([x for x in parts if len(x)] or parts[:1]).reindex(columns=columns)
