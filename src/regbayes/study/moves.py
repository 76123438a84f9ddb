"""What has moved in waves that were coded anew."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import NamedTuple

import pandas as pd
from msgspec import structs

from regbayes.errors import RegBayesWarning
from regbayes.formats.answers import WAVE
from regbayes.study.coded import CodedStudy
from regbayes.study.waves import Wave, moved


class Moves(NamedTuple):
    answers: pd.DataFrame
    """The table of moved.csv."""
    shares: pd.DataFrame
    """That of moved_shares.csv: each `wave` and `code`, with its share `before` and `after`.

    They are shares of respondents if there are any, and corrected if they can be.
    """


def moves(before: CodedStudy, after: CodedStudy) -> Moves | None:
    """Compare the codes and shares of the waves that were recoded, or return None if none was."""
    earlier = {x.name: x for x in before.waves}
    if not (anew := [x for x in after.waves if earlier.get(x.name, x) is not x]):
        return None
    old = pd.concat([_shares(before, earlier[x.name]) for x in anew])
    new = pd.concat([_shares(after, x) for x in anew])
    shares = pd.concat({"before": old, "after": new}, axis=1).rename_axis([WAVE, "code"])
    return Moves(moved(before.waves, anew, after.columns.answers), shares.reset_index())


def _shares(study: CodedStudy, wave: Wave) -> pd.Series:
    with warnings.catch_warnings(action="ignore", category=RegBayesWarning):  # the study gives them
        columns = structs.replace(study.columns, score=None)  # which this wave may not have asked
        table = replace(study, waves=[wave], columns=columns).cases.measure({}).whole.table
    best = table.drop_duplicates("name", keep="last")
    return best.assign(wave=wave.name).set_index([WAVE, "name"]).estimate
