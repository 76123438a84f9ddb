"""What the topic models share: reading documents, calling the fit, and showing its results."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd

from regbayes._types import Floats
from regbayes.coding import storage
from regbayes.coding.encoding import AUTO, NONE, described
from regbayes.coding.fit import CodingFit, ScoringTools
from regbayes.coding.scores import Coding, Scores, joined
from regbayes.coding.verdicts import NO_MATCH_NEEDED, shown_verdicts, with_sources
from regbayes.constraints.observed import ObservedAtoms
from regbayes.corpus.inputs import read_documents
from regbayes.corpus.on_disk import DiskCorpus, with_reading
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.corpus.reading import Reading
from regbayes.errors import RegBayesError, RuleWarning
from regbayes.estimators.indexed import coding_like, indexed_like, prepared_from
from regbayes.estimators.text_model import TextModel
from regbayes.logic.codebook import Codebook
from regbayes.runtime import parameters
from regbayes.runtime.progress import Progress
from regbayes.screening.coherence import TOP_WORDS, coherence, top_words
from regbayes.screening.vocabulary import VocabularyOptions
from regbayes.store.saveable import check_fitted
from regbayes.store.saved import Archive
from regbayes.topics.compiled_codebook import Plan, RuleOptions
from regbayes.topics.fit import TopicFit
from regbayes.topics.labels import Labels
from regbayes.topics.perplexity import completion_perplexity
from regbayes.topics.settings import (
    AUTOMATIC,
    USUAL_ALPHA,
    Inference,
    TopicSettings,
    check_learnable,
    checked_predicates,
    checked_priors,
    choose_n_topics,
    choose_tagger,
    read_non_answers,
    read_stop_words,
)
from regbayes.topics.sizes import batch_size
from regbayes.topics.streaming.batches import Batches, in_batches
from regbayes.topics.streaming.checkpoint import folder_of

_TOP_WORDS = 20
_NO_BATCHES = (
    "Batches are for fitting LogicLDA and MedLDA. Score documents a batch at a time: "
    "their results do not depend on the batch."
)


class Inputs(NamedTuple):
    X: Any
    metadata: Any = None
    vocabulary: Any = None
    labels: Labels = Labels()


Scorer: TypeAlias = Callable[[], Iterator[Scores]]
"""Gives the training rows' results, in batches. A streamed fit scores them only if it is called."""


class TopicModel(TextModel):
    """The base of the topic models. A subclass supplies `_rule_options` and `_inference`."""

    fit_: CodingFit
    """All that was learned, for the rest of the package. It is not part of the public surface."""
    n_components: int | str | None
    rules: Any
    doc_topic_prior: Any
    topic_word_prior: float | None
    stem: bool
    paragraphs: bool
    tokenizer: Any
    non_answers: Any
    encoder: Any = None

    def prepare(self, X: Any, *, metadata: Any = None, vocabulary: Any = None) -> Any:
        """Read and tokenise documents once, for several fits or calls to share.

        The result can be passed as X to any topic model with the same `tokenizer`, `paragraphs`
        and `non_answers`, whatever its rules, seed or number of topics. It carries the metadata
        and any pandas index.
        """
        if isinstance(X, Batches | DiskCorpus):
            return self._on_disk(Inputs(X, metadata, vocabulary), Codebook(self.rules))
        if hasattr(self, "fit_"):
            return prepared_from(X, self._read_as_fitted(X, metadata, vocabulary))
        return prepared_from(X, self._read(X, metadata, vocabulary, Codebook(self.rules)))

    def fit(self, X: Any, y: Any = None, *, metadata: Any = None, vocabulary: Any = None) -> Self:
        """Learn topics from documents.

        Args:
            X: strings, lists of tokens, a DataFrame whose other columns are metadata, or a
                documents-by-words matrix of counts.
            y: ignored.
            metadata: a table with a row per document, in the same order, for rules to read.
            vocabulary: the words of a matrix's columns, as a list or a mapping to columns.
        """
        self._fit_to(Inputs(X, metadata, vocabulary), y)
        return self

    def fit_transform(
        self, X: Any, y: Any = None, *, metadata: Any = None, vocabulary: Any = None
    ) -> Floats:
        """Fit the model, and return the documents' topic shares, as `transform` would."""
        return all_shares(self._fit_to(Inputs(X, metadata, vocabulary), y))

    def fit_code(
        self, X: Any, y: Any = None, *, metadata: Any = None, vocabulary: Any = None
    ) -> Coding:
        """Fit the model, and return the documents' topic shares and codes, as `code` would."""
        return coding_like(X, all_codes(self._fit_to(Inputs(X, metadata, vocabulary), y)))

    def transform(self, X: Any, *, metadata: Any = None, vocabulary: Any = None) -> Floats:
        """Infer each document's topic shares, under the rules and at their fitted weights.

        Rows sum to 1, and do not depend on the other documents of the call. One with no word of
        the vocabulary gets equal shares; `code` flags it.
        """
        atoms = self._observe(X, metadata, vocabulary)
        with parameters.threads(self.n_jobs) as threads:
            return atoms.corpus.by_row(self.fit_.topics.shares(atoms, threads))

    def code(self, X: Any, *, metadata: Any = None, vocabulary: Any = None) -> Coding:
        """Code the documents, and infer their topic shares.

        The result's `.documents` and `.codes` are the tables of documents.csv and codes.csv,
        without `id`.

        Like every table by document, they have X's index if it is a DataFrame or a Series.
        """
        return coding_like(X, self._score(X, metadata, vocabulary).coding())

    def passages(self, X: Any, *, metadata: Any = None) -> pd.DataFrame:
        """Find the passages that each code rests on: the table of passages.csv, without `id`.

        It has a line for each passage and code. Its index is the document's label in X, or else its
        position. `start` and `end` count characters of its text.
        """
        return indexed_like(X, self._score(X, metadata).passages())

    def tones(self, X: Any, *, metadata: Any = None) -> pd.DataFrame:
        """Give each code's tone, if the codebook has a `tone` line: tones.csv, without `id`.

        It holds "praise", "complaint" or "neutral" by code, or is missing where a document does
        not have the code.
        """
        return indexed_like(X, self._score(X, metadata).tones())

    def perplexity(self, X: Any, *, vocabulary: Any = None) -> float:
        """Measure the perplexity of half of each document, given the other half and no rules."""
        counts, fit = self._observe(X, None, vocabulary).corpus.counts, self.fit_.topics
        with parameters.threads(self.n_jobs) as threads:
            return completion_perplexity(counts, fit.topic_word, fit.priors, threads)

    def coherence(
        self, X: Any, *, n_words: int = TOP_WORDS, vocabulary: Any = None
    ) -> pd.DataFrame:
        """Measure each topic's coherence in these documents: its top words' `npmi`, from -1 to 1.

        `n_skipped` counts the top words that none of the documents holds.
        """
        counts = self._observe(X, None, vocabulary).corpus.counts_by_word
        found = coherence(self.components_, counts, parameters.whole_number("n_words", n_words, 2))
        return pd.DataFrame(found._asdict(), index=pd.Index(self.topic_names_, name="topic"))

    def score(self, X: Any, y: Any = None, *, vocabulary: Any = None) -> float:
        """Return minus the log of `perplexity`, so that higher is better."""
        return -math.log(self.perplexity(X, vocabulary=vocabulary))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the topics' names, which are the columns of `transform`."""
        check_fitted(self)
        return np.array(self.topic_names_, dtype=object)

    @property
    def made_with_(self) -> str:
        """A sentence that names the encoder behind the codes. It is "" if there are no codes."""
        return "" if self.fit_.coder is None else f"Coded {described(self.fit_.encoder)}."

    def _check_parameters(self) -> None:
        """Check the subclass's own parameters, before any text is read."""

    def _rule_options(self, codebook: Codebook) -> RuleOptions:
        raise NotImplementedError

    def _inference(self) -> Inference:
        raise NotImplementedError

    def _usual_alpha(self, n_topics: int) -> float:
        return USUAL_ALPHA

    def _check_streaming(self) -> None:
        raise RegBayesError(_NO_BATCHES)

    def _fit_to(self, inputs: Inputs, y: Any, sample_weight: Any = None) -> Scorer:
        """Fit, with whatever `y` means to the subclass."""
        return self._fit(inputs)

    def _after_topics(
        self,
        fit: CodingFit,
        corpus: PreparedCorpus | DiskCorpus,
        labels: Labels,
        tools: ScoringTools,
    ) -> None:
        """Learn whatever else the subclass needs from the training rows."""

    def _with_predictions(self, scores: Scores, corpus: PreparedCorpus) -> Scores:
        return scores

    def _settings(self) -> TopicSettings:
        self._check_parameters()
        codebook, stop_words = Codebook(self.rules), read_stop_words(self.stop_words)
        n_topics = choose_n_topics(self.n_components, codebook)
        inference, learns_topics = self._inference(), self.n_components == AUTOMATIC
        if learns_topics:
            check_learnable(inference, self.doc_topic_prior)
        usual_alpha = USUAL_ALPHA if learns_topics else self._usual_alpha(n_topics)
        alpha = usual_alpha if self.doc_topic_prior is None else self.doc_topic_prior
        return TopicSettings(
            codebook,
            checked_priors(n_topics, alpha, self.topic_word_prior),
            VocabularyOptions(self.language, stop_words, self.min_count, self.stem),
            checked_predicates(self.predicates),
            self._rule_options(codebook),
            inference,
            self.encoder,
            learns_topics,
            learns_beta=learns_topics and self.topic_word_prior is None,
        )

    def _fit(self, inputs: Inputs) -> Scorer:
        with parameters.threads(self.n_jobs) as threads, Progress(self.verbose) as progress:
            progress.stage("Reading the text and the rules", announce=False)
            settings, (X, metadata, vocabulary, labels) = self._settings(), inputs
            how, corpus = settings.inference, X
            is_distributed = how.client is not None or how.checkpoint is not None
            if is_distributed or isinstance(X, Batches | DiskCorpus):
                corpus = self._on_disk(inputs, settings.codebook)
            else:
                corpus = self._read(X, metadata, vocabulary, settings.codebook)
            tools = ScoringTools(threads, progress, settings.predicates, self.encoder)
            from regbayes.coding.driver import fit_model  # a model that only scores needs none

            fit, scores, _ = fit_model(corpus, settings, labels, tools)
            self._after_topics(fit, corpus, labels, tools)
        self._publish(fit)
        self._warn()

        def score_rows() -> Iterator[Scores]:
            if scores is not None:
                yield self._with_predictions(scores, corpus)
                return
            for rows in corpus.ranges(*batch_size(fit.topics.priors.n_topics)):
                yield self._score(corpus.take(rows), hand=hand_codes_from(labels.hand, rows[0]))

        return score_rows

    def _read(
        self,
        X: Any,
        metadata: Any,
        vocabulary: Any,
        codebook: Codebook,
        fit: TopicFit | None = None,
        reading: Reading | None = None,
    ) -> PreparedCorpus:
        if isinstance(X, Batches | DiskCorpus):
            raise RegBayesError(_NO_BATCHES)
        if not (self.tokenizer is None or callable(self.tokenizer)):
            raise RegBayesError(f"tokenizer must be a function or None, not {self.tokenizer!r}.")
        with parameters.threads(self.n_jobs) as threads:
            return read_documents(
                X,
                metadata,
                vocabulary,
                text_column=self.text_column,
                known=fit.vocabulary.words if fit else None,
                tagger=choose_tagger(self.tagger, codebook),
                tokenizer=self.tokenizer,
                paragraphs=self.paragraphs,
                reading=fit.reading if fit else reading or read_non_answers(self.non_answers),
                threads=threads,
            )

    def _on_disk(self, inputs: Inputs, codebook: Codebook) -> DiskCorpus:
        """Write the documents to disk for a streamed fit, beside the checkpoint if there is one."""
        self._check_streaming()
        if isinstance(inputs.X, DiskCorpus):
            return inputs.X

        def batches() -> Iterator[PreparedCorpus]:
            if not isinstance(inputs.X, Batches):
                yield self._read(inputs.X, inputs.metadata, inputs.vocabulary, codebook)
                return
            given = in_batches(inputs.X, inputs.metadata)
            untaught = read_non_answers(self.non_answers)
            for X, reading in with_reading(given, self.text_column, untaught, folder):
                yield self._read(X, None, inputs.vocabulary, codebook, reading=reading)

        folder = folder_of(getattr(self, "checkpoint", None))
        return DiskCorpus(batches(), folder)

    def _read_as_fitted(self, X: Any, metadata: Any, vocabulary: Any) -> PreparedCorpus:
        check_fitted(self)
        if self.fit_.topics.needs_tokenizer and self.tokenizer is None:
            raise RegBayesError(
                "This model was fitted with a tokenizer, which a saved model does not hold. Give "
                "the same one again, with --tokenizer or set_params(tokenizer=...)."
            )
        return self._read(X, metadata, vocabulary, self.codebook_, self.fit_.topics)

    def _observe(self, X: Any, metadata: Any = None, vocabulary: Any = None) -> ObservedAtoms:
        corpus = self._read_as_fitted(X, metadata, vocabulary)
        return self.fit_.topics.observe(corpus, checked_predicates(self.predicates))

    def _score(
        self,
        X: Any,
        metadata: Any = None,
        vocabulary: Any = None,
        hand: pd.DataFrame | None = None,
        by_paragraph: bool = False,
    ) -> Scores:
        corpus, predicates = (
            self._read_as_fitted(X, metadata, vocabulary),
            checked_predicates(self.predicates),
        )
        with parameters.threads(self.n_jobs) as threads, Progress(self.verbose) as progress:
            tools = ScoringTools(threads, progress, predicates, self.encoder)
            scores = self.fit_.score(corpus, tools, hand, by_paragraph)
        return scores if by_paragraph else self._with_predictions(scores, corpus)

    def _publish(self, whole: CodingFit) -> None:
        """Set the fitted attributes."""
        fit, words = whole.topics, whole.topics.vocabulary.words
        self.fit_, self.codebook_, self.components_ = whole, fit.codebook, fit.topic_word
        self.vocabulary_ = {word: column for column, word in enumerate(words)}
        self.topic_names_, self.rules_ = list(fit.topic_names), with_sources(fit.verdicts, whole)
        self.n_components_, self.doc_topic_prior_, self.topic_word_prior_ = fit.priors
        self.language_, self.converged_ = fit.vocabulary_options.language, fit.history.converged
        self.n_iter_ = len(fit.history.change)
        top = top_words(fit.topic_word, _TOP_WORDS)
        listed = [" ".join(words[v].replace(" ", "_") for v in row) for row in top]
        self.topics_ = pd.DataFrame(
            {"topic": self.topic_names_, "share": fit.topic_shares, "words": listed}
        )

    def _warn(self) -> None:
        verdicts = with_sources(shown_verdicts(self.fit_), self.fit_)
        for verdict in verdicts[~verdicts.status.isin(["held", NO_MATCH_NEEDED])].itertuples():
            warnings.warn(RuleWarning(verdict.rule, verdict.status, verdict.reason), stacklevel=5)
        if self.converged_ is False:
            from sklearn.exceptions import ConvergenceWarning

            warnings.warn(
                f"The fit has not converged after {self.n_iter_} sweeps: the last moved "
                f"{self.fit_.topics.history.change[-1]:.2%} of the tokens. "
                "Allow more sweeps with max_iter.",
                ConvergenceWarning,
                stacklevel=5,
            )

    def _saved_parameters(self) -> dict[str, Any]:
        rules = str(self.codebook_) if self.codebook_.statements else None
        stop_words = self.fit_.topics.vocabulary_options.stop_words or None
        saved: dict[str, Any] = {"rules": rules, "stop_words": stop_words, "tokenizer": None}
        if self.non_answers is not None:
            saved["non_answers"] = self.fit_.topics.reading.non_answers
        if "encoder" in self.get_params(deep=False) and self.encoder not in (None, AUTO, NONE):
            record = self.fit_.encoder
            saved["encoder"] = record and record.name
        return super()._saved_parameters() | saved

    def _export(self) -> Archive:
        return storage.export(self.fit_)

    def _restore(self, state: Archive) -> None:
        super()._restore(state)
        self._publish(storage.restore(state, self.get_params(deep=False)))


def prepare_by(model: TopicModel, reading: Reading, X: Any) -> PreparedCorpus:
    """Tokenise a part of a corpus with the settings that were learned from the whole of it."""
    return model._read(X, None, None, Codebook(model.rules), reading=reading)


def plan_of(model: TopicModel, corpus: PreparedCorpus) -> Plan:
    """Choose the vocabulary and compile the rules, as a fit of `model` would."""
    from regbayes.topics.driver import plan_fit

    return plan_fit(corpus, model._settings())


def fit_with_hand_codes(model: TopicModel, X: Any, y: Any, hand: pd.DataFrame | None) -> Scorer:
    """Fit any topic model with hand codes, which are indexed by row, as well as its own `y`."""
    return model._fit_to(Inputs(X, labels=Labels(hand=hand)), y)


def scores_of(
    model: TopicModel, X: Any, hand: pd.DataFrame | None = None, by_paragraph: bool = False
) -> Scores:
    """Score rows with a fitted model: see `CodingFit.score`."""
    return model._score(X, hand=hand, by_paragraph=by_paragraph)


def topics_of(model: TopicModel, corpus: PreparedCorpus) -> pd.DataFrame:
    """Make the table of documents.csv without `top_concept`, so that nothing has to be coded."""
    atoms, fit = model._observe(corpus), model.fit_.topics
    with parameters.threads(model.n_jobs) as threads:
        shares = fit.shares(atoms, threads)
    return Scores.of_rows(fit.topic_names, atoms.corpus, shares, None).coding().documents


def hand_codes_from(hand: pd.DataFrame | None, first: int) -> pd.DataFrame | None:
    """Renumber hand codes for a batch that starts at row `first`. Those outside it are harmless."""
    return None if hand is None else hand.set_axis(hand.index - first)


def all_shares(scorer: Scorer) -> Floats:
    return np.concatenate([scores.shares for scores in scorer()])


def all_codes(scorer: Scorer) -> Coding:
    return joined([scores.coding() for scores in scorer()])
