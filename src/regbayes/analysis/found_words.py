"""The words that a fit finds for a concept, and what users are told of such concepts."""

from __future__ import annotations

import numpy as np

from regbayes._types import Ints
from regbayes.coding.encoding import AUTO, choose_encoder, why_multilingual
from regbayes.coding.found_words import find_words
from regbayes.constraints.observed import ObservedAtoms
from regbayes.corpus.encoders import MULTILINGUAL
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.estimators.base import TopicModel
from regbayes.logic.codebook import Codebook
from regbayes.logic.formulas import Term
from regbayes.logic.printer import show_statement, show_term
from regbayes.logic.statements import Concept
from regbayes.runtime import parameters
from regbayes.screening.vocabulary import ModelInput
from regbayes.topics.compiled_codebook import Plan

HOW_TO_KEEP = (
    "To keep a found word, add it to the concept, as in {}. To drop it, write {}. Once a concept "
    "has a seed, only translations are found for it, so add all the words that you want to keep."
)
"""To be filled with `kept_and_dropped`."""


def words_to_be_found(
    model: TopicModel, plan: Plan, corpus: PreparedCorpus
) -> dict[str, list[str]]:
    """Find the words that a fit would find. The encoder is opened only if there may be some."""
    codebook, tokens, language = plan.compiled.codebook, plan.atoms.tokens, plan.pruning.language
    translates = model.encoder == MULTILINGUAL or (
        model.encoder == AUTO and bool(why_multilingual(tokens, language, codebook))
    )
    if not any(translates or codebook.is_seedless(x) for x in codebook.concepts):
        return {}
    encoder, _ = choose_encoder(model.encoder, tokens, language, corpus.row_lengths, codebook)
    rows = ModelInput(plan.atoms, plan.vocabulary, plan.pruning)
    with parameters.threads(model.n_jobs) as threads:
        found = find_words(codebook, rows, encoder, threads)
    return {name: words for name, words in found.items() if words}


def term_for(word: str, excluded: bool = False) -> Term:
    """Make a term of a word of the corpus, quoted if it could be read as anything else."""
    return Term(word, "word" if word.isalnum() else "literal", excluded)


def rows_holding(word: str, atoms: ObservedAtoms) -> Ints:
    tokens = atoms.tokens
    found = atoms.matcher.positions([Term(word, "literal")])
    return np.unique(tokens.document_row[tokens.document[found]])


def kept_and_dropped(name: str, word: str, codebook: Codebook) -> list[str]:
    """The line of the rule file that keeps a found word, and the one that drops it."""
    has_words = any(x.words for x in codebook.concepts if x.name == name)
    opening = f"{show_statement(Concept(name))}: {'..., ' * has_words}"
    return [opening + show_term(term_for(word, excluded)) for excluded in (False, True)]
