"""The geometry of the report's charts. The templates draw it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from regbayes._types import Floats
from regbayes.report.findings import ByGroup, Figure

WIDTH, LEFT, TOP, BOTTOM = 380, 38, 8, 128
MAP_WIDTH, MAP_HEIGHT = 680, 440
_MOST_BARS, _FEWEST_POINTS, _CHARACTER_WIDTH, _INSET = 30, 4, 7, 8
_TOPS = 1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10
_MAP_FILL, _NUDGES, _LONGEST_LABEL = 0.26, 60, 11


class Tick(NamedTuple):
    at: float
    label: str


class Point(NamedTuple):
    figure: Figure
    x: float
    y: float
    low: float
    high: float


class LineChart(NamedTuple):
    """Shares along a scale. The line neither starts nor ends on a thin or partial group."""

    points: list[Point]
    line: str
    band: str
    trend: str
    """The ends of the straight line that the sentence speaks of, if there is one."""
    x_ticks: list[Tick]
    y_ticks: list[Tick]


class Trace(NamedTuple):
    line: str
    x_ticks: list[Tick]
    y_ticks: list[Tick]


class Bubble(NamedTuple):
    x: float
    y: float
    radius: float


def line_chart(groups: ByGroup) -> LineChart | None:
    """Lay out a line chart. None if too few groups are on a scale, or only some are corrected."""
    figures = [x for x in groups.figures if x.group in groups.places and not math.isnan(x.estimate)]
    if groups.is_mixed or len(figures) < (_FEWEST_POINTS if groups.trend is None else 2):
        return None
    place = np.array([groups.places[x.group] for x in figures])
    is_firm = np.array([not x.caveat for x in figures])
    values = np.array([(x.estimate, x.low, x.high) for x in figures])
    ends = _trend_ends(groups)
    top = _round_up(max([values[:, 0].max(), *values[is_firm, 2], *ends[:, 1]]))
    first, last = min([place[0], *ends[:, 0]]), max([place[-1], *ends[:, 0]])
    x, trend_x = (
        _between(LEFT + _INSET, WIDTH - 3 * _INSET, (own - first) / (last - first))
        for own in (place, ends[:, 0])
    )
    y, low, high = _between(BOTTOM, TOP, np.minimum(values / top, 1)).T
    on = (is_firm.cumsum() > 0) & (is_firm[::-1].cumsum()[::-1] > 0)
    return LineChart(
        list(map(Point, figures, x, y, low, high)),
        _points(x[on], y[on]),
        _points([*x[on], *x[on][::-1]], [*high[on], *low[on][::-1]]),
        _points(trend_x, _between(BOTTOM, TOP, ends[:, 1] / top)),
        _scale_ticks(x, [figure.group for figure in figures]),
        [Tick(BOTTOM + (TOP - BOTTOM) * t, _percent(top * t)) for t in (0, 0.5, 1)],
    )


def _trend_ends(groups: ByGroup) -> Floats:
    """The place and the share at each end of the trend line, which stops where it reaches 0."""
    if (trend := groups.trend) is None:
        return np.zeros((0, 2))
    places = np.array([groups.places[trend.first], groups.places[trend.second]])
    shares = np.array([trend.start, trend.start + trend.estimate])
    if shares.min() < 0 < shares.max():
        places[shares < 0] = places[0] - trend.start / trend.estimate * np.ptp(places)
    return np.column_stack([places, np.maximum(shares, 0)])


def largest(figures: Sequence[Figure]) -> list[Figure]:
    """Keep the largest groups that a bar chart has room for, in their order."""
    kept = {x.group for x in sorted(figures, key=lambda x: -x.n)[:_MOST_BARS]}
    return [x for x in figures if x.group in kept]


def full_bar(figures: Iterable[Figure]) -> float:
    """The share that fills a bar."""
    return _round_up(max((x.high for x in figures if not math.isnan(x.high)), default=1))


def convergence_trace(changes: Sequence[float]) -> Trace | None:
    """The share of tokens that each sweep moved, on a log scale."""
    values = np.array(changes, dtype=float)
    sweeps = np.flatnonzero(values > 0)
    if len(sweeps) < 2:
        return None
    logs = np.log10(np.maximum(values[sweeps], 1e-5))
    low, high = math.floor(logs.min()), math.floor(logs.max()) + 1
    x = _between(LEFT, WIDTH, sweeps / (len(values) - 1))
    y = _between(BOTTOM, TOP, (logs - low) / (high - low))
    y_ticks = [
        Tick(BOTTOM + (TOP - BOTTOM) * (power - low) / (high - low), _percent(10.0**power))
        for power in range(low, min(high, 0) + 1)
    ]
    return Trace(_points(x, y), [Tick(LEFT, "1"), Tick(WIDTH, f"sweep {len(values):,}")], y_ticks)


def bubbles(points: Floats, shares: Floats) -> list[Bubble]:
    """Circles whose areas are the shares, nudged from their points until they do not overlap."""
    size = np.array([MAP_WIDTH, MAP_HEIGHT])
    radius = np.sqrt(shares * _MAP_FILL * size.prod() / math.pi).clip(3, MAP_HEIGHT / 4)
    room = np.maximum(radius, min(27, 130 / math.sqrt(len(radius))))[:, None] + 2  # for its label
    unit = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9)
    centre = room + unit * (size - 2 * room)
    for _ in range(_NUDGES):
        z = centre @ [1, 1j] + 1e-3 * np.exp(1j * np.arange(len(centre)))
        apart = z[:, None] - z
        distance = np.abs(apart) + np.eye(len(z))
        push = (np.maximum(room + room.T - distance, 0) / distance * apart).sum(axis=1) / 2
        centre = np.clip(centre + np.column_stack([push.real, push.imag]), room, size - room)
    return [Bubble(*row) for row in np.column_stack([centre, radius]).round(1).tolist()]


def label(words: Iterable[str]) -> list[str]:
    """Two words for a bubble: the first that are short enough, if there are any."""
    return sorted(words, key=lambda word: len(word) > _LONGEST_LABEL)[:2]


def _scale_ticks(x: Floats, groups: Sequence[str]) -> list[Tick]:
    """Make ticks for as many groups as there is room for. A bin is labelled by its start."""
    labels = [group.split(" to ")[0][:_LONGEST_LABEL] for group in groups]
    room, ticks = _CHARACTER_WIDTH * max(map(len, labels)) + 14, list[Tick]()
    for at, text in zip(x.tolist(), labels, strict=True):
        if not ticks or at - ticks[-1].at >= room:
            ticks.append(Tick(at, text))
    return ticks


def _round_up(value: float) -> float:
    """Round up to a round number whose half is round too."""
    unit = 10.0 ** math.floor(math.log10(max(value, 1e-4)))
    return next(step * unit for step in _TOPS if step * unit >= value - 1e-12)


def _percent(share: float) -> str:
    return f"{round(100 * share, 6):g}%"


def _between(start: float, end: float, fraction: Floats) -> Floats:
    return (start + (end - start) * fraction).round(1)


def _points(x: Iterable[float], y: Iterable[float]) -> str:
    return " ".join(f"{a:g},{b:g}" for a, b in zip(x, y, strict=True))
