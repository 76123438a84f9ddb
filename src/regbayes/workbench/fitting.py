"""Fit the project as the command line would fit its files, keeping what the next fit can use."""

from __future__ import annotations

from threading import RLock
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from regbayes.analysis.missed import missed_themes
from regbayes.analysis.suggest import candidate_concepts, fitted_sample
from regbayes.coding.fit import EARLIER_RELEASE
from regbayes.coding.scores import Scores
from regbayes.coding.verdicts import shown_verdicts
from regbayes.constraints.observed import ObservedAtoms
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.errors import RegBayesError
from regbayes.estimators.base import TopicModel, scores_of
from regbayes.estimators.logic_lda import LogicLDA
from regbayes.estimators.refitting import Refit
from regbayes.hand_codes.settled import HandCodes
from regbayes.logic.codebook import Codebook
from regbayes.report.documents import tones_of, with_passages, with_tone
from regbayes.runtime.progress import Progress
from regbayes.workbench.database import now
from regbayes.workbench.editing import show_words
from regbayes.workbench.hand_code_files import hand_codes_of
from regbayes.workbench.notices import collected
from regbayes.workbench.results import Arrays, FitInputs, MissedTheme, Summary
from regbayes.workbench.rule_cases import rule_cases
from regbayes.workbench.settings import FitSettings
from regbayes.workbench.state import ProjectState

_WORDS_A_THEME = 6


class ProposedTheme(msgspec.Struct, frozen=True):
    name: str
    words: str


class Fitter:
    """Its fits run as jobs, so never two at once."""

    def __init__(self, project: ProjectState) -> None:
        self._project, self._reading = project, RLock()
        self._corpora: dict[tuple[object, ...], PreparedCorpus] = {}
        self._last: tuple[FitInputs, Refit, list[str]] | None = None

    def corpus(self, codebook: Codebook | None = None) -> PreparedCorpus:
        """The documents, tokenised once, and tagged if this codebook reads tags."""
        settings = self._project.settings.fit
        key = (
            settings.paragraphs,
            settings.non_answers,
            codebook is not None and codebook.needs_tags,
        )
        with self._reading:
            if key not in self._corpora:
                model = new_model(settings, codebook)
                self._corpora[key] = model.prepare(self._project.documents.frame)
            return self._corpora[key]

    def refit(self, is_asked_for: bool = False) -> TopicModel:
        """Bring the result up to date, and return a model of the project.

        A result of an earlier release that is up to date stays, unless the refit `is_asked_for`.
        """
        project, progress = self._project, Progress(enabled=True)
        progress.stage("Reading the documents", announce=False)
        with project.database.lock:
            inputs, version = project.fit_inputs, project.versions.current
            hand = hand_codes_of(project, version)
        renews = is_asked_for and project.has_earlier_result
        if self._last is not None and self._last[0] == inputs and not (project.is_stale or renews):
            return self._last[1].model
        corpus, model = self.corpus(version.codebook), new_model(inputs.settings, version.codebook)
        progress.stage("Learning from the hand codes" if hand else "Reading the codebook", False)
        refit, notes = self._fit(model, corpus, inputs, hand and hand.values)
        self._last = inputs, refit, notes
        if project.is_stale or renews:
            self._store(model, refit.scores, refit.atoms, inputs, hand, notes)
        return model

    def show_saved(self, model: TopicModel) -> None:
        """Make the codes of a run's model the result."""
        model.set_params(text_column="text", verbose=True)
        corpus = self._corpus_of(model)
        with collected() as notes:
            scores, atoms = scores_of(model, corpus), model.fit_.topics.observe(corpus, None)
        notes = [x for x in notes if x != EARLIER_RELEASE]  # the pages say that themselves
        self._store(model, scores, atoms, self._project.fit_inputs, None, notes)

    def propose_themes(self) -> None:
        """Offer the loose topics too: a person picks, and in short texts most are loose."""
        settings = msgspec.structs.replace(self._project.settings.fit, n_components=None)
        with collected():
            sample = fitted_sample(new_model(settings, None), self.corpus())
        found = (x.concept for x in candidate_concepts(sample, _WORDS_A_THEME))
        themes = [ProposedTheme(str(x.name), show_words(x.words)) for x in found]
        self._project.database.put("themes", themes)

    def _corpus_of(self, model: TopicModel) -> PreparedCorpus:
        """The documents as a fitted model reads them, which for a run's may be another way."""
        corpus = self.corpus(model.codebook_)
        is_alike = corpus.tokens.reading == model.fit_.topics.reading
        return corpus if is_alike else model.prepare(self._project.documents.frame)

    def _fit(
        self,
        model: TopicModel,
        corpus: PreparedCorpus,
        inputs: FitInputs,
        hand: pd.DataFrame | None,
    ) -> tuple[Refit, list[str]]:
        if self._last is not None:
            earlier, refit, notes = self._last
            is_alike = (earlier.version, earlier.settings) == (inputs.version, inputs.settings)
            if is_alike and (quick := refit.with_hand_codes(model, hand)):
                return quick, notes
        with collected() as notes:
            return Refit.of(model, corpus, hand), notes

    def _store(
        self,
        model: TopicModel,
        scores: Scores,
        atoms: ObservedAtoms,
        inputs: FitInputs,
        hand: HandCodes | None,
        notes: list[str],
    ) -> None:
        Progress(enabled=True).stage("Finding the evidence", announce=False)
        fit, coded = model.fit_, scores.coded
        if coded is None or fit.coder is None:
            raise RegBayesError("This model has no codes. Add some to the codebook.")
        evidence, concepts = with_passages(scores.evidence(), scores.passages()), fit.coder.concepts
        codes = np.asfortranarray(coded.codes & coded.is_coded[:, None])
        missed = missed_themes(model, self._corpus_of(model), scores.coding().codes)
        summary = Summary(
            inputs,
            now(),
            list(map(str, coded.columns)),
            len(concepts),
            _records(shown_verdicts(fit)),
            _records(fit.quality),
            _records(fit.seed_records),
            [MissedTheme(x.words, x.rows, x.size) for x in missed],
            notes,
            tuple(coded.toned),
            {str(name): list(words) for name, words in fit.found_words.items()},
            fit.is_from_earlier_release,
            model.made_with_,
            reading=fit.topics.reading,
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
            places = [x.cat.codes for _, x in tones_of(scores).items()]
            arrays = arrays._replace(tones=np.column_stack(places))
            evidence["why"] = list(map(with_tone, evidence.why, evidence.tone, evidence.tone_why))
        self._project.results.add(summary, arrays, evidence)


def new_model(settings: FitSettings, codebook: Codebook | None) -> LogicLDA:
    """The estimator that `regbayes fit` makes from the same settings."""
    given = msgspec.structs.asdict(settings)
    given["stop_words"] = list(settings.stop_words) or None
    return LogicLDA(rules=codebook, verbose=True, **given)


def _records(table: pd.DataFrame | None) -> list[dict[str, Any]]:
    return [] if table is None else msgspec.json.decode(table.to_json(orient="records"))
