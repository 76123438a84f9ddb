"""The frozen model of tone. It gives each code in a row one score, s:

    P(complaint), P(neutral), P(praise)  ∝  exp(-s), exp(n), exp(s)

s adds the rules' weighted cues to a linear map of the code, its words and its passage's vector.
n is another such map. Neither looks at any other row.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from regbayes._types import Floats, Ints
from regbayes.coding.algebra import exact_product
from regbayes.coding.linear_head import tf_idf
from regbayes.coding.rows import CoderInput
from regbayes.coding.saved_arrays import sorted_keys
from regbayes.coding.tone.attention import ToneCells
from regbayes.coding.tone.cues import KINDS, ToneLexicon
from regbayes.coding.tone.reading import ToneFeatures, read
from regbayes.hand_codes.tones import NEUTRAL, PRAISE, TONES, tone_column
from regbayes.logic.codebook import Codebook
from regbayes.store.saved import Archive, Count

_OF_CODE = _OF_VECTOR = 0.5  # the lengths of these features, where that of the terms is 1
_BOUNDED = (-1e6, 1e6)


class ToneWeights(NamedTuple):
    """The weights of the tone model. Those with two columns give s and n."""

    keys: Ints
    """The hashes of the known terms, ascending."""
    rarity: Floats
    """The inverse document frequency of each of `keys`, and last that of any other term."""
    by_cue: Floats
    by_term: Floats
    by_dense: Floats
    """The weights of the concept, of a constant, and of the vector."""

    def odds(self, reading: ToneFeatures, dense: Floats) -> Floats:
        """Compute each cell's log-probability of each of `TONES`, up to a constant."""
        mapped = weighted(reading, self.keys, self.rarity) @ self.by_term
        s, n = (mapped + exact_product(dense, self.by_dense)).T
        s = s + (reading.cues * self.by_cue).sum(axis=1)
        return np.column_stack([-s, n, s])


@dataclass(frozen=True, eq=False)
class ToneModel:
    words: ToneLexicon
    concepts: list[str]
    """All the coder's concepts, with a tone or not."""
    weights: ToneWeights
    n_hand: int
    n_hand_right: int
    """How many of the `n_hand` hand tones are predicted right in cross-validation."""

    def judge(
        self, rows: CoderInput, cells: ToneCells, hand: pd.DataFrame | None, is_wanted: Any = True
    ) -> pd.DataFrame:
        """Make a table by row of `code`, `tone` and `tone_why`, for the cells with a tone."""
        cells, reading, dense = read_cells(self.words, self.concepts, rows, cells, is_wanted)
        best = self.weights.odds(reading, dense).argmax(axis=1)
        best[[not x for x in reading.quotes]] = TONES.index(NEUTRAL)
        cues = reading.strongest_cues(self.weights.by_cue, best - 1)
        why = [_why(k, cue) for k, cue in zip(best.tolist(), cues, strict=True)]
        given = hand_tones(hand, self.concepts, cells)
        table = {
            "code": np.array(self.concepts, object)[cells.concept],
            "tone": np.array(TONES, object)[np.where(given < 0, best, given)],
            "tone_why": np.where(given < 0, np.array(why, object), "It was given by hand."),
        }
        return pd.DataFrame(table, cells.row)

    def header(self) -> dict[str, Any]:
        return {"words": self.words.usual, "n_hand": self.n_hand, "n_hand_right": self.n_hand_right}

    @classmethod
    def restored(
        cls, archive: Archive, codebook: Codebook, concepts: list[str], width: int
    ) -> ToneModel:
        """Restore a saved tone model. `width` is the length of the encoder's vectors, or 0."""

        def floats(name: str, *shape: int, within: tuple[float, float] = _BOUNDED) -> Floats:
            return archive.array(f"codes/tone/{name}", *shape, within=within)

        saved = Archive(archive.value("tone", dict[str, Any]), {})
        words = ToneLexicon(saved.value("words", str), codebook)
        words.check()
        keys = sorted_keys(archive, "codes/tone/keys")
        weights = ToneWeights(
            keys,
            floats("rarity", len(keys) + 1, within=(1e-3, 1e3)),
            floats("by_cue", 2 * len(KINDS)),
            floats("by_term", len(keys), 2),
            floats("by_dense", len(concepts) + 1 + width, 2),
        )
        counts = (saved.value(name, Count) for name in ("n_hand", "n_hand_right"))
        return cls(words, concepts, weights, *counts)


def read_cells(
    words: ToneLexicon,
    concepts: list[str],
    rows: CoderInput,
    cells: ToneCells,
    is_wanted: Any = True,
) -> tuple[ToneCells, ToneFeatures, Floats]:
    """Return the wanted cells whose concept has a tone, their cues, and their dense features."""
    is_toned = np.isin(concepts, words.codebook.toned)[cells.concept]
    kept = np.flatnonzero(is_toned & is_wanted)
    reading = read(words, concepts, cells, kept)
    cells = cells._replace(row=cells.row[kept], concept=cells.concept[kept])
    dense = [_OF_CODE * np.eye(len(concepts), dtype=np.float32)[cells.concept]]
    dense.append(np.ones((len(kept), 1), np.float32))
    if rows.encode is not None:
        dense.append(_OF_VECTOR * rows.encode(reading.quotes))
    return cells, reading, np.hstack(dense)


def weighted(reading: ToneFeatures, keys: Ints, rarity: Floats) -> sparse.csr_array:
    """Compute each cell's tf-idf over `keys`, from the square roots of its terms' weights."""
    return tf_idf(reading.keys, reading.terms.sqrt(), keys, rarity)


def hand_tones(hand: pd.DataFrame | None, concepts: list[str], cells: ToneCells) -> Ints:
    """Each cell's hand tone, as its place in `TONES`, or -1."""
    given = np.full(len(cells.row), -1)
    for k, name in enumerate(concepts):
        if hand is not None and tone_column(name) in hand:
            typed = hand[tone_column(name)].reindex(cells.row[cells.concept == k])
            given[cells.concept == k] = pd.Index(TONES).get_indexer(typed)
    return given


def _why(tone: int, cue: str) -> str:
    if TONES[tone] == NEUTRAL:
        return "It leans neither way."
    if cue:
        return f"It says “{cue}”."
    return f"It reads like the {'praise' if TONES[tone] == PRAISE else 'complaints'} in the corpus."
