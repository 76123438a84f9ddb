"""Cut texts into passages: sentences, and then clauses. Codes, tones and quotes all use these."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regbayes._arrays import runs, union
from regbayes._types import Bools, Floats, Ints
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.corpus.scanner import LINE
from regbayes.corpus.tokens import Tokens

JOINING_WORDS = ("and", "but", "und", "aber", "et", "mais", "y", "pero", "maar", "ma", "mas")
_LINKING_VERBS = ("is", "are", "was", "were", "been", "felt", "seemed", "looked")
_BEFORE_A_SUBJECT = ("the", "my", "our", "their", "your")
_STOPS = frozenset(".!?。！？")
LONGEST = 40
"""The most words in a passage. A longer clause is cut into equal parts."""
_SHORT_LINE = 4  # words; a line break after more is taken for the wrapping of a paragraph
_MARK = re.compile(
    r"""(?=[^\w ])(?: [;|()\[\]•·…—–、，；：\t] | \.\. | --
    | (?<!\d)[,:/] | [,:/](?!\d)  # but not in 1,000 or 24/7
    | (?<=\s)[-+*&]\s )""",
    re.VERBOSE,
)


@dataclass(frozen=True, eq=False)
class Passages:
    """Runs of tokens, in reading order. Each token is in one, and a blank text has none."""

    corpus: PreparedCorpus
    first: Ints
    """By passage, its first token."""

    @classmethod
    def of(cls, corpus: PreparedCorpus, is_content: Bools) -> Passages:
        """Cut each sentence at its punctuation, and before "and" and "but".

        A piece without a word that `is_content` joins the next one of its sentence, or else the
        one before. So "the food was cheap but awful" is one passage, and "good food, awful
        parking" is two. A count matrix has no order, so each of its documents is one passage.
        """
        tokens = corpus.tokens
        if tokens.sentence is None:
            return cls(corpus, np.flatnonzero(np.diff(tokens.document, prepend=-1)))
        opens_sentence = np.diff(tokens.sentence, prepend=-1) > 0
        first = np.flatnonzero(opens_sentence | clause_openings(corpus))
        n_content = np.diff(np.append(0, np.cumsum(is_content))[np.append(first, len(tokens))])
        full = np.flatnonzero(n_content)
        is_cut = np.diff(tokens.sentence[first[full]]) == 0
        is_cut &= ~_completes_a_clause(tokens, first[full[1:]], n_content[full[1:]])
        cuts = union(np.flatnonzero(opens_sentence), first[full[:-1][is_cut] + 1])
        return cls(corpus, _no_longer_than(LONGEST, cuts, len(tokens)))

    def __len__(self) -> int:
        return len(self.first)

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.first, append=len(self.corpus.tokens))

    @cached_property
    def of_token(self) -> Ints:
        return np.repeat(np.arange(len(self), dtype=np.int32), self.sizes)

    @cached_property
    def document(self) -> Ints:
        return self.corpus.tokens.document[self.first]

    @cached_property
    def row(self) -> Ints:
        return self.corpus.tokens.document_row[self.document]

    @cached_property
    def row_start(self) -> Ints:
        """Row r holds passages `row_start[r]:row_start[r + 1]`."""
        return np.searchsorted(self.row, np.arange(len(self.corpus) + 1))

    @cached_property
    def sentence(self) -> Ints:
        sentence = self.corpus.tokens.sentence
        return self.document if sentence is None else sentence[self.first]

    @cached_property
    def spans(self) -> tuple[Ints, Ints]:
        """Each passage's span in its row's text, without a leading "and", with any full stop."""
        tokens, texts = self.corpus.tokens, self.corpus.texts
        assert texts is not None and tokens.start is not None and tokens.end is not None
        joins = np.isin(self.first, tokens.occurrences(JOINING_WORDS)) & (self.sizes > 1)
        joins &= np.diff(self.sentence, prepend=-1) == 0
        end = tokens.end[self.first + self.sizes - 1]
        last = np.flatnonzero(np.diff(self.sentence, append=-1))
        places = zip(self.row[last].tolist(), end[last].tolist(), strict=True)
        end[last] += np.fromiter(
            (texts[r][at : at + 1] in _STOPS for r, at in places), bool, len(last)
        )
        return tokens.start[self.first + joins], end

    def texts(self, which: Ints | slice = slice(None)) -> list[str]:
        texts = self.corpus.texts
        assert texts is not None
        places = (x[which].tolist() for x in (self.row, *self.spans))
        return [texts[row][start:end] for row, start, end in zip(*places, strict=True)]

    def sum_by_row(self, values: Floats) -> Floats:
        """Add up each row's passages, in order. A row without any gets 0."""
        start = self.row_start
        found = np.zeros((len(start) - 1, *values.shape[1:]), values.dtype)
        if len(rows := np.flatnonzero(np.diff(start))):
            found[rows] = np.add.reduceat(values, start[rows])
        return found


def clause_openings(corpus: PreparedCorpus) -> Bools:
    """Which tokens follow a comma, a bracket, a dash or the like, or are "and" or "but"?"""
    tokens, texts = corpus.tokens, corpus.texts
    assert texts is not None and tokens.start is not None and tokens.breaks is not None
    origin = np.cumsum([0, *(len(text) + 1 for text in texts)])
    at = origin[tokens.document_row[tokens.document]] + tokens.start
    marks = np.fromiter((x.start() for x in _MARK.finditer("\0".join(texts))), np.int64)
    opens = np.zeros(len(tokens) + 1, bool)
    opens[np.searchsorted(at, marks, "right")] = True
    opens[tokens.occurrences(JOINING_WORDS)] = True
    opens[_after_short_lines(tokens)] = True
    return opens[:-1]


def _completes_a_clause(tokens: Tokens, first: Ints, n_content: Ints) -> Bools:
    """Mark the pieces that add one word to a linking verb, as "but awful" does to "was cheap"."""
    assert tokens.sentence is not None
    verbs = np.append(-1, tokens.occurrences(_LINKING_VERBS))
    verb = verbs[np.searchsorted(verbs, first) - 1]
    has_subject = np.isin(first[:, None] + (0, 1), tokens.occurrences(_BEFORE_A_SUBJECT)).any(
        axis=1
    )
    return (n_content == 1) & ~has_subject & (verb >= tokens.sentence_start[tokens.sentence[first]])


def _after_short_lines(tokens: Tokens) -> Ints:
    assert tokens.breaks is not None
    lines = union(np.flatnonzero(tokens.breaks & LINE), tokens.document_start)
    return lines[1:][np.diff(lines) <= _SHORT_LINE]


def _no_longer_than(longest: int, first: Ints, n_tokens: int) -> Ints:
    sizes = np.diff(first, append=n_tokens)
    n_parts = -(-sizes // longest)
    whole, part = runs(0 * n_parts, n_parts)
    return first[whole] + part * sizes[whole] // n_parts[whole]
