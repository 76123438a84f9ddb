"""MultiTaskInfiniteLatentSVM beside its two-stage baseline and tuned SVMs."""

import numpy as np
from common import arguments, cpu_timed, show
from latent_common import STARTS, arrays, at_random, divide, five_starts, summary, svms
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.metrics import f1_score, r2_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVR, LinearSVR
from sklearn.utils.class_weight import compute_sample_weight

from regbayes import MultiTaskInfiniteLatentSVM

STAGES = [("feedback", True), ("two-stage", False)]


class Balanced(ClassifierMixin, BaseEstimator):
    """An SVM for one label, with the weights that `label_balance` gives to ours."""

    def __init__(self, svm, balance):
        self.svm, self.balance = svm, balance

    def fit(self, X, y):
        self.svm_ = clone(self.svm).fit(X, y, compute_sample_weight("balanced", y) ** self.balance)
        self.classes_ = self.svm_.classes_
        return self

    def decision_function(self, X):
        return self.svm_.decision_function(X)


def measure(model, X, Y):
    guess = model.predict(X)
    return {
        "macro F1": f1_score(Y, guess, average="macro"),
        "accuracy": np.mean(guess == Y),
        "in use": getattr(model, "n_components_", np.nan),
    }


def labels(data, name, balance):
    found = arrays(data, name)
    parts = divide(found["X"].astype(float), found["Y"], found["split"] == "train")
    for stage, feedback in STAGES:
        model = MultiTaskInfiniteLatentSVM(label_balance=balance, feedback=feedback)
        yield five_starts(stage, model, {"C": [0.3, 1]}, *parts, measure, "f1_macro")
    if balance == (model := MultiTaskInfiniteLatentSVM()).label_balance:
        yield five_starts("defaults", model, None, *parts, measure)
    yield from svms(
        *parts, measure, "f1_macro", lambda x: OneVsRestClassifier(Balanced(x, balance))
    )


def school(data):
    """A quarter of the pupils are the test, and a quarter of the rest choose C."""
    found = arrays(data, "school")
    X, y, task = scale(found["X"].astype(float)), found["y"].astype(float), found["task"]
    (training, _), (test, _) = at_random(np.arange(len(y)), y, len(y) * 3 // 4)
    (inner, _), (held, _) = at_random(training, training, len(training) * 3 // 4)

    def ours(model, seen, new):
        model.fit(X[seen], y[seen], tasks=task[seen])
        return {"R2": model.score(X[new], y[new], tasks=task[new]), "in use": model.n_components_}

    def per_school(model, seen, new):
        guess = np.full(len(y), y[seen].mean())
        for name in np.unique(task[seen]):
            rows = seen[task[seen] == name]
            guess[task == name] += model.fit(X[rows], y[rows] - y[seen].mean()).predict(
                X[task == name]
            )
        return {"R2": r2_score(y[new], guess[new])}

    def pooled(model, seen, new):
        design = np.hstack([X, np.eye(task.max() + 1)[task]])
        return {"R2": model.fit(design[seen], y[seen]).score(design[new], y[new])}

    def tuned(model, run, costs):
        C = max(costs, key=lambda C: run(clone(model).set_params(C=C), inner, held)["R2"])
        return model.set_params(C=C)

    for stage, feedback in [*STAGES, ("defaults", True)]:
        model = MultiTaskInfiniteLatentSVM(regression=True, feedback=feedback, random_state=0)
        model = model if stage == "defaults" else tuned(model, ours, [0.03, 0.3])
        runs = [cpu_timed(ours, model.set_params(random_state=x), training, test) for x in STARTS]
        yield summary(stage, [x for x, _ in runs], np.mean([x for _, x in runs]), f"C={model.C}")
    for name, model, run, costs in [
        ("linear SVM per school", LinearSVR(random_state=0), per_school, [0.1, 0.3, 1]),
        ("RBF SVM per school", SVR(), per_school, [3, 10, 30]),
        ("one linear SVM, school as input", LinearSVR(random_state=0), pooled, [0.1, 1]),
    ]:
        figures, seconds = cpu_timed(run, tuned(model, run, costs), training, test)
        yield summary(name, [figures], seconds)


if __name__ == "__main__":
    data = arguments(__doc__).parse_args().data
    show("school", list(school(data)))
    for name in ("scene", "yeast"):
        for balance in (0, 0.5, 1):
            show(
                f"{name}, every model with label_balance={balance}",
                list(labels(data, name, balance)),
            )
