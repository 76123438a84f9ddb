"""A result's shares, with the figures and the sentences that its report would have."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
import pandas as pd

from regbayes.hand_codes.files import HandCodes
from regbayes.hand_codes.tones import TONES
from regbayes.logic.codebook import Codebook
from regbayes.report.findings import Findings, find
from regbayes.report.tones import Split, splits_of
from regbayes.shares.breakdowns import Splits
from regbayes.shares.measurement import measure
from regbayes.shares.tones import tone_shares
from regbayes.workbench.documents import Documents
from regbayes.workbench.notices import collected
from regbayes.workbench.results import Result
from regbayes.workbench.settings import Settings


@lru_cache(maxsize=4)
def findings(
    result: Result, codebook: Codebook, documents: Documents, settings: Settings, by: str | None
) -> Findings:
    arrays, names = result.arrays, result.summary.columns
    codes, *unseen = (
        pd.DataFrame(np.where(arrays.has_text[:, None], x, np.nan), columns=names)
        for x in (arrays.codes, arrays.unseen_probabilities, arrays.unseen_codes)
    )
    judged = pd.DataFrame(arrays.hand_codes, arrays.hand_rows, names)
    hand = HandCodes(
        rows=arrays.hand_rows,
        values=judged,
        draw_probability=arrays.draw_probability,
        for_shares=judged,
        by_coder={},
        waiting=arrays.hand_rows[:0],
    )
    quality = pd.DataFrame(result.summary.quality).fillna(np.nan)
    with collected():
        measured = measure(_splits(documents, settings, by), [codes[[]], codes], unseen, hand)
    return find(measured, codebook, None if quality.empty else quality)


@lru_cache(maxsize=2)
def tone_splits(result: Result, documents: Documents, settings: Settings) -> dict[str, Split]:
    if not (names := result.summary.toned):
        return {}
    columns = (pd.Categorical.from_codes(x, TONES) for x in result.arrays.tones.T)
    tones = pd.DataFrame(dict(zip(names, columns, strict=True)))
    with collected():
        return splits_of(tone_shares(_splits(documents, settings, None), tones))


def _splits(documents: Documents, settings: Settings, by: str | None) -> Splits:
    title = documents.outline.source.title
    return Splits.of(documents.frame, by or [], settings.weights, title, settings.cluster)
