"""Supervised topics: mean and SD of five splits or starts. Settings come from training rows."""

import re
import warnings
from itertools import pairwise

import numpy as np
import pandas as pd
import tomotopy
from common import arguments, cpu_timed, read_set, show, timed
from reproduction.hotel import opinion_words
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier, RidgeCV
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, ShuffleSplit, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from regbayes import CTRFRegressor, LogicLDA, MedLDAClassifier, MedLDARegressor

N_RUNS, PEER_SWEEPS = 5, 1000
REGRESSION_GRID = [
    {"C": [C], "topic_word_prior": [beta]} for C, beta in [(16, 0.01), (64, 0.1), (256, 0.3)]
]
warnings.simplefilter("ignore")


def tuned(model, grid, X, y):
    """The model with the settings that do best on a quarter of the training rows."""
    split = ShuffleSplit(1, test_size=0.25, random_state=0)
    search = GridSearchCV(model, grid, cv=split, refit=False, error_score="raise").fit(X, y)
    return clone(model).set_params(**search.best_params_)


def scored(name, model, train, test, target):
    _, seconds = cpu_timed(model.fit, train.text, train[target])
    return {"model": name, "score": model.score(test.text, test[target]), "seconds": seconds}


def summary(title, rows):
    table = pd.DataFrame(rows).groupby("model", sort=False)
    show(title, table.mean().assign(sd=table.score.std()).reset_index())


def on_tf_idf(model, **terms):
    return make_pipeline(TfidfVectorizer(sublinear_tf=True, min_df=2, **terms), model)


def halves(rows):
    return enumerate(train_test_split(rows, test_size=0.5, random_state=n) for n in range(N_RUNS))


def hotel(data):
    """On the splits of `paper.py`, which measures the other heads, the rules and sCTRF."""
    rows = []
    for seed, (train, test) in halves(read_set(data, "hotel")):
        for name, model in {
            "gaussian": MedLDARegressor(15, head="gaussian", random_state=seed),
            "LDA, then regression": make_pipeline(
                LogicLDA(15, random_state=seed), LinearRegression()
            ),
            "ridge on tf-idf": on_tf_idf(RidgeCV([0.3, 1, 3])),
        }.items():
            rows.append(scored(name, model, train, test, "rating"))
    summary("hotel, K = 15, R2", rows)


def movies(data):
    rows = []
    for seed, (train, test) in halves(read_set(data, "movie_scale")):
        model = MedLDARegressor(30, random_state=seed)
        for name, candidate in {
            "defaults": model,
            "tuned": tuned(model, REGRESSION_GRID, train.text, train.rating),
            "ridge on tf-idf": on_tf_idf(RidgeCV([0.3, 1, 3])),
        }.items():
            rows.append(scored(name, candidate, train, test, "rating"))
    summary("movie_scale, K = 30, R2", rows)


def ctrf(data):
    """sCTRF is at its defaults. Times are of one fit on one thread, without the tuning."""
    lexicon = opinion_words(read_set(data, "opinion_lexicon"))
    for name in ["hotel", "movie_scale"]:
        rows = []
        for seed, (train, test) in halves(read_set(data, name)):
            shared = {"n_components": 15, "random_state": seed, "n_jobs": 1}
            medlda = MedLDARegressor(**shared)
            for label, model in {
                "sCTRF": CTRFRegressor(**shared),
                "sCTRF, with a lexicon": CTRFRegressor(lexicon=lexicon, **shared),
                "MedLDA": medlda,
                "MedLDA, tuned": tuned(medlda, REGRESSION_GRID, train.text, train.rating),
                "ridge on tf-idf": on_tf_idf(RidgeCV([0.3, 1, 3])),
            }.items():
                rows.append(scored(label, model, train, test, "rating"))
        summary(f"{name}, K = 15, R2", rows)


def newsgroup_tasks(data):
    posts = read_set(data, "newsgroups20")
    pair = posts[posts.label.isin(["alt.atheism", "talk.religion.misc"])]
    for title, rows, n_topics in [
        ("atheism against religion.misc", pair, 10),
        ("20 groups", posts, 40),
    ]:
        yield title, rows[rows.split == "train"], rows[rows.split == "test"], n_topics


def newsgroups(data):
    for title, train, test, n_topics in newsgroup_tasks(data):
        grid = {"C": [16, 64], "topic_word_prior": [0.01, 0.1]}
        model = tuned(MedLDAClassifier(n_topics, random_state=0), grid, train.text, train.label)
        results = [
            scored("MedLDA, tuned", model.set_params(random_state=seed), train, test, "label")
            for seed in range(N_RUNS)
        ]
        results.append(scored("linear SVM on tf-idf", on_tf_idf(LinearSVC()), train, test, "label"))
        chosen = f"C = {model.C}, beta = {model.topic_word_prior}"
        summary(f"{title}, K = {n_topics}, {chosen}: accuracy", results)


def residual_terms(text):
    """The kinds of term that a residual reads: words, their first five letters, and pairs."""
    words = re.findall(r"\w+", text.lower())
    stems = [f"{word[:5]} " for word in words]
    return [*words, *stems, *map("".join, pairwise(stems))]


def with_residual(model, train, test, target):
    row = scored("topics and residual", model, train, test, target)
    alone = model.score(test.text, test[target], topics_only=True)
    return [{"model": "topics alone", "score": alone}, row]


def linear_peers(linear, ridge, train, test, target):
    """The usual peer, the same with pairs of words, and a tuned ridge on the residual's terms."""
    split = ShuffleSplit(1, test_size=0.25, random_state=0)
    search = GridSearchCV(ridge, {"alpha": [0.03, 0.1, 0.3, 1, 3]}, cv=split)
    peers = {
        "linear, on words": on_tf_idf(linear),
        "linear, on words and pairs": on_tf_idf(clone(linear), ngram_range=(1, 2)),
        "tuned ridge, on the residual's terms": on_tf_idf(search, analyzer=residual_terms),
    }
    return [scored(name, peer, train, test, target) for name, peer in peers.items()]


def residual(data):
    """MedLDA at its defaults, on one thread and with no encoder."""
    for name, n_topics in [("hotel", 15), ("movie_scale", 30)]:
        rows = []
        for seed, (train, test) in halves(read_set(data, name)):
            model = MedLDARegressor(n_topics, residual=True, random_state=seed, n_jobs=1)
            rows += with_residual(model, train, test, "rating")
            rows += linear_peers(RidgeCV([0.3, 1, 3]), Ridge(), train, test, "rating")
        summary(f"{name}, K = {n_topics}, R2", rows)
    for title, train, test, n_topics in newsgroup_tasks(data):
        rows = []
        for seed in range(N_RUNS):
            model = MedLDAClassifier(n_topics, residual=True, random_state=seed, n_jobs=1)
            rows += with_residual(model, train, test, "label")
        rows += linear_peers(LinearSVC(), RidgeClassifier(), train, test, "label")
        summary(f"{title}, K = {n_topics}: accuracy", rows)


def slda(data):
    """The same tokens, K and priors, on one thread each. Times are of training alone."""
    rows = []
    for seed, (train, test) in halves(read_set(data, "hotel")):
        counter = CountVectorizer(stop_words="english", min_df=2).fit(train.text)
        X, new = counter.transform(train.text), counter.transform(test.text)
        model = MedLDARegressor(15, random_state=seed, n_jobs=1).fit(X[:50], train.rating[:50])
        _, seconds = timed(model.fit, X, train.rating)
        rows.append(
            {"model": "regbayes", "score": model.score(new, test.rating), "seconds": seconds}
        )

        def words(row):
            return [str(word) for word in np.repeat(row.indices, row.data)]

        peer = tomotopy.SLDAModel(k=15, vars="l", alpha=1 / 15, eta=0.01, seed=seed)
        peer.optim_interval = 0
        for row, rating in zip(X, train.rating - train.rating.mean(), strict=True):
            peer.add_doc(words(row), [rating])
        _, seconds = timed(peer.train, PEER_SWEEPS, workers=1)
        documents = [peer.make_doc(words(row)) for row in new]
        peer.infer(documents, workers=1)
        predicted = np.ravel([peer.estimate(x) for x in documents]) + train.rating.mean()
        rows.append(
            {"model": "tomotopy", "score": r2_score(test.rating, predicted), "seconds": seconds}
        )
    summary(f"hotel, R2, beside {PEER_SWEEPS} sweeps of tomotopy's SLDAModel", rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (hotel, movies, ctrf, newsgroups, residual, slda)}
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=list(parts), nargs="+", default=list(parts))
    options = parser.parse_args()
    for name in options.only:
        parts[name](options.data)
