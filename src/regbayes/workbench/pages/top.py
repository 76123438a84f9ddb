"""The routes behind the top of every page: the state of the fit, refitting, and the settings."""

from __future__ import annotations

from typing import Any, NamedTuple

import msgspec
from flask import Blueprint, g, render_template, request

from regbayes.errors import RegBayesError
from regbayes.workbench.notices import collected
from regbayes.workbench.pages.common import (
    checked_name,
    go_to,
    in_plain_words,
    project,
    remember_name,
    say,
    warn,
)
from regbayes.workbench.settings import Settings

pages = Blueprint("top", __name__)

_LANGUAGES = {
    "auto": "As found in the documents", "en": "English", "da": "Danish", "nl": "Dutch",
    "fi": "Finnish", "fr": "French", "de": "German", "it": "Italian", "no": "Norwegian",
    "pl": "Polish", "pt": "Portuguese", "es": "Spanish", "sv": "Swedish", "tr": "Turkish",
    "none": "None: keep every word",
}  # fmt: skip


class Status(NamedTuple):
    state: str
    """One of "running", "stale", "fresh" and "empty"."""
    text: str = ""
    share_done: float | None = None
    failure: str = ""
    n_ended: int = 0
    result: int = 0
    lacks_encoder: bool = False


def note_ended_jobs() -> None:
    if request.blueprint not in ("home", None):
        g.n_ended = project.jobs.n_ended


def status_of_page() -> Status:
    """Return the status for a page, not counting a job that ended while the page was being made."""
    status = status_now()
    return status._replace(n_ended=g.get("n_ended", status.n_ended))


def status_now() -> Status:
    jobs, result = project.jobs, project.results.current
    n_ended, running, last = jobs.n_ended, jobs.running, jobs.last
    common: dict[str, Any] = {
        "n_ended": n_ended,
        "result": result.number if result and len(project.results.kept) > 1 else 0,
    }
    if running is not None:
        return Status("running", f"{running.step.text}…", running.step.share_done, **common)
    is_mended = last is not None and last.lacks_encoder and project.settings.fit.encoder == "none"
    if last is not None and last.failure and not is_mended:
        kept = " The last result still stands." * (result is not None)
        common["failure"] = f"{last.title} failed.{kept}\n{in_plain_words(last.failure)}"
        common["lacks_encoder"] = last.lacks_encoder
    if project.is_started and project.has_earlier_result and not project.is_stale:
        return Status("stale", "Coded by an earlier release", **common)
    if not project.is_started or not project.is_stale:
        return Status("fresh", "Up to date", **common) if result else Status("empty", **common)
    if result is None:
        return Status("stale", "Not fitted yet", **common)
    fitted = result.summary.inputs
    if fitted.version != project.versions.current.number:
        return Status("stale", "The codebook has changed", **common)
    if n := len(project.hand.changed_since(fitted.revision)):
        return Status("stale", f"{n:,} newly coded by hand", **common)
    return Status("stale", "The settings have changed", **common)


@pages.get("/")
def home() -> Any:
    return go_to("overview.findings" if project.versions.current.number else "codebook.themes")


@pages.get("/status")
def status() -> Any:
    return status_now()._asdict()


@pages.post("/refit")
def refit() -> Any:
    project.refit(is_asked_for=True)
    return status()


@pages.post("/cancel")
def cancel() -> Any:
    project.jobs.cancel()
    return status()


@pages.get("/settings")
def settings() -> Any:
    return _settings_page(project.settings)


@pages.post("/settings")
def save_settings() -> Any:
    form, documents = request.form, project.documents
    fit = project.settings.fit
    if form["language"] not in (*_LANGUAGES, fit.language):
        raise RegBayesError("Choose a language from the list.")
    encoder = "none" if "encoder" not in form else "auto" if fit.encoder == "none" else fit.encoder
    non_answers = (fit.non_answers or None) if "non_answers" in form else ()
    fit = msgspec.structs.replace(
        fit,
        encoder=encoder,
        language=form["language"],
        stem="stem" in form,
        non_answers=non_answers,
    )
    weights, cluster, score = (form.get(x) or None for x in ("weights", "cluster", "score"))
    settings = Settings(fit, weights, cluster, score, form.get("title", "").strip())
    try:
        with collected() as notices:
            settings.check(documents, documents.outline.source.title)
    except RegBayesError as error:
        return _settings_page(settings, f"Nothing is saved yet. {in_plain_words(error)}"), 400
    project.change_settings(settings)
    project.refit()
    say("The settings are saved.")
    warn(notices)
    return go_to("top.settings")


@pages.post("/settings/words-alone")
def code_from_words_alone() -> Any:
    fit = msgspec.structs.replace(project.settings.fit, encoder="none")
    project.change_settings(msgspec.structs.replace(project.settings, fit=fit))
    project.refit()
    say("The project is now coded from words alone. You can change that in the settings.")
    return go_to("top.home")


@pages.post("/settings/name")
def save_name() -> Any:
    name = checked_name(request.form["name"])
    say(f"You are now working as {name}.")
    response = go_to("coding.overview" if "coding" in request.form else "top.settings")
    return remember_name(response, name)


def _settings_page(shown: Settings, error: str = "") -> str:
    languages = {shown.fit.language: shown.fit.language} | _LANGUAGES
    return render_template("settings.html", settings=shown, languages=languages, error=error)
