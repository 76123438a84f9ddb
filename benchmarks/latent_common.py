"""What the benchmarks of the latent models share: data, tuning, peers and five starts."""

import warnings

import numpy as np
from common import cpu_timed
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

STARTS = range(5)
FOLDS = KFold(3, shuffle=True, random_state=0)

warnings.simplefilter("ignore", ConvergenceWarning)


def arrays(data, name):
    path = data / name / "data.npz"
    if not path.exists():
        raise SystemExit(f"{path} does not exist.")
    return dict(np.load(path))


def divide(X, y, is_training):
    return (X[is_training], y[is_training]), (X[~is_training], y[~is_training])


def at_random(X, y, n_training):
    return divide(X, y, np.random.default_rng(0).permutation(len(y)) < n_training)


def tune(model, grid, training, scoring=None):
    """The model with the settings that three folds of the training rows prefer, and those."""
    if grid is None:
        return model, ""
    search = GridSearchCV(model, grid, cv=FOLDS, scoring=scoring, refit=False, error_score="raise")
    best = search.fit(*training).best_params_
    return clone(model).set_params(**best), " ".join(f"{k}={v}" for k, v in best.items())


def accuracy(model, X, y):
    return {"accuracy": model.score(X, y)}


def five_starts(name, model, grid, training, test, measure=accuracy, scoring=None):
    model, chosen = tune(model.set_params(random_state=0), grid, training, scoring)
    runs = [cpu_timed(clone(model).set_params(random_state=seed).fit, *training) for seed in STARTS]
    figures = [measure(fitted, *test) for fitted, _ in runs]
    return summary(name, figures, np.mean([seconds for _, seconds in runs]), chosen)


def summary(name, figures, seconds, chosen=""):
    means = {key: np.mean([x[key] for x in figures]) for key in figures[0]}
    spread = np.std([next(iter(x.values())) for x in figures])
    return {"model": name, **means, "sd": spread, "CPU s": seconds, "chosen": chosen}


def svms(training, test, measure=accuracy, scoring=None, wrap=lambda svm: svm):
    """A linear and an RBF SVM, tuned also in whether each feature is standardised."""
    for name, svm, costs in [
        ("linear SVM", LinearSVC(dual=False), [0.001, 0.01, 0.1, 1]),
        ("RBF SVM", SVC(), [1, 10, 100]),
    ]:
        model = make_pipeline(StandardScaler(), wrap(svm))
        cost = next(key for key in model.get_params() if key.endswith("__C"))
        grid = {cost: costs, "standardscaler__with_std": [True, False]}
        if name == "RBF SVM" and training[0].shape[1] < 20:
            grid[cost[:-1] + "gamma"] = ["scale", 0.03, 0.3, 1]
        model, _ = tune(model, grid, training, scoring)
        fitted, seconds = cpu_timed(model.fit, *training)
        yield summary(name, [measure(fitted, *test)], seconds)
