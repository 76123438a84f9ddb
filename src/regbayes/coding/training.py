"""Learn a coder from a codebook, a corpus whose topics are fitted, and any hand codes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from regbayes._types import Floats, Ints
from regbayes.coding.coder import (
    LEAN,
    Decided,
    DocumentCoder,
    HeldOut,
    natural_parameters,
    row_hashes,
)
from regbayes.coding.descriptions import describe
from regbayes.coding.encoding import EncoderRecord
from regbayes.coding.hand.corrections import rows_passed_over
from regbayes.coding.hand.head import learn_head
from regbayes.coding.hand.passage_head import learn_passage_head
from regbayes.coding.hand.records import quality_table, seed_records
from regbayes.coding.located import locate
from regbayes.coding.mentions.model import Mentions
from regbayes.coding.non_answers import learn_non_answers
from regbayes.coding.rows import CoderInput, hand_array, has_text
from regbayes.coding.scorer import FromCodebook, PassageScorer, allows_one_concept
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
    """Learn from the hand codes, which are indexed by row, and learn the rules' weights."""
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
    if judged is not None and len(taught):
        scorer, held_out = _with_heads(scorer, read, problem, judged, taught)
    scored = scorer.with_hand_codes(read)
    del read

    atoms, known, found = rows.atoms, judged, [scored.probabilities]
    if whole is not None and codebook.code_claims:
        found = [scorer.score(x, seeds.find(x.atoms)).probabilities for x in whole.batches()]
        atoms, known = whole.atoms, hand_array(whole.hand, concepts, sum(map(len, found)))
    scores = np.concatenate([natural_parameters(x, codebook, concepts) for x in found])
    del found
    rules, verdicts = learn_code_rules(
        codebook, concepts, atoms, scores, beliefs, is_robust, known, LEAN
    )
    del scores, known

    non_answers = learn_non_answers(seeds.seeds(), rows.corpus, judged)
    coder = DocumentCoder(seeds, encoder, scorer, rules, held_out, non_answers)
    decided, quality = coder.decide(rows, hits, scored, hand), None
    if judged is not None:
        columns = CodeColumns(codebook, concepts)
        quality = quality_table(columns, judged[taught], decided.unseen.codes[taught])
    if set(codebook.toned) & set(concepts):
        from regbayes.coding.tone.training import learn_tone

        located = locate(rows.passages, scored.log_odds, decided.given, decided.is_coded)
        tone = learn_tone(seeds, rows, coder.tone_cells(decided, located), hand)
        coder = replace(coder, tone=tone)
    return Learned(coder, decided, verdicts, records, quality)


def _with_heads(
    scorer: PassageScorer, read: FromCodebook, problem: CoderProblem, judged: Floats, taught: Ints
) -> tuple[PassageScorer, HeldOut]:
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
    keys, first = np.unique(row_hashes(problem.rows.corpus.take(taught)), return_index=True)
    held_out = HeldOut(keys, left_out[rows.searchsorted(taught[first])])
    return scorer._replace(passage_head=passage_head, head=head), held_out
