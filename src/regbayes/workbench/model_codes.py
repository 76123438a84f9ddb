"""The project's model codes, by wave and source. They are kept apart from the hand codes.

Like those, each is stored in the version that it was given in, and is read in any other.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

import msgspec
import pandas as pd

from regbayes.hand_codes.model_codes import MODEL_COLUMN, by_source, source_column
from regbayes.workbench.database import Database, as_json
from regbayes.workbench.versions import Answers, Version, Versions

_REVISION = "model_codes_revision"


class ModelCodes:
    """The model codes in the database. Rows are numbered by wave, so a removal moves none.

    Attributes:
        revision: grows with every change.
    """

    def __init__(self, database: Database, versions: Versions) -> None:
        self._database, self._versions = database, versions
        self.revision = database.get(_REVISION, int) or 0

    def counts(self) -> dict[str, int]:
        """The documents that each source has coded."""
        query = "SELECT source, count(*) FROM model_codes GROUP BY source ORDER BY source"
        return dict(self._database.rows(query))

    def add(
        self, wave: str, source: str, version: Version, said: Mapping[int, Mapping[str, bool]]
    ) -> None:
        """Store a source's labels, each in the place of any that it gave the row before."""
        lines = [(wave, source, row, version.number, as_json(x)) for row, x in said.items()]
        self._change("REPLACE INTO model_codes VALUES (?, ?, ?, ?, ?)", lines)

    def add_table(self, wave: str, version: Version, labels: pd.DataFrame | None) -> None:
        """Store the labels of a table that `read_model_codes` gave, as `add` does."""
        with self._database.transaction():
            for source, own in by_source(labels, version.concepts).items():
                rows = own.to_dict("index").items()
                said = {k: {name: y == 1 for name, y in x.items() if y == y} for k, x in rows}
                self.add(wave, source, version, said)

    def remove(self, source: str) -> None:
        self._change("DELETE FROM model_codes WHERE source = ?", [(source,)])

    def drop_wave(self, wave: str) -> None:
        self._change("DELETE FROM model_codes WHERE wave = ?", [(wave,)])

    def labels(self, version: Version, starts: Mapping[str, int]) -> pd.DataFrame | None:
        """Return the labels as `read_model_codes` would. `starts` has each wave's first row."""

        @cache
        def read(number: int, stored: str) -> Answers:
            then, said = self._versions.all[number], msgspec.json.decode(stored)
            given = [name for name, has in said.items() if has]
            return version.read(then.facts(given, then.keys.keys() - said))

        found = defaultdict[str, dict[int, Answers]](dict)
        query = "SELECT source, wave, row, version, codes FROM model_codes ORDER BY source"
        for source, wave, row, *said in self._database.rows(query):
            if wave in starts and set((answers := read(*said)).values()) - {None}:
                found[source][starts[wave] + row] = answers
        tables = [
            pd.DataFrame(list(rows.values()), list(rows), version.concepts)
            .astype("float32")
            .set_axis([source_column(x, source) for x in version.concepts], axis=1)
            for source, rows in found.items()
        ]
        return pd.concat(tables, axis=1).sort_index() if tables else None

    def _change(self, statement: str, lines: Sequence[Sequence[object]]) -> None:
        with self._database.transaction() as sql:
            if sql.executemany(statement, lines).rowcount > 0:
                self._database.put(_REVISION, self.revision + 1)
                self.revision += 1


def labels_in(span: range, labels: pd.DataFrame | None) -> pd.DataFrame | None:
    """Keep the labels of the rows in `span`, and number those from 0."""
    if labels is None or (own := labels.loc[span.start : span.stop - 1]).empty:
        return None
    return own.set_axis(own.index - span.start).dropna(axis=1, how="all")


def model_code_table(labels: pd.DataFrame, version: Version, ids: Sequence[str]) -> pd.DataFrame:
    """A file for `--model-codes`, of the wave that has these ids."""
    tables = []
    for source, own in by_source(labels, version.concepts).items():
        who = pd.DataFrame({"id": [ids[x] for x in own.index], MODEL_COLUMN: source}, own.index)
        tables.append(pd.concat([who, own.astype("Int8")], axis=1))
    return pd.concat(tables)
