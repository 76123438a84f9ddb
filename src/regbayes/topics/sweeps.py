"""The sweeps of a fit whose corpus is in memory."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from regbayes.constraints.batching import batched
from regbayes.constraints.contract import Layout
from regbayes.constraints.rule import CompiledRule
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.heads.head import is_supervised
from regbayes.inference.cvb0 import CVB0
from regbayes.inference.gibbs import Gibbs
from regbayes.inference.loop import Algorithm, run
from regbayes.inference.mirror import MirrorDescent
from regbayes.inference.state import State
from regbayes.runtime import parameters
from regbayes.runtime.memory import release_memory
from regbayes.runtime.progress import Progress
from regbayes.runtime.threads import Threads
from regbayes.screening.vocabulary import ModelInput, choose_vocabulary
from regbayes.topics.compiled_codebook import Plan
from regbayes.topics.labels import Supervision
from regbayes.topics.settings import Inference, TopicSettings
from regbayes.topics.sizes import check_topic_words, n_shards, psi_form
from regbayes.topics.summary import Outcome
from regbayes.topics.warm_start import start_from


class Sweeps:
    """The sweeps over a corpus in memory. Making it chooses the vocabulary and checks its size."""

    weights = 1.0

    def __init__(
        self, corpus: PreparedCorpus, settings: TopicSettings, hand: pd.DataFrame | None = None
    ) -> None:
        self.corpus, self.hand, self.whole_tokens = corpus, hand, corpus.tokens
        self.rows = choose_vocabulary(
            corpus, settings.codebook, settings.vocabulary, settings.predicates
        )
        self.adopt(settings)

    def adopt(self, settings: TopicSettings) -> None:
        """Take the number of topics, and how to find them, from these settings."""
        self._inference, n_topics = settings.inference, settings.priors.n_topics
        modelled = self.rows.atoms.corpus
        n_tokens = len(modelled.modelled)
        self._form = psi_form(n_topics, n_tokens) if self._inference.method == "cvb0" else "floats"
        check_topic_words(n_topics, modelled.n_words)

    def run(
        self, plan: Plan, supervision: Supervision | None, threads: Threads, progress: Progress
    ) -> Outcome:
        """Sweep until the fit settles. Mutates the plan's rules, and the head."""
        how, corpus, priors = self._inference, plan.atoms.corpus, plan.priors
        heads = [supervision.attach(corpus, priors.n_topics)] if supervision else []
        progress.stage(f"Fitting {priors.n_topics} topics to {corpus.lengths.sum():,.0f} tokens")
        constraints = batched([*plan.compiled.enforced, *heads])
        random = parameters.generator(how.random_state)
        start = start_from(how.earlier, plan, random) if how.earlier else None
        n_pieces = shards_for(self.rows, how, priors.n_topics, bool(heads), plan.compiled.enforced)
        layout = Layout(corpus, constraints, n_shards=n_pieces, all_private=how.method != "cvb0")
        release_memory()
        state = State(layout, priors, threads, self._form)
        algorithm: Algorithm
        match how.method:
            case "cvb0":
                algorithm = CVB0(state, random, start, is_supervised(constraints))
            case "gibbs":
                algorithm = Gibbs(state, how.max_iter, random)
            case "mirror_descent":
                algorithm = MirrorDescent(state, how.n_gibbs_iter, how.n_inner_iter, random)
        on_sweep = progress.sweeps(how.max_iter, how.tol)
        history = run(algorithm, constraints, how.max_iter, how.tol, on_sweep)
        return Outcome(state.word_topic, history, lambda: state)


def shards_for(
    rows: ModelInput,
    inference: Inference,
    n_topics: int,
    is_one_piece: bool,
    rules: Sequence[CompiledRule] = (),
) -> int:
    """Choose the number of shards, from the corpus and never from the memory that is free."""
    if inference.method != "cvb0" or is_one_piece or not all(x.is_local for x in rules):
        return 1
    return n_shards(n_topics, rows.atoms.corpus.n_documents)
