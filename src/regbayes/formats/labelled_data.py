"""Read the data files of SPSS, Stata and SAS with their labels."""

from __future__ import annotations

import io
from pathlib import Path
from typing import Any

import numpy as np

from regbayes.errors import RegBayesError
from regbayes.formats.columns import cell_text
from regbayes.formats.compression import read_bytes, suffix_of
from regbayes.formats.extras import library_for
from regbayes.formats.records import Records

READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
}
BEHIND_LABELS = "{}.value"


def open_labelled(path: Path, what: str, encoding: str | None) -> Records:
    """Open a table in which a value stands as its label, and a missing value as a blank.

    The values behind the labels are in a column `NAME.value`. A variable's label also names it.
    """
    pyreadstat = library_for(path, "pyreadstat", "spss")
    read, content = getattr(pyreadstat, READERS[suffix_of(path)]), read_bytes(path, what)
    try:
        data, meta = read(io.BytesIO(content), encoding=encoding, output_format="dict")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError) as error:
        remedy = "name its encoding with --encoding" if "encod" in str(error) else "save it again"
        raise RegBayesError(f"The {what} {path} cannot be read ({error}): {remedy}.") from None

    columns, behind_labels = {}, {}
    for name, values in data.items():
        columns[name] = texts = _texts(values, meta.readstat_variable_types[name])
        if labels := meta.variable_value_labels.get(name):
            label_of = {cell_text(value): label for value, label in labels.items()}
            columns[name] = [label_of.get(text) or text for text in texts]
            behind_labels[BEHIND_LABELS.format(name)] = texts
    columns |= behind_labels
    wording = {name: label for name, label in meta.column_names_to_labels.items() if label}
    return Records(list(columns), zip(*columns.values(), strict=True), wording)


def _texts(values: list[Any], kind: str) -> list[str]:
    if kind == "float":  # Stata's 32 bits, in which 0.1 would show as 0.10000000149
        values = [float(str(np.float32(x))) if isinstance(x, float) else x for x in values]
    return list(map(cell_text, values))
