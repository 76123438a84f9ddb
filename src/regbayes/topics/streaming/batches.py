"""How a user hands over a corpus that need not fit in memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd
from scipy import sparse

from regbayes.corpus.frames import from_arrow_family
from regbayes.errors import RegBayesError


class Batches:
    """A corpus that comes a batch at a time, for `fit` to read once and keep on disk.

    >>> model.fit(Batches(pd.read_csv("reviews.csv", chunksize=10_000)))  # doctest: +SKIP

    Args:
        batches: each is what `fit` takes as X: strings, lists of tokens, a DataFrame with its
            metadata, or a count matrix. Their sizes do not affect the result.
    """

    def __init__(self, batches: Iterable[Any]) -> None:
        self.batches = batches


def in_batches(X: Batches, metadata: Any) -> Iterator[Any]:
    """The batches that hold documents."""
    if metadata is not None:
        raise RegBayesError("With Batches, give the metadata as columns of each batch's DataFrame.")
    if isinstance(X.batches, str | pd.DataFrame) or not isinstance(X.batches, Iterable):
        raise RegBayesError("Batches takes an iterable of batches, such as lists of documents.")
    for batch in map(from_arrow_family, X.batches):
        if isinstance(batch, str):
            raise RegBayesError("A batch is a collection of documents, not one string.")
        if not (sparse.issparse(batch) or hasattr(batch, "__len__")) or _n_rows(batch):
            yield batch


def _n_rows(batch: Any) -> int:
    return batch.shape[0] if hasattr(batch, "shape") else len(batch)
