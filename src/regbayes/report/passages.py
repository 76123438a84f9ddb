"""Short quotations from a sample, with each modelled word's topic."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
import regex

from regbayes._types import Ints
from regbayes.analysis.scored_sample import ScoredSample
from regbayes.report.breaches import Breach
from regbayes.report.redaction import MASK, Redactor, evenly_masked

N_PASSAGES = 3
_WORDS, _LONGEST_PIECE = 56, 120
_CANDIDATES, _ENOUGH_TOP_WORDS = 12, 8
_SPACE = regex.compile(r"[\s\p{Cc}\p{Bidi_Control}]+")
_CLOSING = regex.compile(r"[^\s\p{L}\p{N}]{0,3}")
_OPENING = regex.compile(_CLOSING.pattern, regex.REVERSE)


class _HasText(Protocol):
    @property
    def text(self) -> str: ...


_Quoted = TypeVar("_Quoted", bound=_HasText)


class Piece(NamedTuple):
    text: str
    topic: int | None = None
    is_key: bool = False
    """Is it what the passage is quoted for?"""


class QuotedPassage(NamedTuple):
    source: str
    codes: list[str]
    """The codes of its document."""
    pieces: list[Piece]

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)


class Quoter:
    """Cuts passages. `sources` has the id and the codes of each row of the sample."""

    def __init__(
        self,
        sample: ScoredSample,
        sources: Sequence[tuple[str, list[str]]],
        redactor: Redactor | None,
    ) -> None:
        self._sample, self._sources, self._redactor = sample, sources, redactor
        self._corpus, self._tokens = sample.atoms.corpus, sample.atoms.tokens

    def examples(self, topic: int, top_words: Ints) -> list[QuotedPassage]:
        """Quote documents that have a large share of the topic and many of its top words."""
        holders = self._corpus.counts_by_word[:, top_words].indices
        n_held = np.bincount(holders, minlength=self._corpus.n_documents)
        score = self._sample.shares[:, topic] * np.minimum(n_held, _ENOUGH_TOP_WORDS)
        best = np.argsort(-score, kind="stable")[:_CANDIDATES]
        passages = (self._densest(x, topic, top_words) for x in best[score[best] > 0].tolist())
        return distinct_passages(
            x for x in passages if any(piece.topic == topic for piece in x.pieces)
        )

    def strays(self, topic: int, seeds: Ints, below: float) -> list[QuotedPassage]:
        """Quote seeds in the documents that have least of their topic, if that is under `below`."""
        documents, first = np.unique(self._tokens.document[seeds], return_index=True)
        share = self._sample.shares[documents, topic]
        order = np.argsort(share, kind="stable")[:_CANDIDATES]
        return distinct_passages(
            self._around([x]) for x in seeds[first[order[share[order] < below]]]
        )

    def of_breach(self, breach: Breach) -> list[QuotedPassage]:
        """Quote a case that breaks a rule, in several passages if its tokens lie far apart."""
        groups: list[list[int]] = []
        for position in sorted(breach.culprits.tolist()):
            documents = self._tokens.document[[groups[-1][0] if groups else 0, position]]
            if groups and documents[0] == documents[1] and position - groups[-1][0] < _WORDS - 8:
                groups[-1].append(position)
            else:
                groups.append([position])
        return [self._around(group, breach.topics) for group in groups]

    def _densest(self, document: int, topic: int, top_words: Ints) -> QuotedPassage:
        """Quote the stretch that has most of the topic, from a sentence's start if possible."""
        first, stop = self._tokens.document_start[document : document + 2]
        modelled = self._corpus.only_modelled(np.arange(first, stop))
        worth = np.zeros(stop - first + 1)
        is_top = np.isin(self._corpus.words(modelled), top_words)
        worth[modelled - first + 1] = self._sample.probability_of(topic, modelled) * (1 + is_top)
        assert self._tokens.sentence is not None
        total, starts = np.cumsum(worth), np.arange(stop - first)
        opens = np.diff(self._tokens.sentence[first:stop], prepend=-1) > 0
        inside = total[np.minimum(starts + _WORDS, stop - first)] - total[starts]
        return self._cut(first + int((inside * np.where(opens, 1, 0.6)).argmax()), _WORDS, [], {})

    def _around(self, keys: list[int], topics: Mapping[int, int] | None = None) -> QuotedPassage:
        assert self._tokens.sentence is not None
        opening = self._tokens.sentence_start[self._tokens.sentence[keys[0]]]
        first = int(max(opening, keys[0] - _WORDS // 3))
        return self._cut(
            first, max(keys[-1] - first + _WORDS // 3, _WORDS // 2), keys, topics or {}
        )

    def _cut(
        self, first: int, size: int, keys: list[int], topics: Mapping[int, int]
    ) -> QuotedPassage:
        tokens = self._tokens
        assert tokens.start is not None and tokens.end is not None and tokens.sentence is not None
        document = int(tokens.document[first])
        stop = min(first + size, tokens.document_start[document + 1])
        if stop < tokens.document_start[document + 1]:
            last_opening = tokens.sentence_start[tokens.sentence[stop]]
            stop = last_opening if last_opening > max([first + size // 2, *keys]) else stop
        row = self._sample.row_of(document)
        text, start = self._sample.texts[row], int(tokens.start[first])
        end = int(tokens.end[first:stop].max())
        if tokens.start[stop - 1] == tokens.end[stop - 1]:  # a word that the tokeniser changed
            end = min(end + _LONGEST_PIECE, len(text))
        start, end = _OPENING.match(text, 0, start).start(), _CLOSING.match(text, end).end()
        quoted = text[start:end]
        if self._redactor is not None:
            quoted = self._redactor.masked(int(self._sample.rows[row]))[start:end]

        modelled = self._corpus.only_modelled(np.arange(first, stop))
        likeliest = self._sample.likeliest_topics(modelled)
        words = [
            (tokens.start[i] - start, tokens.end[i] - start, topics.get(i, topic), i in keys)
            for i, topic in zip(modelled.tolist(), likeliest.tolist(), strict=True)
        ]
        pieces = list(_pieces(quoted, words))
        if first and tokens.sentence[first - 1] == tokens.sentence[first]:
            pieces.insert(0, Piece("… "))
        if stop < len(tokens) and tokens.sentence[stop - 1] == tokens.sentence[stop]:
            pieces.append(Piece(" …"))
        return QuotedPassage(*self._sources[row], pieces)


def _pieces(text: str, words: Iterable[tuple[int, int, int, bool]]) -> Iterator[Piece]:
    """Split a text into the words at these spans and the rest. A masked word gets no topic."""
    done = 0
    for start, end, topic, is_key in words:
        if done <= start < end and (is_key or MASK not in text[start:end]):
            yield Piece(_tidy(text[done:start]))
            yield Piece(_tidy(text[start:end]), topic, is_key)
            done = end
    yield Piece(_tidy(text[done:]))


def _tidy(text: str) -> str:
    if text == " " or (text.isalpha() and len(text) <= _LONGEST_PIECE):
        return text
    text = evenly_masked(_SPACE.sub(" ", text))
    half = _LONGEST_PIECE // 2
    return text if len(text) <= _LONGEST_PIECE else f"{text[:half]} … {text[-half:]}"


def distinct_passages(passages: Iterable[_Quoted]) -> list[_Quoted]:
    """Keep the first few passages that do not repeat each other, as replies and boilerplate do."""
    kept: list[tuple[_Quoted, set[str]]] = []
    for passage in passages:
        words = set(passage.text.lower().split())
        if all(len(words & other) < 0.7 * min(len(words), len(other)) for _, other in kept):
            kept.append((passage, words))
        if len(kept) == N_PASSAGES:
            break
    return [passage for passage, _ in kept]
