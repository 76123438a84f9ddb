"""The coder's part in a topic fit: what is settled before the sweeps, and learned after them."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from regbayes.coding.evidence import Evidence
from regbayes.coding.rows import CodedRows, CoderInput
from regbayes.coding.seeds import SeedRules
from regbayes.coding.training import CoderProblem, Learned, learn_coder, teaching_documents
from regbayes.constraints.verdicts import as_table
from regbayes.corpus.encoders import Encoder
from regbayes.errors import listing
from regbayes.logic.codebook import Codebook
from regbayes.topics.compiled_codebook import CompiledCodebook
from regbayes.topics.fit import TopicFit


def concepts_to_code(compiled: CompiledCodebook, hand: pd.DataFrame | None) -> list[str]:
    """The concepts whose words are in force, or that have something else to stand on."""
    codebook, in_force = compiled.codebook, {case.name for case, _ in compiled.concepts}
    for concept in codebook.concepts:
        if not concept.words and not _teachers(str(concept.name), codebook, hand):
            raise codebook.error(
                f"The concept '{concept.name}' has nothing to be learned from. Give it words, a "
                "definition, an example, or some hand codes.",
                concept.name,
            )
    return [str(x.name) for x in codebook.concepts if x.name in in_force | compiled.vouched_for]


def coder_problem(
    fit: TopicFit, rows: CoderInput, concepts: list[str], encoder: Encoder | None, is_robust: bool
) -> CoderProblem:
    verdicts = fit.verdicts[fit.verdicts.status != "set_aside"]
    beliefs = dict(zip(verdicts.rule, verdicts.belief.tolist(), strict=True))
    stop_words = fit.vocabulary_options.all_stop_words
    seeds = SeedRules(fit.codebook, concepts, fit.priors.n_topics, beliefs, stop_words)
    documents, words = teaching_documents(rows.corpus, encoder is not None), fit.vocabulary.words
    return CoderProblem(rows, seeds, words, encoder, fit.beliefs, is_robust, documents)


def with_coder(
    fit: TopicFit, problem: CoderProblem, evidence: Evidence, hand: pd.DataFrame | None
) -> tuple[TopicFit, CodedRows]:
    """A fit that has no coder yet, with one, and with a verdict on every statement."""
    learned = learn_coder(problem, evidence, hand)
    rows = {x["rule"]: x for x in [*fit.verdicts.to_dict("records"), *learned.verdicts]}
    for concept in (x for x in fit.codebook.concepts if x.name in learned.coder.concepts):
        name, teachers = str(concept.name), listing(_teachers(concept.name, fit.codebook, hand))
        row = rows.setdefault(name, _without_words(name))
        if not concept.words:
            row["reason"] = f"It has no words, and is learned from {teachers}."
        elif row["status"] in ("unmatched", "set_aside"):
            row["reason"] += f" It is still coded, from {teachers or 'the rules that name it'}."
        _add_seed_records(row, learned)
    verdicts = as_table([rows[x.name] for x in fit.codebook.claims if x.name in rows])
    if learned.coder.tone is not None:
        learned.coder.tone.words.check_language(fit.vocabulary_options.language)
    fit = replace(fit, quality=learned.quality, seed_records=learned.seed_records)
    coded = learned.coded
    assert coded.out_of_sample_codes is not None
    counted = np.flatnonzero(coded.is_coded)
    counted = counted[np.isin(counted, problem.teaching_rows)]
    given = coded.out_of_sample_codes[counted, : len(learned.coder.concepts)]
    fit = replace(fit, uncoded_share=float((~given.any(axis=1)).sum() / max(len(given), 1)))
    return replace(fit, coder=learned.coder, verdicts=verdicts), coded


def _teachers(name: str, codebook: Codebook, hand: pd.DataFrame | None) -> list[str]:
    sources = {
        "its definition": name in codebook.definitions,
        "its examples": name in codebook.examples,
        "its hand codes": hand is not None and name in hand and (hand[name] == 1).any(),
    }
    return [source for source, is_there in sources.items() if is_there]


def _without_words(name: str) -> dict[str, Any]:
    blank = {"groundings": 0, "belief": np.nan, "bound": ">=", "method": "no words"}
    return {"rule": name, "kind": "concept", "status": "held", **blank}


def _add_seed_records(row: dict[str, Any], learned: Learned) -> None:
    if (records := learned.seed_records) is None:
        return
    for seed in records[
        (records.concept == row["rule"]) & (records.status == "wrong")
    ].itertuples():
        is_dropped = (seed.concept, seed.seed) in learned.coder.seeds.dropped
        row["reason"] += (
            f" The seed '{seed.seed}' is right in only {seed.n_hand_right} of the {seed.n_hand} "
            f"hand-coded rows that hold it{', so it no longer counts as a seed' * is_dropped}."
        )
