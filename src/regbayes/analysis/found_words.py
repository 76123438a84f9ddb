"""The words that a fit finds for a concept, and what users are told of such concepts."""

from __future__ import annotations

import numpy as np
import pandas as pd

from regbayes._types import Ints
from regbayes.coding.encoding import AUTO, _why_multilingual, choose_encoder
from regbayes.coding.fit import CodingFit
from regbayes.coding.found_words import find_words
from regbayes.coding.non_answers import is_for_non_answers
from regbayes.constraints.observed import ObservedAtoms
from regbayes.corpus.encoders import MULTILINGUAL
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.errors import listing
from regbayes.estimators.base import TopicModel
from regbayes.logic.codebook import Codebook
from regbayes.logic.formulas import Term
from regbayes.logic.printer import show_statement, show_term
from regbayes.logic.statements import Concept
from regbayes.runtime import parameters
from regbayes.screening.vocabulary import ModelInput
from regbayes.topics.compiled_codebook import Plan

NO_MATCH_NEEDED = "coded by meaning"
HOW_TO_KEEP = (
    "To keep a found word, add it to the concept, as in {}. To drop it, write {}. Once a concept "
    "has a seed, only translations are found for it, so add all the words that you want to keep."
)
"""To be filled with `kept_and_dropped`."""


def words_to_be_found(
    model: TopicModel, plan: Plan, corpus: PreparedCorpus
) -> dict[str, list[str]]:
    """What a fit's `found_words` would be. The encoder is opened only if there may be some."""
    codebook, tokens, language = plan.compiled.codebook, plan.atoms.tokens, plan.pruning.language
    translates = model.encoder == MULTILINGUAL or (
        model.encoder == AUTO and bool(_why_multilingual(tokens, language, codebook))
    )
    if not any(translates or codebook.is_seedless(x) for x in codebook.concepts):
        return {}
    encoder, _ = choose_encoder(model.encoder, tokens, language, corpus.row_lengths, codebook)
    rows = ModelInput(plan.atoms, plan.vocabulary, plan.pruning)
    with parameters.threads(model.n_jobs) as threads:
        found = find_words(codebook, rows, encoder, threads)
    return {name: words for name, words in found.items() if words}


def term_for(word: str, excluded: bool = False) -> Term:
    """A word of the corpus, quoted if it could be read as anything else."""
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


def shown_verdicts(fit: CodingFit) -> pd.DataFrame:
    """The table of rules, without a complaint of the concepts that need no match to be coded.

    Those are concepts for non-answers, and those whose seeds are in another language.
    """
    table, codebook = fit.topics.verdicts.copy(), fit.topics.codebook
    unmatched = set(table.rule[table.status == "unmatched"]) & set(fit.code_names)
    for concept in (x for x in codebook.concepts if x.name in unmatched):
        name = str(concept.name)
        if words := fit.found_words.get(name):
            quoted = listing(f"'{word}'" for word in words)
            how = f"It is coded by meaning, and by these translations: {quoted}."
        elif is_for_non_answers(name, codebook.terms(concept.words)):
            how = "It gets the non-answers that it is for, and texts that mean the same."
        elif fit.encoder is not None and fit.encoder.name == MULTILINGUAL:
            how = "It is coded by meaning alone, since no translation of a seed was found either."
        else:
            continue
        reason = f"None of its seeds is among the modelled words. {how}"
        table.loc[table.rule == name, ["status", "reason"]] = NO_MATCH_NEEDED, reason
    return table
