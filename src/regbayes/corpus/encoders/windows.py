"""Reads texts of any length: a long one in windows, and windows of equal length in batches."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from regbayes._types import Floats
from regbayes.corpus.encoders.model import MAX_CHARACTERS, Model
from regbayes.runtime.threads import Threads

# Saved models rely on where texts are cut. With other cuts, `whole_checksum` must change too.
_BREAKS = re.compile(r"[.!?]\s|[\n。！？]"), re.compile(r"[\s，、]")


class Window(NamedTuple):
    text: str
    n_tokens: int


def windows(model: Model, text: str) -> list[Window]:
    """Halve a text, between sentences or else words, until the model reads all of each part."""
    if len(text) <= MAX_CHARACTERS:
        n_tokens = model.n_tokens(text)
        if n_tokens < model.max_tokens or len(text) == 1:
            return [Window(text, n_tokens)]
    found = (x.search(text, len(text) * 2 // 5, len(text) * 2 // 3) for x in _BREAKS)
    cut = next((match.end() for match in found if match), len(text) // 2)
    halves = text[:cut].strip(), text[cut:].strip()
    return [window for half in halves if half for window in windows(model, half)]


def read_windows(
    model: Model, texts: list[list[Window]], threads: Threads, advance: Callable[[float], None]
) -> Floats:
    """A vector for each text: its windows' directions, averaged by their numbers of tokens.

    `advance` is told the share of the batches that have been begun.
    """
    every = [window for text in texts for window in text]
    vectors = np.empty((len(every), model.width))

    def run(work: tuple[int, list[int]]) -> None:
        number, batch = work
        advance(number / len(batches))
        vectors[batch] = model.vectors([every[place].text for place in batch])

    batches = list(_batches(every, model.tokens_a_batch))
    threads.map(run, enumerate(batches))
    if len(every) == len(texts):
        return vectors
    parts = np.split(vectors, np.cumsum([len(text) for text in texts[:-1]], dtype=int))
    return np.array([_averaged(*pair) for pair in zip(parts, texts, strict=True)])


def _batches(every: list[Window], tokens_a_batch: int) -> Iterator[list[int]]:
    by_length = defaultdict(list)
    for place, window in enumerate(every):
        by_length[window.n_tokens].append(place)
    for length, places in by_length.items():
        size = max(tokens_a_batch // max(length, 1), 1)
        yield from (places[start : start + size] for start in range(0, len(places), size))


def _averaged(vectors: Floats, text: list[Window]) -> Floats:
    if len(text) == 1:
        return vectors[0]
    lengths = np.linalg.norm(vectors, axis=1)
    weights = np.array([window.n_tokens for window in text]) / np.where(lengths > 0, lengths, 1)
    return (vectors * weights[:, None]).sum(axis=0)
