"""A corpus that has been read and tokenised, and serves any number of fits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from regbayes._types import Bools, Ints
from regbayes.corpus.tokens import Tokens, numbered
from regbayes.errors import RegBayesError

_CARRIED = ("start", "end", "breaks", "tag", "weight")


@dataclass(frozen=True, eq=False, repr=False)
class PreparedCorpus:
    """The tokens, metadata and text of some rows. No vocabulary has been chosen yet.

    A row is one document or, where long texts are modelled by paragraph, several.
    """

    tokens: Tokens
    metadata: pd.DataFrame
    """A row for each document, indexed by its row in the input."""
    columns: list[str] | None = None
    """For a count matrix, the names of its columns."""
    texts: list[str] | None = None
    """Each row's text, which the tokens' offsets point into. A count matrix has none."""
    non_answers: dict[int, str] = field(default_factory=dict)
    """By row, the non-answers as they were written. In `texts` they are blank."""

    def __len__(self) -> int:
        return int(self.tokens.document_row.max(initial=-1)) + 1

    def __repr__(self) -> str:
        return f"<PreparedCorpus of {len(self):,} rows and {len(self.tokens):,} tokens>"

    @property
    def row_lengths(self) -> Ints:
        """Tokens per row, stop words included."""
        tokens = self.tokens
        return np.bincount(tokens.document_row, np.diff(tokens.document_start)).astype(np.int64)

    @property
    def row_metadata(self) -> pd.DataFrame:
        """The metadata once for each row, numbered from 0."""
        is_first = np.diff(self.tokens.document_row, prepend=-1) > 0
        return self.metadata[is_first].reset_index(drop=True)

    def take(self, rows: Ints) -> PreparedCorpus:
        """These rows, which must ascend, as if they had been read alone."""
        tokens, is_kept = self.tokens, np.isin(self.tokens.document_row, rows)
        if is_kept.all():
            return self
        kept = self._with_tokens(np.repeat(is_kept, np.diff(tokens.document_start)))
        tokens = replace(
            kept,
            document=(np.cumsum(is_kept, dtype=np.int32) - 1)[kept.document],
            n_documents=int(is_kept.sum()),
            row=None if tokens.row is None else _renumbered(tokens.row[is_kept]),
        )
        texts = None if self.texts is None else [self.texts[row] for row in rows.tolist()]
        written = self.non_answers
        places = np.flatnonzero(np.isin(rows, list(written)))
        non_answers = {place: written[rows[place]] for place in places.tolist()}
        return PreparedCorpus(tokens, self.metadata[is_kept], self.columns, texts, non_answers)

    def shortened(self, n_characters: int) -> PreparedCorpus:
        """The same rows, with each text cut off at this length."""
        if self.texts is None or self.tokens.end is None:
            return self
        tokens = self._with_tokens(self.tokens.end <= n_characters)
        return replace(self, tokens=tokens, texts=[text[:n_characters] for text in self.texts])

    def _with_tokens(self, is_kept: Bools) -> Tokens:
        """Some of the tokens. The lexicon of a text keeps only the words that are left."""
        tokens, kept = self.tokens, np.flatnonzero(is_kept)
        lexicon, word = tokens.lexicon, tokens.word[kept]
        if self.columns is None:
            is_used = np.zeros(len(lexicon), dtype=bool)
            is_used[word] = True
            lexicon = [lexicon[entry] for entry in np.flatnonzero(is_used).tolist()]
            word = (np.cumsum(is_used, dtype=np.int32) - 1)[word]
        carried = {name: x[kept] for name in _CARRIED if (x := getattr(tokens, name)) is not None}
        return replace(
            tokens,
            lexicon=lexicon,
            word=word,
            document=tokens.document[kept],
            sentence=None if tokens.sentence is None else _renumbered(tokens.sentence[kept]),
            **carried,
        )


def joined(pieces: Sequence[PreparedCorpus]) -> PreparedCorpus:
    """The rows of several corpora as one."""
    if len(pieces) == 1:
        return pieces[0]
    parts, columns = [piece.tokens for piece in pieces], pieces[0].columns
    if columns is None:
        lexicon, word = _in_common([(x.lexicon, x.word) for x in parts])
    else:
        lexicon, word = parts[0].lexicon, np.concatenate([x.word for x in parts])
    first = np.cumsum([0, *(x.n_documents for x in parts)], dtype=np.int32)
    document = np.concatenate([x.document + n for x, n in zip(parts, first, strict=False)])
    fields: dict[str, Any] = {}
    for name in ("start", "end", "breaks", "sentence", "row"):
        if getattr(parts[0], name) is not None:
            arrays = [getattr(x, name) for x in parts]
            fields[name] = (_counted_on if name in ("sentence", "row") else np.concatenate)(arrays)
    if any(x.weight is not None for x in parts):
        fields["weight"] = np.concatenate(
            [np.ones(len(x)) if x.weight is None else x.weight for x in parts]
        )
    if tagged := [(x.tag_names, x.tag) for x in parts if x.tag is not None]:
        if any(x.tag is None and len(x) for x in parts):
            raise RegBayesError("Only some of the batches have part-of-speech tags.")
        names, tag = _in_common(tagged)
        fields.update(tag=tag, tag_names=tuple(names))
    tokens = Tokens(lexicon, word, document, int(first[-1]), reading=parts[0].reading, **fields)
    texts = None if pieces[0].texts is None else [x for piece in pieces for x in piece.texts or []]
    starts = zip(accumulate(map(len, pieces), initial=0), pieces, strict=False)
    non_answers = {n + row: text for n, x in starts for row, text in x.non_answers.items()}
    metadata = pd.concat([x.metadata for x in pieces])
    return PreparedCorpus(tokens, metadata, columns, texts, non_answers)


def _renumbered(numbers: Ints) -> Ints:
    """Ascending numbers, without their gaps."""
    steps = np.zeros(len(numbers), dtype=np.int32)
    steps[1:] = numbers[1:] > numbers[:-1]
    return np.cumsum(steps, out=steps)


def _counted_on(arrays: Sequence[Ints]) -> Ints:
    first = np.cumsum([0, *(x.max(initial=-1) + 1 for x in arrays)], dtype=np.int32)
    return np.concatenate([x + n for x, n in zip(arrays, first, strict=False)])


def _in_common(coded: Sequence[tuple[Sequence[str], Ints]]) -> tuple[list[str], Ints]:
    """Merge the lists of names of several arrays, and renumber the arrays to match."""
    names, number = numbered([x for own, _ in coded for x in own])
    numbers = np.split(number.astype(np.int32), np.cumsum([len(own) for own, _ in coded]))
    return names, np.concatenate([x[i] for x, (_, i) in zip(numbers, coded, strict=False)])
