"""The sampler against the enumerated posterior of a tiny corpus."""

import numpy as np
import pytest
from corpora import atoms_of
from enumeration import World, log_lda
from scipy.special import softmax

from regbayes.constraints.batching import batched
from regbayes.constraints.compiler import Compiler
from regbayes.constraints.contract import Layout
from regbayes.constraints.weights import FixedWeight
from regbayes.inference.gibbs import Gibbs
from regbayes.inference.state import Priors, State
from regbayes.runtime.threads import Threads

K, ALPHA, BETA, N_BATCHES, BATCH = 2, 0.5, 0.4, 25, 100


def moments(topics):
    """Each token's topic, and whether each two tokens agree."""
    first, second = np.triu_indices(topics.shape[1], 1)
    return np.hstack([topics, topics[:, first] == topics[:, second]])


@pytest.mark.parametrize(
    "statements",
    [
        "",
        "seed: cat -> a",
        "cannot_link: cat, dog",
        "exclusion: a, b\nseed: dog -> b",
        "rule: forall i, j, k: before(i, j) and before(j, k) and topic(i, a) and topic(k, a) "
        "-> topic(j, b)",
    ],
)
def test_the_chain_has_the_enumerated_posterior(statements):
    codebook, atoms = atoms_of(["cat dog cat", "dog vet"], f"topics a, b\n{statements}")
    corpus, world = atoms.corpus, World(atoms.corpus, codebook, K)
    plain = log_lda(corpus, world.assignments, (K, ALPHA, BETA))
    log_p, rules = plain.copy(), []
    for claim in codebook.claims:
        formula, weight = codebook.formula_of(claim), FixedWeight(0.8, value=1.5)
        rules.append(Compiler(codebook, atoms, K).compile("r", formula, weight))
        held, premises = world.counts(formula)
        log_p += weight.per_grounding * (held - 0.8 * premises)

    constraints = batched(rules)
    layout = Layout(corpus, constraints, all_private=True)
    sampler = Gibbs(State(layout, Priors(K, ALPHA, BETA), Threads()), 1, np.random.default_rng(0))
    sampler.start([])
    (posterior,) = sampler.state.posteriors()
    draws = []
    for _ in range(N_BATCHES * BATCH):
        sampler.sweep_shard(posterior, constraints)
        draws.append(sampler.topic[posterior.shard.token_cell])

    batches = moments(np.array(draws)).reshape(N_BATCHES, BATCH, -1).mean(axis=1)
    error = batches.std(axis=0, ddof=1) / np.sqrt(N_BATCHES)

    def largest_z(logs):
        return np.abs(
            (batches.mean(axis=0) - softmax(logs) @ moments(world.assignments)) / error
        ).max()

    assert largest_z(log_p) < 4
    assert largest_z(plain if rules else 0 * plain) > 4  # the test can tell a wrong chain
