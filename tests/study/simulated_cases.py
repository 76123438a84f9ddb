"""Cases with simulated codes, made without a model."""

import numpy as np
import pandas as pd

from regbayes import Codebook
from regbayes.hand_codes.settled import HandCodes
from regbayes.shares.breakdowns import Splits
from regbayes.study.cases import Cases

NAMES = ["price", "staff", "speed", "range"]
CODEBOOK = Codebook({x: x for x in NAMES})


def true_codes(random, n):
    """Those who mention the price often mention the range too."""
    codes = pd.DataFrame(random.random((n, 4)) < [0.3, 0.25, 0.15, 0.1], columns=NAMES)
    codes["range"] |= codes.price & (random.random(n) < 0.4)
    return codes.astype(float)


def sample_of(truth, chances):
    """`chances` has the hand-coded rows' draw probabilities by position, with NaN if chosen."""
    chances = chances.sort_index()
    rows = chances.index.to_numpy()
    return HandCodes(rows, truth.loc[rows], chances.to_numpy(), truth.loc[rows], {}, rows[:0])


def cases_of(codes, score=None, *, weights=None, clusters=None, waves=None, tones=None, hand=None):
    frame = codes[[]] if waves is None else pd.DataFrame({"wave": [f"w{x + 1}" for x in waves]})
    splits = Splits({}, None if weights is None else pd.Series(weights), clusters, waves=waves)
    counted = codes if hand is None else hand.for_shares.reindex_like(codes).fillna(codes)
    tones = codes[[]] if tones is None else tones
    score = None if score is None else np.asarray(score, float)
    return Cases("respondents", frame, counted, codes, codes, tones, hand, splits, score)
