"""The code for the documents that have no other, which the rule text calls `otherwise`."""

from __future__ import annotations

from collections.abc import Container

import regex

from regbayes.errors import RegBayesError
from regbayes.formats.columns import loosely
from regbayes.logic import statements as s
from regbayes.workbench import code_edits as edits
from regbayes.workbench.rule_text import RuleText
from regbayes.workbench.versions import parsed

_OTHER = regex.compile(
    r"[\d\W]*(all )?(others?|misc|miscellaneous|(some|any|every)thing else)"
    r"(\W+(misc|miscellaneous|answers?|comments?|responses?|mentions?|(please )?specify))?\W*"
)


def means_other(name: str) -> bool:
    """Is it a name such as "Other" or "99 All other answers", which says nothing of a subject?"""
    return bool(_OTHER.fullmatch(loosely(name).replace("_", " ")))


def set_other(lines: RuleText, typed: str) -> None:
    """Add or rename the code, or with a blank remove it."""
    old = next((x.name for x in edits.find(lines, s.Otherwise)), None)
    if typed.strip():
        name = edits.claim_name(lines, old, typed)
        lines.add([s.Otherwise(name)] * (old is None))
    elif old is not None:
        edits.remove(lines, old)


def as_other(text: str, name: str) -> str:
    """Turn a concept into the `otherwise` code. It keeps only its definition."""
    lines = RuleText(text)
    if present := edits.find(lines, s.Otherwise):
        raise RegBayesError(
            f"“{present[0].name}” already takes the documents that have no other code. Rename it "
            f"under Options, or give “{name}” a name that says what it is about."
        )
    if len(edits.find(lines, s.Concept)) == 1:
        raise RegBayesError(f"“{name}” is for what the other codes leave. Add one of those first.")
    definition = " ".join(x.text for x in edits.find(lines, s.Define, name))
    edits.remove(lines, name)
    lines.add([s.Otherwise(name)])
    edits.set_definition(lines, name, definition)
    return edits.finished(lines)


def bare_other(text: str, known: Container[str]) -> str | None:
    """Find a new concept called Other or the like, with no words or examples to learn it from."""
    codebook = parsed(text)
    bare = (str(x.name) for x in codebook.concepts if codebook.is_seedless(x))
    new = (x for x in bare if x not in known and x not in codebook.examples)
    return next(filter(means_other, new), None)
