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
        "constant": -0.8,
        "description": 2,
        "members": 2,
        "lead": 4.9,
        "shared_seed": -1.5,
        "rival": -2.2,
    },
    without_seed={
        "constant": -1.1,
        "nearest_word": 2.3,
        "like_seeded": 2.7,
        "lead": 4.9,
        "prevalence": 1.3,
        "length": -0.65,
    },
    no_seeds={
        "constant": -2.2,
        "nearest_word": 4,
        "description": 2,
        "members": 2,
        "lead": 4.9,
        "prevalence": 0.7,
        "length": -0.5,
    },
    subject={"constant": 0, "sentences": -1, "seeded_share": -0.6, "probability": 0.4},
)
WORDS_ALONE = Weights(
    with_seed={
        "constant": -0.8,
        "description": 2,
        "members": 2,
        "lead": 4.9,
        "shared_seed": -1.5,
        "rival": -4,
    },
    without_seed={
        "constant": -2.8,
        "description": 3.6,
        "like_seeded": 1,
        "lead": 4.9,
        "prevalence": 0.3,
        "length": -0.4,
    },
    no_seeds={
        "constant": -2.8,
        "found_word": 2,
        "description": 3.6,
        "lead": 4.9,
        "prevalence": 0.3,
        "length": -0.4,
    },
    subject={"constant": 0, "sentences": -1, "seeded_share": -0.6, "probability": 0.4},
)
