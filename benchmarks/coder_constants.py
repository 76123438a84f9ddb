"""Fit the constants of coding/subject/chances.py, which turn evidence into probabilities.

They maximise the likelihood of the labels of development rows: with whole codebooks, on corpora
of 300 rows, with codebooks that leave part of the corpus without a code or have general or many
words for seeds, and on joined texts.
"""

import copy
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from coding_sets import LONG, SHORT, load
from common import arguments
from scipy.optimize import minimize
from sklearn.feature_extraction.text import CountVectorizer

from regbayes import Coder
from regbayes.coding.coder import features_of
from regbayes.coding.subject import chances
from regbayes.runtime.progress import Progress
from regbayes.runtime.threads import Threads

_ROWS_SCORED, _CELLS_SCORED = 1500, 30_000


class Case(NamedTuple):
    name: str
    weight: float
    inputs: tuple
    truth: np.ndarray


def variations(task):
    """Each is a task and its weight."""
    names = np.random.default_rng(0).permutation(list(task.codebook)).tolist()
    yield task, 1.0
    yield task.rows(range(300)), 0.5
    half = len(names) // 2
    for size in sorted({half, min(half, 12), len(names) // 3, min(half, 3)}):
        yield task.rows(range(2000)).codes(names[:size]), 0.3
    yield with_general_words(task.rows(range(2000))), 0.3
    by_size = task.truth.sum().sort_values(ascending=False, kind="stable").index.tolist()
    for size in sorted({1, min(half, 6)}):
        part = task.rows(range(2000)).codes(by_size[:size])
        yield with_many_words(part), 0.3
    yield task.rows(range(2000)).codes(by_size[:1]), 0.3
    for several in filter(None, [joined(task, 10), joined(task, 300)]):
        yield several, 0.3


def with_general_words(task):
    """Give each concept, up to twenty, one of the corpus's commonest words as a further seed."""
    counter = CountVectorizer(
        stop_words="english", binary=True, max_features=20, token_pattern="[a-z]{3,}"
    )
    codebook, words = copy.deepcopy(task.codebook), counter.fit(task.texts).get_feature_names_out()
    for concept, word in zip(codebook.values(), words, strict=False):
        concept["words"].append(word)
    return task._replace(codebook=codebook)


def with_many_words(task):
    """Give each concept the thirty commonest words that mostly mark it, as a dictionary would."""
    counter = CountVectorizer(stop_words="english", binary=True, token_pattern="[a-z]{3,}")
    holds, codebook = counter.fit_transform(task.texts), copy.deepcopy(task.codebook)
    for name, concept in codebook.items():
        n_right = holds.T @ task.truth[name].to_numpy()
        n_right *= n_right > 0.7 * (1 + np.asarray(holds.sum(axis=0)).ravel())
        best = np.argsort(-n_right, kind="stable")[: min(30, np.count_nonzero(n_right))]
        concept["words"] = sorted({*concept["words"], *counter.get_feature_names_out()[best]})
    return task._replace(codebook=codebook)


def always_seeded(task):
    """Simulated: a codebook for part of the corpus, whose seeds miss none of its documents.

    Long texts can come near that. Half of them having a seed then says nothing of the others.
    """
    names = np.random.default_rng(0).permutation(list(task.codebook)).tolist()
    for size in (len(names) // 2, 2 * len(names) // 3):
        part = task.rows(range(2000)).codes(names[:size])
        seeds = np.array([part.codebook[name]["words"][0].rstrip("*") for name in part.truth])
        rows = zip(part.texts, part.truth.to_numpy() > 0, strict=True)
        yield part._replace(texts=[" ".join([text, *seeds[has]]) for text, has in rows]), 0.3


def joined(task, most_words):
    """Simulated rows with several codes: up to three texts of the commonest codes, joined."""
    is_short = np.array([most_words / 4 < len(x.split()) <= most_words for x in task.texts])
    names = task.truth[is_short].sum().nlargest(8).index.tolist()
    rows = np.flatnonzero(is_short & task.truth[names].any(axis=1))
    if len(rows) < 150 or (most_words > 10 and len(rows) < len(task.texts) / 4):
        return None
    random, part = np.random.default_rng(0), task.codes(names)
    groups = [random.choice(rows, random.integers(1, 4), replace=False) for _ in rows[:1500]]
    texts = [", ".join(task.texts[row] for row in group) for group in groups]
    truth = pd.DataFrame([part.truth.iloc[group].max() for group in groups])
    return part._replace(texts=texts, truth=truth)


def case_of(task, weight, encoder):
    model = Coder(task.codebook, encoder).fit(task.texts)
    fit, n_rows = model.fit_, min(_ROWS_SCORED, _CELLS_SCORED // len(task.codebook))
    corpus, coder = model.prepare(task.texts[:n_rows]), fit.coder
    atoms, opened = fit.observe(corpus, None), coder.encoder and coder.encoder.open(None)
    shares = fit.shares(atoms, Threads())
    rows = fit.coder_input(corpus, atoms, shares, opened, Threads(), Progress(False))
    seeds = coder.seeds.find(atoms)
    features = features_of(rows, seeds, coder.vocabulary, coder.concepts)
    reading = coder.evidence.read(features)
    reading = reading._replace(scores=reading.scores.astype(float))
    reading = reading._replace(likeness=reading.likeness.astype(float))
    inputs = reading, features, chances.find_mentions(seeds, reading.scores)
    # The coder is mainly for survey answers with several codes a row, and there is one such set.
    weight *= 2 if task.name == "nhs_fft" else 1
    return Case(task.name, weight, inputs, task.truth[:n_rows].to_numpy() > 0)


def constants_of(values):
    n_scope = len(chances.WITH_VECTORS.scope)
    values = [float(x) for x in values]
    return chances.Constants(
        values[0], tuple(values[1 : 1 + n_scope]), tuple(values[1 + n_scope :])
    )


def loss(values, cases):
    total = 0.0
    for case in cases:
        found = chances.chances(*case.inputs, constants_of(values)).astype(float)
        right = np.clip(np.where(case.truth, found, 1 - found), 1e-7, 1)
        total -= case.weight * np.log(right).sum() / len(found)
    return total + 0.002 * np.square(values).sum()


def fitted(cases, start, is_long=False):
    """No evidence may count against a code, and a stray short text must not get one.

    Only a long text's topic shares are asked whether it is about any concept.
    """
    values = [start.sharpness, *start.scope, *start.mention]
    least = [0, None, 1.5 if is_long else 2.5, 0, 0, 0, 0, 0, None, 0, 0, 0, None, None, 0, 0]
    bounds = [(x, None) for x in least]
    bounds[3] = (0, None if is_long else 0)
    return constants_of(minimize(loss, values, (cases,), "SLSQP", bounds=bounds).x.round(2))


def cases_for(data, encoder, is_long=False):
    tasks = [load(data, name, True, is_long) for name in (LONG if is_long else SHORT)]
    kinds = [variations, always_seeded] if is_long else [variations]
    return [case_of(*x, encoder) for task in tasks for kind in kinds for x in kind(task)]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    data = arguments(__doc__).parse_args().data
    print("WITH_VECTORS =", fitted(cases_for(data, "auto"), chances.WITH_VECTORS))
    print("SHORT_TEXTS =", fitted(cases_for(data, None), chances.SHORT_TEXTS))
    print("LONG_TEXTS =", fitted(cases_for(data, None, is_long=True), chances.LONG_TEXTS, True))
