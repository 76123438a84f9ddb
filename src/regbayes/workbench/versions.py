"""Every version of the codebook, and which of their concepts are the same.

A concept has a set of keys. A new one gets a new key, a renamed one keeps its keys, and a merged
one has those of both. Hand codes are stored as they were given, and are read in any other version
through the keys. So no edit rewrites a hand code, and restoring a version brings them all back.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import NamedTuple, TypeAlias

from regbayes.constraints.documents.rules import check_satisfiable
from regbayes.errors import RuleError
from regbayes.hand_codes.names import CodeNames
from regbayes.hand_codes.tones import Tones, combined
from regbayes.logic.codebook import Codebook
from regbayes.logic.statements import Define, Parent
from regbayes.logic.typography import unix_lines
from regbayes.workbench.database import Database, EditConflict, as_json, now

Keys: TypeAlias = dict[str, frozenset[int]]
Answers: TypeAlias = dict[str, bool | None]
"""For each concept: has the document this code? None if that was not judged."""


class AnswersByKey(NamedTuple):
    """What answers say of a document, in keys, so that any version can read it."""

    given: frozenset[frozenset[int]] = frozenset()
    """The document has at least one key of each of these sets."""
    denied: frozenset[int] = frozenset()

    def then(self, later: AnswersByKey) -> AnswersByKey:
        """Add later answers, which overrule these where they differ."""
        kept = frozenset(x for x in self.given if x.isdisjoint(later.denied))
        new = (x for x in later.given if not any(old <= x for old in kept))
        return AnswersByKey(kept | later.given, self.denied.difference(*new) | later.denied)


@dataclass(frozen=True, eq=False)
class Version:
    number: int
    text: str
    keys: Keys
    note: str
    author: str
    at: str
    before: Version | None = field(default=None, repr=False)

    @cached_property
    def codebook(self) -> Codebook:
        return parsed(self.text)

    @property
    def concepts(self) -> list[str]:
        return list(self.keys)

    @cached_property
    def definitions(self) -> dict[str, str]:
        """Of all the codes that have one, parents too."""
        return {str(x.name): x.text for x in self.codebook.statements if isinstance(x, Define)}

    @cached_property
    def parent_of(self) -> dict[str, str]:
        parents = (x for x in reversed(self.codebook.statements) if isinstance(x, Parent))
        return {str(child): str(parent.name) for parent in parents for child in parent.codes}

    @cached_property
    def families(self) -> dict[str, list[str]]:
        """The concepts under each parent, and last those that have none, under ""."""
        families: dict[str, list[str]] = {}
        for name in sorted(self.concepts, key=lambda name: name not in self.parent_of):
            families.setdefault(self.parent_of.get(name, ""), []).append(name)
        return families

    @cached_property
    def names(self) -> CodeNames:
        return CodeNames.of(self.codebook)

    def wider_names(self, then: Version) -> dict[str, str]:
        """Map an earlier version's parents and `otherwise` code to their names in this one."""
        names, later = {x: x for x in self.codebook.code_names if x not in self.keys}, self
        while later.before is not None and later.number > then.number:
            names |= {old: names.pop(x) for x, old in later._wider_renamed.items() if x in names}
            later = later.before
        return {x: names[x] for x in then.codebook.code_names if x in names and x not in then.keys}

    @cached_property
    def _wider_renamed(self) -> dict[str, str]:
        """The earlier name of each parent or `otherwise` code that this version renamed."""

        def only_in(own: Version, other: Version) -> dict[str, frozenset[int]]:
            """Map the codes that only `own` has to their concepts' keys; `otherwise` gets 0."""
            book = own.codebook
            return {
                name: frozenset(k for x in book.parents.get(name, ()) for k in own.keys[x])
                or frozenset([0])
                for name in book.code_names
                if name not in own.keys and name not in other.codebook.code_names
            }

        before = self.before or self
        gone = {keys: name for name, keys in only_in(before, self).items()}
        return {x: gone.pop(keys) for x, keys in only_in(self, before).items() if keys in gone}

    def facts(self, codes: Collection[str], unjudged: Collection[str] = ()) -> AnswersByKey:
        """Express in keys that a document has these codes, and no other that was judged."""
        denied = (own for x, own in self.keys.items() if x not in codes and x not in unjudged)
        return AnswersByKey(frozenset(self.keys[x] for x in codes), frozenset[int]().union(*denied))

    def read(self, facts: AnswersByKey) -> Answers:
        given, denied = facts
        return {
            name: True if any(x <= own for x in given) else False if own <= denied else None
            for name, own in self.keys.items()
        }

    def decided_by(self, questions: Collection[frozenset[int]]) -> list[str]:
        """The concepts that any answers to questions about these sets of keys would decide."""
        return [
            name
            for name, own in self.keys.items()
            if own == frozenset().union(*(x for x in questions if x <= own))
        ]

    def read_tones(self, other: Version, tones: Iterable[tuple[str, str]]) -> Tones:
        """Translate tones that were given in another version to this one's concepts."""
        keys = self.keys.items()
        return combined(
            (x, tone) for name, tone in tones for x, own in keys if other.keys[name] <= own
        )


class Versions:
    """The versions of the codebook. Version 0 is the empty one."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.all = [Version(0, "", {}, "", "", "")]
        stored = database.rows("SELECT * FROM versions ORDER BY number")
        for number, text, keys, note, author, at in stored:
            own = {name: frozenset(x) for name, x in json.loads(keys).items()}
            self.all.append(Version(number, text, own, note, author, at, self.current))

    @property
    def current(self) -> Version:
        return self.all[-1]

    def save(
        self,
        text: str,
        seen: int,
        note: str,
        author: str,
        made_from: Mapping[str, Sequence[str]] | None = None,
    ) -> Version:
        """Check a codebook and make it the current one, if version `seen` still is.

        `made_from` names the present concepts that a renamed or merged one continues.
        """
        text, codebook = unix_lines(text), checked(text)
        with self._database.lock:
            self.check_seen(seen)
            if text.strip() == self.current.text.strip():
                return self.current
            made_from = made_from or _renamed(self.current.codebook, codebook)
            return self._add(text, self._keys(codebook, made_from), note, author)

    def restore(self, number: int, seen: int, author: str) -> Version:
        with self._database.lock:
            self.check_seen(seen)
            old = self.all[number]
            return self._add(old.text, old.keys, f"Restored version {number}", author)

    def check_seen(self, seen: int) -> None:
        if seen != (now := self.current).number:
            raise EditConflict(
                f"Nothing was saved: the codebook has changed since this page was opened "
                f"({now.author}: {now.note}). Look at that change, or save again to go ahead."
            )

    def _keys(self, codebook: Codebook, made_from: Mapping[str, Sequence[str]]) -> Keys:
        names, present = [str(x.name) for x in codebook.concepts], self.current.keys
        keys = {x: frozenset().union(*(present[y] for y in own)) for x, own in made_from.items()}
        fresh = count(1 + max((max(x) for v in self.all for x in v.keys.values()), default=0))
        for name in sorted(names, key=lambda name: name not in present):
            if name not in keys:
                last = next((v.keys[name] for v in reversed(self.all) if name in v.keys), None)
                is_free = last and all(map(last.isdisjoint, keys.values()))
                keys[name] = last if last and is_free else frozenset([next(fresh)])
        return {name: keys[name] for name in names}

    def _add(self, text: str, keys: Keys, note: str, author: str) -> Version:
        version = Version(len(self.all), text, keys, note, author, now(), self.current)
        with self._database.transaction() as sql:
            row = version.number, text, as_json(keys), note, author, version.at
            sql.execute("INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?)", row)
        self.all.append(version)
        return version


@contextmanager
def without_excerpt() -> Iterator[None]:
    """Raise errors in rule text with their reason alone, since a form shows no such text."""
    try:
        yield
    except RuleError as error:
        raise RuleError(error.reason, error.line, error.column) from None


def parsed(text: str) -> Codebook:
    """Parse rule text, and never take it for the path of a file."""
    with without_excerpt():
        return Codebook([unix_lines(text)])


def checked(text: str) -> Codebook:
    """Read rule text, and refuse rules that no set of codes can meet."""
    with without_excerpt():
        check_satisfiable(codebook := parsed(text))
    return codebook


def _renamed(old: Codebook, new: Codebook) -> dict[str, list[str]]:
    """Match each new concept to the one deleted concept that had its words or its definition."""

    def marks(codebook: Codebook, other: Codebook) -> dict[str, set[object]]:
        return {
            str(x.name): set(filter(None, [x.words, codebook.definitions.get(x.name)]))
            for x in codebook.concepts
            if x.name not in other.code_names
        }

    gone, found = marks(old, new), {}
    for name, own in marks(new, old).items():
        if len(alike := [x for x in gone if gone[x] & own]) == 1:
            found[name] = alike
            del gone[alike[0]]
    return found
