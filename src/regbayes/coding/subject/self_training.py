"""Learn each concept's evidence from the codebook and the corpus, with no hand codes.

The codebook gives a first guess at each document's concept. EM then learns the rest of each
concept's words and, with an encoder, where its vectors lie. A document is always scored by
statistics that leave it out, so it cannot confirm itself.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.special import logit, softmax

from regbayes._types import Floats, Ints
from regbayes.coding.algebra import (
    Whitening,
    inverse_root,
    left_out_cosines,
    ridge,
    standardised,
    unit,
)
from regbayes.coding.descriptions import Description
from regbayes.coding.encoding import MOST_WORDS_READ_WHOLE
from regbayes.coding.rows import CoderInput
from regbayes.coding.seeds import SeedEvidence
from regbayes.coding.subject.evidence import LinearMap, SubjectInput, SubjectModel
from regbayes.coding.subject.mixture import fit_mixture, left_out_fit, unit_rows
from regbayes.coding.terms import description_terms

_MOST_WORDS_FOR_VECTORS = 70  # in the median document
_WORD_ROUNDS, _VECTOR_ROUNDS, _NEIGHBOURS = 3, 5, 10
_NEIGHBOUR_AXES = 128  # neighbours are sought along the main axes only, which is quicker
_ANCHOR_DOCUMENTS = 8  # a concept's description counts as this many documents
_FEWEST_TYPICAL = 5
_USUAL_LIKENESS, _USUAL_SEEDED = 0.3, 0.4  # which count as this many documents:
_USUAL_DOCUMENTS = 20
_MOST_UNSEEDED = 2000


def learn_subject(
    rows: CoderInput, seeds: SeedEvidence, documents: Ints, descriptions: Sequence[Description]
) -> SubjectModel:
    """Learn from these documents. In long ones, words tell the subject better than vectors do."""
    length = np.median(np.diff(rows.corpus.tokens.document_start)[documents])
    reads_vectors = rows.encode is not None and length <= _MOST_WORDS_FOR_VECTORS
    pools = bool(reads_vectors and length > MOST_WORDS_READ_WHOLE)
    features = SubjectInput.of(rows, seeds, reads_vectors, pools).take(documents)
    used = description_terms([x.words for x in descriptions], rows.vocabulary)
    n_documents = len(features.lengths)
    frequency = np.bincount(features.terms.indices, minlength=features.terms.shape[1])
    rarity = np.sqrt(np.log((2 + n_documents) / (1 + frequency))).astype(np.float32)
    scaled = features._replace(terms=unit_rows(features.terms, rarity))

    n_using = (used > 0).sum(axis=1)
    telling = rarity**2 * np.log((1 + features.hits.shape[1]) / (0.5 + n_using))
    described = unit((used * telling[:, None].astype(np.float32)).T).T
    if features.vectors is None:
        evidence = _from_words(scaled, rarity, described)
    else:
        anchors = np.array([_anchor(rows, x) for x in descriptions])
        evidence = _from_vectors(scaled, features.vectors, rarity, described, anchors)
    evidence = evidence._replace(pools_passages=pools)
    coverage = [_unseeded_likeness(evidence, features), logit(_seeded_share(features.hits))]
    mean_length = np.array([features.lengths.sum() / max(n_documents, 1)], np.float32)
    return evidence._replace(coverage=np.array(coverage, np.float32), mean_length=mean_length)


def _anchor(rows: CoderInput, description: Description) -> Floats:
    """Encode a concept's seeds, definition and examples as one vector.

    Its name is used if it has neither a definition nor examples.
    """
    assert rows.encode is not None
    name, seeds, definition, examples, _ = description
    texts = [", ".join(seeds), definition or ("" if examples else name), *examples]
    of_seeds, of_definition, *others = rows.encode(texts)
    return unit(of_seeds + of_definition + unit(sum(others, 0 * of_seeds)))


def _unseeded_likeness(evidence: SubjectModel, features: SubjectInput) -> float:
    unseeded = np.flatnonzero(~features.hits.any(axis=1))[:_MOST_UNSEEDED]
    total = _USUAL_LIKENESS * _USUAL_DOCUMENTS
    if len(unseeded):
        reading = evidence.read(features.take(unseeded))
        best = reading.likeness[np.arange(len(unseeded)), reading.scores.argmax(axis=1)]
        total += np.clip(best, -0.5, 1.5).sum()
    return max(total, 0) / (len(unseeded) + _USUAL_DOCUMENTS)


def _seeded_share(hits: Floats) -> float:
    """The share of documents with a seed. A concept that has none counts as a usual one."""
    n_seeded = hits.any(axis=1).sum() + _USUAL_SEEDED * _USUAL_DOCUMENTS
    share = n_seeded / (len(hits) + _USUAL_DOCUMENTS)
    return float(share + (1 - share) * _USUAL_SEEDED * (~hits.any(axis=0)).mean())


def _from_words(features: SubjectInput, rarity: Floats, described: Floats) -> SubjectModel:
    terms, hits, n_concepts = features.terms, features.hits, features.hits.shape[1]
    typical, no_vectors = _typical(hits, terms @ described), np.zeros((0, n_concepts), np.float32)
    guess = np.where(hits > 0, np.expm1(hits), typical)
    guess /= np.maximum(guess.sum(axis=1, keepdims=True), 1e-9)
    scores = LinearMap(20 * described, no_vectors, np.zeros(n_concepts, np.float32))
    base = features.direct_scores() + scores(terms, None)
    profiles = fit_mixture(terms, guess, base, _WORD_ROUNDS)
    del guess
    members = softmax(base + profiles.scores(terms).astype(np.float32), axis=1)
    by_term, bias = _likeness(terms, members * typical, terms.power(2).sum(axis=1))
    likeness = LinearMap(by_term, no_vectors, bias)
    return SubjectModel(rarity, None, scores, profiles, likeness)


def _from_vectors(
    features: SubjectInput, raw: Floats, rarity: Floats, described: Floats, anchors: Floats
) -> SubjectModel:
    terms, (n_documents, n_concepts) = features.terms, features.hits.shape
    whitening = Whitening.learn(raw)
    vectors, graph = whitening(raw), None
    apart = unit((anchors - anchors.mean(axis=0)) @ whitening.matrix)
    similar = vectors @ apart.T
    scale = np.float32(0.65 / (np.std(similar - similar.mean(axis=1, keepdims=True)) + 1e-6))
    linear = scale * similar + 3 * (terms @ described)
    direct = features.direct_scores()
    offset = (linear + np.maximum(direct, 0)).mean(axis=0)  # so that no concept leads everywhere
    base = linear + direct - offset

    if n_documents >= 50:
        from sklearn.neighbors import kneighbors_graph  # slow to load, and words alone need none

        n_neighbours = int(np.clip(n_documents // 50, 3, _NEIGHBOURS))
        graph = kneighbors_graph(
            unit(vectors[:, -_NEIGHBOUR_AXES:]), n_neighbours, metric="sqeuclidean"
        )
        graph = sparse.csr_array(graph / n_neighbours, dtype=np.float32)
    members = softmax(
        3 * standardised(base if graph is None else base + 2 * (graph @ base)), axis=1
    )
    for round_ in range(_VECTOR_ROUNDS):
        log_prior = np.log((members.sum(axis=0) + 0.5) / (n_documents + n_concepts / 2))
        if round_ in (0, 2):
            centres = members.T @ vectors / (members.sum(axis=0)[:, None] + 1)
            within = inverse_root(vectors - members @ centres, 0.5, 1000)
            spread, pulled = unit(vectors @ within), _ANCHOR_DOCUMENTS * unit(apart @ within)
        learned = 0.45 * standardised(left_out_cosines(spread, members, pulled, 0)[0])
        learned += 0.5 * left_out_fit(terms, members)
        if graph is not None:
            trust = min(1, n_documents / n_concepts / 30)
            learned += 0.45 * trust * standardised(np.sqrt(graph @ members))
        members = softmax(base + learned + log_prior, axis=1)

    # Freeze what was learned as a map from a text's own features.
    learned -= learned.mean(axis=1, keepdims=True)
    mean = learned.mean(axis=0)
    gram = vectors.T @ vectors + 0.3 * np.eye(vectors.shape[1], dtype=np.float32)
    by_vector = np.linalg.solve(gram, vectors.T @ (learned - mean))
    (by_term,) = ridge([terms], learned - mean - vectors @ by_vector, 0.3, 8)
    scores = LinearMap(
        by_term + 3 * described, by_vector + scale * apart.T, mean + log_prior - offset
    )

    typical = _typical(features.hits, members * (vectors @ whitening(anchors).T))
    like, bias = _likeness(vectors, members * typical, np.ones(n_documents, np.float32))
    likeness = LinearMap(by_term[:0], like, bias)
    return SubjectModel(rarity, whitening, scores, None, likeness)


def _typical(hits: Floats, matched: Floats) -> Floats:
    """Mark each concept's seeded documents or, if they are few, those nearest its description."""
    typical = (hits > 0).astype(np.float32)
    n_wanted = max(_FEWEST_TYPICAL, len(hits) // (10 * max(hits.shape[1], 10)))
    for k in np.flatnonzero(typical.sum(axis=0) < _FEWEST_TYPICAL):
        nearest = np.argsort(-matched[:, k], kind="stable")[:n_wanted]
        typical[nearest[matched[nearest, k] > 0.5 * max(matched[nearest[0], k], 0)], k] = 1
    return typical


def _likeness(
    features: Floats | sparse.csr_array, members: Floats, squared: Floats
) -> tuple[Floats, Floats]:
    """Find weights and biases that score a concept's members 1, and the corpus's mean 0.

    `squared` is each document's squared length, with which a member's own part is left out.
    """
    size = members.sum(axis=0) + np.float32(1e-6)
    centres = features.T @ members / size
    usual = (features @ centres).mean(axis=0)
    total, own = (centres * centres).sum(axis=0), squared @ members**2 / size**2
    span = np.maximum(total - own - usual, 0.25 * (total - usual)) + np.float32(1e-6)
    return (centres / span).astype(np.float32), (-usual / span).astype(np.float32)
