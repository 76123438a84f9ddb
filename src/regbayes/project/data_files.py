"""A study's own rows with their types and the codes joined on, for SPSS or Excel."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

from regbayes.formats.answers import WAVE, with_shared_values
from regbayes.formats.column_types import with_types
from regbayes.formats.corpus_file import find_column
from regbayes.formats.labelled_data import BEHIND_LABELS
from regbayes.formats.records import OTHER_NAMES
from regbayes.formats.spss_output import (
    YES_OR_NO,
    ResponseSet,
    Variable,
    variables_of,
    write_spss,
    write_syntax,
)
from regbayes.formats.workbook_layout import SheetCell, SheetLayout
from regbayes.formats.workbook_output import Sheet, write_workbook
from regbayes.study.banner import COUNTED_AND_CORRECTED
from regbayes.study.coded import CodedStudy
from regbayes.study.labels import label_of

_ANY, _FIRST_ROW = "Any answer", "is_first_row"
_BLANKS = (
    "A code is blank where there is no answer to count, or where the wave's codebook lacked it. "
    "The base of a share is the rows that have a 0 or a 1."
)
_REPEATS = (
    "A respondent may have several rows, which all hold the codes of any answer. To count "
    f"respondents, select the rows where {_FIRST_ROW} is 1."
)


def write_spss_data(study: CodedStudy, path: Path) -> None:
    """Write the `.sav` file, and beside it the syntax for its multiple-response sets and weight."""
    rows, note = _typed_rows(study), " ".join(_notes(study))
    variables, sets = variables_of(rows, study.rows.attrs.get(OTHER_NAMES, {})), []
    codes, keys = _code_variables(study)
    for question in dict.fromkeys(x for x, _ in keys):
        places = [
            place
            for place, (own, code) in enumerate(keys, len(variables))
            if own == question and code not in study.codebook.parents
        ]
        wording = study.rows.attrs.get(OTHER_NAMES, {}).get(question, question)
        sets.append(ResponseSet(question or "codes", wording or _title_of_any(study), places))
    variables += codes
    write_spss(variables, path, study.title, note)
    write_syntax(variables, sets, _named(study, study.columns.weights), note, syntax_of(path))


def syntax_of(path: Path) -> Path:
    return path.with_suffix(".sps")


def write_excel_data(study: CodedStudy, path: Path) -> None:
    """Write the rows, what each column is, and how to count them."""
    rows, (codes, _) = _typed_rows(study), _code_variables(study)
    wordings = study.rows.attrs.get(OTHER_NAMES, {})
    labels = [(x, wordings.get(x)) for x in rows] + [(x.values.name, x.label) for x in codes]
    about = [[SheetCell(study.title, "title")], *([SheetCell(x)] for x in _notes(study))]
    sheets: list[Sheet | SheetLayout] = [
        Sheet("Data", pd.concat([rows, *(x.values for x in codes)], axis=1)),
        Sheet("Columns", pd.DataFrame(labels, columns=["column name", "column label"])),
        SheetLayout("About", about, [110]),
    ]
    widths = {_named(study, x): 50 for x in study.columns.answers.with_text}
    write_workbook(sheets, widths | {"column name": 36, "column label": 90}, path)


def _typed_rows(study: CodedStudy) -> pd.DataFrame:
    """Give the columns their types, and copy a respondent's weight and groups to all their rows."""
    columns = study.columns
    texts = [_named(study, x) for x in columns.answers.with_text] + [WAVE] * study.has_waves
    texts += [x for x in study.rows if BEHIND_LABELS.format(x) in study.rows]
    rows = study.rows
    if columns.answers.respondent is not None and study.respondent_of is not None:
        people = study.respondent_of[:: columns.answers.answers_a_row]
        rows = with_shared_values(rows.copy(), people, columns.answers.with_text)
    return with_types(rows, texts, [_named(study, x) for x in (columns.weights, columns.score)])


def _named(study: CodedStudy, name: str | None) -> str:
    return "" if name is None else find_column(name, study.rows, Path("The study"), "--text")


def _code_variables(study: CodedStudy) -> tuple[list[Variable], list[tuple[str | None, str]]]:
    """Make a variable for each code, and return them with each one's question and code.

    If a respondent can have several rows, a last variable marks the first of them.
    """
    table, keys = study.code_columns()
    variables = []
    for (_, values), (question, code) in zip(table.items(), keys, strict=True):
        label = label_of(code) + " (net)" * (code in study.codebook.parents)
        if study.respondents is not None:
            label = f"{question or _ANY}: {label}"
        variables.append(Variable(values, label, YES_OR_NO))
    if study.columns.answers.respondent is not None:
        people = pd.Series(study.respondent_of, name=_FIRST_ROW)
        is_first = ~people[:: study.columns.answers.answers_a_row].duplicated()
        values = is_first.astype("Int8").reset_index(drop=True)
        variables.append(Variable(values, "The respondent's first row", YES_OR_NO))
    return variables, keys


def _title_of_any(study: CodedStudy) -> str:
    return "Codes" if study.respondents is None else _ANY


def _notes(study: CodedStudy) -> list[str]:
    repeats = [_REPEATS] * (study.columns.answers.respondent is not None)
    return [COUNTED_AND_CORRECTED, _BLANKS, *repeats]
