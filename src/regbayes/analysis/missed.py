"""Find what a codebook misses: the themes among the rows that got no code.

Its words are at least as common there as in the coded rows, and are grouped by meaning as those of
a first draft are.
"""

from __future__ import annotations

from collections.abc import Set
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from regbayes._types import Bools, Floats, Ints
from regbayes.analysis.drafting.draft import Drafter
from regbayes.analysis.drafting.groups import natural_groups
from regbayes.analysis.drafting.material import DraftingCorpus
from regbayes.analysis.drafting.names import names_in
from regbayes.analysis.drafting.reading import encoding
from regbayes.analysis.found_words import term_for
from regbayes.analysis.uncoded import is_uncoded
from regbayes.constraints.matching import Matcher
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.estimators.base import TopicModel
from regbayes.logic import statements as s
from regbayes.logic.printer import show_statement

_MOST_THEMES, _FEWEST_ROWS, _MOST_WORDS, _N_WORDS, _GROUPS_TRIED = 8, 4, 300, 6, 30
_UNCODED_READ, _CODED_READ, _PASSAGES_READ = 1500, 500, 5000  # so that every report can afford it
_LEAST_LIFT = 1.0  # a word that is rarer in uncoded rows than in coded ones belongs to some code
_LEAST_COHERENCE = 0.03
_NEW_LIFT = 4.0  # how much commoner a word is in the latest wave than before
_CHANCE = 0.01
_LEAST_PART = 0.015  # of the uncoded rows


class UncodedTheme(NamedTuple):
    """Something that several uncoded rows are about."""

    name: str
    words: list[str]
    rows: list[int]
    """A few typical rows, as positions in the corpus."""
    size: int
    """How many uncoded rows hold one of the words."""
    line: str
    """A `concept` statement to paste into the codebook."""


def missed_themes(
    model: TopicModel,
    corpus: PreparedCorpus,
    codes: pd.DataFrame,
    barred: Set[str] = frozenset(),
    is_latest: Bools | None = None,
) -> list[UncodedTheme]:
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
    is_telling = _contrast(holds, uncoded)[0] >= _LEAST_LIFT
    if is_latest is not None:
        n_tried = np.count_nonzero(holds.sum(axis=0) >= _FEWEST_ROWS)
        rise, chance = _contrast(holds, is_latest)
        is_telling &= (rise >= _NEW_LIFT) & (chance * n_tried < _CHANCE)
    codebook = model.codebook_
    named = chain(*(codebook.terms(x.words) for x in codebook.concepts), *codebook.ignored)
    barred = {x.text for x in named} | barred
    stop_words = model.fit_.topics.vocabulary_options.all_stop_words
    telling = {tokens.lexicon[v] for v in np.flatnonzero(is_telling)} - barred - stop_words
    if not telling:
        return []

    read = _rows_to_read(uncoded)
    encoder = model.fit_.encoder and model.fit_.encoder.open(model.encoder)
    with encoding(model, encoder, verbose=False) as encode:
        material = DraftingCorpus.of(corpus.take(read), stop_words, encode, barred, _PASSAGES_READ)
    drafter = Drafter(material, names_in(codebook), quoted=uncoded[read])
    themes, matcher, is_open = list[UncodedTheme](), Matcher(tokens), uncoded.copy()
    candidates = [x for x in material.words if x not in barred and telling & set(x.split())]
    for group in _groups(material, candidates):
        words, has = [material.words[v] for v in group], np.zeros_like(uncoded)
        has[cells[0][matcher.positions(list(map(term_for, words)))]] = True
        has &= uncoded
        if (is_open & has).sum() < max(has.sum() / 2, _FEWEST_ROWS, _LEAST_PART * len(rows)):
            continue  # it is slight, or an earlier theme has most of its rows
        is_open &= ~has
        found = drafter.theme(group)
        line = show_statement(s.Concept(found.name, found.seeds))
        themes.append(
            UncodedTheme(found.name, words, read[list(found.rows)].tolist(), int(has.sum()), line)
        )
        if len(themes) == _MOST_THEMES:
            break
    return sorted(themes, key=lambda theme: -theme.size)


def _rows_to_read(uncoded: Bools) -> Ints:
    """Sample the uncoded rows, and some coded ones to compare them with."""
    order = np.random.default_rng(0).permutation(len(uncoded))
    own, others = order[uncoded[order]], order[~uncoded[order]]
    return np.union1d(own[:_UNCODED_READ], others[:_CODED_READ])


def _groups(material: DraftingCorpus, candidates: list[str]) -> list[Ints]:
    words = material.places(candidates)
    words = words[material.coherence[words] >= _LEAST_COHERENCE]
    words = words[np.argsort(-material.salience[words], kind="stable")[:_MOST_WORDS]]
    return [x[:_N_WORDS] for x in natural_groups(material, words)[:_GROUPS_TRIED]]


def _contrast(holds: sparse.csr_array, is_marked: Bools) -> tuple[Floats, Floats]:
    """Give each word's lift in the marked rows, and its p-value.

    Rates are per word and not per row, since the uncoded rows are often the short ones.
    """
    inside, outside = holds.T @ (1.0 * is_marked), holds.T @ (1.0 * ~is_marked)
    share = inside.sum() / (inside.sum() + outside.sum() + 1)
    lift = inside * (1 - share) / np.maximum((outside + 0.5) * share, 1e-12)
    chance = special.betainc(np.maximum(inside, 1), outside + 1, share)  # the binomial's tail
    return lift, chance
