"""The sweeps of a fit whose corpus waits on disk, in this process or on a cluster."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial

import numpy as np
import pandas as pd

from regbayes._types import Floats, Ints
from regbayes.constraints.batching import batched
from regbayes.constraints.contract import Constraint, Layout
from regbayes.constraints.witnesses import WitnessBatch, WitnessRule
from regbayes.corpus.on_disk import DiskCorpus
from regbayes.heads.head import is_supervised
from regbayes.heads.pooled import PooledHead
from regbayes.inference.cluster import ClusterWorkers
from regbayes.inference.cvb0 import CVB0, Start
from regbayes.inference.loop import run, settle
from regbayes.inference.parts import Part, Worker
from regbayes.inference.pooled import LocalWorker, Pooled, Workers
from regbayes.inference.state import State, topics_of
from regbayes.logic.printer import show_formula
from regbayes.runtime import parameters
from regbayes.runtime.progress import Progress
from regbayes.runtime.threads import Threads
from regbayes.screening.vocabulary import choose_vocabulary
from regbayes.topics.compiled_codebook import CompiledCodebook, Plan
from regbayes.topics.labels import Labels, Supervision, by_document
from regbayes.topics.settings import TopicSettings
from regbayes.topics.sizes import check_size, part_size, psi_bytes, psi_form
from regbayes.topics.streaming.checkpoint import Checkpoint
from regbayes.topics.streaming.parts import PartBuilder, RuleTemplate
from regbayes.topics.streaming.sample import draw_sample, terms_of
from regbayes.topics.summary import Outcome
from regbayes.topics.warm_start import start_from

_SAMPLES_IN_CORPUS = 4  # a corpus this many times its sample is first fitted on the sample alone
_MOST_SWEEPS_ON_SAMPLE = 100
_SETTLING_SWEEPS = 10


@contextmanager
def streamed(
    corpus: DiskCorpus,
    settings: TopicSettings,
    labels: Labels,
    threads: Threads,
    progress: Progress,
) -> Iterator[StreamedSweeps]:
    """Open the checkpoint and the workers, then read the corpus. A finished fit needs neither."""
    checkpoint, client = Checkpoint(settings.inference.checkpoint), settings.inference.client
    workers: Workers = (
        LocalWorker(Worker(checkpoint.folder, threads))
        if client is None
        else ClusterWorkers(client)
    )
    with closing(workers):
        for n_rows in corpus.read():
            progress.stage(f"Read {n_rows:,} documents", announce=False)
        labels.check_size(len(corpus))
        yield StreamedSweeps(corpus, settings, labels.hand, workers, checkpoint)
    checkpoint.remove()


class StreamedSweeps:
    """Sweeps a corpus one part at a time. The rules are compiled on `rows`, a sample in memory."""

    def __init__(
        self,
        corpus: DiskCorpus,
        settings: TopicSettings,
        hand: pd.DataFrame | None,
        workers: Workers,
        checkpoint: Checkpoint,
    ) -> None:
        self._corpus, self._workers, self._checkpoint = corpus, workers, checkpoint
        self._predicates, codebook = settings.predicates, settings.codebook
        whole = choose_vocabulary(corpus.word_counts(), codebook, settings.vocabulary)
        n_topics, words = settings.priors.n_topics, whole.atoms.corpus
        self._n_tokens = float(words.lengths.sum())
        self.adopt(settings)
        in_hand = psi_bytes(n_topics, min(self._n_tokens, self._size.tokens), self._form)
        check_size(n_topics, words.n_words, min(len(corpus), self._size.rows), in_hand)

        self.whole_tokens = words.tokens
        for term in terms_of(codebook):  # so that wildcards stand for words of the whole corpus
            whole.atoms.matcher.match(term)
        observe = partial(whole.vocabulary.observe, predicates=settings.predicates)
        self._sample = draw_sample(corpus, observe, codebook, n_topics, self._size)
        self.hand = hand
        if hand is not None:
            self._sample = self._sample.including(hand.index.to_numpy())
            self.hand = hand.set_axis(np.searchsorted(self._sample.rows, hand.index))
        self.corpus = corpus.take(self._sample.rows)
        self.rows = whole._replace(atoms=whole.vocabulary.observe(self.corpus, settings.predicates))
        self.weights = 1.0 * self._sample.is_random[self.rows.atoms.tokens.document_row]

    def adopt(self, settings: TopicSettings) -> None:
        """Take the number of topics, and how to find them, from these settings."""
        self._priors, self._how = settings.priors, settings.inference
        n_topics = settings.priors.n_topics
        self._form, self._size = psi_form(n_topics, self._n_tokens), part_size(n_topics)

    def run(
        self, plan: Plan, supervision: Supervision | None, threads: Threads, progress: Progress
    ) -> Outcome:
        """Sweep until the fit settles. Mutates the plan's rules, and the head."""
        how, checkpoint, n_rows = self._how, self._checkpoint, len(self._corpus)
        self._supervision, random = supervision, parameters.generator(how.random_state)
        start = start_from(how.earlier, plan, random) if how.earlier else None
        builder = self._part_builder(plan, random)
        heads = self._heads()
        constraints = [*batched(plan.compiled.enforced), *heads]
        kept: list[Constraint] = [  # as a checkpoint lists them
            *(x for x in plan.compiled.enforced if not isinstance(x, WitnessRule)),
            *(x for x in constraints if isinstance(x, WitnessBatch) or x in heads),
        ]
        shape, done = (len(plan.vocabulary.words), self._priors.n_topics), list[float]()
        if resumed := checkpoint.resume(self._digest(builder), kept, shape):
            start = Start.warm(topics_of(resumed.counts, self._priors))
            done = resumed.changes[: how.max_iter - 1]
            progress.stage(f"Going on from sweep {len(done)}, as {checkpoint.path} has it")
        elif start is None and _SAMPLES_IN_CORPUS * len(self._sample.rows) < n_rows:
            start, done = self._fit_sample(constraints, random, threads, progress)
        start = start or Start.cold(*shape, random)

        ranges = list(self._corpus.ranges(*self._size, self._workers.size))
        progress.stage(f"Laying out {len(ranges)} parts", announce=False)
        self._workers.add(len(ranges), lambda key: self._maker(builder, key, ranges[key]))
        kind = self._form, builder.is_supervised
        algorithm = Pooled(self._workers, constraints, self._priors, start, *kind)
        progress.stage(f"Fitting {shape[1]} topics to {self._n_tokens:,.0f} tokens")
        show, changes = progress.sweeps(how.max_iter, how.tol), list(done)

        def on_sweep(sweep: int, change: float) -> None:
            changes.append(change)
            checkpoint.keep(algorithm.counts[:, : shape[1]], kept, changes)
            show(sweep, change)

        history = run(algorithm, constraints, how.max_iter, how.tol, on_sweep, done)
        state = partial(self._sample_state, plan.compiled, algorithm.counts, threads)
        return Outcome(algorithm.counts, history, state, len(self._sample.rows) < n_rows)

    def _sample_state(self, compiled: CompiledCodebook, counts: Floats, threads: Threads) -> State:
        """The sample's posterior under the finished fit."""
        rules, topic_word = batched(compiled.enforced), topics_of(counts, self._priors)
        state = self._state(rules, threads)
        algorithm = CVB0(state, np.random.default_rng(0), Start.warm(topic_word))
        algorithm.start(rules)
        state.earlier = counts - state.word_topic
        state.set_counts(state.word_topic)
        settle(algorithm, rules, _SETTLING_SWEEPS, tol=0)
        return state

    def _part_builder(self, plan: Plan, random: np.random.Generator) -> PartBuilder:
        compiled, templates = plan.compiled, []
        for name, formula, rule in compiled.in_fit:
            if not rule.is_local:
                raise compiled.codebook.error(
                    f"The rule '{name}' looks across documents, so it needs the whole corpus in "
                    "memory (--no-stream), and no cluster. Or keep it to same_document.",
                    name,
                )
            templates.append(
                RuleTemplate(name, formula, rule.weight, rule.saved_sums(), type(rule))
            )
        supervision = self._supervision
        return PartBuilder(
            plan.vocabulary,
            self._predicates,
            compiled.codebook,
            templates,
            self._priors,
            self._form,
            is_supervised=supervision is not None and bool(supervision.targets.cost.any()),
            is_gaussian=supervision is not None and supervision.is_gaussian,
            seed=int(random.integers(2**63)),
        )

    def _heads(self) -> list[Constraint]:
        if (supervision := self._supervision) is None:
            return []
        corpus = self.rows.atoms.corpus
        own = by_document(supervision.targets.of_rows(self._sample.rows), corpus)
        n_topics = self._priors.n_topics
        supervision.head = PooledHead(own, corpus.lengths, n_topics, supervision.is_gaussian)
        return [supervision.head]

    def _maker(self, builder: PartBuilder, key: int, rows: Ints) -> Callable[[], Part | None]:
        targets = self._supervision.targets.of_rows(rows) if self._supervision else None
        return partial(builder.make, key, self._corpus.later(rows), targets)

    def _state(self, constraints: Sequence[Constraint], threads: Threads) -> State:
        layout = Layout(self.rows.atoms.corpus, constraints)
        return State(layout, self._priors, threads, self._form)

    def _fit_sample(
        self,
        constraints: Sequence[Constraint],
        random: np.random.Generator,
        threads: Threads,
        progress: Progress,
    ) -> tuple[Start | None, list[float]]:
        """Fit topics to the sample first, which is far cheaper, as a start for the whole corpus."""
        n_sweeps = min(self._how.max_iter // 2, _MOST_SWEEPS_ON_SAMPLE)
        if not n_sweeps or not len(self.rows.atoms.corpus.modelled):
            return None, []
        progress.stage(f"Starting on a sample of {len(self._sample.rows):,} documents")
        state = self._state(constraints, threads)
        algorithm = CVB0(state, random, is_supervised=is_supervised(constraints))
        show = progress.sweeps(n_sweeps, self._how.tol)
        history = run(algorithm, constraints, n_sweeps, self._how.tol, show)
        return Start.warm(state.topic_word()), history.change

    def _digest(self, builder: PartBuilder) -> str:
        """A digest of all that a checkpoint's numbers depend on."""
        rules = [
            (show_formula(x.formula), x.weight.belief, x.weight.bound, x.weight.penalty)
            for x in builder.rules
        ]
        settings = builder.vocabulary.words, rules, self._priors, builder.is_gaussian
        digest = hashlib.sha256(repr(settings).encode("utf-8", "replace"))
        labels = self._supervision.targets if self._supervision else ()
        for array in (self._corpus.row_lengths, self.rows.atoms.corpus.lengths, *labels):
            digest.update(np.asarray(array).tobytes())
        return digest.hexdigest()
