"""The analyses of a codebook or a run, each from files to its result and, if asked, a file."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from regbayes.analysis import refits
from regbayes.analysis.check import Check, check
from regbayes.analysis.compare import Comparison, compare
from regbayes.analysis.evaluate import evaluate
from regbayes.analysis.suggest import Suggestion, suggest
from regbayes.errors import RegBayesError, listing
from regbayes.formats.corpus_file import CorpusFile, find_column
from regbayes.hand_codes.labels import concept_named
from regbayes.project.inputs import open_saved, open_unfitted
from regbayes.project.options import CorpusSource, ModelOptions, SavedModel
from regbayes.report.rating import rating_page
from regbayes.store.run_folder import FILES, MODEL, check_writable, model_file
from regbayes.store.writing import check_not_open, replacing, write_csv


def run_check(source: CorpusSource, options: ModelOptions) -> tuple[Check, list[str]]:
    """What the codebook matches, and the rows' ids."""
    model, table, corpus = open_unfitted(source, options)
    if not model.rules.statements:
        raise RegBayesError("There are no rules to check. Name a codebook with --rules.")
    return check(model, corpus), table.labels.iloc[:, 0].tolist()


def run_suggest(
    source: CorpusSource, options: ModelOptions, n_words: int, out: Path | None
) -> Suggestion:
    if out is not None:
        if out.is_file() or out.is_dir():
            raise RegBayesError(f"{out} exists, and may hold your edits. Choose another --out.")
        check_writable(out.parent)
    model, _, corpus = open_unfitted(source, options)
    found = suggest(model, corpus, n_words=n_words)
    if out is not None:
        with replacing(out) as file:
            file.write(str(found.codebook).encode("utf-8", "replace"))
    return found


def run_evaluate(
    saved: SavedModel,
    source: CorpusSource,
    labels: Sequence[str],
    out: Path | None,
    weights: str | None = None,
    cluster: str | None = None,
) -> pd.DataFrame:
    """Score a saved model against the hand codes in the corpus's columns `labels`."""
    path = source.path
    if out is not None:
        _check_output(out, [model_file(saved.path), path])
    model, batches = open_saved(saved, source)
    frame, text_columns, _ = CorpusFile.joined(list(batches))
    concepts = model.codebook_.code_names
    columns = [find_column(name, frame, path, "--labels") for name in labels]
    others = frame.drop(columns=text_columns)
    columns = columns or [name for name in others if concept_named(str(name), concepts)]
    if concepts and not columns:
        raise RegBayesError(
            f"No column of {path} is named after a concept. Name the column of hand codes with "
            f"--labels: it has {listing(others.columns, 12) or 'nothing but the text'}."
        )
    w, clusters = (
        None if name is None else frame[find_column(name, frame, path, flag)]
        for flag, name in [("--weights", weights), ("--cluster", cluster)]
    )
    table = evaluate(
        model, frame, frame[list(dict.fromkeys(columns))], weights=w, clusters=clusters
    )
    if out is not None:
        write_csv(table, out)
    return table


def run_compare(run: Path, against: Path | None, out: Path | None) -> Comparison:
    """Compare a run with another, by default the one before it in the same folder."""
    if against is None:
        against = run / "previous"
        if model_file(run).exists() and not (against / MODEL).exists():
            raise RegBayesError(
                f"{run} has no earlier run. Fit into the same folder again, or use --against."
            )
    found = compare(against, run)
    if out is not None:
        for name, table in zip(("rule", "topic", "document"), found, strict=True):
            write_csv(table, out / f"{name}-changes.csv")
    return found


def run_stability(
    source: CorpusSource, options: ModelOptions, n_seeds: int, out: Path
) -> pd.DataFrame:
    _check_output(out, [source.path, *options.files])
    model, _, corpus = open_unfitted(source, options)
    write_csv(table := refits.stability(model, corpus, n_seeds=n_seeds), out)
    return table


def run_choose_k(
    source: CorpusSource, options: ModelOptions, sizes: list[int] | None, out: Path
) -> pd.DataFrame:
    _check_output(out, [source.path, *options.files])
    model, _, corpus = open_unfitted(source, options)
    write_csv(table := refits.choose_k(model, corpus, sizes), out)
    return table


def run_rate(
    source: CorpusSource, options: ModelOptions, n_examples: int, out: Path
) -> pd.DataFrame:
    _check_output(out, [source.path, *options.files])
    model, _, corpus = open_unfitted(source, options)
    return rating_page(model, corpus, out, n_examples=n_examples)


def _check_output(out: Path, inputs: Iterable[Path]) -> None:
    """Refuse before the work what would fail after it, or would replace something of worth."""
    if out.is_dir():
        raise RegBayesError(f"{out} is a folder. Name a file with --out.")
    is_of_a_run = out.name in FILES and (out.parent / MODEL).exists()
    if is_of_a_run or out.resolve() in (path.resolve() for path in inputs):
        raise RegBayesError(f"The output would go on top of {out}. Choose another --out.")
    check_not_open(out)
    if not out.exists():
        check_writable(out.parent)
