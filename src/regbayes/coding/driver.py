"""The one way that a model of text is fitted: fit the topics, and then teach the coder."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from regbayes.coding.batches import BatchScorer, coder_sample
from regbayes.coding.encoding import EncoderRecord, choose_encoder, warn_of_unread_rows
from regbayes.coding.fit import CodingFit, ScoringTools, coder_input
from regbayes.coding.found_words import find_words
from regbayes.coding.non_answers import codes_for_non_answers
from regbayes.coding.rows import hand_array
from regbayes.coding.scorer import PassageScorer
from regbayes.coding.scores import Scores
from regbayes.coding.training import (
    CoderProblem,
    Learned,
    WholeCorpus,
    learn_coder,
    learn_from_codebook,
    teaching_documents,
)
from regbayes.coding.verdicts import concepts_to_code, seed_rules, verdicts_with_coder
from regbayes.constraints.documents.rules import check_rows, check_satisfiable
from regbayes.corpus.encoders import Encoder
from regbayes.corpus.inputs import warn_of_skipped_text
from regbayes.corpus.on_disk import DiskCorpus
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.runtime.progress import Progress
from regbayes.screening.vocabulary import ModelInput
from regbayes.topics.compiled_codebook import Plan
from regbayes.topics.driver import TopicFitting, sweeps_over
from regbayes.topics.fit import TopicFit
from regbayes.topics.labels import Labels
from regbayes.topics.settings import TopicSettings


class BeforeHandCodes(NamedTuple):
    """A fit just before its last step, in which the coder learns from the hand codes."""

    topics: TopicFit
    plan: Plan
    problem: CoderProblem
    scorer: PassageScorer

    def finished(self, hand: pd.DataFrame | None) -> tuple[CodingFit, Learned]:
        """Train the coder with these hand codes, and give every statement its verdict."""
        topics, _, problem, scorer = self
        learned = learn_coder(problem, scorer, hand)
        coder, decided = learned.coder, learned.decided
        if coder.tone is not None:
            coder.tone.words.check_language(topics.vocabulary_options.language)
        counted = np.intersect1d(np.flatnonzero(decided.is_coded), problem.teaching_rows)
        given = decided.unseen.codes[counted, : len(coder.concepts)]
        uncoded_share = float((~given.any(axis=1)).sum() / max(len(given), 1))
        topics = replace(topics, verdicts=verdicts_with_coder(topics, learned, hand))
        fit = CodingFit(
            topics, coder, learned.quality, learned.seed_records, uncoded_share, learned.model_codes
        )
        return fit, learned


class FitAndScores(NamedTuple):
    fit: CodingFit
    scores: Scores | None = None
    """The scores of the corpus's rows, unless they are left to be scored in batches."""
    before: BeforeHandCodes | None = None


def fit_model(
    corpus: PreparedCorpus | DiskCorpus,
    settings: TopicSettings,
    labels: Labels,
    tools: ScoringTools,
) -> FitAndScores:
    codebook, rules, (threads, progress, *_) = settings.codebook, settings.rules, tools
    check_satisfiable(codebook, rules.beliefs)
    with sweeps_over(corpus, settings, labels, threads, progress) as sweeps:
        seeds = codebook.terms_by_concept()
        warn_of_skipped_text(sweeps.whole_tokens, codes_for_non_answers(seeds))
        encoder, hand = _encoder_for(sweeps.rows, corpus, settings, progress), sweeps.hand
        sample = coder_sample(corpus, settings, hand, encoder is not None)
        fitting = TopicFitting(corpus, sweeps, settings, labels, encoder, threads, progress)
        plan = fitting.plan(scored=None if sample is None else sample.rows)
        found = find_words(codebook, sweeps.rows, encoder, threads)
        if concepts := concepts_to_code(plan.compiled, hand, found):
            judged = hand_array(hand, concepts, len(sweeps.corpus))
            check_rows(codebook, concepts, plan.atoms, rules.beliefs, rules.is_robust, judged)
            del judged
        topics, plan = fitting.run(plan)

        is_whole = isinstance(corpus, PreparedCorpus)
        progress.stage("Scoring the documents", announce=is_whole)
        atoms, whole = plan.atoms, None
        if sample is None:
            shares = topics.shares(atoms, threads)
            weights = (atoms.corpus.lengths + 1e-12) * (sweeps.weights + 1e-12)
            topics = replace(topics, topic_shares=np.average(shares, 0, weights))
            rows = coder_input(topics, concepts, sweeps.corpus, atoms, shares, encoder, tools)
            documents = teaching_documents(rows.corpus, encoder is not None)
        else:
            batches = BatchScorer(topics, concepts, sample.corpus, encoder, tools)
            topics = replace(topics, topic_shares=batches.topic_shares())
            if not concepts:
                return FitAndScores(CodingFit(topics))
            whole = WholeCorpus(atoms, hand, batches.coder_inputs)
            rows, documents, hand = batches.coder_input(sample.rows), sample.documents, sample.hand

        fit, before, learned = CodingFit(topics), None, None
        if concepts:
            progress.stage("Learning the codes", announce=False)
            record = EncoderRecord.of(encoder)
            own = seed_rules(topics, plan.compiled, concepts, found)
            problem = CoderProblem(
                rows, own, record, rules.beliefs, rules.is_robust, documents, whole
            )
            before = BeforeHandCodes(topics, plan, problem, learn_from_codebook(problem))
            fit, learned = before.finished(hand)
        if sample is not None or not is_whole:
            return FitAndScores(fit)
        warn_of_unread_rows(encoder.name if encoder else None, rows.corpus)
        coded = learned and learned.coder.coded(learned.decided)
    return FitAndScores(
        fit, Scores.of_rows(topics.topic_names, atoms.corpus, shares, coded), before
    )


def _encoder_for(
    rows: ModelInput,
    corpus: PreparedCorpus | DiskCorpus,
    settings: TopicSettings,
    progress: Progress,
) -> Encoder | None:
    if not settings.codebook.concepts:
        return None
    tokens, language = rows.atoms.tokens, rows.pruning.language
    encoder, note = choose_encoder(
        settings.encoder, tokens, language, corpus.row_lengths, settings.codebook
    )
    if note:
        progress.note(note)
    return corpus.spread(encoder) if encoder and isinstance(corpus, DiskCorpus) else encoder
