"""Fit the weights of coding/mentions/weights.py, which turn a passage's evidence into log-odds.

They maximise the likelihood of the data makers' labels of whole texts. The surveys and reviews
count most. Each also counts as a small corpus, with part of its codebook, and without its seeds.
The sets with one label a row count a little, by their development rows.
"""

import warnings
from functools import partial
from typing import NamedTuple

import numpy as np
from coding_sets import LONG, SHORT, SURVEYS, load, load_survey
from common import arguments
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from regbayes import Coder
from regbayes.coding.mentions import weights as usual
from regbayes.coding.mentions.model import VETO, hazard
from regbayes.coding.mentions.source import Texts
from regbayes.coding.subject.chances import read_subject
from regbayes.estimators.refitting import Refit

_MOST_CELLS, _OF_ONE_LABEL = 150_000, 0.12
_OF_ONE_LABEL_FOR_SUBJECT = {"with an encoder": 0.7, "by words": 0.2}
"""By words alone, a main subject that no passage bears out is more often wrong in a survey."""
_PRIOR = 1e-4  # the penalty on the squares of the weights


class Case(NamedTuple):
    """One corpus under one codebook. The arrays by cell have a row for each passage and concept."""

    name: str
    weight: float
    by_cell: np.ndarray
    """A column for each weight of the passages, in order."""
    seed: np.ndarray
    least: np.ndarray
    vetoed: np.ndarray
    rows: sparse.csr_array
    """Adds up the passages of each row."""
    by_subject: np.ndarray
    subject: np.ndarray
    truth: np.ndarray

    def log_odds(self, values):
        """As `Mentions.log_odds`, and where the floor under a plain mention does not bind."""
        z = self.by_cell @ values.astype(np.float32)
        floor = np.where(self.seed == 1, self.least, -np.inf)
        return (np.maximum(z, floor) - VETO * self.vetoed).reshape(
            -1, self.truth.shape[1]
        ), z > floor

    def passage_loss(self, values):
        z, is_free = self.log_odds(values)
        total = self.rows @ hazard(z) + np.float32(1e-7)
        chance, y = -np.expm1(-total), self.truth
        slope = (self.rows.T @ (1 - y / chance) * expit(z)).ravel() * is_free
        return ((1 - y) * total - y * np.log(chance)).sum(dtype=float), slope @ self.by_cell

    def subject_loss(self, values, mentioned):
        gate, y = expit(self.by_subject @ values), self.truth
        chance = np.clip(mentioned + (1 - mentioned) * self.subject * gate, 1e-6, 1 - 1e-6)
        slope = ((1 - y) / (1 - chance) - y / chance) * (1 - mentioned) * self.subject
        gradient = np.tensordot(slope * gate * (1 - gate), self.by_subject)
        return -np.log(np.where(y > 0, chance, 1 - chance)).sum(), gradient


def case_of(task, weight, encoder, like):
    model = Coder(task.codebook, encoder)
    before = Refit.of(model, model.prepare(task.texts), None).before
    rows, scorer, concepts = before.problem.rows, before.scorer, before.problem.seeds.concepts
    seeds = before.problem.seeds.find(rows.atoms)
    subject, passages = read_subject(scorer.subject, rows, seeds), rows.passages
    n_rows = np.searchsorted(passages.row_start[:-1], _MOST_CELLS // len(concepts))
    n, has_seeds, blocks = passages.row_start[n_rows], scorer.mentions.has_seeds, []
    for _, x in scorer.mentions.features(Texts(rows, seeds, subject.best)):
        shares = x["seed"], (1 - x["seed"]) * has_seeds, (1 - x["seed"]) * ~has_seeds
        columns = [
            share * x[name] for share, own in zip(shares, like, strict=False) for name in own
        ]
        least = scorer.mentions.least_with_seed(x["shared_seed"])
        blocks.append(np.stack([*columns, x["seed"], least, x["vetoed"]], -1, dtype=np.float32))
    cells = np.concatenate(blocks)[:n].reshape(n * len(concepts), -1)
    kept = np.flatnonzero(np.diff(passages.row_start[: n_rows + 1]))
    entries = np.ones(n, np.float32), (passages.row[:n], np.arange(n))
    gate = scorer.subject_features(subject)
    return Case(
        task.name,
        weight,
        np.ascontiguousarray(cells[:, :-3]),
        *cells[:, -3:].T.copy(),
        sparse.csr_array(entries, (n_rows, n))[kept],
        np.stack(np.broadcast_arrays(*(gate[name] for name in like.subject)), -1)[kept],
        subject.chances[kept],
        task.truth[list(concepts)].to_numpy(np.float32)[kept],
    )


def variations(task):
    """Each is a task and its weight."""
    names = np.random.default_rng(0).permutation(list(task.codebook)).tolist()
    yield task, 1.0
    yield task.without_seeds(), 0.7
    yield task.rows(range(300)), 0.3
    yield task.rows(range(300)).without_seeds(), 0.2
    yield task.rows(range(300, 360)), 0.1
    yield task.rows(range(1400)).codes(names[: min(len(names) // 2, 8)]), 0.2


def cases_for(data, encoder, like):
    tasks = [x for name in SURVEYS for x in variations(load_survey(data, name))]
    for name in (x for x in SHORT if x not in SURVEYS):
        task = load(data, name, development=True).rows(range(3000))
        tasks += [(task, 1.0), (task.without_seeds(), 0.5)]
    tasks += [(load(data, name, True, whole_texts=True).rows(range(1000)), 0.5) for name in LONG]
    return [case_of(task, weight, encoder, like) for task, weight in tasks]


def _likeliest(start, losses, scale):
    def objective(scaled):
        found = [(weight, *loss(values := scaled / scale)) for weight, loss in losses]
        gradient = sum(weight * slope for weight, _, slope in found) + 2 * _PRIOR * values
        return sum(
            weight * x for weight, x, _ in found
        ) + _PRIOR * values @ values, gradient / scale

    options = {"maxiter": 150, "ftol": 1e-6}
    return (
        minimize(objective, start * scale, jac=True, method="L-BFGS-B", options=options).x / scale
    )


def fitted(cases, like):
    """Weights for the same features as `like`: first the passages', and then the subject's."""

    def weight(case, of_one_label):
        return case.weight * (1 if case.name in SURVEYS else of_one_label) / case.truth.sum()

    spread = np.vstack([x.by_cell[::31] for x in cases])
    spread = np.sqrt((spread**2).sum(axis=0) / ((spread != 0).sum(axis=0) + 1)) + 0.1
    start = np.array([x for own in like[:3] for x in own.values()], float)
    values = _likeliest(start, [(weight(x, _OF_ONE_LABEL), x.passage_loss) for x in cases], spread)

    losses, kind = [], "with an encoder" if "nearest_word" in like.no_seeds else "by words"
    for x in cases:
        mentioned = -np.expm1(-(x.rows @ hazard(x.log_odds(values)[0])))
        loss = partial(x.subject_loss, mentioned=mentioned)
        losses.append((weight(x, _OF_ONE_LABEL_FOR_SUBJECT[kind]), loss))
    gate = _likeliest(np.array(list(like.subject.values()), float), losses, 1.0)
    found = iter(np.append(values, gate).round(2).tolist())
    return usual.MentionWeights(*({name: next(found) for name in own} for own in like))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    data = arguments(__doc__).parse_args().data
    for name, encoder in (("WITH_ENCODER", "auto"), ("WORDS_ALONE", None)):
        like = getattr(usual, name)
        print(name, "=", fitted(cases_for(data, encoder, like), like))
