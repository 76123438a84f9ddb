"""Learn tone: from the rules, then from the corpus as the rules read it, then from hand tones."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy
from scipy import sparse
from scipy.special import log_softmax, softmax

from regbayes._types import Floats, Ints
from regbayes.coding.algebra import ridge
from regbayes.coding.rows import CoderInput
from regbayes.coding.seeds import SeedRules
from regbayes.coding.tone.attention import ToneCells
from regbayes.coding.tone.cues import ToneLexicon, english_words
from regbayes.coding.tone.model import ToneModel, ToneWeights, hand_tones, read_cells, weighted

_BY_KIND = np.array([1.0, -1.1, -0.9, 0.6, -0.4, -0.5])
"""The weight of each of `KINDS`, until hand tones move it. "Not bad" is faint praise."""
_BEFORE_BUT = 0.4
"""What is left of a cue's weight where a "but" follows in its sentence."""
_OF_CORPUS, _NEUTRAL = 2.0, 0.35
_MOST_CELLS, _PENALTY, _STEPS = 12_000, 5.0, 25
_RULE_PRECISION, _PRECISIONS = 4.0, (0.5, 1.0)  # the pair is for a feature's weights in s and n
_N_OTHERS, _OF_ANOTHER, _FOLDS = 400, 0.15, 5
_BALANCE = 0.9  # at 1, a rare tone would count as much in all as a common one


def learn_tone(
    rules: SeedRules, rows: CoderInput, cells: ToneCells, hand: pd.DataFrame | None
) -> ToneModel:
    words, concepts = ToneLexicon(english_words(), rules.codebook), list(rules.concepts)
    is_drawn = np.random.default_rng(0).permutation(len(cells.row)) < _MOST_CELLS
    is_wanted = is_drawn | (hand_tones(hand, concepts, cells) >= 0)
    cells, reading, dense = read_cells(words, concepts, rows, cells, is_wanted)

    frequency = np.bincount(reading.terms.indices, minlength=len(reading.keys))
    keys = reading.keys[frequency >= 2]
    rarity = np.log((2 + len(dense)) / (1 + np.append(frequency[frequency >= 2], 1))) + 1
    features = sparse.hstack([weighted(reading, keys, rarity), sparse.csr_array(dense)], "csr")

    # Words that keep company with the cues take on their tone, and so tell it where there is none.
    by_cue = np.append(_BY_KIND, _BEFORE_BUT * _BY_KIND)
    (learned,) = ridge([features], np.tanh(1.5 * reading.cues @ by_cue)[:, None], _PENALTY, _STEPS)
    said, by_rule = np.hstack([reading.cues, features @ learned]), np.append(by_cue, _OF_CORPUS)
    lesson = _TrainingData(said, features, by_rule, hand_tones(hand, concepts, cells))

    taught = np.flatnonzero(lesson.given >= 0)
    by_rule, by_feature = lesson.weights(taught)
    by_feature[:, :1] += by_rule[-1] * learned
    by_term, by_dense = np.split(by_feature, [len(keys)])
    by_dense[len(concepts), 1] += _NEUTRAL
    weights = ToneWeights(keys, rarity, by_rule[:-1], by_term, by_dense)
    return ToneModel(words, concepts, weights, len(taught), lesson.n_right(taught, cells.row))


class _TrainingData(NamedTuple):
    """The training data for tone. All but `by_rule` have a row for each cell."""

    said: Floats
    """The cues, and the tone that the corpus gives the cell's words."""
    features: sparse.csr_array
    by_rule: Floats
    """The weights of `said` without hand tones."""
    given: Ints

    def weights(self, taught: Ints) -> tuple[Floats, Floats]:
        """Fit the weights of `said` and of the features to the hand tones of the cells `taught`.

        Their prior is a Gaussian around the rules' own weights. Some other cells join in, with
        the probabilities that the rules give them, or a few corrections would move every row.
        """
        by_feature, n_rules = np.zeros((self.features.shape[1], 2)), len(self.by_rule)
        if not len(taught):
            return self.by_rule, by_feature
        others = np.random.default_rng(0).permutation(np.flatnonzero(self.given < 0))[:_N_OTHERS]
        y = np.eye(3)[self.given[taught]]
        cost = y @ (y.sum(axis=0) + 1) ** -_BALANCE
        y *= (cost / cost.mean())[:, None]
        by_rules = softmax(self._odds(others, self.by_rule, by_feature), axis=1)
        y, cells = np.vstack([y, _OF_ANOTHER * by_rules]), np.append(taught, others)
        used = np.unique(self.features[cells].indices)
        said, features = self.said[cells], self.features[cells][:, used]
        mean = np.append(self.by_rule, np.zeros(2 * len(used)))
        precision = np.append(np.full(n_rules, _RULE_PRECISION), np.tile(_PRECISIONS, len(used)))

        def objective(weights: Floats) -> tuple[float, Floats]:
            odds = _odds(said, features, weights[:n_rules], weights[n_rules:].reshape(-1, 2))
            log_p, moved = log_softmax(odds, axis=1), weights - mean
            slope = y.sum(axis=1, keepdims=True) * np.exp(log_p) - y
            slope = np.column_stack([slope[:, 2] - slope[:, 0], slope[:, 1]])
            gradient = np.append(said.T @ slope[:, 0], features.T @ slope) + precision * moved
            return precision @ moved**2 / 2 - (y * log_p).sum(), gradient

        options = {"ftol": 1e-6}
        best = scipy.optimize.minimize(objective, mean, (), "L-BFGS-B", True, options=options).x
        by_feature[used] = best[n_rules:].reshape(-1, 2)
        return best[:n_rules], by_feature

    def n_right(self, taught: Ints, row: Ints) -> int:
        """Count the hand tones that are predicted right in cross-validation over rows."""
        fold, n_right = np.unique(row[taught], return_inverse=True)[1] % _FOLDS, 0
        for k in np.unique(fold):
            odds = self._odds(held := taught[fold == k], *self.weights(taught[fold != k]))
            n_right += int((odds.argmax(axis=1) == self.given[held]).sum())
        return n_right

    def _odds(self, cells: Ints, by_rule: Floats, by_feature: Floats) -> Floats:
        return _odds(self.said[cells], self.features[cells], by_rule, by_feature)


def _odds(said: Floats, features: sparse.csr_array, by_rule: Floats, by_feature: Floats) -> Floats:
    s, n = (features @ by_feature).T
    s = s + said @ by_rule
    return np.column_stack([-s, n + _NEUTRAL, s])
