"""The table of rules: a status for each, and the reason in plain sentences."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from regbayes.constraints import verdicts as account
from regbayes.constraints.verdicts import as_table
from regbayes.constraints.weights import HandSetWeight
from regbayes.errors import listing
from regbayes.logic import statements as s
from regbayes.topics.compiled_codebook import CompiledClaim

NOT_FORMED = "Its topic did not form: the other top words seldom occur with the seeds."


def status_of(case: CompiledClaim) -> str:
    weight = case.rule.weight
    is_matched = case.rule.is_matched and not math.isnan(weight.satisfaction)
    return account.status_of(is_matched, bool(case.set_aside_by), weight.shortfall)


def verdict_table(
    cases: Sequence[CompiledClaim], opponents: Mapping[str, list[str]], unformed: Sequence[str]
) -> pd.DataFrame:
    """The table of rules.csv.

    `opponents` names the rules that pull against each rule, and `unformed` the concepts whose
    topic did not form.
    """
    rows = []
    for case in cases:
        weight, status = case.rule.weight, status_of(case)
        sentences = [*_outcome(case, status, opponents.get(case.name, [])), *warnings_of(case)]
        if case.name in unformed:
            sentences.append(f"{NOT_FORMED} Add seeds, or allow more topics.")
        if case.is_measured_on_sample:
            sentences.append("Its figures are from a sample of the documents.")
        rows.append(
            {
                "rule": case.name,
                "kind": case.claim.kind,
                "status": status,
                "groundings": round(weight.n_premises),
                "belief": weight.belief,
                "satisfaction": weight.satisfaction,
                "weight": weight.value + 0.0,
                "reliability": 0.0 if case.objection == "corpus" else case.panel.reliability,
                "support": case.support.score if case.support else None,
                "focus": case.focus.weight.satisfaction if case.focus else None,
                "reason": " ".join(sentences),
                "bound": weight.bound,
                "method": case.rule.method,
            }
            | dict(zip(account.HAND_COLUMNS, case.hand or (), strict=False))
        )
    return as_table(rows)


def warnings_of(case: CompiledClaim, most_words: int = 5) -> Iterator[str]:
    """What can be said against a rule without fitting it."""
    if case.objection:
        yield _objection(case) + ("" if case.set_aside_by else f" {account.ENFORCED_ANYWAY}")
    else:
        yield from _doubts(case)
    if case.rule.fraction < 1:
        yield (
            "It applies in too many places to enforce in all, so it is enforced in a random "
            f"{100 * case.rule.fraction:.2g}% of them."
        )
    if not case.rule.is_portable and case.is_in_force:
        yield "It shapes the topics, but is not applied when documents are scored."
    problems = [term.problem for term in case.coverage if term.problem]
    yield from problems[:most_words]
    if len(problems) > most_words:
        yield f"'regbayes check' lists {len(problems) - most_words} more such words."
    found = {word for term in case.coverage if not term.term.excluded for word in term.counts}
    if isinstance(case.claim, s.Concept) and len(found) == 1:
        yield "With only one seed, a broad concept misses many documents. Add a few more."


def _outcome(case: CompiledClaim, status: str, opponents: list[str]) -> Iterator[str]:
    weight, names = case.rule.weight, listing(f"'{name}'" for name in opponents)
    holds = f"It holds in {weight.satisfaction:.1%} of the places where it applies"
    if case.rule.standard_error:
        holds += f" (measured on a sample, with standard error {case.rule.standard_error:.2%})"
    if status == "unmatched":
        yield account.UNMATCHED
    elif status == "held":
        yield f"{holds}."
        if opponents:
            yield f"It contradicts {names} in some places."
    elif status == "strained":
        yield f"{holds}. Its belief asks for {account.wanted_share(weight.belief, weight.bound)}."
        if opponents:
            yield f"It contradicts {names} on the same words, so they cannot all hold."
        elif isinstance(weight, HandSetWeight):
            yield "Its weight is set by hand; try a larger one."
        elif weight.is_penalised:
            yield "rule_penalty keeps its weight from growing."
        elif not weight.settled:
            yield "Its weight had not settled when the fit stopped."
        else:
            yield (
                "It is enforced as hard as it can be, but the corpus or the number of topics "
                "works against it."
            )


def _objection(case: CompiledClaim) -> str:
    if case.objection == "raters":
        return account.scattered_raters(case.panel, case.raters)
    if case.objection == "hand codes" and case.hand:
        n, n_right = case.hand
        return f"It is right in only {n_right} of the {n} hand-coded rows that it applies to."
    assert case.support is not None
    return (
        "The corpus does not support it: its words do not occur in similar documents. "
        f"Random words do as well {case.support.chance:.0%} of the time. Two of its words share a "
        f"document {case.support.shared_documents:,} times, where chance alone would give "
        f"{case.support.expected_documents:,.0f}."
    )


def _doubts(case: CompiledClaim) -> Iterator[str]:
    yield from account.doubts_of_raters(case.panel, case.raters)
    support = case.support
    if case.says_words_belong_together and support and support.is_weak:
        odd = case.supported_words[int(support.by_word.argmin())].strip('"')
        worst = f" The word that fits least is '{odd}'." if len(support.by_word) > 2 else ""
        yield (
            "Weak support: its words may not belong together. Random words occur in equally "
            f"similar documents {support.chance:.0%} of the time.{worst}"
        )
