"""InfiniteSVM beside its two-stage baseline and tuned SVMs, and clustering under link rules."""

import numpy as np
from common import arguments, show, timed
from latent_common import STARTS, arrays, at_random, divide, five_starts, summary, svms
from scipy.stats import ttest_1samp
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

from regbayes import InfiniteSVM

GRID = [{"C": [1, 10]}, {"C": [4], "margin": [4]}]


def four_clusters(seed, n_rows=2400):
    """Four Gaussians in four dimensions, each cut in two by a plane of its own."""
    rng = np.random.default_rng(seed)
    cluster, noise = rng.integers(4, size=n_rows), rng.normal(size=(n_rows, 4))
    y = np.sum(noise * rng.normal(size=(4, 4))[cluster], axis=1) > 0
    return at_random(6 * np.eye(4)[cluster] + noise, y.astype(int), 400)


def with_and_without_feedback(name, training, test, **settings):
    """Return both versions' figures, and each test row's mean gain from feedback."""
    rows, right = [], []

    def measure(model, X, y):
        right.append(model.predict(X) == y)
        return {"accuracy": right[-1].mean()}

    for label, feedback in [(name, True), (f"{name}, two-stage", False)]:
        model = InfiniteSVM(feedback=feedback, n_init=2, **settings)
        rows.append(five_starts(label, model, GRID, training, test, measure))
    joint, two_stage = np.reshape(right, (2, len(STARTS), -1)).mean(axis=1)
    return rows, joint - two_stage


def paired(name, gains):
    """A paired t test whose units are the test rows, since more starts add no new ones."""
    result = ttest_1samp(gains, 0)
    low, high = result.confidence_interval()
    return {"model": name, "gain": gains.mean(), "low": low, "high": high, "p": result.pvalue}


def compare(title, training, test):
    rows, tests = [], []
    for kernel in ("linear", "rbf"):
        pair, gains = with_and_without_feedback(kernel, training, test, kernel=kernel)
        rows += pair
        tests.append(paired(kernel, gains))
    rows.append(five_starts("linear, untuned", InfiniteSVM(), None, training, test))
    show(title, [*rows, *svms(training, test)])
    show(f"{title}: gain from feedback, with its 95% interval", tests)


def every_view(digits):
    """The views describe the same digits, so a test row's gains are averaged over them."""
    views = [X for key, X in digits.items() if key.startswith("X_")]
    for task, y in [("ten digits", digits["y"]), ("odd or even", digits["y"] % 2)]:
        splits = [at_random(X, y, 600) for X in views]
        peers = np.mean([[row["accuracy"] for row in svms(*split)] for split in splits], axis=0)
        for size in (3, 10):
            runs = [with_and_without_feedback(task, *split, n_components=size) for split in splits]
            pairs, gains = zip(*runs, strict=True)
            means = np.mean([[(x["accuracy"], x["CPU s"]) for x in pair] for pair in pairs], axis=0)
            names = "joint", "its CPU s", "two-stage", "CPU s", "linear SVM", "RBF SVM"
            figures = dict(zip(names, [*means.ravel(), *peers], strict=True))
            yield paired(f"{task}, {size} components", np.mean(gains, axis=0)) | figures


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
    show("mfeat, mean of its six views", list(every_view(digits)))
    compare("mfeat, morphology", *at_random(digits["X_mor"], digits["y"], 600))
    pages = arrays(data, "wikipedia_image_text")
    is_training = pages["split"] == "train"
    compare("Wikipedia, text", *divide(pages["X_text"], pages["y"], is_training))
