"""The log of hand codes: who gave which row which codes, when, and how the row was drawn.

Nothing in it is ever deleted. An entry is stored as it was given, and is read as a `Judgement` in
the terms of any version of the codebook.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from regbayes.errors import RegBayesError
from regbayes.formats.columns import loosely
from regbayes.hand_codes.labels import AGREED
from regbayes.hand_codes.record import Judgement, Vote, is_blind, is_correction, vote
from regbayes.hand_codes.tones import TONES, Tones
from regbayes.workbench.database import Conflict, Database, as_json, now
from regbayes.workbench.versions import Answers, Facts, Version, Versions

_COLUMNS = "row, coder, author, version, codes, unjudged, how, at, tones, not_asked, is_from_file"
_VERSIONS_KEPT = 3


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
    not_asked: tuple[str, ...] = ()
    is_from_file: bool = False
    number: int = 0


class HandCodeLog:
    """The entries that count are also held in memory, since one server has the project.

    Attributes:
        revision: rises with each change.
        is_coded: by row, does some entry count?
    """

    def __init__(self, database: Database, versions: Versions) -> None:
        self._database, self._versions = database, versions
        self._completed: dict[object, Mapping[str, bool]] = {}
        self.revision = 0

    def load(self, n_rows: int) -> None:
        """Read the log, at the start and whenever the waves have changed."""
        entries, revisions = defaultdict[int, list[Entry]](list), dict[int, int]()
        is_coded = np.zeros(n_rows, bool)
        for *cells, is_undone, revision in self._database.rows(
            f"SELECT number, {_COLUMNS}, is_undone, revision FROM hand_codes ORDER BY 1"
        ):
            entry = _entry(cells)
            revisions[entry.row] = max(revision, revisions.get(entry.row, 0))
            if not is_undone:
                entries[entry.row].append(entry)
                is_coded[entry.row] = True
        self._read: dict[int, dict[int, tuple[list[Judgement], Vote]]] = {}
        self._entries, self._revisions, self.is_coded = entries, revisions, is_coded
        self.revision = max(revisions.values(), default=0)

    def drop_rows(self, span: range) -> None:
        """Take back the entries of a wave that is removed, and move the later rows up."""
        with self._database.transaction() as sql:
            gone = "UPDATE hand_codes SET row = -1, is_undone = 1 WHERE row >= ? AND row < ?"
            sql.execute(gone, (span.start, span.stop))
            sql.execute(
                "UPDATE hand_codes SET row = row - ? WHERE row >= ?", (len(span), span.stop)
            )

    def revision_of(self, row: int) -> int:
        return self._revisions.get(row, 0)

    def rows(self) -> list[int]:
        return np.flatnonzero(self.is_coded).tolist()

    def changed_since(self, revision: int) -> list[int]:
        query = "SELECT json_group_array(DISTINCT row) FROM hand_codes WHERE revision > ?"
        return [row for row in json.loads(self._database.value(query, revision)) if row >= 0]

    def entries(self, row: int) -> list[Entry]:
        """Those that were not undone, in order."""
        return list(self._entries.get(row, ()))

    def judgements(self, row: int, version: Version) -> list[Judgement]:
        """One for each of `entries`."""
        return self._reading(row, version)[0]

    def settled(self, row: int, version: Version) -> Answers:
        codes = self._reading(row, version)[1].codes
        return {x: None if codes.get(x, 0.5) == 0.5 else codes[x] == 1 for x in version.keys}

    def settled_tones(self, row: int, version: Version) -> Tones:
        return self._reading(row, version)[1].tones

    def disputed(self, row: int, version: Version) -> list[str]:
        """The concepts on which, or on whose tone, a row's coders differ."""
        return [x for x in self._reading(row, version)[1].disputed if x in version.keys]

    def by_coder(self, row: int, version: Version) -> dict[str, tuple[Entry, Vote]]:
        """Each coder's last entry and present view, by their name in a loose spelling."""
        found = defaultdict(list)
        with self._database.lock:
            for pair in zip(self.entries(row), self.judgements(row, version), strict=True):
                found[loosely(pair[0].coder)].append(pair)
        return {coder: (own[-1][0], vote([x for _, x in own])) for coder, own in found.items()}

    def to_ask(self, row: int, version: Version) -> list[str]:
        """The concepts for which a drawn row must still be coded blind."""
        blind = [x for x in self.judgements(row, version) if is_blind(x.how)]
        known = vote(blind).codes
        return [x for x in version.keys if x not in known or all(x in y.not_asked for y in blind)]

    def give(
        self,
        row: int,
        codes: Collection[str],
        author: str,
        how: str,
        version: int,
        seen: int,
        tones: Tones | None = None,
        asked: Collection[str] = (),
    ) -> None:
        """Record codes that were given in this version, if the row's revision is still `seen`.

        `asked` names the concepts that the form showed, if it did not show all.
        """
        concepts = self._versions.all[version].concepts
        if not concepts or not set(codes) <= set(asked or concepts) <= set(concepts):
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
            given = tuple(x for x in concepts if x in codes)
            left = tuple(x for x in concepts if asked and x not in asked)
            coder = AGREED if how == "settled" else author
            self.add([Entry(row, coder, author, version, given, left, how, now(), toned, left)])

    def add(self, entries: Sequence[Entry]) -> None:
        """Record entries. They are on the disk when this returns."""
        insert = f"INSERT INTO hand_codes ({_COLUMNS}, revision, is_undone) VALUES ({'?, ' * 12}0)"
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
        own = "author = ? AND is_undone = 0 AND NOT is_from_file"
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
        for rows in self._read.values():
            rows.pop(row, None)

    def _reading(self, row: int, version: Version) -> tuple[list[Judgement], Vote]:
        with self._database.lock:
            if version.number not in self._read and len(self._read) >= _VERSIONS_KEPT:
                self._read.clear()
                self._completed.clear()
            if row not in (rows := self._read.setdefault(version.number, {})):
                entries = self.entries(row)
                judgements = [self._judgement(entries, k, version) for k in range(len(entries))]
                rows[row] = judgements, vote(judgements)
            return rows[row]

    def _judgement(self, entries: list[Entry], place: int, version: Version) -> Judgement:
        """Read one of a row's entries in a version's terms.

        A merged code may take several entries to decide: the coder's own, and corrections. And a
        later one of those may overrule a part of it, which leaves this entry's answer unknown.
        """
        entry, versions = entries[place], self._versions.all

        def is_own(x: Entry) -> bool:
            return loosely(x.coder) == loosely(entry.coder)

        def read(some: Sequence[Entry]) -> Answers:
            facts = (versions[x.version].facts(x.codes, x.unjudged) for x in some)
            return version.read(reduce(Facts.then, facts, Facts()))

        def keys(x: Entry, left_out: Collection[str]) -> list[frozenset[int]]:
            return [own for name, own in versions[x.version].keys.items() if name not in left_out]

        answers, questions = read([entry]), keys(entry, entry.not_asked)
        if len(entries) > 1:
            related = [
                k for k, x in enumerate(entries) if is_own(x) or is_correction(x.how, x.coder)
            ]
            so_far = [entries[k] for k in related if k <= place]
            later = [entries[k] for k in related if k > place]
            judged = frozenset().union(*keys(entry, entry.unjudged))
            then, at_last, since = read(so_far), read([*so_far, *later]), read(later)
            for name, own in version.keys.items():
                is_overruled = since[name] is None and at_last[name] != then[name]
                answers[name] = None if is_overruled or own.isdisjoint(judged) else then[name]
            alike = (x for x in so_far if is_own(x) and is_blind(x.how) == is_blind(entry.how))
            questions = [own for x in alike for own in keys(x, x.not_asked)]

        names, key = version.names, (version.number, *answers.values())
        if key not in self._completed:
            values = np.array([answers.get(x) for x in names.names], float)
            self._completed[key] = names.known(names.completed(values))
        tones = version.read_tones(versions[entry.version], entry.tones)
        return Judgement(
            entry.row,
            entry.coder,
            self._completed[key],
            names.not_asked(version.decided_by(questions)),
            {name: tone for name, tone in tones.items() if answers[name]},
            entry.how,
            entry.at,
        )


def _cells(entry: Entry) -> tuple[object, ...]:
    lists = as_json(entry.codes), as_json(entry.unjudged)
    more = as_json(dict(entry.tones)), as_json(entry.not_asked), entry.is_from_file
    return *entry[:4], *lists, entry.how, entry.at, *more


def _entry(cells: Sequence[str]) -> Entry:
    number, row, coder, author, version, codes, unjudged, how, at, tones, not_asked, is_file = cells
    lists = tuple(json.loads(codes)), tuple(json.loads(unjudged))
    pairs, left = tuple(json.loads(tones).items()), tuple(json.loads(not_asked))
    return Entry(
        int(row),
        coder,
        author,
        int(version),
        *lists,
        how,
        at,
        pairs,
        left,
        bool(is_file),
        int(number),
    )
