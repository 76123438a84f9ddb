"""Read the hand codes that an argument in Python gives for a corpus."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from regbayes.corpus.prepared import PreparedCorpus
from regbayes.errors import RegBayesError
from regbayes.formats.columns import cell_text, column_position
from regbayes.hand_codes.files import read_hand_codes
from regbayes.hand_codes.matching import DocumentIndex
from regbayes.hand_codes.names import CodeNames
from regbayes.hand_codes.settled import HandCodes
from regbayes.logic.codebook import Codebook


def row_ids(corpus: PreparedCorpus) -> list[str]:
    """Return the column `id` as text, or else the row numbers from 1."""
    frame = corpus.row_metadata
    place = column_position("id", frame.columns)
    return list(
        map(cell_text, range(1, len(corpus) + 1) if place is None else frame.iloc[:, place])
    )


def index_of(corpus: PreparedCorpus) -> DocumentIndex:
    if (texts := corpus.texts) is None:
        return DocumentIndex(row_ids(corpus))
    written = corpus.non_answers
    return DocumentIndex(
        row_ids(corpus),
        lambda: (written.get(row, text) for row, text in enumerate(texts)),
        lambda text: corpus.tokens.reading.read((text,))[0],
    )


def read_given_codes(
    given: Any,
    documents: DocumentIndex | Sequence[str],
    codebook: Codebook,
    is_random_sample: bool = False,
    name: str = "hand_codes",
) -> HandCodes | None:
    """Read the argument `name`: sheets, or a value for each document. None if no row is coded."""
    if given is None:
        if is_random_sample:
            raise RegBayesError("random_sample needs hand_codes.")
        return None
    if not codebook.concepts:
        raise RegBayesError("Hand codes need a codebook with concepts.")
    hand = read_hand_codes(given, documents, CodeNames.of(codebook), is_random_sample, name)
    return hand if len(hand.rows) else None
