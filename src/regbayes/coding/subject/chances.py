"""From evidence to the probability that a concept is a document's main subject:

    P(best of the concepts) * P(about any concept at all)

The constants were fitted to public sets with one label a row, under whole codebooks and under
codebooks that cover part of a corpus. Saved models do not hold them, so they must not change.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import expit, softmax

from regbayes._types import Floats
from regbayes.coding.algebra import unit
from regbayes.coding.rows import CoderInput
from regbayes.coding.seeds import SeedEvidence
from regbayes.coding.subject.evidence import SubjectInput, SubjectModel, SubjectScores

ByKindOfText: TypeAlias = Sequence[Sequence[float]]
"""Constants for texts with vectors, for short ones by words alone, and for long ones."""

_CONSTANTS: ByKindOfText = (  # the sharpness of the scores, and the weights of `_coverage_features`
    (0.47, -0.96, 2.5, 0.0, 4.83, 0.73, 0.0, 0.25),
    (0.21, 1.3, 2.5, 0.0, 6.02, 1.18, 0.0, 1.58),
    (0.22, -0.31, 1.5, 0.38, 1.08, 0.63, 2.7, 0.0),
)
_SHORT_AND_LONG = 20, 60  # modelled words in the mean document
_USUAL_SHARE = 0.3  # stands in for the share of a concept that has no topic
_NO_EVIDENCE = 0.25  # so that a document with no known word is given no code


class Subject(NamedTuple):
    """Arrays with a row for each document. All but `vectors` have a column for each concept."""

    scores: Floats
    best: Floats
    """The probability of being the main subject, if any concept is."""
    chances: Floats
    """The probability of being the main subject."""
    hits: Floats
    vectors: Floats | None

    def by_row(self, rows: CoderInput) -> Subject:
        """Pool the paragraphs of each row. A row's chance of a subject is the highest of theirs."""
        corpus = rows.atoms.corpus
        if (row := corpus.tokens.row) is None:
            return self
        first = np.flatnonzero(np.diff(row, prepend=-1))
        return Subject(
            np.log(corpus.by_row(softmax(self.scores, axis=1)) + 1e-6).astype(np.float32),
            corpus.by_row(self.best),
            np.maximum.reduceat(self.chances, first),
            np.maximum.reduceat(self.hits, first),
            None if self.vectors is None else unit(corpus.by_row(self.vectors)).astype(np.float32),
        )


def read_subject(evidence: SubjectModel, rows: CoderInput, seeds: SeedEvidence) -> Subject:
    features = SubjectInput.of(rows, seeds, evidence.whitening is not None, evidence.pools_passages)
    reading, (sharpness, *scope) = evidence.read(features), constants_for(evidence, _CONSTANTS)
    best = softmax(sharpness * reading.scores, axis=1)
    odds = sum(
        w * x for w, x in zip(scope, _coverage_features(best, reading, features), strict=True)
    )
    found = best * expit(odds).astype(best.dtype)[:, None]
    if features.vectors is None:
        found[(np.diff(features.terms.indptr) == 0) & ~features.hits.any(axis=1)] *= _NO_EVIDENCE
    return Subject(reading.scores, best, found * not_vetoed(seeds), features.hits, reading.vectors)


def not_vetoed(seeds: SeedEvidence) -> Floats:
    return 1 - 0.95 * seeds.vetoed


def constants_for(evidence: SubjectModel, constants: ByKindOfText) -> list[float]:
    """Choose the constants for an encoder or, without one, interpolate them by text length."""
    with_vectors, short_texts, long_texts = np.array(constants)
    long = np.interp(evidence.mean_length[0], _SHORT_AND_LONG, (0, 1))
    between = (1 - long) * short_texts + long * long_texts
    return (between if evidence.whitening is None else with_vectors).tolist()


def _coverage_features(
    best: Floats, reading: SubjectScores, features: SubjectInput
) -> list[Floats | float]:
    """List the features that predict whether a document is about any of the concepts."""
    n_concepts, (unseeded_likeness, seeded_odds) = best.shape[1], reading.coverage.tolist()
    in_topics = np.where(features.shares > 0, features.shares, _USUAL_SHARE * best).sum(axis=1)
    return [
        1.0,
        (best * np.clip(reading.likeness, -1.5, 1.5)).sum(axis=1),
        np.log(np.maximum(in_topics, 0.002)),
        unseeded_likeness,
        min(seeded_odds, 0),
        # One common concept says nothing of the documents that lack its seeds. Many do.
        np.clip(seeded_odds, 0, np.log(n_concepts)).item(),
        -1 / n_concepts,
    ]
