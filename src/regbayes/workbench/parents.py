"""The codebook as a tree, and what a parent's form does to it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from regbayes.errors import RegBayesError
from regbayes.logic import statements as s
from regbayes.logic.codebook import Codebook
from regbayes.workbench import code_edits as edits
from regbayes.workbench.rule_text import RuleText
from regbayes.workbench.versions import Version


class Branch(NamedTuple):
    name: str
    children: list[Branch]


class ParentForm(NamedTuple):
    name: str = ""
    definition: str = ""
    parent: str = ""
    codes: Sequence[str] = ()
    """The concepts right below it. A parent below it is moved by its own form."""

    @classmethod
    def of(cls, version: Version, name: str) -> ParentForm:
        codes = [x for x in _children(version.codebook)[name] if x in version.keys]
        return cls(name, version.definitions.get(name, ""), version.parent_of.get(name, ""), codes)


def tree(version: Version) -> list[Branch]:
    """The parents that are inside no other, and then the concepts that have no parent."""
    children = _children(version.codebook)

    def branch(name: str) -> Branch:
        return Branch(name, [branch(x) for x in children.get(name, ())])

    return [branch(x) for x in (*children, *version.keys) if x not in version.parent_of]


def with_parent(text: str, old_name: str | None, form: ParentForm) -> str:
    """Add a parent, or change the one called `old_name`. A code that leaves it moves up."""
    lines = RuleText(text)
    name = edits.claim_name(lines, old_name, form.name, "parent")
    ticked = [x.name for x in edits.find(lines, s.Concept) if x.name in form.codes]
    had = [x for parent in edits.find(lines, s.Parent, name) for x in parent.codes]
    if not ticked and not any(edits.find(lines, s.Parent, x) for x in had):
        raise RegBayesError("Tick at least one code to put in this parent.")
    if old_name is None:
        lines.add([s.Parent(name, ticked)])
    edits.set_definition(lines, name, form.definition)
    edits.set_parent(lines, name, form.parent)
    for code in (x for x in ticked if x not in had):
        edits.set_parent(lines, code, name)
        edits.leave_parents(lines, code, name)
    for code in (x for x in had if x not in ticked and edits.find(lines, s.Concept, x)):
        (own,) = edits.find(lines, s.Parent, name)
        lines.replace(own, edits.without(own, code))
        if not edits.parents_of(lines, code):
            edits.set_parent(lines, code, form.parent)
    return edits.finished(lines)


def without_parent(text: str, name: str) -> str:
    """Remove a parent alone. Its codes take its place, in its own parent and in the rules."""
    lines = RuleText(text)
    (parent,) = edits.find(lines, s.Parent, name)
    for statement in edits.find(lines, s.Parent | s.Define, name):
        lines.replace(statement, None)
    for statement in lines:
        new = edits.renamed(statement, name, *parent.codes)
        limits_it = isinstance(statement, s.Frame) and new != statement
        edits.replace_if_sound(lines, statement, None if limits_it else new, name)
    return edits.finished(lines)


def _children(codebook: Codebook) -> dict[str, list[str]]:
    parents = (x for x in codebook.statements if isinstance(x, s.Parent))
    return {str(x.name): list(map(str, x.codes)) for x in parents}
