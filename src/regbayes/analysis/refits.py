"""Fitting a model again: with other seeds, and with other numbers of topics."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split

from regbayes.analysis.alignment import ALIKE, align
from regbayes.analysis.compare import topics_of
from regbayes.coding.scores import Coding
from regbayes.errors import RegBayesError, RegBayesWarning, RuleWarning, listing
from regbayes.estimators.base import TopicModel
from regbayes.logic.codebook import Codebook
from regbayes.runtime.parameters import whole_number
from regbayes.runtime.progress import Progress
from regbayes.shares.agreement import agreement
from regbayes.topics.settings import choose_n_topics

STABLE = 0.8
"""The least similarity of words, and the least kappa of codes, that a stable topic keeps."""
NEAR_PERPLEXITY, NEAR_COHERENCE = 0.05, 0.01
_HELD_OUT, _FEWEST_DOCUMENTS = 0.2, 20


def stability(
    model: TopicModel,
    X: Any,
    y: Any = None,
    *,
    n_seeds: int = 5,
    metadata: Any = None,
    vocabulary: Any = None,
) -> pd.DataFrame:
    """Fit with several random seeds, and report which topics come back.

    Copies of `model` are fitted with its `random_state` (or 0) and the seeds after it. The first
    fit's topics are looked for in the others: by name if they have one, and else by their words.

    Returns:
        A row for each topic of the first fit. `n_found` counts the fits that have it, itself
        included; `similarity` is that of its words in the least alike, and `share_low` and
        `share_high` span those that have it. A concept also has the least `kappa` between its
        codes and another fit's, and the span of its `prevalence`. `verdict` is "stable" if
        similarity and kappa reach 0.8, "varies" if every fit has the topic, and else "unstable".
    """
    n_seeds = whole_number("The number of seeds", n_seeds, 2)
    first = int(model.random_state) if isinstance(model.random_state, Integral) else 0
    settings = [{"random_state": first + n} for n in range(n_seeds)]
    corpus = clone(model).prepare(X, metadata=metadata, vocabulary=vocabulary)
    fits = _refits(model, settings, corpus, y)
    reference, (_, codes) = next(fits)
    measures = _measures(reference, codes, reference, codes)
    statuses = [reference.rules_.status]
    for other, (_, other_codes) in fits:
        measures += _measures(reference, codes, other, other_codes)
        statuses.append(other.rules_.status)
    if len(fickle := reference.rules_.rule[pd.concat(statuses, axis=1).nunique(axis=1) > 1]):
        message = f"These rules' verdicts depend on the random seed: {listing(fickle)}."
        warnings.warn(message, RegBayesWarning, stacklevel=2)

    by_topic = pd.DataFrame(measures).groupby("topic", sort=False)
    table = by_topic.agg(
        n_found=("share", "count"),
        similarity=("similarity", "min"),
        kappa=("kappa", "min"),
        share_low=("share", "min"),
        share_high=("share", "max"),
        prevalence_low=("prevalence", "min"),
        prevalence_high=("prevalence", "max"),
    ).reset_index()
    is_stable = (table.similarity >= STABLE) & ~(table.kappa < STABLE)
    verdict = np.select([is_stable, table.n_found == n_seeds], ["stable", "varies"], "unstable")
    table.insert(1, "verdict", verdict)
    return table.assign(words=reference.topics_.words)


def choose_k(
    model: TopicModel,
    X: Any,
    n_topics: Iterable[int] | None = None,
    *,
    metadata: Any = None,
    vocabulary: Any = None,
) -> pd.DataFrame:
    """Compare numbers of topics by held-out perplexity and by coherence.

    A copy of `model` is fitted for each number, all to the same random four fifths of the
    documents, and so with one vocabulary. By default the numbers lie around the usual one.

    Returns:
        A row for each number: `n_topics`, `perplexity` on the other fifth (lower is better),
        `coherence` as the topics' mean NPMI in all the documents (higher is better), `n_held`
        rules, and `suggested`. That is true of one row: among those within 5% of the best
        perplexity, the smallest whose coherence is within 0.01 of their best.
    """
    codebook = Codebook(model.rules)
    wanted = _usual_sizes(codebook) if n_topics is None else n_topics
    wanted = wanted if isinstance(wanted, Iterable) else [wanted]
    sizes = sorted({choose_n_topics(size, codebook) for size in wanted})
    if len(sizes) < 2:
        raise RegBayesError("Give at least two different numbers of topics to compare.")
    corpus = clone(model).prepare(X, metadata=metadata, vocabulary=vocabulary)
    if len(corpus) < _FEWEST_DOCUMENTS:
        raise RegBayesError(
            f"Comparing numbers of topics needs {_FEWEST_DOCUMENTS} documents or more."
        )

    seed = int(model.random_state) if isinstance(model.random_state, Integral) else 0
    split = train_test_split(np.arange(len(corpus)), test_size=_HELD_OUT, random_state=seed % 2**32)
    train, test = (corpus.take(np.sort(rows)) for rows in split)
    settings = [{"n_components": size, "random_state": seed, "encoder": None} for size in sizes]
    table = pd.DataFrame(
        {
            "n_topics": fit.n_components_,
            "perplexity": fit.perplexity(test),
            "coherence": fit.coherence(corpus).npmi.mean(),
            "n_held": int((fit.rules_.status == "held").sum()),
        }
        for fit, _ in _refits(model, settings, train, None)
    )
    near = table[table.perplexity <= (1 + NEAR_PERPLEXITY) * table.perplexity.min()]
    best = near.n_topics[near.coherence >= near.coherence.max() - NEAR_COHERENCE].min()
    return table.assign(suggested=table.n_topics == best)


def _refits(
    model: TopicModel, settings: Sequence[dict[str, Any]], corpus: Any, y: Any
) -> Iterator[tuple[TopicModel, Coding]]:
    """Yield a fresh fit for each setting, and pass on each warning only once."""
    cold = {"warm_start": None} if "warm_start" in model.get_params(deep=False) else {}
    heard = set()
    with Progress(model.verbose) as progress:
        for number, setting in enumerate(settings, 1):
            progress.stage(f"Fit {number} of {len(settings)}")
            copy = clone(model).set_params(**setting, **cold, verbose=False)
            with warnings.catch_warnings(record=True, action="always") as caught:
                coding = copy.fit_code(corpus, y)
            for warning in caught or []:
                if (subject := _subject(warning.message)) not in heard:
                    heard.add(subject)
                    warnings.warn(warning.message, stacklevel=3)
            yield copy, coding


def _subject(warning: Warning | str) -> object:
    """Identify a warning by what it is about, without the figures that differ from fit to fit."""
    if isinstance(warning, RuleWarning):
        return warning.args[:2]
    return ConvergenceWarning if isinstance(warning, ConvergenceWarning) else str(warning)


def _measures(
    reference: TopicModel, codes: pd.DataFrame, other: TopicModel, other_codes: pd.DataFrame
) -> list[dict[str, Any]]:
    """How each topic of the reference turns out in another fit."""
    rows = []
    for k, (partner, similar) in align(topics_of(reference), topics_of(other)).items():
        name, kappa, prevalence = reference.topic_names_[k], math.nan, math.nan
        if name in codes and name in other_codes:
            own, theirs = (x[name].dropna().to_numpy(dtype=bool) for x in (codes, other_codes))
            kappa, prevalence = agreement(own, theirs).kappa, theirs.mean()
        share = other.topics_.share[partner] if similar >= ALIKE else math.nan
        rows.append(
            {"topic": name, "similarity": similar, "share": share}
            | {"kappa": kappa, "prevalence": prevalence}
        )
    return rows


def _usual_sizes(codebook: Codebook) -> list[int]:
    """List the numbers of topics to try, with half, once, twice and four times the usual spare."""
    named = codebook.min_topics
    spare = max(choose_n_topics(None, codebook) - named, 5) if named else 10
    return [named + math.ceil(spare * factor) for factor in (0.5, 1, 2, 4)]
