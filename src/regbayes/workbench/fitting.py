"""Fit the project as the command line would fit its files, keeping what the next fit can use."""

from __future__ import annotations

from threading import RLock
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import msgspec
import numpy as np
import pandas as pd

from regbayes._types import Bools
from regbayes.analysis.missed import missed_themes
from regbayes.coding.encoding import AUTO, EncoderRecord, choose_encoder
from regbayes.coding.fit import EARLIER_RELEASE
from regbayes.coding.scores import Scores
from regbayes.coding.verdicts import shown_verdicts
from regbayes.constraints.observed import ObservedAtoms
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.errors import RegBayesError
from regbayes.estimators.base import TopicModel, scores_of
from regbayes.estimators.logic_lda import LogicLDA
from regbayes.estimators.refitting import Refit
from regbayes.hand_codes.model_codes import join_model_codes
from regbayes.hand_codes.record import Record
from regbayes.hand_codes.settled import HandCodes
from regbayes.logic.codebook import Codebook
from regbayes.runtime.progress import Progress
from regbayes.study.waves import hand_codes_by
from regbayes.workbench.database import now
from regbayes.workbench.documents import Documents
from regbayes.workbench.hand_code_files import record_of
from regbayes.workbench.model_codes import labels_in
from regbayes.workbench.notices import collected
from regbayes.workbench.results import (
    Arrays,
    FitInputs,
    MissedTheme,
    Result,
    Summary,
    evidence_lines,
    places_of_tones,
)
from regbayes.workbench.rule_cases import rule_cases
from regbayes.workbench.settings import FitSettings
from regbayes.workbench.state import ProjectState


class ProjectFit(NamedTuple):
    """A model of the project as it was at one moment, with its scores of every document."""

    model: TopicModel
    scores: Scores
    inputs: FitInputs
    record: Record
    notes: list[str]
    n_fitted: int
    model_codes: pd.DataFrame | None = None


class _Last(NamedTuple):
    documents: Documents
    fitted: ProjectFit
    refit: Refit


class Fitter:
    """Fits the project's model. Its fits run as jobs, so never two at once."""

    def __init__(self, project: ProjectState) -> None:
        self._project, self._reading = project, RLock()
        self._corpora = WeakKeyDictionary[Documents, dict[tuple[object, ...], PreparedCorpus]]()
        self._last: _Last | None = None

    def corpus(
        self, codebook: Codebook | None = None, documents: Documents | None = None
    ) -> PreparedCorpus:
        """The documents, tokenised once, and tagged if this codebook reads tags."""
        settings, documents = self._project.settings.fit, documents or self._project.documents
        key = (
            settings.paragraphs,
            settings.non_answers,
            codebook is not None and codebook.needs_tags,
        )
        with self._reading:
            if key not in (corpora := self._corpora.setdefault(documents, {})):
                corpora[key] = new_model(settings, codebook).prepare(documents.frame)
            return corpora[key]

    def as_a_fit_reads(self) -> tuple[PreparedCorpus, EncoderRecord | None]:
        """Return the tokenised documents, and the encoder that a fit would choose for them."""
        settings, codebook = self._project.settings.fit, self._project.versions.current.codebook
        corpus = self.corpus(codebook)
        language = "en" if settings.language == AUTO else settings.language  # texts may still tell
        known = corpus.tokens, language, corpus.row_lengths, codebook
        return corpus, EncoderRecord.of(choose_encoder(settings.encoder, *known)[0])

    def refit(self, on_all_waves: bool = False) -> ProjectFit:
        """Bring the result up to date, and return the model that gives its codes.

        A new wave was coded by the model of the earlier ones, so that they compare. That stands
        until something changes, or until the model is wanted `on_all_waves`.
        """
        project, progress = self._project, Progress(enabled=True)
        progress.stage("Reading the documents", announce=False)
        for row in project.hand.rows():  # read ahead, so that no save waits long for the lock
            project.hand.judgements(row, project.versions.current)
        with project.database.lock:
            inputs, version, documents = (
                project.fit_inputs,
                project.versions.current,
                project.documents,
            )
            record, stored = record_of(project, version), project.results.stored[-1:]
            is_kept = bool(stored) and not (project.is_stale or project.has_earlier_result)
        n_fitted, model_codes = len(documents), project.model_labels(version)
        if is_kept and not on_all_waves:
            n_fitted = stored[0].summary.n_fitted or len(stored[0].arrays.codes)
        last = self._last
        if last is None or (last.documents, last.fitted.n_fitted) != (documents, n_fitted):
            last = None
        if last is None or last.fitted.inputs != inputs:
            self._last = last = self._fit(last, inputs, record, model_codes, n_fitted)
        fitted = last.fitted._replace(record=record)
        if not (is_kept and _is_result_of(fitted, stored[0])):
            project.results.add(self.written(fitted, documents))
        return fitted

    def extended(self, fitted: ProjectFit, documents: Documents) -> ProjectFit:
        """Score documents that include a further wave, with the same model."""
        Progress(enabled=True).stage("Coding the waves", announce=False)
        corpus, hand = self._corpus_of(fitted.model, documents), self._hand(fitted, documents)
        labels = join_model_codes(hand and hand.values, fitted.model_codes)
        with collected():
            fitted = fitted._replace(scores=scores_of(fitted.model, corpus, labels))
        if self._last is not None and self._last.fitted.model is fitted.model:
            self._last = self._last._replace(documents=documents, fitted=fitted)
        return fitted

    def show_saved(self, model: TopicModel) -> None:
        """Make the codes of a run's model the result."""
        model.set_params(text_column="text", verbose=True)
        project, documents = self._project, self._project.documents
        with collected() as notes:
            scores = scores_of(model, self._corpus_of(model, documents))
        notes = [x for x in notes if x != EARLIER_RELEASE]  # the pages say that themselves
        fitted = ProjectFit(
            model, scores, project.fit_inputs, Record([], []), notes, len(documents)
        )
        project.results.add(self.written(fitted, documents))

    def _corpus_of(self, model: TopicModel, documents: Documents) -> PreparedCorpus:
        """Tokenise the documents as a fitted model does, which may differ from a new one's way."""
        corpus = self.corpus(model.codebook_, documents)
        is_alike = corpus.tokens.reading == model.fit_.topics.reading
        return corpus if is_alike else model.prepare(documents.frame)

    def _hand(self, fitted: ProjectFit, documents: Documents) -> HandCodes | None:
        codebook = self._project.versions.all[fitted.inputs.version].codebook
        return hand_codes_by(fitted.record, codebook, len(documents))

    def _fit(
        self,
        last: _Last | None,
        inputs: FitInputs,
        record: Record,
        model_codes: pd.DataFrame | None,
        n_fitted: int,
    ) -> _Last:
        documents, version = self._project.documents, self._project.versions.all[inputs.version]
        model, is_all = new_model(inputs.settings, version.codebook), n_fitted == len(documents)
        corpus = self.corpus(model.rules) if is_all else model.prepare(documents.frame[:n_fitted])
        hand = hand_codes_by(record, version.codebook, n_fitted)
        stage = "Learning from the hand codes" if hand else "Reading the codebook"
        Progress(enabled=True).stage(stage, announce=False)
        refit, values = (
            None,
            join_model_codes(hand and hand.values, labels_in(range(n_fitted), model_codes)),
        )
        if last and msgspec.structs.replace(last.fitted.inputs, revision=inputs.revision) == inputs:
            refit, notes = last.refit.with_hand_codes(model, values), last.fitted.notes
        if refit is None:
            with collected() as notes:
                refit = Refit.of(model, corpus, values)
        fitted = ProjectFit(model, refit.scores, inputs, record, notes, n_fitted, model_codes)
        return _Last(documents, fitted if is_all else self.extended(fitted, documents), refit)

    def _atoms(self, fitted: ProjectFit, corpus: PreparedCorpus) -> ObservedAtoms:
        if self._last and self._last.refit.scores is fitted.scores:
            return self._last.refit.atoms
        with collected():
            return fitted.model.fit_.topics.observe(corpus, None)

    def written(self, fitted: ProjectFit, documents: Documents) -> Result:
        """Make a result, and put it on the disk, ready to be added."""
        Progress(enabled=True).stage("Finding the evidence", announce=False)
        model, scores, inputs, _, notes, n_fitted, _ = fitted
        fit, coded, hand = model.fit_, scores.coded, self._hand(fitted, documents)
        if coded is None or fit.coder is None:
            raise RegBayesError("This model has no codes. Add some to the codebook.")
        corpus, concepts = self._corpus_of(model, documents), fit.coder.concepts
        codes = np.asfortranarray(coded.codes & coded.is_coded[:, None])
        atoms = self._atoms(fitted, corpus)

        def themes(is_latest: Bools | None) -> list[MissedTheme]:
            found = missed_themes(model, corpus, scores.coding().codes, is_latest=is_latest)
            return [MissedTheme(x.words, x.rows, x.size, x.name) for x in found]

        summary = Summary(
            inputs,
            now(),
            list(map(str, coded.columns)),
            len(concepts),
            _records(shown_verdicts(fit)),
            _records(fit.quality),
            _records(fit.seed_records),
            themes(None),
            notes,
            tuple(coded.toned),
            {str(name): list(words) for name, words in fit.found_words.items()},
            fit.is_from_earlier_release,
            model.made_with_,
            reading=fit.topics.reading,
            new_themes=themes(documents.in_wave(-1)) if len(documents.spans) > 1 else [],
            n_fitted=n_fitted,
            reliability=_records(fit.model_codes),
        )
        arrays = Arrays(
            codes=codes,
            probabilities=np.asfortranarray(coded.probabilities, np.float32),
            unseen_codes=np.asarray(coded.out_of_sample_codes, bool),
            unseen_probabilities=np.asarray(coded.out_of_sample, np.float32),
            has_text=coded.is_coded,
            rule_cases=rule_cases(
                fit.topics.codebook, list(fit.topics.verdicts.rule), atoms, concepts, codes
            ),
            hand_rows=hand.rows if hand else np.zeros(0, int),
            hand_codes=hand.for_shares[coded.columns].to_numpy(float)
            if hand
            else np.zeros((0, codes.shape[1])),
            draw_probability=hand.draw_probability if hand else np.zeros(0),
        )
        if coded.toned:
            arrays = arrays._replace(tones=places_of_tones(scores.tones()))
        evidence = evidence_lines(scores.evidence(), scores.passages())
        return self._project.results.write(summary, arrays, evidence)


def _is_result_of(fitted: ProjectFit, result: Result) -> bool:
    """Say whether a stored result is this fit's, and not another release's, machine's or run's."""
    coded, own = fitted.scores.coded, result.arrays
    assert coded is not None and coded.out_of_sample is not None
    rows = slice(len(own.codes))
    return (
        fitted.n_fitted == (result.summary.n_fitted or len(own.codes))
        and np.array_equal((coded.codes & coded.is_coded[:, None])[rows], own.codes)
        and np.allclose(coded.out_of_sample[rows], own.unseen_probabilities, 0, 1e-6, True)
    )


def new_model(settings: FitSettings, codebook: Codebook | None) -> LogicLDA:
    """The estimator that `regbayes fit` makes from the same settings."""
    given = msgspec.structs.asdict(settings)
    given["stop_words"] = list(settings.stop_words) or None
    return LogicLDA(rules=codebook, verbose=True, **given)


def _records(table: pd.DataFrame | None) -> list[dict[str, Any]]:
    return [] if table is None else msgspec.json.decode(table.to_json(orient="records"))
