"""What a user may pass as documents, turned into tokens and metadata."""

from __future__ import annotations

import os
import warnings
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from regbayes.corpus.boilerplate import learned, sample_of
from regbayes.corpus.frames import from_arrow_family
from regbayes.corpus.paragraphs import in_paragraphs
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.corpus.reading import OF_AN_EMAIL, Cells, Reading, bare
from regbayes.corpus.tagging import Tagger, english_tagger, with_tags
from regbayes.corpus.tokens import (
    Tokenizer,
    Tokens,
    from_counts,
    from_token_lists,
    is_stop,
    tokenize,
    tokenize_with,
)
from regbayes.corpus.vocabulary import AUTOMATIC, choose_language
from regbayes.errors import RegBayesError, RegBayesWarning, listing
from regbayes.formats.columns import column_position
from regbayes.runtime.threads import Threads

MAX_COUNTED_TOKENS = 2_000_000_000
CHANGING_NON_ANSWERS = "To change the list, use --non-answers or non_answers=."
_KEEPING_ALL = "To code every text whole, use --non-answers none."


def read_documents(
    X: Any,
    metadata: Any = None,
    vocabulary: Any = None,
    *,
    text_column: str | Sequence[str] = "text",
    known: Sequence[str] | None = None,
    tagger: Tagger | str | None = None,
    tokenizer: Tokenizer | None = None,
    paragraphs: bool = False,
    reading: Reading | None = None,
    threads: Threads | None = None,
) -> PreparedCorpus:
    """Tokenise strings, token lists, a DataFrame with a `text_column`, or a count matrix.

    A matrix's columns are named by `vocabulary`, else by its own labels, else by `known`.
    Text without tags gets them from `tagger`, if given; "auto" tags English only. With
    `paragraphs`, each paragraph is a document, and has its row's metadata. A `reading` that has
    seen no corpus learns from this one.
    """
    X, metadata, reading = from_arrow_family(X), from_arrow_family(metadata), reading or Reading()
    if isinstance(X, PreparedCorpus):
        _check_reusable(X, metadata, vocabulary, tokenizer, paragraphs, reading)
        return _tagged(X, tagger)
    if not _is_collection(X):
        raise RegBayesError(
            f"X must be a collection of documents, not a {type(X).__name__}. Pass a list of "
            "strings or of token lists, a DataFrame with a 'text' column, or a count matrix."
        )
    carried = None
    if isinstance(X, pd.DataFrame):
        X, carried, labels = _split_frame(X, text_column)
        vocabulary = labels if vocabulary is None else vocabulary
    if not sparse.issparse(X):
        X = np.asarray(X) if hasattr(X, "__array__") else list(X)

    columns = texts = None
    non_answers: dict[int, str] = {}
    if _is_matrix(X):
        counts = _checked_counts(X)
        columns = _column_names(vocabulary, known, counts.shape[1])
        tokens = replace(from_counts(counts, columns), reading=_taught(reading, []))
    elif vocabulary is not None:
        raise RegBayesError("vocabulary= names the columns of a count matrix, but X holds text.")
    else:
        X = X[:, 0] if getattr(X, "shape", ())[1:] == (1,) else X
        tokens, texts, non_answers = _text_tokens(X, tokenizer, reading, threads)
    frame = _checked_metadata(carried, metadata, tokens.n_documents)
    corpus = _tagged(PreparedCorpus(tokens, frame, columns, texts, non_answers), tagger)
    if paragraphs:
        tokens = in_paragraphs(corpus.tokens)
        corpus = replace(corpus, tokens=tokens, metadata=frame.iloc[tokens.row])
    return corpus


def _check_reusable(
    corpus: PreparedCorpus,
    metadata: Any,
    vocabulary: Any,
    tokenizer: Any,
    paragraphs: bool,
    reading: Reading,
) -> None:
    if metadata is not None or vocabulary is not None:
        raise RegBayesError("Give metadata= and vocabulary= to prepare(), with the documents.")
    tokens = corpus.tokens
    own = tokens.reading
    if reading.has_to_learn:
        own = own._replace(placeholders=(), repeated_lines=None)
    if (
        tokens.tokenizer not in (None, tokenizer)
        or (tokens.row is not None) != bool(paragraphs)
        or (own != reading and own.edition == reading.edition)
    ):
        raise RegBayesError(
            "This corpus was prepared with another tokenizer or setting of paragraphs or "
            "non_answers, or has other repeated lines. Prepare it again with this model."
        )


def text_rows(X: Any, text_column: str | Sequence[str]) -> Sequence[Cells] | None:
    """Each row's text as it came, or None if X is not a collection of texts."""
    if isinstance(X := from_arrow_family(X), pd.DataFrame):
        X = _split_frame(X, text_column)[0]
    if not _is_collection(X) or is_count_matrix(X):
        return None
    X = np.asarray(X) if hasattr(X, "__array__") else X
    return _as_cells(X[:, 0] if getattr(X, "shape", ())[1:] == (1,) else X)


class _Columns(tuple[str, ...]):
    """A row's text in several columns. A plain tuple is a document's words."""


def _as_cells(documents: Iterable[Any]) -> list[Cells] | None:
    rows: list[Cells] = []
    for row in documents:
        if isinstance(row, str):
            rows.append((row,))
        elif isinstance(row, _Columns):
            rows.append(row)
        elif _is_missing(row):
            rows.append(("",))
        else:
            return None
    return rows


def _taught(reading: Reading, rows: Sequence[Cells]) -> Reading:
    return learned(reading, sample_of(rows)) if reading.has_to_learn else reading


def _tagged(corpus: PreparedCorpus, tagger: Tagger | str | None) -> PreparedCorpus:
    tokens = corpus.tokens
    if tagger is None or tokens.tag is not None or corpus.texts is None:
        return corpus
    if isinstance(tagger, str):
        if choose_language(AUTOMATIC, tokens) != "en":
            return corpus
        tagger = english_tagger()
    return replace(corpus, tokens=with_tags(tokens, corpus.texts, tagger))


def warn_of_skipped_text(tokens: Tokens, coded: Container[str]) -> None:
    """Warn of the non-answers and other text that reading left out.

    `coded` has the `bare` forms of the non-answers for which the codebook has a code.
    """
    if found := Counter({x: n for x, n in tokens.non_answers.items() if bare(x) not in coded}):
        named = listing((f"“{text}” ({n:,})" for text, n in found.most_common()), 12)
        message = (
            "Non-answers get no code and are left out of the shares, unless hand codes say "
            f"otherwise. There are {found.total():,}: {named}. {CHANGING_NON_ANSWERS}"
        )
        warnings.warn(message, RegBayesWarning, stacklevel=5)
    lines = Counter(tokens.left_out)
    if n_emails := lines.pop(OF_AN_EMAIL, 0):
        message = f"Quoted replies or signatures were left out of {n_emails:,} of the documents."
        warnings.warn(f"{message} {_KEEPING_ALL}", RegBayesWarning, stacklevel=5)
    if lines:
        named = listing((f"“{line:.80}” ({n:,})" for line, n in lines.most_common()), 5)
        message = f"Lines that many documents repeat beside their own text were left out: {named}."
        warnings.warn(f"{message} {_KEEPING_ALL}", RegBayesWarning, stacklevel=5)
    if tokens.n_binary:
        message = f"Encoded binary data was skipped in {tokens.n_binary:,} of the documents."
        warnings.warn(message, RegBayesWarning, stacklevel=5)


def is_count_matrix(X: Any) -> bool:
    """Is X an array or a table of numbers?"""
    X = from_arrow_family(X)
    if isinstance(X, pd.DataFrame):
        return all(map(pd.api.types.is_numeric_dtype, X.dtypes))
    return sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind in "biufc")


def _is_collection(X: Any) -> bool:
    if isinstance(X, str | bytes | os.PathLike | Mapping):
        return sparse.issparse(X)
    return isinstance(X, Iterable) or hasattr(X, "__array__")


def _split_frame(
    frame: pd.DataFrame, text_column: str | Sequence[str]
) -> tuple[Any, pd.DataFrame | None, list[str] | None]:
    """The documents, their metadata, and for counts the names of the columns."""
    if is_count_matrix(frame):
        labelled = all(isinstance(name, str) for name in frame.columns)
        return frame.to_numpy(dtype=float), None, list(frame.columns) if labelled else None
    wanted = [text_column] if isinstance(text_column, str) else list(text_column)
    found = [column_position(name, frame.columns) for name in wanted]
    places = [0] if frame.shape[1] == 1 else [place for place in found if place is not None]
    if frame.shape[1] > 1 and None in found:
        raise RegBayesError(
            f"X needs one column called '{wanted[found.index(None)]}', but has "
            f"{listing(frame.columns)}. Name the text's column with text_column=."
        )
    rest = frame.iloc[:, [place for place in range(frame.shape[1]) if place not in places]]
    if len(places) == 1:
        return frame.iloc[:, places[0]].tolist(), rest, None
    return _in_columns(frame.iloc[:, places]), rest, None


def _in_columns(columns: pd.DataFrame) -> list[_Columns]:
    rows = ((x for x in row if not _is_missing(x)) for row in columns.itertuples(index=False))
    return [_Columns(" ".join(x) if isinstance(x, list) else str(x) for x in row) for row in rows]


def _is_matrix(X: Any) -> bool:
    if is_count_matrix(X):
        return True
    first = X[0] if len(X) else None
    is_row = isinstance(first, list | tuple | np.ndarray) and len(first) > 0
    return is_row and isinstance(X[0][0], Number) and not _is_missing(X[0][0])


def _checked_counts(X: Any) -> sparse.csr_array:
    from sklearn.utils import check_array

    try:
        checked = check_array(X, accept_sparse="csr", dtype=float, ensure_non_negative=True)
    except ValueError as error:
        raise RegBayesError(f"X is not a matrix of counts. {error}") from error
    counts = sparse.csr_array(checked, copy=True)
    counts.sum_duplicates()
    if counts.sum() > MAX_COUNTED_TOKENS:
        raise RegBayesError(f"X counts over {MAX_COUNTED_TOKENS:,} tokens. Fit a sample of it.")
    return counts


def _column_names(vocabulary: Any, known: Sequence[str] | None, n_columns: int) -> list[str]:
    if vocabulary is None:
        if known is not None and len(known) != n_columns:
            raise RegBayesError(
                f"X has {n_columns} features, but the model is expecting {len(known)} features "
                "as input. Name the matrix's columns with vocabulary=."
            )
        return [f"x{column}" for column in range(n_columns)] if known is None else list(known)
    if isinstance(vocabulary, Mapping):
        if sorted(vocabulary.values()) != list(range(len(vocabulary))):
            raise RegBayesError("vocabulary must map its words to the columns 0, 1, 2 and so on.")
        vocabulary = sorted(vocabulary, key=vocabulary.__getitem__)
    names = [str(word) for word in vocabulary]
    if len(names) != n_columns or len(set(names)) != n_columns:
        raise RegBayesError(
            f"vocabulary needs a distinct word for each of X's {n_columns} columns, "
            f"but it has {len(names)} words, {len(set(names))} of them distinct."
        )
    return names


def _text_tokens(
    documents: Iterable[Any], tokenizer: Tokenizer | None, reading: Reading, threads: Threads | None
) -> tuple[Tokens, list[str], dict[int, str]]:
    """Tokens, the texts that they point into, and by row the non-answers, which become blank."""
    cut, rows, left_out = None, _as_cells(documents), Counter[str]()
    reading = _taught(reading, rows or [])
    if rows is not None:
        texts = []
        for text, lines in map(reading.read, rows):
            texts.append(text)
            if lines:
                left_out.update(lines)
    else:
        cut = [_cut_document([] if _is_missing(x) else x, k) for k, x in enumerate(documents)]
        texts = [" ".join(words) for words, _, _ in cut]
    found = reading.find_non_answers(texts)
    non_answers = {row: " ".join(text.split()) for row, text in enumerate(texts) if text in found}
    texts = ["" if text in found else text for text in texts]
    if cut is not None:
        cut = [row if text else ([], [], []) for row, text in zip(cut, texts, strict=True)]
        words, tags, openings = zip(*cut, strict=True)
        tokens = from_token_lists(words, reading, _if_complete(tags), _if_complete(openings))
    elif tokenizer:
        tokens = tokenize_with(tokenizer, texts, reading)
    else:
        tokens = tokenize(texts, threads, reading)
    tokens = replace(tokens, non_answers=Counter(non_answers.values()), left_out=left_out)
    return tokens, texts, non_answers


def _cut_document(row: Any, place: int) -> tuple[list[str], list[Any] | None, list[Any] | None]:
    """The words, tags and sentence openings of strings, (word, tag) pairs or a spaCy document."""
    items: list[Any] = (
        list(row) if isinstance(row, Iterable) and not isinstance(row, str) else [None]
    )
    if not items:
        return [], [], []
    if all(isinstance(item, str) for item in items):
        return items, None, None
    if all(isinstance(x, tuple | list) and len(x) == 2 and isinstance(x[0], str) for x in items):
        return [word for word, _ in items], [tag for _, tag in items], None
    if all(hasattr(item, "is_sent_start") for item in items):
        tags = [x.pos_ or x.tag_ for x in items]
        return [x.text for x in items], tags if any(tags) else None, _sentence_openings(items)
    raise RegBayesError(
        "Documents must all be strings, or all be lists of strings or of (word, tag) pairs, or "
        f"spaCy documents, but document {place} is {row!r:.60}."
    )


def _sentence_openings(tokens: list[Any]) -> list[bool]:
    """Which spaCy tokens open a sentence. Any that were filtered out are read from `doc`."""
    openings = [True]
    for before, token in pairwise(tokens):
        if token.doc is not before.doc:
            openings.append(True)
        elif token.is_sent_start is None:  # no sentences are marked
            openings.append(any(is_stop(x.text) for x in token.doc[before.i : token.i]))
        else:
            openings.append(any(x.is_sent_start for x in token.doc[before.i + 1 : token.i + 1]))
    return openings


def _if_complete(parts: Sequence[list[Any] | None]) -> list[Any] | None:
    return None if None in parts else [item for part in parts for item in part or []]


def _is_missing(value: Any) -> bool:
    return value is None or value is pd.NA or (isinstance(value, float) and np.isnan(value))


def _checked_metadata(carried: pd.DataFrame | None, given: Any, n_documents: int) -> pd.DataFrame:
    """Check the metadata, and match it to the documents by position, never by index."""
    frame = pd.DataFrame(index=range(n_documents))
    for part in (carried, given):
        if part is not None:
            part = pd.DataFrame(part).reset_index(drop=True)
            if len(part) != n_documents:
                raise RegBayesError(f"metadata has {len(part)} rows for {n_documents} documents.")
            frame = pd.concat([frame.drop(columns=part.columns, errors="ignore"), part], axis=1)
    return frame
