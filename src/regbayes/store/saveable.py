"""Every estimator saves and loads the same way."""

from __future__ import annotations

import inspect
import math
import os
import sys
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, Self

import numpy as np

from regbayes.errors import ModelFileError, listing
from regbayes.store.archive import damaged, read_archive, write_archive
from regbayes.store.saved import Archive, Label, Size

_DAMAGE = (
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    ArithmeticError,
    RecursionError,
    MemoryError,
)
"""What restoring from parts that are not as they were written may raise."""


class Saveable:
    """A model whose parameters and fitted state fit in JSON and arrays.

    It needs no scikit-learn, which is slow to import. `Estimator` adds that.
    """

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments, by name."""
        return {name: getattr(self, name) for name in _parameter_names(type(self))}

    def set_params(self, **parameters: Any) -> Self:
        """Change some of the constructor's arguments."""
        vars(self).update(parameters)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file, which `regbayes.load` opens. No pickle is used."""
        check_fitted(self)
        package, state = import_module("regbayes"), self._export()
        kind = next(c for c in type(self).__mro__ if c.__module__.startswith("regbayes."))
        parameters = {name: getattr(self, name) for name in _parameter_names(kind)}
        for name, value in parameters.items():
            if isinstance(value, float) and value == math.inf:  # which JSON cannot hold
                parameters[name] = sys.float_info.max
        header = {
            "written_by": package.__version__,
            "estimator": vars(kind).get("_saved_as", kind.__name__),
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
        """Restore the fit through `state`'s checked methods. Raise `ValueError` at any fault."""
        raise NotImplementedError


def _parameter_names(kind: type) -> list[str]:
    return sorted(inspect.signature(kind).parameters)


def check_fitted(model: Saveable) -> None:
    """Do as scikit-learn's `check_is_fitted`, but import it only if there is an error to raise."""
    if not any(name.endswith("_") and not name.startswith("__") for name in vars(model)):
        from sklearn.utils.validation import check_is_fitted

        check_is_fitted(model)


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model that `save` wrote, in this or any earlier version. No code in the file is run.

    A parameter that the file lacks takes its default.

    Raises:
        ModelFileError: if the file is missing, damaged, or from a later version that it needs.
    """
    return load_with(Path(path), {})


def load_with(path: Path, stand_ins: Mapping[str, type[Saveable]]) -> Any:
    """Load as `load` does, but open an estimator named in `stand_ins` as that class."""
    archive, package = read_archive(path), import_module("regbayes")
    try:
        name = archive.value("estimator", str)
        kind = stand_ins.get(name) or (getattr(package, name) if name in package.__all__ else None)
        if not (isinstance(kind, type) and issubclass(kind, Saveable)):
            raise ModelFileError(f"{path} holds a '{name}', which needs a later regbayes.")
        parameters = archive.value("parameters", dict[str, Any])
        if unknown := sorted(parameters.keys() - set(_parameter_names(kind))):
            raise ModelFileError(f"{path} sets {listing(unknown)}, which needs a later regbayes.")
        model = kind(**parameters)
        model._restore(Archive(archive.value("state", dict[str, Any]), archive.arrays))
    except ModelFileError:
        raise
    except _DAMAGE as error:
        raise damaged(path, error) from None
    return model


def export_features(model: Any) -> dict[str, Any]:
    names = getattr(model, "feature_names_in_", None)
    return {"n_features": int(model.n_features_in_), "feature_names": plain(names)}


def restore_features(model: Any, state: Archive) -> None:
    """Set `n_features_in_`, which is the axis "D", and any `feature_names_in_`."""
    model.n_features_in_ = state.sizes["D"] = state.value("n_features", Size)
    if (names := state.value("feature_names", list[str] | None)) is not None:
        if len(names) != model.n_features_in_:
            raise ValueError("its features and their names differ in number")
        model.feature_names_in_ = np.array(names, object)


def export_classes(classes: np.ndarray) -> dict[str, Any]:
    return {"classes": plain(classes), "classes_are_objects": bool(classes.dtype == object)}


def restore_classes(state: Archive, at_least: int = 2) -> np.ndarray:
    labels = state.distinct("classes", Label, at_least)
    if len({isinstance(label, str) for label in labels}) > 1:
        raise ValueError("its classes mix text and numbers")
    return np.array(labels, object if state.value("classes_are_objects", bool) else None)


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
