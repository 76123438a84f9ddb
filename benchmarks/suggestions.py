"""Are drafts and advice sound, by the data makers' labels, which they never see?

A draft of 20 codes is fitted as it stands. Each of the makers' codes that is on 2% of the rows or
more is paired with its own one of them, so that the mean F1 is largest. Parents do not take part.

The seeds that the advice calls out of place should be less precise than the rest, and adding its
words unread should not lower F1. Each concept is also given one seed of another, to see if it is
named.
"""

import warnings

import numpy as np
import pandas as pd
from coding_sets import LONG, SHORT, SURVEYS, load, load_survey
from common import arguments, cpu_timed, show
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import f1_score

from regbayes import Coder, RegBayesWarning, suggest
from regbayes.analysis.review import tokens_by_term

OTHER_LANGUAGES, N_CODES, LEAST_SHARE = ("climate_survey_intl", "thucnews_zh"), 20, 0.02


def drafted(task, encoder):
    """The draft's mean F1, and the CPU seconds that it took to make."""
    model = Coder(encoder=encoder, n_components=N_CODES, n_jobs=1)
    (codebook, _), seconds = cpu_timed(suggest, model, task.texts)
    codes = Coder(codebook, encoder, n_jobs=1).fit_predict(task.texts)
    given = codes[[x.name for x in codebook.concepts]].fillna(0).to_numpy(float)
    truth = task.truth.loc[:, task.truth.mean() >= LEAST_SHARE].to_numpy(float)
    f1 = 2 * truth.T @ given / (truth.sum(axis=0)[:, None] + given.sum(axis=0))
    return f1[linear_sum_assignment(-f1)].sum() / truth.shape[1], seconds


def show_drafts(data, names):
    rows = {}
    for name in names:
        task = load_survey(data, name)
        rows[name] = [*drafted(task, "auto"), drafted(task, None)[0]]
    table = pd.DataFrame(rows, ["F1", "seconds", "F1 from words alone"]).T
    table.loc["mean of the English sets"] = table[table.index.isin(SURVEYS)].mean()
    show("Drafts", table.reset_index(names="set"))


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
    parser.add_argument("--drafts", nargs="*", metavar="SET", help="measure the drafts instead")
    options = parser.parse_args()
    warnings.simplefilter("ignore", RegBayesWarning)
    if options.drafts is not None:
        show_drafts(options.data, options.drafts or [*SURVEYS, *OTHER_LANGUAGES])
        raise SystemExit
    sets = [*((name, False) for name in SHORT), *((name, True) for name in LONG)]
    rows = [
        {"set": name + ", whole" * is_whole}
        | measure(load(options.data, name, options.development, is_whole))
        for name, is_whole in sets
    ]
    show("Advice on the codebooks", rows)
