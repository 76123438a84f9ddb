"""Infer documents under frozen topics. A document's result never depends on its batch."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from regbayes._types import Floats
from regbayes.constraints.contract import Constraint, Layout, Posterior
from regbayes.corpus.corpus import Corpus
from regbayes.corpus.shards import Shard
from regbayes.inference.kernels import count_cells, fold_in_documents, start_cells, work_rows
from regbayes.inference.potentials import DampedFactors, factors_of
from regbayes.inference.soundness import check_counts
from regbayes.inference.state import Priors, cells_of, topic_rows
from regbayes.runtime.threads import Threads

_MAX_PASSES, _TOLERANCE = 100, 1e-3
_ROUNDS = 7  # for rules whose potentials depend on the document's own topics
_SHARD_FLOATS = 1 << 21  # of psi, which is dropped shard by shard


def fold_in(
    corpus: Corpus,
    word_factor: Floats,
    priors: Priors,
    constraints: Sequence[Constraint],
    threads: Threads,
) -> Floats:
    """Infer each document's posterior mean shares, (alpha + n_dk) / (K alpha + N_d).

    `word_factor` is from `word_factors`. The constraints' weights and global sums stay as they are.
    """
    n_topics = priors.n_topics
    word_factor = np.require(word_factor, requirements="W")  # or the kernels compile again
    n_shards = min(len(corpus.modelled) * n_topics // _SHARD_FLOATS, corpus.n_documents) + 1
    layout = Layout(corpus, constraints, n_shards=n_shards, blocked=False, threads=threads)

    def infer(shard: Shard) -> Floats:
        psi, doc_topic = (topic_rows(n, n_topics) for n in (shard.n_cells, shard.n_documents))
        posterior = Posterior(layout, shard, psi, doc_topic, n_topics, Threads())
        factors = factors_of([x for x in constraints if x.private is None], posterior)
        cells, alpha, work = cells_of(shard), priors.alpha, work_rows(psi)
        start_cells(0, shard.n_cells, cells, psi, word_factor, factors, work)
        count_cells(0, shard.n_cells, cells, psi, doc_topic, topic_rows(0, n_topics))

        start = np.append(np.flatnonzero(np.diff(shard.document, prepend=-1)), shard.n_cells)
        iterate = partial(fold_in_documents, start, cells, psi, doc_topic, word_factor, work)
        iterate(factors, alpha, _MAX_PASSES, _TOLERANCE)
        damped = DampedFactors()
        for _ in range(_ROUNDS if layout.private_width else 0):
            iterate(damped.refresh(constraints, posterior), alpha, 1, _TOLERANCE)
        check_counts(doc_topic[:, :n_topics], float(shard.lengths.sum()))
        counts = np.maximum(doc_topic[:, :n_topics], 0, dtype=float) + priors.doc_topic
        return counts / counts.sum(axis=1, keepdims=True)

    return np.concatenate(threads.map(infer, layout.shards))


def word_factors(topic_word: Floats) -> Floats:
    """Transpose topics to words by topics for the kernels, each word's largest entry 1."""
    rows = topic_rows(topic_word.shape[1], len(topic_word))
    np.divide(topic_word.T, topic_word.max(axis=0)[:, None], out=rows[:, : len(topic_word)])
    return rows
