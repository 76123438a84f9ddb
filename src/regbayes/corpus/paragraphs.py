"""Cut long documents into paragraphs, which the model then treats as documents.

A long text touches every theme, so its words say little about which belong together, and a
concept's focus has nothing to hold on to.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import numpy as np

from regbayes._types import Ints
from regbayes.corpus.scanner import LINE, PARAGRAPH, SENTENCE
from regbayes.corpus.tokens import Tokens
from regbayes.errors import RegBayesError

SHORTEST, LONGEST = 30, 300
"""The limits on a paragraph, in words: a heading joins what follows, and a long text is cut."""
_CUTS = (PARAGRAPH, LINE | SENTENCE, SENTENCE, LINE)  # from the best down


def in_paragraphs(tokens: Tokens) -> Tokens:
    """The same tokens with a document for each paragraph. Every row keeps at least one."""
    if tokens.breaks is None or tokens.sentence is None:
        raise RegBayesError("A count matrix has no paragraphs. Pass the texts instead.")
    spans = pairwise(tokens.document_start.tolist())
    starts = [_starts(tokens.breaks, first, last, 0) for first, last in spans]
    edges = np.array([start for row in starts for start in row] + [len(tokens)])
    document = np.repeat(np.arange(len(edges) - 1, dtype=np.int32), np.diff(edges))
    opens = (np.diff(tokens.sentence, prepend=-1) > 0) | (np.diff(document, prepend=-1) > 0)
    return replace(
        tokens,
        document=document,
        n_documents=len(edges) - 1,
        sentence=np.cumsum(opens, dtype=np.int32) - 1,
        row=np.repeat(np.arange(len(starts)), [len(row) for row in starts]),
    )


def _starts(breaks: Ints, first: int, last: int, rank: int) -> list[int]:
    """Find where a span's pieces start. Those still too long are cut at the next kind of break."""
    if rank == len(_CUTS) or last - first < (LONGEST if rank else 2 * SHORTEST):
        return [first]
    least = SHORTEST if rank < 2 else LONGEST // 3
    edges = [first]
    for cut in (first + np.flatnonzero(breaks[first:last] & _CUTS[rank] == _CUTS[rank])).tolist():
        if cut - edges[-1] >= least and last - cut >= SHORTEST:
            edges.append(cut)
    return [x for span in pairwise([*edges, last]) for x in _starts(breaks, *span, rank + 1)]
