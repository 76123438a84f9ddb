"""How much each feature counts, in log-odds. `benchmarks/coder_weights.py` fits these.

They are the same for every concept and corpus. A model keeps those that it was fitted with.
"""

from __future__ import annotations

from typing import NamedTuple

_OF_PASSAGES = {"constant", "length", "subject", "shared_seed", "found_word"}
_OF_PASSAGES |= {"description", "members", "lead", "like_seeded", "prevalence", "rival"}
_OF_SUBJECT = {"constant", "clarity", "seeded_share", "probability"}


class MentionWeights(NamedTuple):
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


WITH_ENCODER = MentionWeights(
    with_seed={
        "constant": -0.86,
        "description": 2.24,
        "members": 3.01,
        "subject": 0.77,
        "lead": 1.7,
        "shared_seed": -1.74,
        "rival": -1.28,
    },
    without_seed={
        "constant": -1.19,
        "nearest_word": 2.5,
        "like_seeded": 2.68,
        "subject": 0.32,
        "lead": 3.52,
        "prevalence": 1.19,
        "length": -0.83,
    },
    no_seeds={
        "constant": -0.5,
        "nearest_word": 2.88,
        "description": 2.81,
        "members": 1.22,
        "subject": 0.49,
        "lead": 4.47,
        "prevalence": 0.9,
        "length": -0.84,
    },
    subject={"constant": 2.71, "clarity": 3.89, "seeded_share": -0.82, "probability": 0.58},
)
WORDS_ALONE = MentionWeights(
    with_seed={
        "constant": -0.13,
        "description": 0.55,
        "members": 2.74,
        "subject": 0.62,
        "lead": 0.85,
        "shared_seed": -1.87,
        "rival": -1.81,
    },
    without_seed={
        "constant": -0.73,
        "description": 3.73,
        "like_seeded": 1.98,
        "subject": 0.67,
        "lead": 1.91,
        "prevalence": 0.71,
        "length": -1.1,
    },
    no_seeds={
        "constant": -1.89,
        "found_word": 3.92,
        "description": 2.18,
        "subject": 0.42,
        "lead": 2.6,
        "prevalence": 0.24,
        "length": -0.57,
    },
    subject={"constant": 1.78, "clarity": 1.61, "seeded_share": 0.9, "probability": 0.65},
)
