"""A planted corpus with a rule of every kind, for the fits that stream it."""

import corpora
import numpy as np
import pandas as pd

from regbayes import Batches

RULES = """
concept a: t0w0, t0w1, t0w2
concept b: t1w0, t1w1*
topics c
docseed late: year == 2001 -> not c
must_link pair: t2w3, t3w3 @ = 0.6
exclusion apart: a, b @ 0.9
seed doubted: t4w0 -> a @ 0.1, 0.5, 0.9, 0.3, 0.7, 0.0, 1.0
"""
_texts, _, _, _shares = corpora.planted(480)
_order = np.argsort(_shares[:400].argmax(axis=1), kind="stable")  # so that the parts differ
HELD_OUT = _texts[400:]
FRAME = pd.DataFrame({"text": np.array(_texts, object)[_order], "year": 2000 + _order % 4})
Y = _shares[_order] @ [2.0, -2, 1, 0, -1]


def fit(X, rules=RULES, n_topics=6, **parameters):
    return corpora.fit(X, rules, n_topics, **{"max_iter": 100, "n_jobs": 1, **parameters})


def batches(rows=FRAME, size=70):
    return Batches(rows[first : first + size] for first in range(0, rows.shape[0], size))


def word_counts(model):
    """What the topics hold of each word, by undoing their smoothing."""
    beta, sizes = model.topic_word_prior_, model.fit_.topics.topic_sizes
    return (model.components_.T * (sizes + beta * len(model.vocabulary_)) - beta).sum(axis=1)


def assert_counts_every_token_once(model, texts=FRAME.text, rtol=1e-3):
    truth = pd.Series(" ".join(texts).split()).value_counts().reindex(model.vocabulary_)
    np.testing.assert_allclose(word_counts(model), truth, rtol=rtol, atol=0.02)


def assert_as_good(model, reference, within=1.02):
    assert model.perplexity(HELD_OUT) < within * reference.perplexity(HELD_OUT)
    assert model.rules_.status.tolist() == reference.rules_.status.tolist()
