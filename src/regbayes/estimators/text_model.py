"""The base of every model that reads text: its tokenising parameters, and how they are saved."""

from __future__ import annotations

from typing import Any

from regbayes.store.saveable import Saveable
from regbayes.store.saved import Archive
from regbayes.topics import storage


class TextModel(Saveable):
    text_column: Any
    language: str
    stop_words: Any
    min_count: int | None
    tagger: Any
    predicates: Any
    random_state: Any
    n_jobs: int | None
    verbose: bool

    def _saved_parameters(self) -> dict[str, Any]:
        """Leave functions out of the saved parameters, since a model file holds no code."""
        tagger = None if callable(self.tagger) else self.tagger
        return {"tagger": tagger, "predicates": None}

    def _restore(self, state: Archive) -> None:
        storage.check_reading(self)
