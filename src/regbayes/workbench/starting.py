"""The three ways to start a project: from the demo, from a file, or from a run and its file."""

from __future__ import annotations

from pathlib import Path

import msgspec
import pandas as pd

from regbayes.coding.coder import DocumentCoder
from regbayes.errors import RegBayesError
from regbayes.estimators.base import TopicModel
from regbayes.formats.columns import cell_text
from regbayes.project import demo
from regbayes.store.run_folder import MODEL
from regbayes.store.saveable import load
from regbayes.workbench.documents import Source
from regbayes.workbench.project import Project
from regbayes.workbench.settings import FitSettings, Settings


def start_demo(project: Project, author: str) -> None:
    frame = demo.demo_paragraphs()[["id", "text", "year", "president", "party", "speech"]].map(
        cell_text
    )
    source = Source(f"State of the Union since {demo.FIRST_YEAR}", ["text"], "id", demo.CREDIT)
    settings = FitSettings(encoder="none", n_components=demo.N_TOPICS)
    project.start(frame.astype(object), source, Settings(settings, cluster="speech"))
    project.versions.save(demo.demo_codebook(), 0, "The demo's codebook", author)
    project.refit()


def saved_run(folder: Path) -> TopicModel | None:
    """The model of the run that is in this folder, if any."""
    if not (folder / MODEL).exists():
        return None
    if (
        not isinstance(model := load(folder / MODEL), TopicModel)
        or model.fit_.topics.needs_tokenizer
    ):
        raise RegBayesError(
            f"The model in {folder} needs Python code of your own, so the workbench cannot open it."
        )
    return model


def start_with(
    project: Project, rows: pd.DataFrame, source: Source, settings: Settings, wave: str, author: str
) -> None:
    """Take these documents, with the codebook and the model's settings of any run in the folder."""
    if (model := saved_run(project.served)) is not None:
        settings = msgspec.structs.replace(settings, fit=FitSettings.of(model))
    project.start(rows, source, settings, wave)
    if model is not None:
        project.versions.save(str(model.codebook_), 0, "The run's codebook", author)
    if not project.versions.current.concepts:
        project.propose_themes()
    elif model is not None and isinstance(model.fit_.coder, DocumentCoder):
        project.show_saved(model)
    else:
        project.refit()
