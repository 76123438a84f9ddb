"""Start a fit from an earlier model, so that a changed codebook moves only what it must."""

from __future__ import annotations

import numpy as np

from regbayes._types import Floats, Ints
from regbayes.corpus.corpus import Corpus
from regbayes.inference.cvb0 import Start
from regbayes.screening.coverage import seed_tokens
from regbayes.topics.compiled_codebook import CompiledCodebook, Plan
from regbayes.topics.fit import TopicFit

_GROWN_UP = 1000  # sweeps, by which no weight still waits or holds a firm focus
_LEAST_SEEDS = 0.4  # of a new concept's seeds, which a topic must hold to become that concept


def start_from(earlier: TopicFit, plan: Plan, random: np.random.Generator) -> Start:
    """Make the starting topics from an earlier fit, and give unchanged rules their old weights."""
    corpus, n_topics = plan.atoms.corpus, plan.priors.n_topics
    column = {word: v for v, word in enumerate(earlier.vocabulary.words)}
    source = np.array([column.get(word, -1) for word in plan.vocabulary.words])
    overall = _word_shares(corpus, np.ones(corpus.n_documents))
    before = np.where(source >= 0, earlier.topic_word[:, source], overall)

    seeds = _seeds_by_topic(plan.compiled)
    sources = _predecessors(earlier, before, plan.compiled, seeds, n_topics)
    topics = overall * random.lognormal(0, 1, (n_topics, corpus.n_words))
    for k in range(n_topics):
        if k in sources:
            topics[k] = before[sources[k]]
        elif len(seeds.get(k, ())):
            held = np.bincount(corpus.tokens.document[seeds[k]], minlength=corpus.n_documents)
            topics[k] = _word_shares(corpus, held / np.maximum(corpus.lengths, 1))
    if earlier.history.converged is not None:  # a baseline's weights mean something else
        _resume_weights(earlier, plan.compiled)
    return Start.warm(topics / topics.sum(axis=1, keepdims=True))


def _predecessors(
    earlier: TopicFit,
    before: Floats,
    compiled: CompiledCodebook,
    seeds: dict[int, Ints],
    n_topics: int,
) -> dict[int, int]:
    """For each topic that goes on from an earlier one, that one's position.

    A named topic follows its name, or else its seeds. The others keep their positions where they
    can, and those that are displaced fill the gaps, the largest first.
    """
    names, old_names = compiled.codebook.topics, earlier.topic_names
    sources = {k: old_names.index(name) for k, name in enumerate(names) if name in old_names}
    for k in (k for k in seeds if k not in sources and len(seeds[k])):
        mass = before[:, compiled.atoms.corpus.words(seeds[k])] * earlier.topic_shares[:, None]
        held = (mass / mass.sum(axis=0)).mean(axis=1)
        held[list(sources.values())] = 0
        if held.max() > _LEAST_SEEDS:
            sources[k] = int(held.argmax())
    spare = [k for k in range(n_topics) if k not in sources and not len(seeds.get(k, ()))]
    left = [k for k in np.argsort(-earlier.topic_shares).tolist() if k not in sources.values()]
    left = left[: len(spare)]
    sources.update({k: k for k in spare if k in left})
    gaps, displaced = [k for k in spare if k not in left], [k for k in left if k not in spare]
    return sources | dict(zip(gaps, displaced, strict=False))


def _seeds_by_topic(compiled: CompiledCodebook) -> dict[int, Ints]:
    codebook, atoms = compiled.codebook, compiled.atoms
    return {
        k: seed_tokens(concept, codebook, atoms)
        for _, concept in compiled.concepts
        for k in codebook.positions(concept.name)
    }


def _resume_weights(earlier: TopicFit, compiled: CompiledCodebook) -> None:
    """Restore the weights of the statements that are unchanged and were in force."""
    verdicts, claims = earlier.verdicts, earlier.codebook.claims
    enforced = set(verdicts.rule[verdicts.status.isin(["held", "strained"])])
    unchanged = enforced & {x.name for x in compiled.codebook.claims if x in claims}
    saved = {(x.name, x.formula): x.weight for x in earlier.rules}
    for name, formula, rule in compiled.in_fit:
        if name in unchanged:
            rule.weight.value, rule.weight.age = saved.get((name, formula), 0.0), _GROWN_UP


def _word_shares(corpus: Corpus, document_weight: Floats) -> Floats:
    counts = document_weight @ corpus.counts_by_word
    return (counts + 1e-6 * counts.mean()) / counts.sum()
