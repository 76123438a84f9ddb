"""A draft of a codebook from a corpus alone, or further words for one that exists."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd
from sklearn.base import clone

from regbayes.analysis.drafting.draft import N_SEEDS, N_THEMES, Drafter, as_rules
from regbayes.analysis.drafting.names import names_in
from regbayes.analysis.drafting.reading import read_material
from regbayes.analysis.drafting.worded import worded
from regbayes.analysis.found_words import term_for
from regbayes.analysis.review import (
    N_ADDITIONS,
    Review,
    review_codebook,
)
from regbayes.analysis.scored_sample import draw_sample, prepared_text
from regbayes.asking.server import Server
from regbayes.errors import RegBayesError, counted
from regbayes.estimators.base import TopicModel
from regbayes.logic.codebook import Codebook
from regbayes.logic.formulas import LocatedName
from regbayes.logic.printer import show_statement, show_term
from regbayes.runtime.parameters import whole_number
from regbayes.topics.settings import AUTOMATIC, choose_n_topics

_COLUMNS = ["concept", "word", "role", "n_documents", "fit"]


class Suggestion(NamedTuple):
    codebook: Codebook
    """The suggested codebook. `str` of it is a rule file, with the reasons in comments."""
    words: pd.DataFrame
    """`concept`, `word`, `role` ("seed", "stranger" or "added"), `n_documents` and `fit`."""


def suggest(
    model: TopicModel,
    X: Any,
    y: Any = None,
    *,
    n_words: int | None = None,
    server: Server | None = None,
) -> Suggestion:
    """Draft a codebook or, if the model has concepts, propose further words for each.

    A draft has `n_components` codes at most, or 20, under parents. It is much better with an
    encoder, as in `suggest(Coder(), texts)`. From a codebook no word is ever taken out: a seed
    that seems not to belong gets a comment.

    Args:
        model: a topic model. If it has concepts and is not fitted, a copy is fitted to X and y.
        X: strings, lists of tokens, or a DataFrame with the text and any metadata.
        n_words: the most words that a concept gains (5), or starts with (10).
        server: a language model that words a draft's names and definitions.
    """
    if not isinstance(model, TopicModel):
        raise RegBayesError(f"suggest needs a topic model, such as Coder(), not {model!r:.40}.")
    n_words = None if n_words is None else whole_number("n_words", n_words, 1)
    is_fitted = hasattr(model, "components_")
    if not (model.codebook_ if is_fitted else Codebook(model.rules)).concepts:
        return _drafted(model, X, n_words or N_SEEDS, server)
    if server is not None:
        raise RegBayesError("A server words a new draft, and this codebook has its concepts.")
    corpus, model = prepared_text(model, X), model if is_fitted else clone(model)
    coding = model.code(corpus) if is_fitted else model.fit_code(corpus, y)
    reviews = review_codebook(draw_sample(model, corpus, coding), n_words or N_ADDITIONS)
    text = _extended(model.codebook_, reviews)
    return Suggestion(Codebook([text]), pd.DataFrame(_rows(reviews), columns=_COLUMNS))


def _rows(reviews: Mapping[str, Review]) -> Iterator[tuple[Any, ...]]:
    for name, review in reviews.items():
        for x in review.seeds:
            role = "stranger" if x.word == review.stranger else "seed"
            yield str(name), x.word, role, x.n_documents, x.fit
        for x in review.additions:
            yield str(name), x.word, "added", x.n_documents, x.fit


def _drafted(model: TopicModel, X: Any, n_words: int, server: Server | None) -> Suggestion:
    """Draft a codebook: the model's own rules, if any, and then the proposed themes."""
    codebook, corpus, wanted = Codebook(model.rules), prepared_text(model, X), model.n_components
    n_themes = N_THEMES if wanted in (None, AUTOMATIC) else choose_n_topics(wanted, Codebook(None))
    material = read_material(model, corpus)
    drafter = Drafter(material, names_in(codebook), n_words)
    if not (themes := drafter.frame(n_themes)):
        raise RegBayesError(
            f"No theme was found in {counted(len(corpus), 'row')}: no word but the commonest "
            "recurs in them. Give more text, or write the first codes yourself."
        )
    if server is not None:
        themes = worded(themes, server, names_in(codebook))
    text = f"{codebook}\n{as_rules(themes, len(corpus))}".lstrip("\n")
    words = [(x.name, y, "added", *z) for x in themes for y, z in drafter.records(x).items()]
    return Suggestion(Codebook([text]), pd.DataFrame(words, columns=_COLUMNS))


def _extended(codebook: Codebook, reviews: Mapping[str, Review]) -> str:
    """Return the codebook's text as written, with new words and comments added to its concepts."""
    lines = str(codebook).rstrip("\n").split("\n")
    for concept in reversed(codebook.concepts):
        review = reviews[concept.name]
        assert isinstance(concept.name, LocatedName)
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
    """Find the lines of the statement that line `inside` is in. Indented lines continue one."""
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
