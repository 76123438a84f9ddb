"""Read a rating or a 0 to 10 score as people type it, without its codes for a missing answer."""

from __future__ import annotations

import warnings

import numpy as np
import pandas as pd
import regex

from regbayes._types import Floats
from regbayes.errors import RegBayesError, RegBayesWarning, counted, listing
from regbayes.formats.columns import NO_VALUE, cell_text
from regbayes.formats.numbers import read_numbers

_NUMBER = r"[-+−]?\d+(?:[.,]\d+)?"
_LABELLED = regex.compile(
    rf"""(?ix)(?|
        ({_NUMBER}) \s* (?:/|of|out\ of|von|sur|de) \s* \d+ \D*  # 7/10
      | [(\[]? ({_NUMBER}) \W* \p{{L}} \D*                       # 10 - Extremely likely
      | \p{{L}} \D*? [\s(\[:=] ({_NUMBER}) [)\]]?                # Extremely likely (10)
    )"""
)
_NO_ANSWER = regex.compile(
    r"""(?ix) (?:n.?t|not)\ (?:know|say|sure|remember|appl|answer|asked|stated|rated|used\b)
    | no\ (?:answer|opinion|response|idea|rating) | prefer\ not | refus | declin | skip | missing
    | unsure | unknown | inapplicable | \b(?:dk|idk|n/a|k\.\ ?a|nsp|ns/nc)\b
    | wei(?:ß|ss)\ nicht | keine\ angabe | sais?t?\ pas | no\ (?:sabe|s[eé]|contesta)\b
    | não\ s(?:ei|abe) | non\ s[oa]\b | weet\ (?:ik\ )?niet"""
)
_MISSING_CODE = regex.compile(r"-[1-9]|-?(?:66+|77+|88+|9+[5-9])")
_STRAYS, _FEWEST_TO_JUDGE, _FAR = 0.02, 50, 3


def read_score(column: pd.Series) -> Floats:
    """Read each cell as a number, or as NaN if it is blank, a refusal or off the scale.

    A warning lists what was left out. Words that many cells hold are an error, since they may be
    the ends of the scale, without which every mean would be wrong.
    """
    name = str(column.name or "score")
    cells = column.reset_index(drop=True).astype(object).map(cell_text).str.strip()
    filled = cells[~cells.str.lower().isin(NO_VALUE)]
    spellings = filled.unique()
    numbers = read_numbers(filled.map({x: _bare(x) for x in spellings}).astype(object), name)
    is_refusal = filled.isin([x for x in spellings if _NO_ANSWER.search(x)])
    _refuse_words(filled[~is_refusal], numbers[~is_refusal], name)
    scale = numbers[~is_refusal].dropna()
    scale = scale[~scale.isin(_off_the_scale(scale))]
    is_midpoint = numbers.between(scale.min(), scale.max(), "neither")  # as is "3 - Not sure"
    numbers = numbers[numbers.index.isin(scale.index) | (is_refusal & is_midpoint)]
    if len(left_out := filled.drop(numbers.index)):
        warnings.warn(
            f"The scores in the column '{name}' run from {numbers.min():g} to {numbers.max():g}. "
            f"These count as no score, in {counted(len(left_out), 'row')}: "
            f"{listing(f'{x!r:.40}' for x in left_out.value_counts().index)}.",
            RegBayesWarning,
            stacklevel=2,
        )
    return numbers.reindex(cells.index).to_numpy(float)


def read_labelled_score(labels: pd.Series, values: pd.Series) -> Floats:
    """Read a score from the values behind its labels, unless a label is a number or a refusal."""
    is_enough = labels.map(lambda x: x == "" or regex.fullmatch(_NUMBER, _bare(x)) is not None)
    words = labels.str.replace(r"\d", "", regex=True)
    return read_score(labels.where(is_enough, values + " - " + words).rename(labels.name))


def nps_points(score: Floats) -> Floats | None:
    """Give promoters 100, detractors -100 and others 0; or None unless the scale is 0 to 10."""
    seen = np.unique(score[~np.isnan(score)])
    is_within = len(seen) > 1 and np.isin(seen, range(11)).all()
    if not is_within or not (seen[-1] == 10 or (seen[0] == 0 and seen[-1] > 7)):
        return None
    return np.where(np.isnan(score), np.nan, 100.0 * (score >= 9) - 100.0 * (score <= 6))


def _bare(text: str) -> str:
    """The number in a cell, without its label."""
    if set(text) <= set("★☆⭐\ufe0f"):
        return str(text.count("★") + text.count("⭐"))
    return found[1] if (found := _LABELLED.fullmatch(text)) else text


def _refuse_words(texts: pd.Series, numbers: pd.Series, name: str) -> None:
    words = texts[numbers.isna()].value_counts()
    if texts.empty:
        raise RegBayesError(f"The column '{name}' holds no score: no row has a number.")
    is_common = len(words) and words.iloc[0] >= max(_STRAYS / 2 * len(texts), 3)
    if is_common or words.sum() > len(texts) / 4:
        word = words.index[0]
        raise RegBayesError(
            f"The column '{name}' has '{word:.40}' in row {(texts == word).idxmax() + 1}, and no "
            f"number in {words.sum():,} of its {len(texts):,} filled rows. A score is a number, "
            "with or without a label, as in '5 - Very satisfied'. Leave the cell blank where "
            "there is none."
        )


def _off_the_scale(numbers: pd.Series) -> list[float]:
    """The values that stand for a missing answer, such as 99 or -1, or that are slips."""
    seen = set(numbers.unique().tolist())
    codes = {x for x in seen if _MISSING_CODE.fullmatch(f"{x:.15g}")}
    if (rest := numbers[~numbers.isin(codes)]).empty:
        return []
    is_rating = (rest.abs() > 10).mean() <= _STRAYS and len(seen) <= _FEWEST_TO_JUDGE
    reach = rest[rest.abs() <= 10].abs().max() if is_rating else rest.abs().max()
    off = {x for x in (seen if is_rating else codes) if abs(x) > _FAR * reach}
    high = {x for x in seen - off if x > 5}
    after_gap = high & {8, 9} if high <= {8, 9} or high == {6, 7, 9} else set()  # of 5 or 7 points
    top = max(seen - off - after_gap - codes, default=0)
    # A scale that runs below 0 goes about as far down as up.
    n_below = sum(-top <= x < 0 for x in codes)
    is_two_sided = n_below >= top or (0 in seen and 2 * n_below > top)
    is_two_sided |= min(seen - off - codes) < 0
    if top > 0:
        off |= {x for x in codes if x < (-top - 1 if is_two_sided else 0)}
    if len(numbers) >= _FEWEST_TO_JUDGE:
        off |= after_gap | ({11} if top == 11 and {0, 10} <= seen else set())
    return sorted(off)
