"""The codebook as a whole: its tree and options, its rule text, its versions, and first themes."""

from __future__ import annotations

import difflib
from collections.abc import Mapping, Sequence
from itertools import count, takewhile
from typing import Any

from flask import Blueprint, abort, render_template, request
from msgspec.structs import replace

from regbayes.errors import RegBayesError, RuleError, listing
from regbayes.logic.codebook import Codebook
from regbayes.logic.english import in_words
from regbayes.logic.statements import Concept
from regbayes.workbench import editing, other_code, parents, soundness, uploads
from regbayes.workbench import themes as proposals
from regbayes.workbench.model_sources import last_asked
from regbayes.workbench.notices import collected
from regbayes.workbench.options import OptionsForm, is_limit, with_options
from regbayes.workbench.pages.common import (
    author,
    check_codes,
    go_to,
    number,
    project,
    say,
    status_of,
    warn,
)
from regbayes.workbench.pages.model_codes import server_asked_for
from regbayes.workbench.project import PROPOSING
from regbayes.workbench.themes import ProposedTheme

pages = Blueprint("codebook", __name__, url_prefix="/codebook")

_VERSIONS_A_PAGE = 20


def save(text: str, note: str, made_from: Mapping[str, Sequence[str]] | None = None) -> None:
    """Check a form's codebook, save it as a new version, say so, and start the refit."""
    old = project.versions.current
    project.versions.check_seen(number("version"))
    if other := other_code.bare_other(text, old.keys):
        text = other_code.as_other(text, other)
    soundness.check(project, text)
    new = project.versions.save(text, number("version"), note, author(), made_from)
    if new is old:
        say("There was nothing to change.")
        return
    say(f"{note}.")
    if other:
        say(f"“{other}” takes the documents that get no other code. It has no words or parent.")
    kept = frozenset().union(*new.keys.values())
    if project.hand.revision and (gone := [x for x in old.keys if old.keys[x].isdisjoint(kept)]):
        say(
            f"Any hand codes for {listing(gone)} return if you restore version {old.number}.",
            "warn",
        )
    project.refit()


@pages.get("")
def overview() -> Any:
    return _overview_page(OptionsForm.of(project.versions.current.codebook))


@pages.post("")
def save_options() -> Any:
    sent = request.form
    typed = {x: sent[x] for x in OptionsForm._fields if x != "toned"}
    form = OptionsForm(**typed, toned=sent.getlist("toned"))
    try:
        check_codes()
        save(with_options(project.versions.current.text, form), "Changed the options")
    except RegBayesError as error:
        return _overview_page(form, error)
    return go_to("codebook.overview")


@pages.get("/text")
def rule_text() -> Any:
    return _text_page(project.versions.current.text)


@pages.post("/text")
def save_text() -> Any:
    try:
        save(request.form["text"], "Edited the rule text")
    except RegBayesError as error:
        return _text_page(request.form["text"], error)
    return go_to("codebook.rule_text")


@pages.post("/check")
def check() -> Any:
    """Say what is wrong with rule text, while it is typed."""
    try:
        soundness.check(project, request.form["text"])
    except RegBayesError as error:
        return _at_its_line(error)
    return _at_its_line(None)


@pages.post("/upload")
def upload() -> Any:
    path = uploads.save_upload(request.files.getlist("file")[:1], project.scratch)
    with collected() as notices, uploads.by_its_name(path):
        try:
            text = str(Codebook(path))
        except RuleError as error:
            place = f"{path.name}, line {error.line}: " if error.line else ""
            raise RegBayesError(place + error.reason) from None
    uploads.discard(path)
    try:
        save(text, f"Read the codebook from {path.name}")
    except RuleError as error:
        say(f"{path.name} was not saved. Mend it here, and then save the text.", "warn")
        return _text_page(text, error)
    warn(uploads.without_place(x, path) for x in notices)
    return go_to("codebook.overview")


@pages.get("/versions")
def versions() -> Any:
    every = project.versions.all
    newest = min(request.args.get("from", len(every), type=int), len(every) - 1)
    numbers = range(newest, max(newest - _VERSIONS_A_PAGE, 0), -1)
    listed = [(every[k], _differences(every[k - 1].text, every[k].text)) for k in numbers]
    return render_template("versions.html", listed=listed)


@pages.post("/versions/<int:restored>")
def restore(restored: int) -> Any:
    if not 0 < restored < len(project.versions.all):
        abort(404)
    soundness.check(project, project.versions.all[restored].text)
    say(f"{project.versions.restore(restored, number('version'), author()).note}.")
    project.refit()
    return go_to("codebook.overview")


@pages.get("/themes")
def themes() -> Any:
    return _themes_page(proposals.stored_themes(project))


@pages.post("/themes/propose")
def propose() -> Any:
    project.propose_themes(proposals.afresh(number("n")) if "n" in request.values else None)
    return go_to("codebook.themes")


@pages.post("/themes/rework")
def rework_themes() -> Any:
    """Split a theme, join two, or have all of them worded, keeping what was typed."""
    shown = _typed_themes()
    try:
        project.propose_themes(_change_asked_for(len(shown)), shown)
    except RegBayesError as error:
        return _themes_page(shown, error)
    return go_to("codebook.themes")


@pages.post("/themes")
def take_themes() -> Any:
    shown, text = _typed_themes(), project.versions.current.text
    try:
        if not (chosen := [x for x in shown if x.is_ticked]):
            raise RegBayesError("Tick the themes that you want as codes.")
        for x in chosen:
            code = editing.CodeForm(x.name, x.words, x.definition, parent=x.parent)
            text = editing.with_code(text, None, code)
        save(text, f"Added {len(chosen)} of the proposed themes")
    except RegBayesError as error:
        return _themes_page(shown, error)
    return go_to("codebook.overview")


def _typed_themes() -> list[ProposedTheme]:
    form, stored = request.form, {x.words: x for x in proposals.stored_themes(project) or ()}
    found = []
    for k in takewhile(lambda k: f"name-{k}" in form, count(1)):
        words = form.get(f"words-{k}", "")
        theme = replace(
            stored.get(words) or ProposedTheme("", words),
            name=form[f"name-{k}"],
            parent=form.get(f"parent-{form.get(f'family-{k}')}", ""),
            definition=form.get(f"definition-{k}", ""),
            is_ticked=str(k) in form.getlist("theme"),
        )
        found.append(theme)
    return found


def _change_asked_for(n_themes: int) -> proposals.Change:
    if "word" in request.form:
        return proposals.word(server_asked_for())
    places = [number(x) - 1 for x in (["split"] if "split" in request.form else ["kept", "added"])]
    if not all(0 <= x < n_themes for x in places):
        raise RegBayesError("Choose among the themes on this page.")
    if len(set(places)) < len(places):
        raise RegBayesError("Choose two different themes to join.")
    return proposals.split(*places) if len(places) == 1 else proposals.join(*places)


def _themes_page(shown: list[ProposedTheme] | None, error: RegBayesError | None = None) -> Any:
    is_busy = error is None and project.jobs.running and project.jobs.running.title == PROPOSING
    page = render_template(
        "themes.html", themes=shown, is_busy=is_busy, last=last_asked(project), error=error
    )
    return page, status_of(error)


def _overview_page(options: OptionsForm, error: RegBayesError | None = None) -> Any:
    version = project.versions.current
    codebook = version.codebook
    rules = (x for x in codebook.claims if not (isinstance(x, Concept) or is_limit(x)))
    page = render_template(
        "codebook.html",
        tree=parents.tree(version),
        options=options,
        error=error,
        words={x.name: editing.show_words(x.words) for x in codebook.concepts},
        like_other=list(filter(other_code.means_other, version.keys)),
        rules=[(x, in_words(x, codebook)) for x in rules],
    )
    return page, status_of(error)


def _text_page(text: str, error: RegBayesError | None = None) -> Any:
    return render_template("rule_text.html", text=text, **_at_its_line(error)), status_of(error)


def _at_its_line(error: RegBayesError | None) -> dict[str, Any]:
    line = error.line if isinstance(error, RuleError) else None
    return {"error": f"Line {line}: {error}" if line else str(error or ""), "line": line}


def _differences(old: str, new: str) -> list[str]:
    """The lines that went, after a minus, and those that came, after a plus."""
    lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), n=0))[2:]
    return [line for line in lines if not line.startswith("@@")]
