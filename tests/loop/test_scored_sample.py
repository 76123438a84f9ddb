import numpy as np
from corpora import two_themes

from regbayes import LogicLDA
from regbayes.analysis.scored_sample import draw_sample
from regbayes.estimators.base import scores_of


def test_a_words_topics_follow_bayes_rule_whichever_words_were_asked_for_before():
    texts = two_themes(10)
    model = LogicLDA(3, random_state=0).fit(texts)
    corpus = model.prepare(texts)
    sample = draw_sample(model, corpus, scores_of(model, corpus).coding())
    tokens, shares = sample.atoms.tokens, model.transform(texts)
    topic_word = model.components_ / model.components_.sum(axis=1, keepdims=True)
    modelled = sample.atoms.corpus.only_modelled(np.arange(len(tokens)))
    words = [model.vocabulary_[tokens.lexicon[v]] for v in tokens.word[modelled]]
    expected = shares[tokens.document[modelled]] * topic_word.T[words]
    expected /= expected.sum(axis=1, keepdims=True)
    assert len(set(expected.argmax(axis=1))) > 1

    for topic, some in enumerate([slice(5, None, 3), slice(None, None, 2), slice(None)]):
        found = sample.probability_of(topic, modelled[some])
        np.testing.assert_allclose(found, expected[some, topic], rtol=1e-4)
        assert (sample.likeliest_topics(modelled[some]) == expected[some].argmax(axis=1)).all()
