"""A study's coded waves, and every figure that follows from them. It needs no model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from regbayes._types import Floats, Ints
from regbayes.errors import counted, listing
from regbayes.formats.answers import QUESTION, WAVE, respondents_of
from regbayes.formats.columns import column_named
from regbayes.formats.corpus_file import CorpusFile, find_column
from regbayes.formats.records import OTHER_NAMES
from regbayes.hand_codes.tones import TONES
from regbayes.logic.codebook import Codebook
from regbayes.shares.breakdowns import Splits
from regbayes.shares.groups import Groups, in_order_given, read_groups, waves_as_groups
from regbayes.shares.measurement import Measurement
from regbayes.study import samples
from regbayes.study.banner import Banner, banners_of
from regbayes.study.cases import Cases
from regbayes.study.columns import Origin, StudyColumns
from regbayes.study.drivers import Drivers, drivers_of
from regbayes.study.scores import read_labelled_score, read_score
from regbayes.study.together import together
from regbayes.study.waves import RowTables, Wave, stacked, with_wave

_FILE = Path("The study")
_OTHER_SCALE = 5  # between the mean weights of two waves


@dataclass(frozen=True, eq=False)
class CodedStudy:
    title: str
    columns: StudyColumns
    codebook: Codebook
    """Today's codebook. Earlier waves may have been coded by another."""
    waves: Sequence[Wave]
    origin: Origin = field(default_factory=Origin)
    is_redacted: bool = False
    """Are groups pooled if they are so small that they could identify someone?"""

    @property
    def has_waves(self) -> bool:
        return bool(self.waves[0].name)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The files' own rows and columns, as text, and `wave` if there are waves."""
        return _joined([with_wave(x.name, x.rows) for x in self.waves])

    @cached_property
    def row_of(self) -> Ints:
        """Each answer's position in `rows`."""
        return np.repeat(np.arange(len(self.rows)), self.columns.answers.answers_a_row)

    @cached_property
    def file(self) -> CorpusFile:
        """The answers of all the waves, as the model reads them."""
        own = [x.answers(self.columns.answers) for x in self.waves]
        frame, labels = _joined([x.frame for x in own]), _joined([x.labels for x in own])
        return CorpusFile(frame, own[0].text_columns, labels)

    @cached_property
    def tables(self) -> RowTables:
        """All the waves' tables, stacked. The columns are today's codes, and then earlier ones."""
        every = zip(*(x.tables for x in self.waves), strict=True)
        return RowTables(*(stacked(parts, self.waves) for parts in every))

    @cached_property
    def wave_of(self) -> Ints:
        """Each answer's position in `waves`."""
        return np.repeat(np.arange(len(self.waves)), list(map(len, self.waves)))

    @cached_property
    def respondent_of(self) -> Ints | None:
        """Each answer's position in `respondents`. No respondent belongs to two waves."""
        if not self.columns.answers.has_respondents:
            return None
        own = [respondents_of(x.rows, self.columns.answers, _FILE) for x in self.waves]
        starts = np.cumsum([0, *(x.max() + 1 for x in own)])
        return np.concatenate([x + start for x, start in zip(own, starts, strict=False)])

    @cached_property
    def answers(self) -> Cases:
        frame, tables = self.file.frame, self.tables
        splits, score = read_design(frame, self.columns, self.has_waves, _FILE)
        if self.is_redacted:
            splits = splits.without_small(self.respondent_of)
        if self.has_waves:
            names = [x.name for x in self.waves]
            asked = self._asked(splits.groups.get(QUESTION))
            waves = waves_as_groups(self.wave_of, names)._replace(asked=asked)
            groups = {WAVE: waves, **splits.groups}
            splits = splits._replace(groups=groups, waves=self.wave_of)
        if splits.clusters is None and self.respondent_of is not None:
            splits = splits._replace(clusters=self.respondent_of)
        codes, predicted, guessed = (
            x.astype(float) for x in (tables.codes, tables.predicted, tables.guessed)
        )
        tones, hand = tables.tones.astype(pd.CategoricalDtype(TONES)), samples.of_waves(self.waves)
        return Cases("answers", frame, codes, predicted, guessed, tones, hand, splits, score)

    @cached_property
    def respondents(self) -> Cases | None:
        """The respondents, if there are any. Each has every code that any of their answers has."""
        if (people := self.respondent_of) is None:
            return None
        answers, splits = self.answers, self.answers.splits
        first = np.unique(people, return_index=True)[1]
        groups = {
            name: own._replace(labels=own.labels[first])
            for name, own in splits.groups.items()
            if own is not None and name != QUESTION and self._is_shared(own.labels.codes)
        }
        weights, clusters, waves = splits.weights, splits.clusters, splits.waves
        splits = Splits(
            dict(groups),
            None if weights is None else weights.groupby(people).mean(),
            clusters[first] if clusters is not None and self.columns.cluster else None,
            "population",
            waves=None if waves is None else waves[first],
        )
        hand = answers.hand and samples.of_respondents(
            answers.hand, answers.codes, people, self.wave_of
        )
        return Cases(
            "respondents",
            answers.frame.iloc[first].reset_index(drop=True),
            answers.codes.groupby(people).max(),
            1 - (1 - answers.predicted).groupby(people).prod(min_count=1),
            answers.guessed.groupby(people).max(),
            samples.one_tone_each(answers.tones, people).astype(pd.CategoricalDtype(TONES)),
            hand,
            splits,
            answers.score[first]
            if answers.score is not None and self._is_shared(answers.score)
            else None,
        )

    @property
    def cases(self) -> Cases:
        """The respondents if there are any, and else the answers."""
        return self.answers if self.respondents is None else self.respondents

    @cached_property
    def measured(self) -> Measurement:
        """The shares of answers."""
        return self.answers.measure()

    @cached_property
    def measured_respondents(self) -> Measurement | None:
        return None if self.respondents is None else self.respondents.measure()

    @cached_property
    def drivers(self) -> Drivers | None:
        """What drives the score: by respondent, unless answers have scores of their own."""
        cases = self.answers if self.cases.score is None else self.cases
        return None if cases.score is None else drivers_of(cases, self.codebook)

    @cached_property
    def together(self) -> pd.DataFrame:
        return together(self.cases, self.codebook)

    @cached_property
    def banners(self) -> list[Banner]:
        return banners_of(self.answers, self.respondents, self.codebook)

    @property
    def base(self) -> str:
        """A sentence or more that says what the base of the shares is."""
        n_answers = counted(self.answers.n_counted, "answer")
        if self.respondents is None:
            return f"The base is the {n_answers} that are neither blank nor non-answers."
        return (
            f"The base is the {self.respondents.n_counted:,} of {len(self.respondents):,} "
            f"respondents who answered at least one question. They gave {n_answers}, without "
            "blanks and non-answers. A share of respondents counts those who mention the code in "
            "any answer."
        )

    @cached_property
    def notes(self) -> list[str]:
        """What a reader has to know to compare the figures."""
        notes = [
            f"The codebook changed between the waves {a.name} and {b.name}, and the earlier "
            "codes were kept. An uncorrected share may differ between them for that reason alone."
            for a, b in pairwise(self.waves)
            if a.codebook != b.codebook
        ]
        for wave in self.waves:
            if self.has_waves and wave.tables.codes.isna().all(axis=None):
                notes.append(f"The wave {wave.name} has only blanks and non-answers.")
        notes += self._notes_on_skipped_questions()
        if (weights := self.answers.splits.weights) is not None:
            means = weights.groupby(self.wave_of).mean()
            if means.max() > _OTHER_SCALE * means.min() > 0:
                least, most = (self.waves[int(k)].name for k in (means.idxmin(), means.idxmax()))
                notes.append(
                    f"The weights of the wave {most} are about {means.max() / means.min():,.0f} "
                    f"times those of {least}, so it dominates the figures of all waves together."
                )
        is_sampled = [bool(x.record.draws) for x in self.waves if x.tables.codes.count().any()]
        if any(is_sampled) and not all(is_sampled):
            notes.append(
                "Only some waves have a hand-coded sample. Their shares are corrected, and those "
                "of the other waves, and of all waves together, are not."
            )
        kept = {QUESTION, *self.cases.splits.groups}
        if varying := [x for x in self.answers.splits.groups if x not in kept]:
            notes.append(
                f"A respondent's answers may differ in {listing(varying)}, so the shares by that "
                "are of answers only."
            )
        return notes

    def with_codes(self) -> pd.DataFrame:
        """The table of respondents.csv: `rows`, and then `code_columns`."""
        return pd.concat([self.rows, self.code_columns()[0]], axis=1)

    def code_columns(self) -> tuple[pd.DataFrame, list[tuple[str | None, str]]]:
        """The codes of each of `rows`, and each column's question and code.

        A column `QUESTION:CODE` is about one question, or in a long file about the row's own
        text. A column `CODE`, whose question is None, is about any answer of the respondent.
        """
        columns, codes = self.columns.answers, self.answers.codes
        step, tables = columns.answers_a_row, dict[str | None, pd.DataFrame]()
        if self.respondents is None or self.respondent_of is None:
            tables[None] = codes
        else:
            asked = columns.questions or (" ".join(columns.text),)
            tables |= {name: codes[k::step] for k, name in enumerate(asked)}
            tables[None] = self.respondents.codes.iloc[self.respondent_of[::step]]
        keys = [(question, str(code)) for question in tables for code in codes]
        names = [
            f"{question}:{code}" if question else f"any:{code}" if code in self.rows else code
            for question, code in keys
        ]
        values = np.hstack([x.to_numpy() for x in tables.values()])
        return pd.DataFrame(values, columns=names).astype("Int8"), keys

    def _asked(self, questions: Groups | None) -> dict[str, frozenset[str]]:
        """Map each wave to the questions that it has answers to."""
        if questions is None:
            return {}
        is_counted = self.tables.codes.notna().any(axis=1).to_numpy()
        labels = pd.Series(np.asarray(questions.labels)[is_counted])
        return {
            self.waves[k].name: frozenset(x) for k, x in labels.groupby(self.wave_of[is_counted])
        }

    def _notes_on_skipped_questions(self) -> list[str]:
        asked = self._asked(self.answers.splits.groups.get(QUESTION))
        return [
            f"The wave {name} has no answers to {listing(sorted(skipped))}. So its shares over "
            "all the questions are not compared with those of waves that have: compare by question."
            for name, own in asked.items()
            if (skipped := frozenset().union(*asked.values()) - own)
        ]

    def _is_shared(self, values: Floats | Ints) -> bool:
        """Do all the answers of each respondent have the same value?"""
        return bool(pd.Series(values).groupby(self.respondent_of).nunique(dropna=False).max() == 1)


def read_design(
    answers: pd.DataFrame, columns: StudyColumns, has_waves: bool, path: Path
) -> tuple[Splits, Floats | None]:
    """Read the answers' groups (other than the waves), weights, clusters and score."""
    question = (
        column_named(QUESTION, answers.columns, {}) if columns.answers.has_respondents else None
    )
    by = [x for x in columns.by if not has_waves or column_named(x, answers.columns, {}) != WAVE]

    def read(column: pd.Series) -> Groups:
        is_ours = column.name == question or (has_waves and column.name == WAVE)
        return (in_order_given if is_ours else read_groups)(column)

    named = columns.weights, path, columns.cluster
    splits = Splits.of(answers, [question, *by] if question else by, *named, read)
    groups = {QUESTION if k == question else k: x for k, x in splits.groups.items() if k}
    name = columns.score and find_column(columns.score, answers, path, "--score")
    if name and f"{name}.value" in answers:  # as SPSS has it, with a number behind each label
        return splits._replace(groups=groups), read_labelled_score(
            answers[name], answers[f"{name}.value"]
        )
    return splits._replace(groups=groups), read_score(answers[name]) if name else None


def _joined(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Stack the waves' tables. A column that a wave lacks is blank there."""
    table = pd.concat(tables, ignore_index=True).astype(object)
    table = table.where(table.notna(), "")
    wordings = {k: x for own in tables for k, x in own.attrs.get(OTHER_NAMES, {}).items()}
    table.attrs = {OTHER_NAMES: wordings} if wordings else {}
    return table
