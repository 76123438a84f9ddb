"""The `regbayes` process."""

import gc

from regbayes.cli import main


def run() -> None:
    try:
        main(prog_name="regbayes")
    finally:
        gc.freeze()  # or Python would search every object for garbage as it exits


if __name__ == "__main__":
    run()
