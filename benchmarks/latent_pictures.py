"""Draw the picture on each latent model's page, from the first example on that page."""

import re
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"


def infinite_svm(figure, model, X, y, **_):
    grid = np.stack(np.meshgrid(*[np.linspace(-3.5, 10.5, 300)] * 2), axis=-1).reshape(-1, 2)
    panels = [
        ("Components", model.component_proba(grid).argmax(axis=1), "Pastel2"),
        ("Predicted class", model.predict(grid), "Pastel1"),
    ]
    for axes, (title, values, colours) in zip(figure.subplots(1, 2), panels, strict=True):
        image = values.reshape(300, 300) * 1
        axes.imshow(image, colours, vmin=0, vmax=8, origin="lower", extent=[-3.5, 10.5] * 2)
        axes.scatter(*X.T, s=3, c=np.where(y, "navy", "darkred"))
        axes.set(title=title, xlim=(-3.5, 10.5), ylim=(-3.5, 10.5), xticks=[], yticks=[])


def tiles(figure, rows):
    for part, (title, images) in zip(figure.subfigures(len(rows)), rows.items(), strict=True):
        part.suptitle(title)
        for axes, image in zip(part.subplots(1, len(images)), images, strict=True):
            side = round(len(image) ** 0.5)
            axes.imshow(image.reshape(side, side), "Greys", vmin=0, vmax=1)
            axes.set(xticks=[], yticks=[])


def infinite_latent_svm(figure, model, X, **_):
    tiles(figure, {"Rows": X[:5], "The features in use, of 30 allowed": model.components_})


def harmonium(figure, X, bottom, **_):
    top = X[1000:1008, :32] / 16
    given, predicted = np.hstack([top, X[1000:1008, 32:]]), np.hstack([top, bottom[:8]])
    tiles(figure, {"New digits": given, "Bottom halves predicted from the top": predicted})


def multi_task(figure, model, **_):
    axes = figure.subplots()
    figure.colorbar(axes.imshow(model.components_, "Greys", vmin=0, vmax=1, aspect="auto"))
    axes.set(title="Probability that a feature includes an input", xlabel="input", ylabel="feature")
    axes.set_yticks(range(model.n_components_))


def upstream(figure, model, **_):
    words, mixes = figure.subplots(1, 2, width_ratios=[2, 1])
    words.imshow(model.components_, "Greys", aspect="auto")
    words.set(title="Objects", xlabel="visual word", xticks=range(0, 20, 5), yticks=range(4))
    shares = model.scene_priors_ / model.scene_priors_.sum(axis=1, keepdims=True)
    mixes.imshow(shares.T, "Greys", aspect="auto")
    mixes.set(title="Share in each scene", xticks=range(3), xticklabels=model.classes_, yticks=[])


if __name__ == "__main__":
    text = (DOCS / "how-to" / "fit-latent-models.md").read_text("utf-8")
    names = {}
    for draw in (infinite_svm, infinite_latent_svm, multi_task, harmonium, upstream):
        page = draw.__name__.replace("_", "-")
        before = text.split(f"pictures/{page}.png")[0]
        exec(re.findall(r"^```python\n(.*?)^```", before, re.S | re.M)[-1], names)
        figure = Figure((6, 2.8), dpi=90, layout="constrained")
        draw(figure, **names)
        figure.savefig(DOCS / "pictures" / f"{page}.png", metadata={"Software": None})
