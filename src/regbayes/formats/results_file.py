"""Read back a table that regbayes wrote, which a user may have edited since."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from regbayes.formats.columns import cell_text
from regbayes.formats.extras import library_for
from regbayes.formats.tables import read_table
from regbayes.store.writing import as_inert


def read_results(path: Path) -> pd.DataFrame:
    """Read every cell as text, without the apostrophes that kept a spreadsheet from running it."""
    table = read_table(path, "table of results", lambda cells: len(cells) > 1)
    return table.map(_as_given).rename(columns=_as_given)


def _as_given(cell: object) -> str:
    text = cell_text(cell)
    return text[1:] if text and as_inert(text[1:]) == text else text


def read_parquet_results(path: Path, columns: Sequence[str]) -> pd.DataFrame:
    """Read those of the columns that a table has, with its text as its CSV file would hold it."""
    dataset = library_for(path, "pyarrow.dataset", "parquet").dataset(path)
    names = [x for x in dataset.schema.names if as_inert(x) in columns]
    table = dataset.to_table(names).to_pandas()
    for name in table.select_dtypes(exclude="number"):
        table[name] = table[name].map(as_inert)
    return table.rename(columns=as_inert)
