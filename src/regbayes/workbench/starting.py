"""The ways to start a project: from the demo, a file, a run and its file, or a study's run."""

from __future__ import annotations

from pathlib import Path

import msgspec
import pandas as pd

from regbayes.coding.coder import DocumentCoder
from regbayes.errors import RegBayesError
from regbayes.estimators.base import TopicModel
from regbayes.formats.columns import column_named
from regbayes.formats.records import OTHER_NAMES
from regbayes.logic.codebook import Codebook
from regbayes.store.run_folder import MODEL, STUDY
from regbayes.store.saveable import load
from regbayes.study.storage import load_study
from regbayes.workbench import demo
from regbayes.workbench.documents import Source
from regbayes.workbench.hand_code_files import add_record
from regbayes.workbench.project import Project
from regbayes.workbench.settings import FitSettings, Settings
from regbayes.workbench.versions import Version
from regbayes.workbench.waves import WaveEntry


def start_demo(project: Project, author: str) -> None:
    source = Source(demo.TITLE, list(demo.QUESTIONS), "id", demo.CREDIT, is_wide=True)
    settings = Settings(FitSettings(encoder="none"), score=demo.SCORE)
    entries = [WaveEntry(name, demo.TITLE) for name in demo.WAVES]
    project.start_with_waves(entries, demo.waves(), source, settings)
    project.versions.save(demo.codebook(), 0, "The demo's codebook", author)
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


def start_study(project: Project, author: str) -> None:
    """Take the waves of the study in the folder, as published, with their hand codes."""
    study, model = load_study(project.served / STUDY), saved_run(project.served)
    columns, answers = study.columns, study.columns.answers

    def spelled(name: str | None) -> str | None:
        return name and column_named(
            name, study.rows.columns, study.rows.attrs.get(OTHER_NAMES, {})
        )

    source = Source(
        STUDY,
        list(answers.with_text),
        spelled(answers.id_column or "id"),
        is_wide=bool(answers.questions),
        respondent=spelled(answers.respondent),
    )
    weights, cluster, score = map(spelled, (columns.weights, columns.cluster, columns.score))
    fit = FitSettings() if model is None else FitSettings.of(model)
    settings = Settings(fit, weights, cluster, score, study.title)

    def saved(codebook: Codebook, note: str) -> Version:
        return project.versions.save(str(codebook), project.versions.current.number, note, author)

    entries = [WaveEntry(x.name, STUDY) for x in study.waves]
    with project.database.transaction():
        project.start_with_waves(entries, [x.rows for x in study.waves], source, settings)
        for k, wave in enumerate(study.waves):
            version = saved(wave.codebook, f"The codebook of {wave.name or 'the run'}")
            add_record(project, wave.record, version, project.documents.spans[k], author)
            project.model_codes.add_table(entries[k].key, version, wave.model_codes)
            published = project.waves.write(wave, version.number, project.hand.revision)
            entries[k] = msgspec.structs.replace(entries[k], published=published)
        saved(study.codebook, "The run's codebook")
        project.change_waves(entries, project.documents)
    project.refit()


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
