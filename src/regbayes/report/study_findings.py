"""What a study found, as plain data. The client's copy and the terminal show it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pandas as pd

from regbayes.report.findings import ByGroup, CodeFindings, Findings, find

if TYPE_CHECKING:
    from regbayes.study.coded import CodedStudy

_NO_VERDICTS = pd.DataFrame(columns=["rule", "status"])


def findings_of(
    study: CodedStudy, verdicts: pd.DataFrame = _NO_VERDICTS, label: Callable[[str], str] = str
) -> Findings:
    """Make a study's findings, by respondent if it can. A dropped code keeps its definition."""
    measured = study.measured_respondents or study.measured
    findings = find(measured, study.codebook, None, verdicts, label)
    earlier = {k: str(x) for wave in study.waves for k, x in wave.codebook.definitions.items()}
    codes = [
        x if x.name in study.codebook.code_names else x._replace(definition=earlier.get(x.name, ""))
        for x in findings.codes
    ]
    return findings._replace(codes=codes)


def latest_changes(study: CodedStudy, findings: Findings) -> list[tuple[CodeFindings, ByGroup]]:
    """The codes that rose or fell up to the latest wave, with the surest changes first."""
    return [
        (code, x)
        for code, x in findings.changes()
        if x.are_waves and x.change and x.change.second == study.waves[-1].name
    ]


def main_drivers(study: CodedStudy, findings: Findings) -> list[Any]:
    """List the rows of drivers.csv whose effect is significant, the surely largest first."""
    if study.drivers is None:
        return []
    supported = {x.name for x in findings.codes if x.is_supported}
    real = [x for x in study.drivers.table.itertuples() if x.is_real and x.code in supported]
    return sorted(real, key=lambda x: -min(abs(x.low), abs(x.high)))
