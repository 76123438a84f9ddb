"""Give a table of results the pandas index that its documents had."""

from __future__ import annotations

from typing import Any

import pandas as pd

from regbayes.coding.scores import Coding
from regbayes.corpus.prepared import PreparedCorpus


class IndexedCorpus(PreparedCorpus):
    """A corpus that remembers the index that it was prepared from. A part of it has none."""

    index: pd.Index | None = None


def prepared_from(X: Any, corpus: PreparedCorpus) -> PreparedCorpus:
    """Attach X's index to the corpus that was read from X, unless it is the default index."""
    if (index := _index_of(X)) is None or index.identical(pd.RangeIndex(len(index))):
        return corpus
    indexed = object.__new__(IndexedCorpus)
    vars(indexed).update(vars(corpus), index=index)
    return indexed


def indexed_like(X: Any, table: pd.DataFrame) -> pd.DataFrame:
    """Turn the positions in a table's index into X's labels, if it has any."""
    index = _index_of(X)
    return table if index is None else table.set_axis(index.take(table.index.to_numpy(int)))


def coding_like(X: Any, coding: Coding) -> Coding:
    return Coding(*(indexed_like(X, table) for table in coding))


def _index_of(X: Any) -> pd.Index | None:
    return X.index if isinstance(X, pd.DataFrame | pd.Series | IndexedCorpus) else None
