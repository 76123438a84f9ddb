"""Held-out perplexity by document completion (Wallach et al. 2009). No rule takes part."""

import numpy as np
import pandas as pd
from scipy import sparse

from regbayes._types import Floats
from regbayes.corpus.corpus import Corpus
from regbayes.corpus.tokens import from_counts
from regbayes.errors import RegBayesError
from regbayes.inference.fold_in import fold_in, word_factors
from regbayes.inference.state import Priors
from regbayes.runtime.threads import Threads

_CHUNK = 1 << 16


def completion_perplexity(
    counts: sparse.csr_array, topic_word: Floats, priors: Priors, threads: Threads
) -> float:
    """Infer each document's shares from a random half of its tokens, and score the other half.

    The halves are the same in every call, so models with one vocabulary can be compared.
    """
    whole = np.ceil(counts.data).astype(np.int64)
    shown = counts.astype(float)
    shown.data = np.random.default_rng(0).binomial(whole, 0.5) * counts.data / np.maximum(whole, 1)
    hidden = (counts - shown).tocoo()
    if not hidden.sum() > 0:
        raise RegBayesError("These documents hold too few of the model's words to score.")

    n_words = counts.shape[1]
    tokens = from_counts(shown, [""] * n_words)
    corpus = Corpus(tokens, np.arange(n_words, dtype=np.int32), n_words, pd.DataFrame())
    shares = fold_in(corpus, word_factors(topic_word), priors, [], threads)
    word_topic = topic_word.T.copy()
    log_likelihood = 0.0
    for first in range(0, hidden.nnz, _CHUNK):
        part = slice(first, first + _CHUNK)
        p = np.einsum("ik,ik->i", shares[hidden.row[part]], word_topic[hidden.col[part]])
        log_likelihood += float((hidden.data[part] * np.log(p)).sum())
    return float(np.exp(-log_likelihood / hidden.sum()))
