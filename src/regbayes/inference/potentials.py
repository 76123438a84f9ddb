"""Gather the constraints' log-potentials, and turn them into the factors that kernels read."""

from collections.abc import Sequence

import numpy as np

from regbayes._types import Floats
from regbayes.constraints.contract import Constraint, Posterior, Potentials
from regbayes.inference.kernels import Factors
from regbayes.inference.state import topic_rows

_RANGE = 40.0  # of a log-potential; the product of the factors must stay within float32


def gather(constraints: Sequence[Constraint], posterior: Posterior) -> Potentials:
    layout, shard, n_topics = posterior.layout, posterior.shard, posterior.n_topics
    n_private = int(shard.private.max(initial=0)) if layout.private_width else 0
    potentials = Potentials(
        layout,
        by_document=np.zeros((shard.n_documents, n_topics), dtype=np.float32, order="F"),
        by_row=np.zeros((layout.n_rows, n_topics)),
        private=topic_rows(n_private + 1, layout.private_width),
    )
    for constraint in constraints:
        constraint.add_potentials(posterior, potentials)
    return potentials


def factors_of(constraints: Sequence[Constraint], posterior: Posterior) -> Factors:
    potentials = gather(constraints, posterior)
    private = potentials.private
    np.exp(np.clip(private, -_RANGE, _RANGE, out=private), out=private)
    return Factors(_factor_rows(potentials.by_document), _factor_rows(potentials.by_row), private)


def _factor_rows(logs: Floats) -> Floats:
    if not logs.any():
        return topic_rows(len(logs), logs.shape[1], 1.0)
    logs -= logs.max(axis=1, keepdims=True)
    np.exp(np.maximum(logs, -_RANGE, out=logs), out=logs)
    return topic_rows(len(logs), logs.shape[1], logs)
