"""`n_components="auto"` on planted corpora, and on real ones beside fixed numbers and tomotopy."""

import warnings

import numpy as np
from common import CODEBOOKS, arguments, cpu_timed, read_set, show
from scipy import sparse

from regbayes import LogicLDA
from regbayes.inference.state import Priors
from regbayes.runtime.threads import Threads
from regbayes.topics.perplexity import completion_perplexity

PLANTED = {  # the words, their Dirichlet parameter, and the documents' number, length and parameter
    "distinct": (2000, 0.02, 2000, 80, 0.1),
    "overlapping": (1000, 0.1, 2000, 100, 0.1),
    "short": (2000, 0.01, 4000, 15, 0.05),
}


def planted(seed):
    lines = []
    for name, (n_words, beta, n_documents, length, alpha) in PLANTED.items():
        lines.append({"corpus": name})
        for n_topics in (5, 10, 20, 35, 50):
            random = np.random.default_rng([seed, n_topics])
            topics = random.dirichlet(np.full(n_words, beta), n_topics)
            chances = random.dirichlet(np.full(n_topics, alpha), n_documents) @ topics
            counts = sparse.csr_array(random.multinomial(length, chances))
            lines[-1][n_topics] = LogicLDA("auto", random_state=seed).fit(counts).n_components_
    show("Topics found, by topics planted", lines)


def counts_of(model, texts):
    return model.fit_.topics.observe(model.prepare(texts), None).corpus.counts


def tomotopy_hdp(train, test, n_sweeps):
    """Its topics in use, with their weights and its learned concentration as the prior."""
    import tomotopy

    model = tomotopy.HDPModel(initial_k=100, eta=0.01, seed=0)
    for row in range(train.shape[0]):
        own = slice(*train.indptr[row : row + 2])
        if len(words := np.repeat(train.indices[own], train.data[own].astype(int))):
            model.add_doc(list(map(str, words)))
    _, seconds = cpu_timed(lambda: model.train(n_sweeps, workers=1))
    live = [k for k in range(model.k) if model.is_live_topic(k)]
    topics = np.full((len(live), train.shape[1]), 1e-12)
    topics[:, list(map(int, model.used_vocabs))] = [model.get_topic_word_dist(k) for k in live]
    sizes = np.asarray(model.get_count_by_topics(), float)[live]
    priors = Priors(len(live), model.alpha * sizes / sizes.sum(), 0.01)
    perplexity = completion_perplexity(test, topics, priors, Threads())
    return {"topics": len(live), "perplexity": perplexity, "sweeps": n_sweeps, "seconds": seconds}


def real(data, name, sizes, n_peer_sweeps, with_rules):
    texts = read_set(data, name).text.sample(frac=1, random_state=0).tolist()
    test, train = texts[: len(texts) // 10], texts[len(texts) // 10 :]
    corpus, lines = LogicLDA().prepare(train), []
    LogicLDA("auto", random_state=0).fit(train[:1000])  # which compiles the kernels
    rules = CODEBOOKS / f"{name}.rules" if with_rules else None
    for n_topics in [*sizes, "auto"]:
        model = LogicLDA(n_topics, rules=rules, random_state=0, n_jobs=1)
        _, seconds = cpu_timed(model.fit, corpus)
        line = {
            "fit": n_topics,
            "topics": model.n_components_,
            "perplexity": model.perplexity(test),
        }
        line |= {"coherence": model.coherence(corpus).npmi.mean(), "sweeps": model.n_iter_}
        lines.append(line | {"seconds": seconds})
        if with_rules:
            lines[-1]["held"] = f"{(model.rules_.status == 'held').sum()} of {len(model.rules_)}"
    if n_peer_sweeps:
        peer = tomotopy_hdp(counts_of(model, train), counts_of(model, test), n_peer_sweeps)
        lines.append({"fit": "tomotopy's HDP", **peer})
    show(f"{name}{', with its rules' * with_rules}: CPU seconds on one thread", lines)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--sets", nargs="*", default=["newsgroups20", "ohsumed"])
    parser.add_argument("--topics", type=int, nargs="+", default=[25, 50, 100])
    parser.add_argument("--peer-sweeps", type=int, default=100, help="0 leaves tomotopy out")
    parser.add_argument("--rules", action="store_true", help="fit under each set's rules")
    parser.add_argument("--planted", type=int, nargs="*", default=[0], metavar="SEED")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for planted_seed in options.planted:
        planted(planted_seed)
    for set_name in options.sets:
        real(options.data, set_name, options.topics, options.peer_sweeps, options.rules)
