"""The decorators that compile every Numba kernel."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
MICROSECONDS_IN_PYTHON = 50_000
"""How long a kernel under `jit_when_needed` may run as Python, summed over its calls."""


class _OptionalCache(FunctionCache):
    """Numba's disk cache, made to ignore damaged files and errors of the file system.

    A full disk, a file cut short or another user's cache then costs only the time to compile.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own method first loads the whole compiler, where a kept kernel needs only the
        # memory allocator. The compiler loads itself if the kernel is not found.
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except OSError:
            return None
        except Exception:  # a damaged pickle may raise anything
            with suppress(OSError):
                self.flush()  # an empty index, so that the kernel can be kept again
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # it reads the index, which may be damaged and closed to writing
            super().save_overload(signature, compiled)


def jit(function: Kernel) -> Kernel:
    """Compile on first call, release the GIL, and cache on disk where a folder is writable."""
    kernel = numba.njit(function, **_OPTIONS)
    with suppress(RuntimeError):  # Numba found nowhere to keep its cache
        kernel._cache = _OptionalCache(function)  # as `cache=True` does with Numba's own class
    return kernel


def jit_when_needed(microseconds: Callable[..., float]) -> Callable[[Kernel], Kernel]:
    """As `jit`, but run as plain Python while there is too little work to repay compiling.

    `microseconds` guesses from a call's arguments how long Python would take. The function must
    give the same bits either way, and call no kernels but `subroutine`s.
    """

    def decorate(function: Kernel) -> Kernel:
        kernel, spent = jit(function), 0.0

        @wraps(function)
        def call(*arguments: Any) -> Any:
            nonlocal spent
            if spent < MICROSECONDS_IN_PYTHON:
                spent += microseconds(*arguments)
            if spent >= MICROSECONDS_IN_PYTHON:
                return kernel(*arguments)
            with np.errstate(all="ignore"):
                return function(*arguments)

        return cast(Kernel, call)

    return decorate


def subroutine(function: Kernel) -> Kernel:
    """Leave a function as Python, and compile it into each kernel that calls it."""
    return register_jitable(**_OPTIONS)(function)
