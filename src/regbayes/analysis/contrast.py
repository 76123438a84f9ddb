"""How topics differ from each other: their distinctive words, and a map."""

from __future__ import annotations

import numpy as np

from regbayes._types import Floats, Ints
from regbayes.screening.coherence import top_words

_CANDIDATES = 300
_LIFT_WEIGHT = 0.7
_STEPS = 150


def distinctive_words(topic_word: Floats, topic_shares: Floats, n_words: int) -> Ints:
    """Pick, among each topic's commoner words, those that most set it apart.

    The score is log p(word | topic) - 0.7 log p(word): pyLDAvis's relevance at lambda = 0.3.
    """
    common = top_words(topic_word, _CANDIDATES)
    inside = np.take_along_axis(topic_word, common, axis=1)
    overall = (topic_shares @ topic_word)[common]
    order = top_words(inside / overall**_LIFT_WEIGHT, n_words)
    return np.take_along_axis(common, order, axis=1)


def topic_distances(topic_word: Floats) -> Floats:
    """Compute Hellinger distances between topics: 0 for equal words, 1 for none in common."""
    roots = np.sqrt(topic_word, dtype=np.float32)
    distances = np.sqrt(np.maximum(1 - roots @ roots.T, 0), dtype=float)
    np.fill_diagonal(distances, 0)
    return distances


def topic_map(distances: Floats) -> Floats:
    """Place each topic in the plane, with similar topics near each other.

    All topics are far apart in word space, so only the ranks of the distances are drawn. The start
    is classical scaling, and each step lowers the stress, in which near pairs weigh the most.
    """
    n = len(distances)
    if n < 3:
        return np.column_stack([np.arange(n), np.zeros(n)]).astype(float)
    rank = distances.argsort(axis=1, kind="stable").argsort(axis=1)
    wanted = np.sqrt((rank + rank.T) / (2 * n)) + np.eye(n)
    weight = (1 - np.eye(n)) / np.maximum(wanted, 1e-3) ** 3
    centring = np.eye(n) - 1 / n
    values, vectors = np.linalg.eigh(-centring @ (wanted**2 - np.eye(n)) @ centring / 2)
    points = vectors[:, :-3:-1] * np.sqrt(np.maximum(values[:-3:-1], 1e-3))
    solver = np.linalg.pinv(np.diag(weight.sum(axis=1)) - weight, hermitian=True)
    for _ in range(_STEPS):
        z = points @ [1, 1j]
        pull = weight * wanted / np.maximum(np.abs(z[:, None] - z), 1e-9)
        points = solver @ (pull.sum(axis=1)[:, None] * points - pull @ points)
    return points
