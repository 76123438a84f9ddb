"""How much memory this process holds, and how much it may still take."""

import contextlib
import ctypes
import gc
import sys
from collections.abc import Iterator
from pathlib import Path

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_IDLE_ADDRESSES = 200_000_000  # bytes that libraries and threads reserve, and never use


def held_memory() -> int:
    import psutil  # which scoring has no need of

    return int(psutil.Process().memory_info().rss)


def release_memory() -> None:
    """Give freed memory back to the system.

    glibc keeps freed blocks of up to 32 MB, though larger arrays cannot use them, so each step of
    a fit would add to the last one's peak.
    """
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


@contextlib.contextmanager
def building_many_objects() -> Iterator[None]:
    """Pause the garbage collector, which would look through them all again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def available_memory() -> int:
    """Return the bytes that are free, within the limits of a container or of `ulimit -v`."""
    import psutil

    process = psutil.Process()
    used, room = process.memory_info(), [psutil.virtual_memory().available]
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # no container, or "max"
            room.append(int(Path(path).read_text()) - used.rss)
    if sys.platform == "linux" and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        room.append(limit - used.vms - _IDLE_ADDRESSES)
    return max(min(room), 0)
