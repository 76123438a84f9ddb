"""Import a command's libraries quickly."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module, util

_NEVER_CALLED = ("f2py", "testing")
"""NumPy's Fortran wrapper and test helpers, which SciPy imports by copying all of its names."""


@contextmanager
def loading() -> Iterator[None]:
    """Keep the garbage collector off the modules imported here, now and later.

    They are half a million objects that last as long as the process.
    """
    n_modules = len(sys.modules)
    gc.disable()
    try:
        for name in _NEVER_CALLED:
            _defer("numpy", name)
        yield
    finally:
        if len(sys.modules) > n_modules:
            gc.freeze()
        gc.enable()


def _defer(package: str, submodule: str) -> None:
    """Put off running a submodule until something in it is used."""
    parent, name = import_module(package), f"{package}.{submodule}"
    if name in sys.modules or (spec := util.find_spec(name)) is None or spec.loader is None:
        return
    spec.loader = util.LazyLoader(spec.loader)
    module = sys.modules[name] = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    setattr(parent, submodule, module)
