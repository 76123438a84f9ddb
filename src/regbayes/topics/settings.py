"""An estimator's parameters, read and checked, as the fit driver takes them."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from regbayes.constraints.predicates import Predicates
from regbayes.corpus.reading import NON_ANSWERS, Reading
from regbayes.corpus.tagging import Tagger
from regbayes.corpus.vocabulary import stop_words_of
from regbayes.errors import RegBayesError
from regbayes.formats.text import read_text
from regbayes.formats.word_file import read_word_file
from regbayes.inference.state import Priors
from regbayes.logic.codebook import Codebook
from regbayes.runtime.parameters import number, whole_number
from regbayes.screening.vocabulary import VocabularyOptions
from regbayes.topics.compiled_codebook import RuleOptions

if TYPE_CHECKING:
    from regbayes.topics.fit import TopicFit

MAX_TOPICS = 10_000
USUAL_ALPHA = 0.1
AUTOMATIC, MOST_UNNAMED = "auto", 100
"""The number of topics is then learned, up to the named ones and so many more."""


@dataclass(frozen=True)
class Inference:
    """How the topics are found."""

    method: Literal["cvb0", "gibbs", "mirror_descent"]
    max_iter: int
    tol: float | None = None
    """The change at which to stop. Without one, all `max_iter` sweeps are run."""
    random_state: Any = None
    earlier: TopicFit | None = None
    """The fit to start from."""
    checkpoint: Any = None
    client: Any = None
    n_gibbs_iter: int = 0
    n_inner_iter: int = 0
    """Like `n_gibbs_iter`, for mirror descent only."""


@dataclass(frozen=True)
class TopicSettings:
    codebook: Codebook
    priors: Priors
    vocabulary: VocabularyOptions
    predicates: Predicates
    rules: RuleOptions
    inference: Inference
    encoder: Any = None
    learns_topics: bool = False
    """Then `priors` has the most topics that there may be, and only the values to start from."""
    learns_beta: bool = False


def choose_n_topics(requested: int | str | None, codebook: Codebook) -> int:
    """Check the number of topics. The default is the named ones and enough spare ones."""
    if isinstance(requested, str):
        if requested != AUTOMATIC:
            raise RegBayesError(f"n_components must be a number or 'auto', not '{requested}'.")
        requested = codebook.min_topics + MOST_UNNAMED
    named = len(codebook.topics)
    if requested is None:
        usual = named + max(5, math.ceil(3 * named / 5)) if named else 20
        requested = max(usual, codebook.min_topics)
    n_topics = whole_number("The number of topics", requested, 1, MAX_TOPICS)
    if n_topics < codebook.min_topics:
        raise RegBayesError(
            f"The codebook names {codebook.min_topics} topics, but the model has only {n_topics}. "
            f"Ask for at least {codebook.min_topics} topics, or leave the number out."
        )
    return n_topics


def check_learnable(inference: Inference, alpha: Any) -> None:
    """Refuse what cannot go with a learned number of topics."""
    if inference.method != "cvb0":
        raise RegBayesError("Only cvb0 can learn the number of topics. Give a number, not 'auto'.")
    if alpha is not None:
        raise RegBayesError(
            "With n_components='auto', doc_topic_prior is learned too. Leave it out, or give a "
            "number of topics."
        )


def checked_priors(n_topics: int, alpha: Any, beta: Any) -> Priors:
    beta = number("topic_word_prior", 0.01 if beta is None else beta, 1e-12, 1e6)
    if not isinstance(alpha, list | tuple | np.ndarray):
        return Priors(n_topics, number("doc_topic_prior", alpha, 1e-12, 1e6), beta)
    if len(alpha) != n_topics:
        raise RegBayesError(f"doc_topic_prior has {len(alpha)} values for {n_topics} topics.")
    return Priors(
        n_topics, np.array([number("doc_topic_prior", x, 1e-12, 1e6) for x in alpha]), beta
    )


def choose_tagger(tagger: Any, codebook: Codebook) -> Tagger | str | None:
    """Check the tagger, and return it only if a rule reads tags."""
    if not (tagger is None or tagger == "auto" or callable(tagger)):
        raise RegBayesError(f"tagger must be 'auto', None or a function, not {tagger!r}.")
    return tagger if codebook.needs_tags else None


def checked_predicates(predicates: Any) -> Predicates:
    if predicates is not None and not (
        isinstance(predicates, Mapping) and all(map(callable, predicates.values()))
    ):
        raise RegBayesError("predicates must map names to functions of tokens.")
    return predicates or {}


def read_non_answers(given: Any) -> Reading:
    """Read non-answers from a list, a file or "none". The entry "default" is the built-in list."""
    if given is None:
        return Reading()
    if isinstance(given, str | os.PathLike):
        if str(given) == "none":
            return Reading(non_answers=())
        given = read_text(Path(given), "list of non-answers").splitlines()
    if not isinstance(given, Iterable):
        raise RegBayesError(f"non_answers must be a list or the path of a file, not {given!r}.")
    entries = {str(x).strip() for x in given} - {""}
    if "default" in entries:
        entries = (entries - {"default"}) | set(NON_ANSWERS)
    return Reading(non_answers=tuple(sorted(entries)))


def read_stop_words(stop_words: Any) -> list[str]:
    """Read stop words from a list or a file, or take the built-in ones for "english"."""
    if stop_words is None:
        return []
    if isinstance(stop_words, str) and stop_words == "english":  # scikit-learn's spelling
        return sorted(stop_words_of("en"))
    if isinstance(stop_words, str | os.PathLike):
        return read_word_file(Path(stop_words))
    return sorted(map(str, stop_words))
