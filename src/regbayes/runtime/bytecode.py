"""Where to keep what is compiled from the package's own grammar and templates."""

from importlib.util import cache_from_source
from pathlib import Path


def bytecode_folder(module_file: str) -> Path:
    """The folder of this module's byte code, which may be missing or closed to writing.

    What is kept there is run when it is read, so it belongs with the code, and not in a cache
    that users may share.
    """
    return Path(cache_from_source(module_file)).parent
