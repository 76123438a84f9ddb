"""Plain LDA beside tomotopy: the same tokens, K, fixed priors, threads and held-out evaluator."""

import warnings

import numpy as np
import tomotopy
from common import arguments, read_set, show, timed
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer

from regbayes import LogicLDA
from regbayes._threads import Threads
from regbayes.diagnostics.perplexity import completion_perplexity
from regbayes.inference.state import Priors

ALPHA, BETA, PEER_SWEEPS = 0.1, 0.01, 1000


def split_counts(texts):
    """A random 90/10 split, on the training part's vocabulary."""
    held_out = np.random.default_rng(0).random(len(texts)) < 0.1
    counter = CountVectorizer(stop_words="english", min_df=5, token_pattern=r"(?u)\b[^\W\d_]{3,}\b")
    train = counter.fit_transform(texts[~held_out])
    return train[train.getnnz(axis=1) > 0], counter.transform(texts[held_out])


def perplexity(topic_word, test):

    priors = Priors(len(topic_word), ALPHA, BETA)
    return completion_perplexity(sparse.csr_array(test), topic_word, priors, Threads())


def run_tomotopy(train, n_topics, n_threads):
    """Its last sample's topics, and the seconds of its sweeps alone."""
    model = tomotopy.LDAModel(k=n_topics, alpha=ALPHA, eta=BETA, seed=0)
    model.optim_interval = 0
    for row in train:
        model.add_doc([str(word) for word in np.repeat(row.indices, row.data)])
    warnings.filterwarnings("ignore", "The training result may differ")
    model.train(0, workers=n_threads)
    _, seconds = timed(model.train, PEER_SWEEPS, workers=n_threads)
    topic_word = np.zeros((n_topics, train.shape[1]))
    columns = [int(word) for word in model.used_vocabs]
    topic_word[:, columns] = [model.get_topic_word_dist(k) for k in range(n_topics)]
    return topic_word / topic_word.sum(axis=1, keepdims=True), seconds


def run_regbayes(train, n_topics, n_threads, n_sweeps):
    """The topics, and the seconds of a whole `fit`: set-up, sweeps and the last transform."""
    model = LogicLDA(
        n_topics,
        doc_topic_prior=ALPHA,
        topic_word_prior=BETA,
        max_iter=n_sweeps,
        tol=0,
        random_state=0,
        n_jobs=n_threads,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        _, seconds = timed(model.fit, train)
    return model.components_, seconds


def compare(train, test, n_topics, n_threads):
    peer_topics, peer_seconds = run_tomotopy(train, n_topics, n_threads)
    goal = perplexity(peer_topics, test)
    run_regbayes(train, n_topics, n_threads, 1)  # compiles, or loads the cache
    short, long = (run_regbayes(train, n_topics, n_threads, n) for n in (50, 250))
    sweep_seconds = (long[1] - short[1]) / 200
    result = {
        "K": n_topics,
        "threads": n_threads,
        "tomotopy ms/sweep": 1000 * peer_seconds / PEER_SWEEPS,
        "our ms/sweep": 1000 * sweep_seconds,
        "sweep ratio": peer_seconds / PEER_SWEEPS / sweep_seconds,
        "tomotopy perplexity": goal,
        "ours at 250": perplexity(long[0], test),
    }
    for n_sweeps in [*range(10, 60, 5), *range(60, 251, 20)]:
        topics, seconds = run_regbayes(train, n_topics, n_threads, n_sweeps)
        if perplexity(topics, test) <= goal:
            reached = {"sweeps to reach": n_sweeps, "seconds": seconds}
            return {**result, **reached, "times sooner": peer_seconds / seconds}
    return result


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--set", default="newsgroups20")
    parser.add_argument("--topics", type=int, nargs="+", default=[20, 50])
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    options = parser.parse_args()
    train, test = split_counts(read_set(options.data, options.set).text)
    results = [compare(train, test, k, n) for k in options.topics for n in options.threads]
    show(f"{options.set}: {train.sum():,} tokens of {train.shape[1]:,} words", results, 1)
