"""How much each feature counts, in log-odds. `benchmarks/coder_weights.py` fits these.

They are the same for every concept and corpus. A model keeps those that it was fitted with.
"""

from __future__ import annotations

from typing import NamedTuple

PLAIN_MENTION = -0.6
"""The least log-odds of a passage with a seed of its own concept alone. It is enough for a code."""
_OF_PASSAGES = {"constant", "length", "shared_seed", "found_word"}
_OF_PASSAGES |= {"description", "members", "lead", "like_seeded", "prevalence", "rival"}
_OF_SUBJECT = {"constant", "sentences", "seeded_share", "probability"}


class Weights(NamedTuple):
    """Each maps the names of features to their weights. The sources say what the features are."""

    with_seed: dict[str, float]
    """For a passage that has a seed of the concept."""
    without_seed: dict[str, float]
    """For one that has none of the concept's seeds."""
    no_seeds: dict[str, float]
    """For a concept that has no seeds, or none in the corpus."""
    subject: dict[str, float]
    """For the chance that a text has its main subject as a code, though no passage mentions it."""

    def check(self, has_encoder: bool) -> None:
        """Raise a `ValueError` if a saved model names a feature that no source gives."""
        known = _OF_PASSAGES | ({"nearest_word"} if has_encoder else set())
        if not all(x and set(x) <= known for x in self[:3]) or set(self.subject) != _OF_SUBJECT:
            raise ValueError("its passages have evidence that needs a later regbayes")


WITH_ENCODER = Weights(
    with_seed={
        "constant": -0.98,
        "description": 2.47,
        "members": 2.71,
        "lead": 1.94,
        "shared_seed": -2.31,
        "rival": -2.12,
    },
    without_seed={
        "constant": -1.78,
        "nearest_word": 2.45,
        "like_seeded": 2.78,
        "lead": 4.0,
        "prevalence": 1.19,
        "length": -0.58,
    },
    no_seeds={
        "constant": -1.43,
        "nearest_word": 2.73,
        "description": 3.06,
        "members": 1.61,
        "lead": 4.93,
        "prevalence": 0.94,
        "length": -0.45,
    },
    subject={"constant": 0.3, "sentences": -0.23, "seeded_share": 0.44, "probability": 0.72},
)
WORDS_ALONE = Weights(
    with_seed={
        "constant": -0.24,
        "description": 0.67,
        "members": 2.18,
        "lead": 1.89,
        "shared_seed": -2.4,
        "rival": -2.56,
    },
    without_seed={
        "constant": -2.01,
        "description": 4.19,
        "like_seeded": 2.16,
        "lead": 2.53,
        "prevalence": 0.83,
        "length": -0.5,
    },
    no_seeds={
        "constant": -2.67,
        "found_word": 4.02,
        "description": 2.58,
        "lead": 2.98,
        "prevalence": 0.32,
        "length": -0.23,
    },
    subject={"constant": 1.18, "sentences": -0.11, "seeded_share": 1.02, "probability": 0.85},
)
