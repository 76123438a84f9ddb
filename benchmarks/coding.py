"""How well does the coder code short texts, beside keyword search, cosine and a regression?

Every set gets the same defaults. The "hand codes" are the data makers' labels of random rows, and
those rows are left out of the scores. Accuracy is the likeliest code's, on rows with one label.
"""

import warnings

import numpy as np
import pandas as pd
from coding_sets import SHORT, load
from common import arguments, show
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from regbayes import Codebook, Coder
from regbayes.corpus.encoders import DEFAULT, open_encoder
from regbayes.runtime.progress import Progress
from regbayes.runtime.threads import Threads

_SMALL, _N_SMALL = 300, 3


def encode(texts):
    with Threads(2) as threads:
        return open_encoder(DEFAULT).encode(texts, threads, Progress(False))


def accuracy(task, scores, left_out=()):
    """A row with no score above another's counts as wrong."""
    truth, scores = task.truth.to_numpy(), np.nan_to_num(np.asarray(scores, dtype=float))
    is_scored = (truth.sum(axis=1) == 1) & ~np.isin(np.arange(len(truth)), left_out)
    is_right = (scores.argmax(axis=1) == truth.argmax(axis=1)) & (np.ptp(scores, axis=1) > 0)
    return is_right[is_scored].mean()


def calibration_error(truth, probabilities):
    """The expected calibration error of each row's likeliest code, in ten bins."""
    rows, top = np.arange(len(truth)), probabilities.argmax(axis=1)
    sure, is_right = probabilities[rows, top], truth[rows, top]
    return np.abs(np.bincount(np.minimum(sure * 10, 9).astype(int), sure - is_right)).sum() / len(
        rows
    )


def coded(task, n_hand=0, encoder="auto", is_single=False):
    (y, rows), codebook = task.hand_codes(n_hand), Codebook(task.codebook)
    model = Coder(codebook.with_single() if is_single else codebook, encoder)
    corpus = model.prepare(task.texts)
    documents, codes = model.fit_code(corpus, y)
    codes, top = codes.fillna(0).to_numpy(dtype=int), documents.top_concept.to_numpy()
    probabilities = model.predict_proba(corpus).fillna(0).to_numpy()
    rest, truth = np.setdiff1d(np.arange(len(codes)), rows), task.truth.to_numpy()
    has_none, is_in_scope = ~codes[rest].any(axis=1), truth[rest].any(axis=1)
    return {
        "accuracy": accuracy(task, probabilities, rows),
        "accuracy of top_concept": accuracy(
            task, top[:, None] == task.truth.columns.to_numpy(), rows
        ),
        "micro F1": f1_score(truth[rest], codes[rest], average="micro"),
        "macro F1": f1_score(truth[rest], codes[rest], average="macro", zero_division=0),
        "calibration error": calibration_error(truth[rest], probabilities[rest]),
        "no code, in scope": has_none[is_in_scope].mean(),
        "no code, out of scope": np.nan if is_in_scope.all() else has_none[~is_in_scope].mean(),
        "set aside": int((model.rules_.status == "set_aside").sum()),
    }


def regression(task, vectors, n_hand):
    _, rows = task.hand_codes(n_hand)
    words = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), min_df=2).fit_transform(
        task.texts
    )
    features = sparse.hstack([vectors, words]).tocsr()
    row, label = np.nonzero(task.truth.to_numpy()[rows])
    model = LogisticRegression(C=10, max_iter=200).fit(features[rows[row]], label)
    scores = np.zeros(task.truth.shape)
    scores[:, model.classes_] = model.predict_proba(features)
    return accuracy(task, scores, rows)


def measure(task):
    vectors = encode(task.texts)
    described = encode(
        [f"{', '.join(x['words'])}. {x['definition']}" for x in task.codebook.values()]
    )
    runs = {f"{n} hand codes": coded(task, n) for n in (0, 300, 1000)}
    runs |= {f"single, {n}": coded(task, n, is_single=True) for n in (0, 300)}
    runs["words alone"] = coded(task, encoder=None)
    starts = range(0, _SMALL * _N_SMALL, _SMALL)
    small = pd.DataFrame(coded(task.rows(range(x, x + _SMALL))) for x in starts)
    runs["300 rows"] = small.mean().to_dict()
    peers = {
        "keywords": accuracy(task, task.keyword_hits()),
        "cosine": accuracy(task, vectors @ described.T),
        **{f"regression, {n}": regression(task, vectors, n) for n in (300, 1000)},
    }
    return runs | {name: {"accuracy": value} for name, value in peers.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parser = arguments(__doc__)
    parser.add_argument("--sets", nargs="+", default=SHORT, choices=SHORT)
    parser.add_argument("--development", action="store_true", help="use the development rows")
    options = parser.parse_args()
    tasks = [load(options.data, name, options.development) for name in options.sets]
    results = pd.concat({x.name: pd.DataFrame(measure(x)) for x in tasks}, names=["set", "measure"])
    for name, table in results.groupby("measure", sort=False):
        table = table.droplevel("measure").dropna(axis=1, how="all")
        table.loc["mean"] = table.mean()
        show(name, table.reset_index())
