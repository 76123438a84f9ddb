"""Read a codebook from a table with a row per word or per concept, or a column per concept."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import regex

from regbayes.errors import RegBayesError, RegBayesWarning, listing
from regbayes.formats.columns import BOOLEANS, cell_text, loosely
from regbayes.formats.delimited import HEADER_SEARCH
from regbayes.formats.records import FENCE, Row
from regbayes.formats.tables import WITH_NAMED_COLUMNS, format_of, read_rows, read_table


@dataclass
class Entry:
    """What a table or a mapping says of one concept, or of a parent."""

    words: list[Any] = field(default_factory=list)
    definition: list[str] = field(default_factory=list)
    """Its sentences, which may come from several rows."""
    examples: list[str] = field(default_factory=list)
    parents: list[str] = field(default_factory=list)
    has_tone: bool = False

    @property
    def is_empty(self) -> bool:
        return not (self.words or self.definition or self.examples)

    def add(self, detail: str, cell: Any) -> None:
        """Add a cell's text to the "definition", "examples" or "parents", unless it is there."""
        text, known = cell_text(cell), getattr(self, detail)
        for line in [text] if detail == "definition" else text.splitlines():
            if loosely(line := " ".join(line.split())) not in _BLANK and line not in known:
                known.append(line)


Concepts: TypeAlias = dict[str, Entry]

_CONCEPT_HEADING = regex.compile(
    r"(?:concept|categor(?:y|ies)|topic|theme|code|label|key|class|sentiment)s?(?:[ _]?name)?|name"
)
_NAMES_HEADING = regex.compile(
    r"(?:concept|categor(?:y|ies)|topic|theme|code|label)s?(?:[ _]?names?)?|names?"
)
_WORD_HEADING = regex.compile(
    r"(?:(?:(?:seed|key|search|anchor)[ _-]?)?(?:word|term)|seed|pattern|phrase|token)"
    r"(?:s|\(s\))?[ _]?[0-9]*"
)
_DETAILS = {
    "definition": regex.compile(r"(?:definition|description)s?"),
    "examples": regex.compile(r"example(?:s|\(s\))?[ _]?[0-9]*"),
    "parents": regex.compile(r"parent(?:[ _]?(?:code|concept|category|theme))?s?"),
}
_QUALIFIED = regex.compile(
    r"(?:concept|category|topic|theme|code)[ _.-]?"
    r"(label|title|description|definition|keywords|examples?)"
)
_LABEL_HEADING = regex.compile(r"label|title|(?:(?:concept|category|topic|theme|code)[ _]?)?name")
_CODE_HEADING = regex.compile(r"code(?:s|[ _]?(?:id|no\.?|nr\.?|number|value|#))?")
_ID_HEADING = regex.compile(r"(?:(?:concept|category|topic|theme)[ _]?)?(?:id|no\.?|number|#)")
_NUMBER = regex.compile(r"-?\d+(?:\.\d+)*")
_TOTAL = regex.compile(r"(?i)\W*(?:(?:grand |sub-?)?totals?|gesamt|summe)(?:[\W\d]|codes)*")
_FIGURE_OR_RULE = regex.compile(r"[\W\d]*|\d+ \w+")
_COUNTS = regex.compile(r"number of (?:highlights|documents)|files|sources|references|frequency")
"""Columns in which programs for coding by hand say how often a code was used."""
_BLANK = ("", "-", "–", "—", "na", "n/a", "none", "null")
_ENTRY = regex.compile(r'\s*(-?"[^"\n]*"|-?“[^”\n]*”|[^,;|\r\n，、]+)')
_SPREADSHEET_ERROR = regex.compile(r"#(?:NAME\?|REF!|VALUE!|DIV/0!)")
_STATEMENT_SIGN = regex.compile(r"[:=*]|\bconcept ")
"""No list of names has these, as rules and lists of words do."""
_HEAD_IT = "If each row holds a concept and its words, head the columns 'concept' and 'words'."


def read_codebook_table(path: Path) -> tuple[Concepts, list[str]]:
    """Read a table's concepts and, if it has a single column, that column's cells."""
    if format_of(path, otherwise="lines") in WITH_NAMED_COLUMNS:
        records = read_table(path, "codebook", names_columns).to_dict("records")
        return concepts_of_records(records, str(path)), []
    with warnings.catch_warnings(action="ignore"):  # the second reading gives them
        top = read_rows(path, "codebook", names_columns)[:1]
    is_named = bool(top) and names_columns(top[0].cells)
    rows = read_rows(path, "codebook", names_columns if is_named else lambda x: _n_filled(x) > 1)
    rows = _inside_fences(rows, is_named)
    is_single = all(_n_filled(row.cells) <= 1 for row in rows)
    lines = [cell for row in rows for cell in row.cells if cell.strip() and is_single]
    return _concepts(rows if is_named else _below_titles(rows), str(path)), lines


def _inside_fences(rows: list[Row], has_header: bool) -> list[Row]:
    """If the header was found, the opening fence may have been skipped as a title."""
    fences = [k for k, row in enumerate(rows) if FENCE.fullmatch("".join(row.cells))]
    if len(fences) == 2 and not has_header:
        return rows[fences[0] + 1 : fences[1]]
    if len(fences) == 1 and fences[0]:
        return rows[: fences[0]]
    return [row for k, row in enumerate(rows) if k not in fences]


def concepts_of_records(records: Sequence[Mapping[Any, Any]], source: str) -> Concepts:
    """Read concepts from records, each of which maps column names to cells."""

    def text(cell: Any) -> str:
        return (
            "\n".join(map(cell_text, cell)) if isinstance(cell, list | tuple) else cell_text(cell)
        )

    names = list(dict.fromkeys(name for record in records for name in record))
    table = [list(map(str, names)), *([text(x.get(name)) for name in names] for x in records)]
    return _concepts([Row(line, cells) for line, cells in enumerate(table, 1)], source)


def concepts_named(names: Sequence[str]) -> Concepts:
    """Read a plain list of names, which may have a heading."""
    spelling: dict[str, str] = {}
    for k, name in enumerate(x for x in names if x.strip() and not _TOTAL.fullmatch(x)):
        if k or not _NAMES_HEADING.fullmatch(loosely(name)):
            spelling.setdefault(loosely(name), " ".join(name.split()))
    return {name: Entry() for name in spelling.values()}


def names_columns(cells: list[str]) -> bool:
    """Tell whether cells are the header of a table with a row per word or per concept."""
    cells = _in_our_terms(cells)
    is_row_per_concept = len(cells) > 1 and loosely(cells[0]) == "concept"
    has_content = any(is_word_heading(x) or detail_named(x) == "definition" for x in cells)
    has_both = any(map(_is_concept_heading, cells)) and has_content
    has_code = any(_is_code_heading(x) or _ID_HEADING.fullmatch(loosely(x)) for x in cells)
    is_frame = has_code and any(map(_is_label_heading, cells))
    return has_both or is_frame or (is_row_per_concept and not any(map(str.strip, cells[1:])))


def _in_our_terms(names: list[str]) -> list[str]:
    """Translate headings such as `topic_label`, and those of Taguette, ATLAS.ti and MAXQDA."""
    names = [found[1] if (found := _QUALIFIED.fullmatch(loosely(x))) else x for x in names]
    if all(_is_code_heading(x) for x in names if _is_concept_heading(x)):
        names = ["label" if loosely(x) == "title" else x for x in names]
    if any(map(is_word_heading, names)):
        return names
    ours = {} if any(map(_is_concept_heading, names)) else {"tag": "concept", "tags": "concept"}
    if "definition" not in map(detail_named, names):
        ours |= dict.fromkeys(("comment", "memo", "meaning"), "definition")
    return [ours.get(loosely(name), name) for name in names]


def detail_named(name: str) -> str | None:
    """The field of an `Entry`, other than its words, that a heading or a key stands for."""
    return next((x for x, heading in _DETAILS.items() if heading.fullmatch(loosely(name))), None)


def switches_tone(name: str, cell: Any) -> bool | None:
    """Read a yes or a no under the heading or key `tone`. Anything else gives None."""
    if loosely(name) != "tone" or (text := loosely(cell_text(cell))) not in (*BOOLEANS, *_BLANK):
        return None
    return bool(BOOLEANS.get(text))


def is_word_heading(name: str) -> bool:
    return bool(_WORD_HEADING.fullmatch(loosely(name)))


def warn_of_unread(names: Sequence[str], source: str) -> None:
    if names:
        read = "concepts, words, definitions, examples and parents"
        message = f"{source}: only {read} are read, and not {listing(names)}."
        warnings.warn(message, RegBayesWarning, stacklevel=2)


def words_in(cells: Iterable[Any]) -> list[str]:
    """Split cells into distinct words, at commas, semicolons, bars and line breaks."""
    entries = (x.strip() for cell in cells for x in _ENTRY.findall(cell_text(cell)))
    plain = (regex.sub(r"^(-?)“(.*)”$", r'\1"\2"', x) for x in entries if x.strip('-–— "'))
    return list(dict.fromkeys(plain))


def _concepts(rows: list[Row], source: str) -> Concepts:
    rows = [row for row in rows if _n_filled(row.cells)]
    if not rows:
        return {}
    for line, cells in rows:
        if broken := next(filter(_SPREADSHEET_ERROR.fullmatch, cells), None):
            raise RegBayesError(
                f"{source}, line {line}: a cell shows {broken}. Type it again, after an apostrophe."
            )
    width = max(len(row.cells) for row in rows)
    header, *body = (
        Row(line, [x.strip() for x in cells] + [""] * (width - len(cells))) for line, cells in rows
    )
    names = [" ".join(name.split()) for name in header.cells]
    body = [row for row in body if not _is_total_or_rule(row.cells)]
    is_single = len(rows) > 1 and all(_n_filled(row.cells) == 1 for row in rows)
    if is_single and (listed := _listed_names(rows, source)):
        return listed
    if names_columns(names) or (width > 1 and loosely(names[0]) == "concept"):
        body = [row for row in body if row.cells != header.cells]
        return _by_row(_in_our_terms(names), body, source)
    return _by_column(names, body, source)


def _is_total_or_rule(cells: list[str]) -> bool:
    """Tell a row of totals, or the dashes below a Markdown header. "Total" with words is a code."""
    first, *others = [x for x in cells if x] or [""]
    if _TOTAL.fullmatch(first):
        return len(cells) > 1 and all(map(_FIGURE_OR_RULE.fullmatch, others))
    return all(regex.fullmatch(r":?-{3,}:?", x) for x in (first, *others))


def _listed_names(rows: list[Row], source: str) -> Concepts:
    """Read a single column as names, if it has a heading for them, which may follow titles."""
    cells = ["".join(row.cells).strip() for row in rows]
    for k, cell in enumerate(cells[:HEADER_SEARCH]):
        is_apart = k == 0 or rows[k].line > rows[k - 1].line + 1 or cells[k - 1].startswith("#")
        if is_apart and _NAMES_HEADING.fullmatch(loosely(cell)):
            return concepts_named(cells[k:])
    if not _STATEMENT_SIGN.search("".join(cells)):
        message = (
            f"{source} is read as one concept, '{cells[0]:.60}', above its words. If it lists the "
            "names of codes, head the column 'concept'."
        )
        warnings.warn(message, RegBayesWarning, stacklevel=2)
    return {}


def _by_row(names: list[str], body: list[Row], source: str) -> Concepts:
    """Read a table with a row per word or per concept.

    A blank concept is the one above. Words may run on into columns without a heading.
    """
    key, code = _naming_columns(names, body, source)
    columns = [k for k, name in enumerate(names) if is_word_heading(name)]
    details = {k: detail for k, name in enumerate(names) if (detail := detail_named(name))}
    ids = [k for k, name in enumerate(names) if k == code or _ID_HEADING.fullmatch(loosely(name))]
    if not (columns or ids) and _n_filled(names[2:]) == 0 and "definition" not in details.values():
        columns, details = [1 - key], {}
    if not (columns or ids or {"definition", "examples"} & set(details.values())):
        raise RegBayesError(f"{source} has the columns {listing(names)}. Head one of them 'words'.")
    while columns and columns[-1] + 1 < len(names) and not names[columns[-1] + 1]:
        columns.append(columns[-1] + 1)
    tones = [
        k
        for k, x in enumerate(names)
        if all(switches_tone(x, y.cells[k]) is not None for y in body)
    ]
    counts = [k for k, name in enumerate(names) if _is_count(name)]
    read = {key, *ids, *columns, *details, *tones, *counts}
    warn_of_unread([name for k, name in enumerate(names) if name and k not in read], source)

    concepts: Concepts = {}
    spelling: dict[str, str] = {}
    by_code: dict[str, str] = {}
    name = ""
    for line, cells in body:
        if _is_total_or_rule([cells[k] for k in sorted({key, *ids, *columns, *details})]):
            continue
        label, own_code = " ".join(cells[key].split()), "" if code is None else cells[code]
        if label and _NUMBER.fullmatch(own_code) and label.split()[0] != own_code:
            label = f"{own_code} {label}"
        if not (name := label or by_code.get(own_code) or own_code or name):
            raise RegBayesError(f"{source}, line {line}: these words have no concept. Name one.")
        name = spelling.setdefault(loosely(name), name)
        if own_code:
            by_code.setdefault(own_code, name)
        entry = concepts.setdefault(name, Entry())
        entry.words.extend(cells[k] for k in columns)
        entry.has_tone |= any(switches_tone(names[k], cells[k]) for k in tones)
        for k, detail in details.items():
            entry.add(detail, cells[k])
    if code is not None:  # a parent may be given by its code or its label
        by_code |= {label_of(name): name for name in concepts}
        for entry in concepts.values():
            entry.parents = [by_code.get(x, x) for x in entry.parents]
    return {name: replace(x, words=words_in(x.words)) for name, x in concepts.items()}


def _naming_columns(names: list[str], body: list[Row], source: str) -> tuple[int, int | None]:
    """Find the column that names the concepts, and any that has a number or a short code each."""
    headings = [k for k, name in enumerate(names) if _is_concept_heading(name)]
    exact = [k for k in headings if loosely(names[k]) == "concept"]
    labels = [k for k in headings if _is_label_heading(names[k])]
    codes = [k for k, name in enumerate(names) if _is_code_heading(name)]
    numbers = [k for k in codes if _holds_numbers(body, k)]
    found = exact or labels or [k for k in headings if k not in numbers] or headings
    if len(found) != 1:
        raise RegBayesError(
            f"{source} has the columns {listing(names[k] for k in found or range(len(names)))}. "
            "Head the one that names the concepts 'concept'."
        )
    others = [k for k in numbers or codes if k not in found and not exact]
    return found[0], next(iter(others), None)


def label_of(name: str) -> str:
    """A concept's name without the number of a frame: "Buses" for "11 Buses"."""
    number, _, label = name.partition(" ")
    return label if label and _NUMBER.fullmatch(number) else name


def _holds_numbers(body: list[Row], column: int) -> bool:
    """Most of its cells do: a frame's headings, such as "NET", may stand among its numbers."""
    filled = [row.cells[column] for row in body if row.cells[column]]
    return 2 * sum(bool(_NUMBER.fullmatch(x)) for x in filled) > len(filled)


def _by_column(names: list[str], body: list[Row], source: str) -> Concepts:
    concepts: dict[str, list[str]] = {}
    columns = [[row.cells[k] for row in body] for k in range(len(names))]
    for k, (name, cells) in enumerate(zip(names, columns, strict=True)):
        while cells and cells[-1] in ("", "NA"):  # R pads short columns so
            cells.pop()
        if name:
            concepts.setdefault(name, []).extend(cells)
        elif cells and not all(map(str.isdigit, cells)):  # row numbers have no heading either
            raise RegBayesError(f"{source}: column {k + 1} has words but no concept. {_HEAD_IT}")

    if len(named := [name for name in names if name]) > 1:
        is_long = any(map(_is_repetitive, concepts.values()))
        lists = [any(len(words_in([x])) > 1 for x in cells) for cells in concepts.values()]
        if is_long or lists == [False, True]:
            raise RegBayesError(
                f"{source} does not look like a column per concept ({listing(named)}), and its "
                f"header does not say what it is. {_HEAD_IT}"
            )
        is_even_pair = len(named) == 2 and len({len(cells) for cells in concepts.values()}) == 1
        if is_even_pair or any(lists) or any("" in cells for cells in concepts.values()):
            message = f"{source} is read as a column per concept: {listing(named)}. {_HEAD_IT}"
            warnings.warn(message, RegBayesWarning, stacklevel=2)
    return {name: Entry(words_in(cells)) for name, cells in concepts.items()}


def _below_titles(rows: list[Row]) -> list[Row]:
    """Skip the titles: rows narrower than the table, with a blank row between them and it."""
    for k, row in enumerate(rows[:HEADER_SEARCH]):
        is_after_blank = k > 0 and not _n_filled(rows[k - 1].cells)
        if is_after_blank and _n_filled(row.cells) > max(_n_filled(x.cells) for x in rows[:k]):
            return rows[k:]
    return rows


def _is_repetitive(cells: list[str]) -> bool:
    """Tell whether cells often repeat, as concepts do beside their words, and words do not."""
    filled = list(filter(None, cells))
    return 0 < 3 * len(set(filled)) <= 2 * len(filled)


def _is_concept_heading(name: str) -> bool:
    return bool(_CONCEPT_HEADING.fullmatch(loosely(name)))


def _is_label_heading(name: str) -> bool:
    return bool(_LABEL_HEADING.fullmatch(loosely(name)))


def _is_code_heading(name: str) -> bool:
    return bool(_CODE_HEADING.fullmatch(loosely(name)))


def _is_count(name: str) -> bool:
    return bool(_COUNTS.fullmatch(loosely(name)))


def _n_filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)
