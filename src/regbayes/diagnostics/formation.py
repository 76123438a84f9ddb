"""Did a concept's topic form, or does it hold its seeds among strangers?"""

import numpy as np

from regbayes._types import Floats, Ints
from regbayes.corpus.corpus import Corpus

_TOP_WORDS, _LIFT = 20, 1.5


def kinship(word_probability: Floats, seeds: Ints, corpus: Corpus) -> float:
    """How much of the topic's top words, its seeds aside, is kin to the seeds: from 0 to 1.

    A word is kin if it is clearly commoner in the documents that hold a seed than in the rest.
    """
    seeded = np.zeros(corpus.n_documents)
    seeded[corpus.tokens.document[seeds]] = 1
    n_inside, n_outside = corpus.lengths @ seeded, corpus.lengths @ (1 - seeded)
    if not n_outside:
        return 1.0
    others = word_probability.copy()
    others[corpus.words(seeds)] = 0
    top = np.argsort(-others, kind="stable")[:_TOP_WORDS]
    counts = corpus.counts_by_word[:, top].T
    is_kin = (counts @ seeded) / n_inside > _LIFT * (counts @ (1 - seeded)) / n_outside
    return float(others[top][is_kin].sum() / max(others[top].sum(), 1e-300))
