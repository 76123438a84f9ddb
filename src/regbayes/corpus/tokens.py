"""Every word of a corpus, stop words included, with its document, sentence and offsets."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
import regex
from scipy import sparse

from regbayes._types import Bools, Floats, Ints
from regbayes.corpus.scanner import Scan, scan
from regbayes.corpus.words import is_word, normalize, split_clitics

_BATCH_CHARACTERS = 1 << 19  # the scanner's arrays then stay in cache
_SENTENCE_END = regex.compile(r"\p{Sentence_Terminal}+")


@dataclass(frozen=True, eq=False)
class Tokens:
    """Parallel arrays with an entry per token, in reading order.

    A count matrix has no positions: its `sentence`, `start` and `end` are None.
    """

    lexicon: list[str]
    """The distinct normalised words; `word` indexes it."""
    word: Ints
    document: Ints
    n_documents: int
    sentence: Ints | None = None
    """Numbered through the whole corpus."""
    start: Ints | None = None
    end: Ints | None = None
    tag: Ints | None = None
    """Indexes `tag_names`."""
    tag_names: tuple[str, ...] = ()
    weight: Floats | None = None
    """Below 1 only where a matrix holds fractional counts."""

    def __len__(self) -> int:
        return len(self.word)

    @cached_property
    def document_start(self) -> Ints:
        """Document d holds tokens `document_start[d]:document_start[d + 1]`."""
        return np.searchsorted(self.document, np.arange(self.n_documents + 1))

    @cached_property
    def sentence_start(self) -> Ints:
        """Sentence s holds tokens `sentence_start[s]:sentence_start[s + 1]`."""
        assert self.sentence is not None
        return np.append(np.flatnonzero(np.diff(self.sentence, prepend=-1)), len(self))

    @cached_property
    def frequency(self) -> Ints:
        """How often each word of the lexicon occurs."""
        return np.bincount(self.word, minlength=len(self.lexicon))

    @cached_property
    def ids(self) -> dict[str, list[int]]:
        """Where a word is in the lexicon. Two columns of a matrix may share a normal form."""
        ids = defaultdict(list)
        for position, word in enumerate(self.lexicon):
            ids[word].append(position)
        return dict(ids)

    def tagged(self, tags: Sequence[str]) -> Tokens:
        number: dict[str, int] = defaultdict(count().__next__)
        tag = np.array([number[str(name)] for name in tags], dtype=np.int32)
        return replace(self, tag=tag, tag_names=tuple(number))

    def positions(self, ids: Sequence[int]) -> Ints:
        """The tokens of these lexicon entries, ascending."""
        index = self._index
        found = [index.indices[index.indptr[i] : index.indptr[i + 1]] for i in ids]
        return np.sort(np.concatenate(found)) if found else np.zeros(0, dtype=np.int32)

    @cached_property
    def _index(self) -> sparse.csc_array:
        by_token = (np.ones(len(self), dtype=bool), self.word, np.arange(len(self) + 1))
        return sparse.csr_array(by_token, shape=(len(self), len(self.lexicon))).tocsc()


def tokenize(texts: Sequence[str]) -> Tokens:
    """The tokens of raw texts."""
    builder = _Builder()
    for first, batch in _batches(texts):
        found = scan(batch)
        builder.add(found._replace(text=found.text + first))
    return builder.build(len(texts))


def words_of(text: str) -> list[str]:
    """The normalised words of one short text, such as a phrase in a rule."""
    if text.isascii() and text.isalnum():
        return [text.lower()]
    return [piece for word in scan([text]).words for piece in split_clitics(normalize(word))]


def from_token_lists(
    documents: Sequence[Sequence[str]],
    tags: Sequence[str] | None = None,
    openings: Sequence[bool] | None = None,
) -> Tokens:
    """Tokens that the user has cut. Offsets are into the tokens joined by spaces.

    Punctuation is dropped, after ".", "?" and the like have ended their sentence; `openings`
    marks the sentences' first tokens in their place. It and `tags` run through all documents.
    """
    words = [word for document in documents for word in document]
    lengths = [len(document) for document in documents]
    document = np.repeat(np.arange(len(documents)), lengths)
    size = np.fromiter(map(len, words), dtype=np.int64, count=len(words))
    offset = np.concatenate([[0], np.cumsum(size + 1)])
    origin = offset[np.cumsum([0, *lengths])]
    start = offset[:-1] - origin[document]

    punctuation = {word for word in set(words) if not is_word(word)}
    stops = {word for word in punctuation if _SENTENCE_END.fullmatch(word)}
    keep = np.flatnonzero([word not in punctuation for word in words])
    sentence = np.cumsum([word in stops for word in words] if openings is None else openings)[keep]
    opens = np.diff(sentence, prepend=0) > 0

    builder = _Builder()
    kept = [words[i] for i in keep.tolist()] if punctuation else words
    builder.add(Scan(kept, document[keep], start[keep], (start + size)[keep], opens))
    tokens = builder.build(len(documents))
    if tags is None or tokens.start is None:
        return tokens
    source = np.searchsorted(offset, origin[tokens.document] + tokens.start, side="right") - 1
    return tokens.tagged([tags[i] for i in source.tolist()])


def from_counts(counts: sparse.csr_array, names: Sequence[str]) -> Tokens:
    """Tokens of a documents-by-words matrix. Column v is entry v of the lexicon."""
    entries = counts.tocoo()
    repeats = np.ceil(entries.data).astype(np.int64)
    whole = bool((repeats == entries.data).all())
    return Tokens(
        lexicon=[normalize(name) for name in names],
        word=np.repeat(entries.col, repeats).astype(np.int32),
        document=np.repeat(entries.row, repeats).astype(np.int32),
        n_documents=counts.shape[0],
        weight=None if whole else np.repeat(entries.data / np.maximum(repeats, 1), repeats),
    )


def _batches(texts: Sequence[str]) -> Iterator[tuple[int, Sequence[str]]]:
    first = size = 0
    for position, text in enumerate(texts):
        size += len(text) + 1
        if size >= _BATCH_CHARACTERS:
            yield first, texts[first : position + 1]
            first, size = position + 1, 0
    yield first, texts[first:]


class _Builder:
    """Collects scans, then normalises each distinct spelling once."""

    def __init__(self) -> None:
        self._spellings: dict[str, int] = defaultdict(count().__next__)
        self._parts: list[list[Any]] = []

    def add(self, found: Scan) -> None:
        ids = map(self._spellings.__getitem__, found.words)
        spelling = np.fromiter(ids, dtype=np.int32, count=len(found.words))
        places = (array.astype(np.int32) for array in (found.text, found.start, found.end))
        self._parts.append([spelling, *places, found.opens_sentence])

    def build(self, n_documents: int) -> Tokens:
        spelling, document, start, end, opens = map(np.concatenate, zip(*self._parts, strict=True))
        lexicon: dict[str, int] = defaultdict(count().__next__)
        pieces = [split_clitics(normalize(word)) for word in self._spellings]
        first = np.array([lexicon[p[0]] for p in pieces], dtype=np.int32)
        second = np.array([lexicon[p[1]] if len(p) == 2 else -1 for p in pieces], dtype=np.int32)
        second_length = np.array([len(p[-1]) for p in pieces], dtype=np.int32)

        split = np.flatnonzero((second >= 0)[spelling])
        cut = np.maximum(end[split] - second_length[spelling[split]], start[split])
        whole_end = end[split]
        end[split] = cut
        document = np.insert(document, split + 1, document[split])
        return Tokens(
            lexicon=list(lexicon),
            word=np.insert(first[spelling], split + 1, second[spelling[split]]),
            document=document,
            n_documents=n_documents,
            sentence=_number_sentences(np.insert(opens, split + 1, False), document),
            start=np.insert(start, split + 1, cut),
            end=np.insert(end, split + 1, whole_end),
        )


def _number_sentences(opens: Bools, document: Ints) -> Ints:
    return np.cumsum(opens | (np.diff(document, prepend=-1) > 0), dtype=np.int32) - 1
