"""A banner table as a sheet of the client's workbook."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

from regbayes.formats.workbook_layout import SheetCell, SheetLayout
from regbayes.study.banner import Banner, BannerRow, Column
from regbayes.study.labels import label_of

_LABEL_WIDTH, _WIDTH, _NOTE_SPAN, _COLUMNS_A_PAGE = 34, 12.5, 8, 13


def banner_sheet(banner: Banner, name: str) -> SheetLayout:
    """Lay out a banner. Shares stay numbers, so each row's letters get a row of their own."""
    columns = banner.columns
    opens = [not k or x.heading != columns[k - 1].heading for k, x in enumerate(columns)]

    def across(label: SheetCell, entry: Callable[[Column], SheetCell]) -> list[SheetCell]:
        return [label, *(entry(x)._replace(opens=y) for x, y in zip(columns, opens, strict=True))]

    def of_bases(label: str, value: Callable[[Column], object]) -> list[SheetCell]:
        return across(SheetCell(label, "label"), lambda x: SheetCell(value(x), "base", "#,##0"))

    corner = SheetCell(None, "heading", has_line=False)
    head = [
        [SheetCell(banner.title, "title", span=_NOTE_SPAN)],
        [SheetCell(banner.base, "note", span=_NOTE_SPAN)],
        [
            corner,
            *(SheetCell(x or None, "heading", span=n, opens=True) for x, n in banner.headings),
        ],
        across(corner, lambda x: SheetCell(x.group, "heading", has_line=False)),
        across(corner, lambda x: SheetCell(f"({x.letter})" if x.letter else None, "heading")),
    ]
    body = [of_bases("Unweighted base" if banner.weights else "Base", lambda x: x.base)]
    if banner.weights:
        body.append(of_bases("Weighted base", lambda x: x.weighted_base))
        body.append(of_bases("Effective base", lambda x: x.effective_base))
    if any(x.is_low for x in columns):
        body.append(of_bases("Caution", lambda x: "low base" if x.is_low else None))
    body.append(of_bases("Shares are", lambda x: x.measure or None))
    body += [line for row in banner.rows for line in _lines(row, columns, opens)]

    notes = list(banner.notes)
    if any(x.is_low or x.measure == "mixed" for x in columns):
        notes.append(
            "Shares on a low base are in grey. In a mixed column, † marks the uncorrected."
        )
    foot = [[], *([SheetCell(x, "note", span=_NOTE_SPAN)] for x in notes)]
    widths = [_LABEL_WIDTH, *[_WIDTH] * max(len(columns), _NOTE_SPAN - 1)]
    return SheetLayout(name, [*head, *body, *foot], widths, len(head), _page_breaks(banner))


def _page_breaks(banner: Banner) -> list[int]:
    """Keep the columns under a heading on one page, if they fit."""
    breaks, end = [1], 1
    for _, n in banner.headings:
        if end + n - breaks[-1] > _COLUMNS_A_PAGE and end > breaks[-1] + 1:
            breaks.append(end)
        end += n
    return breaks[1:]


def _lines(row: BannerRow, columns: list[Column], opens: list[bool]) -> Iterator[list[SheetCell]]:
    has_letters = len(columns) > 1
    look = SheetCell(None, "label", is_strong=row.is_net, has_line=not has_letters)
    shares = [look._replace(value=label_of(row.code) + " (net)" * row.is_net, indent=row.depth)]
    letters = [look._replace(has_line=True)]
    for cell, column, is_first in zip(row.cells, columns, opens, strict=True):
        is_marked = cell is not None and column.measure == "mixed" and not cell.is_corrected
        figure = look._replace(style="figure", opens=is_first, is_doubtful=column.is_low)
        number_format = "0.0%" + '"†"' * is_marked
        shares.append(
            figure._replace(value=cell.share if cell else math.nan, number_format=number_format)
        )
        marks = cell.letters if cell else ""
        letters.append(figure._replace(value=marks or None, style="letters", has_line=True))
    yield shares
    if has_letters:
        yield letters
