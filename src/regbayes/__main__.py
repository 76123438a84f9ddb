"""The `regbayes` process: the command line, with settings that only a whole process may make."""

import gc

from regbayes.cli import main

_OBJECTS_BETWEEN_COLLECTIONS = 20_000
"""Importing and compiling make a million lasting objects. Python's default searches them often."""


def run() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        main(prog_name="regbayes")
    finally:
        gc.freeze()  # or Python would search them all again as it exits


if __name__ == "__main__":
    run()
