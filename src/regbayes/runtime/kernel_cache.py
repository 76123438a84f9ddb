"""Keep compiled kernels on disk, from one run to the next."""

from contextlib import suppress
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class OptionalCache(FunctionCache):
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
