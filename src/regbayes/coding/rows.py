"""What a coder is given of some rows, and what it says of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from regbayes._types import Bools, Floats, Ints
from regbayes.constraints.observed import ObservedAtoms
from regbayes.corpus.prepared import PreparedCorpus


class CoderInput(NamedTuple):
    """Rows as the topic fit has scored them. A document is a row, or one of its paragraphs."""

    corpus: PreparedCorpus
    atoms: ObservedAtoms
    shares: dict[str, Floats]
    """For each concept that has a topic, the documents' shares of it."""
    vectors: Floats | None = None
    """The encoder's vector for each document."""
    encode: Callable[[list[str]], Floats] | None = None
    """Gives the encoder's vectors for other texts."""


class CodedRows(NamedTuple):
    """Codes for rows. Arrays are rows by `columns`: concepts, parents, and `otherwise`."""

    columns: list[str]
    codes: Bools
    is_coded: Bools
    """False for a blank row or a non-answer, unless it was given a code. Those are in no share."""
    best: Ints
    """The column of each row's best concept."""
    probabilities: Floats | None = None
    out_of_sample: Floats | None = None
    """The probabilities of a coder that never saw the row's hand code."""
    out_of_sample_codes: Bools | None = None
    explain: Callable[[], pd.DataFrame] | None = None
    """Makes the table of evidence.csv, indexed by row."""
    tones: pd.DataFrame | None = None
    """If tone is on: `code`, `tone` and `tone_why` for each given code with one, indexed by row."""
    toned: Sequence[str] = ()
    """The concepts that get a tone."""


class Cells(NamedTuple):
    """Parallel arrays with an entry for each code that a row has, in order of row."""

    row: Ints
    concept: Ints
    token: Ints
    """The token that most speaks for the code, or -1. It stands in where there is no seed."""


def document_texts(corpus: PreparedCorpus) -> list[str]:
    """The text of each document. Paragraphs are cut where the next one's first word starts."""
    tokens, texts = corpus.tokens, corpus.texts
    assert texts is not None and tokens.start is not None
    if tokens.row is None:
        return texts
    opens_row = np.diff(tokens.row, prepend=-1) > 0
    starts = np.where(opens_row, 0, np.append(tokens.start, 0)[tokens.document_start[:-1]])
    spans = zip(tokens.row.tolist(), starts.tolist(), [*starts[1:].tolist(), 0], strict=True)
    return [texts[row][start : stop or None] for row, start, stop in spans]


def has_text(corpus: PreparedCorpus) -> Bools:
    if corpus.texts is None:
        return corpus.row_lengths > 0
    return np.array([bool(text) and not text.isspace() for text in corpus.texts], dtype=bool)


def hand_array(hand: pd.DataFrame | None, concepts: list[str], n_rows: int) -> Floats | None:
    """Rows by concepts: 1, 0, or NaN where nobody judged. None if nobody judged anything."""
    if hand is None or hand.empty:
        return None
    return hand.reindex(index=range(n_rows), columns=concepts).to_numpy(np.float32, na_value=np.nan)
