"""Stop a fit whose numbers cannot be right, as when a compiler mistranslates a kernel."""

from importlib.metadata import version

import numpy as np

from regbayes._types import Floats
from regbayes.errors import RegBayesError

_ROUNDING = 0.01  # far more than float32 counts drift


def check_change(change: float) -> float:
    """Return the share of the tokens that a sweep moved, if it is a share."""
    if not 0 <= change <= 1 + _ROUNDING:
        raise _impossible(f"a sweep moved {change:.0%} of the tokens")
    return change


def check_counts(counts: Floats, n_tokens: float | None = None) -> None:
    """Check that the expected counts are finite, and add up to `n_tokens` if that is given."""
    total = float(counts.sum(dtype=float))
    if not np.isfinite(total):
        raise _impossible("some counts are not numbers")
    if n_tokens is not None and abs(total - n_tokens) > _ROUNDING * n_tokens:
        raise _impossible(f"the topics hold {total:,.0f} of {n_tokens:,.0f} tokens")


def _impossible(symptom: str) -> RegBayesError:
    return RegBayesError(
        f"The computation went wrong: {symptom}. No result was kept. Try another version of Numba "
        f"than {version('numba')}, and please report this with NumPy's version, {np.__version__}."
    )
