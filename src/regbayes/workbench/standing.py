"""Is the work good enough to report? A verdict on the codes, the coders and the shares."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from regbayes.errors import counted, listing
from regbayes.report.findings import Findings
from regbayes.shares.agreement import coder_agreement
from regbayes.workbench.hand_code_files import hand_codes_of
from regbayes.workbench.state import ProjectState

_RELIABLE, _TENTATIVE = 0.8, 0.667  # Krippendorff's own bounds for alpha
_FEWEST_SHARED, _FEWEST_GIVEN, _MOST_NAMED = 20, 5, 4


class Verdict(NamedTuple):
    tone: Literal["good", "warn", "bad", ""]
    """Empty if there is too little to go on."""
    label: str
    reason: str = ""


def accuracy_of(findings: Findings) -> Verdict:
    """Grade the codes' accuracy. In a random sample, one poor code decides the grade."""
    codes = [x for x in findings.codes if not x.children and x.name != findings.otherwise]
    well, fairly, poorly = (
        [x.name for x in codes if x.quality and x.quality.grade == f"coded {how}"]
        for how in ("well", "fairly", "poorly")
    )
    n_unjudged = len(codes) - len(well + fairly + poorly)
    if n_unjudged == len(codes):
        return Verdict("", "Not measured yet", "No code has enough hand codes to be judged by.")
    said = [
        f"Coded well: {len(well)} of {counted(len(codes), 'code')}.",
        _named("Coded fairly", fairly),
        _named("Coded poorly", poorly),
        f"Too few hand codes to judge: {counted(n_unjudged, 'code')}." * bool(n_unjudged),
    ]
    reason = " ".join(filter(None, said))
    if findings.quality_note:
        return Verdict("warn", "Needs a random sample", f"So far, from chosen documents. {reason}")
    if poorly:
        remedy = "Mend the poor codes' words, or code more of the least sure."
        return Verdict("bad", "Not good enough yet", f"{reason} {remedy}")
    if n_unjudged:
        return Verdict("warn", "Partly measured", reason)
    if fairly:
        return Verdict("warn", "Good enough for corrected shares", reason)
    return Verdict("good", "Good enough", reason)


def agreement_grade(alpha: float, n_shared: int, n_given: int) -> Verdict:
    """Grade the coders' agreement on one code, unless it was given too seldom to judge."""
    if n_shared < _FEWEST_SHARED or n_given < _FEWEST_GIVEN or math.isnan(alpha):
        return Verdict("", "too few to judge")
    if alpha >= _RELIABLE:
        return Verdict("good", "agree well")
    return Verdict("warn", "agree fairly") if alpha >= _TENTATIVE else Verdict("bad", "disagree")


def agreement_grades(project: ProjectState) -> dict[str, Verdict]:
    """Grade the coders' agreement on each code for which two of them share a document."""
    if (hand := hand_codes_of(project, project.versions.current)) is None:
        return {}
    grades, drawn = {}, hand.rows[~np.isnan(hand.draw_probability)]
    for x in coder_agreement(hand).to_dict("records"):
        shared = pd.concat([own[x["code"]] for own in hand.by_coder.values()], axis=1)
        shared = shared[shared.index.isin(drawn)] if x["rows"] == "sample" else shared
        n_given = int((shared.dropna(thresh=2) == 1).any(axis=1).sum())
        grades[x["code"]] = agreement_grade(x["alpha"], x["n_shared"], n_given)
    return grades


def agreement_of(project: ProjectState) -> Verdict:
    codes = project.versions.current.keys
    tones = {name: x.tone for name, x in agreement_grades(project).items() if name in codes}
    well, fairly, poorly = ([k for k in tones if tones[k] == x] for x in ("good", "warn", "bad"))
    if (n_unjudged := len(codes) - len(well + fairly + poorly)) == len(codes):
        reason = (
            f"It takes {_FEWEST_SHARED} documents that two people have each coded, with a code "
            f"given in {_FEWEST_GIVEN} of them."
        )
        return Verdict("", "Not measured yet", reason)
    said = [
        f"The coders agree well on {len(well)} of {counted(len(codes), 'code')}.",
        _named("They agree fairly on", fairly),
        _named("They disagree on", poorly),
        f"Too few to judge: {counted(n_unjudged, 'code')}." * bool(n_unjudged),
        "Sharpen those definitions, and settle the disagreements." * bool(fairly or poorly),
    ]
    reason = " ".join(filter(None, said))
    if poorly:
        return Verdict("bad", "Not good enough yet", reason)
    if n_unjudged:
        return Verdict("warn", "Partly measured", reason)
    if fairly:
        return Verdict("warn", "Good enough for a first look", reason)
    return Verdict("good", "Good enough", reason)


def correction_of(findings: Findings) -> Verdict:
    """Say whether the shares of all the waves together are corrected."""
    plain = [x.name for x in findings.codes if not x.share.is_corrected]
    if len(plain) == len(findings.codes):
        reason = "They count the model's codes, with its mistakes. A random sample corrects them."
        return Verdict("warn", "Not corrected", reason)
    reason = f"By a random sample of {findings.n_drawn:,}, coded by hand."
    if plain or findings.warnings:
        doubts = _named("Not corrected", plain) or findings.warnings[0]
        return Verdict("warn", "Partly corrected", f"{reason} {doubts}")
    margin = max(x.share.high - x.share.low for x in findings.codes) / 2
    return Verdict(
        "good", "Corrected", f"{reason} The widest margin is ±{100 * margin:.1f} points."
    )


def _named(what: str, names: Sequence[str]) -> str:
    return f"{what}: {listing(names, _MOST_NAMED)}." if names else ""
