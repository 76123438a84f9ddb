"""For each code that was given, the passage and the reason: the table of evidence.csv."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
import pandas as pd

from regbayes._arrays import runs
from regbayes._types import Bools, Floats, Ints
from regbayes.coding.located import Located
from regbayes.coding.model_codes.sources import Sources
from regbayes.coding.passages import Passages
from regbayes.coding.rows import CoderInput
from regbayes.coding.seeds import FOUND_WORD, OWN_SEED, TRANSLATED_SEED, SeedEvidence, SeedRules
from regbayes.coding.subject.evidence import Evidence
from regbayes.coding.terms import terms_of_words
from regbayes.constraints.documents.columns import UNKNOWN, CodeColumns
from regbayes.constraints.documents.rules import CodePosterior
from regbayes.constraints.matching import Matcher
from regbayes.errors import listing
from regbayes.logic.codebook import Codebook

COLUMNS = ["code", "probability", "source", "quote", "why"]
_LONGEST_QUOTE = 400
_NO_TOKEN = _NO_PASSAGE = -1


def explain(
    rules: SeedRules,
    evidence: Evidence,
    rows: CoderInput,
    seeds: SeedEvidence,
    given: CodePosterior,
    located: Located,
    is_coded: Bools,
    hand: Floats | None,
) -> pd.DataFrame:
    """A line for each given code, indexed by its row."""
    row, column = np.nonzero(given.codes & is_coded[:, None])
    columns = CodeColumns(rules.codebook, rules.concepts)
    quoter = _Quoter(rows.passages, rules.codebook, seeds.atoms.matcher)
    is_by_hand = (
        np.zeros(len(row), bool) if hand is None else columns.of_hand(hand)[row, column] != UNKNOWN
    )
    passages = rows.passages
    best, concept = located.passage[located.is_best], located.concept[located.is_best]
    first = passages.first[best]
    telling = telling_tokens(evidence, rows, first, first + passages.sizes[best], concept)
    cells = zip(passages.row[best].tolist(), concept.tolist(), strict=True)
    best_of = dict(zip(cells, zip(best.tolist(), telling.tolist(), strict=True), strict=True))
    hit_of = _strongest_hits(seeds, passages, best, concept)
    like = "It reads like the rows that have this code"
    if rows.encode is not None:
        like = "Its meaning is close to the code's description and to the rows that have the code"

    lines = []
    for r, k, by_hand in zip(*(x.tolist() for x in (row, column, is_by_hand)), strict=True):
        passage, token = best_of.get((r, k), (_NO_PASSAGE, _NO_TOKEN))
        source, why = (
            "model",
            f"{like}{f', most of all in {quoter.word(token)}' if token >= 0 else ''}.",
        )
        if r in rows.corpus.non_answers:
            why = "It is a non-answer, and the codebook or the hand codes give those this code."
        if (passage, k) in hit_of:
            why = _why_hit(*hit_of[passage, k], columns.names[k], rules, quoter)
        if k == columns.otherwise:
            source, why = "rule", "It has none of the other codes."
        elif k >= columns.n_concepts:
            children = columns.below[k][given.codes[r, columns.below[k]]].tolist()
            source, (passage, _) = "rule", best_of.get((r, children[0]), (_NO_PASSAGE, 0))
            why = f"It is the parent of {listing(columns.names[x] for x in children)}."
        if (reason := given.reasons.get((r, k))) is not None:
            source, why = "rule", f"It follows from the rule '{reason.rule}'."
            if reason.token is not None:
                passage = passages.of_token[reason.token]
                why = f"{why[:-1]}, as the text has {quoter.match(reason.token, reason.rule)}."
        if by_hand:
            source, why = "hand", "It was coded by hand."
        lines.append((columns.names[k], 0.0, source, quoter.passage(r, passage), why))
    table = pd.DataFrame(lines, index=row, columns=COLUMNS)
    return table.assign(probability=given.probabilities[row, column].astype(float))


def with_copies(evidence: pd.DataFrame, copied: Ints, concepts: list[str]) -> pd.DataFrame:
    """Say so where the model gives a code because a person gave it to the same text."""
    column = pd.Index(concepts).get_indexer(evidence.code)
    is_copy = (copied[evidence.index, column] == 1) & (evidence.source == "model")
    return evidence.assign(why=evidence.why.mask(is_copy, "The same text was given it by hand."))


def with_model_codes(
    evidence: pd.DataFrame, sources: Sources, labels: Mapping[str, Floats], concepts: list[str]
) -> pd.DataFrame:
    """Say which sources of model codes gave a code too, where the model is its source."""
    column, why = pd.Index(concepts).get_indexer(evidence.code), evidence.why.to_numpy(object, True)
    for name, is_used in zip(sources.names, sources.is_used, strict=True):
        if name in labels:
            is_given = (labels[name][evidence.index, column] == 1) & is_used[column]
            why[is_given & (evidence.source == "model")] += f" The model codes of {name} have it."
    return evidence.assign(why=why)


def _strongest_hits(
    seeds: SeedEvidence, passages: Passages, passage: Ints, concept: Ints
) -> dict[tuple[int, int], tuple[int, int]]:
    """By these passages and concepts, the token of the strongest hit, and the rule that sent it."""
    hits, n_concepts = seeds.hits, seeds.counts.shape[1]
    of_hit = passages.of_token[hits.token].astype(int)
    wanted = np.flatnonzero(
        np.isin(of_hit * n_concepts + hits.concept, passage * n_concepts + concept)
    )
    order = wanted[np.lexsort((-hits.token[wanted], hits.weight[wanted]))]
    cells = zip(of_hit[order].tolist(), hits.concept[order].tolist(), strict=True)
    values = zip(hits.token[order].tolist(), hits.rule[order].tolist(), strict=True)
    return dict(zip(cells, values, strict=True))


def _why_hit(token: int, sender: int, name: str, rules: SeedRules, quoter: _Quoter) -> str:
    if sender == FOUND_WORD:
        return f"It has {quoter.word(token)}, a word that fits the code's name or definition."
    if sender == TRANSLATED_SEED:
        return f"It has {quoter.word(token)}, which means much the same as a seed."
    if sender == OWN_SEED:
        return f"It has the seed {quoter.match(token, name)}."
    rule = rules.rules[sender].name
    return f"The rule '{rule}' sends {quoter.match(token, rule)} to it."


def telling_tokens(
    evidence: Evidence, rows: CoderInput, start: Ints, stop: Ints, concept: Ints
) -> Ints:
    """In each of these ranges of tokens, the one that most speaks for its concept, if any does."""
    corpus, found = rows.atoms.corpus, np.full(len(concept), _NO_TOKEN)
    by_word = terms_of_words(rows.vocabulary) @ evidence.term_weights()
    cell, place = runs(*(np.searchsorted(corpus.modelled, x) for x in (start, stop)))
    token, largest = corpus.modelled[place], np.zeros(len(concept), by_word.dtype)
    weight = by_word[corpus.words(token), concept[cell]]
    np.maximum.at(largest, cell, weight)
    is_best = (weight > 0) & (weight == largest[cell])
    found[cell[is_best][::-1]] = token[is_best][::-1]
    return found


class _Quoter:
    """Cuts words and passages from the texts as they were written."""

    def __init__(self, passages: Passages, codebook: Codebook, matcher: Matcher) -> None:
        self._passages, corpus = passages, passages.corpus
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

    def passage(self, row: int, passage: int) -> str:
        """A passage or, without one, the start of the row."""
        text = "" if self._texts is None else self._texts[row]
        if text and passage >= 0:
            start, end = self._passages.spans
            text = text[start[passage] : end[passage]]
        return self._non_answers.get(row, text).strip()[:_LONGEST_QUOTE]
