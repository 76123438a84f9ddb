"""The coder: a posterior over each row's codes, which the codebook's rules constrain.

    q(y) ∝ exp(s·y + Σ_r μ_r φ_r(row, y))    over the y that the frames and hard rules allow

s comes from the evidence and, where there are hand codes, from the head. It is frozen, like the
weights μ, so a row's codes never depend on the other rows of its batch.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit, softmax

from regbayes._types import Bools, Floats, Ints
from regbayes.coding.algebra import unit
from regbayes.coding.chances import chances, constants_for, find_mentions
from regbayes.coding.encoding import EncoderRecord
from regbayes.coding.evidence import Evidence, Features
from regbayes.coding.explanation import explain, telling_tokens
from regbayes.coding.head import Head, HeadInput
from regbayes.coding.non_answers import CodedNonAnswers
from regbayes.coding.rows import Cells, CodedRows, CoderInput, hand_array, has_text
from regbayes.coding.seeds import SeedEvidence, SeedRules
from regbayes.coding.terms import hashed_terms, hashes, word_terms
from regbayes.constraints.documents.rules import CodeRules
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.logic.codebook import Codebook

if TYPE_CHECKING:
    from regbayes.coding.tone.model import ToneModel

LEAN = 0.85
"""Log-odds in favour of giving a code. A code that no rule touches is given from a probability of
0.3, since a threshold of one half loses more in recall than it gains in precision."""
_LEAST = 1e-6


class RowEvidence(NamedTuple):
    """What the codebook alone says of some rows, by concept."""

    scores: Floats
    chances: Floats
    hits: Floats
    vectors: Floats | None

    def for_head(self, corpus: PreparedCorpus, rows: Ints | None = None) -> HeadInput:
        """These rows, or all, with the terms that the head reads."""
        own = self if rows is None else (x if x is None else x[rows] for x in self)
        scores, found, hits, vectors = own
        corpus = corpus if rows is None else corpus.take(rows)
        return HeadInput(*hashed_terms(corpus.tokens, len(corpus)), vectors, scores, found, hits)  # type: ignore[arg-type]


class HeldOut(NamedTuple):
    """The hand-coded texts' probabilities, each from a head that never saw its hand codes."""

    keys: Ints
    """The texts' hashes, ascending."""
    probabilities: Floats


@dataclass(frozen=True, eq=False)
class DocumentCoder:
    seeds: SeedRules
    vocabulary: list[str]
    encoder: EncoderRecord | None
    evidence: Evidence
    rules: CodeRules
    head: Head | None = None
    held_out: HeldOut | None = None
    non_answers: CodedNonAnswers | None = None
    tone: ToneModel | None = None

    @property
    def concepts(self) -> list[str]:
        return list(self.seeds.concepts)

    def code(self, rows: CoderInput, hand: pd.DataFrame | None = None) -> CodedRows:
        """Code rows. `hand` has the concepts' hand codes, indexed by row, and those win."""
        seeds = self.seeds.find(rows.atoms)
        found = read_rows(self.evidence, rows, seeds, self.vocabulary, self.concepts)
        head = self.head
        chances = found.chances if head is None else head.probabilities(found.for_head(rows.corpus))
        return self.with_tones(self.coded(rows, seeds, chances, hand), rows, seeds, hand)

    def with_tones(
        self, coded: CodedRows, rows: CoderInput, seeds: SeedEvidence, hand: pd.DataFrame | None
    ) -> CodedRows:
        if self.tone is None:
            return coded
        tones = self.tone.judge(rows, seeds, self.cells(coded, rows), hand)
        toned = [name for name in self.concepts if name in self.seeds.codebook.toned]
        return coded._replace(tones=tones, toned=toned)

    def cells(self, coded: CodedRows, rows: CoderInput) -> Cells:
        row, concept = np.nonzero(coded.codes[:, : len(self.concepts)] & coded.is_coded[:, None])
        return Cells(row, concept, telling_tokens(self, rows, row, concept))

    def code_documents(self, rows: CoderInput) -> tuple[Ints, Bools]:
        """Each document's best concept and its likely ones, before hand codes and rules."""
        seeds = self.seeds.find(rows.atoms)
        features = features_of(rows, seeds, self.vocabulary, self.concepts)
        found = read_documents(self.evidence, features, seeds).chances
        return found.argmax(axis=1), found > 0.5

    def coded(
        self, rows: CoderInput, seeds: SeedEvidence, found: Floats, hand: pd.DataFrame | None
    ) -> CodedRows:
        """`code`, where each concept's probability before the rules is already at hand."""
        codebook, n_concepts = self.seeds.codebook, len(self.concepts)
        judged, is_coded = hand_array(hand, self.concepts, len(found)), has_text(rows.corpus)
        if self.non_answers is not None:
            answered, probabilities = self.non_answers.find(rows.corpus)
            found = found.copy()
            found[answered], is_coded[answered] = probabilities, True
        scores = natural_parameters(found, codebook, self.concepts)
        given = unseen = self.rules.apply(rows.atoms, scores, LEAN, judged)
        left_out = self._left_out(found, rows.corpus)
        if judged is not None or left_out is not found:
            scores = natural_parameters(left_out, codebook, self.concepts)
            unseen = self.rules.apply(rows.atoms, scores, LEAN)
        if judged is not None:
            is_coded |= (judged == 1).any(axis=1)
        rank = given.probabilities[:, :n_concepts] + _LEAST * found
        if rows.atoms.tokens.row is not None:  # of two sure codes, the one with more of the text
            rank *= 1 + rows.atoms.corpus.by_row(_shares(rows, self.concepts))
        rank += 3 * given.codes[:, :n_concepts]
        return CodedRows(
            self.rules.columns,
            given.codes,
            is_coded,
            rank.argmax(axis=1),
            given.probabilities,
            unseen.probabilities,
            unseen.codes,
            partial(explain, self, rows, seeds, given, is_coded, judged),
        )

    def _left_out(self, found: Floats, corpus: PreparedCorpus) -> Floats:
        if self.held_out is None:
            return found
        keys = row_hashes(corpus)
        if not (is_seen := np.isin(keys, self.held_out.keys)).any():
            return found
        found = found.copy()
        found[is_seen] = self.held_out.probabilities[self.held_out.keys.searchsorted(keys[is_seen])]
        return found


def features_of(
    rows: CoderInput, seeds: SeedEvidence, vocabulary: list[str], concepts: list[str]
) -> Features:
    corpus, shares = rows.atoms.corpus, _shares(rows, concepts)
    terms = word_terms(corpus, vocabulary)
    return Features(terms, rows.vectors, seeds.counts, seeds.vetoed, shares, corpus.lengths)


def _shares(rows: CoderInput, concepts: list[str]) -> Floats:
    none = np.zeros(rows.atoms.corpus.n_documents)
    shares = np.stack([rows.shares.get(name, none) for name in concepts], 1, dtype=np.float32)
    shares[rows.atoms.corpus.lengths == 0] = 0
    return shares


def read_documents(evidence: Evidence, features: Features, seeds: SeedEvidence) -> RowEvidence:
    reading = evidence.read(features)
    mentions = find_mentions(seeds, reading.scores)
    found = chances(reading, features, mentions, constants_for(evidence))
    return RowEvidence(reading.scores, found, features.hits, reading.vectors)


def read_rows(
    evidence: Evidence,
    rows: CoderInput,
    seeds: SeedEvidence,
    vocabulary: list[str],
    concepts: list[str],
) -> RowEvidence:
    features = features_of(rows, seeds, vocabulary, concepts)
    return by_row(read_documents(evidence, features, seeds), rows)


def by_row(documents: RowEvidence, rows: CoderInput) -> RowEvidence:
    """Pool paragraphs, if there are any. A row has a code as surely as its surest paragraph."""
    corpus = rows.atoms.corpus
    if (row := corpus.tokens.row) is None:
        return documents
    first = np.flatnonzero(np.diff(row, prepend=-1))
    scores, found, hits, vectors = documents
    return RowEvidence(
        np.log(corpus.by_row(softmax(scores, axis=1)) + _LEAST).astype(np.float32),
        np.maximum.reduceat(found, first),
        np.maximum.reduceat(hits, first),
        None if vectors is None else unit(corpus.by_row(vectors)).astype(np.float32),
    )


def natural_parameters(probabilities: Floats, codebook: Codebook, concepts: list[str]) -> Floats:
    """The s under which the codes have these probabilities, as far as the frames allow.

    A free code has its log-odds. Within a frame, each is set against "none of them".
    """
    probabilities = np.clip(probabilities, _LEAST, 1 - _LEAST, dtype=float)
    scores, place = logit(probabilities), {name: k for k, name in enumerate(concepts)}
    for frame in codebook.frames:
        members = [place.pop(name) for name in frame.codes if name in place]
        own = np.ascontiguousarray(probabilities[:, members])
        none = np.maximum(1 - own.sum(axis=1), 0.1 * (1 - own).prod(axis=1))
        scores[:, members] = np.log(own / (none[:, None] + 1e-12))
    return scores


def row_hashes(corpus: PreparedCorpus) -> Ints:
    """A hash of each row's text or, for a count matrix, of its words."""
    if corpus.texts is not None:
        return hashes(corpus.texts)
    tokens, sums = corpus.tokens, np.zeros(len(corpus), np.int64)
    np.add.at(sums, tokens.document, hashes(tokens.lexicon)[tokens.word])
    return sums
