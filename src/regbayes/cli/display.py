"""Print to the terminal. The user's text is never read as markup or as terminal codes."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

    from regbayes.report.summaries import Block
    from regbayes.runtime.progress import Listener

Styled: TypeAlias = tuple[str, str]
"""A text and its style."""

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return _CONTROL.sub(" ", text).encode(encoding, "backslashreplace").decode(encoding)


def progress() -> AbstractContextManager[Listener]:
    from regbayes.runtime.progress import terminal_listener

    return terminal_listener(show_text)


def scored(n_rows: int, n_empty: int) -> str:
    why = "blank, non-answers, or only stop words or rare words"
    blank = f" ({n_empty:,} have no topics, being {why})" if n_empty else ""
    return f"Scored {n_rows:,} documents{blank}."


def show_text(text: str, style: str = "", indent: int = 0) -> None:
    if style or indent:
        show_styled([(text, style)], indent)
    else:
        print(printable(text), flush=True)


def show_styled(pieces: Iterable[Styled], indent: int = 0) -> None:
    from rich.padding import Padding

    line = _text("").join(_text(*piece) for piece in pieces)
    if indent and sys.stdout.isatty():
        _console().print(Padding.indent(line, indent))
    else:
        _console().print(_text(" " * indent) + line, soft_wrap=True)


def show_table(
    columns: Sequence[str], rows: Sequence[Sequence[str | Styled]], most: int | None = None
) -> None:
    """Print a table, if it has rows. A column whose name starts with ">" is set to the right."""
    from rich.table import Table

    table = Table(box=None, pad_edge=False, header_style="underline")
    for name in columns:
        side = "right" if name[0] == ">" else "left"
        table.add_column(name.lstrip(">"), justify=side, overflow="fold")  # type: ignore[arg-type]
    for row in rows[:most]:
        first, *cells = (_text(x) if isinstance(x, str) else _text(*x) for x in row)
        first.stylize("bold")
        table.add_row(first, *cells)
    if rows:
        _console().print(table)
    if len(rows) > table.row_count:
        show_text(f"... and {len(rows) - table.row_count} more")


def show_summary(blocks: Iterable[Block], out: Path | None) -> None:
    from regbayes.report.summaries import Line

    for block in blocks:
        if isinstance(block, Line):
            show_text(*block)
        else:
            show_table(*block)
    if out is not None:
        show_text(f"Wrote {out}.")


def _text(text: str, style: str = "") -> Text:
    from rich.text import Text

    return Text(printable(text), style)


def _console() -> Console:
    from rich.console import Console

    return Console(highlight=False, width=None if sys.stdout.isatty() else 120)
