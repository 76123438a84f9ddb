"""Read the word lists of LIWC and WordStat as concepts."""

from __future__ import annotations

import warnings
from pathlib import Path

import regex

from regbayes.errors import RegBayesError, RegBayesWarning, listing
from regbayes.formats.codebook_table import Concepts, Entry
from regbayes.formats.columns import column_position
from regbayes.formats.tables import read_rows

_LIWC_CATEGORY = regex.compile(r"(\d+)\s+(.+?)(?:\s+\(.*\))?")
_LIWC_WORD = regex.compile(r"(.+?)[\s,]+(\d[\d\s,]*)")
_LIWC_CONDITION = regex.compile(r"\(\d[\d ]*\)|<\w+>|\(\w+\)")
"""An entry that counts only beside certain other words."""
_LIWC_MARK = regex.compile(r"[Xx]|-?[\d.,]*[1-9][\d.,]*")
"""A cross, or a weight other than 0."""
_WORDSTAT_WORD = regex.compile(r"(.+?)\s*\(-?\d+(?:[.,]\d+)?\)")
_WORDSTAT_PATTERN = regex.compile(r"^@\S+\s+\[|\[.+\]|#")
"""A rule of proximity, a set of letters, or any digit."""


def read_liwc(text: str, path: Path) -> Concepts:
    """Read a `.dic` file: numbered categories between two `%`, then words with their numbers."""
    names: dict[int, str] = {}
    words: dict[int, list[str]] = {}
    n_marks, unread = 0, []
    for number, line in enumerate((x.strip() for x in text.splitlines()), 1):
        if line.rstrip(",;") == "%":
            n_marks += 1
        elif not line or n_marks == 0:
            continue
        elif n_marks == 1 and (category := _LIWC_CATEGORY.fullmatch(line)):
            names[int(category[1])] = " ".join(category[2].split())
        elif n_marks > 1 and _LIWC_CONDITION.search(line):
            unread.append(line.split("\t")[0])
        elif n_marks > 1 and (entry := _liwc_entry(line)):
            for key in entry[1]:
                if key not in names:
                    raise RegBayesError(f"{path}, line {number}: there is no category {key} above.")
                words.setdefault(key, []).append(entry[0])
        else:
            form = "a number and a name" if n_marks == 1 else "a word and its categories' numbers"
            raise RegBayesError(f"{path}, line {number}: '{line:.40}' should be {form}.")
    if n_marks < 2:
        raise RegBayesError(
            f"{path} is not a LIWC dictionary, which lists its categories between two lines of %."
        )
    return _concepts([(name, words.get(key, [])) for key, name in names.items()], unread, path)


def _liwc_entry(line: str) -> tuple[str, list[int]] | None:
    """Split a line at its first tab, since a phrase may end in a number, or else at its numbers."""
    if found := regex.fullmatch(r"([^\t]+)\t([\d\s,]+)", line) or _LIWC_WORD.fullmatch(line):
        return found[1], list(map(int, regex.findall(r"\d+", found[2])))
    return None


def read_liwc_table(path: Path) -> Concepts:
    """Read a `.dicx` file: a row per word, with a mark in the column of each of its categories."""
    header, *body = [x.cells for x in read_rows(path, "codebook", _has_terms)] or [[]]
    if (key := column_position("DicTerm", header)) is None:
        raise RegBayesError(f"{path} is not a LIWC dictionary, which has a column 'DicTerm'.")
    rows = [row + [""] * len(header) for row in body]
    marked = [
        (name.strip(), [row[key] for row in rows if _LIWC_MARK.fullmatch(row[k].strip())])
        for k, name in enumerate(header)
        if k != key and name.strip()
    ]
    return _concepts(marked, [], path)


def _has_terms(cells: list[str]) -> bool:
    return column_position("DicTerm", cells) is not None


def read_wordstat(text: str, path: Path) -> Concepts:
    """Read a `.cat` file: an outline of categories, which are joined with dots, and their words.

    A word has a weight, such as `(1)`. In a file without any, a word has no line below it.
    """
    lines = [(number, x.rstrip()) for number, x in enumerate(text.splitlines(), 1) if x.strip()]
    indents = [len(x.expandtabs()) - len(x.expandtabs().lstrip()) for _, x in lines] + [0]
    has_weights = any(_WORDSTAT_WORD.fullmatch(x) for _, x in lines)
    words: dict[str, list[str]] = {}
    above: list[tuple[int, str]] = []
    unread = []
    for k, (number, line) in enumerate(lines):
        above = [x for x in above if x[0] < indents[k]]
        weighted, line = _WORDSTAT_WORD.fullmatch(line.strip()), line.strip()
        if indents[k + 1] > indents[k] or (not weighted and (has_weights or not above)):
            above.append((indents[k], line))
        elif not above:
            raise RegBayesError(f"{path}, line {number}: indent '{line:.40}' below its category.")
        elif _WORDSTAT_PATTERN.search(word := weighted[1] if weighted else line):
            unread.append(word)
        else:
            words.setdefault(".".join(x for _, x in above), []).append(word.replace("_", " "))
    return _concepts(list(words.items()), unread, path)


def _concepts(categories: list[tuple[str, list[str]]], unread: list[str], path: Path) -> Concepts:
    """Make a concept of each category with words. Both programs ignore case, so it is dropped."""
    concepts: Concepts = {}
    for name, words in categories:
        if plain := [" ".join(x.lower().split()) for x in words if x.strip()]:
            entries = (f'"{x}"' if x.startswith("-") else x for x in plain)  # else it takes out
            concepts.setdefault(name, Entry()).words.extend(dict.fromkeys(entries))
    empty = [name for name, _ in categories if name not in concepts]
    for kind, names in [("entries with conditions", unread), ("categories without words", empty)]:
        if names:
            message = f"In {path}, {kind} are left out: {listing(names, 5)}."
            warnings.warn(message, RegBayesWarning, stacklevel=2)
    return concepts
