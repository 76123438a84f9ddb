"""Every estimator saves and loads the same way."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from regbayes.errors import ModelFileError
from regbayes.io.archive import DAMAGE, Archive, damaged, read_archive, write_archive


class Saveable(BaseEstimator):
    """An estimator whose parameters and fitted state fit in JSON and arrays."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file, which `regbayes.load` opens. No pickle is used."""
        check_is_fitted(self)
        package, state = import_module("regbayes"), self._export()
        kind = next(c for c in type(self).__mro__ if c.__module__.startswith("regbayes."))
        parameters = {name: getattr(self, name) for name in kind._get_param_names()}  # type: ignore[attr-defined]
        header = {
            "written_by": package.__version__,
            "estimator": kind.__name__,
            "parameters": plain({**parameters, **self._saved_parameters()}),
            "state": state.header,
        }
        write_archive(Path(path), Archive(header, state.arrays))

    def _saved_parameters(self) -> dict[str, Any]:
        """Stand-ins for parameters that JSON cannot hold, or that name a file."""
        return {}

    def _export(self) -> Archive:
        raise NotImplementedError

    def _restore(self, state: Archive) -> None:
        """Check everything that a kernel will trust, and raise a `ValueError` if it is wrong."""
        raise NotImplementedError


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model that `save` wrote, in this or any earlier version. No code in the file is run.

    Raises:
        ModelFileError: if the file is missing, damaged, or in a later format.
    """
    path = Path(path)
    archive, package = read_archive(path), import_module("regbayes")
    try:
        name = archive.header["estimator"]
        kind = getattr(package, name) if name in package.__all__ else None
        if not (isinstance(kind, type) and issubclass(kind, Saveable)):
            raise ModelFileError(f"{path} holds a '{name}', which needs a later regbayes.")
        model = kind(**archive.header["parameters"])
        model._restore(Archive(archive.header["state"], archive.arrays))
    except ModelFileError:
        raise
    except DAMAGE as error:
        raise damaged(path, error) from None
    return model


def plain(value: Any) -> Any:
    """A value as JSON holds it. NaN, infinity and random generators become None."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(item) for item in value]
    if isinstance(value, np.generic):
        return plain(value.item())
    is_random = isinstance(value, np.random.RandomState | np.random.Generator)
    return None if is_random or (isinstance(value, float) and not math.isfinite(value)) else value
