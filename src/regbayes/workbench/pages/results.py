"""Each code's share, over all and by group."""

from __future__ import annotations

from typing import Any

from flask import Blueprint, abort, render_template, request

from regbayes.formats.answers import QUESTION
from regbayes.report.tones import splits_of
from regbayes.shares.correction import MIN_DRAWS
from regbayes.workbench.notices import collected
from regbayes.workbench.pages.common import (
    columns_asked_for,
    project,
    send_table,
    the_project,
    wave_asked_for,
)
from regbayes.workbench.results import Result
from regbayes.workbench.shares import findings, study_of

pages = Blueprint("results", __name__, url_prefix="/results")


@pages.before_request
def needs_a_result() -> Any:
    return None if project.results.current else render_template("no_result.html")


@pages.get("")
def shares() -> Any:
    by, wave, result = (
        request.args.get("by") or None,
        request.args.get("wave", ""),
        current_result(),
    )
    if by not in (None, *project.documents.outline.group_columns):
        abort(404)
    study = study_of(the_project(), result, [by] if by else [], wave)
    with collected():
        column = by and list(study.answers.splits.groups)[-1]
        column = QUESTION if by and by == project.documents.question else column
        is_of_answers = request.args.get("of") == "answers"
        is_of_answers |= bool(by) and column not in study.cases.splits.groups
        cases, tones = study.answers if is_of_answers else study.cases, study.measured.tones
    found = findings(the_project(), result, by, wave, is_of_answers)
    groups = [(code, own) for code in found.codes for own in code.groups if own.column == column]
    figures = [x for _, own in groups for x in own.figures] or [x.share for x in found.codes]
    return render_template(
        "shares.html",
        by=by,
        wave=wave,
        study=study,
        cases=cases,
        by_group=groups,
        result=result,
        findings=found,
        tones=splits_of(tones),
        has_plain=not all(x.is_corrected for x in figures),
        sample=project.queues.sample_state(wave_asked_for()),
        least_draws=MIN_DRAWS,
        top=max([0.01, *(x.high for x in figures if x.high > 0)]),
    )


@pages.get("/shares.csv")
def shares_file() -> Any:
    study = study_of(
        the_project(), current_result(), columns_asked_for(), request.args.get("wave", "")
    )
    with collected():
        if request.args.get("of") == "answers" or study.measured_respondents is None:
            return send_table(study.measured.prevalence(), "prevalence")
        return send_table(study.measured_respondents.prevalence(), "respondent_prevalence")


def current_result() -> Result:
    return project.results.current or abort(404)
