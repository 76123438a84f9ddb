"""InfiniteSVM beside its two-stage baseline and tuned SVMs, and clustering under link rules."""

import numpy as np
from common import arguments, show, timed
from latent_common import STARTS, arrays, at_random, divide, five_starts, summary, svms
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

from regbayes import InfiniteSVM


def four_clusters(seed, n_rows=2400):
    """Four Gaussians in four dimensions, each cut in two by a plane of its own."""
    rng = np.random.default_rng(seed)
    cluster, noise = rng.integers(4, size=n_rows), rng.normal(size=(n_rows, 4))
    y = np.sum(noise * rng.normal(size=(4, 4))[cluster], axis=1) > 0
    return at_random(6 * np.eye(4)[cluster] + noise, y.astype(int), 400)


def compare(title, training, test):
    grid, rows = {"C": [1, 10]}, []
    for name, model in [
        ("linear", InfiniteSVM()),
        ("linear, two-stage", InfiniteSVM(feedback=False)),
        ("RBF", InfiniteSVM(kernel="rbf")),
        ("RBF, two-stage", InfiniteSVM(kernel="rbf", feedback=False)),
    ]:
        rows.append(five_starts(name, model.set_params(n_init=2), grid, training, test))
    show(title, [*rows, *svms(training, test)])


def simulated_rules(y, rng, n_wrong):
    """Two must-links of five rows per digit and ten cannot-links, with five simulated raters.

    A wrong rule has the rows of the other kind, and ratings that are uniform on [0, 1].
    """
    members = [np.flatnonzero(y == digit) for digit in range(10)]
    rules, wrong = {"must_link": [], "cannot_link": []}, rng.permutation(30) < n_wrong
    for number, is_wrong in enumerate(wrong):
        alike = rng.choice(members[number % 10], 5, replace=False)
        unlike = [rng.choice(members[digit]) for digit in rng.permutation(10)[:5]]
        rows = alike if (number < 20) != is_wrong else unlike
        ratings = rng.random(5) if is_wrong else rng.normal(0.95, 0.05, 5).clip(0, 1)
        rules["must_link" if number < 20 else "cannot_link"].append((rows, ratings))
    return rules


def cluster_digits():
    X, y = load_digits(return_X_y=True)
    for name, n_wrong, robust in [
        ("no rules", None, True),
        ("30 right rules", 0, True),
        ("10 of 30 wrong", 10, True),
        ("10 of 30 wrong, robust=False", 10, False),
    ]:
        figures, slowest = [], 0
        for seed in STARTS:
            rng = np.random.default_rng(seed)
            rules = {} if n_wrong is None else simulated_rules(y, rng, n_wrong)
            model = InfiniteSVM(scale="common", robust=robust, random_state=seed)
            slowest = max(slowest, timed(model.fit, X, **rules)[1])
            aside = np.sum(model.rules_.status == "set_aside")
            figures.append({"ARI": adjusted_rand_score(y, model.predict(X)), "set aside": aside})
        yield summary(name, figures, slowest)


if __name__ == "__main__":
    data = arguments(__doc__).parse_args().data
    show("Digits without labels", list(cluster_digits()))
    compare("Four clusters", *four_clusters(0))
    digits = arrays(data, "mfeat")
    compare("mfeat, morphology", *at_random(digits["X_mor"], digits["y"], 600))
    pages = arrays(data, "wikipedia_image_text")
    is_training = pages["split"] == "train"
    compare("Wikipedia, text", *divide(pages["X_text"], pages["y"], is_training))
