"""The page that a project opens on: what was found, how sure it is, and what to do next."""

from __future__ import annotations

from typing import Any, NamedTuple

from flask import Blueprint, render_template, request, url_for

from regbayes.errors import counted
from regbayes.report.findings import Findings
from regbayes.report.study_findings import main_drivers
from regbayes.report.tones import splits_of
from regbayes.workbench import exports
from regbayes.workbench.notices import collected
from regbayes.workbench.pages.common import project, the_project
from regbayes.workbench.results import Result
from regbayes.workbench.shares import findings, study_of
from regbayes.workbench.standing import Verdict, accuracy_of, agreement_of, correction_of

pages = Blueprint("overview", __name__)

_MOST_UNCODED, _FIRST_HAND_CODES = 0.15, 40
_NO_RESULT = Verdict("", "")


class ChecklistItem(NamedTuple):
    title: str
    is_done: bool
    why: str
    action: str
    address: str


@pages.get("/overview", endpoint="findings")
def show_findings() -> Any:
    if (result := project.results.current) is None:
        return render_template("overview.html", steps=_steps(None, None, _NO_RESULT), result=None)
    columns = project.banner_columns
    by = request.args.get("by")
    by = by if by in columns else next(iter(columns), None)
    found = findings(the_project(), result, by)
    accuracy = accuracy_of(findings(the_project(), result, by, of_answers=True))
    study = study_of(the_project(), result, [by] if by else [])
    with collected():
        return render_template(
            "overview.html",
            steps=_steps(result, found, accuracy),
            result=result,
            findings=found,
            study=study,
            by=by,
            drivers=main_drivers(study, found),
            tones=splits_of(study.measured.tones),
            accuracy=accuracy,
            agreement=agreement_of(the_project()),
            correction=correction_of(found),
        )


def _steps(result: Result | None, found: Findings | None, accuracy: Verdict) -> list[ChecklistItem]:
    """List the steps of a study in order. The page puts forward the first that is not done."""
    n_uncoded = int(result.is_uncoded.sum()) if result else 0
    is_covered = result is not None and n_uncoded <= _MOST_UNCODED * result.arrays.has_text.sum()
    is_taught = project.hand.is_coded.sum() >= _FIRST_HAND_CODES or not project.queues.is_open.any()
    is_corrected = found is not None and all(
        x.is_corrected
        for code in found.codes
        for x in (code.by_wave.figures[-1:] if code.by_wave else [code.share])
    )
    is_sampled = is_corrected and not project.queues.sample()
    return [
        ChecklistItem(
            "Make a codebook",
            bool(project.versions.current.concepts),
            "Pick from the themes that are found in your documents, or bring codes of your own.",
            "See the proposed themes",
            url_for("codebook.themes"),
        ),
        ChecklistItem(
            "Cover what people say",
            bool(is_covered or is_taught),
            f"No code fits {counted(n_uncoded, 'document')}. They may hold a theme that you lack.",
            "See what has no code",
            url_for("quality.missed"),
        ),
        ChecklistItem(
            "Teach the model",
            bool(is_taught) and not (is_sampled and accuracy.tone == "bad"),
            "Confirm or correct the codes that it is least sure of. It learns from each one.",
            "Code the least sure",
            url_for("coding.next_row", queue="unsure"),
        ),
        ChecklistItem(
            "Code a random sample",
            is_sampled,
            "It measures the model's accuracy, and corrects the shares for its mistakes.",
            "Go to the sample",
            url_for("coding.overview"),
        ),
        ChecklistItem(
            "Deliver",
            any(exports.is_up_to_date(x, project) for x in exports.exports_of(project)),
            "Write the client's report, or the data for SPSS or Excel.",
            "Choose what to export",
            url_for("files.export"),
        ),
    ]
