"""Estimate the memory that a run's outputs need, so that the fit can check it beforehand."""

from __future__ import annotations

from regbayes.formats.corpus_file import BATCH_CHARACTERS, BATCH_ROWS
from regbayes.project.excerpts import MEASURED_SHARES, SHOWN_ROWS
from regbayes.report.documents import MOST_CHARACTERS, MOST_ROWS
from regbayes.topics.memory_need import Outputs, Shape
from regbayes.topics.sizes import batch_size

_CHARACTERS_A_TOKEN = 6
_SHOWN_TOKENS = MOST_CHARACTERS / _CHARACTERS_A_TOKEN


def outputs_in_memory(has_topics: bool, has_hand_codes: bool, shape: Shape) -> Outputs:
    corpus, part = shape.corpus, batch_size(shape.n_topics)
    batch = corpus if shape.scored == corpus else corpus.at_most(part.rows / 2, part.tokens / 2)
    measured = corpus.documents * _measured_in_a_row(has_topics, has_hand_codes, shape)
    return Outputs(batch, corpus.at_most(MOST_ROWS, _SHOWN_TOKENS), measured)


def streamed_outputs(has_hand_codes: bool, shape: Shape) -> Outputs:
    corpus = shape.corpus
    n_measured = min(corpus.documents, MEASURED_SHARES / shape.n_topics)
    return Outputs(
        corpus.at_most(BATCH_ROWS, BATCH_CHARACTERS / _CHARACTERS_A_TOKEN),
        corpus.at_most(SHOWN_ROWS, _SHOWN_TOKENS),
        n_measured * _measured_in_a_row(True, has_hand_codes, shape),
    )


def _measured_in_a_row(has_topics: bool, has_hand_codes: bool, shape: Shape) -> float:
    """Estimate the memory that a row needs for the tables of shares, counted in numbers.

    A code takes a quarter of the bytes of a topic's share, and is held twice.
    """
    n_unnamed = (
        max(shape.n_topics - shape.n_concepts, 0) if has_topics or not shape.n_concepts else 0
    )
    return n_unnamed + shape.n_concepts * (1.75 if has_hand_codes else 0.5)
