"""Convert a codebook in any form (text, a file, a mapping, statements) to rule text."""

from __future__ import annotations

import os
import textwrap
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import regex

from regbayes.errors import RegBayesError, RegBayesWarning, RuleError, listing
from regbayes.formats.codebook_file import flattened, read_codebook_file, theme_records
from regbayes.formats.codebook_table import Concepts, concepts_of_records
from regbayes.formats.columns import loosely
from regbayes.logic import formulas as f
from regbayes.logic import statements as s
from regbayes.logic.parser import MAX_DEPTH
from regbayes.logic.printer import show_statement
from regbayes.logic.typography import unix_lines


def rule_text(rules: Any) -> tuple[str, str]:
    """Return a codebook's rule text, and the name of its source for error messages."""
    if rules is None:
        return "", ""
    if isinstance(rules, os.PathLike) or (isinstance(rules, str) and _looks_like_path(rules)):
        found = read_codebook_file(Path(rules))
        if isinstance(found, str):
            return unix_lines(found), Path(rules).name
        return _concept_text(found), f"{Path(rules).name} as rules"
    if isinstance(rules, str):
        return textwrap.dedent(unix_lines(rules)), ""
    if isinstance(rules, pd.DataFrame):
        return _concept_text(concepts_of_records(rules.to_dict("records"), "rules")), ""
    if records := theme_records(rules, "rules"):
        return _concept_text(concepts_of_records(records, "rules")), ""
    if isinstance(rules, Mapping):
        return _concept_text(flattened(rules, "rules")), ""
    items = list(rules) if isinstance(rules, Iterable) else [rules]
    for item in items:
        if not isinstance(item, str | s.Statement):
            raise RegBayesError(
                "rules must be rule text, a path, a mapping of concepts to words, or a list of "
                f"statements, but {item!r} is a {type(item).__name__}."
            )
    try:
        return "\n".join(x if isinstance(x, str) else show_statement(x) for x in items), ""
    except RecursionError:
        raise RuleError(
            f"A formula is nested over {MAX_DEPTH} deep. Split it into rules."
        ) from None


def _concept_text(concepts: Concepts) -> str:
    """Write a mapping of concepts as rule text.

    A mapping declares no word lists, so a word may start with a dollar sign.
    """

    def entry(word: Any) -> Any:
        return f.Term(word, "literal") if isinstance(word, str) and word.startswith("$") else word

    children = _children(concepts)
    statements: list[s.Statement] = []
    for name, found in concepts.items():
        if name not in children:
            statements.append(s.Concept(name, list(map(entry, found.words))))
        if found.definition:
            statements.append(s.Define(name, " ".join(found.definition)))
        statements += [s.Example(name, text) for text in found.examples]
    statements += [s.Parent(name, codes) for name, codes in children.items()]
    if toned := [name for name, found in concepts.items() if found.has_tone]:
        statements.append(s.Tone(toned))
    return "\n".join(map(show_statement, statements))


def _children(concepts: Concepts) -> dict[str, list[str]]:
    """The entries directly below each parent. An entry with words of its own stays a concept."""
    spelling = {loosely(name): name for name in concepts}
    children: dict[str, list[str]] = {}
    for name, found in concepts.items():
        for typed in found.parents:
            parent = typed if typed in concepts else spelling.setdefault(loosely(typed), typed)
            children.setdefault(parent, []).append(name)
    if seeded := [name for name in children if name in concepts and concepts[name].words]:
        warnings.warn(
            f"These have words of their own, and so are read as concepts and not as parents: "
            f"{listing(seeded)}. To make one a parent, move its words to a concept below it.",
            RegBayesWarning,
            stacklevel=2,
        )
    return {name: list(dict.fromkeys(x)) for name, x in children.items() if name not in seeded}


def _looks_like_path(rules: str) -> bool:
    """Is the string a file's path? Rule text has several lines, or a keyword and more."""
    if "\n" in rules or not rules.strip() or rules.lstrip().startswith("#"):
        return False
    if os.path.isfile(rules):  # noqa: PTH113  # unlike Path's, this never raises
        return True
    return not regex.search(r"\s", rules) or bool(regex.fullmatch(r"(\w:)?[^:,]*\.\w+", rules))
