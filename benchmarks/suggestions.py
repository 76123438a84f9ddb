"""Is the advice on a codebook's words sound, by the data makers' labels, which it never sees?

The seeds that it calls out of place should be less precise than the rest, and adding its words
unread should not lower F1. Each concept is also given one seed of another, to see if it is named.
"""

import warnings

import numpy as np
import pandas as pd
from coding_sets import LONG, SHORT, load
from common import arguments, show
from sklearn.metrics import f1_score

from regbayes import Coder, RegBayesWarning, suggest
from regbayes.analysis.review import tokens_by_term


def fitted(task, rules):
    model = Coder(rules, n_jobs=1)
    codes = model.fit_predict(task.texts).reindex(columns=task.truth.columns).fillna(0)
    return model, f1_score(task.truth, codes.astype(int), average="micro")


def precisions(model, task):
    """For each concept and seed, the share of the seed's rows that have the concept's label."""
    codebook, atoms = model.codebook_, model.fit_.topics.observe(model.prepare(task.texts), None)
    return {
        (concept.name, word): task.truth[concept.name][np.unique(atoms.tokens.document[x])].mean()
        for concept in codebook.concepts
        for word, x in tokens_by_term(codebook.terms(concept.words), atoms).items()
    }


def planted(task):
    """The share of the concepts in which a seed that was moved from the next one is named."""
    names, words = list(task.codebook), [x["words"] for x in task.codebook.values()]
    moved = dict(zip(names, np.roll([x[-1] for x in words], -1).tolist(), strict=True))
    rules = {k: x | {"words": [*x["words"][:-1], moved[k]]} for k, x in task.codebook.items()}
    named = suggest(Coder(rules, n_jobs=1), task.texts).words.query("role == 'stranger'")
    return (named.word.str.strip('"') == named.concept.map(moved)).sum() / len(names)


def measure(task):
    model, before = fitted(task, task.codebook)
    longer, words = suggest(model, task.texts)
    seeds = words[(words.role != "added") & (words.n_documents >= 3)]
    precision = pd.Series(precisions(model, task))[
        list(zip(seeds.concept, seeds.word, strict=True))
    ]
    is_named = (seeds.role == "stranger").to_numpy()
    return {
        "seeds": len(seeds),
        "named": is_named.sum(),
        "their precision": precision[is_named].mean(),
        "the rest's": precision[~is_named].mean(),
        "added": (words.role == "added").sum(),
        "F1": before,
        "with them": fitted(task, longer)[1],
        "planted, named": planted(task),
    }


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--development", action="store_true", help="use the development rows")
    options = parser.parse_args()
    warnings.simplefilter("ignore", RegBayesWarning)
    sets = [*((name, False) for name in SHORT), *((name, True) for name in LONG)]
    rows = [
        {"set": name + ", whole" * is_whole}
        | measure(load(options.data, name, options.development, is_whole))
        for name, is_whole in sets
    ]
    show("Advice on the codebooks", rows)
