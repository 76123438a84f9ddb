"""The options of a run. Nothing heavy is imported here, so that `--help` stays quick."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from regbayes.errors import RegBayesError


@dataclass(frozen=True)
class CorpusSource:
    """A corpus file or folder, and how to read it."""

    path: Path
    text: Sequence[str] = ()
    """The columns of text. By default `text`, or those that a saved model read."""
    id_column: str | None = None
    keep: Sequence[str] = ()
    """Columns to copy to the output."""
    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    questions: Sequence[str] = ()
    """In a wide file, the columns whose cells are answers."""
    respondent: str | None = None
    """In a long file, the column that ties answers together."""

    def __post_init__(self) -> None:
        if self.questions and self.text:
            raise RegBayesError(
                "Give --question for each column that is an answer of its own, or --text for "
                "columns to join into one. They do not go together."
            )

    @property
    def respondent_column(self) -> str | None:
        """The column that names each answer's respondent, once there is a row per answer."""
        return self.respondent or ("respondent" if self.questions else None)


@dataclass(frozen=True)
class ModelOptions:
    """The estimator's parameters of the same names. None leaves one at its default."""

    rules: Path | None = None
    beliefs: Sequence[Path] = ()
    n_components: int | str | None = None
    robust: bool = True
    language: str | None = None
    stop_words: Path | None = None
    non_answers: Path | None = None
    min_count: int | None = None
    stem: bool = False
    paragraphs: bool = False
    tokenizer: Callable[[str], Sequence[str]] | None = None
    encoder: str | None = None
    single: bool = False
    """Add `exactly_one` to the codebook."""
    method: Literal["cvb0", "gibbs", "foldall"] = "cvb0"
    rule_weight: float | None = None
    max_iter: int | None = None
    warm_start: Path | None = None
    client: str | None = None
    random_state: int = 0
    n_jobs: int = -1

    @property
    def files(self) -> list[Path]:
        """The input files, which no output may replace. A warm start's run may be replaced."""
        return [x for x in (self.rules, self.stop_words, self.non_answers, *self.beliefs) if x]


@dataclass(frozen=True)
class SavedModel:
    """A model's file or its run's folder, with the settings that the file does not hold."""

    path: Path
    tokenizer: Callable[[str], Sequence[str]] | None = None
    encoder: str | None = None
    """Where the model's encoder is, if it has moved."""
    n_jobs: int = -1


@dataclass(frozen=True)
class TargetOptions:
    """The column that a supervised fit predicts, if any."""

    target: str | None = None
    task: Literal["regression", "classification"] | None = None
    n_folds: int = 5
    residual: bool = False


@dataclass(frozen=True)
class ReportOptions:
    by: Sequence[str] = ()
    """Columns to show prevalence by."""
    weights: str | None = None
    cluster: str | None = None
    quoting: Literal["full", "redacted", "none"] = "full"
    redact: bool = False
    """Redact the folder even if `quoting` is "none"."""

    @property
    def is_redacted(self) -> bool:
        """Whether the whole folder is to be redacted, so that it can be sent on."""
        return self.redact or self.quoting == "redacted"

    def for_answers(self, source: CorpusSource) -> ReportOptions:
        """Add any respondents as clusters, and any questions as groups."""
        by = ["question"] * bool(source.questions and "question" not in self.by) + [*self.by]
        return replace(self, by=by, cluster=self.cluster or source.respondent_column)


@dataclass(frozen=True)
class HandCodeOptions:
    hand_codes: Sequence[Path] = ()
    random_sample: bool = False
    """Are the files without a `draw_probability` a simple random sample?"""
    model_codes: Sequence[Path] = ()

    @property
    def files(self) -> list[Path]:
        return [*self.hand_codes, *self.model_codes]


@dataclass(frozen=True)
class OutputFiles:
    """Where `apply` writes each table, if it does. Those by row may be Parquet folders."""

    documents: Path | None = None
    codes: Path | None = None
    probabilities: Path | None = None
    evidence: Path | None = None
    passages: Path | None = None
    prevalence: Path | None = None
    changes: Path | None = None
    tones: Path | None = None
    tone_shares: Path | None = None

    @property
    def shares(self) -> list[Path]:
        """The paths that were given for the tables of shares."""
        return [x for x in (self.prevalence, self.changes, self.tone_shares) if x]


@dataclass(frozen=True)
class ApplyOptions:
    model: SavedModel
    source: CorpusSource
    out: OutputFiles
    report: ReportOptions = ReportOptions()
    hand: HandCodeOptions = HandCodeOptions()
    client: str | None = None
    """The address of a Dask scheduler, on whose workers to score."""


@dataclass(frozen=True)
class StudyOptions:
    wave: str | None = None
    score: str | None = None
    title: str | None = None


@dataclass(frozen=True)
class AddOptions:
    model: SavedModel
    """The run's folder."""
    corpus: Path | None = None
    wave: str | None = None
    hand: HandCodeOptions = HandCodeOptions()
    rules: Path | None = None
    recode: bool = False
    replace: bool = False
    stream: bool | None = None
    client: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    """Like the two above, by default as the run read its last wave."""


@dataclass(frozen=True)
class FitOptions:
    source: CorpusSource
    out: Path
    model: ModelOptions = ModelOptions()
    target: TargetOptions = TargetOptions()
    report: ReportOptions = ReportOptions()
    hand: HandCodeOptions = HandCodeOptions()
    stream: bool | None = None
    """Keep the corpus on disk? By default, only if it is large."""
    study: StudyOptions = StudyOptions()
