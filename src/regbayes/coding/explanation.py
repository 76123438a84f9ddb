"""For each code that was given, the passage and the reason: the table of evidence.csv."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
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
from regbayes.coding.subject.evidence import SubjectModel
from regbayes.coding.terms import terms_of_words
from regbayes.constraints.documents.columns import UNKNOWN, CodeColumns
from regbayes.constraints.documents.rules import CodePosterior
from regbayes.constraints.matching import Matcher
from regbayes.errors import listing
from regbayes.logic.codebook import Codebook

COLUMNS = ["code", "probability", "source", "quote", "why"]
_LONGEST_QUOTE = 400
_NO_TOKEN = _NO_PASSAGE = -1
_OF_NON_ANSWER = "It is a non-answer, and the codebook or the hand codes give those this code."


def explain(
    rules: SeedRules,
    evidence: SubjectModel,
    rows: CoderInput,
    seeds: SeedEvidence,
    given: CodePosterior,
    located: Located,
    is_coded: Bools,
    hand: Floats | None,
) -> pd.DataFrame:
    """Make the table of evidence, with a line for each code that was given, indexed by row."""
    row, column = np.nonzero(given.codes & is_coded[:, None])
    columns, passages = CodeColumns(rules.codebook, rules.concepts), rows.passages
    quoter, width = _Quoter(passages, rules.codebook, seeds.atoms.matcher), len(columns.names)
    cells, names = row * width + column, np.array(columns.names, object)[column]
    best, concept = located.passage[located.is_best], located.concept[located.is_best]
    line = cells.searchsorted(passages.row[best].astype(int) * width + concept)
    own = np.full(len(row), _NO_PASSAGE)
    own[line] = best

    like = "It reads like the rows that have this code"
    if rows.encode is not None:
        like = "Its meaning is close to the code's description and to the rows that have the code"
    source, why = (np.array([x], object).repeat(len(row)) for x in ("model", f"{like}."))
    hit, token, sender = _strongest_hits(seeds, passages, best, concept)
    rest = np.delete(np.arange(len(best)), hit)
    first = passages.first[best[rest]]
    telling = telling_tokens(
        evidence, rows, first, first + passages.sizes[best[rest]], concept[rest]
    )
    words = quoter.words(telling[telling >= 0])
    why[line[rest[telling >= 0]]] = [f"{like}, most of all in {x}." for x in words]
    why[np.isin(row, list(rows.corpus.non_answers))] = _OF_NON_ANSWER
    why[line[hit]] = _why_hits(token, sender, names[line[hit]], rules, quoter)

    passage = own.copy()
    for at in np.flatnonzero(column >= columns.n_concepts).tolist():
        r, k = int(row[at]), int(column[at])
        source[at], why[at] = "rule", "It has none of the other codes."
        if k != columns.otherwise:
            children = columns.below[k][given.codes[r, columns.below[k]]].tolist()
            passage[at] = own[cells.searchsorted(r * width + children[0])]
            why[at] = f"It is the parent of {listing(columns.names[x] for x in children)}."
    for (r, k), reason in given.reasons.items():
        if given.codes[r, k] and is_coded[r]:
            at = int(cells.searchsorted(r * width + k))
            sentence = f"It follows from the rule '{reason.rule}'"
            if reason.token is not None:
                passage[at] = passages.of_token[reason.token]
                (found,) = quoter.matches(np.array([reason.token]), [reason.rule])
                sentence += f", as the text has {found}"
            source[at], why[at] = "rule", f"{sentence}."
    if hand is not None:
        is_by_hand = columns.of_hand(hand)[row, column] != UNKNOWN
        source[is_by_hand], why[is_by_hand] = "hand", "It was coded by hand."
    probability = given.probabilities[row, column].astype(float)
    table = names, probability, source, quoter.passages(row, passage), why
    return pd.DataFrame(dict(zip(COLUMNS, table, strict=True)), index=row)


def with_copies(evidence: pd.DataFrame, copied: Ints, concepts: list[str]) -> pd.DataFrame:
    """Change the reason of each code that was copied from a hand code of the same text."""
    column = pd.Index(concepts).get_indexer(evidence.code)
    is_copy = (copied[evidence.index, column] == 1) & (evidence.source == "model")
    return evidence.assign(why=evidence.why.mask(is_copy, "The same text was given it by hand."))


def with_model_codes(
    evidence: pd.DataFrame, sources: Sources, labels: Mapping[str, Floats], concepts: list[str]
) -> pd.DataFrame:
    """Add to the reasons of the model's codes which sources of model codes gave them too."""
    column, why = pd.Index(concepts).get_indexer(evidence.code), evidence.why.to_numpy(object, True)
    for name, is_used in zip(sources.names, sources.is_used, strict=True):
        if name in labels:
            is_given = (labels[name][evidence.index, column] == 1) & is_used[column]
            why[is_given & (evidence.source == "model")] += f" The model codes of {name} have it."
    return evidence.assign(why=why)


def _strongest_hits(
    seeds: SeedEvidence, passages: Passages, passage: Ints, concept: Ints
) -> tuple[Ints, Ints, Ints]:
    """Find the strongest seed hit of each pair of a passage and a concept.

    Returns the positions of the pairs that have one, its token, and its rule.
    """
    hits, n_concepts = seeds.hits, seeds.counts.shape[1]
    of_hit = passages.of_token[hits.token].astype(int) * n_concepts + hits.concept
    place = pd.Index(passage * n_concepts + concept).get_indexer(of_hit)
    wanted = np.flatnonzero(place >= 0)
    order = wanted[np.lexsort((-hits.token[wanted], hits.weight[wanted], place[wanted]))]
    strongest = order[np.diff(place[order], append=-1) != 0]
    return place[strongest], hits.token[strongest], hits.rule[strongest]


def _why_hits(
    token: Ints, sender: Ints, names: np.ndarray, rules: SeedRules, quoter: _Quoter
) -> np.ndarray:
    why = np.empty(len(token), object)
    for rule in np.unique(sender).tolist():
        own = token[is_own := sender == rule]
        if rule == FOUND_WORD:
            ending = "a word that fits the code's name or definition"
            why[is_own] = [f"It has {x}, {ending}." for x in quoter.words(own)]
        elif rule == TRANSLATED_SEED:
            ending = "which means much the same as a seed"
            why[is_own] = [f"It has {x}, {ending}." for x in quoter.words(own)]
        elif rule == OWN_SEED:
            why[is_own] = [f"It has the seed {x}." for x in quoter.matches(own, names[is_own])]
        else:
            name = rules.rules[rule].name
            found = quoter.matches(own, [name] * len(own))
            why[is_own] = [f"The rule '{name}' sends {x} to it." for x in found]
    return why


def telling_tokens(
    evidence: SubjectModel, rows: CoderInput, start: Ints, stop: Ints, concept: Ints
) -> Ints:
    """Find in each range of tokens the one that most speaks for its concept, if any does."""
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

    def words(self, tokens: Ints) -> list[str]:
        return self._quoted(tokens, tokens)

    def matches(self, tokens: Ints, rules: Iterable[str]) -> list[str]:
        """Quote each matched token or, if it is in a phrase of its rule, the whole phrase."""
        pairs = zip(tokens.tolist(), rules, strict=True)
        spans = [self._phrases_of(rule).get(token, (token,)) for token, rule in pairs]
        return self._quoted(*(np.array([x[end] for x in spans], int) for end in (0, -1)))

    def _quoted(self, first: Ints, last: Ints) -> list[str]:
        tokens, texts, written = self._tokens, self._texts, [""] * len(first)
        if texts is not None and tokens.start is not None and tokens.end is not None:
            spans = (
                tokens.document_row[tokens.document[first]],
                tokens.start[first],
                tokens.end[last],
            )
            places = zip(*(x.tolist() for x in spans), strict=True)
            written = [texts[row][start:end].replace("”", '"') for row, start, end in places]
        for k in (k for k, x in enumerate(written) if not x):
            written[k] = " ".join(tokens.lexicon[x] for x in tokens.word[first[k] : last[k] + 1])
        return [f"“{x[:60]}”" for x in written]

    def passages(self, row: Ints, passage: Ints) -> np.ndarray:
        """Quote each passage, or the start of the row where `passage` is negative."""
        texts = np.full(len(row), "", object)
        if self._texts is not None:
            texts[:] = [self._texts[r] for r in row.tolist()]
            texts[passage >= 0] = self._passages.texts(passage[passage >= 0])
        found = (self._non_answers.get(r, x) for r, x in zip(row.tolist(), texts, strict=True))
        return np.array([x.strip()[:_LONGEST_QUOTE] for x in found], object)
