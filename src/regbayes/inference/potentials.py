"""Gather the constraints' log-potentials, and turn them into the factors that kernels read."""

from collections.abc import Sequence

import numpy as np

from regbayes._types import Floats
from regbayes.constraints.contract import Constraint, Posterior, Potentials
from regbayes.inference.kernels import Factors, to_factors
from regbayes.inference.state import topic_rows
from regbayes.runtime.lanes import padded

LOG_RANGE = 40.0  # of a log-potential; the product of the factors must stay within float32
DAMPED_STEP = 0.35
_CHUNK_ROWS = 2048


def gather(
    constraints: Sequence[Constraint],
    posterior: Posterior,
    private: Floats | None = None,
    by_document: Floats | None = None,
) -> Potentials:
    """Add up the constraints' log-potentials for a shard.

    `private` and `by_document` are tables to add to, in place of new ones.
    """
    layout, shard, n_topics = posterior.layout, posterior.shard, posterior.n_topics
    if private is None:
        width = max((constraint.private_width for constraint in constraints), default=0)
        private = topic_rows(int(shard.private.max(initial=0)) + 1 if width else 1, width)
    if by_document is None:
        by_document = topic_rows(shard.n_documents, n_topics)
    by_row = np.zeros((layout.n_rows, n_topics))
    potentials = Potentials(layout, by_document[:, :n_topics], by_row, private)
    for constraint in constraints:
        constraint.add_potentials(posterior, potentials)
    return potentials


def factors_of(constraints: Sequence[Constraint], posterior: Posterior) -> Factors:
    return DampedFactors(step=1).refresh(constraints, posterior)


class DampedFactors:
    """A shard's factors from sweep to sweep, with private potentials moving only part of the way.

    Coupled tokens all answer each other's last move at once. Undamped, two that must not meet
    would both leave, and then both return. `_logs` holds the decayed sum of all potentials so far.
    """

    def __init__(self, step: float = DAMPED_STEP) -> None:
        self._step = step
        self._logs = self._private = topic_rows(1, 0)

    def refresh(self, constraints: Sequence[Constraint], posterior: Posterior) -> Factors:
        width = padded(max((constraint.private_width for constraint in constraints), default=0))
        is_new = width != self._logs.shape[1]
        by_document = topic_rows(posterior.shard.n_documents, posterior.n_topics)
        potentials = gather(constraints, posterior, None if is_new else self._logs, by_document)
        if is_new:
            self._logs, self._private = (
                potentials.private,
                topic_rows(len(potentials.private), width),
            )

        def exponentiate(logs: Floats, out: Floats) -> None:
            np.multiply(logs, self._step, out=out)
            np.exp(np.clip(out, -LOG_RANGE, LOG_RANGE, out=out), out=out)
            logs *= 1 - self._step

        private = zip(_chunks(self._logs), _chunks(self._private), strict=True)
        posterior.threads.map(lambda pair: exponentiate(*pair), private)
        by_row = topic_rows(len(potentials.by_row), posterior.n_topics, potentials.by_row)
        is_topic = topic_rows(1, posterior.n_topics, 1.0)

        def exponentiate_rows(logs: Floats) -> None:
            if logs[0].any() or logs.any():
                to_factors(logs, is_topic, LOG_RANGE)
            else:
                logs[:] = is_topic

        chunks = [*_chunks(by_document), *_chunks(by_row)]
        posterior.threads.map(exponentiate_rows, chunks)
        return Factors(by_document, by_row, self._private)


def _chunks(table: Floats) -> list[Floats]:
    return [table[first : first + _CHUNK_ROWS] for first in range(0, len(table), _CHUNK_ROWS)]
