"""The rows that got none of a codebook's concepts, and whether they are too many."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import special

from regbayes._types import Bools
from regbayes.logic.codebook import Codebook

_MANY_TIMES, _MANY_POINTS, _FEWEST_ROWS = 1.5, 0.05, 4
_CHANCE = 0.001


def is_uncoded(codebook: Codebook, codes: pd.DataFrame) -> Bools:
    """Mark the rows that have text but none of the concepts."""
    concepts = codes[[x.name for x in codebook.concepts if x.name in codes]]
    values = concepts.to_numpy(float, na_value=np.nan)  # an earlier wave may lack a concept
    return (values == 0).any(axis=1) & ~(values > 0).any(axis=1)


def is_unusual(n_uncoded: int, n_rows: int, usual_share: float) -> bool:
    """Are the uncoded rows many more than usual, and more than chance would give?"""
    many = min(max(_MANY_TIMES * usual_share, usual_share + _MANY_POINTS), (1 + usual_share) / 2)
    if n_uncoded < max(many * n_rows, _FEWEST_ROWS):
        return False
    return bool(special.bdtrc(n_uncoded - 1, n_rows, usual_share) < _CHANCE)
