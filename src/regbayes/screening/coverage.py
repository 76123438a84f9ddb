"""What each word of a rule matched in the corpus, and why it matched nothing."""

from __future__ import annotations

from difflib import get_close_matches
from typing import NamedTuple

import numpy as np

from regbayes._types import Ints
from regbayes.constraints.matching import steered_terms
from regbayes.constraints.observed import ObservedAtoms
from regbayes.corpus.vocabulary import Pruning
from regbayes.errors import listing
from regbayes.logic import statements as s
from regbayes.logic.codebook import Codebook
from regbayes.logic.formulas import Term
from regbayes.logic.printer import show_term
from regbayes.logic.statements import Claim


class Coverage(NamedTuple):
    """What one word, wildcard or phrase of a rule matched."""

    term: Term
    counts: dict[str, int]
    """The words that it matched and their tokens, commonest first; a phrase counts as one."""
    n_documents: int
    left_out: dict[str, str]
    """Matches that have no topic, and why."""
    problem: str | None
    """A sentence, if the user should look at this term."""

    @property
    def written(self) -> str:
        return show_term(self.term)


def coverage_of(
    claim: Claim, codebook: Codebook, atoms: ObservedAtoms, pruning: Pruning
) -> list[Coverage]:
    steered = set(steered_terms(claim, codebook))
    found = {}
    for atom in codebook.word_atoms(claim):
        exclusions = [term for term in atom.terms if term.excluded]
        for term in atom.terms:
            terms = [Term(term.text, term.kind)] + ([] if term.excluded else exclusions)
            found[term] = _cover(term, terms, atoms, pruning if term in steered else None)
    return list(found.values())


def _cover(
    term: Term, terms: list[Term], atoms: ObservedAtoms, pruning: Pruning | None
) -> Coverage:
    tokens, match = atoms.tokens, atoms.matcher.match(term)
    positions = atoms.matcher.positions(terms)
    ids, sizes = np.unique(tokens.word[positions], return_counts=True)
    counts, left_out = {}, {}
    if match.is_phrase and len(positions):
        whole = tokens.ids.get(tokens.normal_form(term.text), ())  # the phrase as one token
        n_whole = int(sizes[np.isin(ids, whole)].sum())
        counts[" ".join(match.words)] = n_whole - (n_whole - len(positions)) // len(match.words)
    else:
        for place in np.argsort(-sizes, kind="stable"):
            word, entry = tokens.lexicon[ids[place]], ids[place]
            if pruning is None or atoms.corpus.column[entry] >= 0:
                counts[word] = counts.get(word, 0) + int(sizes[place])
            else:
                why = pruning.why_left_out(word, int(tokens.frequency[entry])) or "not modelled"
                left_out[f"{word} ({sizes[place]:,})"] = why
                positions = positions[tokens.word[positions] != entry]

    problem, written = None, show_term(term) if term.kind == "literal" else f"'{show_term(term)}'"
    if not match.words and not term.is_wildcard:
        problem = f"{written} can match nothing, since punctuation is dropped."
    elif not len(match.positions):
        problem = f"{written} is not in the corpus{_near_spellings(term, match.words, atoms)}."
    elif not counts and left_out:
        problem = f"{written} matches only words that are not modelled: {listing(left_out, 3)}."
    elif not counts:
        problem = f"{written} matches only what the rule takes out."
    elif (
        not term.is_wildcard
        and not match.is_phrase
        and match.words != [tokens.form_of(tokens.normal_form(term.text))]
    ):
        problem = f"{written} is read as '{match.words[0]}', since punctuation is dropped."
    n_rows = len(np.unique(tokens.document_row[tokens.document[positions]]))
    return Coverage(term, counts, n_rows, left_out, problem)


def _near_spellings(term: Term, words: list[str], atoms: ObservedAtoms) -> str:
    if len(words) > 1 and "*" in term.text:
        return " (a wildcard does not work inside quotes)"
    missing = [word for word in words if word not in atoms.tokens.ids]
    if term.is_wildcard or not missing:
        return ""
    word = missing[0]
    alike = [
        other
        for other in atoms.tokens.ids
        if abs(len(other) - len(word)) <= 2 and (other[:1] == word[0] or other[-2:] == word[-2:])
    ]
    near = get_close_matches(word, alike, n=3, cutoff=0.65 if len(word) <= 4 else 0.75)
    return f" (near spellings: {', '.join(near)})" if near else ""


def seed_tokens(claim: s.Concept | s.Seed, codebook: Codebook, atoms: ObservedAtoms) -> Ints:
    """The modelled tokens that a claim's words match."""
    return atoms.corpus.only_modelled(atoms.matcher.positions(codebook.terms(claim.words)))
