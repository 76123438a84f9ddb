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
from regbayes.hand_codes.record import BULK, Judgement, Vote, is_blind, is_correction, vote
from regbayes.hand_codes.tones import TONES, Tones
from regbayes.workbench.database import Database, EditConflict, as_json, now
from regbayes.workbench.versions import Answers, AnswersByKey, Version, Versions

_COLUMNS = "row, coder, author, version, codes, unjudged, how, at, tones, not_asked, is_from_file"
_COLUMNS += ", passage, passage_start"
_VERSIONS_KEPT = 3


class LogEntry(NamedTuple):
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
    passage: str = ""
    """The words that were selected for the code, if any."""
    passage_start: int = 0
    number: int = 0


class HandCodeLog:
    """The hand codes in the database. Those in force are also held in memory.

    Attributes:
        revision: rises with each change.
        is_coded: by row, does some entry count, other than those in bulk?
    """

    def __init__(self, database: Database, versions: Versions) -> None:
        self._database, self._versions = database, versions
        self._completed: dict[object, Mapping[str, bool]] = {}
        self._bulk_answers: dict[object, dict[str, bool]] = {}
        self.revision = 0

    def load(self, n_rows: int) -> None:
        """Read the log, at the start and whenever the waves have changed."""
        entries, revisions = defaultdict[int, list[LogEntry]](list), dict[int, int]()
        bulk, is_coded = defaultdict[int, list[LogEntry]](list), np.zeros(n_rows, bool)
        for *cells, is_undone, revision in self._database.rows(
            f"SELECT number, {_COLUMNS}, is_undone, revision FROM hand_codes ORDER BY 1"
        ):
            entry = _entry(cells)
            revisions[entry.row] = max(revision, revisions.get(entry.row, 0))
            if not is_undone:
                (bulk if entry.how == BULK else entries)[entry.row].append(entry)
                is_coded[entry.row] |= entry.how != BULK
        self._bulk = bulk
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

    def entries(self, row: int) -> list[LogEntry]:
        """List a row's entries in order, other than the undone and the bulk ones."""
        return list(self._entries.get(row, ()))

    def bulk_rows(self) -> list[int]:
        with self._database.lock:
            return sorted(row for row, own in self._bulk.items() if own)

    def bulk_entries(self, row: int) -> list[LogEntry]:
        return list(self._bulk.get(row, ()))

    def in_bulk(self, row: int, version: Version) -> dict[str, bool]:
        """The concepts that a row was given or denied as one of a selection."""
        said = tuple((x.version, x.codes, x.unjudged) for x in self.bulk_entries(row))
        if (key := (version.number, said)) not in self._bulk_answers:
            facts = (self._versions.all[number].facts(*own) for number, *own in said)
            answers = version.read(reduce(AnswersByKey.then, facts, AnswersByKey()))
            self._bulk_answers[key] = {x: y for x, y in answers.items() if y is not None}
        return self._bulk_answers[key]

    def fixed(self, row: int, version: Version) -> dict[str, bool]:
        """The concepts that people have decided for a row: by itself, or else in bulk."""
        settled = self.settled(row, version) if self.is_coded[row] else {}
        return self.in_bulk(row, version) | {x: y for x, y in settled.items() if y is not None}

    def judgements(self, row: int, version: Version) -> list[Judgement]:
        """Read each of a row's `entries` as a judgement in this version's terms."""
        return self._reading(row, version)[0]

    def settled(self, row: int, version: Version) -> Answers:
        codes = self._reading(row, version)[1].codes
        return {x: None if codes.get(x, 0.5) == 0.5 else codes[x] == 1 for x in version.keys}

    def settled_tones(self, row: int, version: Version) -> Tones:
        return self._reading(row, version)[1].tones

    def disputed(self, row: int, version: Version) -> list[str]:
        """The concepts on which, or on whose tone, a row's coders differ."""
        return [x for x in self._reading(row, version)[1].disputed if x in version.keys]

    def by_coder(self, row: int, version: Version) -> dict[str, tuple[LogEntry, Vote]]:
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
                raise EditConflict(
                    "Nothing was saved: this document was coded in another tab after this page "
                    "was opened. Save again to go ahead."
                )
            given = tuple(x for x in concepts if x in codes)
            left = tuple(x for x in concepts if asked and x not in asked)
            coder = AGREED if how == "settled" else author
            self.add([LogEntry(row, coder, author, version, given, left, how, now(), toned, left)])

    def add(self, entries: Sequence[LogEntry]) -> list[int]:
        """Record entries as one step, and return their numbers once they are on the disk."""
        insert = f"INSERT INTO hand_codes ({_COLUMNS}, revision, is_undone) VALUES ({'?, ' * 14}0)"
        with self._database.lock:
            with self._database.transaction() as sql:
                numbers = [
                    sql.execute(insert, (*_cells(x), self.revision + 1)).lastrowid for x in entries
                ]
            self.revision += bool(entries)
            for entry, number in zip(entries, numbers, strict=True):
                self._kept_with(entry).append(entry._replace(number=number or 0))
                self._note_change(entry.row)
        return [x or 0 for x in numbers]

    def last_of(self, author: str) -> LogEntry | None:
        """This person's last entry for a single document."""
        own = f"author = ? AND is_undone = 0 AND NOT is_from_file AND how != '{BULK}'"
        query = f"SELECT number, {_COLUMNS} FROM hand_codes WHERE {own} ORDER BY 1 DESC LIMIT 1"
        found = self._database.rows(query, author)
        return _entry(found[0]) if found else None

    def step(self, number: int) -> list[LogEntry]:
        """The entries that were saved together with this one, unless they were undone."""
        own = "SELECT revision FROM hand_codes WHERE number = ? AND NOT is_from_file"
        query = f"SELECT number, {_COLUMNS} FROM hand_codes WHERE revision = ({own})"
        return list(map(_entry, self._database.rows(f"{query} AND is_undone = 0", number)))

    def undo(self, author: str, number: int) -> LogEntry:
        """Take back one of this person's steps, unless they have coded its document again."""
        with self._database.lock:
            if not (step := self.step(number)) or step[0].author != author:
                raise EditConflict("Nothing was undone: that step has been taken back already.")
            own = (x for x in self.entries(step[0].row) if x.author == author)
            if step[0].how != BULK and any(x.number > number and not x.is_from_file for x in own):
                raise EditConflict("Nothing was undone: you have coded that document again since.")
            self.take_back(step)
        return step[0]

    def take_back(self, entries: Sequence[LogEntry]) -> None:
        with self._database.lock:
            with self._database.transaction() as sql:
                update = "UPDATE hand_codes SET is_undone = 1, revision = ? WHERE number = ?"
                sql.executemany(update, [(self.revision + 1, x.number) for x in entries])
            self.revision += 1
            for entry in entries:
                self._kept_with(entry).remove(entry)
                self._note_change(entry.row)

    def _kept_with(self, entry: LogEntry) -> list[LogEntry]:
        return (self._bulk if entry.how == BULK else self._entries)[entry.row]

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

    def _judgement(self, entries: list[LogEntry], place: int, version: Version) -> Judgement:
        """Read one of a row's entries in a version's terms.

        A merged code may take several entries to decide: the coder's own, and corrections. And a
        later one of those may overrule a part of it, which leaves this entry's answer unknown.
        """
        entry, versions = entries[place], self._versions.all

        def is_own(x: LogEntry) -> bool:
            return loosely(x.coder) == loosely(entry.coder)

        def read(some: Sequence[LogEntry]) -> Answers:
            facts = (versions[x.version].facts(x.codes, x.unjudged) for x in some)
            return version.read(reduce(AnswersByKey.then, facts, AnswersByKey()))

        def keys(x: LogEntry, left_out: Collection[str]) -> list[frozenset[int]]:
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


def _cells(entry: LogEntry) -> tuple[object, ...]:
    lists = as_json(entry.codes), as_json(entry.unjudged)
    more = as_json(dict(entry.tones)), as_json(entry.not_asked), entry.is_from_file
    return *entry[:4], *lists, entry.how, entry.at, *more, entry.passage, entry.passage_start


def _entry(cells: Sequence[str]) -> LogEntry:
    number, row, coder, author, version, codes, unjudged, how, at, *more = cells
    tones, not_asked, is_file, passage, passage_start = more
    lists = tuple(json.loads(codes)), tuple(json.loads(unjudged))
    pairs, left = tuple(json.loads(tones).items()), tuple(json.loads(not_asked))
    return LogEntry(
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
        passage,
        int(passage_start),
        int(number),
    )
