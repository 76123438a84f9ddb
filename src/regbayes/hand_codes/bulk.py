"""Codes that a person gave to a selection of documents, or took from it, without reading each.

They settle that one code in those documents, unless someone judged it there by itself. They are
neither test data nor training data, since a search finds only one kind of case and gives it one
answer. So no sample, vote, score or head sees them, and a corrected share is the same without them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from regbayes.hand_codes.record import BULK, Record


def bulk_column(concept: str) -> str:
    """Name the column of a concept's bulk codes among hand codes. No code can have this name."""
    return f"{concept}\nin bulk"


def bulk_table(record: Record, concepts: Sequence[str]) -> pd.DataFrame:
    """Make a `bulk_column` of 1, 0 and NaN by row for each concept with any. The latest wins."""
    said, known = defaultdict[str, dict[int, bool]](dict), set(concepts)
    for x in (x for x in record.judgements if x.how == BULK):
        for name in known.intersection(x.codes):
            said[name][x.row] = x.codes[name]
    return pd.DataFrame({bulk_column(x): said[x] for x in concepts if x in said}, dtype=float)
