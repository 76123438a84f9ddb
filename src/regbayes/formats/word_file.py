"""Read a file of stop words: plain text, a table, or a JSON or YAML list."""

from __future__ import annotations

from pathlib import Path

import regex

from regbayes.formats.columns import cell_text
from regbayes.formats.compression import suffix_of
from regbayes.formats.records import Row
from regbayes.formats.tables import format_of, read_rows, read_table
from regbayes.formats.text import read_text

_WHAT = "stop-word file"
_COMMENT = regex.compile(r"^\s*[#|].*|\s[#|](?!\S).*")  # Snowball's lists use the bar
_WORD = regex.compile(r'[^\s,;|"“”„\[\]{}，、]+')
_SINGLE_QUOTED = regex.compile(r"^['‘](.+)['’]$")


def read_word_file(path: Path) -> list[str]:
    """Read the words between white space or commas, or those in a table's `word` column."""
    if suffix_of(path) in (".doc", ".docx", ".rtf"):
        format_of(path)  # refuses it, and names the formats to save it in
    lines = (_COMMENT.sub("", line) for text in _texts(path) for line in text.splitlines())
    words = (word for line in lines for word in _WORD.findall(line))
    return [_SINGLE_QUOTED.sub(r"\1", word) for word in words if word != "-"]


def _texts(path: Path) -> list[str]:
    """Read the cells of the `word` column if there is one, and else every line.

    A lone "word" straight below another word is an entry of the list, and not its heading.
    """
    kind = format_of(path, otherwise="lines")
    if kind in ("parquet", "labelled"):
        table = read_table(path, _WHAT, _is_header)
        named = [name for name in table.columns if _is_header([name])]
        return list(map(cell_text, table[named or table.columns].to_numpy().ravel()))
    if kind == "excel":
        lines = {x.line: " ".join(x.cells) for x in read_rows(path, _WHAT, lambda _: False)}
    else:
        lines = dict(enumerate(regex.split(r"\r\n?|\n", read_text(path, _WHAT)), 1))
    has_heading = any(_is_header(regex.split(r'[,;\t|" ]', line)) for line in lines.values())
    if kind == "excel" or (kind == "delimited" and has_heading):
        header, *body = read_rows(path, _WHAT, _is_header) or [Row(1, [])]
        columns = [k for k, name in enumerate(header.cells) if _is_header([name])]
        is_in_list = has_heading and lines.get(header.line - 1, "").strip(" ,;\t")
        if columns and body and (not is_in_list or sum(map(bool, header.cells)) > 1):
            return [row.cells[k] for row in body for k in columns if k < len(row.cells)]
    return list(lines.values())


def _is_header(cells: list[str]) -> bool:
    return any(regex.fullmatch(r"(?i)\s*(?:stop[ _-]?)?words?\s*", cell) for cell in cells)
