"""Read labels from a doubtful source, and keep them in extra columns beside the hand codes.

They are laid out as hand codes are, but never become any: no sample, vote or score sees them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from regbayes.errors import RegBayesError
from regbayes.hand_codes.matching import DocumentIndex, find_rows
from regbayes.hand_codes.names import CodeNames
from regbayes.hand_codes.rows import read_lines
from regbayes.hand_codes.tables import HandCodeTable, column_key, tables_of

MODEL_COLUMN = "coded_by_model"
"""Names the model that coded a row. A table that has this column is never taken for hand codes."""
_BY = "\nby "


def read_model_codes(given: Any, documents: DocumentIndex, codes: CodeNames) -> pd.DataFrame | None:
    """Read a `source_column` of 1, 0 and NaN for each source and concept, indexed by position.

    A row's source is its model or its coder, or else its file. Its last label stands.
    """
    said = defaultdict[str, dict[int, Mapping[str, bool]]](dict)
    for table in [] if given is None else tables_of(given, "model_codes", documents.ids, codes):
        sheet = read_lines(_with_model_as_coder(table), codes)
        if all(x.codes is None for x in sheet.lines):
            raise RegBayesError(f"No row of {table.name} is coded, so it has no model codes.")
        for line, row in zip(sheet.lines, find_rows(sheet, documents), strict=True):
            if row is not None and line.codes is not None:
                source = " ".join((line.coder or Path(table.name).stem).split())
                said[source][row] = {**said[source].get(row, {}), **line.codes}
    tables = [
        pd.DataFrame(list(rows.values()), list(rows), codes.concepts)
        .astype("float32")
        .rename(columns=lambda x, source=source: source_column(x, source))
        for source, rows in said.items()
    ]
    return pd.concat(tables, axis=1).sort_index() if tables else None


def is_by_a_model(table: HandCodeTable) -> bool:
    return MODEL_COLUMN in map(column_key, table.columns)


def source_column(concept: str, source: str) -> str:
    """Name the column of one source's labels for a concept. No code can have this name."""
    return f"{concept}{_BY}{source}"


def join_model_codes(
    hand: pd.DataFrame | None, model_codes: pd.DataFrame | None
) -> pd.DataFrame | None:
    """Join hand codes and model codes into one table. Both are indexed by position."""
    if hand is None or model_codes is None:
        return model_codes if hand is None else hand
    return pd.concat([hand, model_codes], axis=1).sort_index()


def by_source(labels: pd.DataFrame | None, concepts: Sequence[str]) -> dict[str, pd.DataFrame]:
    """Split a joined table into each source's labels, under the concepts' own names."""
    if labels is None:
        return {}
    sources = dict.fromkeys(str(x).partition(_BY)[2] for x in labels if _BY in str(x))
    return {
        source: labels.reindex(columns=[source_column(x, source) for x in concepts])
        .set_axis(list(concepts), axis=1)
        .dropna(how="all")
        for source in sources
    }


def _with_model_as_coder(table: HandCodeTable) -> HandCodeTable:
    if not is_by_a_model(table):
        return table
    renamed = {MODEL_COLUMN: "coder", "coder": "other_coder"}
    return table._replace(columns=[renamed.get(column_key(x), x) for x in table.columns])
