"""How near each document is to one of them in meaning or, without an encoder, in spelling."""

from __future__ import annotations

from weakref import WeakKeyDictionary

import numpy as np

from regbayes._types import Floats
from regbayes.coding.algebra import unit
from regbayes.workbench.documents import Documents
from regbayes.workbench.project import Project
from regbayes.workbench.settings import FitSettings

_VECTORS = WeakKeyDictionary[Documents, tuple[FitSettings, Floats]]()


def likeness_to(project: Project, row: int) -> Floats:
    """By row, a cosine. Rows with the same text have the same."""
    documents, settings = project.documents, project.settings.fit
    _, first, place = np.unique(documents.text_numbers, return_index=True, return_inverse=True)
    if documents not in _VECTORS or _VECTORS[documents][0] != settings:
        _VECTORS[documents] = settings, unit(project.queues.vectors(first).astype(np.float32))
    vectors = _VECTORS[documents][1]
    return (vectors @ vectors[place[row]]).astype(float)[place]
