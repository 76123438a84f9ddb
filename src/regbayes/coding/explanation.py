"""For each code that was given, the passage and the reason: the table of evidence.csv."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from regbayes._types import Bools, Floats, Ints
from regbayes.coding.rows import CoderInput
from regbayes.coding.seeds import OWN_SEED, SeedEvidence
from regbayes.coding.terms import terms_of_words
from regbayes.constraints.documents.columns import UNKNOWN, CodeColumns
from regbayes.constraints.documents.rules import CodePosterior
from regbayes.constraints.matching import Matcher
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.errors import listing
from regbayes.logic.codebook import Codebook

if TYPE_CHECKING:
    from regbayes.coding.coder import DocumentCoder

COLUMNS = ["code", "probability", "source", "quote", "why"]
_WORDS_BEFORE, _WORDS_AFTER, _LONGEST_QUOTE = 20, 25, 400
_NO_TOKEN = -1


def explain(
    coder: DocumentCoder,
    rows: CoderInput,
    seeds: SeedEvidence,
    given: CodePosterior,
    is_coded: Bools,
    hand: Floats | None,
) -> pd.DataFrame:
    """A line for each given code, indexed by its row."""
    row, column = np.nonzero(given.codes & is_coded[:, None])
    columns = CodeColumns(coder.seeds.codebook, coder.concepts)
    quoter = _Quoter(rows.corpus, coder.seeds.codebook, seeds.atoms.matcher)
    is_by_hand = (
        np.zeros(len(row), bool) if hand is None else columns.of_hand(hand)[row, column] != UNKNOWN
    )
    hit_of, telling = _first_hits(seeds, given.codes), telling_tokens(coder, rows, row, column)
    like = "It reads like the rows that have this code"
    if coder.encoder is not None:
        like = "Its meaning is close to the code's description and to the rows that have the code"

    lines, token_of = [], dict[tuple[int, int], int]()
    for r, k, by_hand, token in zip(
        *(x.tolist() for x in (row, column, is_by_hand, telling)), strict=True
    ):
        source, why = (
            "model",
            f"{like}." if token < 0 else f"{like}, most of all in {quoter.word(token)}.",
        )
        if r in rows.corpus.non_answers:
            why = "Rows that say the same were given this code by hand."
        if (r, k) in hit_of:
            token, sender = hit_of[r, k]
            if sender == OWN_SEED:
                why = f"It has the seed {quoter.match(token, columns.names[k])}."
            else:
                rule = coder.seeds.rules[sender].name
                why = f"The rule '{rule}' sends {quoter.match(token, rule)} to it."
        if k == columns.otherwise:
            source, why = "rule", "It has none of the other codes."
        elif k >= columns.n_concepts:
            children = columns.below[k][given.codes[r, columns.below[k]]].tolist()
            source, token = "rule", token_of[r, children[0]]
            why = f"It is the parent of {listing(columns.names[x] for x in children)}."
        if (reason := given.reasons.get((r, k))) is not None:
            source, why = "rule", f"It follows from the rule '{reason.rule}'."
            if reason.token is not None:
                token = reason.token
                why = f"{why[:-1]}, as the text has {quoter.match(token, reason.rule)}."
        if by_hand:
            source, why = "hand", "It was coded by hand."
        token_of[r, k] = token
        lines.append((columns.names[k], 0.0, source, quoter.passage(r, token), why))
    table = pd.DataFrame(lines, index=row, columns=COLUMNS)
    return table.assign(probability=given.probabilities[row, column].astype(float))


def _first_hits(seeds: SeedEvidence, codes: Bools) -> dict[tuple[int, int], tuple[int, int]]:
    """By row and given concept, the token of its strongest hit, and the rule that sent it."""
    tokens, hits = seeds.atoms.tokens, seeds.hits
    row = tokens.document_row[tokens.document[hits.token]]
    given = np.flatnonzero(codes[row, hits.concept])
    order = given[np.lexsort((-hits.token[given], hits.weight[given]))]
    cells = zip(row[order].tolist(), hits.concept[order].tolist(), strict=True)
    values = zip(hits.token[order].tolist(), hits.rule[order].tolist(), strict=True)
    return dict(zip(cells, values, strict=True))


def telling_tokens(coder: DocumentCoder, rows: CoderInput, row: Ints, column: Ints) -> Ints:
    """For each row and code, the token whose word most speaks for the code, if any does."""
    corpus, found = rows.atoms.corpus, np.full(len(row), _NO_TOKEN)
    by_word = terms_of_words(coder.vocabulary) @ coder.evidence.term_weights()
    modelled_row = corpus.tokens.document_row[corpus.tokens.document[corpus.modelled]]
    first, stop = (np.searchsorted(modelled_row, row, side) for side in ("left", "right"))
    cells = np.flatnonzero((stop > first) & (column < by_word.shape[1]))
    sizes = (stop - first)[cells]
    cell, offset = np.repeat(cells, sizes), np.cumsum(sizes) - sizes
    token = corpus.modelled[first[cell] + np.arange(sizes.sum()) - np.repeat(offset, sizes)]
    weight = by_word[corpus.words(token), column[cell]]
    is_best = (weight > 0) & (weight == np.repeat(np.maximum.reduceat(weight, offset), sizes))
    found[cell[is_best][::-1]] = token[is_best][::-1]
    return found


class _Quoter:
    """Cuts words and passages from the texts as they were written."""

    def __init__(self, corpus: PreparedCorpus, codebook: Codebook, matcher: Matcher) -> None:
        self._tokens, self._texts = corpus.tokens, corpus.texts
        self._non_answers = corpus.non_answers
        claims = {str(claim.name): claim for claim in codebook.claims}
        self._phrases_of = cache(lambda name: matcher.phrases(codebook.terms_in(claims[name])))

    def word(self, token: int) -> str:
        return self._quoted([token])

    def match(self, token: int, rule: str) -> str:
        """The word that a rule or concept matched or, if it is in one of its phrases, that."""
        return self._quoted(self._phrases_of(rule).get(token, [token]))

    def _quoted(self, span: Sequence[int]) -> str:
        tokens, written = self._tokens, ""
        if self._texts is not None and tokens.start is not None and tokens.end is not None:
            text = self._texts[tokens.document_row[tokens.document[span[0]]]]
            written = text[tokens.start[span[0]] : tokens.end[span[-1]]].replace("”", '"')
        written = written or " ".join(tokens.lexicon[tokens.word[k]] for k in span)
        return f"“{written[:60]}”"

    def passage(self, row: int, token: int) -> str:
        """The sentence around a token or, without one, the start of the row."""
        tokens, text = self._tokens, "" if self._texts is None else self._texts[row]
        if token < 0 or tokens.sentence is None or tokens.start is None or tokens.end is None:
            return self._non_answers.get(row, text).strip()[:_LONGEST_QUOTE]
        opening, following = tokens.sentence_start[tokens.sentence[token] :][:2]
        first, last = max(opening, token - _WORDS_BEFORE), min(following - 1, token + _WORDS_AFTER)
        start = max(tokens.start[first], tokens.start[token] - _LONGEST_QUOTE // 2)
        end = tokens.end[last] + (text[tokens.end[last] : tokens.end[last] + 1] in ".!?")
        return text[start : min(end, start + _LONGEST_QUOTE)].strip()
