"""Write a data file for SPSS, and the syntax that sets what pyreadstat cannot put in it."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

import pandas as pd
import regex

from regbayes.errors import RegBayesError
from regbayes.formats.columns import cell_text
from regbayes.formats.extras import library_for
from regbayes.formats.labelled_data import BEHIND_LABELS
from regbayes.store.writing import replacing

YES_OR_NO: Mapping[Any, str] = MappingProxyType({0: "No", 1: "Yes"})
_RESERVED = ("all", "and", "by", "eq", "ge", "gt", "le", "lt", "ne", "not", "or", "to", "with")
_NAME = regex.compile(r"\p{L}(?:[\p{L}\p{M}\p{Nd}_.]*[\p{L}\p{M}\p{Nd}_])?")
_NAME_BYTES, _STEM_BYTES = 64, 56  # we may add to a stem
_LABEL_BYTES, _VALUE_LABEL_BYTES, _FILE_LABEL_BYTES, _TEXT_BYTES = 255, 120, 64, 32_767
_QUOTED_BYTES, _LINE = 110, 78  # with its quotes doubled, a label must fit a line of 251 bytes


class Variable(NamedTuple):
    values: pd.Series
    """Numbers, dates or text, under the column's heading."""
    label: str
    value_labels: Mapping[Any, str] = MappingProxyType({})


class ResponseSet(NamedTuple):
    """Variables of 0 and 1 that SPSS is to tabulate together."""

    name: str
    label: str
    places: Sequence[int]
    """Among the file's variables."""


def variables_of(table: pd.DataFrame, labels: Mapping[str, str]) -> list[Variable]:
    """Make a variable of each column. What `open_labelled` made two columns of is one again."""
    variables, joined = [], set()
    for name, cells in table.items():
        variable = Variable(cells, labels.get(name, name))
        if list(table.columns).count(behind := BEHIND_LABELS.format(name)) == 1:
            values, shown = table[behind], cells.map(cell_text)
            pairs = {(x, y) for x, y in zip(values, shown, strict=True) if cell_text(x) or y}
            # Waves may label a value differently, or have no values. Then both columns stay.
            if len(pairs) == len(dict(pairs)) and all(cell_text(x) for x, _ in pairs):
                named = {x: label for x, label in sorted(pairs) if label != cell_text(x)}
                variable = Variable(values.rename(name), variable.label, named)
                joined.add(behind)
        variables.append(variable)
    return [x for x in variables if x.values.name not in joined]


def write_spss(variables: Sequence[Variable], path: Path, title: str = "", note: str = "") -> None:
    """Write a `.sav` file. SPSS shows the `note` among its documents."""
    pyreadstat = library_for(path, "pyreadstat", "spss")
    named = dict(zip(_names_of(variables), variables, strict=True))
    value_labels = {
        name: {value: _cut(label, _VALUE_LABEL_BYTES) for value, label in x.value_labels.items()}
        for name, x in named.items()
        if x.value_labels
    }
    with replacing(path) as file:
        try:
            pyreadstat.write_sav(
                pd.DataFrame({name: _storable(x.values) for name, x in named.items()}),
                file.name,
                file_label=_cut(title, _FILE_LABEL_BYTES),
                note=textwrap.wrap(note, _LINE) or None,
                column_labels=[_cut(x.label, _LABEL_BYTES) for x in variables],
                variable_value_labels=value_labels,
                variable_measure={name: _measure(x) for name, x in named.items()},
                variable_format={name: y for name, x in named.items() if (y := _format(x.values))},
                row_compress=True,
            )
            # The writer misses some failed writes, and the reader refuses a file that is cut short.
            pyreadstat.read_sav(file.name, usecols=list(named)[-1:], output_format="dict")
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
            raise RegBayesError(f"{path} cannot be written ({error}). Is the disk full?") from None


def write_syntax(
    variables: Sequence[Variable],
    sets: Sequence[ResponseSet],
    weights: str,
    note: str,
    path: Path,
) -> None:
    """Write a `.sps` file that defines the sets, and weights the cases by the column `weights`."""
    names = _names_of(variables)
    comments = ["Open the data file of the same name, and run this syntax.", note]
    lines = ["* Encoding: UTF-8.", *(f"* {y}" for x in comments for y in textwrap.wrap(x, _LINE))]
    for name, own in zip(_spss_names(x.name for x in sets), sets, strict=True):
        if len(own.places) > 1:  # SPSS refuses a set of one
            lines += ["", f"MRSETS /MDGROUP NAME=${_cut(name, _NAME_BYTES - 1)} VALUE=1"]
            lines += [f"  LABEL={_quoted(own.label)}", "  VARIABLES="]
            lines += [f"    {names[place]}" for place in own.places]
            lines[-1] += "."
    if weights:
        lines += ["", f"WEIGHT BY {names[[x.values.name for x in variables].index(weights)]}."]
    with replacing(path) as file:
        file.write("\r\n".join([*lines, ""]).encode("utf-8-sig", "replace"))


def _storable(values: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(values):
        return values.astype(float)
    if pd.api.types.is_datetime64_any_dtype(values):
        return values
    return values.map(lambda x: _cut(x.replace("\0", " "), _TEXT_BYTES)).astype(object)


def _measure(variable: Variable) -> str:
    is_named = variable.value_labels or variable.values.dtype == object
    return "nominal" if is_named else "scale"


def _format(values: pd.Series) -> str | None:
    filled = values.dropna()
    if pd.api.types.is_datetime64_any_dtype(values):
        return "SDATE10" if filled.dt.normalize().equals(filled) else "DATETIME20"
    if not pd.api.types.is_numeric_dtype(values) or filled.empty:
        return None
    filled = filled.astype(float)
    places = next((k for k in range(4) if filled.round(k).equals(filled)), 4)
    return f"F{min(max(len(f'{x:.{places}f}') for x in (filled.min(), filled.max())), 40)}.{places}"


def _names_of(variables: Iterable[Variable]) -> list[str]:
    return _spss_names(str(x.values.name) for x in variables)


def _spss_names(headings: Iterable[str]) -> list[str]:
    """Make names that SPSS allows: a letter, then letters, digits and `_`, distinct in any case."""
    names: dict[str, str] = {}
    for heading in headings:
        stem = _cut(regex.sub(r"[^\p{L}\p{M}\p{Nd}]+", "_", heading), _STEM_BYTES).strip("_")
        stem = stem if stem[:1].isalpha() and stem.lower() not in _RESERVED else f"v{stem}"
        is_allowed = _NAME.fullmatch(heading) and heading.lower() not in _RESERVED
        first = heading if is_allowed and _cut(heading, _NAME_BYTES) == heading else stem
        choices = (first if n == 1 else f"{stem}_{n}" for n in count(1))
        name = next(x for x in choices if x.casefold() not in names)
        names[name.casefold()] = name
    return list(names.values())


def _quoted(text: str) -> str:
    line = _cut(regex.sub(r"[\s\p{Cc}]+", " ", text), _QUOTED_BYTES)
    return "'" + line.replace("'", "''") + "'"


def _cut(text: str, n_bytes: int) -> str:
    return text.encode(errors="replace")[:n_bytes].decode(errors="ignore")
