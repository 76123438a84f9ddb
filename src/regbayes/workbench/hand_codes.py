"""The log of hand codes: who gave which row which codes, when, and how the row was drawn.

Nothing in it is ever deleted. A coder's latest entry for a row counts, unless it was undone.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from regbayes._types import Bools
from regbayes.errors import RegBayesError
from regbayes.formats.columns import loosely
from regbayes.hand_codes.labels import AGREED
from regbayes.hand_codes.tones import TONES, Tones, settled_tones
from regbayes.workbench.database import Conflict, Database, as_json, now
from regbayes.workbench.versions import Judgement, Version, Versions

HOW = {
    "sample": "drawn at random",
    "unsure": "picked as least sure",
    "second": "second opinion",
    "chosen": "chosen while reading",
    "settled": "settled a disagreement",
    "file": "read from a file",
}
_COLUMNS = "row, coder, author, version, codes, unjudged, how, at, tones"


class Entry(NamedTuple):
    row: int
    coder: str
    """The author, or `AGREED` for an entry that settles a disagreement."""
    author: str
    version: int
    codes: tuple[str, ...]
    unjudged: tuple[str, ...]
    how: str
    at: str
    tones: tuple[tuple[str, str], ...] = ()
    """Pairs of one of `codes` and its tone."""
    number: int = 0


class HandCodeLog:
    """The entries that count are also held in memory, since one server has the project.

    Attributes:
        revision: rises with each change.
        is_coded: by row, does some entry count?
    """

    def __init__(self, database: Database, versions: Versions, n_rows: int) -> None:
        self._database, self._versions = database, versions
        self._entries: dict[int, list[Entry]] = defaultdict(list)
        self._revisions: dict[int, int] = {}
        self._judgements: dict[tuple[object, ...], Judgement] = {}
        self.is_coded: Bools = np.zeros(n_rows, bool)
        for *cells, is_undone, revision in database.rows(
            f"SELECT number, {_COLUMNS}, is_undone, revision FROM hand_codes ORDER BY 1"
        ):
            entry = _entry(cells)
            self._revisions[entry.row] = max(revision, self.revision_of(entry.row))
            if not is_undone:
                self._entries[entry.row].append(entry)
                self.is_coded[entry.row] = True
        self.revision = max(self._revisions.values(), default=0)

    def revision_of(self, row: int) -> int:
        return self._revisions.get(row, 0)

    def rows(self) -> list[int]:
        return np.flatnonzero(self.is_coded).tolist()

    def changed_since(self, revision: int) -> list[int]:
        query = "SELECT json_group_array(DISTINCT row) FROM hand_codes WHERE revision > ?"
        return json.loads(self._database.value(query, revision))

    def by_coder(self, row: int) -> dict[str, Entry]:
        """The entries that count, by the coder's name in a loose spelling."""
        return {loosely(x.coder): x for x in self._entries.get(row, ())}

    def judgement(self, entry: Entry, version: Version) -> Judgement:
        key = version.number, entry.version, entry.codes, entry.unjudged
        if key not in self._judgements:
            given_in = self._versions.all[entry.version]
            self._judgements[key] = version.read(given_in, entry.codes, entry.unjudged)
        return self._judgements[key]

    def settled(self, row: int, version: Version) -> Judgement:
        """What was agreed, or else what most coders say, as in a file of hand codes."""
        said = {coder: self.judgement(x, version) for coder, x in self.by_coder(row).items()}
        if len(said) == 1:
            return next(iter(said.values()))
        agreed, settled = said.pop(AGREED, {}), Judgement()
        for name in version.concepts:
            lead = sum({True: 1, False: -1, None: 0}[x[name]] for x in said.values())
            by_most = lead > 0 if lead else None
            settled[name] = by_most if agreed.get(name) is None else agreed[name]
        return settled

    def tones(self, entry: Entry, version: Version) -> Tones:
        return version.read_tones(self._versions.all[entry.version], entry.tones)

    def settled_tones(self, row: int, version: Version) -> Tones:
        return settled_tones({x: self.tones(own, version) for x, own in self.by_coder(row).items()})

    def disputed(self, row: int, version: Version) -> list[str]:
        """The codes on which a row's coders differ, and have not agreed."""
        if len(entries := self.by_coder(row)) < 2:
            return []
        said = {coder: self.judgement(x, version) for coder, x in entries.items()}
        agreed = said.pop(AGREED, {})
        is_split = {
            name: {True, False} <= {x[name] for x in said.values()} for name in version.keys
        }
        return [name for name in version.keys if is_split[name] and agreed.get(name) is None]

    def give(
        self,
        row: int,
        codes: Collection[str],
        author: str,
        how: str,
        version: int,
        seen: int,
        tones: Tones | None = None,
    ) -> None:
        """Record codes that were given in this version, if the row's revision is still `seen`."""
        concepts = self._versions.all[version].concepts
        if not concepts or not set(codes) <= set(concepts):
            raise RegBayesError("Those are not codes of this codebook. Open the page again.")
        toned = tuple((x, tone) for x, tone in (tones or {}).items() if tone and x in codes)
        if any(tone not in TONES for _, tone in toned):
            raise RegBayesError(f"A tone is one of {', '.join(TONES)}. Open the page again.")
        with self._database.lock:
            if seen != self.revision_of(row):
                raise Conflict(
                    "Nothing was saved: this document was coded in another tab after this page "
                    "was opened. Save again to go ahead."
                )
            is_agreed = how == "settled" or (how == "chosen" and AGREED in self.by_coder(row))
            given, coder = tuple(x for x in concepts if x in codes), AGREED if is_agreed else author
            self.add([Entry(row, coder, author, version, given, (), how, now(), toned)])

    def add(self, entries: Sequence[Entry]) -> None:
        """Record entries. They are on the disk when this returns."""
        insert = f"INSERT INTO hand_codes ({_COLUMNS}, revision, is_undone) VALUES ({'?, ' * 10}0)"
        with self._database.lock:
            with self._database.transaction() as sql:
                numbers = [
                    sql.execute(insert, (*_cells(x), self.revision + 1)).lastrowid for x in entries
                ]
            self.revision += bool(entries)
            for entry, number in zip(entries, numbers, strict=True):
                self._entries[entry.row].append(entry._replace(number=number or 0))
                self._note_change(entry.row)

    def last_of(self, author: str) -> Entry | None:
        """The entry that this person's undo would take back."""
        own = "author = ? AND is_undone = 0 AND how != 'file'"
        query = f"SELECT number, {_COLUMNS} FROM hand_codes WHERE {own} ORDER BY 1 DESC LIMIT 1"
        found = self._database.rows(query, author)
        return _entry(found[0]) if found else None

    def undo(self, author: str, number: int) -> Entry:
        with self._database.lock:
            if (entry := self.last_of(author)) is None or entry.number != number:
                raise Conflict("Nothing was undone: your last step was taken in another tab.")
            with self._database.transaction() as sql:
                update = "UPDATE hand_codes SET is_undone = 1, revision = ? WHERE number = ?"
                sql.execute(update, (self.revision + 1, number))
            self.revision += 1
            self._entries[entry.row] = [x for x in self._entries[entry.row] if x != entry]
            self._note_change(entry.row)
        return entry

    def _note_change(self, row: int) -> None:
        self._revisions[row], self.is_coded[row] = self.revision, bool(self._entries[row])


def _cells(entry: Entry) -> tuple[object, ...]:
    lists = as_json(entry.codes), as_json(entry.unjudged)
    return *entry[:4], *lists, entry.how, entry.at, as_json(dict(entry.tones))


def _entry(cells: Sequence[str]) -> Entry:
    number, row, coder, author, version, codes, unjudged, how, at, tones = cells
    lists = tuple(json.loads(codes)), tuple(json.loads(unjudged))
    pairs = tuple(json.loads(tones).items())
    return Entry(int(row), coder, author, int(version), *lists, how, at, pairs, int(number))
