"""InfiniteLatentSVM: does it find the number of planted features, and does feedback help?"""

import numpy as np
from common import show, timed
from latent_common import STARTS, at_random, five_starts, svms
from sklearn.datasets import load_digits

from regbayes import InfiniteLatentSVM


def planted(n_features, noise, seed):
    """400 rows of 36 inputs. A feature covers about 30% of the inputs and 20 to 50% of rows."""
    rng = np.random.default_rng(seed)
    has = rng.random((400, n_features)) < rng.uniform(0.2, 0.5, n_features)
    X = has @ (rng.random((n_features, 36)) < 0.3).astype(float) + rng.normal(0, noise, (400, 36))
    return X, has[:, :3].sum(axis=1) > 1


def sizes(noise):
    for n_features in range(4, 9):
        models = [InfiniteLatentSVM(random_state=seed) for seed in STARTS]
        seconds = [timed(x.fit, *planted(n_features, noise, x.random_state))[1] for x in models]
        found = [x.n_components_ for x in models]
        yield {"noise": noise, "planted": n_features, "in use": found, "slowest s": max(seconds)}


def measure(model, X, y):
    return {"accuracy": model.score(X, y), "in use": getattr(model, "n_components_", np.nan)}


if __name__ == "__main__":
    show("Planted features", [*sizes(0.5), *sizes(1.0)])
    training, test = at_random(*load_digits(return_X_y=True), 600)
    grid = {"C": [0.3, 1, 3]}
    rows = [
        five_starts(name, model, grid, training, test, measure)
        for name, model in [
            ("K = 8", InfiniteLatentSVM(8)),
            ("K = 8, two-stage", InfiniteLatentSVM(8, feedback=False)),
            ("K = 100", InfiniteLatentSVM()),
            ("K = 100, two-stage", InfiniteLatentSVM(feedback=False)),
        ]
    ]
    rows.append(five_starts("defaults", InfiniteLatentSVM(), None, training, test, measure))
    show("Digits", [*rows, *svms(training, test, measure)])
