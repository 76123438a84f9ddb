"""Small made-up corpora, and shortcuts for fitting them."""

import warnings

import numpy as np

from regbayes import LogicLDA, RegBayesWarning
from regbayes.corpus.inputs import read_documents
from regbayes.logic.codebook import Codebook
from regbayes.screening.vocabulary import VocabularyOptions, choose_vocabulary

PETS = ["cat", "dog", "vet", "leash", "fur"]
MONEY = ["bank", "loan", "cash", "debt", "rate"]
RULES = "concept pets: cat\nconcept money: bank\n"


def two_themes(n_each=20, length=12, seed=0):
    """Documents about pets, then as many about money."""
    random = np.random.default_rng(seed)
    return [
        " ".join(random.choice(words, length)) for words in (PETS, MONEY) for _ in range(n_each)
    ]


def planted(n_documents=400, n_topics=5, words_each=30, length=60, mixing=0.1, seed=0):
    """Texts drawn from LDA, and its topics. Word `t2w7` belongs to topic 2, and rank 7 there."""
    random = np.random.default_rng(seed)
    words = np.array([f"t{k}w{v}" for k in range(n_topics) for v in range(words_each)])
    zipf = 1 / np.arange(2, words_each + 2)
    topics = np.kron(np.eye(n_topics), zipf / zipf.sum())
    shares = random.dirichlet(np.full(n_topics, mixing), n_documents)
    texts = [" ".join(random.choice(words, length, p=p)) for p in shares @ topics]
    return texts, words, topics, shares


def fit(texts, rules=RULES, n_components=None, metadata=None, **parameters):
    """A seeded fit. Warnings about rules are dropped: tests read the verdicts."""
    model = LogicLDA(n_components, rules=rules, **{"random_state": 0, **parameters})
    with warnings.catch_warnings(action="ignore", category=RegBayesWarning):
        return model.fit(texts, metadata=metadata)


def verdict(model, name):
    return model.rules_.set_index("rule").loc[name]


def top_words(model, topic, n=5):
    return set(model.topics_.set_index("topic").words[topic].split()[:n])


def atoms_of(texts, rules="", metadata=None, **options):
    """The corpus as a fit would see it, with every word but "the" modelled."""
    codebook = Codebook(rules)
    documents = read_documents(texts, metadata, **options)
    return codebook, choose_vocabulary(
        documents, codebook, VocabularyOptions("none", ["the"], 1)
    ).atoms
