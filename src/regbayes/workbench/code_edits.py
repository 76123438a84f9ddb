"""The steps that the forms share: find, rename, move and remove a code in all its statements."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import regex

from regbayes.errors import RegBayesError
from regbayes.formats.columns import loosely
from regbayes.logic import formulas as f
from regbayes.logic import statements as s
from regbayes.logic.codes import concepts_below
from regbayes.workbench.rule_text import RuleText

CODES = (s.Concept, s.Parent, s.Otherwise)
_OF_A_CODE = (*CODES, s.Define, s.Example)


def find(lines: RuleText, kind: Any, name: str | None = None) -> list[Any]:
    """The statements of a kind: those of this name, or all."""
    return [x for x in lines if isinstance(x, kind) and name in (None, getattr(x, "name", None))]


def once(items: Sequence[Any]) -> list[Any]:
    return list(dict.fromkeys(items))


def claim_name(lines: RuleText, old: str | None, typed: str, what: str = "code") -> str:
    """Check that no other code has the typed name, in any letter case, and rename `old` to it."""
    if not (name := " ".join(typed.split())):
        raise RegBayesError(f"Give the {what} a name.")
    if name == old:
        return name
    for other in (x for x in find(lines, CODES) if x.name != old):
        if loosely(other.name) == loosely(name):
            kind = "parent" if isinstance(other, s.Parent) else "code"
            raise RegBayesError(
                f"There is already a {kind} called “{other.name}”. Choose another name."
            )
    for rule in find(lines, s.Claim, name):
        lines.replace(rule, replace(rule, name=free_name(lines, f"{name} rule")))
    for statement in lines if old else ():
        lines.replace(statement, renamed(statement, str(old), name))
    return name


def free_name(lines: RuleText, words: str) -> str:
    """A name for a rule that no statement has."""
    stem = regex.sub(r"\W+", "_", words).strip("_") or "rule"
    taken = {getattr(x, "name", "") for x in lines}
    return next(x for n in count(1) if (x := stem if n == 1 else f"{stem}_{n}") not in taken)


def set_only(lines: RuleText, kind: type, name: str, new: Sequence[s.Statement]) -> None:
    """Replace a code's statements of one kind with `new`."""
    old = find(lines, kind, name)
    for place, statement in enumerate(old):
        lines.replace(statement, new[place] if place < len(new) else None)
    if extra := new[len(old) :]:
        lines.add(extra, after=find(lines, _OF_A_CODE, name)[-1])


def set_definition(lines: RuleText, name: str, text: str) -> None:
    set_only(lines, s.Define, name, [s.Define(name, text)] if text.strip() else [])


def parents_of(lines: RuleText, name: str) -> list[s.Parent]:
    return [x for x in find(lines, s.Parent) if name in x.codes]


def set_parent(lines: RuleText, name: str, typed: str) -> None:
    """Move a code into a parent, which may be new, or with a blank out of all."""
    parent, known = " ".join(typed.split()), [x.name for x in find(lines, s.Parent)]
    if parent not in known:
        parent = next((x for x in known if loosely(x) == loosely(parent)), parent)
    if parent in [x.name for x in parents_of(lines, name)]:
        return
    if parent in _with_descendants(lines, name):
        raise RegBayesError(f"“{name}” cannot go inside “{parent}”, which is a part of it.")
    if found := find(lines, s.Parent, parent):
        lines.replace(found[0], replace(found[0], codes=[*found[0].codes, name]))
    elif parent:
        lines.add([s.Parent(claim_name(lines, None, parent), name)])
    leave_parents(lines, name, parent)


def leave_parents(lines: RuleText, child: str, kept: str = "") -> None:
    """Remove a code from all its parents but `kept`, and delete any parent that is left empty."""
    while parent := next((x for x in parents_of(lines, child) if x.name != kept), None):
        if others := [x for x in parent.codes if x != child]:
            lines.replace(parent, replace(parent, codes=others))
        else:
            remove(lines, parent.name)


def _with_descendants(lines: RuleText, name: str) -> set[str]:
    """A parent and the parents below it."""
    parents = find(lines, s.Parent, name)
    below = (_with_descendants(lines, x) for parent in parents for x in parent.codes)
    return {x.name for x in parents}.union(*below)


def remove(lines: RuleText, name: str) -> None:
    for statement in find(lines, _OF_A_CODE, name):
        lines.replace(statement, None)
    leave_parents(lines, name)
    for statement in (x for x in lines if renamed(x, name, f"{name} ") != x):
        replace_if_sound(lines, statement, without(statement, name), name)


def without(statement: s.Statement, name: str) -> s.Statement | None:
    field = "codes" if hasattr(statement, "codes") else "topics"
    others = [x for x in getattr(statement, field, ()) if x != name]
    return replace(statement, **{field: others}) if others else None


def replace_if_sound(lines: RuleText, old: s.Statement, new: s.Statement | None, gone: str) -> None:
    """Replace a statement, or comment it out if it makes no sense without the code that is gone."""
    is_lone = isinstance(new, s.Frame) and len(new.codes) == 1
    is_circular = isinstance(new, s.Neighbours) and new.topic == new.other
    if new is None or (new != old and (is_lone or is_circular)):
        lines.switch_off(old, f"Switched off, since the code {gone} is gone:")
    else:
        lines.replace(old, new)


def renamed(statement: s.Statement, old: str, *new: str) -> s.Statement:
    """Rename a code in a statement. In a list, several names may take its place."""

    def rename(node: Any) -> Any:
        changes: dict[str, Any] = {}
        for field in ("codes", "topics"):
            if old in (names := getattr(node, field, ())):
                changes[field] = tuple(once([y for x in names for y in (new if x == old else [x])]))
        own = ("name",) * isinstance(node, _OF_A_CODE)
        changes |= {x: new[0] for x in (*own, "topic", "other") if getattr(node, x, None) == old}
        if isinstance(node, s.Rule):
            changes["formula"] = rename(node.formula)
        node = replace(node, **changes)
        return f.map_children(node, rename) if isinstance(node, f.Formula) else node

    return rename(statement)


def finished(lines: RuleText) -> str:
    """Return the rule text, after commenting out the statements that an edit has made pointless."""
    concepts = [x.name for x in find(lines, s.Concept)]
    for statement in [] if concepts else find(lines, s.Otherwise):
        remove(lines, statement.name)
    for statement in [] if concepts else find(lines, s.Tone | s.Frame):
        lines.switch_off(statement, "Switched off, since no code is left:")
    below = concepts_below(find(lines, s.Parent), concepts)
    tones = (x.codes or concepts for x in find(lines, s.Tone))
    toned = {x for names in tones for name in names for x in below.get(name, [name])}
    for words in find(lines, s.ToneWords):
        kept = [x for x in words.codes if not toned.isdisjoint(below.get(x, [x]))]
        if toned and (kept or not words.codes):
            lines.replace(words, replace(words, codes=kept))
        else:
            lines.switch_off(words, "Switched off, since these codes have no tone:")
    return str(lines)
