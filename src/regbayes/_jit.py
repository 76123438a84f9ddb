"""The decorator that compiles every Numba kernel."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


class _OptionalCache(FunctionCache):
    """Numba's disk cache, made to ignore errors of the file system.

    A full disk, or a cache that another user owns, then costs only the time to compile again.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own method first loads the whole compiler, where a kept kernel needs only the
        # memory allocator. The compiler loads itself if the kernel is not found.
        rtsys.initialize(context)
        with suppress(OSError):
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


def jit(function: Kernel) -> Kernel:
    """Compile on first call, release the GIL, and cache on disk where a folder is writable."""
    kernel = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    with suppress(RuntimeError):  # Numba found nowhere to keep its cache
        kernel._cache = _OptionalCache(function)  # as `cache=True` does with Numba's own class
    return kernel
