"""Where a command other than `fit` may write."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from regbayes.errors import RegBayesError
from regbayes.formats.table_output import is_parquet_output
from regbayes.store.own_outputs import own_outputs
from regbayes.store.run_folder import check_writable, is_name_in_a_run
from regbayes.store.writing import check_not_open


@contextmanager
def writing_to(
    command: str, outputs: Iterable[Path | None], inputs: Iterable[Path] = ()
) -> Iterator[None]:
    """Check before the work that the outputs can be written, and would replace nothing of worth."""
    paths, read = [x for x in outputs if x is not None], {x.resolve() for x in inputs}
    for path in paths:
        if path.is_dir() and not is_parquet_output(path):
            raise RegBayesError(f"{path} is a folder. Name a file.")
        if path.resolve() in read:
            raise RegBayesError(f"The output would go on top of {path}. Choose another name.")
        if is_name_in_a_run(path):
            raise RegBayesError(
                f"The output would go on top of {path}, a name that belongs to the run in that "
                "folder. Choose another name or folder."
            )
        check_not_open(path)
        if not path.exists():
            check_writable(path.parent)
    with own_outputs(command, paths):
        yield
