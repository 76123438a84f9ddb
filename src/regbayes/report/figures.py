"""Figures for papers and slides. They need the `plot` extra."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from regbayes.errors import RegBayesError, did_you_mean, listing
from regbayes.shares.groups import MISSING
from regbayes.shares.prevalence import COLUMNS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_COLOUR = "#3567a8"
_PANELS_ACROSS, _MOST_TICKS = 3, 5


def plot_prevalence(table: pd.DataFrame, names: str | Sequence[str] | None = None) -> Figure:
    """Draw a table from `prevalence`, with a panel for each of `names`, or for all.

    Ordered groups, such as years, give a line in a band; others give dots with whiskers. Panels
    share their scale. A table with one group gives one panel, with a dot for each name.
    """
    try:
        from matplotlib import pyplot, ticker
    except ImportError:
        raise RegBayesError("Figures need matplotlib: pip install matplotlib") from None
    if missing := [name for name in COLUMNS if name not in table]:
        raise RegBayesError(f"This is not a table from prevalence(): it lacks {listing(missing)}.")
    known = list(table.name.unique())
    names = known if names is None else [names] if isinstance(names, str) else list(names)
    if strays := [name for name in names if name not in known]:
        raise RegBayesError(f"The table has no '{strays[0]}'.{did_you_mean(strays[0], known)}")
    if not names:
        raise RegBayesError("There is nothing to draw: the table has no rows.")

    groups = pd.Categorical(table.group)
    is_line = groups.ordered and table.group.nunique() > 1
    panels = {
        x: table[table.name == x].set_index("group").reindex(groups.categories) for x in names
    }
    if table.group.nunique() == 1:
        panels = {"": table.set_index("name").loc[names]}
    across = min(len(panels), _PANELS_ACROSS)
    down = math.ceil(len(panels) / across)
    height = 2.4 if is_line else 0.9 + 0.25 * len(next(iter(panels.values())))
    figure, grid = pyplot.subplots(
        down,
        across,
        figsize=(1.5 + 3 * across, height * down),
        sharex=True,
        sharey=True,
        squeeze=False,
        layout="constrained",
    )
    for axes, (name, rows) in zip(grid.flat, panels.items(), strict=False):
        (_draw_line if is_line else _draw_dots)(axes, rows)
        (axes.yaxis if is_line else axes.xaxis).set_major_formatter(ticker.PercentFormatter(1))
        axes.set_title(name, loc="left", pad=10, parse_math=False)
        axes.tick_params(labelbottom=True)
        axes.spines[["top", "right"]].set_visible(False)
    for axes in grid.flat[len(panels) :]:
        axes.remove()
    top = 1.05 * max(rows.high.max() for rows in panels.values())
    (grid[0, 0].set_ylim if is_line else grid[0, 0].set_xlim)(0, top)
    if "claim" not in table:
        note = "Uncorrected for the model's mistakes. `regbayes sample` draws rows that correct it."
        figure.supxlabel(note, fontsize="x-small", color="dimgrey")
    return figure


def _draw_line(axes: Axes, rows: pd.DataFrame) -> None:
    """Draw ordered groups as a line. Those off the scale, such as the missing, stand at its end."""
    x, labels = _places(rows.index), rows.index.astype(str)
    is_on = ~np.isnan(x)
    step = np.ptp(x[is_on]) / max(is_on.sum() - 1, 1) if is_on.any() else 1
    x[~is_on] = np.nanmax([0, *x]) + (step or 1) * (2 + np.arange((~is_on).sum()))
    on, off = rows[is_on], rows[~is_on]
    axes.fill_between(x[is_on], on.low, on.high, color=_COLOUR, alpha=0.2, linewidth=0)
    axes.plot(x[is_on], on.estimate, color=_COLOUR, marker="o", markersize=3)
    axes.vlines(x, rows.low, rows.high, color=_COLOUR, alpha=np.where(is_on, 0.2, 1))
    axes.plot(x[~is_on], off.estimate, "o", color=_COLOUR, markersize=3)
    every = max(math.ceil(is_on.sum() / _MOST_TICKS), 1)
    shown = [*np.flatnonzero(is_on)[::every], *np.flatnonzero(~is_on)]
    axes.set_xticks(x[shown], labels[shown], rotation=30, ha="right", parse_math=False)


def _places(groups: pd.Index) -> np.ndarray:
    """Place groups on the axis: numbers at their values, bins side by side, and others at NaN."""
    labels = groups.astype(str).to_series()
    is_on = labels.str.match(r"-?\d") if labels.str.match(r"-?\d").any() else labels != MISSING
    numbers = pd.to_numeric(labels[is_on], errors="coerce")
    x = np.full(len(labels), np.nan)
    x[is_on] = numbers if numbers.notna().all() else np.arange(is_on.sum())
    return x


def _draw_dots(axes: Axes, rows: pd.DataFrame) -> None:
    y = -np.arange(len(rows))
    axes.hlines(y, rows.low, rows.high, color=_COLOUR)
    axes.plot(rows.estimate, y, "o", color=_COLOUR, markersize=5)
    axes.set_yticks(y, rows.index.astype(str), parse_math=False)
    axes.set_ylim(0.5 - len(rows), 0.5)
    axes.grid(axis="x", alpha=0.3)
