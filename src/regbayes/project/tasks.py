"""The analyses of a codebook or a run, each from files to its result and, if asked, a file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from regbayes.analysis import refits
from regbayes.analysis.check import Check, check
from regbayes.analysis.compare import Comparison, compare
from regbayes.analysis.evaluate import evaluate
from regbayes.analysis.suggest import Suggestion, suggest
from regbayes.asking.server import Server
from regbayes.errors import RegBayesError, listing
from regbayes.formats.answers import files_own
from regbayes.formats.corpus_file import CorpusFile, find_column
from regbayes.hand_codes.labels import concept_named
from regbayes.project.destinations import writing_to
from regbayes.project.inputs import open_saved, open_unfitted
from regbayes.project.options import CorpusSource, ModelOptions, SavedModel
from regbayes.report.rating import rating_page
from regbayes.store.run_folder import MODEL, model_file
from regbayes.store.writing import replacing, write_csv


def run_check(source: CorpusSource, options: ModelOptions) -> tuple[Check, list[str]]:
    """Check what the codebook matches, and return that with the rows' ids."""
    model, table, corpus = open_unfitted(source, options)
    if not model.rules.statements:
        raise RegBayesError("There are no rules to check. Name a codebook with --rules.")
    return check(model, corpus), table.labels.iloc[:, 0].tolist()


def run_suggest(
    source: CorpusSource,
    options: ModelOptions,
    n_words: int | None,
    out: Path | None,
    server: Server | None = None,
) -> Suggestion:
    with writing_to("suggest", [out], [source.path, *options.files]):
        model, _, corpus = open_unfitted(source, options)
        found = suggest(model, corpus, n_words=n_words, server=server)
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
    with writing_to("evaluate", [out], [model_file(saved.path), source.path]):
        table = _evaluated(saved, source, labels, weights, cluster)
        if out is not None:
            write_csv(table, out)
    return table


def _evaluated(
    saved: SavedModel,
    source: CorpusSource,
    labels: Sequence[str],
    weights: str | None,
    cluster: str | None,
) -> pd.DataFrame:
    path = source.path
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
    if cluster and source.questions:
        cluster = files_own(cluster, frame)
    w, clusters = (
        None if name is None else frame[find_column(name, frame, path, flag)]
        for flag, name in [("--weights", weights), ("--cluster", cluster)]
    )
    return evaluate(model, frame, frame[list(dict.fromkeys(columns))], weights=w, clusters=clusters)


def run_compare(run: Path, against: Path | None, out: Path | None) -> Comparison:
    """Compare a run with another, by default the one before it in the same folder."""
    if against is None:
        against = run / "previous"
        if model_file(run).exists() and not (against / MODEL).exists():
            raise RegBayesError(
                f"{run} has no earlier run. Fit into the same folder again, or use --against."
            )
    paths = [out / f"{name}-changes.csv" for name in ("rule", "topic", "document") if out]
    with writing_to("compare", paths):
        found = compare(against, run)
        for table, path in zip(found, paths, strict=False):
            write_csv(table, path)
    return found


def run_stability(
    source: CorpusSource, options: ModelOptions, n_seeds: int, out: Path
) -> pd.DataFrame:
    with writing_to("stability", [out], [source.path, *options.files]):
        model, _, corpus = open_unfitted(source, options)
        write_csv(table := refits.stability(model, corpus, n_seeds=n_seeds), out)
    return table


def run_choose_k(
    source: CorpusSource, options: ModelOptions, sizes: list[int] | None, out: Path
) -> pd.DataFrame:
    with writing_to("choose-k", [out], [source.path, *options.files]):
        model, _, corpus = open_unfitted(source, options)
        write_csv(table := refits.choose_k(model, corpus, sizes), out)
    return table


def run_rate(
    source: CorpusSource, options: ModelOptions, n_examples: int, out: Path
) -> pd.DataFrame:
    with writing_to("rate", [out], [source.path, *options.files]):
        model, _, corpus = open_unfitted(source, options)
        return rating_page(model, corpus, out, n_examples=n_examples)
