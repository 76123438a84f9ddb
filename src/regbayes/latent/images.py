"""Images as regions, each holding visual words, and global features."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.validation import check_non_negative

from regbayes._types import Floats, Ints
from regbayes.errors import RegBayesError


class Images(NamedTuple):
    words: Any
    """Sparse counts, regions by words. Images may share a region."""
    regions: Ints
    """Each image's rows of `words`, one image after another."""
    copies: Floats
    """How many times each of those occurs in its image."""
    starts: Ints
    """Image d has `regions[starts[d] : starts[d + 1]]`."""
    features: Floats

    @property
    def table(self) -> Any:
        """Sparse counts, images by regions."""
        shape = len(self.features), self.words.shape[0]
        return sparse.csr_array((self.copies, self.regions, self.starts), shape)


def holds_regions(X: Any) -> bool:
    """Is X a list of images with regions? Its first is then a matrix, or a pair with one."""
    if not isinstance(X, list | tuple | np.ndarray) or not np.iterable(X) or not len(X):
        return False
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype != object:
        return False  # a row of an np.matrix is a matrix too
    first = X[0][0] if isinstance(X[0], tuple) and len(X[0]) == 2 else None
    return _is_matrix(first) or _is_matrix(X[0])


def from_counts(X: Any, n_global: int) -> Images:
    """Read images from a matrix of counts, with each word a region of its own."""
    n_words = X.shape[1] - n_global
    if n_words < 1:
        raise RegBayesError(
            f"n_global_features={n_global} leaves no visual word among X's {X.shape[1]} columns."
        )
    counts, features = sparse.csr_array(X[:, :n_words]), X[:, n_words:]
    check_non_negative(counts, "UpstreamSceneClassifier as counts of visual words")
    words = sparse.eye_array(n_words, format="csr")
    features = features.toarray() if sparse.issparse(features) else features
    regions, starts = counts.indices.astype(np.int64), counts.indptr.astype(np.int64)
    return Images(words, regions, counts.data.copy(), starts, features)


def from_regions(X: Any, n_global: int) -> Images:
    """Read a list of images, each regions by words or a pair of that and global features."""
    blocks: list[Any] = []
    features = np.empty((len(X), n_global))
    for d, image in enumerate(X):
        is_pair = isinstance(image, tuple) and len(image) == 2 and _is_matrix(image[0])
        regions, extra = image if is_pair else (image, [])
        if not _is_matrix(regions) or np.shape(extra) != (n_global,):
            form = f"a pair: regions by words, and {n_global} global features"
            form = form if n_global else "regions by words, as n_global_features is 0"
            raise RegBayesError(f"Image {d} must be {form}.")
        regions = check_array(regions, accept_sparse="csr", dtype=float, ensure_min_samples=0)
        if blocks and regions.shape[1] != blocks[0].shape[1]:
            raise RegBayesError(
                f"Image {d} has {regions.shape[1]} words, but image 0 has {blocks[0].shape[1]}."
            )
        blocks.append(sparse.csr_array(regions))
        features[d] = extra
    words = sparse.vstack(blocks, "csr")
    check_non_negative(words, "UpstreamSceneClassifier as counts of visual words")
    check_array(features, ensure_min_features=0, input_name="global features")
    starts = np.cumsum([0, *(block.shape[0] for block in blocks)], dtype=np.int64)
    return Images(words, np.arange(starts[-1]), np.ones(starts[-1]), starts, features)


def _is_matrix(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return len(value) > 0 and all(isinstance(x, list | tuple | np.ndarray) for x in value)
    return getattr(value, "ndim", 0) == 2
