"""The `regbayes` process."""

import gc
import os
import signal
import sys

from regbayes.cli import main


def run() -> None:
    # pandas loads pyarrow, whose own allocator reserves 1 GB of the addresses under `ulimit -v`.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    for name in ("SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _stop)
    try:
        main(prog_name="regbayes")
    finally:
        gc.freeze()  # or Python would search every object for garbage as it exits


def _stop(number: int, _: object) -> None:
    """End as after Ctrl-C, with drafts removed and databases closed."""
    sys.exit(128 + number)


if __name__ == "__main__":
    run()
