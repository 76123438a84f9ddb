"""A model's shares of some documents, corrected by hand codes: `fit`'s tables, from Python."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regbayes.constraints.documents.columns import TRUE, UNKNOWN, CodeColumns
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.errors import RegBayesError
from regbayes.estimators.base import TopicModel, scores_of
from regbayes.formats.columns import cell_text, column_position
from regbayes.hand_codes.files import HandCodes, read_hand_code_files
from regbayes.hand_codes.rows import CodeNames, hand_codes_by_row
from regbayes.logic.codebook import Codebook
from regbayes.shares.breakdowns import Splits
from regbayes.shares.measurement import measure
from regbayes.store.saveable import check_fitted


class ShareTables(NamedTuple):
    """The tables of the files with these names."""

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
        hand_codes: one or more files, such as `regbayes sample` writes, which are matched by X's
            `id` or else by the row number from 1. Or a value for each document, as `Coder.fit`
            takes.
        random_sample: the hand codes that have no `draw_probability` are a simple random sample.
    """
    check_fitted(model)
    corpus = model.prepare(X)
    splits = Splits.of(corpus.row_metadata, by, weights, "X", cluster)
    hand = read_given_codes(hand_codes, row_ids(corpus), model.codebook_, random_sample)
    scores = scores_of(model, corpus, hand and hand.values)
    found = measure(splits, scores.coding(), scores.out_of_sample(), hand)
    return ShareTables(found.prevalence(), found.changes(), found.agreement)


def row_ids(corpus: PreparedCorpus) -> list[str]:
    """The column `id`, or else the row numbers from 1."""
    frame = corpus.row_metadata
    place = column_position("id", frame.columns)
    return list(
        map(cell_text, range(1, len(corpus) + 1) if place is None else frame.iloc[:, place])
    )


def read_given_codes(
    given: Any, ids: Sequence[str], codebook: Codebook, is_random_sample: bool
) -> HandCodes | None:
    """Read the `hand_codes` argument: files, or a value for each document."""
    if given is None:
        if is_random_sample:
            raise RegBayesError("random_sample needs hand_codes.")
        return None
    if not (concepts := [str(x.name) for x in codebook.concepts]):
        raise RegBayesError("Hand codes need a codebook with concepts.")
    names = concepts, codebook.parents, codebook.otherwise
    paths = [given] if isinstance(given, str | os.PathLike) else given
    if paths is not given or _are_files(paths):
        return read_hand_code_files(
            list(map(Path, paths)), ids, *names, is_random_sample, codebook.toned
        )
    values, n_rows = hand_codes_by_row(given, CodeNames(*names, codebook.toned))
    if n_rows != len(ids):
        raise RegBayesError(f"hand_codes has {n_rows:,} values for {len(ids):,} documents.")
    if values is None:
        return None
    rows, chance = values.index.to_numpy(), len(values) / n_rows if is_random_sample else np.nan
    everything = with_derived_codes(values, codebook)
    return HandCodes(rows, values, np.full(len(rows), chance), everything, {}, rows[:0])


def _are_files(given: Any) -> bool:
    """A label may have a dot in it too, so a list of strings must name files that exist."""
    return isinstance(given, list | tuple) and all(
        isinstance(x, str | os.PathLike) and Path(x).suffix and Path(x).exists() for x in given
    )


def with_derived_codes(hand: pd.DataFrame, codebook: Codebook) -> pd.DataFrame:
    """Add what the hand codes of the concepts say of the parents and the `otherwise` code."""
    concepts = [str(x.name) for x in codebook.concepts]
    columns = CodeColumns(codebook, concepts)
    truth = columns.of_hand(hand.reindex(columns=concepts).to_numpy(dtype=float))
    known = np.where(truth == UNKNOWN, np.nan, truth == TRUE)
    implied = pd.DataFrame(known, hand.index, columns.names)
    completed = implied.where(implied == 1, hand.combine_first(implied))
    return completed[columns.names].dropna(axis=1, how="all")
