"""Estimate shares from Python, corrected by hand codes, in the tables that `fit` writes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from regbayes.estimators.base import TopicModel, scores_of
from regbayes.estimators.hand_codes import index_of, read_given_codes
from regbayes.shares.breakdowns import Splits
from regbayes.shares.measurement import measure
from regbayes.store.saveable import check_fitted


class ShareTables(NamedTuple):
    """The tables of prevalence.csv, changes.csv and agreement.csv."""

    prevalence: pd.DataFrame
    changes: pd.DataFrame
    agreement: pd.DataFrame | None
    """None unless several people coded the same documents."""


def estimate_shares(
    model: TopicModel,
    X: Any,
    *,
    by: str | Sequence[str] = (),
    weights: str | None = None,
    cluster: str | None = None,
    hand_codes: Any = None,
    random_sample: bool = False,
) -> ShareTables:
    """Estimate each code's share, its differences between groups and its trends, as `fit` does.

    A random sample of hand codes corrects them, even if the model learned from the same sample.

    Args:
        model: a fitted topic model.
        X: the whole corpus. In a DataFrame, `by`, `weights` and `cluster` name columns.
        hand_codes: one or more sheets, such as `regbayes sample` writes, as paths or DataFrames.
            They are matched by their texts, and by X's `id` or else the row number from 1. Or a
            value for each document, as `Coder.fit` takes.
        random_sample: the hand codes that have no `draw_probability` are a simple random sample.
    """
    check_fitted(model)
    corpus = model.prepare(X)
    splits = Splits.of(corpus.row_metadata, by, weights, "X", cluster)
    hand = read_given_codes(hand_codes, index_of(corpus), model.codebook_, random_sample)
    scores = scores_of(model, corpus, hand and hand.values)
    found = measure(splits, scores.coding(), scores.out_of_sample(), hand)
    return ShareTables(found.prevalence(), found.changes(), found.agreement)
