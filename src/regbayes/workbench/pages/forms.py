"""The forms for a code, a parent and an `always` or `never` rule, with what their words match."""

from __future__ import annotations

from typing import Any

import numpy as np
from flask import Blueprint, abort, render_template, request

from regbayes.errors import RegBayesError, listing
from regbayes.logic.statements import WordRule
from regbayes.workbench import editing, other_code, parents, soundness
from regbayes.workbench.cards import cards
from regbayes.workbench.editing import CodeForm, RuleForm
from regbayes.workbench.pages.codebook import save
from regbayes.workbench.pages.common import go_to, number, project, status_of
from regbayes.workbench.parents import ParentForm
from regbayes.workbench.selection import Filters

pages = Blueprint("forms", __name__, url_prefix="/codebook")

_N_SHOWN, _LONGEST_SHOWN = 5, 200


@pages.get("/code")
def code() -> Any:
    """Show a code's form. A new code's may be filled in from the address."""
    if (name := _code_name()) is None:
        words = request.args.get("words", "")
        called = request.args.get("called") or words.partition(",")[0]
        return _code_page(None, CodeForm(called, words))
    return _code_page(name, CodeForm.of(project.versions.current, name))


@pages.post("/code")
def save_code() -> Any:
    old, version = request.args.get("name"), project.versions.current
    form = CodeForm(*(request.form[field] for field in CodeForm._fields))
    new = " ".join(form.name.split())
    try:
        project.versions.check_seen(number("version"))
        old = old if old in version.keys else None  # deleted in another tab
        text = editing.with_code(version.text, old, form)
        if old is None:
            save(text, f"Added the code {new}")
        else:
            save(text, f"Changed {new}" if new == old else f"Renamed {old} to {new}", {new: [old]})
    except RegBayesError as error:
        return _code_page(old if old in version.keys else None, form, error)
    return go_to("codebook.overview")


@pages.post("/code/found")
def settle_found_words() -> Any:
    """Drop one of the words that were found for a code, or keep the ticked ones as its seeds."""
    name, dropped = _code_name() or abort(404), request.form.getlist("drop")
    if not (words := dropped or request.form.getlist("keep")):
        raise RegBayesError("Tick the words that you want to keep.")
    text = editing.with_words(project.versions.current.text, name, words, bool(dropped))
    save(text, f"Dropped {words[0]} from {name}" if dropped else f"Kept {listing(words)} in {name}")
    return go_to("forms.code", name=name)


@pages.post("/code/merge")
def merge() -> Any:
    name, into, version = _code_name() or abort(404), request.form["into"], project.versions.current
    if into == name or into not in version.keys:
        raise RegBayesError("Choose another code to merge this one into.")
    text = editing.with_merged(version.text, name, into)
    save(text, f"Merged {name} into {into}", {into: [into, name]})
    return go_to("codebook.overview")


@pages.post("/code/delete")
def delete_code() -> Any:
    name = _code_name() or abort(404)
    save(editing.without_code(project.versions.current.text, name), f"Deleted the code {name}")
    return go_to("codebook.overview")


@pages.post("/code/other")
def make_other() -> Any:
    name = _code_name() or abort(404)
    text = other_code.as_other(project.versions.current.text, name)
    save(text, f"Made {name} the code for documents with no other")
    return go_to("codebook.overview")


@pages.get("/parent")
def parent() -> Any:
    if (name := _parent_name()) is None and "name" in request.args:
        abort(404)
    form = ParentForm.of(project.versions.current, name) if name else ParentForm()
    return _parent_page(name, form)


@pages.post("/parent")
def save_parent() -> Any:
    sent, old = request.form, _parent_name()
    form = ParentForm(sent["name"], sent["definition"], sent["parent"], sent.getlist("codes"))
    new = " ".join(form.name.split())
    note = f"Changed {new}" if new == old else f"Renamed {old} to {new}"
    try:
        text = parents.with_parent(project.versions.current.text, old, form)
        save(text, note if old else f"Added the parent {new}")
    except RegBayesError as error:
        return _parent_page(old, form, error)
    return go_to("codebook.overview")


@pages.post("/parent/delete")
def delete_parent() -> Any:
    name = _parent_name() or abort(404)
    save(parents.without_parent(project.versions.current.text, name), f"Removed the parent {name}")
    return go_to("codebook.overview")


@pages.get("/rule")
def rule() -> Any:
    if (found := _rule()) is not None:
        return _rule_page(found.name, RuleForm.of(found))
    if "name" in request.args:
        abort(404)
    return _rule_page(None, RuleForm(codes=request.args.getlist("code")))


@pages.post("/rule")
def save_rule() -> Any:
    form, name = _rule_sent(), found.name if (found := _rule()) else None
    try:
        text = editing.with_rule(project.versions.current.text, name, form)
        save(text, f"Changed the rule {name}" if name else "Added a rule")
    except RegBayesError as error:
        return _rule_page(name, form, error)
    return go_to("codebook.overview")


@pages.post("/rule/delete")
def delete_rule() -> Any:
    name = (_rule() or abort(404)).name
    save(editing.without_rule(project.versions.current.text, name), f"Deleted the rule {name}")
    return go_to("codebook.overview")


@pages.post("/matches")
def matches() -> Any:
    """Render the matches of a form's words, which are updated while they are typed."""
    sent, old = request.form, request.args.get("name")
    if old is None and other_code.means_other(sent.get("name", "")):
        return render_template("parts/other_code.html")
    try:
        terms = project.matches.terms(sent["words"])
        rows = project.matches.rows(terms)
        rows = np.setdiff1d(
            rows, project.matches.rows(project.matches.terms(sent.get("unless", "")))
        )
    except RegBayesError as error:
        return render_template("parts/matches.html", error=error)
    some = np.random.default_rng(0).choice(rows, min(len(rows), _N_SHOWN), replace=False).tolist()
    return render_template(
        "parts/matches.html",
        error=None,
        words=sent["words"],
        n_rows=len(rows),
        by_term=project.matches.by_term(terms),
        suggested=[] if "unless" in sent else project.matches.suggested(terms, old),
        cards=cards(project, None, some, Filters(words=sent["words"]), _LONGEST_SHOWN),
        conflict=_conflict(old) if "unless" in sent else None,
    )


def _conflict(name: str | None) -> soundness.RulesConflict | None:
    """Find the conflict that saving the rule would cause, if its form is complete."""
    text = project.versions.current.text
    try:
        soundness.check(project, editing.with_rule(text, name, _rule_sent()))
    except RegBayesError as error:
        return error if isinstance(error, soundness.RulesConflict) else None
    return None


def _rule_sent() -> RuleForm:
    sent = request.form
    codes = list(filter(None, sent.getlist("codes")))
    return RuleForm(sent["kind"], sent["words"], sent["unless"], codes, sent["percent"])


def _code_name() -> str | None:
    name = request.args.get("name")
    return name if name is None or name in project.versions.current.keys else abort(404)


def _parent_name() -> str | None:
    name = request.args.get("name")
    return name if name in project.versions.current.codebook.parents else None


def _rule() -> WordRule | None:
    rules = (x for x in project.versions.current.codebook.claims if isinstance(x, WordRule))
    return next((x for x in rules if x.name == request.args.get("name")), None)


def _code_page(name: str | None, form: CodeForm, error: RegBayesError | None = None) -> Any:
    return render_template("code.html", name=name, form=form, error=error), status_of(error)


def _parent_page(name: str | None, form: ParentForm, error: RegBayesError | None = None) -> Any:
    return render_template("parent.html", name=name, form=form, error=error), status_of(error)


def _rule_page(name: str | None, form: RuleForm, error: RegBayesError | None = None) -> Any:
    return render_template("rule.html", name=name, form=form, error=error), status_of(error)
