"""A supervised fit from a column of a table: choosing the task, and an honest score."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
import regex

from regbayes._types import Bools
from regbayes.coding.scores import Coding
from regbayes.corpus.on_disk import DiskCorpus
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.errors import RegBayesError
from regbayes.estimators.base import TopicModel
from regbayes.estimators.residual import Residual
from regbayes.formats.columns import NO_VALUE, cell_text, loosely
from regbayes.formats.numbers import read_numbers
from regbayes.hand_codes.labels import NONE, concept_named, split_labels
from regbayes.logic import formulas as f
from regbayes.logic.codebook import Codebook
from regbayes.runtime.progress import Progress
from regbayes.topics.labels import LABEL_SEPARATOR, joined_labels
from regbayes.topics.sizes import part_size

REGRESSION, CLASSIFICATION = "regression", "classification"
_MOST_HIDDEN = 20_000
_NUMBER_LIKE = r"[-+−]?[$€£¥]?[\d.,]+(?:[\s'’]\d{3}[\d.,]*)*(?:[eE][-+]?\d+)?\s?[%$€£¥]?"


class Target(NamedTuple):
    name: str
    task: str
    y: pd.Series | pd.DataFrame
    """For `fit`: NaN where a row has no label, and 0/1 columns if a row may have several."""
    truth: pd.Series
    """As the `prediction` column would spell it."""

    @property
    def description(self) -> str:
        labelled = f"{self.truth.notna().sum():,} of {len(self.truth):,} rows are labelled"
        if self.task == REGRESSION:
            return f"Regression on '{self.name}', which holds numbers; {labelled}."
        several = isinstance(self.y, pd.DataFrame)
        kinds = (
            f"{self.y.shape[1]} labels, several a row" if several else f"{self.y.nunique()} classes"
        )
        return f"Classification of '{self.name}', with {kinds}; {labelled}."


class HeldOutScore(NamedTuple):
    metric: str
    value: float
    baseline: str
    baseline_value: float
    n_rows: int
    n_folds: int
    topics_value: float
    """The score of the topics alone, which is `value` unless there is a residual."""
    residual_on: str
    """What the residual is predicted from, if there is one."""

    def __str__(self) -> str:
        method = f"{self.n_folds}-fold cross-validation" if self.n_folds > 1 else "labels hidden"
        value = f"{self.topics_value:.3f}"
        if self.residual_on:
            value += f" for the topics alone and {self.value:.3f} with the {self.residual_on}"
        return (
            f"Held-out {self.metric} is {value}, against {self.baseline_value:.3f} for "
            f"{self.baseline} ({self.n_rows:,} rows, {method})."
        )


class _HeldOutPredictions(NamedTuple):
    """Three predictions of each row's label, all made without seeing it."""

    held_out: pd.Series
    by_topics: pd.Series
    trivial: pd.Series


def read_target(name: str, cells: pd.Series, task: str | None, codebook: Codebook) -> Target:
    """Read the column to predict. Without a `task`, one with over two numbers means regression."""
    for claim in codebook.claims:
        for atom in f.walk(codebook.formula_of(claim)):
            if isinstance(atom, f.Meta) and loosely(atom.column) == loosely(name):
                message = f"A rule may not read the target '{name}'. Remove the rule."
                raise codebook.error(message, atom.column)
    if any(isinstance(cell, list) for cell in cells) and task != REGRESSION:
        return _several_labels(name, cells)

    texts = cells.map(cell_text).str.strip().astype(object)
    texts = texts.mask(texts.str.lower().isin(["", "na", "n/a", "nan", "#n/a", "null"]))
    present = texts.mask(texts.str.lower().isin(NO_VALUE))
    numeric_looking = present.dropna().str.fullmatch(_NUMBER_LIKE).astype(float).mean() > 0.9
    if task is None and numeric_looking and present.nunique() > 2:
        task = REGRESSION
    if task != REGRESSION and (lists := _listed_labels(texts, codebook)) is not None:
        return _several_labels(name, lists)
    labels = _numbers(name, present) if task == REGRESSION else texts
    if labels.nunique() < 2:
        raise RegBayesError(f"The target '{name}' needs at least two different values.")
    if task != REGRESSION and labels.nunique() > max(20, labels.count() / 2):
        raise RegBayesError(
            f"Most rows of '{name}' have a value of their own, so it cannot be learned."
        )
    return Target(name, task or CLASSIFICATION, labels, labels)


def _numbers(name: str, texts: pd.Series) -> pd.Series:
    numbers = read_numbers(texts.dropna(), name)
    if len(strays := numbers.index[numbers.isna()]):
        raise RegBayesError(
            f"The target '{name}' has '{texts[strays[0]]:.40}' in row {strays[0] + 1}, "
            "which is not a plain number. Mend it, or ask for --task classification."
        )
    return numbers.reindex(texts.index)


def _listed_labels(texts: pd.Series, codebook: Codebook) -> pd.Series | None:
    """Split cells such as `food;service` as hand codes are split, or return None if none lists two.

    Commas split a cell only if each part is a code, or a label elsewhere: `Yes, often` is a class.
    """
    cells = texts.dropna().unique()
    seen = {part.strip() for cell in cells for part in regex.split(r"[;|\n]", cell)}

    def code(text: str) -> str | None:
        return concept_named(text, codebook.code_names)

    def whole(text: str) -> str | None:
        if code(text) or "," not in text or regex.search(r"[;|\n]|^\[", text):
            return code(text)
        parts = [part.strip() for part in text.split(",")]
        is_list = all(x in seen or code(x) for x in parts) and not regex.search(r"\d,\d", text)
        return None if is_list else text

    split = {cell: split_labels(cell, whole) for cell in cells}
    if all(len(labels) < 2 for labels in split.values()):
        return None
    given = {
        cell: [x for x in found if x.lower() != NONE] for cell, found in split.items() if found
    }
    return pd.Series([given.get(cell) for cell in texts], texts.index, dtype=object)


def _several_labels(name: str, cells: pd.Series) -> Target:
    def labels_of(cell: Any) -> list[str] | None:
        items = cell if isinstance(cell, list) else [cell] if cell_text(cell) else None
        return None if items is None else sorted(set(map(cell_text, items)))

    rows = list(map(labels_of, cells))
    names = sorted({label for row in rows for label in row or []})
    if len(names) < 2:
        raise RegBayesError(f"The target '{name}' needs at least two different values.")
    y = [[np.nan if row is None else x in row for x in names] for row in rows]
    truth = pd.Series([None if x is None else LABEL_SEPARATOR.join(x) for x in rows], dtype=object)
    return Target(name, CLASSIFICATION, pd.DataFrame(y, columns=names, dtype=float), truth)


def held_out_predictions(
    model: TopicModel, corpus: PreparedCorpus, target: Target, prediction: pd.Series, n_folds: int
) -> tuple[pd.Series, HeldOutScore]:
    """Predict each labelled row by a fit that saw neither its label nor its text.

    `prediction` is the full model's, which stands for the rows that have no label to see.
    """
    from sklearn.base import clone
    from sklearn.model_selection import KFold

    labelled = np.flatnonzero(target.truth.notna())
    n_folds = min(n_folds, len(labelled))
    held_out, trivial = prediction.astype(object), target.truth.astype(object)
    by_topics, residual = held_out.copy(), _residual_of(model)
    encoder = residual and residual.encoder and (residual.encoder.name or model.encoder)
    folds = KFold(n_folds, shuffle=True, random_state=0).split(labelled)
    with Progress(model.verbose) as progress, warnings.catch_warnings(action="ignore"):
        for number, (_, test) in enumerate(folds, 1):
            progress.stage(f"Scoring on held-out rows: fit {number} of {n_folds}")
            test = labelled[test]
            train = np.setdiff1d(np.arange(len(corpus)), test)
            known = target.truth.iloc[train].dropna()
            trivial.iloc[test] = _trivial_guess(target, known)
            if known.nunique() < 2:
                held_out.iloc[test] = by_topics.iloc[test] = trivial.iloc[test]
                continue
            fold = clone(model).set_params(verbose=False, encoder=encoder)
            fold.set_params(warm_start=False)  # an earlier fit saw the labels
            fold.fit(corpus.take(train), target.y.iloc[train])
            rows = corpus.take(test)
            held_out.iloc[test] = answers = _answers(fold, rows)
            by_topics.iloc[test] = _answers(fold, rows, topics_only=True) if residual else answers
    held_out = held_out.mask(prediction.isna()).infer_objects()
    return held_out, _score(
        target, _HeldOutPredictions(held_out, by_topics, trivial), n_folds, residual
    )


class HeldOut(Protocol):
    """Predictions of a target that did not see the row's own label."""

    target: Target

    def marker(self, rows: slice) -> Callable[[Coding], pd.Series]:
        """Return a function that adds `prediction_heldout` to these rows and returns it."""
        ...

    def add(self, held_out: pd.Series) -> None:
        """Collect the column that `marker`'s function returned for the next rows."""

    def score(self, model: TopicModel, corpus: Any) -> HeldOutScore:
        """Score the predictions, once those of all rows have been collected."""
        ...


class Folds:
    """Cross-validates a fit in memory, when its first rows are marked."""

    def __init__(
        self,
        model: TopicModel,
        corpus: PreparedCorpus,
        target: Target,
        n_folds: int,
        fitted: Iterable[pd.Series],
    ) -> None:
        def run() -> tuple[pd.Series, HeldOutScore]:
            whole = pd.concat(fitted, ignore_index=True)
            return held_out_predictions(model, corpus, target, whole, n_folds)

        self.target, self._run = target, cache(run)

    def marker(self, rows: slice) -> Callable[[Coding], pd.Series]:
        return partial(_inserted, held_out=self._run()[0][rows].reset_index(drop=True))

    def add(self, held_out: pd.Series) -> None:
        pass

    def score(self, model: TopicModel, corpus: Any) -> HeldOutScore:
        return self._run()[1]


class HiddenLabels:
    """Hides some labels from a fit, to score it where the corpus is too large to fit in folds."""

    def __init__(self, target: Target) -> None:
        labelled = np.flatnonzero(target.truth.notna())
        size = min(max(len(labelled) // 10, 2), _MOST_HIDDEN)
        hidden = np.random.default_rng(0).permutation(labelled)[:size]
        self.target, self.is_seen = target, target.truth.notna().to_numpy(copy=True)
        self.is_seen[hidden] = False
        self.y = target.y.where(pd.Series(self.is_seen), axis=0)
        self._held_out: list[pd.Series] = []

    def marker(self, rows: slice) -> Callable[[Coding], pd.Series]:
        return partial(_where_unseen, is_seen=self.is_seen[rows])

    def add(self, held_out: pd.Series) -> None:
        self._held_out.append(held_out)

    def score(self, model: TopicModel, corpus: DiskCorpus) -> HeldOutScore:
        target, held_out = self.target, pd.concat(self._held_out, ignore_index=True)
        trivial = pd.Series(_trivial_guess(target, target.truth[self.is_seen]), held_out.index)
        by_topics, residual = held_out.astype(object), _residual_of(model)
        if residual:
            is_hidden = target.truth.notna().to_numpy() & ~self.is_seen
            for rows in corpus.ranges(*part_size(model.n_components_)):
                if len(own := rows[is_hidden[rows]]):
                    by_topics.iloc[own] = _answers(model, corpus.take(own), topics_only=True)
        return _score(target, _HeldOutPredictions(held_out, by_topics, trivial), 1, residual)


def _where_unseen(coding: Coding, is_seen: Bools) -> pd.Series:
    return _inserted(coding, coding.documents.prediction.mask(is_seen))


def _inserted(coding: Coding, held_out: pd.Series) -> pd.Series:
    coding.documents.insert(4, "prediction_heldout", held_out)
    return held_out


def _residual_of(model: TopicModel) -> Residual | None:
    return getattr(model, "residual_", None)


def _answers(model: Any, corpus: PreparedCorpus, topics_only: bool = False) -> np.ndarray:
    """Predict the target, in the form that the `prediction` column has."""
    answers = model.predict(corpus, topics_only=topics_only)
    return joined_labels(answers, model.classes_).to_numpy() if answers.ndim > 1 else answers


def _trivial_guess(target: Target, known: pd.Series) -> Any:
    return known.mean() if target.task == REGRESSION else known.mode()[0]


def _score(
    target: Target, guesses: _HeldOutPredictions, n_folds: int, residual: Residual | None
) -> HeldOutScore:
    from sklearn.metrics import r2_score

    scored = target.truth.notna() & guesses.held_out.notna()
    if scored.sum() < 2:
        raise RegBayesError(f"Too few rows have both text and a value of '{target.name}'.")
    truth = target.truth[scored]
    if target.task == REGRESSION:
        metric, baseline = "R2", "always guessing the mean"
        value, by_topics, floor = (r2_score(truth, x[scored].astype(float)) for x in guesses)
    else:
        metric, baseline = "accuracy", "always guessing the commonest"
        value, by_topics, floor = (float((truth == x[scored]).mean()) for x in guesses)
    reads = residual.reads if residual else ""
    return HeldOutScore(metric, value, baseline, floor, len(truth), n_folds, by_topics, reads)
