"""The evidence of a passage's seeds, as the rules over tokens leave them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from regbayes.coding.mentions.source import Features, Texts
from regbayes.coding.seeds import FOUND_WORD


class SeedHits:
    """Features from a passage's seeds, each from 0 to 1:

    - `seed`: the passage has a seed of the concept.
    - `shared_seed`: other concepts have the same seed.
    - `found_word`: it has one of the words that were found for a concept without seeds.
    - `vetoed`: a rule or a `-word` took the concept from the passage, or from its whole document.
    """

    def features(self, texts: Texts, blocks: Sequence[slice]) -> Iterator[Features]:
        passages, all_hits = texts.rows.passages, (texts.seeds.hits, texts.seeds.lost)
        by_block = (x.by_block(passages, blocks) for x in all_hits)
        for block, hits, lost in zip(blocks, *by_block, strict=False):
            is_found = hits.rule == FOUND_WORD
            _, token, n_sharing = np.unique(hits.token, return_inverse=True, return_counts=True)
            weights = hits.weight * ~is_found, hits.weight * is_found, ~is_found / n_sharing[token]
            seed, found, own, taken = (
                x.by_passage(passages, texts.n_concepts, block)
                for x in (*(hits._replace(weight=w) for w in weights), lost)
            )
            whole = texts.seeds.vetoed[passages.document[block]]
            yield {
                "seed": seed,
                "shared_seed": (1 - own) * (own > 0),
                "found_word": found,
                "vetoed": np.maximum(whole, taken * (np.maximum(seed, found) <= 0.5)),
            }
