"""The decorators that compile every Numba kernel.

Numba is slow to import, so a kernel that runs as Python leaves it out.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from typing import Any, TypeVar, cast

import numpy as np

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
MICROSECONDS_IN_PYTHON = 50_000
"""How long a kernel under `jit_when_needed` may run as Python, summed over its calls."""


def jit(function: Kernel) -> Kernel:
    """Compile on first call, release the GIL, and cache on disk where a folder is writable."""
    import numba

    from regbayes.runtime.kernel_cache import OptionalCache

    kernel = numba.njit(function, **_OPTIONS)
    with suppress(RuntimeError):  # Numba found nowhere to keep its cache
        kernel._cache = OptionalCache(function)  # as `cache=True` does with Numba's own class
    return kernel


def jit_when_needed(microseconds: Callable[..., float]) -> Callable[[Kernel], Kernel]:
    """As `jit`, but run as plain Python while there is too little work to repay compiling.

    `microseconds` guesses from a call's arguments how long Python would take. The function must
    give the same bits either way, and call no kernels but `subroutine`s.
    """

    def decorate(function: Kernel) -> Kernel:
        kernel, spent = cache(lambda: jit(function)), 0.0

        @wraps(function)
        def call(*arguments: Any) -> Any:
            nonlocal spent
            if spent < MICROSECONDS_IN_PYTHON:
                spent += microseconds(*arguments)
            if spent >= MICROSECONDS_IN_PYTHON:
                return kernel()(*arguments)
            with np.errstate(all="ignore"):
                return function(*arguments)

        return cast(Kernel, call)

    return decorate


def subroutine(function: Kernel) -> Kernel:
    """Leave a function as Python, and compile it into each kernel that calls it."""
    from numba.extending import register_jitable

    return register_jitable(**_OPTIONS)(function)
