"""Learn a coder from a codebook, a corpus whose topics are fitted, and any hand codes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from regbayes._types import Bools, Floats, Ints
from regbayes.coding.coder import (
    LEAN,
    Decided,
    DocumentCoder,
    HandCodedTexts,
    natural_parameters,
    row_hashes,
)
from regbayes.coding.descriptions import describe
from regbayes.coding.encoding import EncoderRecord
from regbayes.coding.hand.corrections import FEW_CONFIRMED, rows_passed_over
from regbayes.coding.hand.head import learn_head
from regbayes.coding.hand.passage_head import learn_passage_head
from regbayes.coding.hand.records import quality_table, seed_records
from regbayes.coding.located import locate
from regbayes.coding.mentions.model import Mentions
from regbayes.coding.model_codes.sources import (
    FOLDS,
    Sources,
    label_arrays,
    learn_sources,
    learn_student,
    lesson,
)
from regbayes.coding.model_codes.verdicts import judge
from regbayes.coding.non_answers import learn_non_answers
from regbayes.coding.rows import CoderInput, hand_array, has_text
from regbayes.coding.scorer import FromCodebook, PassageScorer, ScoredRows, allows_one_concept
from regbayes.coding.seeds import SeedRules
from regbayes.coding.subject.chances import read_subject
from regbayes.coding.subject.self_training import learn_subject
from regbayes.constraints.documents.columns import CodeColumns
from regbayes.constraints.documents.rules import learn_code_rules
from regbayes.constraints.observed import ObservedAtoms
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.formats.beliefs import Beliefs
from regbayes.topics.sizes import most_teaching_documents


class WholeCorpus(NamedTuple):
    """All the rows that a sample was drawn from. Rules over codes are weighed and judged on all."""

    atoms: ObservedAtoms
    hand: pd.DataFrame | None
    batches: Callable[[], Iterator[CoderInput]]


class CoderProblem(NamedTuple):
    """All that a coder is learned from, but for the hand codes."""

    rows: CoderInput
    seeds: SeedRules
    encoder: EncoderRecord | None
    beliefs: Beliefs
    is_robust: bool
    documents: Ints
    """Those of `rows` that teach the coder."""
    whole: WholeCorpus | None = None
    """The corpus that `rows` were drawn from, if they are only a sample."""

    @property
    def teaching_rows(self) -> Ints:
        return np.unique(self.rows.atoms.tokens.document_row[self.documents])


class Learned(NamedTuple):
    coder: DocumentCoder
    decided: Decided
    """The training rows' codes."""
    verdicts: list[dict[str, Any]]
    """Rows of rules.csv, for the rules over codes."""
    seed_records: pd.DataFrame | None
    quality: pd.DataFrame | None
    model_codes: pd.DataFrame | None
    """The table of reliability.csv."""


def teaching_documents(corpus: PreparedCorpus, has_vectors: bool) -> Ints:
    """The documents that have text, or a random sample of them if they are many."""
    documents = np.flatnonzero(has_text(corpus)[corpus.tokens.document_row])
    if len(documents) <= (most := most_teaching_documents(has_vectors)):
        return documents
    return np.sort(np.random.default_rng(0).choice(documents, most, replace=False))


def learn_from_codebook(problem: CoderProblem) -> PassageScorer:
    """The slow half of learning, which hand codes do not change."""
    rows, rules, documents = problem.rows, problem.seeds, problem.documents
    seeds = rules.find(rows.atoms)
    descriptions = describe(rules.codebook, rules.seeds(), rows.atoms.tokens, rules.stop_words)
    subject = learn_subject(rows, seeds, documents, descriptions)
    sureness = read_subject(subject, rows, seeds).chances[documents].max(axis=1)
    return PassageScorer(
        subject,
        sureness.mean(keepdims=True, dtype=np.float32),
        Mentions.learn(rows, seeds, documents, descriptions),
        allows_one_concept(rules.codebook, list(rules.concepts)),
    )


def learn_coder(problem: CoderProblem, scorer: PassageScorer, hand: pd.DataFrame | None) -> Learned:
    """Learn from the hand codes and model codes, indexed by row, and learn the rules' weights."""
    rows, seeds, encoder, beliefs, is_robust, _, whole = problem
    codebook, concepts = seeds.codebook, list(seeds.concepts)
    judged, records, taught = hand_array(hand, concepts, len(rows.corpus)), None, np.zeros(0, int)
    if judged is not None:
        records = seed_records(seeds, rows.atoms, judged)
        kept = [x.name for x in codebook.concepts if x.keep or not is_robust]
        wrong = records[(records.status == "wrong") & ~records.concept.isin(kept)]
        seeds = replace(seeds, dropped=frozenset(zip(wrong.concept, wrong.seed, strict=True)))
        taught = np.flatnonzero(~np.isnan(judged).all(axis=1) & has_text(rows.corpus))
    hits = seeds.find(rows.atoms)
    read, held_out = scorer.from_codebook(rows, hits), None
    labels, judgement, sources = label_arrays(hand, concepts, len(rows.corpus)), None, None
    if labels:
        for own in labels.values():
            own[~has_text(rows.corpus)] = np.nan
        given = 1.0 * (read.probabilities > expit(-LEAN))
        judgement = pd.concat(
            [judge(name, concepts, x, judged, given, is_robust) for name, x in labels.items()],
            ignore_index=True,
        )
        is_used = (judgement.status != "set_aside").to_numpy().reshape(len(labels), -1)
        scorer = _with_student(scorer, read, labels, is_used, len(taught))
    if judged is not None and len(taught):
        scorer, held_out = _with_heads(scorer, read, problem, judged, taught)
    scored = scorer.with_hand_codes(read)
    del read

    if judgement is not None:
        keys, unseen = row_hashes(rows.corpus), scored.probabilities
        if held_out is not None:
            unseen = held_out.left_out(unseen, keys)
        sources = learn_sources(unseen, labels, is_used, judged, keys % FOLDS)
        judgement["weight"] = sources.strengths.ravel()

    atoms, known = rows.atoms, judged
    found = list(_before_rules([scored], sources, hand, concepts))
    if whole is not None and codebook.code_claims:
        every = (scorer.score(x, seeds.find(x.atoms)) for x in whole.batches())
        found = list(_before_rules(every, sources, whole.hand, concepts))
        atoms, known = whole.atoms, hand_array(whole.hand, concepts, sum(map(len, found)))
    scores = np.concatenate([natural_parameters(x, codebook, concepts) for x in found])
    del found
    rules, verdicts = learn_code_rules(
        codebook, concepts, atoms, scores, beliefs, is_robust, known, LEAN
    )
    del scores, known

    non_answers = learn_non_answers(seeds.seeds(), rows.corpus, judged)
    coder = DocumentCoder(seeds, encoder, scorer, rules, held_out, non_answers, sources=sources)
    decided, quality = coder.decide(rows, hits, scored, hand), None
    if judged is not None:
        columns = CodeColumns(codebook, concepts)
        quality = quality_table(columns, judged[taught], decided.unseen.codes[taught])
    if set(codebook.toned) & set(concepts):
        from regbayes.coding.tone.training import learn_tone

        located = locate(rows.passages, scored.log_odds, decided.given, decided.is_coded)
        tone = learn_tone(seeds, rows, coder.tone_cells(decided, located), hand)
        coder = replace(coder, tone=tone)
    return Learned(coder, decided, verdicts, records, quality, judgement)


def _before_rules(
    batches: Iterable[ScoredRows],
    sources: Sources | None,
    hand: pd.DataFrame | None,
    concepts: list[str],
) -> Iterator[Floats]:
    """The probabilities of each batch in turn, with any model codes."""
    first = 0
    for found, _, _, taught in batches:
        if sources is not None and hand is not None:
            labels = label_arrays(hand.set_axis(hand.index - first), concepts, len(found))
            found = sources.moved(found, labels, taught)
        first += len(found)
        yield found


def _with_student(
    scorer: PassageScorer,
    read: FromCodebook,
    labels: dict[str, Floats],
    is_used: Bools,
    n_hand: int,
) -> PassageScorer:
    """Let the rows that have model codes teach the others."""
    better = lesson(found := read.probabilities, labels, is_used)
    if not len(rows := np.flatnonzero((better != found).any(axis=1))):
        return scorer
    student = learn_student(scorer.for_head(read, read.log_odds, rows), better[rows], n_hand)
    return scorer._replace(student=student)


def _with_heads(
    scorer: PassageScorer, read: FromCodebook, problem: CoderProblem, judged: Floats, taught: Ints
) -> tuple[PassageScorer, HandCodedTexts]:
    """Teach the passages, and then the head that weighs them against the whole text."""
    hand, others = judged[taught], np.setdiff1d(problem.teaching_rows, taught)
    given = read.probabilities > expit(-LEAN)
    added = rows_passed_over(read.probabilities, given, hand, taught, others)
    is_judged = ~np.isnan(hand)
    as_given = np.where(is_judged.any(axis=0), given[added], np.nan)
    rows, order = np.unique(np.append(taught, added), return_index=True)
    hand = np.vstack([hand, as_given])[order]

    space = scorer.mentions.likeness.space
    passage_head, unseen = learn_passage_head(read.texts, space, read.log_odds, rows, hand)
    head, left_out = learn_head(scorer.for_head(read, unseen, rows), hand, is_judged.sum(axis=0))
    keys, first = np.unique(texts := row_hashes(problem.rows.corpus.take(taught)), True)
    said = pd.DataFrame(judged[taught]).groupby(texts).mean().to_numpy()
    agreed = np.where(np.isin(said, [0, 1]), said, -1).astype(np.int8)
    held_out = HandCodedTexts(keys, left_out[rows.searchsorted(taught[first])])
    # One who only corrects has passed over the copies that were right, so theirs is a lone dissent.
    if np.mean(((judged == given) | np.isnan(judged))[taught].all(axis=1)) >= FEW_CONFIRMED:
        held_out = held_out._replace(hand=agreed)
    return scorer._replace(passage_head=passage_head, head=head), held_out
