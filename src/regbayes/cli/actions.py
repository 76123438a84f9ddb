"""What each command does, once its arguments are parsed."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from regbayes import Codebook, FoldAll, LogicLDA, load, read_fold_all
from regbayes.cli import display
from regbayes.corpus.inputs import joined_text
from regbayes.errors import RegBayesError
from regbayes.io.corpus_file import CorpusFile, labelled_corpus, read_corpus
from regbayes.io.run_folder import MODEL, check_destination, new_run
from regbayes.io.writing import replacing, write_csv
from regbayes.logic.codebook import is_output_column
from regbayes.models.topics.base import TopicModel
from regbayes.report.page import render_report
from regbayes.workflows import check as checking
from regbayes.workflows import demo as demonstration

_READING = ("text", "id_column", "keep", "sheet")


def demo(out: Path) -> None:
    check_destination(out, [])
    frame = demonstration.demo_paragraphs()
    corpus = CorpusFile(frame, ["text"], frame[["id", "year", "president", "party"]])
    rules = demonstration.demo_codebook()
    model = LogicLDA(demonstration.N_TOPICS, rules=rules, random_state=0, verbose=True)
    title = f"State of the Union paragraphs since {demonstration.FIRST_YEAR}"
    display.show_text(f"{demonstration.CREDIT}\n\n{rules}")
    _fit_and_write(model, corpus, out, title, demonstration.CREDIT)


def check(path: Path, **options: Any) -> None:
    model, corpus = _model_and_corpus(path, options)
    if not model.rules.statements:
        raise RegBayesError("There are no rules to check. Name a codebook with --rules.")
    found = checking.check(model, corpus.frame, _texts(corpus))
    display.show_check(found, corpus.labels.iloc[:, 0].tolist())


def fit(path: Path, out: Path, **options: Any) -> None:
    files = (x for x in options.values() if isinstance(x, Path))
    check_destination(out, [path, *files, *options["beliefs"]])
    model, corpus = _model_and_corpus(path, options)
    _fit_and_write(model.set_params(verbose=True), corpus, out, path.name)


def apply(
    saved: Path, path: Path, out: Path, codes: Path | None, n_jobs: int, **reading: Any
) -> None:
    saved = saved / MODEL if saved.is_dir() else saved
    files = [file.resolve() for file in (saved, path, out, codes) if file is not None]
    if len(set(files)) < len(files):
        raise RegBayesError("The model, the corpus and each output must be different files.")
    model = load(saved)
    usual = [model.text_column] if isinstance(model.text_column, str) else model.text_column
    if path.suffix == ".words":
        corpus = labelled_corpus(
            read_fold_all(path).documents, path, ["text"], None, reading["keep"]
        )
    else:
        corpus = read_corpus(path, **reading, usual_text=usual)
    _check_kept_columns(corpus, model.topic_names_)
    coding = model.set_params(text_column=corpus.text_columns, n_jobs=n_jobs).code(corpus.frame)
    write_csv(_labelled(corpus, coding.documents), out)
    if codes is not None:
        write_csv(_labelled(corpus, coding.codes), codes)
    display.show_applied(coding.documents, out)


def _model_and_corpus(path: Path, options: dict[str, Any]) -> tuple[TopicModel, CorpusFile]:
    reading = {name: options[name] for name in _READING}
    given = {k: v for k, v in options.items() if k not in _READING and v not in (None, ())}
    brought: dict[str, Any] = {}
    if path.suffix == ".words":
        files = read_fold_all(path)
        corpus, brought = (
            labelled_corpus(files.documents, path, ["text"], None, options["keep"]),
            files.parameters,
        )
        if (
            given.setdefault("rules", path.with_suffix(".rules")).resolve()
            == path.with_suffix(".rules").resolve()
        ):
            del given["rules"]
            if given.get("method") == "foldall":
                given.setdefault("rule_weight", files.rule_weight)
    codebook = Codebook(given.pop("rules", brought.get("rules")))
    if not brought:
        corpus = read_corpus(path, **reading)
    _check_kept_columns(corpus, codebook.topics)
    return _model(
        {**brought, **given, "rules": codebook, "text_column": corpus.text_columns}
    ), corpus


def _model(settings: dict[str, Any]) -> TopicModel:
    method = settings.pop("method", "cvb0")
    if method != "foldall":
        if "rule_weight" in settings:
            raise RegBayesError(
                "--rule-weight needs --method foldall; the others learn the weights."
            )
        return LogicLDA(**settings, inference=method)
    if "beliefs" in settings:
        raise RegBayesError("--method foldall takes weights, not --beliefs.")
    return FoldAll(**{name: value for name, value in settings.items() if name != "robust"})


def _check_kept_columns(corpus: CorpusFile, topics: Sequence[str]) -> None:
    for name in corpus.labels.columns[1:]:
        if name in topics or is_output_column(name):
            raise RegBayesError(f"--keep {name} would clash with an output column. Rename one.")


def _fit_and_write(
    model: TopicModel, corpus: CorpusFile, out: Path, title: str, credit: str = ""
) -> None:
    coding = model.fit_code(corpus.frame)
    with new_run(out) as folder:
        model.set_params(verbose=False, n_jobs=-1).save(folder / MODEL)
        write_csv(_labelled(corpus, coding.documents), folder / "documents.csv")
        write_csv(_labelled(corpus, coding.codes), folder / "codes.csv")
        write_csv(model.topics_, folder / "topics.csv")
        write_csv(model.rules_, folder / "rules.csv")
        ids = corpus.labels.iloc[:, 0].tolist()
        with replacing(folder / "report.html") as file:
            page = render_report(model, coding, ids, _texts(corpus), title, credit)
            file.write(page.encode("utf-8", "replace"))
    display.show_fit(model, coding.documents, out)


def _labelled(corpus: CorpusFile, table: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([corpus.labels, table], axis=1)


def _texts(corpus: CorpusFile) -> list[str]:
    return joined_text(corpus.frame[corpus.text_columns])
