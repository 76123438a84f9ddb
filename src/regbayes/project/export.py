"""Export a codebook, a run's codes, a study or a table of results for another program."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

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
from regbayes.project.data_files import syntax_of, write_excel_data, write_spss_data
from regbayes.project.destinations import writing_to
from regbayes.store.run_folder import STUDY, table_file
from regbayes.study.storage import load_study

if TYPE_CHECKING:
    from regbayes.report.contents import Quoting
    from regbayes.study.coded import CodedStudy


def run_export(
    source: Path,
    out: Path,
    codes: Path | None = None,
    *,
    tables: bool = False,
    no_passages: bool = False,
    redact: bool = False,
) -> list[Path]:
    """Write `out` in the format that its suffix names, and return the files that were written.

    `.qdc` is the codebook of `source`: a run, a model or a codebook's file. `.sav` is the run's
    codes, or those in the table `codes`. `.xlsx` is the table of results that `source` is.

    Of a study, `.sav` and `.xlsx` are its own rows with the codes. `.html` is the client's report,
    and `.xlsx` with `tables` the client's tables; those two can leave out or redact the texts.
    """
    suffix = out.suffix.lower()
    is_study, is_for_client = (source / STUDY).is_file(), tables or suffix == ".html"
    if suffix not in (".qdc", ".sav", ".xlsx", ".html"):
        raise RegBayesError(
            "End --out in .qdc for a codebook, .sav for codes, .xlsx for a table or .html for a "
            "study's report."
        )
    if codes is not None and suffix != ".sav":
        raise RegBayesError("--codes is for an SPSS file. End --out in .sav.")
    if tables and suffix != ".xlsx":
        raise RegBayesError("--tables is for a workbook. End --out in .xlsx.")
    if (no_passages or redact) and not is_for_client:
        raise RegBayesError(
            "A data file or a codebook cannot be redacted. --no-passages and --redact are for a "
            "study's report (.html) and its tables (.xlsx with --tables)."
        )
    if is_for_client and not is_study:
        raise RegBayesError(
            f"{source} is not a folder with a {STUDY}. 'regbayes fit' writes one when it is given "
            "--question, --respondent, --wave, --score or --title, and neither --no-passages nor "
            "--redact."
        )
    is_data = is_study and codes is None and suffix != ".qdc" and not is_for_client
    written = [out, syntax_of(out)] if is_data and suffix == ".sav" else [out]
    with writing_to("export", written, filter(None, [source, codes])):
        if is_for_client:
            quoting: Quoting = "none" if no_passages else "redacted" if redact else "full"
            _export_for_client(source, out, quoting)
        elif is_data:
            export_data(load_study(source / STUDY), out)
        elif suffix == ".qdc":
            export_codebook(_codebook_of(source), out)
        elif suffix == ".xlsx":
            _export_table(source, out)
        elif codes is None and not source.is_dir():
            raise RegBayesError("Name a run's folder, or a table of codes with --codes.")
        else:
            export_codes(
                read_results(codes or table_file(source, "codes")), _codebook_of(source), out
            )
    return written


def export_data(study: CodedStudy, out: Path) -> None:
    """Write a study's own rows with the codes, as `.xlsx`, or as `.sav` with its `.sps`."""
    (write_spss_data if out.suffix.lower() == ".sav" else write_excel_data)(study, out)


def _export_for_client(run: Path, out: Path, quoting: Quoting) -> None:
    from regbayes.estimators.base import TopicModel  # these are slow to import
    from regbayes.estimators.logic_model import load_plain
    from regbayes.project.results import client_contents
    from regbayes.report.client import render_client
    from regbayes.report.templates import write_page
    from regbayes.report.workbook import write_results

    study, model = load_study(run / STUDY), load_plain(run)
    assert isinstance(model, TopicModel)
    contents = client_contents(model, study, quoting)
    if out.suffix.lower() == ".html":
        write_page(render_client(contents), out)
    else:
        write_results(contents, study.title, out)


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
    if (table := read_results(source)).empty:
        raise RegBayesError(f"{source} has no rows.")
    write_workbook([Sheet(source.stem, with_types(table))], {}, out)


def _codebook_of(source: Path) -> Codebook:
    if not (source.is_dir() or source.suffix == ".regbayes"):
        return Codebook(source)
    from regbayes.estimators.logic_model import load_plain  # slow to import

    return getattr(load_plain(source), "codebook_", Codebook())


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
