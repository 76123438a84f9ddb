"""Infer documents under frozen topics. A document's result never depends on its batch."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from regbayes._threads import Threads
from regbayes._types import Floats
from regbayes.constraints.contract import Constraint, Layout, Posterior, add_cells
from regbayes.corpus.corpus import Corpus
from regbayes.corpus.shards import even_ranges
from regbayes.inference.cvb0 import start_shard
from regbayes.inference.kernels import Factors, fold_in_documents
from regbayes.inference.potentials import DampedFactors, factors_of
from regbayes.inference.state import Priors, cells_of, topic_rows

_MAX_PASSES, _TOLERANCE = 100, 2e-4
_ROUNDS, _PASSES = 7, 1  # for rules whose potentials depend on the document's own topics
_SHARD_FLOATS = 1 << 24  # of psi, which is dropped shard by shard
_TASK_SIZE = 200  # documents


def fold_in(
    corpus: Corpus,
    topic_word: Floats,
    priors: Priors,
    constraints: Sequence[Constraint],
    threads: Threads,
) -> Floats:
    """Each document's posterior mean shares, (alpha + n_dk) / (K alpha + N_d).

    `topic_word` is topics by words, and its rows sum to 1. The constraints' weights and global
    sums stay as they are.
    """
    n_topics = priors.n_topics
    word_factor = topic_rows(corpus.n_words, n_topics, (topic_word / topic_word.max(axis=0)).T)
    n_shards = len(corpus.modelled) * n_topics // _SHARD_FLOATS + 1
    layout = Layout(corpus, constraints, n_shards=n_shards, blocked=False)

    counts = np.zeros((corpus.n_documents, n_topics))
    for shard in layout.shards:
        psi, doc_topic = (
            topic_rows(shard.n_cells, n_topics),
            topic_rows(shard.n_documents, n_topics),
        )
        posterior = Posterior(layout, shard, psi, doc_topic, n_topics, threads)
        factors = factors_of([x for x in constraints if x.private is None], posterior)
        start_shard(posterior, word_factor, factors)
        start = np.zeros(doc_topic.shape)
        add_cells(start, shard.document, shard.count, psi, np.arange(shard.n_cells))
        doc_topic[:] = start
        _iterate(posterior, word_factor, factors, priors, _MAX_PASSES)
        damped = DampedFactors()
        for _ in range(_ROUNDS if layout.private_width else 0):
            _iterate(
                posterior, word_factor, damped.refresh(constraints, posterior), priors, _PASSES
            )
        counts[shard.documents] = np.maximum(doc_topic[:, :n_topics], 0)
    counts += priors.doc_topic
    return counts / counts.sum(axis=1, keepdims=True)


def _iterate(
    posterior: Posterior, word_factor: Floats, factors: Factors, priors: Priors, max_passes: int
) -> None:
    shard = posterior.shard
    shared = (
        cells_of(shard),
        posterior.psi,
        posterior.by_document,
        word_factor,
        factors,
        priors.alpha,
    )
    start = np.append(np.flatnonzero(np.diff(shard.document, prepend=-1)), shard.n_cells)
    tasks = [start[x.start : x.stop + 1] for x in even_ranges(start, len(start) // _TASK_SIZE + 1)]
    posterior.threads.map(lambda x: fold_in_documents(x, *shared, max_passes, _TOLERANCE), tasks)
