"""Open a run's inputs: the corpus, and the model that is to be fitted or was saved."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

import regbayes
from regbayes.analysis.held_out import REGRESSION, Target, read_target
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.errors import RegBayesError, listing
from regbayes.estimators.base import TopicModel
from regbayes.estimators.logic_model import LogicModel, load_plain
from regbayes.formats.answers import AnswerColumns, answers_of
from regbayes.formats.corpus_file import (
    CorpusFile,
    batch_of,
    checked_ids,
    find_column,
    labelled_corpus,
    read_frames,
)
from regbayes.formats.large_corpus import Wanted, batches_of
from regbayes.formats.partitions import ParquetCorpus, Partitions
from regbayes.hand_codes.files import HandCodes, read_hand_codes
from regbayes.hand_codes.matching import DocumentIndex
from regbayes.hand_codes.model_codes import read_model_codes
from regbayes.hand_codes.names import CodeNames
from regbayes.logic.codebook import Codebook, is_output_column
from regbayes.project.fold_all_files import FoldAllFiles, read_fold_all
from regbayes.project.leading import Leader
from regbayes.project.options import (
    CorpusSource,
    HandCodeOptions,
    ModelOptions,
    ReportOptions,
    SavedModel,
    TargetOptions,
)
from regbayes.store.run_folder import STUDY, model_file

if TYPE_CHECKING:
    from regbayes.study.coded import CodedStudy

_NOT_FOR_FOLD_ALL = {"beliefs", "warm_start", "client"}


def open_batches(
    source: CorpusSource, usual_text: Sequence[str] = ()
) -> tuple[Iterator[CorpusFile], FoldAllFiles | None]:
    """Open the corpus in batches. If it is in Fold.all's format, also return its other files."""
    path = source.path
    if path.suffix != ".words":
        return with_text(checked_ids(_answers(source, usual_text)), path), None
    files = read_fold_all(path)
    return iter([labelled_corpus(files.documents, path, ["text"], None, source.keep)]), files


def _answers(source: CorpusSource, usual_text: Sequence[str]) -> Iterator[CorpusFile]:
    path, how = source.path, (source.sheet, source.encoding, source.delimiter)
    frames, text = read_frames(path, source.questions or source.text, *how, usual_text)
    own = tuple(source.keep), tuple(source.questions), source.respondent
    columns = AnswerColumns(tuple(text), source.id_column, *own)
    if source.respondent is not None:  # whose rows may lie in several batches
        rows = pd.concat([frame for _, frame in frames], ignore_index=True)
        yield from batches_of(answers_of(rows, columns, path))
    elif source.questions:
        yield from (answers_of(frame, columns, path, n) for n, frame in frames)
    else:
        yield from (batch_of(x, path, text, source.id_column, source.keep, n) for n, x in frames)


def with_text(batches: Iterator[CorpusFile], path: Path) -> Iterator[CorpusFile]:
    """Yield the batches, and then raise an error if every text was blank."""
    has_text, names = False, list[str]()
    for batch in batches:
        names = list(batch.text_columns)
        has_text = has_text or any(str(x).strip() for name in names for x in batch.frame[name])
        yield batch
    if not has_text:
        raise RegBayesError(
            f"{path} has no text: {listing(map(repr, names))} is blank in every row. "
            "If the text is in another column, name it with --text."
        )


def open_unfitted(
    source: CorpusSource, options: ModelOptions
) -> tuple[TopicModel, CorpusFile, PreparedCorpus]:
    """Make an unsupervised model, and read the whole corpus as a table and as tokens."""
    batches, files = open_batches(source)
    table = CorpusFile.joined(list(batches))
    model, _ = new_model(table, source.path, files, options, TargetOptions())
    if type(model) is LogicModel:  # the tasks clone it, which takes an estimator
        model = regbayes.LogicLDA(**model.get_params())
    return model, table, model.prepare(table.frame)


def study_beside(saved: SavedModel) -> CodedStudy | None:
    """Load the study that a model was fitted for, if its folder has one."""
    if not (path := model_file(saved.path).parent / STUDY).is_file():
        return None
    from regbayes.study.storage import load_study  # slow to import

    return load_study(path)


def as_in_study(study: CodedStudy | None, source: CorpusSource) -> CorpusSource:
    """Read a study's file as the study does, where the options do not say otherwise."""
    if study is None:
        return source
    own, origin = study.columns.answers, study.origin
    usual: dict[str, Any] = {x: getattr(origin, x) for x in ("sheet", "encoding", "delimiter")}
    usual |= {"id_column": own.id_column, "respondent": own.respondent}
    usual |= {} if source.text else {"questions": own.questions}
    return replace(source, **{name: getattr(source, name) or x for name, x in usual.items()})


def open_saved(saved: SavedModel, source: CorpusSource) -> tuple[TopicModel, Iterator[CorpusFile]]:
    """Load a saved model, set it to read this corpus, and open the corpus in batches."""
    model = load_plain(saved.path)
    if not isinstance(model, TopicModel):
        raise RegBayesError(
            f"{saved.path} holds a {type(model).__name__}, which is used from Python."
        )
    usual = [model.text_column] if isinstance(model.text_column, str) else model.text_column
    batches, _ = open_batches(source, usual)
    check_kept_columns(first := next(batches), [*model.topic_names_, *model.fit_.code_names])
    if saved.encoder is not None:
        model.set_params(encoder=saved.encoder)
    model.set_params(text_column=first.text_columns, n_jobs=saved.n_jobs, tokenizer=saved.tokenizer)
    return model, chain([first], batches)


def model_for(options: ModelOptions) -> TopicModel:
    """Make an unsupervised model before its corpus is known."""
    nothing = CorpusFile(pd.DataFrame(), ["text"], pd.DataFrame())
    return new_model(nothing, Path(), None, options, TargetOptions())[0]


def new_model(
    table: CorpusFile,
    path: Path,
    files: FoldAllFiles | None,
    options: ModelOptions,
    supervision: TargetOptions,
) -> tuple[TopicModel, Target | None]:
    """The model that the options ask for, and the column that it is to predict, if any.

    The estimators are named through `regbayes`, which imports one only when it is used.
    """
    named = vars(options) | {"verbose": True}
    given: dict[str, Any] = {name: x for name, x in named.items() if x not in (None, (), [])}
    method = given.pop("method")
    if files is not None:
        own_rules = path.with_suffix(".rules")
        if given.setdefault("rules", own_rules).resolve() == own_rules.resolve():
            del given["rules"]
            if method == "foldall":
                given.setdefault("rule_weight", files.rule_weight)
        given = {**files.parameters, **given}
    codebook = Codebook(given.get("rules"))
    codebook = codebook.with_single() if given.pop("single") else codebook
    check_kept_columns(table, [*codebook.topics, *codebook.code_names])
    given.update(rules=codebook, text_column=table.text_columns)
    target = _target(table, path, supervision, codebook)

    if method == "foldall":
        if target is not None or given.keys() & _NOT_FOR_FOLD_ALL:
            raise RegBayesError(
                "--method foldall takes none of --beliefs, --target, --warm-start and --scheduler."
            )
        del given["robust"]
        return regbayes.FoldAll(**given), None
    if "rule_weight" in given:
        raise RegBayesError("--rule-weight needs --method foldall; the others learn the weights.")
    if target is None:
        return LogicModel(**given, inference=method), None
    kind = regbayes.MedLDARegressor if target.task == REGRESSION else regbayes.MedLDAClassifier
    return kind(**given, inference=method, residual=supervision.residual), target


def wanted_columns(report: ReportOptions, target: str | None = None) -> Wanted:
    """The columns that are needed of all rows at once."""
    named = {"--weights": report.weights, "--cluster": report.cluster, "--target": target}
    return {"--by": report.by} | {flag: [name] for flag, name in named.items() if name}


def partitioned(
    batches: Iterator[CorpusFile],
    source: CorpusSource,
    wanted: Wanted,
    folder: Path | None,
    leader: Leader | None,
) -> Partitions:
    """Read the corpus into partitions on disk or, where a worker leads, have the others read it."""
    if leader is None or not leader.is_on_a_worker or source.respondent_column:
        return Partitions.on_disk(batches, source.path, wanted, folder)
    table = ParquetCorpus(source.path, next(batches).text_columns, source.id_column, source.keep)
    return Partitions.of_parquet(table, wanted, folder, leader.cluster)


def ids_for(corpus: Partitions, hand: HandCodeOptions) -> DocumentIndex:
    """Index every row's id and text, if there are hand codes to match to them."""
    if not hand.files:
        return DocumentIndex([])
    return DocumentIndex.of(corpus.stored, lambda: (x.read() for x in corpus))


def read_hand(options: HandCodeOptions, ids: DocumentIndex, codebook: Codebook) -> HandCodes | None:
    """Read the hand codes and model codes of the rows with these ids, if any files are named."""
    if options.random_sample and not options.hand_codes:
        raise RegBayesError("--random-sample needs --hand-codes.")
    if not options.files:
        return None
    if not codebook.concepts:
        what = "Hand" if options.hand_codes else "Model"
        raise RegBayesError(f"{what} codes need a codebook with concepts.")
    paths, names = list(map(Path, options.hand_codes)), CodeNames.of(codebook)
    hand = read_hand_codes(paths, ids, names, options.random_sample)
    return hand._replace(model_codes=read_model_codes(list(options.model_codes), ids, names))


def _target(
    table: CorpusFile, path: Path, options: TargetOptions, codebook: Codebook
) -> Target | None:
    if options.target is None:
        if options.task is not None:
            raise RegBayesError("--task needs --target.")
        if options.residual:
            raise RegBayesError("--residual needs --target.")
        return None
    name = find_column(options.target, table.frame, path, "--target")
    if name in table.text_columns:
        raise RegBayesError(f"'{name}' cannot be both the text and the target.")
    return read_target(name, table.frame[name], options.task, codebook)


def check_kept_columns(table: CorpusFile, topics: Sequence[str]) -> None:
    for name in table.labels.columns[1:]:
        if name in topics or is_output_column(name):
            raise RegBayesError(f"--keep {name} would clash with an output column. Rename one.")
