"""CVB0 for many topics: a cell keeps only its leading topics (Neal and Hinton's sparse EM, 1998).

A sweep moves a cell's mass among those alone, so its work and memory do not grow with K. The rest
of the mass, the **tail**, stays where it is in the counts. Now and then `refresh_cells` computes
every topic, sums the counts afresh, and picks the leading topics again. The tail is what smooths
rare words, so it cannot simply be dropped.

The conventions of `kernels` hold here too. These cells have no potentials but their document's.
"""

import numpy as np

from regbayes._types import Floats
from regbayes.constraints.contract import MAX_LEADING_TOPICS, LeadingTopics
from regbayes.inference.kernels import FLOOR, LEAST_OF_TARGET, Cells
from regbayes.runtime.jit import jit
from regbayes.runtime.lanes import (
    LANES,
    load,
    maximum,
    minimum,
    prefetch,
    splat,
    store,
    tagged,
    total,
)

_LEAST_SHARE = 0.01  # of a leading topic
_AHEAD = 4  # cells
_TAG = (1 << 14) - 1  # the bits that `tagged` overwrites


@jit
def sweep_leading_topics(
    first: int,
    last: int,
    cells: Cells,
    leading: LeadingTopics,
    doc_topic: Floats,
    word_topic: Floats,
    topic_total: Floats,
    doc_factor: Floats,
    alpha: Floats,
    beta: float,
    most_left_out: int,
    relaxation: float,
) -> None:
    """Update each cell's leading topics as `kernels.sweep_cells` would, keeping their sum."""
    document, word, count, _, _ = cells
    topic, share, size, offset = leading
    f32, width = np.float32, topic_total.shape[1]
    inverse_size, work = (
        np.empty((1, width), dtype=np.float32),
        np.empty(MAX_LEADING_TOPICS, dtype=np.float32),
    )
    zero, beta_, all_beta = f32(0), f32(beta), splat(beta * len(word_topic))
    further, back, least = f32(relaxation), f32(relaxation - 1), f32(LEAST_OF_TARGET)

    for cell in range(first, last):
        if (cell - first) & 31 == 0:
            for k in range(0, width, LANES):
                n = maximum(load(topic_total, 0, k) + load(topic_total, 1, k), splat(0))
                store(inverse_size, 0, k, splat(1) / (all_beta + n))
        ahead = np.uint64(min(cell + _AHEAD, last - 1))
        later = ahead - np.uint64(offset)
        for j in range(MAX_LEADING_TOPICS):
            prefetch(word_topic, word[ahead], topic[later, j])
        i, row = np.uint64(cell), np.uint64(cell - offset)
        if size[row] < 2:
            continue

        d, w = np.uint64(document[i]), np.uint64(word[i])
        left_out = min(count[i], f32(most_left_out))
        kept = mass = zero
        for j in range(size[row]):
            t, own = topic[row, j], left_out * share[row, j]
            p = (alpha[0, t] + abs(doc_topic[d, t] - own)) * (beta_ + abs(word_topic[w, t] - own))
            work[j] = p = p * (inverse_size[0, t] * doc_factor[d, t]) + f32(FLOOR)
            kept, mass = kept + share[row, j], mass + p
        normaliser, mass = kept / mass, zero
        for j in range(size[row]):
            target = work[j] * normaliser
            work[j] = p = max(further * target - back * share[row, j], least * target)
            mass += p
        normaliser = kept / mass
        for j in range(size[row]):
            t, new = topic[row, j], work[j] * normaliser
            change, share[row, j] = count[i] * (new - share[row, j]), new
            doc_topic[d, t] += change
            word_topic[w, t] += change
            topic_total[1, t] += change


@jit
def refresh_cells(
    first: int,
    last: int,
    cells: Cells,
    leading: LeadingTopics,
    doc_topic: Floats,
    word_topic: Floats,
    doc_factor: Floats,
    alpha: Floats,
    beta: float,
    most_left_out: int,
    new_doc_topic: Floats,
    new_word_topic: Floats,
) -> None:
    """Add each cell's psi over all topics to the new counts, and keep its largest entries.

    `doc_factor` includes 1 / (V beta + n_k). A cell's own share of its tail is not known, and is
    not taken out of the counts. The leading topics come from the two largest entries of each lane,
    which needs no sorting, and misses an entry only if two larger ones are a multiple of 8 topics
    away.
    """
    document, word, count, _, _ = cells
    topic, share, size, offset = leading
    f32, width = np.float32, word_topic.shape[1]
    work = np.empty((2, width), dtype=np.float32)
    IN_DOCUMENT, UNNORMALISED = 0, 1
    best = np.empty((1, 2 * LANES), dtype=np.float32)
    tags, zero, beta_, floor = best.view(np.uint32), splat(0), splat(beta), splat(FLOOR)
    passed, previous = np.zeros(2 * LANES + 1, dtype=np.uint16), -1

    for cell in range(first, last):
        i, row = np.uint64(cell), np.uint64(cell - offset)
        d, w = np.uint64(document[i]), np.uint64(word[i])
        left_out = min(count[i], f32(most_left_out))
        if document[i] != previous:
            previous = document[i]
            for k in range(0, width, LANES):
                in_document = load(alpha, 0, k) + maximum(load(doc_topic, d, k), zero)
                store(work, IN_DOCUMENT, k, in_document * load(doc_factor, d, k))
        upcoming = word[np.uint64(min(cell + 1, last - 1))]
        for k in range(0, width, LANES):
            prefetch(new_word_topic, w, k)
            in_word = beta_ + maximum(load(word_topic, w, k), zero)
            store(work, UNNORMALISED, k, load(work, IN_DOCUMENT, k) * in_word + floor)
        for j in range(size[row]):
            t, own = topic[row, j], left_out * share[row, j]
            p = (alpha[0, t] + abs(doc_topic[d, t] - own)) * (
                f32(beta) + abs(word_topic[w, t] - own)
            )
            work[UNNORMALISED, t] = p * doc_factor[d, t] + f32(FLOOR)

        mass = largest = second = zero
        for k in range(0, width, LANES):
            prefetch(word_topic, upcoming, k)
            v = load(work, UNNORMALISED, k)
            mass, v = mass + v, tagged(v, k)
            largest, second = maximum(largest, v), maximum(second, minimum(largest, v))
        store(best, 0, 0, largest)
        store(best, 0, LANES, second)
        whole = total(mass)
        normaliser, n, bar = f32(1) / whole, 0, f32(_LEAST_SHARE) * whole
        while True:
            for j in range(2 * LANES):
                passed[n] = tags[0, j] & _TAG
                n += best[0, j] > bar
            if n <= MAX_LEADING_TOPICS:
                break
            n, bar = 0, bar * f32(1.6)
        size[row] = n
        for j in range(MAX_LEADING_TOPICS):
            t = topic[row, j] = passed[j if j < n else 0]
            share[row, j] = work[UNNORMALISED, t] * normaliser

        tokens = splat(count[i] * normaliser)
        for k in range(0, width, LANES):
            v = tokens * load(work, UNNORMALISED, k)
            store(new_doc_topic, d, k, load(new_doc_topic, d, k) + v)
            store(new_word_topic, w, k, load(new_word_topic, w, k) + v)
