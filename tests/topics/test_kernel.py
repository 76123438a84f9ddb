"""The compiled sweep against plain NumPy, and the contract around it."""

import math
from itertools import product

import numpy as np
import pytest
from corpora import RULES, atoms_of, fit, planted, two_themes
from sklearn.preprocessing import normalize

from regbayes.constraints.compiler import Compiler
from regbayes.constraints.contract import Constraint, Layout
from regbayes.constraints.weights import FixedWeight, Weight
from regbayes.corpus import shards
from regbayes.inference import kernels
from regbayes.inference.cvb0 import CVB0
from regbayes.inference.loop import run, totals_of
from regbayes.inference.potentials import gather
from regbayes.inference.state import Priors, State
from regbayes.runtime.threads import Threads

MIXED = 'topics a, b\nseed s: cat, loan -> a @ = 0.7\ndocseed d: half == "x" -> b @ = 0.6\n'
HALVES = {"half": list("xy") * 20}


def compiled(texts, rules, n_topics, weight, metadata=None):
    codebook, atoms = atoms_of(texts, rules, metadata)
    compiler = Compiler(codebook, atoms, n_topics)
    rules = [compiler.compile(x.name, codebook.formula_of(x), weight(x)) for x in codebook.claims]
    return atoms.corpus, rules


def started(corpus, constraints, priors, n_shards=1, form="floats", is_supervised=False):
    state = State(Layout(corpus, constraints, n_shards=n_shards), priors, Threads(), form)
    algorithm = CVB0(state, np.random.default_rng(0), is_supervised=is_supervised)
    algorithm.start(constraints)
    return algorithm


class PrivateNoise(Constraint):
    """Reaches every third token privately, as a new kind of constraint might."""

    private_width = 2

    def __init__(self, corpus):
        self.private = corpus.modelled[::3]

    def add_potentials(self, posterior, potentials):
        rows = posterior.shard.private[posterior.shard.cells_of(self.private)]
        potentials.private[rows, :2] += np.sin(self.private)[:, None] * [1, -2]

    def sums(self, posterior):
        return np.zeros(1)

    def update(self, total, sweep):
        pass


def numpy_sweep(shard, psi, log_potential, priors, n_words, relaxation=3.5, most_left_out=4):
    """CVB0 cell by cell. A block sees the topics' totals as they were when its diagonal began."""
    psi, (_, alpha, beta) = psi.copy(), priors
    by_document, by_word = (
        np.zeros((shard.n_documents, psi.shape[1])),
        np.zeros((n_words, psi.shape[1])),
    )
    np.add.at(by_document, shard.document, shard.count[:, None] * psi)
    np.add.at(by_word, shard.word, shard.count[:, None] * psi)
    for diagonal in shard.diagonals:
        at_diagonal = by_word.sum(axis=0)
        for block in diagonal:
            totals = at_diagonal.copy()
            for (first, last), stride in [(block.steered, 1), (block.plain, relaxation)]:
                n_streams = kernels.STREAMS if last - first >= kernels.FEWEST_STREAMED else 1
                n_steps = math.ceil((last - first) / n_streams)
                for step in range(n_steps):
                    i = np.arange(first + step, last, n_steps)
                    d, w, size = shard.document[i], shard.word[i], n_words * beta + totals
                    own = np.minimum(shard.count[i, None], most_left_out) * psi[i]
                    p = (alpha + by_document[d] - own) * (beta + by_word[w] - own) / size
                    p = normalize(p * np.exp(log_potential[i]), "l1")
                    p = np.maximum(psi[i] + stride * (p - psi[i]), kernels.LEAST_OF_TARGET * p)
                    change = shard.count[i, None] * (normalize(p, "l1") - psi[i])
                    psi[i] = normalize(p, "l1")
                    np.add.at(by_document, d, change)
                    np.add.at(by_word, w, change)
                    totals += change.sum(axis=0)
    return psi


@pytest.mark.parametrize(("n_topics", "cells_per_block"), [(3, 8192), (8, 8), (19, 8)])
def test_a_sweep_equals_plain_numpy(n_topics, cells_per_block, monkeypatch):
    monkeypatch.setattr(shards, "_CELLS_PER_BLOCK", cells_per_block)
    priors = Priors(n_topics, 0.1, 0.01)
    corpus, rules = compiled(
        two_themes(), MIXED, n_topics, lambda _: FixedWeight(1, value=2), HALVES
    )
    constraints = [*rules, PrivateNoise(corpus)]
    algorithm = started(corpus, constraints, priors)
    (posterior,) = algorithm.state.posteriors()
    shard, potentials = posterior.shard, gather(constraints, posterior)
    assert shard.side == (1 if cells_per_block > 8 else 4)
    logs = potentials.by_document[shard.document] + potentials.by_row[shard.row]

    for sweep in range(3):
        logs[:, :2] += 0.35 * 0.65**sweep * potentials.private[shard.private, :2]  # it is damped
        before = posterior.psi[:, :n_topics].astype(float)
        expected = numpy_sweep(shard, before, logs, priors, corpus.n_words)
        algorithm.sweep_shard(posterior, constraints)
        np.testing.assert_allclose(posterior.psi[:, :n_topics], expected, atol=1e-4)


@pytest.mark.parametrize(("is_supervised", "update"), [(False, (3.5, 4)), (True, (1, 1))])
def test_repeats_of_a_word_are_left_out_unless_the_fit_is_supervised(is_supervised, update):
    counts, priors = np.random.default_rng(0).poisson(3, (30, 12)), Priors(3, 0.1, 0.01)
    texts = [" ".join(f"word{w} " * n for w, n in enumerate(row)) for row in counts]
    corpus = atoms_of(texts)[1].corpus
    algorithm = started(corpus, [], priors, is_supervised=is_supervised)
    (posterior,) = algorithm.state.posteriors()
    before = posterior.psi[:, :3].astype(float)
    assert {1, 2, 4, 6} <= set(posterior.shard.count)
    expected = numpy_sweep(posterior.shard, before, 0 * before, priors, corpus.n_words, *update)
    algorithm.sweep_shard(posterior, [])
    np.testing.assert_allclose(posterior.psi[:, :3], expected, atol=1e-4)


def test_a_sweep_in_bytes_is_the_plain_numpy_one_rounded():
    priors = Priors(40, 0.1, 0.01)
    corpus, rules = compiled(
        planted()[0], "topics a\nseed s: t0w0 -> a", 40, lambda _: FixedWeight(1, value=2)
    )
    algorithm = started(corpus, rules, priors, form="bytes")
    (posterior,) = algorithm.state.posteriors()
    shard, logs = posterior.shard, gather(rules, posterior).by_row[posterior.shard.row]
    assert 0 < len(posterior.psi) < len(posterior.in_bytes)

    def psi():
        return np.vstack([posterior.psi, (posterior.in_bytes / 255) ** 2])

    expected = numpy_sweep(shard, psi(), logs, priors, corpus.n_words)
    algorithm.sweep_shard(posterior, rules)
    assert np.abs(np.sqrt(psi()) - np.sqrt(expected)).mean() < 0.5 / 255
    counts = np.zeros(posterior.by_document.shape)
    np.add.at(counts, shard.document, shard.count[:, None] * psi())
    np.testing.assert_allclose(posterior.by_document, counts, atol=1e-4)


def test_blocks_of_a_diagonal_share_no_document_or_word(monkeypatch):
    monkeypatch.setattr(shards, "_CELLS_PER_BLOCK", 16)
    corpus = atoms_of(planted()[0])[1].corpus
    (shard,) = shards.build_shards(corpus)
    assert shard.side == 8
    for diagonal, item in product(shard.diagonals, (shard.document, shard.word)):
        own = [set(item[slice(*block.plain)]) for block in diagonal]
        assert sum(map(len, own)) == len(set().union(*own)) > 0
    assert shard.count.sum() == len(corpus.modelled)


def test_sums_add_across_shards():
    corpus, rules = compiled(two_themes(), MIXED, 4, lambda _: FixedWeight(1, value=1), HALVES)
    states = [started(corpus, rules, Priors(4, 0.1, 0.01), n).state for n in (1, 3)]
    whole, parts = (totals_of(rules, state.posteriors()) for state in states)
    np.testing.assert_allclose(whole, parts, rtol=1e-6)


def test_a_fit_in_two_shards_finds_the_same_topics_and_meets_its_rules():
    rules = "topics a, b\nseed s: t0w0 -> a @ = 0.8\nseed t: t1w0, t1w1 -> b\n"
    topics = []
    for n_shards in (1, 2):
        corpus, constraints = compiled(
            planted()[0], rules, 5, lambda x: Weight(*x.beliefs or [1], bound=x.bound)
        )
        algorithm = started(corpus, constraints, Priors(5, 0.1, 0.01), n_shards)
        assert len(algorithm.state.layout.shards) == n_shards
        assert run(algorithm, constraints, 300, 1e-3).converged
        assert [x.weight.satisfaction for x in constraints] == pytest.approx([0.8, 1], abs=0.01)
        topics.append(algorithm.state.word_topic[:, :2] / algorithm.state.word_topic[:, :2].sum(0))
    assert np.abs(topics[0] - topics[1]).sum(axis=0).max() < 0.05


def test_threads_never_change_a_bit(monkeypatch):
    monkeypatch.setattr(shards, "_CELLS_PER_BLOCK", 64)
    texts = two_themes() * 50
    first, *others = (fit(texts, n_jobs=n) for n in (1, 2, 4))
    for other in others:
        np.testing.assert_array_equal(other.components_, first.components_)
        np.testing.assert_array_equal(other.transform(texts), first.transform(texts))
        assert other.rules_.equals(first.rules_)


def test_each_kernel_compiles_once():
    fit(two_themes(), RULES, 3).perplexity(two_themes())
    fit(np.arange(12).reshape(3, 4), None, 20)
    assert len(kernels.fold_in_documents.signatures) == 1
    for kernel, end in ((kernels.start_cells, None), (kernels.sweep_cells, -1)):  # but the width
        kinds_of_psi = [x[3].dtype.name for x in {x[:end] for x in kernel.signatures}]
        assert sorted(kinds_of_psi) in (["float32"], ["float32", "uint8"])


def test_threads_keep_the_order_and_pass_errors_on():
    with Threads(3) as threads:
        assert threads.map(lambda x: sum(threads.map(abs, [x, -x])), range(50)) == [
            *range(0, 100, 2)
        ]
        assert threads.map(abs, []) == []
        with pytest.raises(ZeroDivisionError):
            threads.map(lambda x: 1 / (x - 25), range(50))
