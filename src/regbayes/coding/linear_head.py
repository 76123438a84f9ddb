"""A ridge regression on rows' words, pairs of words and vectors. It keeps weights and no text.

The coder uses it to learn from hand codes, and MedLDA to learn what its topics leave unexplained.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy  # `linalg` loads on first use
from scipy import sparse

from regbayes._types import Floats, Ints
from regbayes.coding.algebra import exact_product


class LinearHead(NamedTuple):
    keys: Ints
    """The hashes of the terms that have weights, ascending."""
    rarity: Floats
    """The inverse document frequency of each of `keys`, and last that of any other term."""
    by_term: Floats
    by_dense: Floats

    def predict(self, keys: Ints, terms: sparse.csr_array, dense: Floats) -> Floats:
        """Predict each row's outputs from its `hashed_terms` and its dense features."""
        by_terms = tf_idf(keys, terms, self.keys, self.rarity) @ self.by_term
        return by_terms + exact_product(dense, self.by_dense)


def rarity_of(frequency: Ints, n_rows: int) -> Floats:
    """The smoothed inverse document frequency of terms that are in this many rows."""
    return (np.log((1 + n_rows) / (1 + frequency)) + 1).astype(np.float32)


def tf_idf(keys: Ints, terms: sparse.csr_array, kept: Ints, rarity: Floats) -> sparse.csr_array:
    """Weight the counts of `keys` by tf-idf, scale each row to length 1, and keep the terms `kept`.

    The other terms still count toward a row's length.
    """
    place = np.where(np.isin(keys, kept), np.searchsorted(kept, keys), len(kept))
    column, n_rows = place[terms.indices], terms.shape[0]
    data, row = terms.data * rarity[column], np.repeat(np.arange(n_rows), np.diff(terms.indptr))
    data /= np.maximum(np.sqrt(np.bincount(row, data * data)), 1e-9).astype(data.dtype)[row]
    known = column < len(kept)
    return sparse.csr_array((data[known], (row[known], column[known])), (n_rows, len(kept)))


def kernel_of(blocks: Sequence[Any]) -> Floats:
    """Compute the inner product of every pair of rows, over a sparse block and a dense one."""
    terms, dense = blocks
    return (terms @ terms.T).toarray() + dense @ dense.T


def leaving_one_out(kernel: Floats, targets: Floats, penalty: float) -> tuple[Floats, Floats]:
    """Solve for the ridge's dual weights, and for each row's leave-one-out prediction.

    `kernel` is overwritten.
    """
    kernel[np.diag_indices_from(kernel)] += penalty
    inverse = scipy.linalg.inv(kernel, overwrite_a=True)
    dual = inverse @ targets
    return dual, targets - dual / np.diag(inverse)[:, None]
