"""sCTRF: supervised topics whose prior follows each word's features and its neighbours."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from regbayes._types import Floats
from regbayes.corpus.corpus import Corpus
from regbayes.corpus.inputs import read_documents
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.corpus.reading import Reading
from regbayes.errors import RegBayesError
from regbayes.estimators.estimator import TextEstimator
from regbayes.estimators.indexed import indexed_like
from regbayes.estimators.predicting import contributions, score_labelled
from regbayes.heads.expected_loss import ExpectedLossHead
from regbayes.heads.expected_margin import ExpectedMarginHead
from regbayes.inference.chains import Chains
from regbayes.inference.random_field import Field, infer
from regbayes.logic.codebook import Codebook
from regbayes.runtime import parameters
from regbayes.runtime.progress import Progress
from regbayes.screening.vocabulary import Vocabulary, VocabularyOptions, choose_vocabulary
from regbayes.store.saveable import plain
from regbayes.store.saved import PROBABILITY, Archive
from regbayes.topics import storage
from regbayes.topics.features import build_chains
from regbayes.topics.field_training import first_field, train
from regbayes.topics.labels import by_document, number_targets
from regbayes.topics.settings import (
    MAX_TOPICS,
    checked_predicates,
    checked_priors,
    read_stop_words,
)


class CTRFRegressor(RegressorMixin, TextEstimator):
    """A reimplementation of the supervised conditional topic random field (Zhu and Xing 2010).

    Each document has its own weights on word features, and on neighbours sharing a topic. The
    paper estimates their means by likelihood; here they are fitted to predict y.

    Args:
        word_features: any of "pos" (nine parts of speech), "sentiment" (a negation flag, and two
            flags for each list of `lexicon`), and names of `predicates` that take one token.
        pair_features: "same_phrase", and names of `predicates` that take two neighbours.
        lexicon: maps kinds, such as "positive" and "negative", to their words.
        predicates: maps names to functions of tokens, which may return any number.
        head: "expected_loss" or "expected_margin", for the labels' pull on the topics. The last
            coefficients are fitted by ridge regression.
        C: the cost of a unit of loss; by default 256, or 64 under "expected_margin".
        topic_word_prior: beta; 0.3 by default.
        max_iter: rounds, all of which are run.

    The other arguments are those of `MedLDARegressor`.

    Attributes:
        components_, vocabulary_, topic_names_, coef_, intercept_: as in `MedLDARegressor`.
        word_weights_: the documents' mean weights, features by topics. They correct what the
            words already say, so do not read a weight's sign as the feature's effect on y.
        pair_weights_: the same for neighbours taking one topic.
        objective_: the free energy in each round, without the head's loss.
    """

    n_components: int
    word_features: Sequence[str]
    pair_features: Sequence[str]
    lexicon: Mapping[str, Sequence[str]] | None
    head: str
    C: float | None
    epsilon: float
    topic_word_prior: float | None
    max_iter: int

    def __init__(
        self,
        n_components: int = 20,
        *,
        word_features: Sequence[str] = ("sentiment",),
        pair_features: Sequence[str] = ("same_phrase",),
        lexicon: Mapping[str, Sequence[str]] | None = None,
        head: str = "expected_loss",
        C: float | None = None,
        epsilon: float = 0.1,
        topic_word_prior: float | None = None,
        max_iter: int = 30,
        text_column: Any = "text",
        language: str = "auto",
        stop_words: Any = None,
        min_count: int | None = None,
        tagger: Any = "auto",
        predicates: Any = None,
        random_state: Any = None,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        parameters.store(self, locals())

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        metadata: Any = None,
        vocabulary: Any = None,
    ) -> Self:
        """A row whose y is None or NaN helps only the topics."""
        n_topics = parameters.whole_number("n_components", self.n_components, 1, MAX_TOPICS)
        beta = 0.3 if self.topic_word_prior is None else self.topic_word_prior
        priors = checked_priors(n_topics, 1 / n_topics, beta)
        n_rounds = parameters.whole_number("max_iter", self.max_iter, 1)
        stop_words, random = (
            read_stop_words(self.stop_words),
            parameters.generator(self.random_state),
        )
        targets, y_mean, y_scale = number_targets(y, sample_weight)
        epsilon = parameters.number("epsilon", self.epsilon, 0, 1e9)
        is_margin = parameters.one_of("head", self.head, ["expected_loss", "expected_margin"])
        usual_cost = 64.0 if is_margin else 256.0
        C = parameters.number("C", usual_cost if self.C is None else self.C, 0, 1e9)
        documents = self._read(X, metadata, vocabulary, None, Reading())
        options = VocabularyOptions(self.language, stop_words, self.min_count)
        atoms, chosen, _ = choose_vocabulary(documents, Codebook(), options)
        corpus = atoms.corpus
        targets = by_document(targets, corpus)
        chains, word_names, pair_names = self._chains(corpus)
        problem = targets._replace(cost=C * targets.cost, margin=epsilon), corpus.lengths, n_topics
        head = ExpectedMarginHead(*problem, random) if is_margin else ExpectedLossHead(*problem)

        with parameters.threads(self.n_jobs) as threads, Progress(self.verbose) as progress:
            progress.stage(f"Fitting {n_topics} topics")
            field = first_field(corpus, chains, priors, threads, random)
            field, coefficients, objective = train(
                chains, field, head, targets, priors.topic_word, n_rounds, threads
            )

        self._header: dict[str, Any] = {
            "vocabulary": chosen.words,
            "ignored_columns": chosen.ignored_columns,
            "reading": documents.tokens.reading._asdict(),
            "word_features": word_names,
            "pair_features": pair_names,
            "variance": field.variance.tolist(),
            "intercept": y_mean,
            "objective": objective,
        }
        self._stop_words, self._reading = stop_words, documents.tokens.reading
        self._publish(field, y_scale * coefficients)
        return self

    def transform(self, X: Any, *, metadata: Any = None, vocabulary: Any = None) -> Floats:
        """Each document's topic shares, inferred without its label."""
        check_is_fitted(self)
        words = self._header["vocabulary"]
        documents = self._read(X, metadata, vocabulary, words, self._reading)
        known = Vocabulary(words, self._header["ignored_columns"], {})
        chains, *names = self._chains(known.observe(documents, None).corpus)
        if names != [self._header["word_features"], self._header["pair_features"]]:
            raise RegBayesError("The features have changed since the fit. Fit the model again.")
        with parameters.threads(self.n_jobs) as threads:
            return infer(chains, self._field, threads).shares()

    def predict(self, X: Any, **inputs: Any) -> Floats:
        return self.explain(X, **inputs).to_numpy().sum(axis=1)

    def explain(self, X: Any, **inputs: Any) -> pd.DataFrame:
        """Each topic's contribution, and `intercept`. A row sums to the prediction."""
        shares = np.asarray(self.transform(X, **inputs))
        table = contributions(shares, self.coef_, self.topic_names_, self.intercept_)
        return indexed_like(X, table)

    def score(self, X: Any, y: Any, sample_weight: Any = None, **inputs: Any) -> float:
        """R² on the rows that have a value."""
        return score_labelled(y, self.predict(X, **inputs), sample_weight, is_number=True)

    def _read(
        self, X: Any, metadata: Any, vocabulary: Any, known: list[str] | None, reading: Reading
    ) -> PreparedCorpus:
        tagger = self.tagger if "pos" in self.word_features else None
        return read_documents(
            X,
            metadata,
            vocabulary,
            text_column=self.text_column,
            known=known,
            tagger=tagger,
            reading=reading,
        )

    def _chains(self, corpus: Corpus) -> tuple[Chains, list[str], list[str]]:
        words, pairs = (
            [x] if isinstance(x, str) else list(x) for x in (self.word_features, self.pair_features)
        )
        return build_chains(
            corpus, words, pairs, self.lexicon or {}, checked_predicates(self.predicates)
        )

    def _publish(self, field: Field, coefficients: Floats) -> None:
        header, n_topics = self._header, len(coefficients)
        self._field, self.components_ = field, field.word_topic.T
        self.vocabulary_ = {word: column for column, word in enumerate(header["vocabulary"])}
        self.topic_names_ = [f"topic_{k}" for k in range(n_topics)]
        self.coef_, self.intercept_ = coefficients, float(header["intercept"])
        by_word, by_pair = np.split(field.mean, [len(header["word_features"]) * n_topics])
        self.word_weights_ = pd.DataFrame(
            by_word.reshape(-1, n_topics), header["word_features"], self.topic_names_
        )
        self.pair_weights_ = pd.Series(by_pair, header["pair_features"])
        self.objective_, self.n_iter_ = np.array(header["objective"]), len(header["objective"])

    def _saved_parameters(self) -> dict[str, Any]:
        lexicon = self.lexicon and {kind: sorted(words) for kind, words in self.lexicon.items()}
        saved = {"stop_words": self._stop_words or None, "lexicon": lexicon}
        return super()._saved_parameters() | saved

    def _export(self) -> Archive:
        arrays = {"word_topic": self._field.word_topic, "mean": self._field.mean}
        return Archive(plain(self._header), {**arrays, "coef": self.coef_})

    def _restore(self, state: Archive) -> None:
        super()._restore(state)
        self._header, self._stop_words = state.header, list(self.stop_words or [])
        self._reading = storage.saved_reading(state)
        n_words, coefficients = len(state.value("vocabulary", list[str])), state.array("coef", "K")
        word_topic = state.array("word_topic", n_words, "K", within=PROBABILITY)
        storage.check_topics(word_topic.T)
        storage.ignored_columns(state)
        state.value("intercept", float)
        state.value("objective", list[float])
        words, pairs = (state.value(x, list[str]) for x in ("word_features", "pair_features"))
        mean = state.array("mean", len(words) * len(coefficients) + len(pairs), within=(-1e9, 1e9))
        variance = np.ones_like(mean)
        if "variance" in state.header:
            variance = np.array(state.value("variance", list[float]), dtype=float)
        if variance.shape != mean.shape or not ((variance > 1e-300) & (variance < 1e12)).all():
            raise ValueError("its 'variance' is not a positive number for each weight")
        self._publish(Field(word_topic, mean, variance), coefficients)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # on scikit-learn's test data, which are not counts
        return tags
