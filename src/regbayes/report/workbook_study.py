"""results.xlsx of a study: the client's tables, by the codes' labels and with no commands."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

import pandas as pd

from regbayes import __version__
from regbayes.formats.workbook_layout import SheetCell, SheetLayout
from regbayes.report.findings import Findings
from regbayes.report.workbook_banner import banner_sheet
from regbayes.shares.prevalence import ALL
from regbayes.study.banner import COUNTED_AND_CORRECTED, FEWEST_SHOWN, TOTAL, Banner
from regbayes.study.coded import CodedStudy
from regbayes.study.drivers import Drivers
from regbayes.study.labels import label_of

_SHARE, _COUNT, _NUMBER, _TEXT = "0.0%", "#,##0", "0.00", "General"
_POINTS, _SIGNED, _NPS = "+0.0;-0.0;0.0", "+0.00;-0.00;0.00", "+0;-0;0"
_WIDTH, _LABEL_WIDTH, _SENTENCE_WIDTH = 13, 30, 70
_Columns = Mapping[str, tuple[str, str]]
"""By a table's column: its heading and its number format."""
_CODE = {"code": ("Code", _TEXT)}
_VERDICT = {"is_real": ("Clear?", _TEXT), "is_corrected": ("Corrected?", _TEXT)}
_CLEAR = "A clear result stands out after allowing for the number of tests."
_LIKE_WITH_LIKE = "Unless both waves have a corrected share, their counted shares are compared."


def _interval(number_format: str, prefix: str = "") -> _Columns:
    return {
        f"{prefix}low": ("95% low", number_format),
        f"{prefix}high": ("95% high", number_format),
    }


def client_tables(study: CodedStudy, findings: Findings, notes: Iterable[str]) -> list[SheetLayout]:
    """Lay out the client's sheets. The first lists the others, with `notes` and the study's own."""
    sheets = [_shares(study.banners)]
    for number, banner in enumerate(study.banners, 1):
        sheets.append(banner_sheet(banner, f"Table {number}"))
    sheets += _wave_changes(study)
    if study.drivers is not None:
        sheets += _drivers(study.drivers, f"Score ({study.columns.score})")
    sheets += [*_together(study), *_tones(study), _codes(findings)]

    lines = [study.base, COUNTED_AND_CORRECTED, *study.notes, *findings.warnings, *notes]
    rows = [
        [SheetCell(study.title, "title", span=2)],
        [],
        [SheetCell(x, "heading") for x in ("Sheet", "Holds")],
    ]
    rows += [
        [SheetCell(x.name, "label", link=x.name), SheetCell(x.rows[0][0].value, "label")]
        for x in sheets
    ]
    rows += [[], *([SheetCell(x, span=2)] for x in lines)]
    rows.append([SheetCell(f"Made with regbayes {__version__}.", "note", span=2)])
    return [SheetLayout("Contents", rows, [22, 90]), *sheets]


def _shares(banners: Sequence[Banner]) -> SheetLayout:
    """The total of every banner, with its interval, beside the count."""
    lines = [
        {"of": banner.title, "code": code, **cell._asdict()}
        for banner in banners
        for code, cell in {x.code: x.cells[0] for x in banner.rows}.items()
        if cell is not None
    ]
    columns = {**_CODE, "of": ("Table", _TEXT), "n": ("Base", _COUNT)}
    columns |= {"share": ("Share", _SHARE), **_interval(_SHARE)}
    columns |= {"is_corrected": ("Corrected?", _TEXT), "counted": ("Counted share", _SHARE)}
    title = "Every code's share, with its interval"
    return _table("Shares", title, pd.DataFrame(lines), columns, [COUNTED_AND_CORRECTED])


def _wave_changes(study: CodedStudy) -> Iterator[SheetLayout]:
    measured = study.measured_respondents or study.measured
    if len(study.waves) < 2 or not (found := measured.comparisons["wave"]):
        return
    lines = [
        {
            **x._asdict(),
            "code": x.name,
            "kind": "Trend line" if x.kind == "trend" else "Change",
            "is_real": x.is_real,
            **{
                k: 100 * y
                for k, y in zip(("points", "low", "high"), (x.estimate, *x.interval), strict=True)
            },
        }
        for x in sorted(found, key=lambda x: (not x.is_real, -abs(x.estimate)))
    ]
    columns = {**_CODE, "kind": ("Kind", _TEXT), "first": ("From", _TEXT), "second": ("To", _TEXT)}
    columns |= {"points": ("Points", _POINTS), **_interval(_POINTS), **_VERDICT}
    title = f"Changes between waves, in percentage points of {study.cases.unit}"
    yield _table(
        "Waves", title, pd.DataFrame(lines), columns, [_CLEAR, _LIKE_WITH_LIKE, *study.notes]
    )


def _drivers(drivers: Drivers, score: str) -> Iterator[SheetLayout]:
    effect = {"effect": ("Effect", _SIGNED), **_interval(_SIGNED), **_VERDICT}
    n, wave = {"n": ("Base", _COUNT)}, {"wave": ("Wave", _TEXT)}
    means = {"mean": ("Mean", _NUMBER), **_interval(_NUMBER), "nps": ("NPS", _NPS)}
    scores = drivers.scores.replace({"wave": {ALL: TOTAL}})
    columns = wave | n | means | dict(_interval(_NPS, "nps_"))
    yield _table("Score", f"{score}: the mean", scores, columns)

    columns = _CODE | {"n": ("Have it", _COUNT), "mean_with": ("Mean with it", _NUMBER)}
    columns |= {"mean_without": ("Mean without it", _NUMBER), "nps_with": ("NPS with it", _NPS)}
    columns |= {"nps_without": ("NPS without it", _NPS), **effect, "note": ("Note", _TEXT)}
    table = drivers.table.sort_values("effect", key=lambda x: -x.abs(), kind="stable")
    yield _table("Drivers", f"{score}: each code's effect", table, columns, drivers.notes)
    if len(drivers.tones):
        columns = _CODE | {"tone": ("Tone", _TEXT)} | n
        columns |= {"mean": ("Mean", _NUMBER), "nps": ("NPS", _NPS), **effect}
        title = f"{score}: each tone's effect, against not mentioning the code (uncorrected)"
        yield _table("Drivers by tone", title, drivers.tones, columns, [_CLEAR])
    if len(drivers.changes):
        changes = drivers.changes.assign(share_change=100 * drivers.changes.share_change)
        columns = _CODE | {"first": ("From", _TEXT), "second": ("To", _TEXT)}
        columns |= {"share_change": ("Change in share, points", _POINTS)}
        columns |= {"effect": ("Effect", _SIGNED), "points": ("Change in mean", _SIGNED)}
        columns |= {**_interval(_SIGNED), "nps_points": ("Change in NPS", _POINTS), **_VERDICT}
        title = f"{score}: how much of its change each code accounts for"
        yield _table("Score changes", title, changes, columns, [_CLEAR])


def _together(study: CodedStudy) -> Iterator[SheetLayout]:
    pairs = study.together.rename(columns={"first": "code", "second": "other"})
    if len(pairs := pairs[pairs.n >= FEWEST_SHOWN]) == 0:
        return
    columns = {**_CODE, "other": ("Other code", _TEXT), "n": ("Have both", _COUNT)}
    columns |= {"share": ("Share of all", _SHARE), "share_of_first": ("Share of the code", _SHARE)}
    columns |= {"share_of_second": ("Share of the other", _SHARE), "lift": ("Lift", _NUMBER)}
    columns |= {**_interval(_NUMBER), **_VERDICT}
    notes = [
        f"These are {study.cases.unit}, by the codes as counted, in pairs that {FEWEST_SHOWN} or "
        "more have. A lift of 2 is twice as many as if the two codes were unrelated.",
        _CLEAR,
    ]
    yield _table("Together", "Codes that occur together", pairs, columns, notes)


def _tones(study: CodedStudy) -> Iterator[SheetLayout]:
    if (tones := (study.measured_respondents or study.measured).tones) is None:
        return
    columns = {**_CODE, "by": ("By", _TEXT), "group": ("Group", _TEXT), "tone": ("Tone", _TEXT)}
    columns |= {"n": ("Base", _COUNT), "estimate": ("Share", _SHARE), **_interval(_SHARE)}
    title = f"The tone of the {study.cases.unit} that have each code (uncorrected)"
    yield _table("Tone", title, tones[tones.n >= FEWEST_SHOWN], columns)


def _codes(findings: Findings) -> SheetLayout:
    lines = [
        {"code": x.name, "definition": x.definition, "parent": x.parent}
        | (x.quality._asdict() | {"grade": x.quality.grade} if x.quality else {})
        for x in findings.codes
    ]
    columns = {**_CODE, "definition": ("Definition", _TEXT), "parent": ("Net", _TEXT)}
    columns |= {"precision": ("Precision", _NUMBER), "recall": ("Recall", _NUMBER)}
    columns |= {"grade": ("Against hand codes", _TEXT)}
    notes = filter(None, [findings.quality_note])
    return _table("Codes", "What each code means", pd.DataFrame(lines), columns, notes)


def _table(
    name: str, title: str, table: pd.DataFrame, columns: _Columns, notes: Iterable[str] = ()
) -> SheetLayout:
    """Lay out those of the `columns` that hold anything, with labels for the codes' names."""
    shown = {}
    for key in (x for x in columns if x in table):
        cells = table[key].astype(object).replace("", None)
        if key.startswith("is_"):
            cells = cells.map({True: "Yes", False: "No"})
        elif key in ("code", "other", "parent"):
            cells = cells.map(label_of, na_action="ignore")
        if cells.notna().any():
            shown[key] = cells.tolist()
    longest = {k: max(len(x) if isinstance(x, str) else 0 for x in own) for k, own in shown.items()}
    widths = [min(max(x + 3, _WIDTH), _SENTENCE_WIDTH) for x in longest.values()] or [_WIDTH]
    widths[0] = max(widths[0], _LABEL_WIDTH)

    def entry(key: str, value: object) -> SheetCell:
        is_wordy = longest[key] > _WIDTH or key == next(iter(shown))
        return SheetCell(value, "label" if is_wordy else "figure", columns[key][1])

    head = [
        [SheetCell(title, "title", span=len(widths))],
        [SheetCell(columns[x][0], "heading") for x in shown],
    ]
    body = [list(map(entry, shown, line)) for line in zip(*shown.values(), strict=True)]
    foot = [[], *([SheetCell(x, "note", span=len(widths))] for x in notes)]
    return SheetLayout(name, [*head, *body, *foot], widths, len(head))
