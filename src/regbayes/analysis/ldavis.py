"""Export a topic model to pyLDAvis."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.spatial.distance import pdist, squareform
from sklearn.utils.validation import check_is_fitted

from regbayes._types import Floats
from regbayes.errors import RegBayesError
from regbayes.estimators.base import TopicModel
from regbayes.runtime import parameters


def to_pyldavis(
    model: TopicModel, X: Any, *, metadata: Any = None, vocabulary: Any = None
) -> dict[str, Any]:
    """Return the arguments of `pyLDAvis.prepare` for a fitted model and these documents.

    The topics keep their order. Circle N is `topic_names_[N - 1]`, since pyLDAvis's page takes
    a topic numbered 0 for no selection.
    """
    if not isinstance(model, TopicModel):
        raise RegBayesError(f"There is no export to pyLDAvis for a {type(model).__name__}.")
    check_is_fitted(model)
    corpus = model.prepare(X, metadata=metadata, vocabulary=vocabulary)
    atoms = model.fit_.topics.observe(corpus, model.predicates)
    with parameters.threads(model.n_jobs) as threads:
        shares, lengths = model.fit_.topics.shares(atoms, threads), atoms.corpus.lengths
    if not lengths.any():
        raise RegBayesError("These documents have none of the model's words.")
    # pyLDAvis cannot save its own map where `eig` always gives complex numbers, as from NumPy 2.5.
    is_complex = np.iscomplexobj(np.linalg.eig(np.eye(2))[0])
    return {
        "topic_term_dists": model.components_ / model.components_.sum(axis=1, keepdims=True),
        "doc_topic_dists": shares[lengths > 0],
        "doc_lengths": lengths[lengths > 0],
        "vocab": list(model.fit_.topics.vocabulary.words),
        "term_frequency": atoms.corpus.counts_by_word.sum(axis=0),
        "sort_topics": False,
        **({"mds": _principal_coordinates} if is_complex else {}),
    }


def _principal_coordinates(topics: Any) -> Floats:
    """pyLDAvis's map, the classical scaling of Jensen-Shannon divergences, in real numbers."""
    divergence = squareform(pdist(topics, "jensenshannon")) ** 2
    centring = np.eye(len(divergence)) - 1 / len(divergence)
    values, vectors = np.linalg.eigh(-centring @ divergence**2 @ centring / 2)
    return (vectors * np.sqrt(np.maximum(values, 0)))[:, :-3:-1]
