"""A study's further tables: drivers, codes that occur together, and banners. Each can be saved."""

from __future__ import annotations

from typing import Any

from flask import Blueprint, abort, render_template, request

from regbayes.formats.answers import QUESTION
from regbayes.study.banner import banner_of, banner_table
from regbayes.study.coded import CodedStudy
from regbayes.study.drivers import REMAINDER, TOTAL
from regbayes.workbench.notices import collected
from regbayes.workbench.pages.common import columns_asked_for, send_table, the_project
from regbayes.workbench.pages.results import current_result, needs_a_result
from regbayes.workbench.shares import study_of

pages = Blueprint("tables", __name__, url_prefix="/results")
pages.before_request(needs_a_result)

_MOST_PAIRS = 100
_SUMS = {REMAINDER: "Not accounted for", TOTAL: "The whole change"}
_DRIVER_FILES = {
    "drivers": "table",
    "tone_drivers": "tones",
    "scores": "scores",
    "score_changes": "changes",
}


@pages.get("/drivers")
def drivers() -> Any:
    with collected():
        return render_template("drivers.html", drivers=_study().drivers, sums=_SUMS)


@pages.get("/drivers/<name>.csv")
def drivers_file(name: str) -> Any:
    with collected():
        if (found := _study().drivers) is None or name not in _DRIVER_FILES:
            abort(404)
    return send_table(getattr(found, _DRIVER_FILES[name]), name)


@pages.get("/together")
def together() -> Any:
    with collected():
        return render_template("together.html", study=_study(), most=_MOST_PAIRS)


@pages.get("/together.csv")
def together_file() -> Any:
    with collected():
        return send_table(_study().together, "together")


@pages.get("/banner")
def banner() -> Any:
    study, question = _study(), request.args.get("question", "")
    with collected():
        asked = study.answers.splits.groups.get(QUESTION)
        questions = list(asked.members()) if asked and study.respondents is not None else []
        question = question if question in questions else ""
        found = banner_of(
            study.answers if question else study.cases, study.codebook, question=question
        )
    return render_template("banner.html", banner=found, questions=questions, by=columns_asked_for())


@pages.get("/banner.csv")
def banner_file() -> Any:
    with collected():
        return send_table(banner_table(_study().banners), "banner")


def _study() -> CodedStudy:
    wave = request.args.get("wave", "")
    return study_of(the_project(), current_result(), columns_asked_for(), wave)
