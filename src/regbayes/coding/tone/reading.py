"""What is said of each given code: its cues, its words and its passage."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import regex
from scipy import sparse

from regbayes._types import Bools, Floats, Ints
from regbayes.coding.passages import Passages
from regbayes.coding.terms import hashed_terms
from regbayes.coding.tone.attention import Attention, ToneCells, before_contrast
from regbayes.coding.tone.cues import CONTINUES, KINDS, NEGATION, PLAIN, Cues, ToneLexicon
from regbayes.constraints.matching import Matcher
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.corpus.tokens import Tokens

_LONGEST_QUOTE = 600
_HOST = regex.compile(r"(?r)[A-Za-z]+")  # what a cue is joined to, as the "did" of "didn't"
_FAINT = 0.1  # a cue that pulls less is no reason


class CueMatches(NamedTuple):
    """Parallel arrays with an entry for each cell and each cue of its row."""

    cell: Ints
    column: Ints
    """The cue's column in `ToneFeatures.cues`."""
    weight: Floats
    first: Ints
    last: Ints


class ToneFeatures(NamedTuple):
    """The cues, terms and quote of each cell, from which its tone is predicted."""

    cues: Floats
    """How much of each kind of cue there is: first where no "but" follows, then before one."""
    keys: Ints
    terms: sparse.csr_array
    """Cells by the terms whose hashes are `keys`. A negated word is another term."""
    quotes: list[str]
    """The passages that speak of the code."""
    found: CueMatches
    corpus: PreparedCorpus

    def strongest_cues(self, by_cue: Floats, sign: Ints) -> list[str]:
        """Quote for each cell the cue that pulls hardest in the direction of its `sign`."""
        found, tokens, texts = self.found, self.corpus.tokens, self.corpus.texts
        assert texts is not None and tokens.start is not None and tokens.end is not None
        pull = found.weight * by_cue[found.column] * sign[found.cell]
        order = np.lexsort((-found.last, pull))
        strongest = {found.cell[k]: k for k in order[pull[order] > _FAINT].tolist()}
        written = [""] * len(sign)
        for cell, k in strongest.items():
            first, last = found.first[k], found.last[k]
            text, start = texts[tokens.document_row[tokens.document[first]]], tokens.start[first]
            host = _HOST.match(text, endpos=start)
            written[cell] = text[host.start() if host else start : tokens.end[last]]
        return [" ".join(x.split())[:80].replace("”", '"') for x in written]


def read(words: ToneLexicon, concepts: list[str], cells: ToneCells, kept: Ints) -> ToneFeatures:
    """Find the cues, terms and quotes of the cells `kept`. The others only claim their passages."""
    passages, corpus = cells.passages, cells.passages.corpus
    tokens, matcher = corpus.tokens, Matcher(corpus.tokens)
    usual = words.usual_kinds(matcher)
    contrasts, stretch = words.split_at_contrasts(matcher, usual, cells.stretch)
    cues, attention = words.cues(matcher, usual, stretch, None), Attention.of(cells)
    weights, is_before = attention.matrix()[kept], before_contrast(tokens, contrasts)

    name_of, special = np.array(concepts, object)[cells.concept[kept]], words.with_own_words()
    parts = [_found(cues, is_before, passages, weights, ~np.isin(name_of, special))]
    for name in special:
        own = words.cues(matcher, usual, stretch, name)
        parts.append(_found(own, is_before, passages, weights, name_of == name))
    found = CueMatches._make(map(np.concatenate, zip(*parts, strict=True)))
    counts = np.zeros((len(kept), 2 * len(KINDS)))
    np.add.at(counts, (found.cell, found.column), found.weight)
    keys, terms = _terms(tokens, cues.negation >= 0, passages)
    quotes = _quotes(corpus, passages, attention)
    return ToneFeatures(
        counts / np.sqrt(counts.sum(axis=1, keepdims=True) + 0.1),
        keys,
        (weights @ terms).sorted_indices(),
        [quotes[k] for k in kept.tolist()],
        found,
        corpus,
    )


def _found(
    cues: Cues, is_before: Bools, passages: Passages, weights: sparse.csr_array, is_wanted: Bools
) -> CueMatches:
    at, cells = np.flatnonzero(cues.kind >= 0), np.flatnonzero(is_wanted)
    pairs = weights[cells][:, passages.of_token[at]].sorted_indices().tocoo()
    token, openings = at[pairs.col], np.flatnonzero(np.append(cues.kind, PLAIN) != CONTINUES)
    last = openings[np.searchsorted(openings, token, "right")] - 1
    is_followed = np.append(np.diff(passages.of_token) == 0, False)
    last += (cues.kind[token] == NEGATION) & is_followed[last]
    column = cues.kind[token] + len(KINDS) * is_before[token]
    return CueMatches(cells[pairs.row], column, pairs.data, cues.first[token], last)


def _terms(tokens: Tokens, is_negated: Bools, passages: Passages) -> tuple[Ints, sparse.csr_array]:
    lexicon, n_passages = [*tokens.lexicon, *(f"¬{x}" for x in tokens.lexicon)], len(passages.first)
    word = tokens.word + len(tokens.lexicon) * is_negated
    by_passage = Tokens(lexicon, word, passages.of_token, n_passages, sentence=passages.of_token)
    return hashed_terms(by_passage, n_passages)


def _quotes(corpus: PreparedCorpus, passages: Passages, attention: Attention) -> list[str]:
    """Quote each cell's near passages, with an ellipsis where others are left out."""
    texts, start = corpus.texts, corpus.tokens.start
    assert texts is not None and start is not None
    rows, starts = passages.row.tolist(), start[passages.first].tolist()
    quotes, last = [""] * attention.shape[0], -1
    near = (x[attention.is_near].tolist() for x in (attention.cell, attention.passage))
    for cell, k in zip(*near, strict=True):
        if len(quotes[cell]) < _LONGEST_QUOTE:
            end = starts[k + 1] if rows[k + 1 : k + 2] == [rows[k]] else None
            gap = "… " if quotes[cell] and k > last + 1 else ""
            quotes[cell] += gap + texts[rows[k]][starts[k] : end]
        last = k
    return [x[:_LONGEST_QUOTE].strip() for x in quotes]
