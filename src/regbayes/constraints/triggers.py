"""Tell at a glance which of many word lists cannot match in some rows.

A few short texts have a word of only a few of a codebook's rules, so the rest need no matching.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

from regbayes.corpus.tokens import Tokens
from regbayes.logic import formulas as f
from regbayes.logic.clauses import conjuncts
from regbayes.logic.codebook import Codebook

_PLAIN = re.compile(r"([A-Za-z0-9]+)(?:[ *?][A-Za-z0-9 *?]*)?")
_LONGEST = 8  # letters of a word's start


class Triggers:
    """An index of word lists by their words' first letters. None is a list that always matches."""

    def __init__(self, lists: Iterable[Iterable[f.Term] | None]) -> None:
        self._lists_of: dict[str, set[int]] = defaultdict(set)
        self._n_lists = 0
        for terms in lists:
            for start in [""] if terms is None else map(_start_of, terms):
                self._lists_of[start].add(self._n_lists)
            self._n_lists += 1

    def possible(self, tokens: Tokens) -> set[int]:
        """Find every word list that has a match in these tokens, and perhaps some others."""
        is_as_written = tokens.unstemmed is None and tokens.tokenizer is None
        if not is_as_written or tokens.sentence is None or len(tokens.lexicon) > 20 * self._n_lists:
            return set(range(self._n_lists))
        words = (word.replace(".", "") for word in tokens.lexicon)  # `us` finds "u.s."
        starts = {"", *(word[:n] for word in words for n in range(1, _LONGEST + 1))}
        return set().union(*(self._lists_of.get(start, ()) for start in starts))


def premise_terms(formula: f.Formula, codebook: Codebook) -> tuple[f.Term, ...] | None:
    """Return the premise's words, if the rule is over one token and needs it to match them."""
    rule = _over_one_token(formula)
    word = None if rule is None else _word_in(rule.parts[0])
    return None if word is None else codebook.terms(word.terms)


def context_terms(formula: f.Formula, codebook: Codebook) -> list[f.Term] | None:
    """Return the words without which a rule over one token treats all tokens alike, or None."""
    if (rule := _over_one_token(formula)) is None:
        return None
    nodes = list(f.walk(rule))
    quantifiers = (x for x in nodes if isinstance(x, f.Quantifier))
    if not all(isinstance(x, f.Exists) and _word_in(x.body) for x in quantifiers):
        return None
    return [term for x in nodes if isinstance(x, f.Word) for term in codebook.terms(x.terms)]


def _over_one_token(formula: f.Formula) -> f.Implies | None:
    """Return the implication of a rule over one token, if it reads nothing that rows could lack."""
    atoms = (x for x in f.walk(formula) if isinstance(x, f.Atom))
    if not all(isinstance(x, f.Topic | f.Word | f.Relation) for x in atoms):
        return None
    match formula:
        case f.Forall(variables=(_,), body=f.Implies() as rule):
            return rule
    return None


def _word_in(formula: f.Formula) -> f.Word | None:
    return next((x for x in conjuncts(formula) if isinstance(x, f.Word)), None)


def _start_of(term: f.Term) -> str:
    """Return the letters that any match of a term starts with, or "" if that is not evident."""
    plain = _PLAIN.fullmatch(term.text)
    return plain[1][:_LONGEST].lower() if plain else ""
