"""The compiled loops of CVB0 (Asuncion et al. 2009). They know nothing of rules.

Matrices are float32 and C-ordered, with topics along rows that are padded to whole lanes. psi may
be bytes instead, which `load` and `store` convert. A potential is a factor here,
`exp(log-potential)`. Padding topics have factor 0 in every document. Indices are trusted: shards
and the model loader have checked them.
"""

from typing import NamedTuple

import numpy as np

from regbayes._types import Floats, Ints
from regbayes.runtime.jit import jit
from regbayes.runtime.lanes import (
    LANES,
    exp,
    largest,
    load,
    maximum,
    minimum,
    prefetch,
    splat,
    store,
    total,
)

FLOOR = 1e-30
"""Added to each unnormalised probability: no row sums to 0, and no denormal slows a sweep."""
LEAST_OF_TARGET = 0.3
"""An over-relaxed step stops at this share of the plain update, so that psi stays positive."""
STREAMS, FEWEST_STREAMED = 4, 32
"""Cells that are updated at once, and the shortest range in which they hardly affect each other."""
_AHEAD = 3  # steps
_WIDEST_UNROLLED = 32  # wider rows gain under a tenth
_FEWEST_UNROLLED = 50_000  # cells


class Cells(NamedTuple):
    """A shard's arrays as the kernels take them. `Shard` documents each."""

    document: Ints
    word: Ints
    count: Floats  # type: ignore[assignment]  # shadows tuple.count, which nothing calls
    row: Ints
    private: Ints


class Factors(NamedTuple):
    """`exp` of the potentials. `private` may be narrower than the others, or have no columns."""

    document: Floats
    row: Floats
    private: Floats


def lanes_of(psi: Floats, n_cells: int) -> tuple[int, ...]:
    """Encode the width of psi in a type: a tuple with an item per vector, or () if wide.

    A tuple's length is part of its type, so each short width is compiled with its loops unrolled.
    Few cells would not repay that, and also get (). The results are the same.
    """
    is_unrolled = psi.shape[1] <= _WIDEST_UNROLLED and n_cells >= _FEWEST_UNROLLED
    return (0,) * (psi.shape[1] // LANES if is_unrolled else 0)


@jit
def sweep_cells(
    first: int,
    last: int,
    cells: Cells,
    psi: Floats,
    doc_topic: Floats,
    word_topic: Floats,
    topic_total: Floats,
    factors: Factors,
    alpha: Floats,
    beta: float,
    most_left_out: int,
    relaxation: float,
    is_steered: bool,
    lanes: tuple[int, ...],
) -> None:
    """Update cells `first:last` once each. Mutates `psi` and the three arrays of counts.

        psi_k ~ (alpha_k + n_dk - own_k) (beta + n_wk - own_k) / (V beta + n_k) * factors

    `own` is the share of the cell's tokens, or of `most_left_out` of them. It is not taken out of
    n_k, which is read once a step: both errors are of order 1 / n_k. `alpha` is a single row.
    `topic_total` has n_k at the start, and below it the change since, which would be lost in
    rounding if it were added on directly.

    psi moves `relaxation` times the way to that, unless a rule reaches the cell by class: the steps
    of such a rule's weight assume the plain update. Only steered cells read all three factors.
    `lanes` is empty for those, and from `lanes_of` for plain cells.

    Each pass over a cell must wait for the sum of the pass before. So a range is cut into `STREAMS`
    parts, and a step updates one cell of each, pass by pass: the processor overlaps them.
    """
    # Not `LANES * len(lanes) or ...`: Numba 0.60 turns a constant on the left of `or` into 1.
    width = LANES * len(lanes) if len(lanes) > 0 else psi.shape[1]
    is_steered &= len(lanes) == 0
    document, word, count, row, private = cells
    doc_factor, row_factor, private_factor = factors
    work, normaliser = np.empty((STREAMS + 1, width), np.float32), np.empty(STREAMS, np.float32)
    INVERSE_SIZE = STREAMS
    zero, floor, beta_ = splat(0), splat(FLOOR), splat(beta)
    all_beta = splat(beta * word_topic.shape[0])
    further, back, least = splat(relaxation), splat(relaxation - 1), splat(LEAST_OF_TARGET)
    most_streams = STREAMS if last - first >= FEWEST_STREAMED else 1
    n_steps = -((first - last) // most_streams)

    for step in range(first, first + n_steps):
        n_streams = most_streams - (step + (most_streams - 1) * n_steps >= last)
        for k in range(0, width, LANES):
            size = all_beta + maximum(load(topic_total, 0, k) + load(topic_total, 1, k), zero)
            store(work, INVERSE_SIZE, k, splat(1) / size)

        for s in range(n_streams):
            i = np.uint64(step + s * n_steps)  # unsigned, which spares the checks for negatives
            d, w, r = np.uint32(document[i]), np.uint32(word[i]), np.uint32(row[i])
            upcoming = np.uint32(word[np.uint64(min(step + s * n_steps + _AHEAD, last - 1))])
            for k in range(0, width, 2 * LANES):
                prefetch(word_topic, upcoming, k)
                prefetch(psi, i + np.uint64(2 * _AHEAD), k)
            left_out, mass = splat(min(count[i], np.float32(most_left_out))), zero
            for k in range(0, width, LANES):
                own, factor = left_out * load(psi, i, k), load(doc_factor, d, k)
                if is_steered:
                    factor = factor * load(row_factor, r, k)
                    if k < private_factor.shape[1]:
                        factor = factor * load(private_factor, private[i], k)
                in_word = beta_ + maximum(load(word_topic, w, k) - own, zero)
                in_document = load(alpha, 0, k) + maximum(load(doc_topic, d, k) - own, zero)
                p = in_document * (in_word * load(work, INVERSE_SIZE, k) * factor) + floor
                store(work, s, k, p)
                mass = mass + p
            normaliser[s] = np.float32(1) / total(mass)

        for s in range(n_streams if relaxation != 1 else 0):
            i, scale, mass = np.uint64(step + s * n_steps), splat(normaliser[s]), zero
            if is_steered and row[i]:
                continue
            for k in range(0, width, LANES):
                target = load(work, s, k) * scale
                p = maximum(further * target - back * load(psi, i, k), least * target)
                store(work, s, k, p)
                mass = mass + p
            normaliser[s] = np.float32(1) / total(mass)

        for s in range(n_streams):
            i, scale = np.uint64(step + s * n_steps), splat(normaliser[s])
            d, w, tokens = np.uint32(document[i]), np.uint32(word[i]), splat(count[i])
            for k in range(0, width, LANES):
                old = load(psi, i, k)
                change = tokens * (store(psi, i, k, load(work, s, k) * scale) - old)
                store(doc_topic, d, k, load(doc_topic, d, k) + change)
                store(word_topic, w, k, load(word_topic, w, k) + change)
                store(topic_total, 1, k, load(topic_total, 1, k) + change)


def work_rows(psi: Floats) -> Floats:
    """Allocate one thread's scratch rows. A kernel that makes its own arrays is slower to load."""
    return np.empty((STREAMS + 2, psi.shape[1]), np.float32)


@jit
def start_cells(
    first: int,
    last: int,
    cells: Cells,
    psi: Floats,
    word_factor: Floats,
    factors: Factors,
    work: Floats,
) -> None:
    """Set `psi` in proportion to the product of a word's, a document's and a row's factors."""
    width = psi.shape[1]
    doc_factor, row_factor, private_factor = factors
    for i in range(first, last):
        d, w, r = cells.document[i], cells.word[i], cells.row[i]
        mass = splat(0)
        for k in range(0, width, LANES):
            p = load(word_factor, w, k) * load(doc_factor, d, k) * load(row_factor, r, k)
            if k < private_factor.shape[1]:
                p = p * load(private_factor, cells.private[i], k)
            p = p + splat(FLOOR)
            store(work, 0, k, p)
            mass = mass + p
        normaliser = splat(np.float32(1) / total(mass))
        for k in range(0, width, LANES):
            store(psi, i, k, load(work, 0, k) * normaliser)


@jit
def to_factors(logs: Floats, is_topic: Floats, log_range: float) -> None:
    """Exponentiate in place, so that each row's largest entry is 1.

    `is_topic` is a single row of ones, with zeros in the padding, which becomes 0.
    """
    width, floor, far = logs.shape[1], splat(-log_range), splat(1e30)
    for row in range(len(logs)):
        most = splat(-1e30)
        for k in range(0, width, LANES):
            most = maximum(most, load(logs, row, k) + far * (load(is_topic, 0, k) - splat(1)))
        most = splat(largest(most))
        for k in range(0, width, LANES):
            below = maximum(floor, minimum(splat(0), load(logs, row, k) - most))
            store(logs, row, k, exp(below) * load(is_topic, 0, k))


@jit
def count_cells(
    first: int, last: int, cells: Cells, psi: Floats, doc_topic: Floats, word_topic: Floats
) -> None:
    """Add cells `first:last` to the counts. `word_topic` may have no rows."""
    for i in range(first, last):
        d, w, tokens = cells.document[i], cells.word[i], splat(cells.count[i])
        for k in range(0, psi.shape[1], LANES):
            mass = tokens * load(psi, i, k)
            store(doc_topic, d, k, load(doc_topic, d, k) + mass)
            if len(word_topic):
                store(word_topic, w, k, load(word_topic, w, k) + mass)


@jit
def fold_in_documents(
    document_start: Ints,
    cells: Cells,
    psi: Floats,
    doc_topic: Floats,
    word_factor: Floats,
    work: Floats,
    factors: Factors,
    alpha: Floats,
    max_passes: int,
    tolerance: float,
) -> None:
    """Infer the documents that start at these cells, under frozen topics.

        psi_k ~ (alpha_k + n_dk - own_k) phi_kw * factors

    Mutates `psi` and `doc_topic`. A document is done when a pass moves its shares by less than
    `tolerance`, in L1. Neighbouring cells of a long document are updated at once.
    """
    width = psi.shape[1]
    document, word, count, row, private = cells
    doc_factor, row_factor, private_factor = factors
    BEFORE, normaliser = STREAMS, work[STREAMS + 1]
    zero, floor = splat(0), splat(FLOOR)

    for place in range(len(document_start) - 1):
        first, last = document_start[place], document_start[place + 1]
        d, at_once = np.uint32(document[first]), STREAMS if last - first >= FEWEST_STREAMED else 1
        for _ in range(max_passes):
            for k in range(0, width, LANES):
                store(work, BEFORE, k, load(doc_topic, d, k))

            for step in range(first, last, at_once):
                for s in range(min(at_once, last - step)):
                    i = np.uint64(step + s)
                    w, r = np.uint32(word[i]), np.uint32(row[i])
                    one, mass = splat(min(count[i], np.float32(1))), zero
                    for k in range(0, width, LANES):
                        in_word = load(word_factor, w, k) * load(doc_factor, d, k)
                        if r:
                            in_word = in_word * load(row_factor, r, k)
                        if k < private_factor.shape[1]:
                            in_word = in_word * load(private_factor, private[i], k)
                        others = maximum(load(doc_topic, d, k) - one * load(psi, i, k), zero)
                        p = (load(alpha, 0, k) + others) * in_word + floor
                        store(work, s, k, p)
                        mass = mass + p
                    normaliser[s] = np.float32(1) / total(mass)
                for s in range(min(at_once, last - step)):
                    i = np.uint64(step + s)
                    tokens, scale = splat(count[i]), splat(normaliser[s])
                    for k in range(0, width, LANES):
                        new = load(work, s, k) * scale
                        change = tokens * (new - load(psi, i, k))
                        store(psi, i, k, new)
                        store(doc_topic, d, k, load(doc_topic, d, k) + change)

            moved = length = zero
            for k in range(0, width, LANES):
                now, before = load(doc_topic, d, k), load(work, BEFORE, k)
                moved = moved + maximum(now - before, before - now)
                length = length + now
            if total(moved) < tolerance * total(length):
                break
