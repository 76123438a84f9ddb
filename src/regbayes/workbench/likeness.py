"""How near each document is to some text in meaning or, without an encoder, in spelling."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial
from weakref import WeakKeyDictionary

import numpy as np

from regbayes._types import Floats
from regbayes.analysis.teaching import text_vectors
from regbayes.coding.algebra import unit
from regbayes.workbench.documents import Documents
from regbayes.workbench.project import Project
from regbayes.workbench.settings import FitSettings

_MOST_LETTERS = 2000  # of a text that is compared by spelling
_Cosines = Callable[[str], Floats]
_KEPT = WeakKeyDictionary[Documents, tuple[FitSettings, _Cosines]]()


def likeness_to(project: Project, text: str) -> Floats:
    """Compute each row's cosine to a text."""
    documents, settings = project.documents, project.settings.fit
    if documents not in _KEPT or _KEPT[documents][0] != settings:
        _KEPT[documents] = settings, lru_cache(4)(_index(project))
    return _KEPT[documents][1](text)


def _index(project: Project) -> _Cosines:
    """Index the texts by the fit's encoder, whose cache has their vectors, or else by spelling."""
    (corpus, encoder), numbers = project.fitter.as_a_fit_reads(), project.documents.text_numbers
    _, first, place = np.unique(numbers, return_index=True, return_inverse=True)
    texts = [(corpus.texts or [])[x] for x in first]
    if encoder is not None:
        encode = partial(text_vectors, encoder=encoder)
        vectors = unit(encode(texts))
        return lambda text: (vectors @ unit(encode([text]))[0]).astype(float)[place]

    from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
    from sklearn.pipeline import make_pipeline

    runs = HashingVectorizer(analyzer="char_wb", ngram_range=(4, 4), alternate_sign=False)
    steps = make_pipeline(runs, TfidfTransformer())
    table = steps.fit_transform([x[:_MOST_LETTERS] for x in texts])
    return lambda text: (table @ steps.transform([text[:_MOST_LETTERS]]).T).toarray()[place, 0]
