"""Let model codes inform their own rows, and teach the coder about the others."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from regbayes._types import Floats, Ints
from regbayes.coding.algebra import ridge
from regbayes.coding.hand.head import HeadInput, training_features
from regbayes.coding.linear_head import LinearHead
from regbayes.coding.model_codes.weights import Weights, from_hand_codes, from_the_corpus, log_odds
from regbayes.errors import RegBayesError, listing
from regbayes.hand_codes.model_codes import by_source

FOLDS = 5
_NOISE, _STEPS = 0.7, 20
_SLOPE = 4
"""Log-odds for each unit of probability, at even odds."""
_CAUTION_IN_TEACHING = 0.5
"""A source's slips partly cancel over the many rows that teach."""
_HALF_TAUGHT = 100
"""With this many hand codes, what model codes teach counts for half."""


class Sources(NamedTuple):
    """The sources that a fit weighed. Each moves the log-odds that the ones before it left."""

    names: Sequence[str]
    weights: Floats
    """Sources by 1 + `FOLDS` by `Weights.flat`: from all the hand codes, and without each fold."""
    is_used: np.ndarray
    """Sources by concepts."""

    @property
    def strengths(self) -> Floats:
        """Sources by concepts: the log-odds between a label that stands alone and no label."""
        each = (Weights.of(x) for x in self.weights[:, 0])
        return np.array([x.yes + x.crowd[0] - x.no for x in each]) * self.is_used

    def moved(
        self,
        found: Floats,
        labels: Mapping[str, Floats],
        taught: Floats | None = None,
        folds: Ints | None = None,
    ) -> Floats:
        """The probabilities after the labels or, where there is none, after what others `taught`.

        With `folds`, no row's own hand code has a say in the weights.
        """
        z, is_moved = log_odds(found), np.zeros(found.shape, bool)
        parts = np.zeros(len(z), int) if folds is None else 1 + folds
        for name, weights, is_used in zip(*self, strict=True):
            if name in labels:
                own = np.where(is_used, labels[name], np.nan)
                for part in np.unique(parts):
                    rows = parts == part
                    z[rows] = Weights.of(weights[part]).moved(z[rows], own[rows])
                is_moved |= ~np.isnan(own)
        rest = found if taught is None else expit(z + taught)
        return np.where(is_moved, expit(z), rest).astype(found.dtype)


def label_arrays(
    labels: pd.DataFrame | None, concepts: Sequence[str], n_rows: int
) -> dict[str, Floats]:
    """Return each source's labels as rows by concepts: 1, 0, or NaN if it gave none."""
    return {
        name: x.reindex(range(n_rows)).to_numpy(np.float32, copy=True, na_value=np.nan)
        for name, x in by_source(labels, concepts).items()
    }


def known_to(sources: Sources | None, labels: Mapping[str, Floats]) -> Mapping[str, Floats]:
    """The labels under the names that a fit knows. One source alone may have changed its name."""
    if labels and sources is None:
        raise RegBayesError(
            "This model was fitted without model codes, so it does not know how far to trust "
            "them. Fit it again with them."
        )
    if sources is not None and len(labels) == len(sources.names) == 1:
        return dict(zip(sources.names, labels.values(), strict=True))
    if sources is not None and (strays := [x for x in labels if x not in sources.names]):
        raise RegBayesError(
            f"This model has weighed the model codes of {listing(sources.names)}, and not those "
            f"of {listing(strays)}. Name each row's source in a column 'coder', or fit again."
        )
    return labels


def learn_sources(
    found: Floats,
    labels: Mapping[str, Floats],
    is_used: np.ndarray,
    hand: Floats | None,
    folds: Ints,
) -> Sources:
    """Weigh each source. `found` are the probabilities that rows get without their hand codes."""
    z, learned = log_odds(found), []
    taught = np.zeros(0, int) if hand is None else np.flatnonzero(~np.isnan(hand).all(axis=1))
    for given, used in zip(labels.values(), is_used, strict=True):
        own = np.where(used, given, np.nan)
        weights = [from_the_corpus(z, own)] * (1 + FOLDS)
        if hand is not None:
            parts = [taught, *(taught[folds[taught] != k] for k in range(FOLDS))]
            weights = [from_hand_codes(z[x], own[x], hand[x], weights[0]) for x in parts]
        learned.append([x.flat for x in weights])
        z = weights[0].moved(z, own)
    return Sources(list(labels), np.array(learned), is_used)


def lesson(found: Floats, labels: Mapping[str, Floats], is_used: np.ndarray) -> Floats:
    """The probabilities that the labels teach, with no hand code."""
    z, is_moved = log_odds(found), np.zeros(found.shape, bool)
    for given, used in zip(labels.values(), is_used, strict=True):
        own = np.where(used, given, np.nan)
        z = from_the_corpus(z, own, _CAUTION_IN_TEACHING).moved(z, own)
        is_moved |= ~np.isnan(own)
    return np.where(is_moved, expit(z), found)


def learn_student(rows: HeadInput, better: Floats, n_hand: int) -> LinearHead:
    """Learn from labelled rows where their `better` probabilities differ from the codebook's.

    No hand code takes part, so a hand-coded row's label cannot come back to it by other rows.
    """
    keys, rarity, blocks = training_features(rows, least_rows=2)
    slope = _SLOPE * _HALF_TAUGHT / (_HALF_TAUGHT + n_hand)
    targets = (slope * (better - rows.chances)).astype(np.float32)
    by_term, by_dense = ridge(blocks, targets, _NOISE, _STEPS, better != rows.chances)
    return LinearHead(keys, rarity, by_term, by_dense)
