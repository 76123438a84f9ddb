"""What a fit says of some rows, and the tables that users get from it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regbayes._types import Floats
from regbayes.coding import located
from regbayes.coding.explanation import COLUMNS
from regbayes.coding.rows import CodedRows
from regbayes.corpus.corpus import Corpus
from regbayes.errors import RegBayesError

_TOO_OLD = (
    "This model was saved by a release whose codes had no probabilities or reasons. Fit it again "
    "to get them."
)
NO_TONE = "This model gives no tones. Add the line 'tone' to its codebook, and fit it again."


class Coding(NamedTuple):
    """Tables with a row for each document, in order."""

    documents: pd.DataFrame
    """`n_tokens`, `top_topic`, `top_concept`, and a share for each topic."""
    codes: pd.DataFrame
    """0 or 1 for each code."""


def joined(codings: Sequence[Coding]) -> Coding:
    return Coding(*(pd.concat(x, ignore_index=True) for x in zip(*codings, strict=True)))


class Scores(NamedTuple):
    topic_names: list[str]
    shares: Floats
    lengths: Floats
    coded: CodedRows | None
    """None if there is no concept to code."""
    predictions: pd.Series | None = None
    """A supervised model's predictions, which are blank where it can read nothing of a row."""

    @classmethod
    def of_rows(
        cls, topic_names: list[str], corpus: Corpus, shares: Floats, coded: CodedRows | None
    ) -> Scores:
        """Build the rows' scores from `shares` by document, pooling the paragraphs of a row."""
        lengths = np.bincount(corpus.tokens.document_row, corpus.lengths).astype(float)
        return cls(topic_names, corpus.by_row(shares), lengths, coded)

    def coding(self) -> Coding:
        """Make the tables. A row with no modelled token has no shares, and a blank one no codes."""
        names, empty, coded = (
            np.array(self.topic_names, dtype=object),
            self.lengths == 0,
            self.coded,
        )
        best = [None] * len(empty) if coded is None else np.array(coded.columns, object)[coded.best]
        summary = {
            "n_tokens": np.ceil(self.lengths.round(6)).astype(int),
            "top_topic": pd.Series(names[self.shares.argmax(axis=1)]).mask(empty),
            "top_concept": pd.Series(best).mask(empty),
        }
        if self.predictions is not None:
            summary["prediction"] = self.predictions
        by_topic = pd.DataFrame(np.where(empty[:, None], np.nan, self.shares), columns=list(names))
        documents = pd.concat([pd.DataFrame(summary), by_topic], axis=1)
        return Coding(documents, self.codes())

    def codes(self) -> pd.DataFrame:
        return self._whole_numbers(self.coded and self.coded.codes)

    def probabilities(self) -> pd.DataFrame:
        if self.coded is not None and self.coded.probabilities is None:
            raise RegBayesError(_TOO_OLD)
        return self._table(self.coded and self.coded.probabilities)

    def out_of_sample(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return each row's probabilities and codes as predicted without its own hand code."""
        codes = self._whole_numbers(self.coded and self.coded.out_of_sample_codes)
        return self._table(self.coded and self.coded.out_of_sample), codes

    def unseen_codes(self) -> pd.DataFrame:
        return self._table(self.coded and self.coded.out_of_sample_codes)

    def evidence(self) -> pd.DataFrame:
        """The table of evidence.csv without `id`, indexed by row."""
        if self.coded is None:
            return pd.DataFrame(columns=COLUMNS, index=np.zeros(0, dtype=int))
        if self.coded.explain is None:
            raise RegBayesError(_TOO_OLD)
        table = self.coded.explain()
        if self.coded.tones is None:
            return table
        tones = self.coded.tones.set_index("code", append=True)
        own = tones.reindex(pd.MultiIndex.from_arrays([table.index, table.code])).fillna("")
        return table.assign(**{name: own[name].to_numpy() for name in tones})

    def passages(self) -> pd.DataFrame:
        """The table of passages.csv without `id`, indexed by row."""
        if self.coded is None:
            return pd.DataFrame(columns=located.COLUMNS, index=np.zeros(0, dtype=int))
        if self.coded.locate is None:
            raise RegBayesError(_TOO_OLD)
        return self.coded.locate()

    def tones(self) -> pd.DataFrame:
        """The table of tones.csv without `id`."""
        if self.coded is None or self.coded.tones is None:
            raise RegBayesError(NO_TONE)
        given = self.coded.tones.set_index("code", append=True).tone
        table = given.unstack().reindex(index=range(len(self.lengths)), columns=self.coded.toned)
        return table.astype(object).rename_axis(columns=None)

    def _whole_numbers(self, codes: Any) -> pd.DataFrame:
        """Make a table of codes as `_table` does, but with one-byte integers."""
        if self.coded is None:
            return self._table(codes)
        by_code, is_missing = np.ascontiguousarray(codes.T, np.int8), ~self.coded.is_coded
        columns = (pd.arrays.IntegerArray(x, is_missing.copy()) for x in by_code)
        return pd.DataFrame(dict(zip(self.coded.columns, columns, strict=True)), copy=False)

    def _table(self, values: Any) -> pd.DataFrame:
        if self.coded is None:
            return pd.DataFrame(np.zeros((len(self.lengths), 0)), columns=[])
        values = np.where(self.coded.is_coded[:, None], values, np.nan)
        return pd.DataFrame(values, columns=self.coded.columns)
