"""A starter codebook from a corpus alone, or further words for one that exists."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from regbayes.analysis.contrast import distinctive_words
from regbayes.analysis.found_words import term_for
from regbayes.analysis.review import (
    N_ADDITIONS,
    Review,
    WordRecord,
    review_codebook,
    tokens_by_term,
)
from regbayes.analysis.scored_sample import ScoredSample, draw_sample, prepared_text
from regbayes.analysis.word_fit import Contexts
from regbayes.errors import RegBayesError
from regbayes.estimators.base import TopicModel
from regbayes.logic import statements as s
from regbayes.logic.codebook import Codebook, is_output_column
from regbayes.logic.formulas import Located
from regbayes.logic.printer import show_statement, show_term
from regbayes.runtime.parameters import whole_number
from regbayes.screening.coherence import coherence

_COLUMNS = ["concept", "word", "role", "n_documents", "fit"]
_SPARE_CANDIDATES, _LEAST_FIT, _LEAST_COHERENCE = 3, 0.5, 0.05
_STARTER = """\
# A starter codebook, from {n_topics} topics fitted without rules; the most coherent come first.
# Rename the concepts that you care about, and delete the others.
"""


class Suggestion(NamedTuple):
    codebook: Codebook
    """`str` of it is a rule file, with the reasons in comments."""
    words: pd.DataFrame
    """`concept`, `word`, `role` ("seed", "stranger" or "added"), `n_documents` and `fit`."""


class Candidate(NamedTuple):
    """A topic, written as a concept."""

    concept: s.Concept
    words: list[WordRecord]
    share: float
    coherence: float


def suggest(model: TopicModel, X: Any, y: Any = None, *, n_words: int = N_ADDITIONS) -> Suggestion:
    """Propose a codebook or, if the model has concepts, further words for each.

    No word is ever taken out: a seed that seems not to belong gets a comment.

    Args:
        model: a topic model. If it is not fitted, a copy is fitted to X and y.
        X: strings, lists of tokens, or a DataFrame with the text and any metadata.
        n_words: the most words that a concept gains, or starts with.
    """
    if not isinstance(model, TopicModel):
        raise RegBayesError(f"suggest needs a topic model, such as LogicLDA(), not {model!r:.40}.")
    n_words, sample = whole_number("n_words", n_words, 1), fitted_sample(model, X, y)
    if sample.fitted.codebook.concepts:
        reviews = review_codebook(sample, n_words)
        text = _extended(sample.fitted.codebook, reviews)
    else:
        reviews, text = _starter(sample, n_words)
    return Suggestion(Codebook([text]), pd.DataFrame(_rows(reviews), columns=_COLUMNS))


def fitted_sample(model: TopicModel, X: Any, y: Any = None) -> ScoredSample:
    """Score the documents. If the model is not fitted, fit a copy first."""
    corpus = prepared_text(model, X)
    if hasattr(model, "components_"):
        return draw_sample(model, corpus, model.code(corpus))
    model = clone(model)
    return draw_sample(model, corpus, model.fit_code(corpus, y))


def _rows(reviews: Mapping[str, Review]) -> Iterator[tuple[Any, ...]]:
    for name, review in reviews.items():
        for x in review.seeds:
            role = "stranger" if x.word == review.stranger else "seed"
            yield str(name), x.word, role, x.n_documents, x.fit
        for x in review.additions:
            yield str(name), x.word, "added", x.n_documents, x.fit


def _starter(sample: ScoredSample, n_words: int) -> tuple[dict[str, Review], str]:
    """The coherent topics as concepts, and the others as comments."""
    reviews, lines = {}, [_STARTER.format(n_topics=sample.fitted.priors.n_topics)]
    for x in candidate_concepts(sample, n_words):
        line = (
            f"{show_statement(x.concept)}  # {x.share:.1%} of words, coherence {x.coherence:z.2f}"
        )
        if x.coherence < _LEAST_COHERENCE:
            lines.append(f"# {line}: these words seldom occur together")
        else:
            lines.append(line)
            reviews[str(x.concept.name)] = Review([], None, None, x.words)
    return reviews, "\n".join([str(sample.fitted.codebook), *lines, ""]).lstrip("\n")


def candidate_concepts(sample: ScoredSample, n_words: int) -> Iterator[Candidate]:
    """Each topic without a name, by its distinctive words that fit. The most coherent is first."""
    fitted, atoms = sample.fitted, sample.atoms
    npmi = coherence(fitted.topic_word, atoms.corpus.counts_by_word).npmi
    ranked = distinctive_words(fitted.topic_word, fitted.topic_shares, n_words + _SPARE_CANDIDATES)
    owner = (fitted.topic_word * fitted.topic_shares[:, None]).argmax(axis=0)
    topics = [k for k in np.argsort(-npmi, kind="stable") if k >= len(fitted.codebook.topics)]
    terms = {
        str(k): [term_for(fitted.vocabulary.words[v]) for v in ranked[k] if owner[v] == k]
        for k in topics
    }
    contexts, document = Contexts(atoms.corpus), atoms.tokens.document

    taken = {str(getattr(x, "name", "")) for x in fitted.codebook.statements}
    taken.update(fitted.codebook.topics)
    for k in topics:
        seeds = tokens_by_term(terms[str(k)], atoms)
        fits = contexts.fits(seeds).of_seeds
        records = (
            WordRecord(x, len(np.unique(document[own])), fits.get(x, np.nan))
            for x, own in seeds.items()
        )
        pairs = zip(terms[str(k)], records, strict=False)
        kept = [(term, x) for term, x in pairs if not x.fit < _LEAST_FIT][:n_words]
        if len(kept) < min(2, n_words):
            continue
        word = max(kept[:3], key=lambda pair: pair[1].n_documents)[0].text
        names = chain([word], (f"{word}_{n}_" for n in count(2)))
        taken.add(name := next(x for x in names if x not in taken and not is_output_column(x)))
        concept = s.Concept(name, [term for term, _ in kept])
        yield Candidate(concept, [x for _, x in kept], fitted.topic_shares[k], npmi[k])


def _extended(codebook: Codebook, reviews: Mapping[str, Review]) -> str:
    """The codebook as written, but for the concepts that gain words or a comment."""
    lines = str(codebook).rstrip("\n").split("\n")
    for concept in reversed(codebook.concepts):
        review = reviews[concept.name]
        assert isinstance(concept.name, Located)
        first, stop = _extent(lines, concept.name.line - 1)
        own = lines[first:stop]
        if added := [term_for(x.word) for x in review.additions]:
            own = [
                *filter(None, map(_comment, own)),
                f"# Added: {', '.join(map(show_term, added))}",
            ]
            own.append(show_statement(replace(concept, words=[*concept.words, *added])))
        if review.stranger:
            home = f": most of its documents have {review.home}" if review.home else ""
            own.insert(0, f"# {review.stranger} seems not to belong{home}.")
        lines[first:stop] = own
    return "\n".join([*lines, ""])


def _extent(lines: list[str], inside: int) -> tuple[int, int]:
    """The lines of the statement that has this one. Indented lines continue it, past comments."""
    code = [k for k, line in enumerate(lines) if line.strip() and line.strip() != _comment(line)]
    openings = [k for k in code if not lines[k][0].isspace()]
    following = min((k for k in openings if k > inside), default=len(lines))
    first = max((k for k in openings if k <= inside), default=code[0])
    return first, max(k for k in code if k < following) + 1


def _comment(line: str) -> str:
    """A line's comment, or nothing."""
    if line.lstrip().startswith("#"):
        return line.strip()
    return "".join(line.partition(" # ")[1:]).strip()
