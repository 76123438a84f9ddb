"""The steps of a topic fit: choose the words, compile and screen the rules, sweep, summarise."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from regbayes._types import Ints
from regbayes.constraints.rule import CompiledRule
from regbayes.corpus.encoders import Encoder
from regbayes.corpus.on_disk import DiskCorpus
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.runtime.memory import release_memory
from regbayes.runtime.progress import Progress
from regbayes.runtime.threads import Threads
from regbayes.topics.compiled_codebook import CompiledCodebook, Plan
from regbayes.topics.fit import TopicFit
from regbayes.topics.labels import Labels
from regbayes.topics.memory_need import check_memory
from regbayes.topics.settings import TopicSettings
from regbayes.topics.shape import shape_of, with_residual, with_rules
from regbayes.topics.streaming.sweeps import StreamedSweeps, streamed
from regbayes.topics.summary import summarise
from regbayes.topics.sweeps import Sweeps, shards_for
from regbayes.topics.topic_search import search_topics, with_search


@dataclass(frozen=True)
class TopicFitting:
    """A topic fit in two steps, between which the coder can refuse a codebook before any sweep."""

    corpus: PreparedCorpus | DiskCorpus
    sweeps: Sweeps | StreamedSweeps
    settings: TopicSettings
    labels: Labels
    encoder: Encoder | None
    threads: Threads
    progress: Progress

    def plan(self, scored: Ints | None) -> Plan:
        """Compile and screen the rules, if there is room to fit and to score the rows `scored`."""
        rows, has_vectors = self.sweeps.rows, self.encoder is not None
        shape = shape_of(self.corpus, rows, self.settings, scored, has_vectors, self._n_shards())
        check_memory(shape := with_residual(shape, self.labels.supervision), self.progress)
        plan = self._planned(self.settings)
        check_memory(with_rules(shape, plan, self._n_shards(plan.compiled.enforced)), self.progress)
        return plan

    def run(self, plan: Plan) -> tuple[TopicFit, Plan]:
        """Fit the topics, still without their shares, and also return the final plan."""
        settings, threads, progress = self.settings, self.threads, self.progress
        if settings.learns_topics:
            self.sweeps.adopt(settings := search_topics(plan, settings, threads, progress))
            plan = self._planned(settings)
        fit = summarise(
            plan, settings, self.sweeps.run(plan, self.labels.supervision, threads, progress)
        )
        release_memory()
        return with_search(fit, settings) if settings.learns_topics else fit, plan

    def _planned(self, settings: TopicSettings) -> Plan:
        rows, priors, screens = self.sweeps.rows, settings.priors, (self.sweeps.hand, self.encoder)
        compiled = CompiledCodebook(
            settings.codebook, rows, priors.n_topics, settings.rules, self.threads, *screens
        )
        return Plan(*rows, compiled, priors)

    def _n_shards(self, rules: Sequence[CompiledRule] = ()) -> int:
        is_one_piece = isinstance(self.corpus, DiskCorpus) or self.labels.supervision is not None
        how, n_topics = self.settings.inference, self.settings.priors.n_topics
        return shards_for(self.sweeps.rows, how, n_topics, is_one_piece, rules)


def plan_fit(corpus: PreparedCorpus, settings: TopicSettings) -> Plan:
    """Choose the vocabulary and compile the rules, without the screening that needs a pilot fit."""
    rows, priors = Sweeps(corpus, settings).rows, settings.priors
    compiled = CompiledCodebook(settings.codebook, rows, priors.n_topics, settings.rules)
    return Plan(*rows, compiled, priors)


@contextmanager
def sweeps_over(
    corpus: PreparedCorpus | DiskCorpus,
    settings: TopicSettings,
    labels: Labels,
    threads: Threads,
    progress: Progress,
) -> Iterator[Sweeps | StreamedSweeps]:
    if isinstance(corpus, DiskCorpus):
        with streamed(corpus, settings, labels, threads, progress) as sweeps:
            yield sweeps
    else:
        labels.check_size(len(corpus))
        yield Sweeps(corpus, settings, labels.hand)
