"""From a row's passages and its main subject to its probability of each concept, before the rules.

A row has a concept if one of its passages mentions it or, less surely, if that is its main
subject. Where the codebook allows only one concept a row, the main subject alone decides.
"""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import expit, softmax

from regbayes._types import Floats, Ints
from regbayes.coding.hand.head import HandCodeHead, HeadInput, dense_features
from regbayes.coding.hand.passage_head import PassageHead
from regbayes.coding.linear_head import LinearHead
from regbayes.coding.mentions.model import VETO, Mentions, hazard, weighed
from regbayes.coding.mentions.source import Features, Texts
from regbayes.coding.rows import CoderInput
from regbayes.coding.seeds import SeedEvidence
from regbayes.coding.subject.chances import Subject, read_subject
from regbayes.coding.subject.evidence import SubjectModel
from regbayes.logic.codebook import Codebook


class ScoredRows(NamedTuple):
    probabilities: Floats
    """Rows by concepts."""
    subject: Floats
    """Rows by concepts, from 0 to 1: which is the row most about?"""
    log_odds: Floats
    """Passages by concepts."""
    taught: Floats | None = None
    """Rows by concepts: what other rows' model codes would add to the log-odds."""


class Scorer(Protocol):
    @property
    def subject(self) -> SubjectModel: ...

    def score(self, rows: CoderInput, seeds: SeedEvidence) -> ScoredRows: ...

    def score_documents(self, rows: CoderInput, seeds: SeedEvidence) -> tuple[Floats, Floats]:
        """Return each paragraph's probabilities and main subject, from the codebook alone."""
        ...


class FromCodebook(NamedTuple):
    """What the codebook alone says of some rows."""

    texts: Texts
    subject: Subject
    """By row."""
    log_odds: Floats
    probabilities: Floats


class PassageScorer(NamedTuple):
    subject: SubjectModel
    clarity: Floats
    """One number: how sure of its main subject a document of the fit was, on average."""
    mentions: Mentions
    is_single: bool
    """Does the codebook allow at most one concept a row?"""
    passage_head: PassageHead | None = None
    head: HandCodeHead | None = None
    student: LinearHead | None = None
    """The linear model that was trained on the model codes, if there were any."""

    def score(self, rows: CoderInput, seeds: SeedEvidence) -> ScoredRows:
        return self.with_hand_codes(self.from_codebook(rows, seeds))

    def from_codebook(self, rows: CoderInput, seeds: SeedEvidence) -> FromCodebook:
        texts, subject, log_odds = self._read(rows, seeds)
        subject = subject._replace(chances=self._as_a_code(subject)).by_row(rows)
        found = self._joined(rows.passages.sum_by_row(hazard(log_odds)), subject.chances)
        return FromCodebook(texts, subject, log_odds, found)

    def with_hand_codes(self, read: FromCodebook) -> ScoredRows:
        """Add what the hand codes and model codes of the fit taught, if it had any."""
        taught = None
        if self.student is not None:
            rows = self.for_head(read, read.log_odds)
            taught = self.student.predict(rows.keys, rows.terms, dense_features(rows))
        if self.head is None or self.passage_head is None:
            subject = softmax(read.subject.scores, axis=1)
            return ScoredRows(read.probabilities, subject, read.log_odds, taught)
        log_odds = self.passage_head.log_odds(
            read.texts, self.mentions.likeness.space, read.log_odds
        )
        return ScoredRows(*self.head.predict(self.for_head(read, log_odds)), log_odds, taught)

    def for_head(self, read: FromCodebook, log_odds: Floats, some: Ints | None = None) -> HeadInput:
        """Build the head's input for all the rows or for `some`, from their passages' log-odds."""
        rows, mentioned = read.texts.rows, None
        if not self.is_single:
            mentioned = -np.expm1(-rows.passages.sum_by_row(hazard(log_odds)))
        return HeadInput.of(rows.corpus, read.subject, read.probabilities, mentioned, some)

    def score_documents(self, rows: CoderInput, seeds: SeedEvidence) -> tuple[Floats, Floats]:
        _, subject, log_odds = self._read(rows, seeds)
        total = np.zeros_like(subject.chances)
        np.add.at(total, rows.passages.document, hazard(log_odds))
        return self._joined(total, self._as_a_code(subject)), subject.best

    def _read(self, rows: CoderInput, seeds: SeedEvidence) -> tuple[Texts, Subject, Floats]:
        rows.encode_together(self.subject.whitening is not None and not self.subject.pools_passages)
        subject = read_subject(self.subject, rows, seeds)
        lost, taken = seeds.lost, np.zeros_like(seeds.counts)
        np.maximum.at(taken, (rows.atoms.tokens.document[lost.token], lost.concept), lost.weight)
        taken[(seeds.counts > 0) | (seeds.vetoed > 0)] = 0  # the subject has allowed for vetoes
        subject = subject._replace(chances=subject.chances * np.exp(-VETO * taken))
        texts = Texts(rows, seeds, subject.best)
        return texts, subject, self.mentions.log_odds(texts)

    def _as_a_code(self, subject: Subject) -> Floats:
        """Compute each document's chance of getting each concept through its main subject."""
        if self.is_single:
            return subject.chances
        odds = weighed(self.mentions.weights.subject, self.subject_features(subject))
        return subject.chances * expit(odds)

    def subject_features(self, subject: Subject) -> Features:
        """Give the features that predict whether a document's main subject is one of its codes.

        That is likelier in a corpus whose texts each have one clear subject.
        """
        return {
            "constant": np.ones(1, np.float32),
            "clarity": np.log(np.maximum(self.clarity, 0.01)),
            "seeded_share": np.clip(self.subject.coverage[1:], -1.5, 1.5),
            "probability": np.log(np.maximum(subject.chances, 1e-5)),
        }

    def _joined(self, mentions: Floats, subject: Floats) -> Floats:
        return subject if self.is_single else subject - (1 - subject) * np.expm1(-mentions)


def allows_one_concept(codebook: Codebook, concepts: list[str]) -> bool:
    """Is there an `exactly_one` or `at_most_one` over all of the concepts?"""
    return any(set(concepts) <= set(frame.codes) for frame in codebook.frames)
