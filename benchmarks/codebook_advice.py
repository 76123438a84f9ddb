"""What do common edits to a codebook do to the codes? See docs/benchmarks.md."""

import warnings
from dataclasses import replace

import numpy as np
from accuracy import tasks
from common import arguments, show
from sklearn.metrics import precision_recall_fscore_support

from regbayes import LogicLDA, RegBayesWarning, suggest

N_ROWS, N_SAMPLES = 3000, 2
# Model-written: words that are common in the corpus, and belong to no one concept.
GENERAL = {
    "newsgroups20": "people time good problem work way question think know need "
    "new right use help point year thing want read case",
    "ohsumed": "patients treatment study clinical results cases therapy disease effect associated",
}


def edits(name, concepts, texts, seed):
    """Each edit's name, concepts and settings."""
    general = zip(concepts, GENERAL[name].split(), strict=True)
    yield "three words each", concepts, {}
    yield "only the first word", [replace(x, words=x.words[:1]) for x in concepts], {}
    yield "a general word more", [replace(x, words=[*x.words, word]) for x, word in general], {}
    yield "stemmed", concepts, {"stem": True}
    yield "with suggested words", suggest(LogicLDA(rules=concepts, random_state=seed), texts)[0], {}
    yield "a third of the concepts", concepts[::3], {}
    yield "the same, 30 topics", concepts[::3], {"n_components": 30}


def measure(name, codebook, rows, seed):
    rows, concepts = rows.sample(N_ROWS, random_state=seed), list(codebook.claims)
    for edit, rules, settings in edits(name, concepts, rows.text, seed):
        model = LogicLDA(rules=rules, random_state=seed, **settings)
        codes = model.fit_code(rows.text).codes
        scored = {edit: model.codebook_.topics}
        if edit == "three words each":
            scored["that third, among all the concepts"] = codebook.topics[::3]
        for title, names in scored.items():
            found = codes.reindex(columns=names).fillna(0).astype(int)
            truth = rows.label.to_numpy()[:, None] == np.array(names)
            scores = precision_recall_fscore_support(truth, found, average="macro", zero_division=0)
            yield title, [*scores[:3], np.sum(model.rules_.status == "set_aside")]


if __name__ == "__main__":
    warnings.simplefilter("ignore", RegBayesWarning)
    for name, codebook, rows in tasks(arguments(__doc__).parse_args().data):
        if name in GENERAL:
            runs = [dict(measure(name, codebook, rows, seed)) for seed in range(N_SAMPLES)]
            table = []
            for edit in runs[0]:
                scores = np.array([run[edit] for run in runs])
                means = zip(["P", "R", "F1", "set aside"], scores.mean(axis=0), strict=True)
                table.append({"edit": edit, **dict(means), "range of F1": np.ptp(scores[:, 2])})
            show(f"{name}: {N_SAMPLES} samples of {N_ROWS:,} rows", table)
