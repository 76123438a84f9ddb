"""Fit one corpus again and again, without repeating the steps that new hand codes leave alone."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from regbayes.coding.driver import BeforeHandCodes, fit_model
from regbayes.coding.fit import ScoringTools
from regbayes.coding.rows import hand_array
from regbayes.coding.scores import Scores
from regbayes.constraints.documents.rules import check_rows
from regbayes.constraints.observed import ObservedAtoms
from regbayes.constraints.verdicts import HAND_COLUMNS, as_table
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.errors import RegBayesError
from regbayes.estimators.base import TopicModel
from regbayes.runtime import parameters
from regbayes.runtime.progress import Progress
from regbayes.screening.hand_record import hand_record
from regbayes.topics.compiled_codebook import CompiledClaim, CompiledCodebook
from regbayes.topics.fit import TopicFit
from regbayes.topics.labels import Labels


class Refit(NamedTuple):
    """A fitted model, the scores of its own rows, and the means to give it other hand codes."""

    model: TopicModel
    scores: Scores
    hand: pd.DataFrame | None
    before: BeforeHandCodes

    @classmethod
    def of(cls, model: TopicModel, corpus: PreparedCorpus, hand: pd.DataFrame | None) -> Refit:
        """Fit `model`, as `fit_with_hand_codes` does. `hand` is indexed by row."""
        with parameters.threads(model.n_jobs) as threads, Progress(model.verbose) as progress:
            settings, labels = model._settings(), Labels(hand=hand)
            tools = ScoringTools(threads, progress, settings.predicates, model.encoder)
            fit, scores, before = fit_model(corpus, settings, labels, tools)
        if before is None or scores is None:
            raise RegBayesError(
                "No code is left: each one's words are missing from the documents, or do not "
                "belong together. Give the codes other words, or a definition."
            )
        model._publish(fit)
        return cls(model, scores, hand, before)

    @property
    def atoms(self) -> ObservedAtoms:
        return self.before.plan.atoms

    def with_hand_codes(self, model: TopicModel, hand: pd.DataFrame | None) -> Refit | None:
        """Fit `model` with other hand codes, reusing this fit's topics. The result is that of `of`.

        Returns None if these hand codes would also change the topics.
        """
        fit, plan, problem, _ = self.before
        cases = _with_records(plan.compiled, hand)
        if _effects_on_topics(cases, plan.compiled, hand) != _effects_on_topics(
            plan.compiled.cases, plan.compiled, self.hand
        ):
            return None
        concepts = list(problem.seeds.concepts)
        judged = hand_array(hand, concepts, len(problem.rows.corpus))
        check_rows(fit.codebook, concepts, plan.atoms, fit.beliefs, problem.is_robust, judged)
        whole, learned = self.before._replace(topics=_with_hand_columns(fit, cases)).finished(hand)
        model._publish(whole)
        coded = learned.coder.coded(learned.decided)
        return self._replace(model=model, scores=self.scores._replace(coded=coded))


def _with_records(compiled: CompiledCodebook, hand: pd.DataFrame | None) -> list[CompiledClaim]:
    if hand is None:
        return [replace(case, hand=None) for case in compiled.cases]
    codebook, atoms = compiled.codebook, compiled.atoms
    return [
        replace(case, hand=hand_record(case.claim, case.rule, codebook, atoms, hand))
        for case in compiled.cases
    ]


def _effects_on_topics(
    cases: list[CompiledClaim], compiled: CompiledCodebook, hand: pd.DataFrame | None
) -> tuple[object, ...]:
    """Collect what the hand codes change in the topic fit, so that two sets can be compared.

    That is the rules that they speak against, and the doubtful concepts that they speak for.
    """
    refuted = [(case.name, case.hand) for case in cases if case.objection == "hand codes"]
    sound = {case.name for case in cases if case.is_in_force and case.objection is None}
    described = {*compiled.codebook.definitions, *compiled.codebook.examples}
    given = set() if hand is None else set(hand.columns[(hand == 1).any()])
    return refuted, given.intersection(compiled.codebook.code_names) - sound - described


def _with_hand_columns(fit: TopicFit, cases: list[CompiledClaim]) -> TopicFit:
    rows = fit.verdicts.drop(columns=list(HAND_COLUMNS), errors="ignore").to_dict("records")
    records = {case.name: dict(zip(HAND_COLUMNS, case.hand or (), strict=False)) for case in cases}
    return replace(fit, verdicts=as_table([row | records[row["rule"]] for row in rows]))
