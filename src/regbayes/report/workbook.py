"""results.xlsx: the texts with their codes, the tables by group, and the codebook."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from regbayes import __version__
from regbayes.formats.workbook_output import Sheet, write_workbook
from regbayes.report.contents import Contents
from regbayes.report.documents import LONGEST_TEXT
from regbayes.report.findings import CodeFindings, Figure
from regbayes.report.sentences import how_to_correct
from regbayes.report.workbook_study import client_tables
from regbayes.study.labels import label_of

_MOST_CELLS = 500_000  # of 0 and 1
_PERCENT = dict.fromkeys(["share", "low", "high"], "0.0%")
_SCORES = ["precision", "recall", "f1", "alpha", "model_alpha"]
_WIDTHS = {"text": 90, "finding": 90, "definition": 70, "codebook": 110, "note": 36, "codes": 36}
_WIDTHS |= {"code": 26, "about": 110}


def write_results(contents: Contents, title: str, path: Path) -> None:
    """Write the workbook. It quotes as much of the corpus as the report does."""
    if contents.study is None:
        write_workbook(_sheets(contents, title), _WIDTHS, path)
        return
    notes = _about_texts(contents, "Answers") if contents.documents else ()
    tables = client_tables(contents.study, contents.findings, notes)
    answers = [Sheet("Answers", _documents(contents))] if contents.documents else []
    write_workbook([*tables, *answers], _WIDTHS, path)


def _sheets(contents: Contents, title: str) -> Iterator[Sheet]:
    codes = contents.findings.codes
    overall = pd.DataFrame([_figure(x, x.share) | _quality(x) for x in codes])
    overall = overall.drop(columns="group", errors="ignore").dropna(axis=1, how="all")
    yield Sheet("Shares", overall, _PERCENT | dict.fromkeys(_SCORES, "0.00"))
    groups = [(code, x) for code in codes for x in code.groups]
    for column in dict.fromkeys(x.column for _, x in groups):
        rows = [_figure(code, y) for code, x in groups if x.column == column for y in x.figures]
        yield Sheet(f"By {column}", pd.DataFrame(rows), _PERCENT)
    if groups:
        found = [(code.name, x.column, _measure(x.figures[0]), x.sentence) for code, x in groups]
        yield Sheet("Findings", pd.DataFrame(found, columns=["code", "by", "measure", "finding"]))
    if contents.measured.tones is not None:
        yield Sheet("Tone", contents.measured.tones.rename(columns={"estimate": "share"}), _PERCENT)
    if contents.documents:
        yield Sheet("Documents", _documents(contents))
    lines = str(contents.model.codebook_).splitlines()
    yield Sheet("Codebook", pd.DataFrame({"codebook": lines}))
    yield Sheet("About", pd.DataFrame({"about": list(_about(contents, title))}))


def _figure(code: CodeFindings, figure: Figure) -> dict[str, object]:
    notes = {"thin": "few documents or sources", "partial": "only part of the period", "": ""}
    needs = f"a corrected share needs {figure.n_needed} more hand codes" * bool(figure.n_needed)
    return {
        "code": code.name,
        "group": figure.group,
        "documents": figure.n,
        "share": figure.estimate,
        "low": figure.low,
        "high": figure.high,
        "measure": _measure(figure),
        "note": "; ".join(filter(None, [notes[figure.caveat], needs, figure.warning])) or None,
    }


def _measure(figure: Figure) -> str:
    return "corrected" if figure.is_corrected else "uncorrected"


def _quality(code: CodeFindings) -> dict[str, object]:
    scores = {name: getattr(code.quality, name, None) for name in _SCORES}
    return scores | {"parent": code.parent, "definition": code.definition or None}


def _has_columns(contents: Contents) -> bool:
    return contents.rows.coding.codes.size <= _MOST_CELLS


def _documents(contents: Contents) -> pd.DataFrame:
    """Make the sheet of documents. In a study, codes have their labels and blanks are left out."""
    name = str if contents.study is None else label_of
    rows = [
        (x.id, *x.fields, x.text, "; ".join(y._replace(code=name(y.code)).label for y in x.codes))
        for x in contents.documents
    ]
    table = pd.DataFrame(rows, columns=["id", *contents.fields, "text", "codes"])
    if _has_columns(contents):
        codes = contents.rows.coding.codes.reset_index(drop=True).rename(columns=name)
        table = pd.concat([table, codes], axis=1)
    if contents.study is not None:
        table = table[[bool(x.text.strip()) for x in contents.documents]]
    if contents.quoting == "redacted":  # a document's place would give its id away
        order = pd.util.hash_pandas_object(table.iloc[:, 1], index=False).argsort()
        return table.iloc[order, 1:]
    return table


def _about(contents: Contents, title: str) -> Iterator[str]:
    findings, n_rows = contents.findings, contents.rows.n_rows
    yield f"The codes of {n_rows:,} documents from {title}. Made with regbayes {__version__}."
    yield contents.model.made_with_
    yield "'low' and 'high' are the ends of a share's 95% interval."
    if findings.weights:
        yield f"The shares are weighted by '{findings.weights}'."
    if findings.n_drawn:
        yield f"Corrected shares rest on a random sample of {findings.n_drawn:,} hand-coded rows."
    figures = [y for x in findings.codes for by in x.groups for y in by.figures]
    if not all(x.is_corrected for x in [*figures, *(x.share for x in findings.codes)]):
        yield f"Uncorrected shares do not allow for the model's mistakes. {how_to_correct()}"
    yield from filter(None, [*findings.warnings, findings.quality_note, *findings.notes])
    if contents.quoting == "none":
        yield "The texts are left out. Each document's codes are in the run's table of codes."
    else:
        yield from _about_texts(contents, "Documents")


def _about_texts(contents: Contents, sheet: str) -> Iterator[str]:
    if contents.quoting == "redacted":
        yield (
            "The texts are shuffled, without ids, and with names, addresses, numbers and rare "
            "words masked. Masking can miss things: read them before you send them on."
        )
    if (n_listed := len(contents.documents)) < contents.rows.n_rows:
        yield f"'{sheet}' has a random {n_listed:,} texts. The table of codes has all."
    if any(len(x) >= LONGEST_TEXT for x in contents.rows.corpus.texts or []):
        yield f"Texts are cut off at {LONGEST_TEXT:,} characters."
    if not _has_columns(contents):
        yield "A column for each code would be too large here. The run's table of codes has them."
