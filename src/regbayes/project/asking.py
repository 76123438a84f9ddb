"""Have a language model code a corpus by a run's codebook, and write a file of model codes."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from regbayes._types import Floats, Ints
from regbayes.analysis.teaching import ranked, text_vectors
from regbayes.asking.client import ask_each
from regbayes.asking.codes import about_failures, coding_question
from regbayes.asking.journal import Journal, fingerprint
from regbayes.asking.server import Server
from regbayes.coding.scores import Scores
from regbayes.errors import RegBayesError, RegBayesWarning, counted
from regbayes.estimators.base import TopicModel, scores_of
from regbayes.formats.corpus_file import CorpusFile
from regbayes.hand_codes.copies import text_numbers
from regbayes.hand_codes.labels import NONE
from regbayes.hand_codes.matching import texts_of
from regbayes.hand_codes.model_codes import MODEL_COLUMN
from regbayes.project.destinations import writing_to
from regbayes.project.inputs import as_in_study, open_saved, study_beside
from regbayes.project.options import CorpusSource, SavedModel
from regbayes.runtime.progress import Listener, Progress, watched
from regbayes.store.own_outputs import may_replace
from regbayes.store.writing import write_csv


@dataclass(frozen=True)
class AskOptions:
    out: Path
    n: int | None = None
    """The distinct texts that the file is to have, with those of earlier runs. By default, all."""
    at_once: int = 1


class AskResult(NamedTuple):
    n_rows: int
    """The rows in the file."""
    n_texts: int
    """The distinct texts in the file."""
    n_earlier: int
    """How many of those were answered in an earlier run, and so were not asked again."""
    n_left: int
    """The corpus's other texts."""


def asking_order(model: TopicModel, scores: Scores, texts: list[str], first: int = 0) -> Ints:
    """Order the distinct texts that are not blank: the most useful first, and the certain last.

    The `texts` are those of the scored rows from `first` on. A row's own hand code has no say,
    since a sample corrects the shares only if it is treated like the other rows.
    """
    concepts = [str(x.name) for x in model.codebook_.concepts]
    probabilities = scores.out_of_sample()[0][concepts].to_numpy()[first : first + len(texts)]
    numbers, is_open = text_numbers(texts), np.ones(len(texts), bool)

    def vectors(rows: Ints) -> Floats:
        return text_vectors([texts[x] for x in rows], model.fit_.encoder, model.encoder)

    best = ranked(probabilities, numbers, vectors, is_open, ~is_open)
    rows = np.append(best, np.flatnonzero(numbers >= 0))
    return rows[~pd.Series(numbers[rows]).duplicated().to_numpy()]


def run_ask(
    saved: SavedModel,
    source: CorpusSource,
    server: Server,
    options: AskOptions,
    listener: Listener | None = None,
) -> AskResult:
    """Ask for the codes, and write the file even if stopped. The same call then resumes."""
    out = options.out
    if out.suffix.lower() != ".csv":
        raise RegBayesError(f"The model codes are written as CSV, so {out} must end in .csv.")
    model, batches = open_saved(saved, as_in_study(study_beside(saved), source))
    if not (concepts := [str(x.name) for x in model.codebook_.concepts]):
        raise RegBayesError(f"{saved.path} has no concepts to code. Fit it with --rules.")
    corpus, question = CorpusFile.joined(list(batches)), coding_question(model.codebook_)
    ids, texts = corpus.labels.iloc[:, 0].tolist(), texts_of(corpus)

    command = f"ask {fingerprint(server.model, question.instructions, ids, texts)}"
    if not may_replace(command, out.resolve()):
        raise RegBayesError(
            f"{out} exists, and is not as 'regbayes ask' wrote it for this model, codebook and "
            "corpus. Choose another name, or delete it first."
        )
    with writing_to(command, [out], [source.path]), watched(listener):
        Progress(enabled=True).stage("Choosing the texts")
        journal = Journal(out, server.model, question.instructions)
        every = [texts[x] for x in asking_order(model, scores_of(model, corpus.frame), texts)]
        left = sorted((x for x in every if journal.answer(x) is None), key=journal.was_asked)
        n_earlier = len(every) - len(left)
        wanted = left[: options.n and max(options.n - n_earlier, 0)]

        def write() -> pd.DataFrame:
            table = pd.DataFrame({"id": ids, "text": texts, "codes": map(journal.answer, texts)})
            table = table.dropna().assign(**{MODEL_COLUMN: server.model})
            table["codes"] = ["; ".join(x) or NONE for x in table.codes]
            if len(table):
                write_csv(table.assign(codes_offered="; ".join(concepts)), out)
            return table

        try:
            failures = ask_each(
                server, question, wanted, lambda k, x: journal.add(wanted[k], x), options.at_once
            )
        except (RegBayesError, KeyboardInterrupt, SystemExit) as error:
            if n_rows := len(write()):
                error.add_note(f"{out} has {counted(n_rows, 'row')}. Run this again to go on.")
            raise
        n_rows, n_texts = len(write()), n_earlier + len(wanted) - len(failures)
    if not n_rows:
        raise RegBayesError(f"Nothing was written. {about_failures(failures)}")
    if failures:
        warnings.warn(about_failures(failures), RegBayesWarning, stacklevel=2)
    return AskResult(n_rows, n_texts, n_earlier, len(every) - n_texts)
