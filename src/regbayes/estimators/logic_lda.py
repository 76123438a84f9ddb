"""LDA, LogicLDA and Robust LogicLDA."""

from __future__ import annotations

from copy import copy
from dataclasses import replace
from typing import Any, Self

from sklearn.utils.metaestimators import available_if

from regbayes.estimators.estimator import TopicEstimator
from regbayes.estimators.logic_model import OF_ONE_RUN, LogicModel
from regbayes.runtime import parameters
from regbayes.topics.updating import updated


class LogicLDA(TopicEstimator, LogicModel):
    """Topics that follow a codebook: Robust RegBayes for LDA (Mei, Zhu and Zhu 2014).

    It finds the distribution nearest to LDA's posterior under which each rule holds in the
    believed share of its cases, and learns the weight that each rule needs for that.

    >>> texts = ["cat dog vet", "dog leash cat", "bank loan cash", "cash debt bank"] * 5
    >>> model = LogicLDA(2, rules={"pets": "cat", "money": "bank"}, random_state=0).fit(texts)
    >>> model.code(["Dog, VET!"]).documents.top_concept[0]
    'pets'

    Args:
        n_components: the number of topics. By default `named + max(5, ceil(0.6 * named))`, or 20
            with no named topic. "auto" learns it, up to 100 unnamed topics, and learns the
            two priors with it.
        rules: rule text, the path of a rule file, a mapping of concepts to words, a list of
            statements, or a `Codebook`. With none, the model is plain LDA.
        robust: set aside the rules that their raters or the corpus do not support.
        beliefs: raters' beliefs, which replace those written in the rules: a table or its path,
            a mapping of rules to lists or to mappings by rater, or a list of such sources.
        inference: "cvb0", or "gibbs" for the sampler, which runs all `max_iter` sweeps.
        doc_topic_prior: alpha, or one value per topic; 0.1 by default.
        topic_word_prior: beta; 0.01 by default.
        rule_penalty: the paper's C, a bound on a rule's weight summed over its groundings.
            None is no bound, and 0 measures the rules without enforcing them.
        rule_tolerance: the paper's epsilon, how far a rule may stay from its belief.
        max_iter: the most sweeps. Reaching it gives a `ConvergenceWarning`.
        tol: stop once a sweep moves less than this share of the tokens and the weights settle.
        text_column: when X is a DataFrame, its column of text, or a list of columns to join.
        language: whose stop words to leave out: an ISO 639-1 code, "auto" or "none".
        stop_words: more stop words, as a list or the path of a file.
        non_answers: texts such as "N/A" that count as blank, as a list or the path of a file. They
            replace the usual ones, for which the entry "default" stands.
        min_count: leave out rarer words. By default 1, 2 or 4, by the corpus's size; 0 also
            keeps numbers and lone letters.
        stem: count the forms of a word as one, by the language's Snowball stemmer.
        paragraphs: model each paragraph as a document, and add the results back up to the rows.
        tokenizer: a function from a text to its words, in place of the built-in one.
        tagger: for rules that read tags in untagged text: "auto" (English), or a function from a
            sentence's words to their tags.
        predicates: maps names that rules use to functions of tokens. A token has `word`, `tag`,
            `position`, `sentence` and `meta`.
        encoder: a sentence encoder for `code`, as in `Coder`. None codes from words alone.
        warm_start: begin from the topics and weights of an earlier model: the model, its file or
            its run's folder, or True for this estimator's own last fit.
        checkpoint: a file in which the fit is kept every minute, and from which it goes on after
            a kill. It is removed at the end. The corpus is then streamed, as with `Batches`.
        client: a Dask `Client`, or its scheduler's address, on whose workers to fit.
        random_state: an integer makes the fit repeatable, bit for bit at any `n_jobs`.
        n_jobs: threads; -1 is every core.
        verbose: show progress on standard error.

    Attributes:
        components_: topics by words; each row sums to 1.
        vocabulary_: maps a word to its column.
        topic_names_: named topics first, then `topic_N`.
        topics_: the table of topics.csv.
        rules_: the table of rules.csv.
        codebook_: the `Codebook` that was used.
        n_components_, doc_topic_prior_, topic_word_prior_, language_: the values that were used.
        made_with_: a sentence that names the encoder behind the codes, or says "words alone".
        n_iter_, converged_: the number of sweeps, and whether they were enough.
    """

    @available_if(lambda self: not self.__sklearn_tags__().target_tags.required)
    def partial_fit(
        self, X: Any, y: Any = None, *, metadata: Any = None, vocabulary: Any = None
    ) -> Self:
        """Learn from one more batch, and forget its documents.

        The first call is `fit`, and settles the vocabulary, the verdicts, the weights and the
        coder. Later ones move only the topics. Where the whole corpus is at hand, `fit` on
        `Batches` does better.
        """
        if not hasattr(self, "fit_"):
            return self.fit(X, metadata=metadata, vocabulary=vocabulary)
        self._check_parameters()
        atoms = self._observe(X, metadata, vocabulary)
        with parameters.threads(self.n_jobs) as threads:
            topics = updated(self.fit_.topics, atoms, self.max_iter, self.tol, threads)
        self._publish(replace(self.fit_, topics=topics))
        return self

    def __sklearn_clone__(self) -> Self:
        """Clone, but share the client, which cannot be copied, and the model to start from."""
        bare = copy(self).set_params(**dict.fromkeys(OF_ONE_RUN))
        twin = super(LogicLDA, bare).__sklearn_clone__()
        return twin.set_params(**{name: getattr(self, name) for name in OF_ONE_RUN})
