"""The page on which colleagues rate rules, and from which they save a table of beliefs."""

from __future__ import annotations

import hashlib
import os
import secrets
import warnings
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import regex
from sklearn.base import clone

from regbayes.analysis.scored_sample import prepared_text
from regbayes.constraints.metadata import find_column
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.errors import RegBayesError
from regbayes.estimators.base import TopicModel, plan_of
from regbayes.formats.columns import cell_text
from regbayes.logic import formulas as f
from regbayes.logic import statements as s
from regbayes.logic.codebook import Codebook
from regbayes.logic.codes import is_about_codes
from regbayes.logic.english import in_words, letters_of, word_list
from regbayes.report.rule_cases import sample_cases, sample_rows, with_stand_ins
from regbayes.report.templates import render, write_page
from regbayes.runtime.parameters import whole_number

_CONTEXT, _ROW_CONTEXT, _STAND_INS = 130, 400, 10


class RatingExample(NamedTuple):
    pieces: list[tuple[str, str | None]]
    """Text, with None if it is plain; a marked word has its variable's letter, or ""."""
    source: str
    """The metadata that the rule reads."""


class RatingQuestion(NamedTuple):
    rule: str
    wording: str
    glossary: list[str]
    examples: list[list[RatingExample]]
    has_stand_ins: bool


def rating_page(
    model: TopicModel,
    X: Any,
    path: str | os.PathLike[str],
    *,
    n_examples: int = 5,
    metadata: Any = None,
) -> pd.DataFrame:
    """Write a page that asks in what share of its cases each rule holds.

    The page opens offline and saves a table that `beliefs=` reads. **It quotes the corpus**,
    unless `n_examples` is 0.

    Args:
        model: a topic model with rules, which says how to read the text. It need not be fitted.
        X: strings, or a DataFrame with a column of them.

    Returns:
        `rule`, its `wording`, and `n_examples` found.
    """
    n_examples = whole_number("n_examples", n_examples, 0)
    if not (claims := _rateable(Codebook(model.rules))):
        raise RegBayesError("There are no rules to rate.")
    asker = _Asker(model, prepared_text(model, X, metadata))
    questions = [asker.question(claim, n_examples) for claim in claims]
    page = render(
        "rating.html.jinja",
        questions=questions,
        quotes_corpus=n_examples > 0,
        key=hashlib.sha256(repr([(x.rule, x.wording) for x in questions]).encode()).hexdigest(),
        nonce=secrets.token_hex(16),
    )
    write_page(page, Path(path))
    rows = [(x.rule, x.wording, len(x.examples)) for x in questions]
    return pd.DataFrame(rows, columns=["rule", "wording", "n_examples"])


def _rateable(codebook: Codebook) -> list[s.Claim]:
    """The claims that take a belief: all but frames, and concepts without words."""
    names = {claim.name for claim in (*codebook.token_claims, *codebook.code_claims)}
    return [x for x in codebook.claims if x.name in names and not isinstance(x, s.Frame)]


class _Asker:
    """Puts the rules of one model as questions about one corpus."""

    def __init__(self, model: TopicModel, corpus: PreparedCorpus) -> None:
        self._model, self._corpus, plan = model, corpus, plan_of(model, corpus)
        self.codebook, self._atoms = plan.compiled.codebook, plan.atoms
        self._n_topics, self._texts = plan.priors.n_topics, corpus.texts or []

    def question(self, claim: s.Claim, n_examples: int) -> RatingQuestion:
        formula = self.codebook.formula_of(claim)
        columns = list(dict.fromkeys(x.column for x in f.walk(formula) if isinstance(x, f.Meta)))
        if is_about_codes(claim):
            return self._question_on_codes(claim, formula, columns, n_examples)
        narrowed, cases = formula, []
        if n_examples:
            narrowed = with_stand_ins(formula, self.codebook, self._typical_words)
            cases = sample_cases(narrowed, self.codebook, self._atoms, self._n_topics, n_examples)
        letters = letters_of(formula) if isinstance(claim, s.Rule) else {}
        return RatingQuestion(
            rule=str(claim.name),
            wording=in_words(claim, self.codebook),
            glossary=self._glossary(claim, formula),
            examples=[self._passages(case, letters, columns) for case in cases],
            has_stand_ins=narrowed != formula,
        )

    def _question_on_codes(
        self, claim: s.Claim, formula: f.Formula, columns: list[str], n_examples: int
    ) -> RatingQuestion:
        rows = sample_rows(claim, self.codebook, self._atoms, n_examples) if n_examples else []
        tokens, examples = self._atoms.tokens, []
        assert tokens.start is not None and tokens.end is not None
        for row, token in rows:
            start, end = (tokens.start[token], tokens.end[token]) if token >= 0 else (0, 0)
            pieces = _marked(self._texts[row], [(int(start), int(end), "")], _ROW_CONTEXT)
            source = self._source(int(tokens.document_row.searchsorted(row)), columns)
            examples.append([RatingExample([piece for piece in pieces if piece[0]], source)])
        nodes = (x for x in f.walk(formula) if isinstance(x, f.Implies))
        asks_for_code = any(isinstance(x, f.Code) for top in nodes for x in f.walk(top.parts[0]))
        wording, glossary = in_words(claim, self.codebook), self._glossary(claim, formula)
        return RatingQuestion(str(claim.name), wording, glossary, examples, asks_for_code)

    def _glossary(self, claim: s.Claim, formula: f.Formula) -> list[str]:
        """What the codebook says elsewhere of the topics and codes that a rule names."""
        names = {name for x in f.walk(formula) if isinstance(x, f.Topic) for name in x.topics}
        names |= {name for x in f.walk(formula) if isinstance(x, f.Code) for name in x.codes}
        lines = []
        for other in self.codebook.statements:
            if getattr(other, "name", None) not in names:
                continue
            if isinstance(other, s.Group | s.Parent):
                below = other.topics if isinstance(other, s.Group) else other.codes
                members = word_list(f.Term(name, "literal") for name in below)
                lines.append(f"“{other.name}” means {members}.")
            elif isinstance(other, s.Define):
                lines.append(f"“{other.name}”: {other.text}")
            elif isinstance(other, s.Otherwise):
                lines.append(f"“{other.name}” means that no other code fits.")
            elif (
                isinstance(other, s.Concept)
                and other != claim
                and not self.codebook.is_seedless(other)
            ):
                words = word_list(self.codebook.terms(other.words)[:_STAND_INS], "and")
                lines.append(f"“{other.name}” is the topic of {words}.")
        return lines

    def _typical_words(self, topic: int) -> Sequence[f.Term]:
        """A concept's seeds. Any other topic has no words until there is a fit."""
        for concept in self.codebook.concepts:
            is_own = self.codebook.positions(concept.name) == (topic,)
            if is_own and not self.codebook.is_seedless(concept):
                return self.codebook.terms(concept.words)
        words = list(self._fit.vocabulary_)
        top = (-self._fit.components_[topic]).argsort()[:_STAND_INS]
        return [f.Term(words[column], "literal") for column in top]

    @cached_property
    def _fit(self) -> TopicModel:
        if hasattr(self._model, "components_"):
            return self._model
        with warnings.catch_warnings(action="ignore"):
            return clone(self._model).fit(self._corpus)

    def _passages(
        self, case: dict[str, int], letters: dict[str, str], columns: list[str]
    ) -> list[RatingExample]:
        """The case's tokens in their context; those that lie close share a passage."""
        tokens = self._atoms.tokens
        assert tokens.start is not None and tokens.end is not None
        runs: list[list[int]] = []
        for token in sorted(set(case.values())):
            last = runs[-1][-1] if runs else None
            if (
                last is None
                or tokens.document[last] != tokens.document[token]
                or tokens.start[token] - tokens.end[last] > 2 * _CONTEXT
            ):
                runs.append([])
            runs[-1].append(token)

        passages = []
        for run in runs:
            document = tokens.document[run[0]]
            text = self._texts[tokens.document_row[document]]
            marks = [
                (int(tokens.start[token]), int(tokens.end[token]), _label(token, case, letters))
                for token in run
            ]
            passages.append(RatingExample(_marked(text, marks), self._source(document, columns)))
        return passages

    def _source(self, document: int, columns: list[str]) -> str:
        metadata = self._atoms.corpus.metadata
        cells = (cell_text(find_column(name, metadata).iloc[document]) for name in columns)
        return "; ".join(f"{x}: {cell}" for x, cell in zip(columns, cells, strict=True))


def _label(token: int, case: dict[str, int], letters: dict[str, str]) -> str:
    return ", ".join(letters[name] for name in letters if case.get(name) == token)


def _marked(
    text: str, marks: list[tuple[int, int, str]], context: int = _CONTEXT
) -> list[tuple[str, str | None]]:
    """The text around some spans, cut at spaces where there are any."""
    first, last = marks[0][0], marks[-1][1]
    before, after = text[max(first - context, 0) : first], text[last : last + context]
    if first > context:
        before = "… " + regex.sub(r"^\S{,20}\s", "", before)
    if last + context < len(text):
        after = regex.sub(r"\s\S{,20}$", "", after) + " …"
    pieces: list[tuple[str, str | None]] = [(before, None)]
    for start, end, label in marks:
        pieces += [(text[first:start], None), (text[max(first, start) : end], label)]
        first = end
    return [*pieces, (after, None)]
