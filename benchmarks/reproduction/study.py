"""A run's options and its folder: each fit's result, the tables and the figures."""

import hashlib
import json
import sys
import time
from contextlib import contextmanager

import pandas as pd
from common import read_set, show
from matplotlib.figure import Figure
from scipy.stats import ttest_rel

from regbayes import Codebook
from regbayes.store.writing import replacing, write_csv


class Study:
    def __init__(self, options):
        self.options, self.starts = options, range(options.starts)

    def read(self, name):
        return read_set(self.options.data, name)

    def fit(self, name, model, rows, measure):
        """What `measure(model)` returned, now or in an earlier run. It fits the model to `rows`.

        An earlier result stands if it has the same name, parameters and texts.
        """
        if most := self.options.most_sweeps:
            model.max_iter = min(model.max_iter or most, most)
        path = self.options.out / "fits" / f"{name}, {_fingerprint(model, rows)}.json"
        if not path.exists():
            began = time.process_time()
            result = measure(model.set_params(n_jobs=self.options.jobs))
            result.update(sweeps=model.n_iter_, seconds=time.process_time() - began)
            with replacing(path) as file:
                file.write(json.dumps(result, indent=1).encode())
            print(f"{name}: {model.n_iter_} sweeps, {result['seconds']:.1f} s", file=sys.stderr)
        return json.loads(path.read_text("utf-8"))

    def table(self, name, title, rows, decimals=3):
        write_csv(pd.DataFrame(rows), self.options.out / f"{name}.csv")
        show(f"{title} ({name}.csv)", rows, decimals)

    @contextmanager
    def figure(self, name):
        figure = Figure((6, 3), dpi=100, layout="constrained")
        yield figure
        with replacing(self.options.out / f"{name}.png") as file:
            figure.savefig(file, format="png", metadata={"Software": None})


def summarise(fits, by, score, others=(), against=None):
    """A row for each model in each group of fits: the means over the starts, and the score's `sd`.

    `p` is of the two-sided t-test of the score against one model's, paired by start.
    """
    rows = []
    for keys, group in pd.DataFrame(fits).groupby(by, sort=False):
        scores = group.pivot(index="start", columns="model", values=score)
        for model, own in group.groupby("model", sort=False):
            row = {**dict(zip(by, keys, strict=True)), "model": model}
            row |= {score: own[score].mean(), "sd": own[score].std()}
            if against:
                row["p"] = ttest_rel(scores[model], scores[against]).pvalue
            rows.append(row | own[list(others)].mean().to_dict())
    return pd.DataFrame(rows)


def _fingerprint(model, rows):
    """Of the texts, and of the parameters that are not at their defaults."""
    defaults = type(model)().get_params()
    changed = {
        name: str(Codebook(value)) if name == "rules" else getattr(value, "__name__", value)
        for name, value in model.get_params().items()
        if name != "n_jobs" and value != defaults[name]
    }
    content = json.dumps([changed, list(rows.text)], sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()[:10]
