"""Divide the change in a mean score between two waves among the codes, as Oaxaca and Blinder do.

A code accounts for its effect times the change in its share. Both come from the two waves alone,
so a later wave changes nothing that was said of them.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from regbayes._types import Floats
from regbayes.logic.codebook import Codebook
from regbayes.shares.correction import Design, corrected_shares
from regbayes.shares.intervals import Share, mean_share
from regbayes.study.cases import Cases
from regbayes.study.effects import FEWEST, ScoredCases, effects, terms_of
from regbayes.study.regression import Estimate, regress

REMAINDER, TOTAL = "(remainder)", "(total)"
_FIGURES = ["share_change", "effect", "points", "low", "high", "nps_points"]
_TYPES = {"first": str, "second": str, "code": str, **dict.fromkeys(_FIGURES, float)}
_TYPES |= {"is_real": bool, "is_corrected": bool}


def score_changes(
    cases: Cases,
    codebook: Codebook,
    scored: ScoredCases,
    nps: Floats | None,
    designs: Mapping[str, Design],
    wave_names: Sequence[str],
) -> pd.DataFrame:
    """Make the table of `Drivers.changes`. `nps` has the NPS points of each case of `scored`."""
    rows = []
    for first, second in pairwise(np.flatnonzero(np.bincount(scored.waves) >= FEWEST).tolist()):
        is_kept = np.isin(scored.waves, [first, second])
        pair = scored.where(is_kept)
        in_nps = None if nps is None else pair._replace(score=nps[is_kept])
        parts = _parts(cases, codebook, pair, in_nps, designs)
        total, nps_total = _change(pair), np.nan if in_nps is None else _change(in_nps).value
        remainder = {"code": REMAINDER, "is_real": False}
        remainder["points"] = total.value - np.nansum([x["points"] for x in parts])
        remainder["nps_points"] = nps_total - np.nansum([x["nps_points"] for x in parts])
        whole = {"code": TOTAL, **_points(total, 1), "nps_points": nps_total}
        shared = {"first": wave_names[first], "second": wave_names[second], "is_corrected": False}
        rows += [shared | x for x in [*parts, remainder, whole]]
    return pd.DataFrame(rows, columns=list(_TYPES)).astype(_TYPES)


def _parts(
    cases: Cases,
    codebook: Codebook,
    pair: ScoredCases,
    in_nps: ScoredCases | None,
    designs: Mapping[str, Design],
) -> list[dict[str, Any]]:
    """Work out the part of the change that is due to each concept that both waves have."""
    terms, is_second = terms_of(codebook), pair.waves == pair.waves.max()
    is_known = pair.codes.notna()
    in_both = is_known[is_second].any() & is_known[~is_second].any()
    names = [x for x, term in terms.items() if term.is_held and in_both[x]]
    found = effects(pair, codebook, terms, names)
    found_in_nps = {} if in_nps is None else effects(in_nps, codebook, terms, names)
    parts = []
    for name in names:
        effect, known = found[name], is_known[name].to_numpy()
        design = designs.get(name) if effect.is_corrected else None
        a, b = (_share(cases, pair, name, known & x, design) for x in (~is_second, is_second))
        # Those who left the questions blank are in the mean, and no code moves their scores.
        reach = float(np.average(known, weights=pair.weights))
        if effect.is_against_rivals:  # or a move from one rival to another would count twice
            reach *= 1 - (a.estimate + b.estimate) / 2
        change, (slope, error, df) = b.estimate - a.estimate, effect.estimate
        change_error = math.sqrt(a.population.variance + b.population.variance)
        error = math.hypot(change * error, slope * change_error)
        nps_slope = found_in_nps[name].estimate.value if found_in_nps else np.nan
        parts.append(
            {"code": name, "share_change": change, "effect": slope}
            | _points(Estimate(reach * change * slope, reach * error, df), len(names))
            | {"nps_points": reach * change * nps_slope, "is_corrected": effect.is_corrected}
        )
    return parts


def _share(cases: Cases, pair: ScoredCases, name: str, rows: Any, design: Design | None) -> Share:
    if design is not None and cases.hand is not None:
        hand = cases.hand.for_shares[name].reindex(cases.codes.index).to_numpy(float)
        group = pair.codes.index[rows].to_numpy()
        (share,) = corrected_shares(cases.predicted[name].to_numpy(float), hand, design, [group])
        if share is not None:
            return share
    clusters = None if pair.clusters is None else pair.clusters[rows]
    return mean_share(pair.codes[name].to_numpy()[rows], pair.weights[rows], clusters)


def _change(pair: ScoredCases) -> Estimate:
    x = np.column_stack([pair.waves == pair.waves.max(), np.ones(len(pair.waves))])
    return regress(pair.score, x, pair.weights, pair.clusters)[0]


def _points(estimate: Estimate, n_tests: int) -> dict[str, Any]:
    low, high = estimate.interval()
    return {
        "points": estimate.value,
        "low": low,
        "high": high,
        "is_real": estimate.is_real(n_tests),
    }
