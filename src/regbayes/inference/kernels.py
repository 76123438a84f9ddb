"""The compiled loops of CVB0 (Asuncion et al. 2009). They know nothing of rules.

Matrices are float32 and C-ordered, with topics along rows that are padded to whole lanes. A
potential is a factor here, `exp(log-potential)`. Padding topics have factor 0 in every document.
Indices are trusted: shards and the model loader have checked them.
"""

from typing import NamedTuple

import numpy as np

from regbayes._jit import jit
from regbayes._types import Floats, Ints
from regbayes.inference.lanes import LANES, load, maximum, prefetch, splat, store, total

FLOOR = 1e-30
"""Added to each unnormalised probability: no row sums to 0, and no denormal slows a sweep."""
_AHEAD = 6  # cells
_LINE = 16  # floats in a cache line


class Cells(NamedTuple):
    """A shard's arrays, as `Shard` documents them."""

    document: Ints
    word: Ints
    count: Floats  # type: ignore[assignment]  # shadows tuple.count, which nothing calls
    row: Ints
    private: Ints
    run_start: Ints


class Factors(NamedTuple):
    """`exp` of the potentials. `private` may be narrower than the others, or have no columns."""

    document: Floats
    row: Floats
    private: Floats


@jit
def sweep_runs(
    first_run: int,
    last_run: int,
    cells: Cells,
    psi: Floats,
    doc_topic: Floats,
    word_topic: Floats,
    topic_total: Floats,
    factors: Factors,
    alpha: Floats,
    beta: float,
) -> None:
    """Update each cell of some runs once. Mutates `psi` and the three arrays of counts.

        psi_k ~ (alpha_k + n_dk - own_k) (beta + n_wk - own_k) / (V beta + n_k) * factors

    `own` is the share of one token. It is not taken out of n_k, which is refreshed once a run:
    both errors are of order 1 / n_k. `alpha` and `topic_total` are single rows.
    """
    width = psi.shape[1]
    doc_factor, row_factor, private_factor = factors
    work = np.empty((3, width), dtype=np.float32)
    SCALE, UNNORMALISED, BEFORE = 0, 1, 2
    zero, floor, beta_ = splat(0), splat(FLOOR), splat(beta)
    all_beta = splat(beta * word_topic.shape[0])
    last_cell = len(cells.word) - 1

    for run in range(first_run, last_run):
        d = cells.document[cells.run_start[run]]
        for k in range(0, width, LANES):
            size = all_beta + maximum(load(topic_total, 0, k), zero)
            store(work, SCALE, k, load(doc_factor, d, k) / size)
            store(work, BEFORE, k, load(doc_topic, d, k))

        for i in range(cells.run_start[run], cells.run_start[run + 1]):
            w, r = cells.word[i], cells.row[i]
            upcoming = cells.word[min(i + _AHEAD, last_cell)]
            for k in range(0, width, _LINE):
                prefetch(word_topic, upcoming, k)
                prefetch(psi, i + 2 * _AHEAD, k)

            count, one = splat(cells.count[i]), splat(min(cells.count[i], np.float32(1)))
            mass = zero
            for k in range(0, width, LANES):
                own = one * load(psi, i, k)
                in_word = beta_ + maximum(load(word_topic, w, k) - own, zero)
                in_word = in_word * load(work, SCALE, k) * load(row_factor, r, k)
                if k < private_factor.shape[1]:
                    in_word = in_word * load(private_factor, cells.private[i], k)
                in_document = load(alpha, 0, k) + maximum(load(doc_topic, d, k) - own, zero)
                p = in_document * in_word + floor
                store(work, UNNORMALISED, k, p)
                mass = mass + p

            normaliser = splat(np.float32(1) / total(mass))
            for k in range(0, width, LANES):
                new = load(work, UNNORMALISED, k) * normaliser
                change = count * (new - load(psi, i, k))
                store(psi, i, k, new)
                store(doc_topic, d, k, load(doc_topic, d, k) + change)
                store(word_topic, w, k, load(word_topic, w, k) + change)

        for k in range(0, width, LANES):
            change = load(doc_topic, d, k) - load(work, BEFORE, k)
            store(topic_total, 0, k, load(topic_total, 0, k) + change)


@jit
def start_runs(
    first_run: int,
    last_run: int,
    cells: Cells,
    psi: Floats,
    word_factor: Floats,
    factors: Factors,
) -> None:
    """Set `psi` in proportion to the product of a word's, a document's and a row's factors."""
    width = psi.shape[1]
    doc_factor, row_factor, private_factor = factors
    for i in range(cells.run_start[first_run], cells.run_start[last_run]):
        d, w, r = cells.document[i], cells.word[i], cells.row[i]
        mass = splat(0)
        for k in range(0, width, LANES):
            p = load(word_factor, w, k) * load(doc_factor, d, k) * load(row_factor, r, k)
            if k < private_factor.shape[1]:
                p = p * load(private_factor, cells.private[i], k)
            p = p + splat(FLOOR)
            store(psi, i, k, p)
            mass = mass + p
        normaliser = splat(np.float32(1) / total(mass))
        for k in range(0, width, LANES):
            store(psi, i, k, load(psi, i, k) * normaliser)


@jit
def fold_in_runs(
    first_run: int,
    last_run: int,
    cells: Cells,
    psi: Floats,
    doc_topic: Floats,
    word_factor: Floats,
    factors: Factors,
    alpha: Floats,
    max_passes: int,
    tolerance: float,
) -> None:
    """Infer whole documents, one a run, under frozen topics. Mutates `psi` and `doc_topic`.

        psi_k ~ (alpha_k + n_dk - own_k) phi_kw * factors

    A document is done when a pass moves its shares by less than `tolerance`, in L1.
    """
    width = psi.shape[1]
    doc_factor, row_factor, private_factor = factors
    work = np.empty((2, width), dtype=np.float32)
    UNNORMALISED, BEFORE = 0, 1
    zero, floor = splat(0), splat(FLOOR)

    for run in range(first_run, last_run):
        first, last = cells.run_start[run], cells.run_start[run + 1]
        d = cells.document[first]
        for _ in range(max_passes):
            for k in range(0, width, LANES):
                store(work, BEFORE, k, load(doc_topic, d, k))

            for i in range(first, last):
                w, r = cells.word[i], cells.row[i]
                count, one = splat(cells.count[i]), splat(min(cells.count[i], np.float32(1)))
                mass = zero
                for k in range(0, width, LANES):
                    in_word = load(word_factor, w, k) * load(doc_factor, d, k)
                    if k < private_factor.shape[1]:
                        in_word = in_word * load(private_factor, cells.private[i], k)
                    others = maximum(load(doc_topic, d, k) - one * load(psi, i, k), zero)
                    p = (load(alpha, 0, k) + others) * (in_word * load(row_factor, r, k)) + floor
                    store(work, UNNORMALISED, k, p)
                    mass = mass + p
                normaliser = splat(np.float32(1) / total(mass))
                for k in range(0, width, LANES):
                    new = load(work, UNNORMALISED, k) * normaliser
                    change = count * (new - load(psi, i, k))
                    store(psi, i, k, new)
                    store(doc_topic, d, k, load(doc_topic, d, k) + change)

            moved = length = zero
            for k in range(0, width, LANES):
                now, before = load(doc_topic, d, k), load(work, BEFORE, k)
                moved = moved + maximum(now - before, before - now)
                length = length + now
            if total(moved) < tolerance * total(length):
                break
