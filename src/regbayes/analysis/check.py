"""What a codebook will do to a corpus, found without a fit."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from regbayes._types import Ints
from regbayes.analysis.check_codes import CodeRuleCheck, RowConflict, check_code_rules
from regbayes.analysis.found_words import (
    HOW_TO_KEEP,
    kept_and_dropped,
    rows_holding,
    words_to_be_found,
)
from regbayes.coding.non_answers import codes_for_non_answers
from regbayes.coding.rows import has_text
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.corpus.reading import bare
from regbayes.corpus.tokens import Tokens
from regbayes.estimators.base import TopicModel, plan_of
from regbayes.logic.codebook import Codebook
from regbayes.logic.english import in_words
from regbayes.logic.statements import Claim, Concept, Seed
from regbayes.screening.conflicts import overlaps
from regbayes.screening.coverage import Coverage, seed_tokens
from regbayes.topics.compiled_codebook import CompiledClaim
from regbayes.topics.verdicts import warnings_of

_SAMPLES, _CONTEXT = 3, 45


class SeedInContext(NamedTuple):
    """A rule's word among the characters around it. With no word, the start of the row."""

    row: int
    before: str
    word: str
    after: str


class RuleCheck(NamedTuple):
    name: str
    kind: str
    method: str | None
    """How a rule over tokens is computed."""
    is_matched: bool
    words: list[Coverage]
    n_rows: int | None
    """The rows that hold one of its seeds, or that a rule over codes applies to."""
    samples: list[SeedInContext]
    warnings: list[str]
    note: str = ""
    exceptions: Sequence[Coverage] = ()
    """The words after `unless`."""
    found: Mapping[str, int] = {}
    """The words that were found for a concept, each with the rows that hold it."""
    n_non_answers: int = 0
    """The non-answers that get a concept's code."""


class RuleOverlap(NamedTuple):
    """Two rules that apply to the same tokens."""

    first: str
    second: str
    n_tokens: int
    words: list[str]
    n_disputed: int
    is_contradiction: bool


class Check(NamedTuple):
    n_rows: int
    n_blank_rows: int
    """The rows with no text at all. The counts below leave them out."""
    n_empty_rows: int
    """The rows that have no modelled word, and are not non-answers."""
    n_unseeded_rows: int
    """The rows with no seed and no found word, other than the non-answers that get a code."""
    n_left_out: int
    """The non-answers that no code is for."""
    n_tokens: int
    n_words: int
    n_topics: int
    language: str
    min_count: int
    rules: list[RuleCheck]
    overlaps: list[RuleOverlap]
    conflicts: list[RowConflict]
    how_to_keep: str
    """Advice on how to keep or drop a found word. Empty if no word was found."""


def check(model: TopicModel, prepared: PreparedCorpus) -> Check:
    """Find what each rule matches when `model` reads the corpus, and where rules overlap."""
    plan, texts = plan_of(model, prepared), prepared.texts or []
    atoms, codebook = plan.atoms, plan.compiled.codebook
    corpus, tokens = atoms.corpus, atoms.tokens

    row = tokens.document_row
    seeded, rules = np.zeros(len(texts), dtype=bool), {}
    for case in plan.compiled.cases:
        seeds = None
        if isinstance(case.claim, Concept | Seed):
            seeds = seed_tokens(case.claim, codebook, atoms)
            seeded[row[tokens.document[seeds]]] = True
        rules[case.name] = _check_rule(case, seeds, tokens, row, texts)
    found = words_to_be_found(model, plan, prepared)
    code_for = codes_for_non_answers(codebook.terms_by_concept())
    given = {
        r: code_for[x] for r, text in prepared.non_answers.items() if (x := bare(text)) in code_for
    }
    seeded[list(given)], n_given = True, Counter(given.values())
    over_codes, conflicts = check_code_rules(model, plan)
    for claim in (claim for claim in codebook.claims if claim.name not in rules):
        if claim.name in over_codes:
            rules[claim.name] = _check_code_rule(claim, over_codes[claim.name], tokens, texts)
        else:
            is_taught = claim.name in found or claim.name in n_given
            rules[claim.name] = _check_without_words(claim, codebook, is_taught)
    for name in {*found, *n_given}:
        holders = {word: rows_holding(word, atoms) for word in found.get(name, ())}
        for rows in holders.values():
            seeded[rows] = True
        if not rules[name].is_matched:  # it needs no match, so there is nothing to warn of
            rules[name] = rules[name]._replace(
                method=None, is_matched=True, n_rows=None, warnings=[]
            )
        sizes = {word: len(rows) for word, rows in holders.items()}
        rules[name] = rules[name]._replace(found=sizes, n_non_answers=n_given[name])

    shared = []
    for pair in overlaps({x.name: x.rule for x in plan.compiled.cases if x.is_in_force}, corpus):
        commonest = pd.Series(tokens.word[pair.shared]).value_counts().index
        words = [tokens.lexicon[entry] for entry in commonest]
        size = len(pair.shared)
        shared.append(RuleOverlap(*pair[:2], size, words, pair.n_disputed, pair.is_contradiction))
    is_answer = has_text(prepared)
    n_blank = int((~is_answer).sum()) - len(prepared.non_answers)
    return Check(
        n_rows=len(texts),
        n_blank_rows=n_blank,
        n_empty_rows=int((is_answer & (np.bincount(row, corpus.lengths) == 0)).sum()),
        n_unseeded_rows=int((~seeded).sum()) - n_blank,
        n_left_out=len(prepared.non_answers) - len(given),
        n_tokens=len(corpus.modelled),
        n_words=corpus.n_words,
        n_topics=plan.priors.n_topics,
        language=plan.pruning.language,
        min_count=plan.pruning.min_count,
        rules=[rules[claim.name] for claim in codebook.claims],
        overlaps=shared,
        conflicts=conflicts,
        how_to_keep=_how_to_keep(found, codebook),
    )


def _how_to_keep(found: Mapping[str, Sequence[str]], codebook: Codebook) -> str:
    if not found:
        return ""
    name, words = next(iter(found.items()))
    return HOW_TO_KEEP.format(*(f"'{x}'" for x in kept_and_dropped(name, words[0], codebook)))


def _check_rule(
    case: CompiledClaim, seeds: Ints | None, tokens: Tokens, row: Ints, texts: Sequence[str]
) -> RuleCheck:
    n_rows, samples = None, []
    if seeds is not None and tokens.start is not None and tokens.end is not None:
        rows, first = np.unique(row[tokens.document[seeds]], return_index=True)
        n_rows = len(rows)
        if isinstance(case.claim, Concept):
            samples = _samples(rows, seeds[first], tokens, texts)
    return RuleCheck(
        name=case.name,
        kind=case.claim.kind,
        method=case.rule.method,
        is_matched=case.rule.is_matched,
        words=case.coverage,
        n_rows=n_rows,
        samples=samples,
        warnings=list(warnings_of(case, most_words=len(case.coverage))),
    )


def _check_code_rule(
    claim: Claim, found: CodeRuleCheck, tokens: Tokens, texts: Sequence[str]
) -> RuleCheck:
    rows, _, words = found.cases
    return RuleCheck(
        name=str(claim.name),
        kind=claim.kind,
        method=None,
        is_matched=len(rows) > 0,
        words=found.words,
        n_rows=len(rows),
        samples=_samples(rows, words, tokens, texts),
        warnings=found.warnings,
        note="Which of them it applies to depends on their codes." * found.needs_codes,
        exceptions=found.exceptions,
    )


def _check_without_words(claim: Claim, codebook: Codebook, is_taught: bool) -> RuleCheck:
    """Describe a frame, or a concept without seeds, which found words or non-answers may teach."""
    name, note, warnings = str(claim.name), "", []
    if isinstance(claim, Concept):
        sources = ["its definition"] * (name in codebook.definitions)
        sources += ["its examples"] * (name in codebook.examples)
        if sources or is_taught:
            note = f"It has no seeds, and is learned from {' and '.join(sources) or 'its name'}."
        else:
            warnings = [
                "It has no seeds, definition or example, and no word of the corpus fits its name, "
                "so only hand codes can teach it."
            ]
    else:
        note = in_words(claim, codebook)
    return RuleCheck(name, claim.kind, None, True, [], None, [], warnings, note)


def _samples(rows: Ints, words: Ints, tokens: Tokens, texts: Sequence[str]) -> list[SeedInContext]:
    """Quote a few of the rows, each around its token in `words`, which may be -1 for none."""
    if tokens.start is None or tokens.end is None:
        return []
    samples = []
    chosen = np.random.default_rng(0).choice(len(rows), min(len(rows), _SAMPLES), replace=False)
    for row, token in zip(rows[np.sort(chosen)], words[np.sort(chosen)], strict=True):
        text = texts[row]
        start, end = (int(tokens.start[token]), int(tokens.end[token])) if token >= 0 else (0, 0)
        before = "..." * (start > _CONTEXT) + text[max(start - _CONTEXT, 0) : start]
        after = text[end : end + _CONTEXT] + "..." * (end + _CONTEXT < len(text))
        samples.append(SeedInContext(int(row), before, text[start:end], after))
    return samples
