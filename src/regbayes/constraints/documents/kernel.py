"""The compiled sums and maxima over one group's states, row by row.

Each concept and each state has a score and a cost. The cost counts broken hard rules, and a
hand code that is overruled costs more than all of them. Only the sets of codes of least cost are
allowed, and among them q(y) is proportional to exp(score). No row reads another.
"""

import math
from typing import NamedTuple

import numpy as np

from regbayes._types import Bools, Floats, Ints
from regbayes.runtime.jit import jit_when_needed, subroutine

HAND_COST = 2.0**32
_UNDERFLOW = -300.0


class GroupArrays(NamedTuple):
    """A group as flat arrays. Its concepts are numbered cell by cell."""

    cell_start: Ints
    is_choice: Bools
    state_start: Ints
    state_cells: Ints
    """State s has the cells `state_cells[state_start[s]:state_start[s + 1]]` on."""
    above_start: Ints
    above: Ints
    """Likewise for each concept, the parents and the `otherwise` code that depend on it."""
    n_above: int


class GroupSolution(NamedTuple):
    """Each array has a row for each row of the corpus."""

    codes: Bools
    cost: Floats
    best: Floats
    """The score of `codes`, with the lean."""
    log_total: Floats
    """The log of the sum of exp(score) over the allowed sets of codes."""
    marginals: Floats
    none_below: Floats
    """For each column above the concepts, the probability that none of its concepts is given."""


def _microseconds_a_row(layout: GroupArrays) -> int:
    n_entries = len(layout.above_start) + len(layout.state_start) + len(layout.state_cells)
    return (5 + layout.n_above) * n_entries


@jit_when_needed(lambda layout, scores, *_: len(scores) * _microseconds_a_row(layout))
def solve(
    layout: GroupArrays, scores: Floats, costs: Floats, lean: float, with_sums: bool
) -> GroupSolution:
    """Decode each row and, `with_sums`, find its exact marginals.

    `scores` and `costs` have a column for each concept, and then one for each state.
    """
    n_rows, n_concepts = len(scores), layout.cell_start[-1]
    n_cells, n_states = len(layout.is_choice), len(layout.state_start) - 1
    codes, marginals = np.zeros((n_rows, n_concepts), np.bool_), np.zeros((n_rows, n_concepts))
    least, best, log_total = np.empty(n_rows), np.empty(n_rows), np.zeros(n_rows)
    none_below = np.zeros((n_rows, layout.n_above))
    cells, hits = np.zeros((n_cells, 3)), np.zeros((n_cells, layout.n_above))
    is_picked, share = np.zeros(n_concepts, np.bool_), np.zeros(n_concepts)
    state_cost, state_sum, mass = np.empty(n_states), np.empty(n_states), np.empty(n_cells)

    for row in range(n_rows):
        score, cost = scores[row], costs[row]
        _cells_on(layout, score, cost, lean, with_sums, cells, is_picked, share, hits)
        least[row], best[row], chosen = np.inf, -np.inf, 0
        for s in range(n_states):
            price, top, total = cost[n_concepts + s], score[n_concepts + s], score[n_concepts + s]
            for i in range(layout.state_start[s], layout.state_start[s + 1]):
                c = layout.state_cells[i]
                price, top, total = price + cells[c, 0], top + cells[c, 1], total + cells[c, 2]
            state_cost[s], state_sum[s] = price, total
            if price < least[row] or (price == least[row] and top > best[row]):
                least[row], best[row], chosen = price, top, s
        for i in range(layout.state_start[chosen], layout.state_start[chosen + 1]):
            c = layout.state_cells[i]
            for k in range(layout.cell_start[c], layout.cell_start[c + 1]):
                codes[row, k] = is_picked[k]
        if not with_sums:
            continue

        largest, total = -np.inf, 0.0
        for s in range(n_states):
            if state_cost[s] == least[row]:
                largest = max(largest, state_sum[s])
        mass[:] = 0
        for s in range(n_states):
            if state_cost[s] == least[row]:
                weight = math.exp(state_sum[s] - largest)
                total += weight
                for i in range(layout.state_start[s], layout.state_start[s + 1]):
                    mass[layout.state_cells[i]] += weight
                for column in range(layout.n_above):
                    missed = weight
                    for i in range(layout.state_start[s], layout.state_start[s + 1]):
                        missed *= 1 - hits[layout.state_cells[i], column]
                    none_below[row, column] += missed
        log_total[row] = largest + math.log(total)
        for column in range(layout.n_above):
            none_below[row, column] /= total
        for c in range(n_cells):
            for k in range(layout.cell_start[c], layout.cell_start[c + 1]):
                marginals[row, k] = mass[c] / total * share[k]
    return GroupSolution(codes, least, best, log_total, marginals, none_below)


@subroutine
def _cells_on(
    layout: GroupArrays,
    score: Floats,
    cost: Floats,
    lean: float,
    with_sums: bool,
    cells: Floats,
    is_picked: Bools,
    share: Floats,
    hits: Floats,
) -> None:
    """Fill the last four arrays with what follows for each cell if it is on.

    `cells` gets its cost, its best score, and the log of its sum; `is_picked` its best concepts;
    `share` each concept's probability; and `hits` the probability of each column above them.
    """
    if with_sums:
        hits[:] = 0
    for c in range(len(layout.is_choice)):
        start, stop = layout.cell_start[c], layout.cell_start[c + 1]
        top, n_free = start, 0
        for k in range(start, stop):
            n_free += cost[k] == 0
            if cost[k] < cost[top] or (cost[k] == cost[top] and score[k] > score[top]):
                top = k
        # A concept that costs less than this is certain to be on.
        certain = -HAND_COST / 2 if layout.is_choice[c] else 0.0
        has_certain = cost[top] < certain

        if not has_certain and (layout.is_choice[c] or n_free < 2 or score[top] < _UNDERFLOW):
            total = 0.0  # exactly one of the cheapest concepts is on
            for k in range(start, stop):
                is_picked[k], share[k] = k == top, 0.0
                if with_sums and cost[k] == cost[top]:
                    share[k] = 1.0 if k == top else math.exp(score[k] - score[top])
                    total += share[k]
            cells[c, 0], cells[c, 1] = cost[top], score[top] + lean
            if with_sums:
                cells[c, 2] = score[top] + (math.log(total) if total > 1 else 0.0)
                for k in range(start, stop):
                    share[k] /= total
                    for i in range(layout.above_start[k], layout.above_start[k + 1]):
                        hits[c, layout.above[i]] = min(hits[c, layout.above[i]] + share[k], 1.0)
            continue

        price = best = fixed = free = 0.0  # any of them are on, but not none
        for k in range(start, stop):
            is_free = cost[k] == 0 and not layout.is_choice[c]
            is_picked[k] = k == top or cost[k] < certain or (is_free and score[k] + lean > 0)
            best += score[k] + lean if is_picked[k] else 0.0
            share[k] = surprise = 0.0  # minus the log of the probability that it is off
            if cost[k] < certain:
                price, fixed, share[k], surprise = price + cost[k], fixed + score[k], 1.0, np.inf
            elif is_free and with_sums:
                odds = math.exp(-abs(score[k]))
                surprise = max(score[k], 0.0) + math.log1p(odds)
                free, share[k] = free + surprise, (1.0 if score[k] > 0 else odds) / (1 + odds)
            for i in range(layout.above_start[k], layout.above_start[k + 1]):
                hits[c, layout.above[i]] += surprise
        cells[c, 0], cells[c, 1] = price, best
        if with_sums:
            some = 1.0 if has_certain else -math.expm1(-free)
            cells[c, 2] = fixed + free + math.log(some)
            for k in range(start, stop):
                share[k] = min(share[k] / some, 1.0)
            for column in range(layout.n_above):
                hits[c, column] = min(-math.expm1(-hits[c, column]) / some, 1.0)
