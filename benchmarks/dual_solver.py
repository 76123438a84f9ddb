"""The dual solver beside scikit-learn's LinearSVC, in time to the same objective value.

LinearSVC runs with its default tolerance. The solver then runs with ever smaller tolerances until
its objective is at least as low, and that run is timed from a cold start.
"""

import warnings

import numpy as np
from common import arguments, read_set, show, timed
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from regbayes.solvers.dual import solve
from regbayes.solvers.losses import crammer_singer, hinge


def problems(data):
    posts = read_set(data, "newsgroups20").query("split == 'train'")
    words, groups = TfidfVectorizer(min_df=2).fit_transform(posts.text), posts.label
    yield "newsgroups20, comp or not", words, groups.str.startswith("comp").to_numpy(int), 1.0
    is_comp = groups.str.startswith("comp").to_numpy()
    yield "newsgroups20, five comp groups", words[is_comp], groups[is_comp].factorize()[0], 1.0
    letters = np.load(data / "ocr_letters" / "data.npz")
    pixels, y = letters["X"].astype(float), letters["y"].astype(int)
    yield "ocr_letters, vowel or not", pixels, np.isin(y, [0, 4, 8, 14, 20]).astype(int), 0.1
    labels = np.unique(y[:10_000], return_inverse=True)[1]
    yield "ocr_letters, first 10,000", pixels[:10_000], labels, 0.1
    scene = np.load(data / "scene" / "data.npz")
    colours = StandardScaler().fit_transform(scene["X"].astype(float))
    yield "scene, first label", colours, scene["Y"][:, 0].astype(int), 0.1


def best_of_three(function):
    return min((timed(function) for _ in range(3)), key=lambda run: run[1])


def compare(name, X, y, C):
    n_classes = y.max() + 1
    loss = hinge(2 * y - 1, C) if n_classes == 2 else crammer_singer(y, n_classes, C)
    options = {"loss": "hinge"} if n_classes == 2 else {"multi_class": "crammer_singer"}
    peer = LinearSVC(C=C, fit_intercept=False, random_state=0, **options)
    _, peer_seconds = best_of_three(lambda: peer.fit(X, y))
    goal = np.sum(peer.coef_**2) / 2 + loss.primal(X @ peer.coef_.T)

    def ours():
        return solve(X, loss, tol=tol, max_passes=10_000, rng=np.random.default_rng(0))

    tol = 1e-2
    while ours().objective > goal and tol > 1e-12:
        tol /= 10
    solution, seconds = best_of_three(ours)
    return {
        "data": name,
        "classes": n_classes,
        "LinearSVC objective": goal,
        "ours": solution.objective,
        "tol": f"{tol:.0e}",
        "LinearSVC s": peer_seconds,
        "ours s": seconds,
        "ratio": seconds / peer_seconds,
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    data = arguments(__doc__).parse_args().data
    show("Time to the same objective", [compare(*problem) for problem in problems(data)], 4)
