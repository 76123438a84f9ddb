"""The first part of a fit with `n_components="auto"`, which finds the topics that are in use."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from regbayes.constraints.batching import batched
from regbayes.constraints.contract import Layout
from regbayes.inference.hdp import HDP, SearchLimits
from regbayes.inference.loop import History, run
from regbayes.inference.state import Priors, State
from regbayes.logic.statements import Concept
from regbayes.runtime import parameters
from regbayes.runtime.progress import Progress
from regbayes.runtime.threads import Threads
from regbayes.topics.compiled_codebook import Plan
from regbayes.topics.fit import TopicFit
from regbayes.topics.settings import MOST_UNNAMED, TopicSettings
from regbayes.topics.sizes import psi_form
from regbayes.topics.summary import Outcome, summarise
from regbayes.topics.warm_start import start_from

_NEARLY_ALL = 0.9


def search_topics(
    plan: Plan, settings: TopicSettings, threads: Threads, progress: Progress
) -> TopicSettings:
    """Fit the plan's rows under its rules, which that mutates, with topics that come and go.

    Returns the settings of an ordinary fit that goes on from the topics in use, with their priors.
    """
    how, corpus, n_named = settings.inference, plan.atoms.corpus, settings.codebook.min_topics
    n_most, random = plan.priors.n_topics, parameters.generator(how.random_state)
    progress.stage(f"Finding up to {n_most} topics in {corpus.lengths.sum():,.0f} tokens")
    constraints = batched(plan.compiled.enforced)
    form = psi_form(n_most, len(corpus.modelled))
    state = State(
        Layout(corpus, constraints), plan.priors, threads, "bytes" if form == "leading" else form
    )
    may_need_room = any(not isinstance(x, Concept) for x in settings.codebook.token_claims)
    freedom = SearchLimits(n_named, max(n_named + may_need_room, 1), settings.learns_beta)
    start = start_from(how.earlier, plan, random) if how.earlier else None
    algorithm, n_sweeps = HDP(state, random, start, freedom), how.max_iter * 3 // 4
    history = run(algorithm, constraints, n_sweeps, how.tol, progress.sweeps(n_sweeps, how.tol))

    outcome = Outcome(state.word_topic, history, lambda: state)
    found = summarise(plan._replace(priors=state.priors), settings, outcome)
    found = _of_topics_in_use(found, algorithm.is_used, n_named)
    if found.priors.n_topics - n_named >= _NEARLY_ALL * MOST_UNNAMED:
        progress.note(
            f"{found.priors.n_topics} topics are in use, and 'auto' tries at most {n_most}. The "
            "corpus may hold more: to fit more, give a number."
        )
    rest = replace(how, earlier=found, max_iter=how.max_iter - len(history.change))
    return replace(settings, priors=found.priors, inference=rest)


def with_search(fit: TopicFit, settings: TopicSettings) -> TopicFit:
    """Put the sweeps of the search for topics in front of the fit's own history."""
    assert settings.inference.earlier is not None
    changes = [*settings.inference.earlier.history.change, *fit.history.change]
    return replace(fit, history=History(changes, fit.history.converged))


def _of_topics_in_use(fit: TopicFit, is_used: np.ndarray, n_named: int) -> TopicFit:
    """Keep the named topics in their order, and then the others in use, from the largest down."""
    unnamed = n_named + np.argsort(-fit.topic_sizes[n_named:], kind="stable")
    kept = np.r_[:n_named, unnamed[is_used[unnamed]]]
    alpha, sizes = np.broadcast_to(fit.priors.doc_topic, len(is_used)), fit.topic_sizes[kept]
    return replace(
        fit,
        priors=Priors(len(kept), alpha[kept], fit.priors.topic_word),
        topic_names=[
            *fit.topic_names[:n_named],
            *(f"topic_{k}" for k in range(n_named, len(kept))),
        ],
        topic_word=fit.topic_word[kept],
        topic_sizes=sizes,
        topic_shares=sizes / sizes.sum(),
    )
