"""Read raters' beliefs from a table: long (rule, rater, belief), or wide in either direction."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import regex

from regbayes.errors import RegBayesError, did_you_mean, listing
from regbayes.formats.columns import NO_VALUE, cell_text, column_position, loosely
from regbayes.formats.tables import read_table

Beliefs: TypeAlias = dict[str, dict[str, float]]
"""By rule, and then by rater."""


def read_beliefs(given: Any, rules: Sequence[str]) -> Beliefs:
    """Read beliefs in `rules` from a path, a DataFrame, a mapping by rule, or a list of those."""
    beliefs: Beliefs = {}
    parts = [] if given is None else given if isinstance(given, list | tuple) else [given]
    for place, part in enumerate(parts):
        source = str(part) if isinstance(part, str | os.PathLike) else "beliefs"
        entries = list(_entries(part, source, rules))
        if not entries and not isinstance(part, Mapping):
            raise RegBayesError(f"{source} holds no beliefs.")
        for rule, rater, cell in entries:
            if cell_text(cell).strip().lower() in NO_VALUE:
                continue
            if column_position(_unguarded(rule), rules) is not None:
                rule = _unguarded(rule)
            if (position := column_position(rule, rules)) is None:
                remedy = did_you_mean(rule, rules) or f" Its rules are {listing(rules) or 'none'}."
                raise RegBayesError(
                    f"{source} rates '{rule}', which is not in the codebook.{remedy}"
                )
            panel = beliefs.setdefault(rules[position], {})
            rater = _unguarded(rater)
            rater = rater or f"rater {len(panel) + 1}" + f" of table {place + 1}" * (len(parts) > 1)
            if rater in panel:
                raise RegBayesError(f"{source}: '{rater}' rates '{rule}' twice. Keep one belief.")
            panel[rater] = _belief(cell, f"{source}: the belief of '{rater}' in '{rule}'")
    return beliefs


def _unguarded(name: str) -> str:
    """Remove the apostrophe that the rating page adds to keep a name text in a spreadsheet."""
    return regex.sub(r"^'(?=\s*[=+\-@'0-9])", "", name)


def _entries(given: Any, source: str, rules: Sequence[str]) -> Iterator[tuple[str, str, Any]]:
    """Yield (rule, rater, cell), with "" for a rater without a name."""
    if isinstance(given, Mapping):
        for rule, panel in given.items():
            if isinstance(panel, Mapping):
                yield from ((str(rule), str(rater), cell) for rater, cell in panel.items())
            else:
                cells = panel if pd.api.types.is_list_like(panel) else [panel]
                yield from ((str(rule), "", cell) for cell in cells)
    elif isinstance(given, pd.DataFrame):
        has_labels = not pd.api.types.is_integer_dtype(given.index)
        yield from _table_entries(given.reset_index() if has_labels else given, source, rules)
    elif isinstance(given, str | os.PathLike):
        headings = {"rule", "rater", *map(loosely, rules)}

        def is_header(cells: list[str]) -> bool:
            has_number = any(regex.fullmatch(r"\s*[01]?[.,]?\d+%?\s*", x) for x in cells)
            is_named = "rule" in map(loosely, cells) or not has_number
            return len(cells) > 1 and is_named and not headings.isdisjoint(map(loosely, cells))

        yield from _table_entries(
            read_table(Path(given), "table of beliefs", is_header), source, rules
        )
    else:
        raise RegBayesError(f"beliefs must be a path, a DataFrame or a mapping, not {given!r:.60}.")


def _table_entries(
    table: pd.DataFrame, source: str, rules: Sequence[str]
) -> Iterator[tuple[str, str, Any]]:
    names = [str(name) for name in table.columns]
    rows = [[cell_text(cell).strip() for cell in row] for row in table.astype(object).to_numpy()]
    rule, rater, belief = (column_position(x, names) for x in ("rule", "rater", "belief"))
    rated = [k for k, name in enumerate(names) if column_position(name, rules) is not None]
    if rule is None and not rated and rows and column_position(rows[0][0], rules) is not None:
        rule = 0

    if rule is not None and belief is not None:
        yield from ((x[rule], "" if rater is None else x[rater], x[belief]) for x in rows)
    elif rule is not None and rater is None:
        others = [k for k in range(len(names)) if k != rule]
        yield from ((row[rule], names[k], row[k]) for row in rows for k in others)
    elif rule is None and (rated or rater is not None):
        rater = 0 if rater is None and 0 not in rated else rater
        others = [k for k in range(len(names)) if k != rater]
        yield from (
            (names[k], "" if rater is None else x[rater], x[k]) for x in rows for k in others
        )
    else:
        raise RegBayesError(
            f"{source} needs the columns rule, rater and belief; or 'rule' and a column per rater; "
            f"or 'rater' and a column per rule. It has {listing(names) or 'none'}."
        )


def _belief(cell: Any, what: str) -> float:
    """Parse a share or a percentage. It is at most 1, so a comma can only be a decimal comma."""
    text = cell_text(cell).strip()
    try:
        value = float(text.replace(",", ".").removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        value = -1
    if not 0 <= value <= 1:
        raise RegBayesError(
            f"{what} is '{text:.40}'. Write a share from 0 to 1, such as 0.9 or 90%."
        )
    return value
