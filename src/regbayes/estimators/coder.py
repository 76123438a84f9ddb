"""`Coder`, the estimator for those who want codes rather than topics. It extends `LogicLDA`."""

from __future__ import annotations

from typing import Any, Self

import pandas as pd

from regbayes.corpus.on_disk import DiskCorpus
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.errors import RegBayesError
from regbayes.estimators.base import Inputs, Scorer, all_codes
from regbayes.estimators.hand_codes import index_of, read_given_codes
from regbayes.estimators.indexed import coding_like
from regbayes.estimators.logic_lda import LogicLDA
from regbayes.hand_codes.matching import DocumentIndex
from regbayes.hand_codes.model_codes import join_model_codes, read_model_codes
from regbayes.hand_codes.names import CodeNames
from regbayes.hand_codes.tables import by_position, is_sheet
from regbayes.logic.codebook import Codebook
from regbayes.runtime import parameters
from regbayes.topics.labels import Labels
from regbayes.topics.streaming.batches import Batches


class Coder(LogicLDA):
    """Gives each document every code that it mentions, with a probability and a reason for each.

    It learns from the codebook's words, definitions and examples, from the corpus, and from any
    hand codes. The codes that it gives obey the codebook's rules over codes.

    >>> texts = ["the parcel came late", "you charged me twice", "late, and the bill is wrong"]
    >>> rules = {"delivery": ["parcel", "late"], "billing": ["bill", "charged"]}
    >>> Coder(rules, encoder=None).fit(texts).predict(["my parcel is late"]).delivery[0].item()
    1

    Args:
        rules: the codebook: rule text, the path of a file, a mapping, or a list of statements.
        encoder: "auto" takes a small sentence encoder for the texts' languages, and None codes
            from words alone. Or a model's name or folder, or a function from a list of texts
            to a matrix.

    The other arguments and attributes are those of `LogicLDA`, whose topics are part of the
    evidence.

    Attributes:
        quality_: with hand codes, the table of quality.csv for all of them, drawn or chosen;
            else None.
        seeds_: with hand codes, the table of seeds.csv; else None.
        reliability_: with model codes, the table of reliability.csv; else None.
    """

    inference, rule_penalty, rule_tolerance, tol = "cvb0", None, 0.001, 0.002
    doc_topic_prior = topic_word_prior = None

    def __init__(
        self,
        rules: Any = None,
        encoder: Any = "auto",
        *,
        n_components: int | str | None = None,
        robust: bool = True,
        beliefs: Any = None,
        max_iter: int = 1000,
        text_column: Any = "text",
        language: str = "auto",
        stop_words: Any = None,
        non_answers: Any = None,
        min_count: int | None = None,
        stem: bool = False,
        paragraphs: bool = False,
        tokenizer: Any = None,
        tagger: Any = "auto",
        predicates: Any = None,
        warm_start: Any = False,
        checkpoint: Any = None,
        client: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        parameters.store(self, locals())

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        metadata: Any = None,
        vocabulary: Any = None,
        model_codes: Any = None,
    ) -> Self:
        """Learn to code from documents, some of which may have been coded by hand.

        Args:
            X: strings, lists of tokens, or a DataFrame whose other columns are metadata.
            y: for each document, its code, a list of codes, "none", or None if nobody coded it.
                Or a DataFrame with a column of 1, 0 and NaN for each code. A tone follows its
                code, as in "food: praise", or stands in the place of the 1. Or sheets of hand
                codes with a column `id` or `text`, as paths or DataFrames.
            model_codes: labels from a language model or another doubtful source, laid out like
                `y`. They are weighed, and never overrule a rule or a hand code.
        """
        self._fit_with(Inputs(X, metadata, vocabulary), y, model_codes)
        return self

    def fit_predict(
        self, X: Any, y: Any = None, *, model_codes: Any = None, **inputs: Any
    ) -> pd.DataFrame:
        """Fit the model, and return the documents' codes. Where there is a hand code, it wins."""
        return coding_like(X, all_codes(self._fit_with(Inputs(X, **inputs), y, model_codes))).codes

    @property
    def reliability_(self) -> pd.DataFrame | None:
        return self.fit_.model_codes

    @property
    def quality_(self) -> pd.DataFrame | None:
        return self.fit_.quality

    @property
    def seeds_(self) -> pd.DataFrame | None:
        return self.fit_.seed_records

    def _fit_to(self, inputs: Inputs, y: Any, sample_weight: Any = None) -> Scorer:
        return self._fit_with(inputs, y, None)

    def _fit_with(self, inputs: Inputs, y: Any, model_codes: Any) -> Scorer:
        codebook = Codebook(self.rules)
        if not codebook.concepts:
            raise RegBayesError("A Coder needs a codebook with concepts. Give one as rules=.")
        codes, named = CodeNames.of(codebook), {"y": y, "model_codes": model_codes}
        if not (given := {name: x for name, x in named.items() if x is not None}):
            return self._fit(inputs)
        if any(is_sheet(x, codes) for x in given.values()):
            corpus = self._read_for_sheets(inputs, codebook)
            inputs, documents = Inputs(corpus), index_of(corpus)
        else:
            given = {name: by_position(x, name, codes) for name, x in given.items()}
            n_rows = len(next(iter(given.values())))
            documents = DocumentIndex(list(map(str, range(1, n_rows + 1))))
        hand = read_given_codes(given.get("y"), documents, codebook, name="y")
        labels = join_model_codes(
            hand and hand.values, read_model_codes(given.get("model_codes"), documents, codes)
        )
        return self._fit(inputs._replace(labels=Labels(None, labels, len(documents.ids))))

    def _read_for_sheets(self, inputs: Inputs, codebook: Codebook) -> PreparedCorpus:
        if isinstance(inputs.X, Batches | DiskCorpus):
            raise RegBayesError(
                "With a corpus in batches, y takes a value for each document, and not a sheet. "
                "`regbayes fit --stream` takes sheets."
            )
        return self._read(inputs.X, inputs.metadata, inputs.vocabulary, codebook)
