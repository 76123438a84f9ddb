"""Are some words close in meaning, by the sentence encoder?

Synonyms stand in for each other, so in short texts they seldom occur together. Their vectors can
spare a concept that the corpus alone would set aside.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from regbayes.corpus.encoders import Encoder
from regbayes.runtime.progress import Progress
from regbayes.runtime.threads import Threads

_OTHER_WORDS, _RANDOM_SETS, _MOST_CHANCE = 300, 1000, 0.05


def are_close_in_meaning(
    words: Sequence[str], common_words: Sequence[str], encoder: Encoder, threads: Threads
) -> bool:
    """Are their vectors more alike than those of nearly all random sets of the corpus's words?

    `common_words` are the corpus's, commonest first.
    """
    own = [word.strip('*?"') for word in words]
    others = [word for word in common_words[:_OTHER_WORDS] if word not in own]
    if len(others) < 2 * len(own):
        return False
    vectors = encoder.encode([*own, *others], threads, Progress(enabled=False))
    places = np.tile(np.arange(len(own), len(vectors)), (_RANDOM_SETS, 1))
    drawn = np.random.default_rng(0).permuted(places, axis=1)[:, : len(own)]
    sets = np.vstack([np.arange(len(own)), drawn])
    likeness = [np.linalg.norm(vectors[members].sum(axis=0)) for members in sets]
    return bool(np.mean(likeness[1:] >= likeness[0]) < _MOST_CHANCE)
