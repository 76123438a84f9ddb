"""The one way that a topic model is fitted: plan, sweep, summarise, and learn the coder."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from regbayes.coding.encoding import choose_encoder
from regbayes.coding.evidence import Evidence
from regbayes.coding.rows import hand_array
from regbayes.coding.training import CoderProblem, WholeCorpus, learn_from_codebook
from regbayes.constraints.documents.rules import check_rows, check_satisfiable
from regbayes.corpus.batched import BatchedCorpus
from regbayes.corpus.encoders import Encoder
from regbayes.corpus.inputs import warn_of_skipped_text
from regbayes.corpus.on_disk import DiskCorpus
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.runtime.memory import release_memory
from regbayes.runtime.progress import Progress
from regbayes.runtime.threads import Threads
from regbayes.screening.vocabulary import ModelInput
from regbayes.topics.coding import coder_problem, concepts_to_code, with_coder
from regbayes.topics.compact_focus import compact_focus
from regbayes.topics.compiled_codebook import CompiledCodebook, Plan
from regbayes.topics.fit import TopicFit
from regbayes.topics.labels import Labels
from regbayes.topics.memory_need import check_memory
from regbayes.topics.scores import Scores
from regbayes.topics.scoring_in_fit import BatchScorer, CoderSample, coder_sample
from regbayes.topics.settings import Settings
from regbayes.topics.shape import shape_of, with_residual, with_rules
from regbayes.topics.sizes import part_size
from regbayes.topics.streaming.sweeps import StreamedSweeps, streamed
from regbayes.topics.summary import summarise
from regbayes.topics.sweeps import Sweeps, shards_for
from regbayes.topics.topic_search import search_topics, with_search

_MARGIN = 1.2  # a corpus that is less than this many times its sample is scored whole


class BeforeCoder(NamedTuple):
    """A fit just before its last step, in which the coder learns from the hand codes."""

    fit: TopicFit
    plan: Plan
    problem: CoderProblem
    evidence: Evidence


def fit_topics(
    corpus: PreparedCorpus | DiskCorpus,
    settings: Settings,
    labels: Labels,
    threads: Threads,
    progress: Progress,
) -> tuple[TopicFit, Scores | None]:
    """Fit, and score the corpus's rows too, unless they are left to be scored in batches."""
    return fit_in_steps(corpus, settings, labels, threads, progress)[:2]


def fit_in_steps(
    corpus: PreparedCorpus | DiskCorpus,
    settings: Settings,
    labels: Labels,
    threads: Threads,
    progress: Progress,
) -> tuple[TopicFit, Scores | None, BeforeCoder | None]:
    """As `fit_topics`, and also return what it takes to repeat the last step."""
    codebook, rules = settings.codebook, settings.rules
    check_satisfiable(codebook, rules.beliefs)
    with _sweeps_over(corpus, settings, labels, threads, progress) as sweeps:
        encoder, hand = _encoder_for(sweeps.rows, corpus, settings, progress), sweeps.hand
        sample, n_topics = _sample_of(corpus, settings, hand, encoder), settings.priors.n_topics
        is_one_piece = isinstance(corpus, DiskCorpus) or labels.supervision is not None
        shards = partial(shards_for, sweeps.rows, settings.inference, n_topics, is_one_piece)
        scored = None if sample is None else sample.rows
        shape = shape_of(corpus, sweeps.rows, settings, scored, encoder is not None, shards())
        check_memory(shape := with_residual(shape, labels.supervision), progress)
        is_whole = isinstance(corpus, PreparedCorpus)

        def planned(settings: Settings) -> Plan:
            plan = _plan(sweeps.rows, settings, threads, hand, encoder)
            if is_whole:
                compact_focus(plan.compiled)
            return plan

        plan = planned(settings)
        if concepts := concepts_to_code(plan.compiled, hand):
            judged = hand_array(hand, concepts, len(sweeps.corpus))
            check_rows(codebook, concepts, plan.atoms, rules.beliefs, rules.is_robust, judged)
            del judged
        check_memory(with_rules(shape, plan, shards(plan.compiled.enforced)), progress)
        if settings.learns_topics:
            sweeps.adopt(settings := search_topics(plan, settings, threads, progress))
            plan = planned(settings)
        fit = summarise(plan, settings, sweeps.run(plan, labels.supervision, threads, progress))
        fit = with_search(fit, settings) if settings.learns_topics else fit
        release_memory()

        atoms = plan.atoms
        progress.stage("Scoring the documents", announce=is_whole)
        if sample is not None and isinstance(corpus, BatchedCorpus):
            scorer = BatchScorer(fit, corpus, settings.predicates, encoder, threads, progress)
            whole = WholeCorpus(atoms, hand, scorer.coder_inputs)
            return scorer.finished(concepts, sample, whole, rules.is_robust), None, None
        shares, coded, before = fit.shares(atoms, threads), None, None
        weights = (atoms.corpus.lengths + 1e-12) * (sweeps.weights + 1e-12)
        fit = replace(fit, topic_shares=np.average(shares, 0, weights))
        if concepts:
            rows = fit.coder_input(sweeps.corpus, atoms, shares, encoder, threads, progress)
            progress.stage("Learning the codes", announce=False)
            problem = coder_problem(fit, rows, concepts, encoder, rules.is_robust)
            before = BeforeCoder(fit, plan, problem, learn_from_codebook(problem, threads))
            fit, coded = with_coder(fit, problem, before.evidence, hand)
    scores = Scores.of_rows(fit.topic_names, atoms.corpus, shares, coded) if is_whole else None
    return fit, scores, before


def plan_fit(corpus: PreparedCorpus, settings: Settings) -> Plan:
    """What a fit would start from, without the screening that takes a pilot fit."""
    return _plan(Sweeps(corpus, settings).rows, settings)


def _plan(
    rows: ModelInput,
    settings: Settings,
    threads: Threads | None = None,
    hand: pd.DataFrame | None = None,
    encoder: Encoder | None = None,
) -> Plan:
    codebook, rules, priors = settings.codebook, settings.rules, settings.priors
    compiled = CompiledCodebook(codebook, rows, priors.n_topics, rules, threads, hand, encoder)
    return Plan(*rows, compiled, priors)


def _sample_of(
    corpus: PreparedCorpus | DiskCorpus,
    settings: Settings,
    hand: pd.DataFrame | None,
    encoder: Encoder | None,
) -> CoderSample | None:
    """The rows to teach the coder with, if so many are left out that it saves memory."""
    if not isinstance(corpus, BatchedCorpus):
        return None
    sample = coder_sample(corpus, hand, encoder is not None)
    n_held = len(sample.rows) if settings.codebook.concepts else 0
    is_large = len(corpus) > max(part_size(settings.priors.n_topics).rows, _MARGIN * n_held)
    return sample if is_large and len(sample.rows) else None


def _encoder_for(
    rows: ModelInput, corpus: PreparedCorpus | DiskCorpus, settings: Settings, progress: Progress
) -> Encoder | None:
    if not settings.codebook.concepts:
        return None
    encoder, note = choose_encoder(
        settings.encoder,
        rows.atoms.tokens,
        rows.pruning.language,
        corpus.row_lengths,
        settings.codebook,
    )
    if note:
        progress.note(note)
    return corpus.spread(encoder) if encoder and isinstance(corpus, DiskCorpus) else encoder


@contextmanager
def _sweeps_over(
    corpus: PreparedCorpus | DiskCorpus,
    settings: Settings,
    labels: Labels,
    threads: Threads,
    progress: Progress,
) -> Iterator[Sweeps | StreamedSweeps]:
    if isinstance(corpus, DiskCorpus):
        with streamed(corpus, settings, labels, threads, progress) as sweeps:
            yield sweeps
    else:
        warn_of_skipped_text(corpus.tokens)
        labels.check_size(len(corpus))
        yield Sweeps(corpus, settings, labels.hand)
