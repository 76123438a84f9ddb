"""report.html: what a fit found and how far to trust it, in one file that opens offline."""

from __future__ import annotations

import base64
import hashlib
import os
import re
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd
from markupsafe import Markup

from regbayes import __version__
from regbayes.analysis.found_words import HOW_TO_KEEP, kept_and_dropped
from regbayes.analysis.scored_sample import prepared_text, random_rows
from regbayes.coding.verdicts import NO_MATCH_NEEDED
from regbayes.errors import RegBayesError
from regbayes.estimators.base import TopicModel, scores_of
from regbayes.estimators.hand_codes import index_of, read_given_codes, row_ids
from regbayes.logic.codebook import Codebook
from regbayes.report import charts, effects
from regbayes.report.checks import Checks
from regbayes.report.contents import Contents, Quoting, gather
from regbayes.report.documents import (
    LONGEST_TEXT,
    CodedCorpus,
    evidence_of,
    passages_of,
    tones_of,
    with_passages,
)
from regbayes.report.findings import ByGroup, CodeFindings
from regbayes.report.templates import render, write_page
from regbayes.report.tones import splits_of
from regbayes.runtime import parameters
from regbayes.shares.breakdowns import Splits
from regbayes.shares.measurement import measure
from regbayes.store.saveable import check_fitted

MOST_LISTED, MOST_LISTED_CHARACTERS = 20_000, 5_000_000
_MOST_HEADLINES = 4
_SCRIPTS = ("report.js", "documents.js", "images.js")
_TONE = {
    **dict.fromkeys(["held", "formed", "coded well"], "good"),
    **dict.fromkeys(["strained", "partly formed", "coded fairly"], "warn"),
    **dict.fromkeys(["set_aside", "unmatched", "not formed", "not in force"], "bad"),
    "coded poorly": "bad",
    **dict.fromkeys(["too few to judge", "no seeds", NO_MATCH_NEEDED], ""),
}


def write_report(
    model: TopicModel,
    X: Any,
    path: str | os.PathLike[str],
    *,
    title: str = "the corpus",
    by: str | Sequence[str] = (),
    weights: str | None = None,
    cluster: str | None = None,
    hand_codes: Any = None,
    random_sample: bool = False,
    passages: Quoting = "full",
    note: str = "",
) -> None:
    """Write report.html for a fitted topic model and some documents.

    Args:
        X: strings, lists of tokens, or a DataFrame with the text and any metadata. Its `id`
            column, if it has one, labels the passages.
        by, weights, cluster, hand_codes, random_sample: as for `estimate_shares`.
        passages: "full", "redacted" or "none".
        note: plain text to show under the title, such as how X was sampled.
    """
    if not isinstance(model, TopicModel):
        raise RegBayesError(f"There is no report for a {type(model).__name__}.")
    parameters.one_of("passages", passages, list(get_args(Quoting)))
    check_fitted(model)
    corpus = prepared_text(model, X)
    splits, ids = Splits.of(corpus.row_metadata, by, weights, "X", cluster), row_ids(corpus)
    hand = read_given_codes(hand_codes, index_of(corpus), model.codebook_, random_sample)
    scores = scores_of(model, corpus, hand and hand.values)
    coding, labels = scores.coding(), splits.with_groups(pd.DataFrame({"id": ids}))
    evidence = with_passages(evidence_of(scores), passages_of(scores))
    rows = CodedCorpus(corpus, coding, labels, evidence, len(corpus))
    measured = measure(splits, coding, scores.out_of_sample(), hand, tones_of(scores))
    contents = gather(model, rows, measured, passages)
    write_page(render_report(contents, title, note), Path(path))


def render_report(
    contents: Contents,
    title: str,
    note: str = "",
    credit: str = "",
    supervision: effects.Supervision | None = None,
) -> str:
    """The page. Everything that comes from the user is escaped."""
    model, checks, findings = contents.model, contents.checks, contents.findings
    fit, rows, sample = model.fit_.topics, contents.rows, contents.sample
    codes = [] if rows.coding.codes.empty else findings.codes
    script = Markup("\n").join(map(_asset, _SCRIPTS))
    return render(
        "report.html.jinja",
        **vars(contents),
        title=title,
        credit=f"{credit} {model.made_with_}".strip(),
        note=note,
        version=__version__,
        style=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        charts=charts,
        tone=_TONE,
        how_to_keep=_how_to_keep(checks, fit.codebook),
        codes=codes,
        code_numbers={code.name: k for k, code in enumerate(codes)},
        topic_groups={} if codes else {x.name: x.groups for x in findings.codes},
        headlines=_headlines(codes),
        tones=splits_of(contents.measured.tones),
        listing=_listing(contents, codes),
        names=fit.topic_names,
        is_named=[name in fit.codebook.topics for name in fit.topic_names],
        is_whole=sample.is_whole and len(rows.corpus) == rows.n_rows,
        to_look_at=_to_look_at(checks),
        supervision=supervision,
        coefficients=effects.coefficients(model.topics_),
        effects=effects.effects(model.topics_, list(map(str, getattr(model, "classes_", [])))),
        bubbles=[] if checks.points is None else charts.bubbles(checks.points, fit.topic_shares),
        labels=[charts.label(contents.vocabulary[v] for v in x.distinctive) for x in checks.topics],
        trace=charts.convergence_trace(fit.history.change),
    )


def quoting_of(page: Path) -> str:
    """How much a saved report quotes. One that does not say may quote in full."""
    with page.open("rb") as file:
        found = re.search(rb'<html[^>]* data-quoting="(\w+)"', file.read(200))
    return found[1].decode() if found else "full"


def _asset(name: str) -> Markup:
    return Markup(resources.files("regbayes.report").joinpath(name).read_text("utf-8"))


def _headlines(codes: Sequence[CodeFindings]) -> list[tuple[CodeFindings, ByGroup]]:
    """The real trends and differences that are surely largest, one for each code."""
    found = [
        (min(map(abs, x.change.joint)), code, x)
        for code in codes
        for x in code.groups
        if x.change and code.is_supported
    ]
    largest: dict[str, tuple[CodeFindings, ByGroup]] = {}
    for _, code, groups in sorted(found, key=lambda x: -x[0]):
        largest.setdefault(code.name, (code, groups))
    return list(largest.values())[:_MOST_HEADLINES]


def _listing(contents: Contents, codes: Sequence[CodeFindings]) -> dict[str, Any] | None:
    """The documents for documents.js. Codes, fields and reasons are numbered, to save room."""
    if not (codes and contents.documents):
        return None
    sizes = np.array([len(x.text) for x in contents.documents])
    rows = random_rows(sizes, MOST_LISTED_CHARACTERS, MOST_LISTED)
    documents = [contents.documents[row] for row in rows[sizes[rows] > 0].tolist()]
    n_left_out = contents.rows.n_rows - len(rows)
    if contents.quoting == "redacted":  # a document's place would give its id away
        documents.sort(key=lambda x: hashlib.sha256(x.text.encode("utf-8", "replace")).digest())
    code, phrases = {x.name: k for k, x in enumerate(codes)}, dict[str, int]()

    def number(phrase: str) -> int:
        return phrases.setdefault(phrase, len(phrases))

    def given(x: Any) -> list[Any]:
        percent = round(100 * x.probability) if x.source == "model" and x.why else None
        return [code[x.code], percent, number(x.why), x.passages, *[x.tone] * bool(x.tone)]

    listed = [
        [x.id, x.text, list(map(number, x.fields)), [given(y) for y in x.codes if y.code in code]]
        for x in documents
    ]
    return {
        "codes": list(code),
        "fields": contents.fields,
        "phrases": list(phrases),
        "documents": listed,
        "n_left_out": n_left_out,
        "cut_at": LONGEST_TEXT if sizes[rows].max() >= LONGEST_TEXT else None,
    }


def _how_to_keep(checks: Checks, codebook: Codebook) -> Markup | None:
    if (concept := next((x for x in checks.concepts if x.found), None)) is None:
        return None
    lines = kept_and_dropped(concept.name, next(iter(concept.found)), codebook)
    return Markup(HOW_TO_KEEP).format(*map(Markup("<code>{}</code>").format, lines))


def _to_look_at(checks: Checks) -> dict[str, list[tuple[str, str]]]:
    """Each kind of trouble, with the anchor and the text of its links."""
    rules = [(f"rule-{k}", x.verdict) for k, x in enumerate(checks.rules)]
    concepts = [(f"concept-{k}", x) for k, x in enumerate(checks.concepts)]
    labels = {"set_aside": "Set aside:", "strained": "Strained:", "unmatched": "Without a match:"}
    labels[NO_MATCH_NEEDED] = "Coded by meaning, with no seed in the texts:"
    return {
        **{
            label: [(anchor, x["rule"]) for anchor, x in rules if x["status"] == status]
            for status, label in labels.items()
        },
        "Not formed:": [(anchor, x.name) for anchor, x in concepts if x.formation == "not formed"],
        "Words were found for": [(anchor, x.name) for anchor, x in concepts if x.found],
        "Seeds that seem not to belong:": [
            (anchor, f"{x.review.stranger} in {x.name}")
            for anchor, x in concepts
            if x.review.stranger
        ],
    }
