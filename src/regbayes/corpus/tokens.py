"""Every word of a corpus, stop words included, with its document, sentence and offsets."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import TypeAlias

import numpy as np
import pandas as pd
import regex
from scipy import sparse

from regbayes._types import Bools, Floats, Ints
from regbayes.corpus.cleaning import with_tags_blanked
from regbayes.corpus.reading import Reading
from regbayes.corpus.scanner import SENTENCE, Scan, scan
from regbayes.corpus.symbols import is_symbol, standard_form
from regbayes.corpus.words import is_word, normalize, split_clitics
from regbayes.errors import RegBayesError
from regbayes.runtime.threads import Threads

Tokenizer: TypeAlias = Callable[[str], Sequence[str]]

_BATCH_CHARACTERS = 1 << 22
_FARTHEST_SKIP = 200  # characters that a tokeniser may leave out between two words
_USUAL = Reading()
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
    breaks: Ints | None = None
    """What comes before the token, in the scanner's flags."""
    row: Ints | None = None
    """Where documents are paragraphs, the row of the input that each is from."""
    n_binary: int = 0
    """Rows in which encoded binary data was skipped."""
    non_answers: Counter[str] = field(default_factory=Counter)
    """The texts that were taken for blank when these were read, with their numbers of rows."""
    left_out: Counter[str] = field(default_factory=Counter)
    """Likewise the lines that were left out."""
    reading: Reading = _USUAL
    tokenizer: Tokenizer | None = None
    form_of: Callable[[str], str] = str
    """With stemming, the entry of the lexicon that stands for a word."""
    variants: Sequence[str] = ()
    """With stemming, the words as they were before."""
    unstemmed: Tokens | None = None
    """With stemming, the tokens as they were before."""

    def __len__(self) -> int:
        return len(self.word)

    @cached_property
    def document_start(self) -> Ints:
        """Document d holds tokens `document_start[d]:document_start[d + 1]`."""
        documents = np.arange(self.n_documents + 1, dtype=self.document.dtype)
        return np.searchsorted(self.document, documents)

    @cached_property
    def document_row(self) -> Ints:
        """The row of the input that each document is, or is a paragraph of."""
        return np.arange(self.n_documents) if self.row is None else self.row

    @cached_property
    def sentence_start(self) -> Ints:
        """Sentence s holds tokens `sentence_start[s]:sentence_start[s + 1]`."""
        assert self.sentence is not None
        return np.append(np.flatnonzero(np.diff(self.sentence, prepend=-1)), len(self))

    @cached_property
    def frequency(self) -> Ints:
        """How often each word of the lexicon occurs."""
        return np.bincount(self.word, self.weight, len(self.lexicon))

    @cached_property
    def places(self) -> Tokens:
        """The tokens without their lexicon or offsets, which a compiled rule does not need."""
        return Tokens([], self.word, self.document, self.n_documents, self.sentence)

    @cached_property
    def ids(self) -> dict[str, tuple[int, ...]]:
        """Where a word is in the lexicon. Two columns of a matrix may share a normal form."""
        ids: dict[str, tuple[int, ...]] = dict(zip(self.lexicon, zip(count()), strict=False))
        if len(ids) < len(self.lexicon):
            ids = {}
            for position, word in enumerate(self.lexicon):
                ids[word] = (*ids.get(word, ()), position)
        return ids

    def words_of(self, text: str) -> list[str]:
        """A short text, such as a phrase in a rule, read as the documents were."""
        if self.tokenizer is not None:
            words = [x for x in _cut_by(self.tokenizer, text) if _is_kept(x, self.reading)]
        elif text.isascii() and text.replace(" ", "").isalnum():
            words = text.split()
        else:
            found = scan([text], self.reading.is_basic)
            words = [found.spellings[i] for i in found.spelling]
        return [self.form_of(x) for word in words for x in split_clitics(self.normal_form(word))]

    def normal_form(self, word: str) -> str:
        """How the lexicon would spell a word, before stemming."""
        is_plain = self.reading.is_basic or self.sentence is None
        return normalize(word) if is_plain else standard_form(word)

    def tagged(self, tags: Sequence[str]) -> Tokens:
        number: dict[str, int] = defaultdict(count().__next__)
        tag = np.array([number[str(name)] for name in tags], dtype=np.int32)
        return replace(self, tag=tag, tag_names=tuple(number))

    def positions(self, ids: Sequence[int]) -> Ints:
        """The tokens of these lexicon entries, ascending."""
        index = self._index
        found = [index.indices[index.indptr[i] : index.indptr[i + 1]] for i in ids]
        return np.sort(np.concatenate(found)) if found else np.zeros(0, dtype=np.int32)

    def occurrences(self, words: Sequence[str]) -> Ints:
        """The tokens that are any of these words, ascending."""
        return self.positions([i for word in words for i in self.ids.get(word, ())])

    @cached_property
    def _index(self) -> sparse.csc_array:
        ends = np.arange(len(self) + 1, dtype=np.int32 if len(self) < 2**31 else np.int64)
        by_token = (np.ones(len(self), dtype=bool), self.word, ends)
        return sparse.csr_array(by_token, shape=(len(self), len(self.lexicon))).tocsc()


def tokenize(
    texts: Sequence[str], threads: Threads | None = None, reading: Reading = _USUAL
) -> Tokens:
    """The tokens of raw texts."""

    def scan_batch(batch: slice) -> Scan:
        own = list(map(with_tags_blanked, texts[batch])) if reading.edition > 2 else texts[batch]
        found = scan(own, reading.is_basic)
        return found._replace(text=found.text + np.int32(batch.start))

    return _from_scans((threads or Threads()).map(scan_batch, _batches(texts)), len(texts), reading)


def tokenize_with(tokenizer: Tokenizer, texts: Sequence[str], reading: Reading) -> Tokens:
    """The tokens that the user's function cuts, placed in the texts where they can be found.

    Sentences and paragraphs are those that we find, since many tokenisers drop punctuation.
    """
    cut = [[x for x in _cut_by(tokenizer, text) if _is_kept(x, reading)] for text in texts]
    spans = [span for text, words in zip(texts, cut, strict=True) for span in _spans(text, words)]
    start, end = np.array(spans, dtype=np.int32).reshape(-1, 2).T
    document = np.repeat(np.arange(len(texts), dtype=np.int32), list(map(len, cut)))

    ours, breaks = tokenize(texts, None, reading), np.zeros(len(document) + 1, dtype=np.uint8)
    origin = np.cumsum([0, *(len(text) + 1 for text in texts)])
    following = np.searchsorted(origin[document] + start, origin[ours.document] + ours.start)
    np.bitwise_or.at(breaks, following, ours.breaks)  # type: ignore[arg-type]
    spellings, spelling = numbered([word for words in cut for word in words])
    found = Scan(spellings, spelling, document, start, end, breaks[:-1])
    return replace(_from_scans([found], len(texts), reading), tokenizer=tokenizer)


def from_token_lists(
    documents: Sequence[Sequence[str]],
    reading: Reading,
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

    punctuation = {word for word in set(words) if not _is_kept(word, reading)}
    stops = {word for word in punctuation if is_stop(word)}
    keep = np.flatnonzero([word not in punctuation for word in words])
    sentence = np.cumsum([word in stops for word in words] if openings is None else openings)[keep]
    opens = np.diff(sentence, prepend=0) > 0

    spellings, spelling = numbered([words[i] for i in keep.tolist()] if punctuation else words)
    first, last = start[keep], (start + size)[keep]
    found = Scan(spellings, spelling, document[keep], first, last, opens * np.uint8(SENTENCE))
    tokens = _from_scans([found], len(documents), reading)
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


def is_stop(token: str) -> bool:
    """Is this token a full stop, or another mark that ends a sentence?"""
    return bool(_SENTENCE_END.fullmatch(token))


def _is_kept(token: str, reading: Reading) -> bool:
    return is_word(token) or (not reading.is_basic and is_symbol(token))


def _cut_by(tokenizer: Tokenizer, text: str) -> list[str]:
    cut = tokenizer(text) if text else []
    words = [None] if isinstance(cut, str) or cut is None else list(cut)
    if not all(isinstance(word, str) for word in words):
        raise RegBayesError(f"The tokenizer must return a list of strings, not {cut!r:.60}.")
    return [str(word).strip() for word in words]


def _spans(text: str, words: list[str]) -> Iterator[tuple[int, int]]:
    """Find each word's span in the text. One that the tokeniser changed gets an empty span."""
    lower, at = text.lower() if len(text.lower()) == len(text) else text, 0
    for word in words:
        found = lower.find(word.lower(), at, at + len(word) + _FARTHEST_SKIP)
        at = at if found < 0 else found + len(word)
        yield at if found < 0 else found, at


def numbered(words: list[str]) -> tuple[list[str], Ints]:
    """The distinct words as they first appear, and each word's place among them."""
    number, distinct = pd.factorize(np.array(words, dtype=object))
    return list(distinct), number


def _batches(texts: Sequence[str]) -> Iterator[slice]:
    first = size = 0
    for position, text in enumerate(texts):
        size += len(text) + 1
        if size >= _BATCH_CHARACTERS:
            yield slice(first, position + 1)
            first, size = position + 1, 0
    yield slice(first, len(texts))


def _from_scans(scans: Sequence[Scan], n_documents: int, reading: Reading) -> Tokens:
    """Normalise each distinct spelling once, and split off the clitics."""
    spellings, number = numbered([word for found in scans for word in found.spellings])
    numbers = np.split(number.astype(np.int32), np.cumsum([len(x.spellings) for x in scans]))
    spelling = np.concatenate([x.take(y.spelling) for x, y in zip(numbers, scans, strict=False)])
    document, start, end = (
        np.concatenate([getattr(found, name) for found in scans], dtype=np.int32)
        for name in ("text", "start", "end")
    )
    breaks = np.concatenate([found.breaks for found in scans])

    words = list(map(normalize if reading.is_basic else standard_form, spellings))
    clitics = np.array([i for i, word in enumerate(words) if "'" in word], dtype=int)
    pairs = {i: x for i in clitics.tolist() if len(x := split_clitics(words[i])) == 2}
    for i, (host, clitic) in pairs.items():
        words[i] = host
        words.append(clitic)
    lexicon, entry = numbered(words)
    entry = entry.astype(np.int32)
    second, second_length = np.full((2, len(spellings)), -1, dtype=np.int32)
    second[list(pairs)] = entry[len(spellings) :]
    second_length[list(pairs)] = [len(clitic) for _, clitic in pairs.values()]

    split = np.flatnonzero((second >= 0).take(spelling))
    cut = np.maximum(end[split] - second_length[spelling[split]], start[split])
    whole_end = end[split]
    end[split] = cut
    document, breaks = (
        np.insert(document, split + 1, document[split]),
        np.insert(breaks, split + 1, 0),
    )
    return Tokens(
        lexicon=lexicon,
        word=np.insert(entry.take(spelling), split + 1, second[spelling[split]]),
        document=document,
        n_documents=n_documents,
        sentence=_number_sentences(breaks & SENTENCE > 0, document),
        start=np.insert(start, split + 1, cut),
        end=np.insert(end, split + 1, whole_end),
        breaks=breaks,
        n_binary=sum(found.n_binary for found in scans),
        reading=reading,
    )


def _number_sentences(opens: Bools, document: Ints) -> Ints:
    opens[:1] = True
    opens[1:] |= document[1:] != document[:-1]
    sizes = np.diff(np.flatnonzero(opens), append=len(opens))
    return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
