"""MaxEnDNet and PoMEN on the handwritten words of ocr_letters."""

import tempfile
import warnings

import numpy as np
from common import arguments, cpu_timed, show
from latent_common import summary, tune
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning

from regbayes import MaxEnDNet, MEDClassifier, PoMEN

PUBLISHED = {100: (0.355, 0.34), 150: (0.305, 0.295), 200: (0.297, 0.275), 250: (0.267, 0.252)}
GRIDS = {"gaussian": [0.03, 0.1, 0.3, 1], "laplace": [0.3, 1, 3, 10]}


class Words:
    def __init__(self, data):
        arrays = np.load(data / "ocr_letters" / "data.npz")
        cuts, self.fold = arrays["offsets"][1:-1], arrays["fold"]
        self.X, self.y = np.split(arrays["X"].astype(float), cuts), np.split(arrays["y"], cuts)

    def __getitem__(self, which):
        chosen = np.arange(len(self.X))[which]
        return [self.X[i] for i in chosen], [self.y[i] for i in chosen]


def accuracy(predicted, y):
    return np.mean(np.concatenate(predicted) == np.concatenate(y))


def viterbi(scores, table):
    back, best = [], scores[0]
    for row in scores[1:]:
        paths = best[:, None] + table
        back.append(paths.argmax(axis=0))
        best = paths.max(axis=0) + row
    states = [best.argmax()]
    for pointers in back[::-1]:
        states.append(pointers[states[-1]])
    return np.array(states[::-1]), best.max()


def numpy_frank_wolfe(X, y, C, n_passes):
    """The same steps in the same order, vectorised within a word, with no checks of the gap."""
    rng, one_hot = np.random.default_rng(0), np.eye(26)
    X = [np.column_stack([x, np.ones(len(x))]) for x in X]
    nodes = [one_hot[labels] for labels in y]
    costs, edges = [1 - truth for truth in nodes], [truth[:-1].T @ truth[1:] for truth in nodes]
    w, table = np.zeros((X[0].shape[1], 26)), np.zeros((26, 26))
    for _ in range(n_passes):
        for i in rng.permutation(len(X)):
            scores = X[i] @ w + costs[i]
            states, best = viterbi(scores, table)
            gap = best - np.vdot(nodes[i], scores) - np.vdot(edges[i], table)
            if gap > 1e-12:
                rival = one_hot[states]
                move, d_table = rival - nodes[i], rival[:-1].T @ rival[1:] - edges[i]
                d = X[i].T @ move
                step = min(gap / (C * (np.vdot(d, d) + np.vdot(d_table, d_table))), 1)
                w -= step * C * d
                table -= step * C * d_table
                nodes[i] += step * move
                edges[i] += step * d_table
    return lambda words: [viterbi(x @ w[:-1] + w[-1], table)[0] for x in words]


class CRFsuite(BaseEstimator):
    """A CRF on the same features, by L-BFGS with the penalty 1 / (2 C).

    With `wide_edges` the features are shrunk to unit length and the penalty with them, which
    widens the prior of the transitions as MaxEnDNet's default does.
    """

    def __init__(self, C=0.5, wide_edges=False):
        self.C, self.wide_edges = C, wide_edges

    def fit(self, X, y):
        import pycrfsuite

        length = np.sqrt(1 + np.concatenate(X).sum(axis=1).mean())
        self.value_ = 1 / length if self.wide_edges else 1.0
        trainer, self.tagger_ = pycrfsuite.Trainer(verbose=False), pycrfsuite.Tagger()
        trainer.set_params({"feature.possible_states": True, "feature.possible_transitions": True})
        trainer.set("c2", self.value_**2 / (2 * self.C))
        for word, labels in zip(X, y, strict=True):
            trainer.append(self.items(word), list(map(str, labels)))
        with tempfile.TemporaryDirectory() as folder:
            trainer.train(f"{folder}/crf")
            self.tagger_.open(f"{folder}/crf")
        return self

    def items(self, word):
        return [dict.fromkeys(["bias", *map(str, np.flatnonzero(x))], self.value_) for x in word]

    def score(self, X, y):
        return accuracy([list(map(int, self.tagger_.tag(self.items(word)))) for word in X], y)


def peers(words):
    """C is chosen by three-fold cross-validation within fold 1."""
    test, rows, seed = words[words.fold >= 5], [], {"random_state": 0}
    for name, model, costs in [
        ("MaxEnDNet, defaults", MaxEnDNet(**seed), None),
        ("MaxEnDNet", MaxEnDNet(**seed), [0.03, 0.05, 0.1]),
        ("MaxEnDNet, laplace", MaxEnDNet(prior="laplace", **seed), [0.5, 1, 2]),
        ("MaxEnDNet, edge_scale=1", MaxEnDNet(edge_scale=1, **seed), [0.05, 0.1, 0.2]),
        ("CRFsuite", CRFsuite(), [0.15, 0.5, 1.5]),
        ("CRFsuite, wide edges", CRFsuite(wide_edges=True), [0.05, 0.15, 0.5]),
    ]:
        tuned, chosen = tune(model, costs and {"C": costs}, words[words.fold == 1])
        runs = [cpu_timed(clone(tuned).fit, *words[words.fold == k]) for k in range(5)]
        figures = [{"accuracy": fitted.score(*test)} for fitted, _ in runs]
        rows.append(summary(name, figures, np.mean([seconds for _, seconds in runs]), chosen))
    show("Trained on each of folds 0 to 4, tested on folds 5 to 9", rows)


def speed(words):
    train, test = words[words.fold == 1], words[words.fold != 1]
    model, ours = cpu_timed(MaxEnDNet(edge_scale=1, random_state=0).fit, *train)
    rows = {f"MaxEnDNet, edge_scale=1, {model.n_iter_} passes": (model.score(*test), ours)}
    predict, seconds = cpu_timed(numpy_frank_wolfe, *train, 0.1, model.n_iter_)
    rows["the same in NumPy"] = accuracy(predict(test[0]), test[1]), seconds
    flat, seconds = cpu_timed(MEDClassifier(0.1, random_state=0).fit, *map(np.concatenate, train))
    rows["MEDClassifier, letter by letter"] = flat.score(*map(np.concatenate, test)), seconds
    show(
        "Trained on fold 1, tested on the rest",
        [{"model": k, "accuracy": a, "CPU s": s, "ratio": s / ours} for k, (a, s) in rows.items()],
    )


def priors(words):
    """N words from each fold; train on one fold's and test on the other nine's, ten times.

    C is either the default, or chosen for each N on words that are in none of the ten samples.
    """
    rng, rows = np.random.default_rng(0), []
    folds = [rng.permutation(np.flatnonzero(words.fold == k)) for k in range(10)]
    spare = words[np.concatenate([fold[-100:] for fold in folds])]

    def error(prior, C, train, test):
        return 1 - MaxEnDNet(C, prior=prior, random_state=0).fit(*train).score(*test)

    for n, published in PUBLISHED.items():
        samples = np.array([fold[:n] for fold in folds])
        splits = [(words[samples[k]], words[np.delete(samples, k, 0).ravel()]) for k in range(10)]
        for (prior, grid), figure in zip(GRIDS.items(), published, strict=True):
            C = grid[np.argmin([error(prior, C, splits[0][0], spare) for C in grid])]
            default = [error(prior, None, *split) for split in splits]
            tuned = [error(prior, C, *split) for split in splits]
            row = {"N": n, "prior": prior, "published": figure, "default C": np.mean(default)}
            rows.append(row | {"chosen C": C, "with it": np.mean(tuned), "sd": np.std(tuned)})
    show("Letter error in small samples", rows)


def hidden(words):
    """Fold 0 served to design the free competitor, so it is left out."""
    (X, y), test, rng = words[words.fold == 1], words[words.fold > 1], np.random.default_rng(0)
    half = [[label if rng.random() < 0.5 else None for label in word] for word in y]
    runs = [
        (x[run], [labels[k] for k in run])
        for x, labels in zip(X, half, strict=True)
        for known in [np.flatnonzero([label is not None for label in labels])]
        for run in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)
        if len(run)
    ]
    rows = []
    for name, model, train in [
        ("MaxEnDNet", MaxEnDNet(), (X, y)),
        ("PoMEN, 8 styles, free", PoMEN(), (X, y)),
        ("PoMEN, 8 styles, shared", PoMEN(competitor="shared"), (X, y)),
        ("PoMEN, 64 styles, shared", PoMEN(64, competitor="shared"), (X, y)),
        ("half labelled: MaxEnDNet on the labelled runs", MaxEnDNet(), zip(*runs, strict=True)),
        ("half labelled: PoMEN, 1 style", PoMEN(1), (X, half)),
    ]:
        _, seconds = cpu_timed(model.set_params(random_state=0).fit, *train)
        row = {"model": name, "accuracy": model.score(*test), "CPU s": seconds}
        rows.append(row | {"converged": model.converged_})
    show("Trained on fold 1, tested on folds 2 to 9", rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peers, speed, priors, hidden)}
    parser = arguments(__doc__)
    parser.add_argument("part", choices=parts)
    options = parser.parse_args()
    words = Words(options.data)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # to compile
        MaxEnDNet(max_iter=1).fit(*words[:100])
        MEDClassifier(max_iter=1).fit(*map(np.concatenate, words[:100]))
    parts[options.part](words)
