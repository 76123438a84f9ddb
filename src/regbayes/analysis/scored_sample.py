"""A bounded sample of a corpus, with the scores that it takes to quote and review it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from regbayes._types import Floats, Ints
from regbayes.coding.scores import Coding
from regbayes.constraints.observed import ObservedAtoms
from regbayes.corpus.inputs import is_count_matrix
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.errors import RegBayesError
from regbayes.estimators.base import TopicModel, scores_of
from regbayes.topics.fit import TopicFit

CHARACTERS = 10_000_000
"""In English, under a million modelled tokens."""
_FEWEST_ROWS = 200  # long texts are cut short, so that at least these fit


@dataclass(frozen=True)
class ScoredSample:
    fitted: TopicFit
    atoms: ObservedAtoms
    coding: Coding
    """For each document that is modelled: a row, or one of its paragraphs."""
    rows: Ints
    """Where the sample's rows are in the corpus that it was drawn from."""
    texts: list[str]
    is_whole: bool
    seed_records: pd.DataFrame | None

    @cached_property
    def shares(self) -> Floats:
        names = self.fitted.topic_names
        return self.coding.documents[names].fillna(1 / len(names)).to_numpy(dtype=float)

    def row_of(self, document: int) -> int:
        """A document's place in `rows` and `texts`."""
        return int(self.atoms.tokens.document_row[document])

    def topics_of(self, positions: Ints) -> Floats:
        """Give each token's topic probabilities, from its document's shares and its word."""
        joint = self._joint(positions)
        return joint / joint.sum(axis=1, keepdims=True)

    def probability_of(self, topic: int, positions: Ints) -> Floats:
        """One column of `topics_of`."""
        return self._joint(positions, slice(topic, topic + 1))[:, 0] / self._scan(positions)[0]

    def likeliest_topics(self, positions: Ints) -> Ints:
        return self._scan(positions)[1]

    def _joint(self, positions: Ints, topics: slice = slice(None)) -> Floats:
        words, documents = self.atoms.corpus.words(positions), self.atoms.tokens.document[positions]
        return self.shares[documents, topics] * self.fitted.topic_word[topics, words].T + 1e-300

    def _scan(self, positions: Ints) -> tuple[Floats, Ints]:
        """Return each token's normalising sum over the topics, and its likeliest topic.

        Both are kept, since going through all topics again for each topic's passages is quadratic.
        """
        totals, likeliest = self._scanned
        if len(new := positions[totals[positions] == 0]):
            joint = self._joint(new)
            totals[new], likeliest[new] = joint.sum(axis=1), joint.argmax(axis=1)
        return totals[positions], likeliest[positions]

    @cached_property
    def _scanned(self) -> tuple[Floats, Ints]:
        return np.zeros(len(self.atoms.tokens)), np.zeros(len(self.atoms.tokens), int)


def prepared_text(model: TopicModel, X: Any, metadata: Any = None) -> PreparedCorpus:
    """Read the documents as `model` does, and refuse them if they have no text to quote."""
    corpus = None if is_count_matrix(X) else model.prepare(X, metadata=metadata)
    if not isinstance(corpus, PreparedCorpus) or corpus.texts is None:
        raise RegBayesError(
            "To quote documents, X must hold their text: strings, lists of words, or a DataFrame "
            "of them."
        )
    return corpus


def random_rows(sizes: Ints, most_characters: int, most_rows: int | None = None) -> Ints:
    """Take as many rows as the limits allow, the same each time and in their order."""
    order = np.random.default_rng(0).permutation(len(sizes))[:most_rows]
    return np.sort(order[np.cumsum(sizes[order]) <= most_characters])


def draw_sample(model: TopicModel, corpus: PreparedCorpus, coding: Coding) -> ScoredSample:
    """Take rows at random, the same each time. `coding` is that of all the corpus's rows."""
    assert corpus.texts is not None
    sizes = np.fromiter(map(len, corpus.texts), int, len(corpus))
    rows: Ints = np.arange(len(corpus))
    if not (is_whole := bool(sizes.sum() <= CHARACTERS)):
        longest = CHARACTERS // min(len(corpus), _FEWEST_ROWS)
        rows = random_rows(np.minimum(sizes, longest), CHARACTERS)
        corpus = corpus.take(rows).shortened(longest)
    fit = model.fit_.topics
    atoms = fit.observe(corpus, model.predicates)
    if atoms.tokens.row is not None:
        coding = scores_of(model, corpus, by_paragraph=True).coding()
    elif not is_whole:
        coding = Coding(*(table.iloc[rows] for table in coding))
    return ScoredSample(
        fit, atoms, coding, rows, corpus.texts or [], is_whole, model.fit_.seed_records
    )
