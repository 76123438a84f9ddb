"""report.html: what a fit found and how far to trust it, in one file that opens offline."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import pandas as pd
from markupsafe import Markup

from regbayes.analysis.found_words import HOW_TO_KEEP, kept_and_dropped
from regbayes.analysis.scored_sample import prepared_text
from regbayes.coding.model_codes.verdicts import as_rules
from regbayes.coding.verdicts import NO_MATCH_NEEDED
from regbayes.errors import RegBayesError
from regbayes.estimators.base import TopicModel, scores_of
from regbayes.estimators.hand_codes import index_of, read_given_codes, row_ids
from regbayes.logic.codebook import Codebook
from regbayes.report import charts, effects
from regbayes.report.checks import Checks
from regbayes.report.contents import Contents, Quoting, gather
from regbayes.report.documents import (
    CodedCorpus,
    evidence_of,
    passages_of,
    tones_of,
    with_passages,
)
from regbayes.report.findings import ByGroup, CodeFindings, Findings
from regbayes.report.layout import PageWording, render_page
from regbayes.report.templates import write_page
from regbayes.runtime import parameters
from regbayes.shares.breakdowns import Splits
from regbayes.shares.measurement import measure
from regbayes.store.saveable import check_fitted

_MOST_HEADLINES = 4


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
    supervision: effects.TargetSummary | None = None,
) -> str:
    """Render the report. Everything that comes from the user is escaped."""
    model, checks, findings = contents.model, contents.checks, contents.findings
    fit, rows, sample = model.fit_.topics, contents.rows, contents.sample
    codes = [] if rows.coding.codes.empty else findings.codes
    return render_page(
        "report.html.jinja",
        contents,
        PageWording(f"{title}, {rows.n_rows:,} documents."),
        scripts=["checks.js"],
        title=title,
        credit=f"{credit} {model.made_with_}".strip(),
        note=note,
        sources=as_rules(model.fit_.model_codes),
        how_to_keep=_how_to_keep(checks, fit.codebook),
        topic_groups={} if codes else {x.name: x.groups for x in findings.codes},
        headlines=_headlines(findings) if codes else [],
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
    """Read how much a saved report quotes. One that does not say is taken to quote in full."""
    with page.open("rb") as file:
        found = re.search(rb'<html[^>]* data-quoting="(\w+)"', file.read(200))
    return found[1].decode() if found else "full"


def _headlines(findings: Findings) -> list[tuple[CodeFindings, ByGroup]]:
    """Pick the largest significant trends and differences, with at most one for each code."""
    largest: dict[str, tuple[CodeFindings, ByGroup]] = {}
    for code, groups in findings.changes():
        largest.setdefault(code.name, (code, groups))
    return list(largest.values())[:_MOST_HEADLINES]


def _how_to_keep(checks: Checks, codebook: Codebook) -> Markup | None:
    if (concept := next((x for x in checks.concepts if x.found), None)) is None:
        return None
    lines = kept_and_dropped(concept.name, next(iter(concept.found)), codebook)
    return Markup(HOW_TO_KEEP).format(*map(Markup("<code>{}</code>").format, lines))


def _to_look_at(checks: Checks) -> dict[str, list[tuple[str, str]]]:
    """List the problems by kind, each as the anchor and the text of a link."""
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
