"""A model's codes, and keyword matching, against codes that people assigned."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from regbayes._types import Bools, Floats, Ints
from regbayes.constraints.documents.columns import FALSE, TRUE, CodeColumns
from regbayes.constraints.documents.matching import RowMatcher
from regbayes.constraints.observed import ObservedAtoms
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.corpus.tokens import tokenize
from regbayes.errors import RegBayesError, RegBayesWarning, listing
from regbayes.estimators.base import TopicModel, scores_of
from regbayes.estimators.hand_codes import index_of, read_given_codes
from regbayes.hand_codes.names import CodeNames
from regbayes.hand_codes.settled import HandCodes
from regbayes.hand_codes.tables import is_sheet
from regbayes.logic.codebook import Codebook
from regbayes.shares.agreement import agreement
from regbayes.shares.breakdowns import Splits
from regbayes.shares.correction import corrected_within_codes
from regbayes.shares.prevalence import checked_clusters, checked_weights
from regbayes.store.saveable import check_fitted

_FEW_POSITIVES = 10
_NOT_CHANCE = 1e-4


def evaluate(
    model: TopicModel,
    X: Any,
    labels: Any,
    *,
    weights: Any = None,
    clusters: Any = None,
    metadata: Any = None,
    vocabulary: Any = None,
) -> pd.DataFrame:
    """Score each code against hand codes, and correct its prevalence by them.

    A text whose hand code the model learned from is scored as if it had not.

    Args:
        model: a fitted topic model with concepts.
        X: the whole corpus, coded by hand or not, in any form that the model reads.
        labels: for each document, in order, a label or several; or a DataFrame with a 0/1 column
            for each concept. A blank was not coded, and "none" is about no concept. Or sheets of
            hand codes, as paths or DataFrames, whose draw probabilities are then used.
        weights, clusters: each document's survey weight and cluster, for the shares only.

    Returns:
        A row for each concept. `n` documents were coded by hand, `n_about` of them 1. On those,
        the codes have `precision`, `recall`, `f1` and Cohen's `kappa`; the same names after
        `keyword_` score "the document holds a seed". `uncorrected` is the share of all documents
        that the model codes 1. `prevalence`, `low` and `high` are the corrected share and its
        95% interval, which assume that the hand codes are right and were made on a random sample.
        They are missing if the hand codes cannot be one. `warning` says what is amiss, if anything.
    """
    check_fitted(model)
    corpus, codebook = model.prepare(X, metadata=metadata, vocabulary=vocabulary), model.codebook_
    weights, clusters = (
        checked_weights(weights, len(corpus)),
        checked_clusters(clusters, len(corpus)),
    )
    scores = scores_of(model, corpus)
    documents, (probabilities, codes) = scores.coding().documents, scores.out_of_sample()
    if codes.columns.empty:
        raise RegBayesError("This model gives no codes: it has no concept, or all were set aside.")
    given = read_given_codes(labels, index_of(corpus), codebook, True, "labels")
    if given is None:
        raise RegBayesError("No document has a hand code.")
    hand = (
        given.for_shares.replace(0.5, np.nan).dropna(axis=1, how="all").reindex(range(len(codes)))
    )
    _say("Not scored, since the model does not give them", hand.columns.difference(codes.columns))

    has_words, is_coded = codes.notna().all(axis=1).to_numpy(), hand.notna().any(axis=1).to_numpy()
    if n_empty := int((is_coded & ~has_words).sum()):
        _say(
            "Hand-coded rows that are left out, being blank or non-answers with no code",
            [f"{n_empty:,}"],
        )
    shares: dict[str, tuple[float, float, float, str]]
    if is_sheet(labels, names := CodeNames.of(codebook)):
        shares = _by_draws(given, codes, probabilities, weights, clusters)
    else:
        doubt = _doubt_of_sample(documents.top_concept[has_words], is_coded[has_words])
        design = weights[has_words], None if clusters is None else clusters[has_words]
        own_columns = {names.find(str(x)) for x in getattr(labels, "columns", ())}
        shares = {}
        for name in hand.columns.intersection(codes.columns):
            truth, (chances, _, warning) = hand[name].to_numpy()[has_words], given.sample_for(name)
            is_fair = np.isfinite(chances).any() or (name in own_columns and (truth == 0).any())
            shares[name] = np.nan, np.nan, np.nan, warning
            if is_fair:
                f, code = (x[name][has_words].to_numpy(float) for x in (probabilities, codes))
                shares[name] = *corrected_within_codes(f, truth, code == 1, *design), doubt

    atoms, rows = model.fit_.topics.observe(corpus, model.predicates), []
    matched = _keyword_codes(codebook, atoms, corpus)
    for name in hand.columns.intersection(codes.columns):
        truth, code = hand[name].to_numpy()[has_words], codes[name][has_words].to_numpy(dtype=bool)
        stands_for = pd.Series(1 / given.sample_for(name).draw_probability, given.rows)
        w = stands_for.reindex(hand.index).to_numpy()[has_words]
        w = w if np.isfinite(w).any() else np.ones(len(w))  # a sample, if there is one
        if (read := ~np.isnan(truth + w)).any():
            about = truth[read] == 1
            baseline = agreement(about, matched[name].to_numpy()[has_words][read], w[read])
            rows.append(
                {"concept": name, "n": len(about), "n_about": int(about.sum())}
                | agreement(about, code[read], w[read])._asdict()
                | {f"keyword_{measure}": x for measure, x in baseline._asdict().items()}
                | {"uncorrected": np.average(code, weights=weights[has_words])}
                | dict(zip(["prevalence", "low", "high", "warning"], shares[name], strict=True))
            )
    if not rows:
        raise RegBayesError(
            "No document has both text and a hand code for one of the model's codes."
        )
    table = pd.DataFrame(rows)
    _say("Not scored, since they have no hand codes", codes.columns.difference(table.concept))
    few = table[table.n_about < _FEW_POSITIVES]
    counted = [f"{x.concept} ({x.n_about})" for x in few.itertuples()]
    _say("Few hand-coded documents are about these, so their scores are rough", counted)
    return table


def _by_draws(
    hand: HandCodes,
    codes: pd.DataFrame,
    probabilities: pd.DataFrame,
    weights: Floats,
    clusters: Ints | None,
) -> dict[str, tuple[float, float, float, str]]:
    """Each code's corrected share, its interval and its warning, as `fit` gives them."""
    splits = Splits({"": None}, pd.Series(weights), clusters, "population")
    (whole,) = splits.measure(codes[[]], codes, probabilities, hand)
    found = whole.table[whole.table.measure == "corrected"].set_index("name")
    figures = found[["estimate", "low", "high"]].reindex(codes.columns)
    too_few = "Too few of the hand-coded rows are a random sample to correct the share."
    return {
        name: (x, low, high, whole.warnings.get(name, too_few * (name not in found.index)))
        for name, x, low, high in figures.itertuples()
    }


def _keyword_codes(
    codebook: Codebook, atoms: ObservedAtoms, corpus: PreparedCorpus
) -> pd.DataFrame:
    """The codes that a search for each concept's seeds would give, to non-answers too."""
    concepts, written = codebook.concepts, corpus.non_answers
    holds = np.full((len(corpus), len(concepts)), FALSE)
    parts = [(atoms.tokens, atoms.tokens.document_row)]
    if written:
        parts.append((tokenize(list(written.values())), np.array(list(written))))
    for tokens, row in parts:
        matcher = RowMatcher(tokens)
        for k, concept in enumerate(concepts):
            found = matcher.positions(codebook.terms(concept.words))
            holds[row[tokens.document[found]], k] = TRUE
    columns = CodeColumns(codebook, [str(x.name) for x in concepts])
    return pd.DataFrame(columns.complete(holds) == TRUE, columns=columns.names)


def _doubt_of_sample(top_concept: pd.Series, is_coded: Bools) -> str:
    """Warn if the hand-coded rows differ from the rest, as the first rows of a sorted file do."""
    counts = pd.crosstab(top_concept.to_numpy(), is_coded)
    if min(counts.shape) < 2 or stats.chi2_contingency(counts).pvalue >= _NOT_CHANCE:
        return ""
    doubt = (
        "The hand-coded rows do not look like a random sample: their concepts differ from "
        "those of the other rows. The scores and the corrected prevalence may be biased."
    )
    warnings.warn(doubt, RegBayesWarning, stacklevel=3)
    return doubt


def _say(heading: str, items: Any) -> None:
    if len(items):
        warnings.warn(f"{heading}: {listing(items)}.", RegBayesWarning, stacklevel=3)
