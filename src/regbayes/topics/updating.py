"""`partial_fit`: streaming Bayes, in which what earlier batches gave is the next one's prior."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from regbayes.constraints.contract import Layout
from regbayes.constraints.observed import ObservedAtoms
from regbayes.inference.cvb0 import CVB0, Start
from regbayes.inference.loop import settle
from regbayes.inference.state import State, topic_rows
from regbayes.runtime.threads import Threads
from regbayes.topics.fit import TopicFit
from regbayes.topics.sizes import psi_form


def updated(
    fitted: TopicFit, atoms: ObservedAtoms, max_iter: int, tol: float, threads: Threads
) -> TopicFit:
    """Update the topics with these documents. The rules act on them as they do in `transform`."""
    corpus, priors, sizes = atoms.corpus, fitted.priors, fitted.topic_sizes
    if not (n_tokens := float(corpus.lengths.sum())):
        return fitted
    rules = fitted.constraints(atoms)
    state = State(Layout(corpus, rules), priors, threads, psi_form(priors.n_topics, n_tokens))
    counts = fitted.topic_word.T * (sizes + corpus.n_words * priors.topic_word) - priors.topic_word
    state.earlier = topic_rows(corpus.n_words, priors.n_topics, np.maximum(counts, 0))
    algorithm = CVB0(state, np.random.default_rng(0), Start.warm(fitted.topic_word))
    algorithm.start(rules)
    history = settle(algorithm, rules, max_iter, tol)

    shares = state.counts_by_document() + priors.doc_topic
    by_topic = corpus.lengths @ (shares / shares.sum(axis=1, keepdims=True))
    return replace(
        fitted,
        topic_word=state.topic_word(),
        topic_sizes=np.maximum(state.topic_total[: priors.n_topics], 0),
        topic_shares=(sizes.sum() * fitted.topic_shares + by_topic) / (sizes.sum() + n_tokens),
        history=history,
    )
