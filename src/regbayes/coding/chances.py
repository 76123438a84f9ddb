"""From evidence to the probability of each code, where there are no hand codes to learn it from.

A document has a code in one of two ways:

    it is the main subject     P(best of the concepts) * P(about the concept at all)
    it is mentioned beside it  P(a clause with one of its seeds is about it)

The two are joined as independent chances. `benchmarks/coder_constants.py` fits the constants to
public data, with whole codebooks and with codebooks that cover half of a corpus.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from regbayes._types import Floats, Ints
from regbayes.coding.evidence import Evidence, Features, Reading
from regbayes.coding.seeds import SeedEvidence


class Constants(NamedTuple):
    sharpness: float
    scope: tuple[float, ...]
    """The weights of `_signs_of_scope`."""
    mention: tuple[float, ...]
    """A constant, and weights of the `Mentions`' features, and of the logarithms of the concept's
    probability and of its topic's share."""


WITH_VECTORS = Constants(
    sharpness=0.47,
    scope=(-0.96, 2.5, 0.0, 4.83, 0.73, 0.0, 0.25),
    mention=(-3.91, 2.37, 0.5, 1.55, -0.29, 1.42, 0.32, 0.57),
)
SHORT_TEXTS = Constants(
    sharpness=0.21,
    scope=(1.3, 2.5, 0.0, 6.02, 1.18, 0.0, 1.58),
    mention=(-4.83, 1.99, 0.95, 2.15, -0.84, 0.84, 0.3, 0.07),
)
LONG_TEXTS = Constants(
    sharpness=0.22,
    scope=(-0.31, 1.5, 0.38, 1.08, 0.63, 2.7, 0.0),
    mention=(-1.22, 0.73, 0.0, 0.0, 0.18, -1.17, 0.04, 0.32),
)
_SHORT_AND_LONG = 20, 60  # modelled words in the mean document
_USUAL_SHARE = 0.3  # stands in for the share of a concept that has no topic
_NO_EVIDENCE = 0.25  # so that a document with no known word is given no code


class Mentions(NamedTuple):
    """The documents and concepts that have a seed hit."""

    document: Ints
    concept: Ints
    features: Floats
    """For each: the hits' share of their clause, whether the concept is the best of those hit in
    a clause, how far the seed is the concept's alone, the log of the document's length, and the
    log of the number of concepts that are the best in one of its clauses."""


def constants_for(evidence: Evidence) -> Constants:
    """With words alone, they lie between those of short texts and those of long ones."""
    if evidence.whitening is not None:
        return WITH_VECTORS
    long = np.interp(evidence.mean_length[0], _SHORT_AND_LONG, (0, 1))
    sharpness, scope, mention = (
        ((1 - long) * np.array(x) + long * np.array(y)).tolist()
        for x, y in zip(SHORT_TEXTS, LONG_TEXTS, strict=True)
    )
    return Constants(sharpness, tuple(scope), tuple(mention))


def find_mentions(seeds: SeedEvidence, scores: Floats) -> Mentions:
    corpus, hits, n_concepts = seeds.atoms.corpus, seeds.hits, scores.shape[1]
    clauses, document = seeds.clauses(), corpus.tokens.document[hits.token]
    _, clause = np.unique(clauses[hits.token], return_inverse=True)
    _, pair = np.unique(clause * n_concepts + hits.concept, return_inverse=True)
    _, token, n_sharing = np.unique(hits.token, return_inverse=True, return_counts=True)
    clause_length = np.bincount(clauses[corpus.modelled])[clauses[hits.token]]
    score, leading = scores[document, hits.concept], np.full(len(clause), -np.inf)
    np.maximum.at(leading, clause, score)
    by_hit = np.column_stack(
        [
            np.sqrt(np.minimum(np.bincount(pair, hits.weight)[pair] / clause_length, 1)),
            (score >= leading[clause]) * hits.weight,
            hits.weight / n_sharing[token],
            np.log(np.maximum(corpus.lengths[document], 8) / 8),
        ]
    )
    cells, cell = np.unique(document.astype(int) * n_concepts + hits.concept, return_inverse=True)
    features = np.zeros((len(cells), by_hit.shape[1]))
    np.maximum.at(features, cell, by_hit)
    document, concept = np.divmod(cells, n_concepts)
    n_leading = np.bincount(document, features[:, 1])[document]
    return Mentions(
        document, concept, np.column_stack([features, np.log(np.maximum(n_leading, 1))])
    )


def chances(
    reading: Reading, features: Features, mentions: Mentions, constants: Constants
) -> Floats:
    """Documents by concepts: the probability of each code, before the rules over codes."""
    sharpness, scope, mention = constants
    best = softmax(sharpness * reading.scores, axis=1)
    odds = sum(w * x for w, x in zip(scope, _signs_of_scope(best, reading, features), strict=True))
    found = best * expit(odds).astype(best.dtype)[:, None]
    cells = mentions.document, mentions.concept
    clues = [*mentions.features.T, np.log(np.maximum(best[cells], 0.01))]
    # With no topic, or no word that the topics know, the seeds' share of their clause stands in.
    share = np.where(features.shares[cells] > 0, features.shares[cells], clues[0] ** 2)
    clues.append(np.log(np.maximum(share, 0.01)))
    mentioned = expit(mention[0] + sum(w * x for w, x in zip(mention[1:], clues, strict=True)))
    found[cells] += (1 - found[cells]) * mentioned
    if features.vectors is None:
        found[(np.diff(features.terms.indptr) == 0) & ~features.hits.any(axis=1)] *= _NO_EVIDENCE
    return found * (1 - 0.95 * features.vetoed)


def _signs_of_scope(best: Floats, reading: Reading, features: Features) -> list[Floats | float]:
    """What tells whether a document is about any of the concepts: its own, then the codebook's."""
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
