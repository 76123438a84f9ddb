"""Export a codebook, a run's codes or a table of results for another program."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

from regbayes.errors import RegBayesError
from regbayes.formats.codebook_table import Concepts, Entry
from regbayes.formats.column_types import with_types
from regbayes.formats.columns import cell_text
from regbayes.formats.refi_qda import write_refi_qda
from regbayes.formats.results_file import read_results
from regbayes.formats.spss_output import YES_OR_NO, Variable, write_spss
from regbayes.formats.table_output import is_parquet_output
from regbayes.formats.workbook_output import Sheet, write_workbook
from regbayes.logic import statements as s
from regbayes.logic.codebook import Codebook
from regbayes.logic.formulas import Term
from regbayes.project.destinations import writing_to
from regbayes.store.run_folder import model_file, table_file

_EXCEL_ROWS = 1_048_575


def run_export(source: Path, out: Path, codes: Path | None = None) -> None:
    """Write `out` in the format that its suffix names.

    `.qdc` is the codebook of `source`: a run, a model or a codebook's file. `.sav` is the run's
    codes, or those in the table `codes`. `.xlsx` is the table of results that `source` is.
    """
    with writing_to("export", [out], filter(None, [source, codes])):
        _export(source, out, codes)


def _export(source: Path, out: Path, codes: Path | None) -> None:
    suffix = out.suffix.lower()
    if codes is not None and suffix != ".sav":
        raise RegBayesError("--codes is for an SPSS file. End --out in .sav.")
    if suffix == ".qdc":
        export_codebook(_codebook_of(source), out)
    elif suffix == ".sav":
        if codes is None and not source.is_dir():
            raise RegBayesError("Name a run's folder, or a table of codes with --codes.")
        export_codes(read_results(codes or table_file(source, "codes")), _codebook_of(source), out)
    elif suffix == ".xlsx":
        _export_table(source, out)
    else:
        raise RegBayesError(
            "End --out in .qdc for a codebook, .sav for codes or .xlsx for a table."
        )


def export_codebook(codebook: Codebook, out: Path) -> None:
    """Write the codes as REFI-QDA, with their parents, definitions, words and examples."""
    write_refi_qda(_entries(codebook), out)


def export_codes(table: pd.DataFrame, codebook: Codebook, out: Path) -> None:
    """Write a table like `codes.csv` for SPSS. A code's label is its name and its definition."""
    entries = {name: x for name, x in _entries(codebook).items() if name in table}
    if not entries:
        raise RegBayesError("No column of the table of codes is named after one of these codes.")
    labels = {name: ": ".join([name, *entry.definition]) for name, entry in entries.items()}
    for name in entries:
        if strays := set(map(cell_text, table[[name]].to_numpy().flat)) - {"0", "1", ""}:
            raise RegBayesError(f"The code '{name}' has '{min(strays):.40}'. Write 1 or 0.")
    variables = [
        Variable(cells, labels[name], YES_OR_NO) if name in labels else Variable(cells, name)
        for name, cells in with_types(table).items()
    ]
    write_spss(variables, out)


def _export_table(source: Path, out: Path) -> None:
    if source.is_dir() and not is_parquet_output(source):
        example = table_file(source, "codes")
        raise RegBayesError(f"Name one of the run's tables, such as {example}.")
    table = read_results(source)
    if not 0 < len(table) <= _EXCEL_ROWS:
        raise RegBayesError(
            f"{source} has {len(table):,} rows; a sheet takes 1 to {_EXCEL_ROWS:,}."
        )
    write_workbook([Sheet(source.stem, with_types(table))], {}, out)


def _codebook_of(source: Path) -> Codebook:
    if not (source.is_dir() or source.suffix == ".regbayes"):
        return Codebook(source)
    from regbayes.store.saveable import load  # slow to import

    return getattr(load(model_file(source)), "codebook_", Codebook())


def _entries(codebook: Codebook) -> Concepts:
    """Describe each code, as a table of concepts would."""
    if not codebook.concepts:
        raise RegBayesError("There is nothing to export: the codebook has no concepts.")
    entries = {name: Entry() for name in codebook.code_names}
    for statement in codebook.statements:
        if isinstance(statement, s.Concept):
            entries[statement.name].words += map(_as_typed, codebook.terms(statement.words))
        elif isinstance(statement, s.Define):
            entries[statement.name].definition.append(statement.text)
        elif isinstance(statement, s.Example):
            entries[statement.name].examples += statement.texts
        elif isinstance(statement, s.Parent):
            for name in statement.codes:
                entries[name].parents.append(statement.name)
    return entries


def _as_typed(term: Term) -> str:
    return "-" * term.excluded + (f'"{term.text}"' if term.kind == "literal" else term.text)
