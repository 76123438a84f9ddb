"""A result's shares, with the figures and the sentences that its report would have."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
import pandas as pd

from regbayes.hand_codes.tones import TONES
from regbayes.report.findings import Findings, find
from regbayes.report.tones import Split, splits_of
from regbayes.shares.breakdowns import Splits
from regbayes.shares.measurement import measure
from regbayes.shares.tones import tone_shares
from regbayes.workbench.documents import Documents
from regbayes.workbench.hand_code_files import hand_codes_of
from regbayes.workbench.notices import collected
from regbayes.workbench.project import Project
from regbayes.workbench.results import Result
from regbayes.workbench.settings import Settings


def findings(project: Project, result: Result, by: str | None) -> Findings:
    """The result's codes, corrected by the hand codes as they are now."""
    hand_state = project.hand.revision, len(project.sample.drawn)
    return _findings(project, result, project.settings, by, hand_state)


@lru_cache(maxsize=4)
def _findings(
    project: Project, result: Result, settings: Settings, by: str | None, _: tuple[int, int]
) -> Findings:
    version, documents = project.versions.all[result.summary.inputs.version], project.documents
    arrays, names = result.arrays, result.summary.columns
    codes, *unseen = (
        pd.DataFrame(np.where(arrays.has_text[:, None], x, np.nan), columns=names)
        for x in (arrays.codes, arrays.unseen_probabilities, arrays.unseen_codes)
    )
    hand = hand_codes_of(project, version)
    quality = pd.DataFrame(result.summary.quality).fillna(np.nan)
    with collected():
        measured = measure(_splits(documents, settings, by), [codes[[]], codes], unseen, hand)
    verdicts = pd.DataFrame(result.summary.verdicts)
    return find(measured, version.codebook, None if quality.empty else quality, verdicts)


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
