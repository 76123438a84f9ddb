"""MaxMarginHarmonium beside its two-stage baseline, CCA and tuned SVMs."""

import numpy as np
from common import arguments, cpu_timed, show
from latent_common import STARTS, arrays, at_random, divide, five_starts, summary, svms
from sklearn.cross_decomposition import CCA
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import StandardScaler

from regbayes import MaxMarginHarmonium

COSTS = [{"C": [3, 10, 30]}, {"C": [10], "margin": [1]}]


def harmoniums(sizes, views, training, test, **options):
    grid = [costs | {"n_components": sizes} for costs in COSTS]
    for name, feedback in [("max-margin", True), ("two-stage", False)]:
        model = MaxMarginHarmonium(views=views, feedback=feedback)
        yield five_starts(name, model, grid, training, test, **options)


def compare(title, views, training, test, **options):
    """With the number of units tuned, at the defaults, and with only five units."""
    untuned = MaxMarginHarmonium(views=views)
    rows = [
        *harmoniums([10, 20, 40], views, training, test, **options),
        five_starts("max-margin, untuned", untuned, None, training, test, **options),
        *svms(training, test),
    ]
    show(title, rows)
    show(f"{title}, K = 5", list(harmoniums([5], views, training, test, **options)))


def digits(data):
    views = arrays(data, "mfeat")
    training, test = at_random(np.hstack([views["X_pix"] > 3, views["X_fou"]]), views["y"], 1000)
    compare("mfeat", [240, 76], training, test)

    X, X_new = training[0], test[0]

    def brier(guess):
        return {"Brier": np.mean((guess - X_new[:, :240]) ** 2)}

    models = [MaxMarginHarmonium(views=[240, 76], random_state=seed) for seed in STARTS]
    runs = [cpu_timed(model.fit, X) for model in models]
    figures = [brier(model.predict_view(X_new, 0)) for model, _ in runs]
    ridge = RidgeCV().fit(X[:, 240:], X[:, :240]).predict(X_new[:, 240:]).clip(0, 1)
    rows = [
        summary("harmonium", figures, np.mean([seconds for _, seconds in runs])),
        summary("ridge", [brier(ridge)], np.nan),
        summary("base rate", [brier(X[:, :240].mean(axis=0))], np.nan),
    ]
    show("mfeat, pixels from Fourier coefficients", rows)


def wikipedia(data):
    pages = arrays(data, "wikipedia_image_text")
    X = np.hstack([pages["X_image"], pages["X_text"]]).astype(float)
    training, test = divide(X, pages["y"], pages["split"] == "train")

    def measure(model, X, y):
        image = np.where(np.arange(138) < 128, X, np.nan)
        return {"accuracy": model.score(X, y), "image alone": model.score(image, y)}

    compare("Wikipedia", [128, 10], training, test, measure=measure)

    scaler = StandardScaler().fit(training[0])
    views = [np.hsplit(scaler.transform(part[0]), [128]) for part in (training, test)]
    cca = CCA(9, max_iter=2000).fit(*views[0])
    variates = [cca.transform(*pair) for pair in views]
    for title, inputs in [
        ("CCA, both views", [np.hstack(pair) for pair in variates]),
        ("CCA, image alone", [pair[0] for pair in variates]),
        ("Image alone", [pair[0] for pair in views]),
        ("Text alone", [pair[1] for pair in views]),
    ]:
        show(title, list(svms((inputs[0], training[1]), (inputs[1], test[1]))))


if __name__ == "__main__":
    data = arguments(__doc__).parse_args().data
    digits(data)
    wikipedia(data)
