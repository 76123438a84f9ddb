"""Import the library for a format when the format is met, and name the extra that installs it."""

from importlib import import_module
from pathlib import Path
from typing import Any

from regbayes.errors import RegBayesError


def library_for(path: Path, module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise RegBayesError(
            f"{path} needs the '{extra}' extra: pip install \"regbayes[{extra}]\""
        ) from None
