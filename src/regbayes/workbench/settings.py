"""The project's settings, and the options of the command line that they stand for."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import msgspec

from regbayes.coding.encoding import AUTO, NONE
from regbayes.estimators.base import TopicModel
from regbayes.formats.answers import WAVE
from regbayes.formats.columns import loosely
from regbayes.logic.codebook import Codebook
from regbayes.study.coded import read_design
from regbayes.study.columns import StudyColumns
from regbayes.workbench.documents import Documents, Source

_LISTS = {"stop_words": "stop-words.txt", "non_answers": "non-answers.txt"}
_FLAGS = {"n_components": "--topics", "min_count": "--min-count", "random_state": "--seed"}


class FitSettings(msgspec.Struct, frozen=True):
    """The settings of a fit, named like the estimator's parameters."""

    encoder: str = AUTO
    language: str = AUTO
    stem: bool = False
    paragraphs: bool = False
    n_components: int | str | None = None
    min_count: int | None = None
    stop_words: tuple[str, ...] = ()
    robust: bool = True
    random_state: int = 0
    non_answers: tuple[str, ...] | None = None

    @classmethod
    def of(cls, model: TopicModel) -> FitSettings:
        """Read the settings that a saved model was fitted with."""
        given = model.get_params(deep=False)
        seed, stop_words = (
            given.get("random_state"),
            model.fit_.topics.vocabulary_options.stop_words,
        )
        return cls(
            given.get("encoder") or NONE,
            model.language,
            model.stem,
            model.paragraphs,
            model.n_components,
            model.min_count,
            tuple(sorted(stop_words)),
            given.get("robust", True),
            seed if isinstance(seed, int) else 0,
            None if model.non_answers is None else model.fit_.topics.reading.non_answers,
        )

    def for_codebook(self, codebook: Codebook) -> FitSettings:
        """Drop a set number of topics if the codebook has outgrown it."""
        has_room = not isinstance(self.n_components, int) or self.n_components > codebook.min_topics
        return self if has_room else msgspec.structs.replace(self, n_components=None)

    def write_lists(self, folder: Path) -> None:
        """Write the lists of words that `flags` names."""
        for name, file in self._files().items():
            (folder / file).write_text("\n".join(getattr(self, name)), "utf-8")

    def flags(self) -> list[str]:
        """The settings as the command line spells them."""
        flags = ["--stem"] * self.stem + ["--paragraphs"] * self.paragraphs
        flags += ["--no-robust"] * (not self.robust)
        flags += ["--non-answers", NONE] * (self.non_answers == ())
        for name, file in self._files().items():
            flags += [f"--{name.replace('_', '-')}", file]
        for name in ("encoder", "language", *_FLAGS):
            if (value := getattr(self, name)) != getattr(FitSettings(), name):
                flags += [_FLAGS.get(name, f"--{name}"), str(value)]
        return flags

    def _files(self) -> dict[str, str]:
        return {name: file for name, file in _LISTS.items() if getattr(self, name)}


class Settings(msgspec.Struct, frozen=True):
    fit: FitSettings = FitSettings()
    weights: str | None = None
    cluster: str | None = None
    score: str | None = None
    title: str = ""

    @property
    def needed(self) -> list[str]:
        """The columns that every wave must have, beside those of its source."""
        return [x for x in (self.weights, self.cluster, self.score) if x]

    def check(self, documents: Documents, name: str) -> None:
        """Refuse weights, clusters or scores that cannot be read. `name` is the documents'."""
        columns = StudyColumns(weights=self.weights, cluster=self.cluster, score=self.score)
        read_design(documents.frame, columns, False, Path(name))

    def columns(self, source: Source, by: Sequence[str], has_waves: bool) -> StudyColumns:
        """Name the study's columns. With waves, a file's own column `wave` is `original wave`."""

        def named(column: str) -> str:
            return f"original {column}" if has_waves and loosely(column) == WAVE else column

        by = ["*".join(map(named, x.split("*"))) for x in by]
        return StudyColumns(source.columns, tuple(by), self.weights, self.cluster, self.score)
