"""Find what a codebook misses: the themes among the rows that got no code.

A theme is a word that is much commoner in the uncoded rows than in the coded ones, with the other
such words that often stand beside it. A word that has no such company, as "know" or "thing", is a
theme only if nearly all its rows are uncoded.
"""

from __future__ import annotations

from collections.abc import Iterator, Set
from itertools import chain, count
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from regbayes._types import Bools, Floats, Ints
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.corpus.words import can_carry_topic
from regbayes.estimators.base import TopicModel
from regbayes.logic import statements as s
from regbayes.logic.codebook import Codebook, is_output_column
from regbayes.logic.formulas import Term
from regbayes.logic.printer import show_statement

_MOST_THEMES, _FEWEST_ROWS, _MOST_WORDS = 8, 4, 1000
_N_WORDS, _N_EXAMPLES = 5, 3
_LEAST_LIFT, _LONE_LIFT = 2.0, 12.0  # how much commoner a word is in uncoded rows than in coded
_NEW_LIFT = 4.0  # how much commoner a word is in the latest wave than before
_LEAST_COSINE, _LEAST_PAIR_LIFT = 0.15, 2.0  # of two words that go together
_CHANCE = 0.01
_LEAST_PART = 0.007  # of the uncoded rows
_MANY_TIMES, _MANY_POINTS = 1.5, 0.05
_USUAL_LENGTH = 12  # words, in an example that is easy to read


class Theme(NamedTuple):
    """Something that several uncoded rows are about."""

    words: list[str]
    rows: list[int]
    """A few typical rows, as positions in the corpus."""
    size: int
    """How many uncoded rows hold one of the words."""
    line: str
    """A `concept` statement to paste into the codebook."""


def is_uncoded(codebook: Codebook, codes: pd.DataFrame) -> Bools:
    """Mark the rows that have text but none of the concepts."""
    concepts = codes[[x.name for x in codebook.concepts if x.name in codes]]
    values = concepts.to_numpy(float, na_value=np.nan)  # an earlier wave may lack a concept
    return (values == 0).any(axis=1) & ~(values > 0).any(axis=1)


def is_unusual(n_uncoded: int, n_rows: int, usual_share: float) -> bool:
    """Are the uncoded rows many more than usual, and more than chance would give?"""
    many = min(max(_MANY_TIMES * usual_share, usual_share + _MANY_POINTS), (1 + usual_share) / 2)
    if n_uncoded < max(many * n_rows, _FEWEST_ROWS):
        return False
    return bool(special.bdtrc(n_uncoded - 1, n_rows, usual_share) < _CHANCE / 10)


def missed_themes(
    model: TopicModel,
    corpus: PreparedCorpus,
    codes: pd.DataFrame,
    barred: Set[str] = frozenset(),
    is_latest: Bools | None = None,
) -> list[Theme]:
    """Find the themes among the rows that have no concept, largest first.

    `codes` has a row for each row of `corpus`. Words that the fit never saw count too,
    unless they are `barred`. If `is_latest` marks the latest wave, only its new themes are found:
    those whose words are also much commoner in that wave than in the earlier ones.
    """
    uncoded = is_uncoded(model.codebook_, codes) & (True if is_latest is None else is_latest)
    if uncoded.sum() < _FEWEST_ROWS:
        return []
    tokens, rows = corpus.tokens, np.flatnonzero(uncoded)
    cells = tokens.document_row[tokens.document], tokens.word
    shape = len(corpus), len(tokens.lexicon)
    holds = sparse.csr_array((np.ones(len(tokens), bool), cells), shape=shape).astype(np.float32)
    words, lift = _typical_words(model, tokens.lexicon, holds, uncoded, barred)
    if is_latest is not None:
        _, rise, chance = _contrast(holds, is_latest)
        n_tried = np.count_nonzero(holds.sum(axis=0) >= _FEWEST_ROWS)
        is_new = (rise[words] >= _NEW_LIFT) & (chance[words] * n_tried < _CHANCE)
        words, lift = words[is_new], lift[is_new]
    inside, lengths = holds[rows][:, words].tocsc(), corpus.row_lengths[rows] + 1
    ease = np.minimum(lengths / _USUAL_LENGTH, _USUAL_LENGTH / lengths) ** 0.25
    themes, taken = list[Theme](), _names_in(model.codebook_)
    is_open = np.ones(len(rows), bool)
    for columns in _word_groups(holds, words, lift):
        n_held = inside[:, columns].sum(axis=1)
        size = int((n_held > 0).sum())
        if (is_open & (n_held > 0)).sum() < max(size / 2, _FEWEST_ROWS, _LEAST_PART * len(rows)):
            continue  # it is slight, or an earlier theme has most of its rows
        is_open &= n_held == 0
        best = np.argsort(-n_held * ease, kind="stable")[: min(size, 4 * _N_EXAMPLES)]
        own = [tokens.lexicon[v] for v in words[columns]]
        themes.append(Theme(own, _distinct(rows[best].tolist(), corpus), size, _line(own, taken)))
        if len(themes) == _MOST_THEMES:
            break
    return sorted(themes, key=lambda theme: -theme.size)


def _typical_words(
    model: TopicModel, lexicon: list[str], holds: sparse.csr_array, uncoded: Bools, barred: Set[str]
) -> tuple[Ints, Floats]:
    """Return the words that mark the uncoded rows, the surest first, and their lift."""
    inside, lift, chance = _contrast(holds, uncoded)
    is_typical = (inside >= _FEWEST_ROWS) & (lift >= _LEAST_LIFT) & (chance < _CHANCE)

    codebook = model.codebook_
    named = chain(*(codebook.terms(x.words) for x in codebook.concepts), *codebook.ignored)
    barred = {x.text for x in named} | model.fit_.topics.vocabulary_options.all_stop_words | barred
    found = np.flatnonzero(is_typical)
    found = found[np.lexsort((-inside[found], chance[found]))]
    kept = [v for v in found.tolist() if lexicon[v] not in barred and can_carry_topic(lexicon[v])]
    words = np.array(kept[:_MOST_WORDS], dtype=int)
    return words, lift[words]


def _contrast(holds: sparse.csr_array, is_marked: Bools) -> tuple[Floats, Floats, Floats]:
    """For each word: its marked rows, how much commoner it is there, and the chance of that.

    Rates are per word and not per row, since the uncoded rows are often the short ones.
    """
    inside, outside = holds.T @ (1.0 * is_marked), holds.T @ (1.0 * ~is_marked)
    share = inside.sum() / (inside.sum() + outside.sum() + 1)
    lift = inside * (1 - share) / np.maximum((outside + 0.5) * share, 1e-12)
    chance = special.betainc(np.maximum(inside, 1), outside + 1, share)  # the binomial's tail
    return inside, lift, chance


def _word_groups(holds: sparse.csr_array, words: Ints, lift: Floats) -> Iterator[Ints]:
    """Yield each word with its closest companions, as places in `words`. None is used twice."""
    together, lengths = (holds[:, words].T @ holds[:, words]).toarray(), holds.sum(axis=1)
    both = np.outer(together.diagonal(), together.diagonal())
    expected = both * (lengths @ lengths) / max(lengths.sum(), 1) ** 2
    cosine = together / np.sqrt(both)
    is_pair = (cosine >= _LEAST_COSINE) & (together >= np.maximum(_LEAST_PAIR_LIFT * expected, 3))
    is_pair &= special.gammainc(np.maximum(together, 1), expected) < _CHANCE  # Poisson's tail
    is_free = np.ones(len(words), bool)
    for lead in range(len(words)):
        if is_free[lead]:
            is_free[lead] = False
            others = np.flatnonzero(is_pair[lead] & is_free)
            others = others[np.argsort(-together[lead, others], kind="stable")][: _N_WORDS - 1]
            is_free[others] = False
            if len(others) or lift[lead] >= _LONE_LIFT:
                yield np.append(lead, others)


def _distinct(rows: list[int], corpus: PreparedCorpus) -> list[int]:
    """Take the first few rows whose texts differ."""
    texts = corpus.texts
    by_text = {row if texts is None else texts[row].strip().casefold(): row for row in rows}
    return list(by_text.values())[:_N_EXAMPLES]


def _names_in(codebook: Codebook) -> set[str]:
    return {*codebook.topics, *(str(getattr(x, "name", "")) for x in codebook.statements)}


def _line(words: list[str], taken: set[str]) -> str:
    """Write a concept under a name that is free, and add the name to `taken`."""
    names = chain(words, (f"{words[0]}_{n}_" for n in count(2)))
    taken.add(name := next(x for x in names if x not in taken and not is_output_column(x)))
    terms = [Term(word, "word" if word.isalnum() else "literal") for word in words]
    return show_statement(s.Concept(name, terms))
