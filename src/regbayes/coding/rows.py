"""What a coder is given of some rows, and what it says of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from regbayes._types import Bools, Floats, Ints
from regbayes.coding.algebra import unit
from regbayes.coding.passages import Passages
from regbayes.coding.terms import singular_stem, singular_stems
from regbayes.constraints.observed import ObservedAtoms
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.corpus.symbols import is_symbol
from regbayes.corpus.words import can_carry_topic
from regbayes.hand_codes.bulk import bulk_column

_VECTORS_A_BLOCK = 50_000
_FEW_PASSAGES, _DOCUMENTS_A_BLOCK = 100, 1000


class WordVectors(NamedTuple):
    place: Ints
    """By token, the row of its word in `vectors`, or -1 for a stop word or a number."""
    vectors: Floats


@dataclass(frozen=True, eq=False)
class CoderInput:
    """Rows as the topic fit has scored them. A document is a row, or one of its paragraphs.

    Their passages and vectors are made when they are first needed, and only once.
    """

    corpus: PreparedCorpus
    atoms: ObservedAtoms
    vocabulary: list[str]
    stop_words: Set[str]
    shares: Floats
    """Documents by concepts: the share of the concept's topic, or 0 if it has none."""
    encode: Callable[[list[str]], Floats] | None = None

    @cached_property
    def passages(self) -> Passages:
        tokens = self.corpus.tokens
        return Passages.of(self.corpus, self._is_content[tokens.word])

    @cached_property
    def vectors(self) -> Floats:
        """The encoder's vector for each document."""
        assert self.encode is not None
        return self.encode(document_texts(self.corpus))

    @cached_property
    def pooled_vectors(self) -> Floats:
        """For each document, the mean of its passages' vectors, weighted by their lengths."""
        passages, vectors = self.passages, self.passage_vectors
        start = passages.document.searchsorted(np.arange(self.corpus.tokens.n_documents + 1))
        entries = passages.sizes.astype(np.float32), np.arange(len(passages)), start
        weights = sparse.csr_array(entries, (len(start) - 1, len(passages)))
        pooled = np.empty((len(start) - 1, vectors.shape[1]), np.float32)
        for first in range(0, len(pooled), _DOCUMENTS_A_BLOCK):
            last = min(first + _DOCUMENTS_A_BLOCK, len(pooled))
            own = slice(start[first], start[last])
            pooled[first:last] = unit(weights[first:last, own] @ vectors[own].astype(np.float32))
        return pooled

    @cached_property
    def passage_vectors(self) -> Floats:
        return self._encoded(self.passages.texts())

    @cached_property
    def word_vectors(self) -> WordVectors:
        return WordVectors(self._content_place, self._encoded(self._content_words))

    def encode_together(self, with_documents: bool) -> None:
        """Encode all that a few rows need in one call, since the encoder is slow to start."""
        made = vars(self)
        if self.encode is None or len(self.passages) > _FEW_PASSAGES or "word_vectors" in made:
            return
        documents = document_texts(self.corpus) if with_documents else []
        found = self.encode([*documents, *self.passages.texts(), *self._content_words])
        own, passages, words = np.split(found, np.cumsum([len(documents), len(self.passages)]))
        made["passage_vectors"] = passages.astype(np.float16)
        made["word_vectors"] = WordVectors(self._content_place, words.astype(np.float16))
        if with_documents:
            made["vectors"] = own

    @property
    def _content_words(self) -> list[str]:
        return list(compress(self.corpus.tokens.lexicon, self._is_content))

    @property
    def _content_place(self) -> Ints:
        place = np.where(self._is_content, np.cumsum(self._is_content, dtype=np.int32) - 1, -1)
        return place[self.corpus.tokens.word]

    def _encoded(self, texts: list[str]) -> Floats:
        """Encode texts in blocks, and keep the vectors in half precision to save memory."""
        assert self.encode is not None
        starts = range(0, max(len(texts), 1), _VECTORS_A_BLOCK)
        blocks = (self.encode(texts[x : x + _VECTORS_A_BLOCK]) for x in starts)
        return np.vstack([block.astype(np.float16) for block in blocks])

    @cached_property
    def passage_stems(self) -> sparse.csr_array:
        """Passages by the vocabulary's stems: 1 where the passage has a word with that stem."""
        tokens, stems = self.corpus.tokens, singular_stems(self.vocabulary)
        places = np.array([stems.get(singular_stem(x), -1) for x in tokens.lexicon], int)
        column = np.where(self._is_content, places, -1)
        at = np.flatnonzero(column[tokens.word] >= 0)
        entries = np.ones(len(at), bool), (self.passages.of_token[at], column[tokens.word[at]])
        return sparse.csr_array(entries, (len(self.passages), len(stems))).astype(np.float32)

    @cached_property
    def _is_content(self) -> Bools:
        """For each word of the lexicon, whether it is neither a stop word nor a number."""
        words, stop_words = self.corpus.tokens.lexicon, self.stop_words
        return np.array(
            [x not in stop_words and (can_carry_topic(x) or is_symbol(x)) for x in words], bool
        )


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
    locate: Callable[[], pd.DataFrame] | None = None
    """Makes the table of passages.csv, indexed by row."""
    tones: pd.DataFrame | None = None
    """If tone is on: `code`, `tone` and `tone_why` for each given code with one, indexed by row."""
    toned: Sequence[str] = ()
    """The concepts that get a tone."""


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
    if hand is None or hand.loc[:, hand.columns.isin(concepts)].isna().all(axis=None):
        return None
    return hand.reindex(index=range(n_rows), columns=concepts).to_numpy(np.float32, na_value=np.nan)


def fixed_codes(hand: pd.DataFrame | None, concepts: list[str], n_rows: int) -> Floats | None:
    """Make the array of `hand_array`, and fill its gaps with the codes that were given in bulk."""
    judged = hand_array(hand, concepts, n_rows)
    if (bulk := hand_array(hand, list(map(bulk_column, concepts)), n_rows)) is None:
        return judged
    return bulk if judged is None else np.where(np.isnan(judged), bulk, judged)
