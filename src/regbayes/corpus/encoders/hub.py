"""Files from the Hugging Face hub, through its own client and cache."""

from __future__ import annotations

import os
from contextvars import copy_context
from pathlib import Path
from types import ModuleType
from typing import Any

from regbayes.corpus.encoders.model import first_line
from regbayes.runtime.progress import Progress


def _client() -> ModuleType:
    """The hub's client, with its telemetry off even if something else imported it first."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import huggingface_hub.constants

    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    return huggingface_hub


def cached(repository: str, file: str, revision: str = "main") -> Path | None:
    """Where a file is, if it was downloaded before. This makes no request."""
    hub = _client()
    # A commit's files have a documented place, and the client's own look-up is slow to import.
    folder = Path(hub.constants.HF_HUB_CACHE, f"models--{repository.replace('/', '--')}")
    if (path := folder / "snapshots" / revision / file).is_file():
        return path
    found = hub.try_to_load_from_cache(repository, file, revision=revision)
    return Path(found) if isinstance(found, str) else None


def download(repository: str, file: str, revision: str = "main", again: bool = False) -> Path:
    """Download a file into the hub's cache, with a progress bar."""
    hub = _client()
    try:
        # A download retries for minutes where there is no network. This asks once.
        url = hub.hf_hub_url(repository, file, revision=revision)
        hub.get_hf_file_metadata(url, timeout=hub.constants.HF_HUB_ETAG_TIMEOUT)
    except Exception as error:  # the client has no base class for its own and its transport's
        raise ConnectionError(
            f"{file} could not be downloaded from the Hugging Face hub ({first_line(error)})"
        ) from error
    with Progress(enabled=True) as progress:
        progress.stage(f"Downloading {file} of {repository}")
        path = hub.hf_hub_download(
            repository, file, revision=revision, force_download=again, tqdm_class=_bar(progress)
        )
    return Path(path)


def _bar(progress: Progress) -> type:
    """A class of progress bar for the hub's client, which draws nothing and tells `progress`."""
    from huggingface_hub.utils.tqdm import tqdm

    context = copy_context()  # the client may report from threads of its own

    class Bar(tqdm):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **{**kwargs, "disable": True})

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            if self.total:
                detail = f"{self.n / 1e6:.1f} of {self.total / 1e6:.1f} MB"
                context.copy().run(progress.advance, min(self.n / self.total, 1), detail)

    return Bar
