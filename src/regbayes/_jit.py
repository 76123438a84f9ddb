"""The one decorator that compiles kernels."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def jit(function: Kernel) -> Kernel:
    """Compile on first call, release the GIL, and cache on disk where a folder is writable."""
    try:
        return numba.njit(function, cache=True, nogil=True, error_model="numpy")
    except RuntimeError:  # Numba found nowhere to keep its cache
        return numba.njit(function, nogil=True, error_model="numpy")
