"""Check that a concept's topic formed: that its top words occur with its seeds."""

from typing import NamedTuple

import numpy as np

from regbayes._types import Bools, Floats, Ints
from regbayes.corpus.corpus import Corpus
from regbayes.screening.coherence import top_words

_TOP_WORDS, _LIFT = 20, 1.5


class Formation(NamedTuple):
    """A topic's top words other than its seeds, and which of them are related to the seeds."""

    words: Ints
    is_related: Bools
    """Is the word clearly commoner in the documents that hold a seed than in the rest?"""
    share: float
    """The related words' share of all these words' probability, from 0 to 1."""


def formation_of(word_probability: Floats, seeds: Ints, corpus: Corpus) -> Formation:
    """Test which of a topic's top words are commoner in the documents that hold a seed."""
    others = word_probability.copy()
    others[corpus.words(seeds)] = 0
    (top,) = top_words(others[None], _TOP_WORDS)
    top = top[others[top] > 0]
    seeded = np.zeros(corpus.n_documents)
    seeded[corpus.tokens.document[seeds]] = 1
    n_inside, n_outside = corpus.lengths @ seeded, corpus.lengths @ (1 - seeded)
    if not n_outside:
        return Formation(top, np.ones(len(top), dtype=bool), 1.0)
    counts = corpus.counts_by_word[:, top].T
    is_related = (counts @ seeded) / n_inside > _LIFT * (counts @ (1 - seeded)) / n_outside
    return Formation(
        top, is_related, float(others[top][is_related].sum() / max(others[top].sum(), 1e-300))
    )
