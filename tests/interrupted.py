"""Write a run again and again, stopped by a real signal a few file operations later each time.

`python interrupted.py ROOT SIGNAL STRIDE` leaves a folder in ROOT for each; the last one ended.
"""

import os
import signal
import sys
from itertools import count
from pathlib import Path

from regbayes.store.run_folder import MODEL, new_run
from regbayes.store.writing import replacing

FILES = (MODEL, "documents.csv", "codes.csv", "drivers.csv", "results.xlsx", "report.html")
OPERATIONS = {"open", "os.rename", "os.remove", "os.link", "os.mkdir", "os.rmdir"}


def write_run(folder, label):
    with new_run(folder) as draft:
        for name in FILES:
            with replacing(draft / name) as file:
                file.write(label.encode())


def stopped_at(step, folder, number):
    """Whether the signal came before the run's end."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] != 0
    steps, status = count(), 1

    def stop(event, _):
        if event in OPERATIONS and next(steps) == step:
            signal.raise_signal(number)

    try:
        sys.addaudithook(stop)
        write_run(folder, "new")
        status = 0
    finally:
        os._exit(status)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.fsync = lambda _: None  # it guards against a power cut, and would be most of the time here
    for step in range(0, 600, int(sys.argv[3])):
        folder = Path(sys.argv[1], str(step))
        write_run(folder, "oldest")
        write_run(folder, "old")
        if not stopped_at(step, folder, signal.Signals[sys.argv[2]]):
            break
