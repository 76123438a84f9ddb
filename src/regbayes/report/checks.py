"""The checks behind the findings: what the report says of a fit's rules, concepts and topics."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regbayes._types import Floats, Ints
from regbayes.analysis.contrast import distinctive_words, topic_distances, topic_map
from regbayes.analysis.found_words import rows_holding
from regbayes.analysis.review import N_ADDITIONS, Review, review_codebook
from regbayes.analysis.scored_sample import ScoredSample
from regbayes.coding.fit import CodingFit
from regbayes.coding.verdicts import NO_MATCH_NEEDED, shown_verdicts
from regbayes.logic import statements as s
from regbayes.logic.clauses import TooCostly, clauses_of
from regbayes.logic.formulas import Formula
from regbayes.logic.printer import show_statement
from regbayes.report.breaches import Search, find_breaches
from regbayes.report.passages import N_PASSAGES, QuotedPassage, Quoter
from regbayes.report.redaction import Redactor
from regbayes.screening.coherence import coherence, top_words
from regbayes.screening.coverage import seed_tokens
from regbayes.screening.formation import Formation, formation_of
from regbayes.topics.compiled_codebook import shared_seed_formulas

_N_WORDS = 15
_WELL_FORMED = 0.7
_STRAY_SHARE = 0.1
_CASES, _FEWEST_CASES, _MOST_CASES = 20_000, 500, 4000  # in all, and for each rule
_MOST_MAPPED = 500


class RuleSection(NamedTuple):
    verdict: dict[str, Any]
    """Its row of rules.csv."""
    written: str
    """The rule's text, without a panel's beliefs, which are in `ratings`."""
    ratings: list[float]
    breaches: list[list[QuotedPassage]] | None
    """Each is a passage, or several if its words lie apart. None if there was no search."""


class ConceptCheck(NamedTuple):
    name: str
    topic: int | None
    """None if it is set aside, unmatched or without seeds."""
    formation: str
    """How far its topic formed, or why it has no topic."""
    top_words: Formation | None
    review: Review
    strays: list[QuotedPassage]
    found: dict[str, int]
    """The words that were found for it, each with the documents that hold it."""


class TopicCheck(NamedTuple):
    name: str
    share: float
    coherence: float
    n_skipped: int
    frequent: Ints
    distinctive: Ints
    seeds: set[int]
    nearest: int
    examples: list[QuotedPassage]


@dataclass(frozen=True)
class Checks:
    rules: list[RuleSection]
    concepts: list[ConceptCheck]
    topics: list[TopicCheck]
    points: Floats | None
    """The topics on a map, unless they are too few or too many for one."""


def seeds_of(sample: ScoredSample) -> dict[str, Ints]:
    """The tokens of each concept and each `seed` statement."""
    codebook = sample.fitted.codebook
    seeders = [x for x in codebook.claims if isinstance(x, s.Concept | s.Seed)]
    return {str(x.name): seed_tokens(x, codebook, sample.atoms) for x in seeders}


def examine(
    fit: CodingFit,
    sample: ScoredSample,
    seeds: dict[str, Ints],
    quoter: Quoter | None,
    redactor: Redactor | None,
) -> Checks:
    """Check a fit's rules, concepts and topics for the report.

    Without a `quoter` there are no passages. A `redactor` keeps names out of the advice.
    """
    distances = topic_distances(sample.fitted.topic_word)
    rules = list(_rules(shown_verdicts(fit), sample, seeds, quoter))
    if redactor is not None:
        for rule in rules:
            rule.verdict["reason"] = redactor.without_names(rule.verdict["reason"])
    hidden = redactor.hidden_words if redactor else set()
    reviews = review_codebook(sample, N_ADDITIONS, hidden)
    statuses = {x.verdict["rule"]: x.verdict["status"] for x in rules}
    concepts = []
    for concept in _concepts(sample, reviews, seeds, quoter, statuses, fit.code_names):
        words = [x for x in fit.found_words.get(concept.name, ()) if x not in hidden]
        found = {word: len(rows_holding(word, sample.atoms)) for word in words}
        concepts.append(concept._replace(found=found))
    return Checks(
        rules,
        concepts,
        list(_topics(sample, _seeds_by_topic(sample, seeds), distances, quoter)),
        topic_map(distances) if 3 <= len(distances) <= _MOST_MAPPED else None,
    )


def _rules(
    verdicts: pd.DataFrame, sample: ScoredSample, seeds: dict[str, Ints], quoter: Quoter | None
) -> Iterator[RuleSection]:
    fit = sample.fitted
    claims, rated = {x.name: x for x in fit.codebook.claims}, fit.beliefs
    about_tokens = {x.name for x in fit.codebook.token_claims}
    shared = shared_seed_formulas(fit.codebook, {name: seeds[name] for name in fit.concept_names})
    n_cases = int(np.clip(_CASES // max(len(claims), 1), _FEWEST_CASES, _MOST_CASES))
    for verdict in verdicts.to_dict("records"):
        claim, breaches = claims[verdict["rule"]], None
        is_matched = verdict["status"] not in ("unmatched", NO_MATCH_NEEDED)
        if quoter is not None and claim.name in about_tokens and is_matched:
            formula = shared.get(claim.name) or fit.codebook.formula_of(claim)
            breaches = _breaches(claim, formula, sample, n_cases, quoter)
        ratings = list(rated.get(claim.name, {}).values()) or list(claim.beliefs)
        written = replace(claim, belief=(), bound=">=") if len(ratings) > 1 else claim
        yield RuleSection(verdict, show_statement(written), ratings, breaches)


def _breaches(
    claim: s.Claim, formula: Formula, sample: ScoredSample, n_cases: int, quoter: Quoter
) -> list[list[QuotedPassage]] | None:
    fitted, gain = sample.fitted, (0.0, 0.0)
    for rule in fitted.rules:
        if (rule.name, rule.formula) == (claim.name, formula):
            gain = rule.weight / rule.scale, -rule.target * rule.weight / rule.scale
    try:
        clauses = clauses_of(formula, fitted.codebook, len(fitted.topic_names))
        search = Search(clauses, gain, claim.bound == "<=", n_cases)
        found = find_breaches(search, sample.atoms, sample.shares, sample.topics_of, N_PASSAGES)
    except TooCostly:
        return None
    return [quoter.of_breach(breach) for breach in found]


def _concepts(
    sample: ScoredSample,
    reviews: dict[str, Review],
    seeds: dict[str, Ints],
    quoter: Quoter | None,
    statuses: dict[str, str],
    coded: list[str],
) -> Iterator[ConceptCheck]:
    fitted, codebook = sample.fitted, sample.fitted.codebook
    seedless = {x.name for x in codebook.concepts if codebook.is_seedless(x) and x.name in coded}
    for name, review in reviews.items():
        if name not in fitted.topic_names:
            why = "no seeds" if name in seedless else "not in force"
            if statuses.get(name) == NO_MATCH_NEEDED:
                why, review = NO_MATCH_NEEDED, review._replace(seeds=[])
            yield ConceptCheck(name, None, why, None, review, [], {})
            continue
        k, own = fitted.topic_names.index(name), seeds[name]
        formed = formation_of(fitted.topic_word[k], own, sample.atoms.corpus) if len(own) else None
        strays = quoter.strays(k, own, _STRAY_SHARE) if quoter else []
        found = ConceptCheck(name, k, "formed", formed, review, strays, {})
        if name in fitted.unformed:  # the fit's own verdict, on every document
            yield found._replace(formation="not formed")
        elif formed is not None and formed.share < _WELL_FORMED:
            yield found._replace(formation="partly formed")
        else:
            yield found


def _seeds_by_topic(sample: ScoredSample, seeds: dict[str, Ints]) -> list[set[int]]:
    """The words that rules in force send to each topic."""
    codebook, verdicts = sample.fitted.codebook, sample.fitted.verdicts
    words: list[set[int]] = [set() for _ in sample.fitted.topic_names]
    status = dict(zip(verdicts.rule, verdicts.status, strict=True))
    for claim in codebook.token_claims:
        sends = claim.name in seeds and claim.bound != "<=" and not getattr(claim, "negated", False)
        if sends and status[claim.name] in ("held", "strained"):
            for k in codebook.topics_in(codebook.formula_of(claim)):
                words[k].update(np.unique(sample.atoms.corpus.words(seeds[claim.name])).tolist())
    return words


def _topics(
    sample: ScoredSample, seeds: list[set[int]], distances: Floats, quoter: Quoter | None
) -> Iterator[TopicCheck]:
    fitted = sample.fitted
    frequent = top_words(fitted.topic_word, _N_WORDS)
    distinctive = distinctive_words(fitted.topic_word, fitted.topic_shares, _N_WORDS)
    npmi, n_skipped = coherence(fitted.topic_word, sample.atoms.corpus.counts_by_word)
    nearest = (distances + 2 * np.eye(len(distances))).argmin(axis=1)
    for k, name in enumerate(fitted.topic_names):
        yield TopicCheck(
            name,
            float(fitted.topic_shares[k]),
            float(npmi[k]),
            int(n_skipped[k]),
            frequent[k],
            distinctive[k],
            seeds[k],
            int(nearest[k]),
            quoter.examples(k, np.union1d(frequent[k], distinctive[k])) if quoter else [],
        )
