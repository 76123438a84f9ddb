"""From the last sweep to a fitted model: its topics, frozen rules and verdicts."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from regbayes._types import Floats
from regbayes.constraints.weights import FixedWeight
from regbayes.inference.loop import History
from regbayes.inference.measuring import measure
from regbayes.inference.soundness import check_counts
from regbayes.inference.state import State, topics_of
from regbayes.screening.conflicts import opponents
from regbayes.screening.coverage import seed_tokens
from regbayes.screening.formation import formation_of
from regbayes.topics.compiled_codebook import Plan
from regbayes.topics.fit import FrozenRule, TopicFit
from regbayes.topics.settings import TopicSettings
from regbayes.topics.verdicts import verdict_table

_LEAST_FORMED = 0.3  # the share of a topic's other top words that go with its seeds


class Outcome(NamedTuple):
    """The result of the sweeps: the counts, the history and the last state."""

    counts: Floats
    """Words by topics."""
    history: History
    state: Callable[[], State]
    """Gives the posterior of the plan's documents."""
    is_sampled: bool = False
    """Are the plan's documents only a sample of the corpus?"""


def summarise(plan: Plan, settings: TopicSettings, outcome: Outcome) -> TopicFit:
    """Freeze the rules and judge them. The fit still lacks its topics' shares."""
    atoms, vocabulary, pruning, compiled, priors = plan
    counts, history, state, is_sampled = outcome
    check_counts(counts[:, : priors.n_topics], None if is_sampled else atoms.corpus.lengths.sum())
    codebook, cases = compiled.codebook, compiled.cases
    state = cache(state)

    enforced = compiled.enforced
    rules = [rule for case in cases for rule in (case.rule, case.focus) if rule and rule.is_matched]
    if idle := [x for x in rules if x not in enforced or x.is_idle(len(history.change))]:
        measure(idle, atoms.corpus, state())
    for case in cases:
        case.is_measured_on_sample = is_sampled and case.rule in idle
    named = {case.name: case.rule for case in cases if case.rule in enforced}
    learned = {name: x.weight for name, x in named.items() if not isinstance(x.weight, FixedWeight)}
    short = [name for name, weight in learned.items() if weight.falls_short]
    opposed = opponents(short, named, state()) if short else {}
    del outcome, state  # psi is the largest array, and the topics are the next
    topic_word = topics_of(counts, priors)
    seeds = {case.name: seed_tokens(x, codebook, atoms) for case, x in compiled.concepts}
    unformed = [
        name
        for name, own in seeds.items()
        for k in codebook.positions(name)
        if formation_of(topic_word[k], own, atoms.corpus).share < _LEAST_FORMED
    ]

    frozen = [
        FrozenRule.of(case.name, case.formula, case.rule) for case in cases if case.rule.is_portable
    ]
    frozen += [FrozenRule.of("size", formula, guard) for formula, guard in compiled.size_guards]
    for case, concept in compiled.concepts:
        if case.focus is not None:
            frozen.append(FrozenRule.of(case.name, compiled.focus_formula(concept), case.focus))
    unfounded = {x.name for x in codebook.concepts} - seeds.keys()
    names = [name if name not in unfounded else None for name in codebook.topics]
    names += [None] * (priors.n_topics - len(names))
    return TopicFit(
        codebook=codebook,
        beliefs=settings.rules.beliefs,
        priors=priors,
        vocabulary=vocabulary._replace(wildcards=atoms.matcher.wildcards, form_of=None),
        vocabulary_options=settings.vocabulary._replace(
            language=pruning.language, min_count=pruning.min_count
        ),
        needs_tokenizer=atoms.tokens.tokenizer is not None,
        reading=atoms.tokens.reading,
        topic_names=[name or f"topic_{k}" for k, name in enumerate(names)],
        topic_word=topic_word,
        topic_sizes=np.maximum(counts[:, : priors.n_topics], 0).sum(axis=0, dtype=float),
        topic_shares=np.zeros(priors.n_topics),
        rules=[rule for rule in frozen if rule.weight],
        verdicts=verdict_table(cases, opposed, unformed),
        unformed=unformed,
        history=history,
    )
