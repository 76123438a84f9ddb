"""A model's codes, and keyword matching, against codes that people assigned."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.utils.validation import check_is_fitted

from regbayes._types import Bools
from regbayes.analysis.shares import with_derived_codes
from regbayes.constraints.documents.columns import FALSE, TRUE, CodeColumns
from regbayes.constraints.documents.matching import RowMatcher
from regbayes.constraints.observed import ObservedAtoms
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.corpus.tokens import tokenize
from regbayes.errors import RegBayesError, RegBayesWarning, listing
from regbayes.estimators.base import TopicModel, scores_of
from regbayes.hand_codes.labels import read_hand_codes
from regbayes.logic.codebook import Codebook
from regbayes.shares.agreement import agreement
from regbayes.shares.correction import corrected_within_codes
from regbayes.shares.prevalence import checked_clusters, checked_weights, per_document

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
            for each concept. A blank was not coded, and "none" is about no concept.
        weights, clusters: each document's survey weight and cluster, for the shares only.

    Returns:
        A row for each concept. `n` documents were coded by hand, `n_about` of them 1. On those,
        the codes have `precision`, `recall`, `f1` and Cohen's `kappa`; the same names after
        `keyword_` score "the document holds a seed". `uncorrected` is the share of all documents
        that the model codes 1. `prevalence`, `low` and `high` are the corrected share and its
        95% interval, which assume that the hand codes are right and were made on a random sample.
    """
    check_is_fitted(model)
    corpus, codebook = model.prepare(X, metadata=metadata, vocabulary=vocabulary), model.codebook_
    weights, clusters = (
        checked_weights(weights, len(corpus)),
        checked_clusters(clusters, len(corpus)),
    )
    scores = scores_of(model, corpus)
    documents, (probabilities, codes) = scores.coding().documents, scores.out_of_sample()
    if codes.columns.empty:
        raise RegBayesError("This model gives no codes: it has no concept, or all were set aside.")
    given = read_hand_codes(_as_frame(labels, len(codes)), codebook.code_names)
    hand = with_derived_codes(given.reset_index(drop=True), codebook)
    _say("Not scored, since the model does not give them", hand.columns.difference(codes.columns))

    has_words, is_coded = codes.notna().all(axis=1).to_numpy(), hand.notna().any(axis=1).to_numpy()
    if n_empty := int((is_coded & ~has_words).sum()):
        _say(
            "Hand-coded rows that are left out, being blank or non-answers with no code",
            [f"{n_empty:,}"],
        )
    _check_sample(documents.top_concept[has_words], is_coded[has_words])

    atoms, rows = model.fit_.topics.observe(corpus, model.predicates), []
    design = weights[has_words], None if clusters is None else clusters[has_words]
    matched = _keyword_codes(codebook, atoms, corpus)
    for name in hand.columns.intersection(codes.columns):
        truth, code = hand[name].to_numpy()[has_words], codes[name][has_words].to_numpy(dtype=bool)
        if (read := ~np.isnan(truth)).any():
            keyword = matched[name].to_numpy()
            about = truth[read] == 1
            baseline = agreement(about, keyword[has_words][read])
            estimate, low, high = corrected_within_codes(
                probabilities[name].to_numpy(float)[has_words], truth, code, *design
            )
            rows.append(
                {"concept": name, "n": len(about), "n_about": int(about.sum())}
                | agreement(about, code[read])._asdict()
                | {f"keyword_{measure}": x for measure, x in baseline._asdict().items()}
                | {
                    "uncorrected": np.average(code, weights=design[0]),
                    "prevalence": estimate,
                    "low": low,
                    "high": high,
                }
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


def _as_frame(labels: Any, n_documents: int) -> pd.DataFrame:
    if not isinstance(labels, pd.DataFrame):
        return per_document(labels, n_documents, "labels").to_frame()
    if len(labels) != n_documents:
        raise RegBayesError(f"labels has {len(labels):,} rows for {n_documents:,} documents.")
    return labels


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


def _check_sample(top_concept: pd.Series, is_coded: Bools) -> None:
    """Warn if the hand-coded rows differ from the rest, as the first rows of a sorted file do."""
    counts = pd.crosstab(top_concept.to_numpy(), is_coded)
    if min(counts.shape) > 1 and stats.chi2_contingency(counts).pvalue < _NOT_CHANCE:
        warnings.warn(
            "The hand-coded rows do not look like a random sample: their concepts differ from "
            "those of the other rows. The scores and the corrected prevalence may be biased.",
            RegBayesWarning,
            stacklevel=3,
        )


def _say(heading: str, items: Any) -> None:
    if len(items):
        warnings.warn(f"{heading}: {listing(items)}.", RegBayesWarning, stacklevel=3)
