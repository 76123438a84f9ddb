"""Read the data files of SPSS, Stata and SAS with their labels, and write those of SPSS."""

from __future__ import annotations

import io
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import regex

from regbayes.errors import RegBayesError
from regbayes.formats.columns import cell_text
from regbayes.formats.compression import read_bytes, suffix_of
from regbayes.formats.extras import library_for
from regbayes.formats.records import Records
from regbayes.store.writing import replacing

READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
}
_RESERVED = ("all", "and", "by", "eq", "ge", "gt", "le", "lt", "ne", "not", "or", "to", "with")
_NAME_BYTES, _LABEL_BYTES = 56, 255  # SPSS allows a name 64, and we may add to it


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
            behind_labels[f"{name}.value"] = texts
    columns |= behind_labels
    wording = {name: label for name, label in meta.column_names_to_labels.items() if label}
    return Records(list(columns), zip(*columns.values(), strict=True), wording)


def _texts(values: list[Any], kind: str) -> list[str]:
    if kind == "float":  # Stata's 32 bits, in which 0.1 would show as 0.10000000149
        values = [float(str(np.float32(x))) if isinstance(x, float) else x for x in values]
    return list(map(cell_text, values))


def write_spss(table: pd.DataFrame, code_labels: Mapping[str, str], path: Path) -> None:
    """Write a `.sav` file. The columns in `code_labels` hold 0 or 1, and the others are text."""
    pyreadstat = library_for(path, "pyreadstat", "spss")
    names, columns = _spss_names(table.columns), {}
    for name, (heading, cells) in zip(names, table.items(), strict=True):
        columns[name] = texts = cells.map(cell_text).astype(object)
        if heading in code_labels:
            if strays := set(texts) - {"0", "1", ""}:
                raise RegBayesError(f"The code '{heading}' has '{min(strays):.40}'. Write 1 or 0.")
            columns[name] = texts.map({"0": 0.0, "1": 1.0}).astype(float)
    codes = [name for name, x in zip(names, table.columns, strict=True) if x in code_labels]
    with replacing(path) as file:
        try:
            pyreadstat.write_sav(
                pd.DataFrame(columns),
                file.name,
                column_labels=[_cut(code_labels.get(x, x), _LABEL_BYTES) for x in table.columns],
                variable_value_labels={name: {0: "No", 1: "Yes"} for name in codes},
                variable_measure=dict.fromkeys(names, "nominal"),
                variable_format=dict.fromkeys(codes, "F1.0"),
                row_compress=True,
            )
            # The writer misses some failed writes, and the reader refuses a file that is cut short.
            pyreadstat.read_sav(file.name, usecols=names[-1:], output_format="dict")
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
            raise RegBayesError(f"{path} cannot be written ({error}). Is the disk full?") from None


def _spss_names(headings: Iterable[str]) -> list[str]:
    """Make names that SPSS allows: a letter, then letters, digits and `_`, distinct in any case."""
    names: dict[str, str] = {}
    for heading in headings:
        stem = _cut(regex.sub(r"[^\p{L}\p{M}\p{Nd}]+", "_", heading), _NAME_BYTES).strip("_")
        stem = stem if stem[:1].isalpha() and stem.lower() not in _RESERVED else f"v{stem}"
        choices = (stem if n == 1 else f"{stem}_{n}" for n in count(1))
        name = next(x for x in choices if x.casefold() not in names)
        names[name.casefold()] = name
    return list(names.values())


def _cut(text: str, n_bytes: int) -> str:
    return text.encode()[:n_bytes].decode(errors="ignore")
